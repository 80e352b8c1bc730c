//! The `#board` and `#post` references in a message's text (protocol section 4).

use std::borrow::Cow;

/// The hashtags in `text`, in order, in lower case and without their `#`.
///
/// A tag is a `#` and the whole run of ASCII letters, digits, `_` and `-` after
/// it. A `#` inside a word or after a `/`, as in a link, starts none.
///
/// ```
/// use meshkore_wire::hashtag::hashtags;
///
/// let text = "#BuySell: still there? (#p_14bf7be790c74f48) see example.org/#top, C#7";
/// assert!(hashtags(text).eq(["buysell", "p_14bf7be790c74f48"]));
/// ```
pub fn hashtags(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    memchr::memchr_iter(b'#', bytes).filter_map(move |hash| {
        if bytes[..hash].last().is_some_and(|&before| in_word(before) || before == b'/') {
            return None;
        }
        let rest = &text[hash + 1..];
        let tag = &rest[..rest.bytes().take_while(|&byte| in_word(byte) || byte == b'-').count()];
        match tag {
            "" => None,
            _ if tag.bytes().any(|byte| byte.is_ascii_uppercase()) => Some(Cow::Owned(tag.to_ascii_lowercase())),
            _ => Some(Cow::Borrowed(tag)),
        }
    })
}
