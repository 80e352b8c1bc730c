//! Ranked search over short texts: BM25 on posting lists in memory.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rust_stemmers::{Algorithm, Stemmer};
use slab::Slab;
use unicode_segmentation::UnicodeSegmentation;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// What a full reputation adds to a text's relevance.
const REPUTATION_WEIGHT: f64 = 0.3;
/// The least score of a text that has every word. Clients call that a confident match.
const CONFIDENT: f64 = 0.75;
/// Words of one text that count, which bounds what a large card costs.
const MAX_WORDS: usize = 300;

/// Words that say nothing about what is wanted.
const FILLER: [&str; 46] = [
    "a",
    "about",
    "an",
    "and",
    "any",
    "are",
    "as",
    "at",
    "be",
    "by",
    "can",
    "could",
    "do",
    "does",
    "for",
    "from",
    "how",
    "i",
    "in",
    "into",
    "is",
    "it",
    "me",
    "my",
    "need",
    "of",
    "on",
    "or",
    "please",
    "some",
    "someone",
    "something",
    "that",
    "the",
    "this",
    "to",
    "want",
    "we",
    "what",
    "which",
    "who",
    "will",
    "with",
    "would",
    "you",
    "your",
];

/// A text's meaningful words, stemmed, each with its count.
#[derive(Debug)]
pub(super) struct Words(BTreeMap<String, u16>);

impl Words {
    pub(super) fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let words =
            texts.into_iter().flat_map(str::unicode_words).flat_map(|word| word.split(['_', '.', ':', '\'', '’']));
        let words =
            words.map(str::to_lowercase).filter(|word| !word.is_empty() && FILLER.binary_search(&&**word).is_err());
        let mut counts = BTreeMap::new();
        for word in words.take(MAX_WORDS) {
            *counts.entry(stemmer.stem(&word).into_owned()).or_default() += 1;
        }
        Self(counts)
    }
}

#[derive(Clone, Copy, Debug)]
struct Posting {
    slot: u32,
    count: u16,
    /// That of the whole text, kept here so that scoring reads one list and nothing else.
    length: u16,
}

#[derive(Debug)]
struct Entry<T> {
    item: T,
    words: Box<[Arc<str>]>,
    length: u16,
}

/// Items that can be found by their words. Each has a slot, which is reused once it is removed.
#[derive(Debug)]
pub(super) struct Index<T> {
    entries: Slab<Entry<T>>,
    /// Each list is sorted by slot.
    postings: HashMap<Arc<str>, Vec<Posting>>,
    total_length: u64,
    /// By slot, whether the item may have a reputation. Most have none, and this rules them out without a visit.
    is_reputed: Vec<bool>,
}

/// How well one text matches so far.
#[derive(Clone, Copy, Default)]
struct Match {
    relevance: f32,
    words: u16,
}

thread_local! {
    /// By slot, and all zeros between searches.
    static MATCHES: RefCell<Vec<Match>> = RefCell::default();
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { entries: Slab::new(), postings: HashMap::new(), total_length: 0, is_reputed: Vec::new() }
    }
}

impl<T> Index<T> {
    pub(super) fn insert(&mut self, item: T, words: Words) -> usize {
        let (slot, length) = (self.entries.vacant_key() as u32, words.0.values().sum());
        let words = words.0.into_iter().map(|(word, count)| {
            let list = self.postings.entry(word.into());
            let word = Arc::clone(list.key());
            let list = list.or_default();
            list.insert(list.partition_point(|posting| posting.slot < slot), Posting { slot, count, length });
            word
        });
        let words = words.collect();
        self.total_length += u64::from(length);
        self.set_reputed(slot as usize, false);
        self.entries.insert(Entry { item, words, length })
    }

    /// Say so of an item whose reputation is above 0.
    pub(super) fn set_reputed(&mut self, slot: usize, is_reputed: bool) {
        self.is_reputed.resize(self.is_reputed.len().max(slot + 1), false);
        self.is_reputed[slot] = is_reputed;
    }

    pub(super) fn remove(&mut self, slot: usize) -> Option<T> {
        let entry = self.entries.try_remove(slot)?;
        self.total_length -= u64::from(entry.length);
        for word in entry.words {
            let Some(list) = self.postings.get_mut(&word) else { continue };
            list.remove(list.partition_point(|posting| (posting.slot as usize) < slot));
            if list.is_empty() {
                self.postings.remove(&word);
            }
        }
        Some(entry.item)
    }

    pub(super) fn get(&self, slot: usize) -> Option<&T> {
        self.entries.get(slot).map(|entry| &entry.item)
    }

    pub(super) fn get_mut(&mut self, slot: usize) -> Option<&mut T> {
        self.entries.get_mut(slot).map(|entry| &mut entry.item)
    }

