//! Looking into JSON text without rebuilding it.
//!
//! Everything here accepts half surrogate pairs, which JavaScript produces
//! when it cuts a string in the middle of an emoji.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer as _, Visitor};
use serde_json::Deserializer;

use super::scan::{self, Json};

/// The named members of `json`, and the whole, if that is one valid object.
/// Of duplicates the last counts, as in JavaScript.
#[inline]
pub(super) fn members<'a, const N: usize>(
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
pub(super) fn string_member<'a>(json: &'a str, name: &str) -> Option<Cow<'a, str>> {
    let ([member], _) = members(json, [name])?;
    string(member?.text)
}

/// The text of a valid JSON value, if it is a string. Half pairs become U+FFFD.
pub(super) fn string(json: &str) -> Option<Cow<'_, str>> {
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
    Deserializer::from_str(json).deserialize_bytes(Lossy).ok().map(Cow::Owned)
}
