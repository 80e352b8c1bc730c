use std::{fmt, num::NonZeroU64, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;

use crate::{Effective, InvalidProp, Place};

/// The props that one level sets itself. What is `None` is inherited, and is not written.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Props {
    /// `where` on the wire.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The language to write in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lang: Option<Lang>,
    /// Who may enter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    /// Bounds on posts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}

impl Props {
    /// Starts a merge with these props as its top level.
    pub fn effective(&self) -> Effective<'_> {
        self.into()
    }

    /// Whether everything is inherited.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The props that a post may set. Reading drops other keys, so a post cannot lift a gate.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostProps {
    /// `where` on the wire.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The language that the post is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lang: Option<Lang>,
}

/// The value of `entry`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// From 0 to 150. The relay enforces it from [`ADULT_AGE`](crate::ADULT_AGE) up.
    #[serde(default, deserialize_with = "age_min", skip_serializing_if = "Option::is_none")]
    pub age_min: Option<u8>,
    /// Tags that say who is expected. Nothing enforces them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require: Option<Vec<String>>,
}

/// The value of `limits`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The most code points in a post's title and body together.
    #[serde(default, deserialize_with = "post_max_chars", skip_serializing_if = "Option::is_none")]
    pub post_max_chars: Option<NonZeroU64>,
}

/// A language tag of 1 to 35 characters, such as `en` or `pt-BR`, kept as written.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Lang(String);

impl Lang {
    /// The tag as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Lang {
    type Error = InvalidProp;

    fn try_from(tag: String) -> Result<Self, InvalidProp> {
        match tag.chars().count() {
            1..=35 => Ok(Self(tag)),
            _ => Err(InvalidProp::Lang),
        }
    }
}

impl FromStr for Lang {
    type Err = InvalidProp;

    fn from_str(tag: &str) -> Result<Self, InvalidProp> {
        tag.to_owned().try_into()
    }
}

impl fmt::Display for Lang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

fn age_min<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u8>, D::Error> {
    integer(deserializer, InvalidProp::AgeMin, |age| u8::try_from(age).ok().filter(|&age| age <= 150))
}

fn post_max_chars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroU64>, D::Error> {
    integer(deserializer, InvalidProp::PostMaxChars, NonZeroU64::new)
}

/// Reads an optional integer, with one message for a wrong type and a wrong value.
fn integer<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    fault: InvalidProp,
    check: impl FnOnce(u64) -> Option<T>,
) -> Result<Option<T>, D::Error> {
    Option::<Value>::deserialize(deserializer)?
        .map(|value| value.as_u64().and_then(check).ok_or_else(|| D::Error::custom(fault)))
        .transpose()
}
