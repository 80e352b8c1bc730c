//! Decoded public keys, with tables for the busiest, and the events that they have just verified.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use meadow_events::{Event, EventId, Key, PreparedKey, Reason, Unverified, VerifiedEvent};
use quick_cache::sync::Cache;

use crate::store::Bounded;

const DECODED: usize = 16_384;
/// 33 MiB.
const TABLES: usize = 256;
/// Enough that making tables is a small part of the work, even if each is dropped unused.
const USES_FOR_A_TABLE: u32 = 32;
/// While a new table pushes out no other, it is made after about as much work as it costs.
const USES_FOR_A_SPARE_TABLE: u32 = 4;

#[derive(Debug)]
pub(crate) struct Keys {
    decoded: Cache<Key, (Arc<PreparedKey>, Arc<AtomicU32>)>,
    tables: Cache<Key, Arc<PreparedKey>>,
    verified: Bounded<EventId, Arc<Event>>,
}

impl Keys {
    pub(crate) fn new() -> Self {
        Self { decoded: Cache::new(DECODED), tables: Cache::new(TABLES), verified: Bounded::of_mib(4) }
    }

    /// Has `verify` check an event, unless it has just passed or is being checked. Peers send the same event at
    /// about the same time, so the store does not have it yet.
    pub(crate) fn verify_once(
        &self,
        event: Unverified,
        verify: impl FnOnce(Unverified) -> Result<VerifiedEvent, Reason>,
    ) -> Result<VerifiedEvent, Reason> {
        match self.verified.get_or_reserve(&event.event().id()) {
            Ok(same) => event.verify_as_copy_of(&same),
            Err(keep) => verify(event).inspect(|event| {
                keep(Arc::clone(event.event()), size_of::<Event>() + 2 * event.header_json().len());
            }),
        }
    }

    /// `None` if the key is no point on the curve.
    pub(crate) fn get(&self, key: &Key) -> Option<Arc<PreparedKey>> {
        if let Some(fast) = self.tables.get(key) {
            return Some(fast);
        }
        let decode = || key.decode().map(|decoded| (Arc::new(decoded), Arc::default())).ok_or(());
        let (plain, uses) = self.decoded.get_or_insert_with(key, decode).ok()?;
        let needed = if self.tables.len() < TABLES - TABLES / 8 { USES_FOR_A_SPARE_TABLE } else { USES_FOR_A_TABLE };
        if uses.fetch_add(1, Ordering::Relaxed) % needed == needed - 1 {
            self.tables.insert(*key, Arc::new(plain.with_table()));
        }
        Some(plain)
    }
}
