//! Strings are held as their canonical spelling, which is valid UTF-8 even where the string has a lone surrogate.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

/// A JSON string, which unlike `String` may hold lone surrogates.
#[derive(Clone, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Text(Box<str>);

/// A borrowed [`Text`].
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Str<'a>(pub(super) &'a str);

impl Text {
    /// Borrows it.
    pub fn as_str(&self) -> Str<'_> {
        Str(&self.0)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let mut escaped = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(at) = find_special(rest.as_bytes()) {
            escaped.push_str(&rest[..at]);
            push_code(&mut escaped, rest.as_bytes()[at].into());
            rest = &rest[at + 1..];
        }
        escaped.push_str(rest);
        Self(escaped.into())
    }
}

impl From<Str<'_>> for Text {
    fn from(text: Str<'_>) -> Self {
        Self(text.0.into())
    }
}

impl<'a> Str<'a> {
    /// What stands between the quotes in canonical JSON. Text without `"`, `\` or control characters is unchanged,
    /// so this is the cheap way to compare with a keyword or to parse an id.
    pub fn escaped(self) -> &'a str {
        self.0
    }

    /// The text, with U+FFFD for each lone surrogate: what JavaScript encodes as UTF-8.
    pub fn to_lossy(self) -> Cow<'a, str> {
        if !self.0.contains('\\') {
            return Cow::Borrowed(self.0);
        }
        let mut text = String::with_capacity(self.0.len());
        for (literal, unit) in self.pieces() {
            text.push_str(literal);
            text.extend(unit.map(|unit| char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER)));
        }
        Cow::Owned(text)
    }

    /// Its length in UTF-8, where a lone surrogate counts as 3.
    pub fn utf8_len(self) -> usize {
        self.to_lossy().len()
    }

    /// The order of RFC 8785 §3.2.3: by UTF-16 code units.
    #[inline]
    pub(super) fn cmp_utf16(self, other: Str<'_>) -> Ordering {
        for (&ours, &theirs) in self.0.as_bytes().iter().zip(other.0.as_bytes()) {
            if ours == b'\\' || theirs == b'\\' || !(ours | theirs).is_ascii() {
                return self.cmp_units(other);
            }
            if ours != theirs {
                return ours.cmp(&theirs);
            }
        }
        self.0.len().cmp(&other.0.len())
    }

    #[cold]
    fn cmp_units(self, other: Str<'_>) -> Ordering {
        self.units().cmp(other.units())
    }

    fn units(self) -> impl Iterator<Item = u16> {
        self.pieces().flat_map(|(literal, unit)| literal.encode_utf16().chain(unit))
    }

    /// Each literal stretch, with the code unit of the escape that ends it.
    fn pieces(self) -> impl Iterator<Item = (&'a str, Option<u16>)> {
        let mut rest = Some(self.0);
        std::iter::from_fn(move || {
            let text = rest.take()?;
            let Some(at) = text.find('\\') else { return Some((text, None)) };
            let (unit, length) = read_escape(&text.as_bytes()[at..])?;
            rest = Some(&text[at + length..]);
            Some((&text[..at], Some(unit)))
        })
    }
}

/// The code unit of the escape that `bytes` start with, and the escape's length.
pub(super) fn read_escape(bytes: &[u8]) -> Option<(u16, usize)> {
    let unit = match *bytes.strip_prefix(b"\\")?.first()? {
        same @ (b'"' | b'\\' | b'/') => same,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'f' => 12,
        b'r' => b'\r',
        b'u' => {
            let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
            return Some((bytes.get(2..6)?.iter().try_fold(0, add)?, 6));
        }
        _ => return None,
    };
    Some((unit.into(), 2))
}

/// Appends the canonical spelling of a code point or a lone surrogate.
pub(super) fn push_code(out: &mut String, code: u32) {
    match char::from_u32(code) {
        Some('"') => out.push_str("\\\""),
        Some('\\') => out.push_str("\\\\"),
        Some('\u{8}') => out.push_str("\\b"),
        Some('\t') => out.push_str("\\t"),
        Some('\n') => out.push_str("\\n"),
        Some('\u{c}') => out.push_str("\\f"),
        Some('\r') => out.push_str("\\r"),
        Some(literal @ ' '..) => out.push(literal),
        _ => {
            out.push_str("\\u");
            out.extend([12, 8, 4, 0].into_iter().filter_map(|shift| char::from_digit(code >> shift & 15, 16)));
        }
    }
}

/// Finds the first `"`, `\` or control character, eight bytes at a time.
pub(super) fn find_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).map(|at| words.len() * 8 + at)
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.as_str().to_lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_lossy(), f)
    }
}