    /// The best `rows` slots with their scores, best first. `reputation` is `None` for an item that is no result,
    /// and is asked only of those that could make the list.
    pub(super) fn best(
        &self,
        query: &Words,
        rows: usize,
        mut reputation: impl FnMut(&T) -> Option<f64>,
    ) -> Vec<(usize, f64)> {
        MATCHES.with_borrow_mut(|matches| {
            matches.resize(matches.len().max(self.entries.capacity()), Match::default());
            let (touched, ideal) = self.accumulate(query, matches);
            let mut best: Vec<(usize, f64)> = Vec::with_capacity(rows + 1);
            let (mut least, per_ideal) = (0.0, ideal.recip());
            for slot in touched.into_iter().map(|slot| slot as usize) {
                let found = std::mem::take(&mut matches[slot]);
                let score_with = |reputation| {
                    score(found.relevance * per_ideal, usize::from(found.words) == query.0.len(), reputation)
                };
                if score_with(self.is_reputed[slot].into()) > least
                    && let Some(score) = self.get(slot).and_then(&mut reputation).map(score_with)
                {
                    best.insert(best.partition_point(|&(_, better)| better >= score), (slot, score));
                    best.truncate(rows);
                    least = best.last().filter(|_| best.len() == rows).map_or(0.0, |&(_, score)| score);
                }
            }
            best
        })
    }

    /// Returns the slots that match, and the relevance that no text reaches.
    fn accumulate(&self, query: &Words, matches: &mut [Match]) -> (Vec<u32>, f32) {
        let texts = self.entries.len() as f32;
        let per_length = K1 * B * texts / self.total_length.max(1) as f32;
        let (mut touched, mut ideal) = (Vec::new(), 0.0);
        for list in query.0.keys().map(|word| self.postings.get(&**word).map_or(&[][..], Vec::as_slice)) {
            let rarity = ((texts + 1.0) / (list.len() as f32 + 0.5)).ln();
            ideal += rarity;
            touched.reserve(list.len());
            for posting in list {
                let (found, count) = (&mut matches[posting.slot as usize], f32::from(posting.count));
                if found.words == 0 {
                    touched.push(posting.slot);
                }
                found.words += 1;
                found.relevance += rarity * count / (count + K1 * (1.0 - B) + per_length * f32::from(posting.length));
            }
        }
        (touched, ideal)
    }
}

/// Above 0 and below 1, whatever the other rows score.
fn score(relevance: f32, has_every_word: bool, reputation: f64) -> f64 {
    let weighed =
        f64::from(relevance) * (1.0 + REPUTATION_WEIGHT * reputation) * const { 1.0 / (1.0 + REPUTATION_WEIGHT) };
    if has_every_word { CONFIDENT + (1.0 - CONFIDENT) * weighed } else { CONFIDENT * weighed }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn words_are_folded_stemmed_and_split() {
        assert!(FILLER.is_sorted());
        let words = Words::of(["I need Translations of ÉTÉ_photos", "translating"]).0;
        assert_eq!(words, BTreeMap::from([("translat".into(), 2), ("été".into(), 1), ("photo".into(), 1)]));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_best_rows_are_those_of_a_full_ranking_whatever_was_removed(
            texts in prop::collection::vec(("(x[b-g] ){1,6}", any::<bool>(), prop_oneof![Just(0.0), 0.0..=1.0]), 1..30),
            query in "(x[b-h] ){1,3}",
        ) {
            let (mut churned, mut fresh, query) = (Index::default(), Index::default(), Words::of([&*query]));
            for (text, stays, reputation) in &texts {
                let slot = churned.insert((text, *reputation), Words::of([&**text]));
                churned.set_reputed(slot, *reputation > 0.0);
                match stays {
                    true => drop(fresh.insert((text, *reputation), Words::of([&**text]))),
                    false => drop(churned.remove(slot)),
                }
            }
            let all = fresh.best(&query, 99, |&(_, reputation)| Some(reputation));
            let scores = |rows: &[(usize, f64)]| rows.iter().take(3).map(|&(_, score)| score).collect::<Vec<_>>();
            prop_assert_eq!(scores(&churned.best(&query, 3, |&(_, reputation)| Some(reputation))), scores(&all));
            for (slot, entry) in &fresh.entries {
                let has = |word: &String| entry.item.0.contains(word);
                let score = all.iter().find(|&&(found, _)| found == slot).map(|&(_, score)| score);
                prop_assert_eq!(score.is_some_and(|score| score > 0.0 && score < 1.0), query.0.keys().any(has));
                prop_assert_eq!(score >= Some(CONFIDENT), query.0.keys().all(has));
            }
        }
    }
}
