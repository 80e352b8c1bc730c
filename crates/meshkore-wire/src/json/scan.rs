//! Checks JSON text and finds an object's members in one pass, building nothing.
//!
//! This is most of a relay's own work on a message. serde_json can skip values
//! too, but takes four times as long and cannot say how deep they go. The two
//! are tested to accept the same texts.

use wide::u8x16;

/// The end of a value, and how many arrays and objects deep it goes.
#[derive(Debug, Clone, Copy)]
struct Extent {
    end: usize,
    depth: usize,
}

/// One valid JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Json<'a> {
    pub(crate) text: &'a str,
    /// 0 for what is neither an array nor an object.
    pub(crate) depth: usize,
}

/// Whether `json` is exactly one string.
pub(crate) fn is_string(json: &str) -> bool {
    string_end(json.as_bytes(), 0) == Some(json.len())
}

/// Shows `visit` each key, in its quotes, and value. `None` unless `json` is
/// one object, with at most white space around it.
#[inline]
pub(crate) fn object<'a>(json: &'a str, mut visit: impl FnMut(&'a str, Json<'a>)) -> Option<Json<'a>> {
    let bytes = json.as_bytes();
    let start = skip_space(bytes, 0);
    let mut at = skip_space(bytes, expect(bytes, start, b'{')?);
    let mut deepest = 0;
    if bytes.get(at) != Some(&b'}') {
        loop {
            let (key_end, value_start) = key(bytes, at)?;
            let Extent { end, depth } = value(bytes, value_start)?;
            visit(json.get(at..key_end)?, Json { text: json.get(value_start..end)?, depth });
            deepest = deepest.max(depth);
            at = skip_space(bytes, end);
            match expect(bytes, at, b',') {
                Some(next) => at = skip_space(bytes, next),
                None => break,
            }
        }
    }
    let end = expect(bytes, at, b'}')?;
    (skip_space(bytes, end) == bytes.len()).then_some(Json { text: json.get(start..end)?, depth: deepest + 1 })
}

/// The end of the key at `at`, and the start of its value.
#[inline]
fn key(bytes: &[u8], at: usize) -> Option<(usize, usize)> {
    let end = string_end(bytes, at)?;
    Some((end, skip_space(bytes, expect(bytes, skip_space(bytes, end), b':')?)))
}

/// Loops rather than recurses, so that no input can overflow the stack.
fn value(bytes: &[u8], mut at: usize) -> Option<Extent> {
    // The closing bracket of the innermost open array or object, and those of the ones around it.
    let (mut innermost, mut outer) = (None, Vec::new());
    let mut depth = 0;
    loop {
        match *bytes.get(at)? {
            b'"' => at = string_end(bytes, at)?,
            open @ (b'{' | b'[') => {
                let close = if open == b'{' { b'}' } else { b']' };
                outer.extend(innermost.replace(close));
                depth = depth.max(outer.len() + 1);
                at = skip_space(bytes, at + 1);
                if bytes.get(at) != Some(&close) {
                    at = if close == b'}' { key(bytes, at)?.1 } else { at };
                    continue;
                }
            }
            b'-' | b'0'..=b'9' => at = number_end(bytes, at)?,
            _ => at += ["true", "false", "null"].iter().find(|word| bytes[at..].starts_with(word.as_bytes()))?.len(),
        }
        loop {
            let Some(close) = innermost else { return Some(Extent { end: at, depth }) };
            at = skip_space(bytes, at);
            if let Some(next) = expect(bytes, at, b',') {
                at = skip_space(bytes, next);
                at = if close == b'}' { key(bytes, at)?.1 } else { at };
                break;
            }
            at = expect(bytes, at, close)?;
            innermost = outer.pop();
        }
    }
}

#[inline]
pub(super) fn string_end(bytes: &[u8], at: usize) -> Option<usize> {
    let mut at = expect(bytes, at, b'"')?;
    loop {
        at = next_special(bytes, at)?;
        at += match &bytes[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', hex @ ..] if hex.first_chunk::<4>()?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// The first quote, backslash or control character from `at` on.
#[inline]
fn next_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(block) = bytes.get(at..)?.first_chunk::<16>() {
        let block = u8x16::from_array(*block);
        let is = |byte| block.simd_eq(u8x16::splat(byte));
        let special = (is(b'"') | is(b'\\') | block.min(u8x16::splat(0x1f)).simd_eq(block)).to_bitmask();
        if special != 0 {
            return Some(at + special.trailing_zeros() as usize);
        }
        at += 16;
    }
    Some(at + bytes[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))?)
}

fn number_end(bytes: &[u8], at: usize) -> Option<usize> {
    let digits = |from: usize| {
        let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut at = expect(bytes, at, b'-').unwrap_or(at);
    at = expect(bytes, at, b'0').or_else(|| digits(at))?;
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

#[inline]
fn expect(bytes: &[u8], at: usize, byte: u8) -> Option<usize> {
    (bytes.get(at) == Some(&byte)).then_some(at + 1)
}

#[inline]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(at) {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::value::RawValue;

    use super::*;

    fn valid_json() -> impl Strategy<Value = String> {
        let string = r#""([a-z é{\[]{0,20}|\\["\\/bfnrt]|\\u[dD][89a-f]0[0A]){0,4}""#;
        let leaf = prop_oneof![string, r"-?(0|[1-9][0-9]?)(\.[0-9])?([eE][+-]?[0-9])?", "true|false|null"];
        leaf.prop_recursive(4, 16, 3, move |inner| {
            let member = (string, "[ \n]?:\t?", inner.clone()).prop_map(|(key, colon, value)| key + &colon + &value);
            prop_oneof![
                prop::collection::vec(inner, 0..3).prop_map(|items| format!("[{} ]", items.join(","))),
                prop::collection::vec(member, 0..3).prop_map(|items| format!("{{{}}}", items.join(" ,\r"))),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn accepts_what_serde_json_accepts(
            value in valid_json(),
            edit in prop::option::weighted(0.8, (any::<prop::sample::Index>(), 0..2_usize, r#"[{}\[\]",:\\0\-.eu \x01]?"#)),
        ) {
            let mut text: Vec<char> = format!(r#"{{"a":{value}}}"#).chars().collect();
            if let Some((at, removed, inserted)) = edit {
                let at = 1 + at.index(text.len() - 1);
                text.splice(at..at + removed, inserted.chars());
            }
            let text: String = text.into_iter().collect();
            let expected = serde_json::from_str::<&RawValue>(&text).ok().map(RawValue::get);
            prop_assert_eq!(object(&text, |_, _| {}).map(|json| json.text), expected);
        }
    }
}
