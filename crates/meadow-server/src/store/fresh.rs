//! Readers' caches, which are never updated and yet never stale.
//!
//! Before a write commits, it stamps each topic that it changes with its receipt number. An entry read as of one
//! receipt is good as of another if the topic's stamp is later than neither. A write that fails leaves its stamps,
//! which costs only some misses, and so does the sharing of a stamp by several topics.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use quick_cache::Weighter;
use quick_cache::sync::{Cache, GuardResult};

use super::Topic;

const STAMPS: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Stamps {
    receipts: Box<[AtomicU64]>,
    hasher: RandomState,
}

impl Stamps {
    pub(super) fn new() -> Self {
        Self { receipts: (0..STAMPS).map(|_| AtomicU64::new(0)).collect(), hasher: RandomState::new() }
    }

    pub(super) fn stamp(&self, topic: Topic, receipt: u64) {
        self.receipts[self.slot(topic)].fetch_max(receipt, Ordering::SeqCst);
    }

    fn slot(&self, topic: Topic) -> usize {
        self.hasher.hash_one(topic) as usize % STAMPS
    }
}

/// A cache that is bounded by the rough size of its values.
#[derive(Debug)]
pub(crate) struct Bounded<K: Clone + Eq + Hash, V: Clone>(Cache<K, (V, usize), ByBytes>);

#[derive(Clone, Debug)]
struct ByBytes;

impl<K, V> Weighter<K, (V, usize)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        (size_of::<(K, V)>() + 64 + bytes) as u64
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Bounded<K, V> {
    pub(crate) fn of_mib(mib: usize) -> Self {
        Self(Cache::with_weighter(mib << 10, (mib << 20) as u64, ByBytes))
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    pub(super) fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (value, bytes));
    }

    /// The value, or else a way to insert it. Others who ask for `key` wait until that is used or dropped.
    pub(crate) fn get_or_reserve<'a>(&'a self, key: &K) -> Result<V, impl FnOnce(V, usize) + use<'a, K, V>> {
        let guard = match self.0.get_value_or_guard(key, None) {
            GuardResult::Value((value, _)) => return Ok(value),
            GuardResult::Guard(guard) => Some(guard),
            GuardResult::Timeout => None,
        };
        Err(move |value, bytes| drop(guard.map(|guard| guard.insert((value, bytes)))))
    }

    pub(super) fn remove(&self, key: &K) {
        self.0.remove(key);
    }
}

#[derive(Debug)]
pub(super) struct Fresh<V>(Bounded<Topic, (Arc<V>, u64, usize)>);

impl<V> Fresh<V> {
    pub(super) fn of_mib(mib: usize) -> Self {
        Self(Bounded::of_mib(mib))
    }

    pub(super) fn get(&self, topic: Topic, as_of: u64, stamps: &Stamps) -> Option<Arc<V>> {
        let (value, read_at, slot) = self.0.get(&topic)?;
        (stamps.receipts[slot].load(Ordering::SeqCst) <= read_at.min(as_of)).then_some(value)
    }

    pub(super) fn insert(&self, topic: Topic, value: V, bytes: usize, as_of: u64, stamps: &Stamps) -> Arc<V> {
        let value = Arc::new(value);
        self.0.insert(topic, (Arc::clone(&value), as_of, stamps.slot(topic)), size_of::<V>() + bytes);
        value
    }
}
