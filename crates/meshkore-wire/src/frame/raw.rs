//! Looking into JSON text without rebuilding it.
//!
//! Everything here accepts half surrogate pairs, which JavaScript produces
//! when it cuts a string in the middle of an emoji.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// Checks that `json` is one object, and returns the text of the named members.
/// Of duplicates the last counts, as in JavaScript.
pub(super) fn members<'a, const N: usize>(json: &'a str, names: [&str; N]) -> serde_json::Result<[Option<&'a str>; N]> {
    struct Members<'n, const N: usize>([&'n str; N]);

    impl<'a, const N: usize> Visitor<'a> for Members<'_, N> {
        type Value = [Option<&'a str>; N];

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut found = [None; N];
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                let key = string(key.get()).unwrap_or_default();
                if let Some(index) = self.0.iter().position(|name| key == *name) {
                    found[index] = Some(value.get());
                }
            }
            Ok(found)
        }
    }

    let mut parser = Deserializer::from_str(json);
    let found = parser.deserialize_map(Members(names))?;
    parser.end()?;
    Ok(found)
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

/// Whether valid JSON has arrays and objects more than `limit` deep.
pub(super) fn nests_deeper_than(json: &str, limit: usize) -> bool {
    let bytes = json.as_bytes();
    let could =
        bytes.len() > 2 * limit && bytes[0] != b'"' && memchr::memchr2_iter(b'{', b'[', bytes).nth(limit).is_some();
    if !could {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    bytes.iter().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}
