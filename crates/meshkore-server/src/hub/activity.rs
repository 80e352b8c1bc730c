//! Last-seen times and impressions. They change with every request, so they are gathered here and stored in batches.
//! A crash loses at most one batch of them. In a fleet the next request may reach another relay, so there they are
//! stored before the answer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use hedgerow_serve::Clock;
use meshkore_wire::hub::{AgentId, Reputation};
use parking_lot::{Mutex, MutexGuard};

use crate::Config;
use crate::store::hub::Tally;
use crate::store::{Store, StoreError};

const MOST_SECS_BETWEEN_SAVES: u64 = 15;
/// Agents in one commit, so that a batch holds up no other write for long.
const BATCH: usize = 1_000;

pub(crate) struct Activity {
    store: Store,
    clock: Clock,
    window_secs: u64,
    is_shared: bool,
    unsaved: Mutex<HashMap<u64, Tally>>,
    /// While a batch is being stored, its impressions are counted both here and there.
    saving: tokio::sync::Mutex<()>,
    saved_at: AtomicU64,
}

/// The unsaved activity at one moment. It holds a lock.
pub(crate) struct Moment<'a> {
    unsaved: MutexGuard<'a, HashMap<u64, Tally>>,
    now: u64,
    window_secs: u64,
}

impl Moment<'_> {
    /// An agent's whole tally, and whether it is online.
    pub(crate) fn of(&self, agent: u64, stored: Tally) -> (Tally, bool) {
        let tally = self.unsaved.get(&agent).map_or(stored, |&unsaved| stored.plus(unsaved));
        (tally, self.now.saturating_sub(tally.last_seen) < self.window_secs)
    }
}

impl Activity {
    pub(super) fn new(store: Store, config: &Config) -> Self {
        let (unsaved, saving, saved_at) = Default::default();
        Self {
            store,
            clock: config.clock.clone(),
            window_secs: config.hub.online_window.as_secs(),
            is_shared: config.fleet.is_some(),
            unsaved,
            saving,
            saved_at,
        }
    }

    pub(crate) fn now(&self) -> Moment<'_> {
        Moment { now: self.clock.unix_secs(), unsaved: self.unsaved.lock(), window_secs: self.window_secs }
    }

    pub(crate) async fn seen(&self, agent: u64) -> Result<(), StoreError> {
        let tally = Tally { last_seen: self.clock.unix_secs(), ..Tally::default() };
        if self.is_shared {
            // A time that is only a little old will do, so that a busy agent costs few writes.
            let is_recent = |known: &Tally| known.last_seen + self.window_secs / 20 >= tally.last_seen;
            if self.unsaved.lock().get(&agent).is_some_and(is_recent) {
                return Ok(());
            }
            self.store.add_tallies(vec![(agent, tally)]).await?;
        }
        self.add([agent], tally);
        Ok(())
    }

    pub(crate) async fn found(&self, agents: Vec<u64>) -> Result<(), StoreError> {
        let tally = Tally { impressions: 1, ..Tally::default() };
        if self.is_shared && !agents.is_empty() {
            return self.store.add_tallies(agents.into_iter().map(|agent| (agent, tally)).collect()).await;
        }
        self.add(agents, tally);
        Ok(())
    }

    fn add(&self, agents: impl IntoIterator<Item = u64>, more: Tally) {
        let mut unsaved = self.unsaved.lock();
        for agent in agents {
            let tally = unsaved.entry(agent).or_default();
            *tally = tally.plus(more);
        }
    }

    pub(crate) async fn reputation(&self, id: AgentId) -> Result<Reputation, StoreError> {
        let _no_save = self.saving.lock().await;
        let record = self.store.record_named(id).await?;
        let (tally, _) = self.now().of(record.number, record.tally);
        let (message_through_count, impression_count) = (tally.feedback, tally.impressions);
        Ok(Reputation { agent_id: record.id, score: tally.reputation(), message_through_count, impression_count })
    }

    /// An open socket counts as being heard from, often enough never to lapse.
    pub(super) async fn save_if_due(&self, connected: impl FnOnce() -> Vec<u64>) -> Result<(), StoreError> {
        let now = self.clock.unix_secs();
        if now.abs_diff(self.saved_at.load(Ordering::Relaxed)) < (self.window_secs / 3).min(MOST_SECS_BETWEEN_SAVES) {
            return Ok(());
        }
        self.saved_at.store(now, Ordering::Relaxed);
        self.add(connected(), Tally { last_seen: now, ..Tally::default() });
        self.save().await
    }

    pub(super) async fn save(&self) -> Result<(), StoreError> {
        let _saving = self.saving.lock().await;
        let mut all: Vec<_> = self.unsaved.lock().iter().map(|(&agent, &tally)| (agent, tally)).collect();
        all.sort_unstable_by_key(|&(agent, _)| agent);
        for batch in all.chunks(BATCH) {
            self.store.add_tallies(batch.to_vec()).await?;
            let mut unsaved = self.unsaved.lock();
            for (agent, saved) in batch {
                if let Some(tally) = unsaved.get_mut(agent) {
                    tally.impressions -= saved.impressions;
                }
            }
        }
        // A time stays for one more round, for a reader that read the store just before the commit.
        let stale = self.clock.unix_secs().saturating_sub(MOST_SECS_BETWEEN_SAVES);
        let mut unsaved = self.unsaved.lock();
        unsaved.retain(|_, tally| tally.impressions > 0 || tally.last_seen > stale);
        unsaved.shrink_to_fit();
        Ok(())
    }
}
