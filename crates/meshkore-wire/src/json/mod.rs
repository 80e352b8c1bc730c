//! Looking into JSON text without rebuilding it.
//!
//! Everything here accepts half surrogate pairs, which JavaScript produces
//! when it cuts a string in the middle of an emoji.

mod object;
mod scan;

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

pub use self::object::JsonObject;
pub(crate) use self::scan::{Json, is_string};
use crate::limits::MAX_JSON_DEPTH;

/// The named members of `json`, and the whole, if that is one valid object.
/// Of duplicates the last counts, as in JavaScript.
#[inline]
pub(crate) fn members<'a, const N: usize>(
    json: &'a str,
    names: [&str; N],
) -> Option<([Option<Json<'a>>; N], Json<'a>)> {
    let mut found = [None; N];
    let whole = scan::object(json, |key, value| {
        let plain = names.iter().position(|name| key.get(1..key.len() - 1) == Some(name));
        let index = plain.or_else(|| string(key).and_then(|key| names.iter().position(|name| key == *name)));
        if let Some(index) = index {
            found[index] = Some(value);
        }
    })?;
    Some((found, whole))
}

/// The text of the string member `name` of an object.
pub(crate) fn string_member<'a>(json: &'a str, name: &str) -> Option<Cow<'a, str>> {
    let ([member], _) = members(json, [name])?;
    string(member?.text)
}

/// The text of a valid JSON value, if it is a string. Half pairs become U+FFFD.
pub(crate) fn string(json: &str) -> Option<Cow<'_, str>> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }

    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.bytes().any(|byte| byte == b'\\') {
        return Some(Cow::Borrowed(inner));
    }
    serde_json::Deserializer::from_str(json).deserialize_bytes(Lossy).ok().map(Cow::Owned)
}

/// The text of a request's body, which must be one object; the error says why it is not.
/// An empty body is `{}`, and a byte-order mark is skipped.
pub(crate) fn object_text(body: &[u8]) -> Result<&str, String> {
    let not_an_object = |why: &dyn fmt::Display| format!("the body must be a JSON object in UTF-8: {why}");
    let text = str::from_utf8(body).map_err(|fault| not_an_object(&fault))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    match scan::object(text, |_, _| {}) {
        Some(object) if object.depth > MAX_JSON_DEPTH => {
            Err(format!("the body nests over {MAX_JSON_DEPTH} levels deep"))
        }
        Some(object) => Ok(object.text),
        None if text.trim_ascii().is_empty() => Ok("{}"),
        None => Err(match serde_json::from_str::<&RawValue>(text) {
            Ok(_) => not_an_object(&"it is another kind of value"),
            Err(fault) => not_an_object(&fault),
        }),
    }
}

/// Another server may send a detail that ours would refuse; that must not cost the whole answer.
pub(crate) fn none_if_invalid<'de, D: Deserializer<'de>, T: DeserializeOwned>(field: D) -> Result<Option<T>, D::Error> {
    let json = Box::<RawValue>::deserialize(field)?;
    Ok(serde_json::from_str(json.get()).ok())
}
