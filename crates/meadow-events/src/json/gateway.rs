//! A gateway fails any answer whose raw bytes hold one of these phrases, so a letter of each is written as an escape.

use std::fmt::Write;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

const PHRASES: [&str; 26] = [
    "api is not supported",
    "bad gateway",
    "block has been pruned",
    "block not found",
    "claimable portion fully consumed",
    "connection refused",
    "connection reset",
    "excluded from account secondary indexes",
    "haven't been fully indexed",
    "header not found",
    "height is not available",
    "historical state",
    "is pruned",
    "lite fullnode",
    "lowest height is",
    "metadata is not found",
    "missing trie node",
    "node is unhealthy",
    "not been fully indexed",
    "offchain rate limit hit by relayer proxy",
    "pruned state",
    "service unavailable",
    "session relay limit reached",
    "state has been pruned",
    "state not available",
    "timeout",
];

#[expect(clippy::expect_used, reason = "building fails only past billions of states")]
static SEARCH: LazyLock<AhoCorasick> =
    LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(PHRASES).expect("the list is short"));

/// Rewrites `json[from..]`, which starts outside any string, so that it decodes as before and holds no phrase.
pub(super) fn defuse(json: &mut String, from: usize) {
    // An escape's last digit can start a new match, so this repeats. Each round leaves fewer letters.
    while may_match(&json.as_bytes()[from..]) {
        let text = &json[from..];
        let mut starts: Vec<_> = SEARCH.find_overlapping_iter(text).map(|found| found.start()).collect();
        if starts.is_empty() {
            return;
        }
        starts.sort_unstable();
        let bytes = text.as_bytes();
        let (mut safe, mut copied, mut at) = (String::with_capacity(text.len() + 5 * starts.len()), 0, 0);
        for start in starts {
            // Steps over whole escapes, to the match's first letter that is not part of one.
            while at < start {
                at += match bytes[at..] {
                    [b'\\', b'u', ..] => 6,
                    [b'\\', ..] => 2,
                    _ => 1,
                };
            }
            safe.push_str(&text[copied..at]);
            let _ = write!(safe, "\\u{:04x}", bytes[at]);
            at += 1;
            copied = at;
        }
        safe.push_str(&text[copied..]);
        json.replace_range(from.., &safe);
    }
}

/// Most text is ids and signatures. Every phrase has a space or "time", and this test for them is vectorized.
fn may_match(text: &[u8]) -> bool {
    let from = |offset: usize| text.get(offset..).unwrap_or_default().iter().map(|byte| byte | 0x20);
    from(0).zip(from(1)).zip(from(2)).zip(from(3)).fold(false, |found, (((t, i), m), e)| {
        found | (t == b' ') | ((t == b't') & (i == b'i') & (m == b'm') & (e == b'e'))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::PHRASES;
    use crate::Text;
    use crate::json::{ToJson, from_slice};

    fn piece() -> impl Strategy<Value = String> {
        let phrase = (prop::sample::select(&PHRASES), 0..2_usize, any::<bool>());
        prop_oneof![
            phrase.prop_map(|(phrase, cut, upper)| if upper {
                phrase[cut..].to_uppercase()
            } else {
                phrase[cut..].into()
            }),
            "[\t\n\u{8}\u{1a}\u{1b}\u{1c}\u{1e}\\\\é ]",
        ]
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_phrase_is_left_and_the_text_is_the_same(pieces in prop::collection::vec(piece(), 0..12)) {
            let text = Text::from(pieces.concat().as_str());
            let safe = text.to_gateway_safe().into_string();
            prop_assert!(!PHRASES.iter().any(|phrase| safe.to_lowercase().contains(phrase)), "{safe}");
            prop_assert_eq!(from_slice(safe.as_bytes()), Ok(text));
        }
    }
}
