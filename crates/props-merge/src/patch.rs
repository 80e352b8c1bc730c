use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value};

use crate::{Entry, Lang, Limits, Place, Props};

/// What a patch does to one key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Change<T> {
    /// The key was left out.
    #[default]
    Keep,
    /// The key was `null`, so it is inherited again.
    Remove,
    /// The key is replaced whole.
    Set(T),
}

impl<T> Change<T> {
    /// Whether this changes nothing.
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    fn apply_to(self, slot: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Remove => *slot = None,
            Self::Set(value) => *slot = Some(value),
        }
    }
}

impl<T> From<Option<T>> for Change<T> {
    /// `None` keeps what is there.
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Keep, Self::Set)
    }
}

impl<T: Serialize> Serialize for Change<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Set(value) => value.serialize(serializer),
            Self::Keep | Self::Remove => serializer.serialize_none(),
        }
    }
}

/// A change to a cluster's or a board's props, key by key.
///
/// `null` reads as [`PropsPatch::CLEAR`]. Unknown keys are refused, inside `entry` and
/// `limits` too, so that a typo cannot leave a gate off.
///
/// ```
/// use props_merge::{Props, PropsPatch};
///
/// let mut props: Props = serde_json::from_str(r#"{"lang":"en","entry":{"age_min":18}}"#)?;
/// serde_json::from_str::<PropsPatch>(r#"{"lang":null}"#)?.apply_to(&mut props);
/// assert_eq!(serde_json::to_string(&props)?, r#"{"entry":{"age_min":18}}"#);
/// assert!(serde_json::from_str::<PropsPatch>(r#"{"entry":{"min_age":18}}"#).is_err());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct PropsPatch {
    /// `where` on the wire.
    #[serde(rename = "where", skip_serializing_if = "Change::is_keep")]
    pub place: Change<Place>,
    /// The language to write in.
    #[serde(skip_serializing_if = "Change::is_keep")]
    pub lang: Change<Lang>,
    /// Who may enter.
    #[serde(skip_serializing_if = "Change::is_keep")]
    pub entry: Change<Entry>,
    /// Bounds on posts.
    #[serde(skip_serializing_if = "Change::is_keep")]
    pub limits: Change<Limits>,
}

impl PropsPatch {
    /// Removes all four keys.
    pub const CLEAR: Self =
        Self { place: Change::Remove, lang: Change::Remove, entry: Change::Remove, limits: Change::Remove };

    /// Whether this changes nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Makes the change.
    pub fn apply_to(self, props: &mut Props) {
        self.place.apply_to(&mut props.place);
        self.lang.apply_to(&mut props.lang);
        self.entry.apply_to(&mut props.entry);
        self.limits.apply_to(&mut props.limits);
    }

    /// The props of something new that this patch describes.
    pub fn into_props(self) -> Props {
        let mut props = Props::default();
        self.apply_to(&mut props);
        props
    }
}

impl From<Props> for PropsPatch {
    /// Sets the keys that `props` has, and keeps the others.
    fn from(props: Props) -> Self {
        Self {
            place: props.place.into(),
            lang: props.lang.into(),
            entry: props.entry.into(),
            limits: props.limits.into(),
        }
    }
}

impl<'de> Deserialize<'de> for PropsPatch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Some(fields) = Option::<Map<String, Value>>::deserialize(deserializer)? else {
            return Ok(Self::CLEAR);
        };
        let mut patch = Self::default();
        for (key, value) in fields {
            let read = match key.as_str() {
                "where" => change(value).map(|change| patch.place = change),
                "lang" => change(value).map(|change| patch.lang = change),
                "entry" => closed(value, &["age_min", "require"]).map(|change| patch.entry = change),
                "limits" => closed(value, &["post_max_chars"]).map(|change| patch.limits = change),
                _ => {
                    return Err(Error::unknown_field(&key, &["where", "lang", "entry", "limits"]));
                }
            };
            read.map_err(|fault| D::Error::custom(format_args!("{key}: {fault}")))?;
        }
        Ok(patch)
    }
}

fn change<T: DeserializeOwned>(value: Value) -> serde_json::Result<Change<T>> {
    Ok(Option::deserialize(value)?.map_or(Change::Remove, Change::Set))
}

/// Like [`change`], for an object that may have only the `known` keys.
fn closed<T: DeserializeOwned>(value: Value, known: &'static [&'static str]) -> serde_json::Result<Change<T>> {
    if !value.is_null() {
        let fields = value.as_object().ok_or_else(|| serde_json::Error::custom("must be an object"))?;
        if let Some(key) = fields.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(Error::unknown_field(key, known));
        }
    }
    change(value)
}
