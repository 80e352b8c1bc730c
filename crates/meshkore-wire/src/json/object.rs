//! A free-form JSON object whose values are never altered.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{members, scan};
use crate::ParseError;

/// A JSON object kept as compact text, such as a hub message's payload or an agent's card.
///
/// Numbers keep their digits and members their order. Only white space and
/// needless escapes go, so its [length](Self::as_str) is the one that limits count.
///
/// ```
/// use meshkore_wire::JsonObject;
///
/// let object: JsonObject = r#"{ "big": 123456789012345678901, "name": "caf\u00e9" }"#.parse()?;
/// assert_eq!(object.as_str(), r#"{"big":123456789012345678901,"name":"café"}"#);
/// assert_eq!(object.get::<String>("name").as_deref(), Some("café"));
/// # Ok::<(), meshkore_wire::ParseError>(())
/// ```
#[derive(Clone)]
pub struct JsonObject {
    text: Box<RawValue>,
    depth: usize,
}

impl JsonObject {
    /// Any value that serializes as an object.
    pub fn from_value(value: &(impl Serialize + ?Sized)) -> Result<Self, ParseError> {
        serde_json::to_string(value).map_err(|_| ParseError::JsonObject)?.parse()
    }

    /// The compact text.
    pub fn as_str(&self) -> &str {
        self.text.get()
    }

    /// How many levels it has; an object of plain values has one.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The member `name`, if there is one and it is a `T`.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let ([member], _) = members(self.as_str(), [name])?;
        serde_json::from_str(member?.text).ok()
    }

    /// This object with the members of `newer`, each of which replaces any of its name.
    pub fn merged(&self, newer: &Self) -> Result<Self, ParseError> {
        let mut replaced = BTreeSet::new();
        scan::object(newer.as_str(), |key, _| _ = replaced.insert(key));
        let mut text = String::with_capacity(self.as_str().len() + newer.as_str().len());
        let mut append =
            |key: &str, value: &str| text.extend([if text.is_empty() { "{" } else { "," }, key, ":", value]);
        scan::object(self.as_str(), |key, value| {
            if !replaced.contains(key) {
                append(key, value.text);
            }
        });
        scan::object(newer.as_str(), |key, value| append(key, value.text));
        text.push_str(if text.is_empty() { "{}" } else { "}" });
        let depth = scan::object(&text, |_, _| {}).ok_or(ParseError::JsonObject)?.depth;
        Self::from_compact(text, depth)
    }

    fn from_compact(text: String, depth: usize) -> Result<Self, ParseError> {
        Ok(Self { text: RawValue::from_string(text).map_err(|_| ParseError::JsonObject)?, depth })
    }
}

/// Valid JSON without white space, and with each string in its one shortest spelling.
fn compact(json: &str) -> String {
    let mut compact = String::with_capacity(json.len());
    let mut at = 0;
    while at < json.len() {
        let start = json[at..].find('"').map_or(json.len(), |quote| at + quote);
        compact.extend(json[at..start].split_ascii_whitespace());
        at = scan::string_end(json.as_bytes(), start).unwrap_or(json.len());
        compact.push_str(&respelled(&json[start..at]));
    }
    compact
}

fn respelled(quoted: &str) -> Cow<'_, str> {
    if !quoted.contains("\\u") && !quoted.contains("\\/") {
        return Cow::Borrowed(quoted);
    }
    // Half a surrogate pair has no other spelling.
    let decoded = serde_json::from_str::<String>(quoted).and_then(|text| serde_json::to_string(&text));
    decoded.map_or(Cow::Borrowed(quoted), Cow::Owned)
}

impl FromStr for JsonObject {
    type Err = ParseError;

    fn from_str(json: &str) -> Result<Self, ParseError> {
        let whole = scan::object(json, |_, _| {}).ok_or(ParseError::JsonObject)?;
        Self::from_compact(compact(whole.text), whole.depth)
    }
}

impl PartialEq for JsonObject {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for JsonObject {}

impl fmt::Debug for JsonObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for JsonObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JsonObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(D::Error::custom)
    }
}
