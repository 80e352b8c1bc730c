//! One peer: its standing, and the work that waits for it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use meadow_events::{AgentId, EventId, NodeId, RoomId};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use super::compare::Progress;
use super::gossip::Queue;
use crate::node::Shared;
use crate::store::peers::PeerRecord;

const POINTS_FOR_A_BAN: u32 = 50;
const FIRST_BAN_MS: u64 = 3_600_000;
const LONGEST_BAN_MS: u64 = 24 * FIRST_BAN_MS;
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// After this many failures in a row, work that is under way stops calling too.
const FAILURES_TO_GIVE_UP: u32 = 8;
/// Our pulls that are under way at one peer, and so the large answers held in memory.
const PULLS_AT_ONCE: usize = 8;
/// Its requests that are under way here.
const REQUESTS_AT_ONCE: usize = 16;
const MAX_HOLES: usize = 5000;

/// A node at one URL. Hello proves no key, so each URL that claims an id is a peer of its own: an impostor neither
/// takes the calls meant for another nor gets it banned.
#[derive(Debug)]
pub(crate) struct Peer {
    pub(super) id: NodeId,
    pub(super) url: String,
    pub(super) discovered: bool,
    pub(super) record: Mutex<PeerRecord>,
    backoff: Mutex<Backoff>,
    pub(super) queue: Mutex<Queue>,
    pub(super) holes: Mutex<BTreeSet<Hole>>,
    /// Of the three listings. Holding it is the right to compare.
    pub(super) listings: tokio::sync::Mutex<[Progress; 3]>,
    pub(super) pulls: Semaphore,
    requests: Arc<Semaphore>,
    pub(super) push_due: Notify,
    pub(super) fill_due: Notify,
    pub(super) compare_due: Notify,
}

/// Something that a peer has shown it holds, and this node lacks.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Hole {
    Chain(AgentId, EventId),
    Room(RoomId),
}

/// Times are by the monotonic clock.
#[derive(Debug, Default)]
struct Backoff {
    since: Duration,
    wait: Duration,
}

impl Peer {
    pub(super) fn new(record: PeerRecord) -> Self {
        Self {
            id: record.id,
            url: record.url.clone(),
            discovered: record.discovered,
            record: Mutex::new(record),
            backoff: Mutex::default(),
            queue: Mutex::default(),
            holes: Mutex::default(),
            listings: tokio::sync::Mutex::default(),
            pulls: Semaphore::new(PULLS_AT_ONCE),
            requests: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)),
            push_due: Notify::new(),
            fill_due: Notify::new(),
            compare_due: Notify::new(),
        }
    }

    pub(crate) fn is_banned(&self, now: u64) -> bool {
        self.record.lock().banned_until.is_some_and(|until| now < until)
    }

    /// How long until it is to be called again, after a ban or a failure.
    pub(super) fn rest(&self, node: &Shared) -> Duration {
        let ban = Duration::from_millis(self.record.lock().banned_until.unwrap_or(0).saturating_sub(node.now()));
        let backoff = self.backoff.lock();
        ban.max((backoff.since + backoff.wait).saturating_sub(node.config.clock.monotonic()))
    }

    pub(super) fn is_given_up(&self, node: &Shared) -> bool {
        let keeps_failing = self.record.lock().failures >= FAILURES_TO_GIVE_UP;
        self.is_banned(node.now()) || keeps_failing && !self.rest(node).is_zero()
    }

    pub(super) fn succeeded(&self, node: &Shared) {
        *self.backoff.lock() = Backoff::default();
        let mut record = self.record.lock();
        if record.failures > 0 {
            tracing::info!("peer {} answers again", self.id);
            self.push_due.notify_one();
        }
        (record.last_success, record.failures, record.last_error) = (Some(node.now()), 0, None);
    }

    pub(super) fn failed(&self, node: &Shared, error: String) {
        let (now, mut backoff) = (node.config.clock.monotonic(), self.backoff.lock());
        // Calls that fail together are one sign of trouble.
        if now >= backoff.since + backoff.wait {
            *backoff = Backoff { since: now, wait: (backoff.wait * 2).clamp(FIRST_WAIT, LONGEST_WAIT) };
        }
        drop(backoff);
        let mut record = self.record.lock();
        if record.failures == 0 {
            tracing::warn!("peer {}: {error}", self.id);
        }
        (record.failures, record.last_error) = (record.failures.saturating_add(1), Some(error));
    }

    /// Gives it a point for something that no honest node sends.
    pub(super) fn offended(&self, node: &Shared, offence: &str) {
        if self.is_banned(node.now()) {
            return;
        }
        node.metrics.peer_offences.inc();
        let mut record = self.record.lock();
        (record.points, record.last_offence) = (record.points + 1, Some(offence.into()));
        if record.points >= POINTS_FOR_A_BAN {
            let length = (FIRST_BAN_MS << record.bans.min(8)).min(LONGEST_BAN_MS);
            (record.points, record.bans, record.banned_until) = (0, record.bans + 1, Some(node.now() + length));
            tracing::warn!("peer {} is banned for {} h; its last offence: {offence}", self.id, length / FIRST_BAN_MS);
        }
    }

    pub(super) fn may_fill(&self, holes: impl IntoIterator<Item = Hole>) {
        let mut known = self.holes.lock();
        let room = MAX_HOLES.saturating_sub(known.len());
        known.extend(holes.into_iter().take(room));
    }
}

/// The signer of a request that is under way.
#[derive(Debug)]
pub(crate) struct Sender {
    pub(crate) id: NodeId,
    pub(super) peers: Vec<Arc<Peer>>,
    _slot: OwnedSemaphorePermit,
}

impl Sender {
    /// `None` if it has too many requests under way.
    pub(crate) fn admit(id: NodeId, peers: Vec<Arc<Peer>>, node: &Shared) -> Option<Self> {
        let slot = Arc::clone(&peers.first()?.requests).try_acquire_owned().ok()?;
        // It is running, so a long wait is out of date.
        for peer in peers.iter().filter(|peer| peer.rest(node) > FIRST_WAIT) {
            peer.backoff.lock().wait = FIRST_WAIT;
            peer.push_due.notify_one();
        }
        Some(Self { id, peers, _slot: slot })
    }

    pub(crate) fn may_fill(&self, hole: Hole) {
        for peer in &self.peers {
            peer.may_fill([hole]);
            peer.fill_due.notify_one();
        }
    }
}
