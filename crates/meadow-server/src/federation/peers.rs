//! The set of peers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use meadow_events::NodeId;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};

use super::{Peer, PeerAddress};
use crate::Error;
use crate::node::Shared;
use crate::store::peers::{self, PeerRecord};

/// The events from all peers that may be with the writer at once. A client's write waits for no more than these.
const EVENTS_IN_WRITING: usize = 1024;
/// The least time before a stranger's request has the suppliers listed again.
pub(super) const EARLY_DISCOVERY: Duration = Duration::from_secs(300);
/// Work on fewer bytes takes less time than changing threads is worth.
const INLINE_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub(crate) struct Peers {
    pub(super) set: watch::Sender<Arc<[Arc<Peer>]>>,
    pub(super) writing: Semaphore,
    computing: Arc<Semaphore>,
    /// Whether the next comparison lists everything.
    pub(super) full_due: AtomicBool,
    /// By the monotonic clock.
    pub(super) discovered_at: Mutex<Option<Duration>>,
    pub(crate) stranger_called: Notify,
}

impl Default for Peers {
    fn default() -> Self {
        Self {
            set: watch::Sender::default(),
            writing: Semaphore::new(EVENTS_IN_WRITING),
            computing: Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from))),
            full_due: AtomicBool::new(false),
            discovered_at: Mutex::default(),
            stranger_called: Notify::new(),
        }
    }
}

impl Peers {
    pub(crate) fn all(&self) -> Arc<[Arc<Peer>]> {
        self.set.borrow().clone()
    }

    pub(crate) fn named(&self, id: NodeId) -> Vec<Arc<Peer>> {
        self.set.borrow().iter().filter(|peer| peer.id == id).cloned().collect()
    }

    pub(crate) fn would_look_for_strangers(&self, node: &Shared) -> bool {
        self.discovered_at.lock().is_some_and(|at| node.config.clock.monotonic() >= at + EARLY_DISCOVERY)
    }
}

impl Shared {
    /// Takes up the operator's peers, and those that were discovered, where the last run left them.
    pub(crate) async fn load_peers(self: &Arc<Self>) -> Result<(), Error> {
        let (saved, network) = (self.store.read(|view| peers::load(view.sql))?, &self.config.federation.discovery);
        let in_network = |record: &&PeerRecord| network.as_ref().is_some_and(|ours| record.url.ends_with(&ours.prefix));
        let discovered = saved.iter().filter(|record| record.discovered).filter(in_network);
        self.set_peers(
            discovered.map(|record| PeerAddress { id: record.id, url: record.url.clone() }).collect(),
            &saved,
        )?;
        if saved.is_empty() && self.peers.all().is_empty() { Ok(()) } else { self.save_peers().await }
    }

    pub(super) fn set_discovered(&self, discovered: Vec<PeerAddress>) -> Result<(), Error> {
        self.set_peers(discovered, &self.peer_records()?)
    }

    /// An id keeps its standing at a new URL, unless the old one is still in use.
    fn set_peers(&self, mut discovered: Vec<PeerAddress>, known: &[PeerRecord]) -> Result<(), Error> {
        let (named, old, mut new) = (&self.config.federation.peers, self.peers.all(), Vec::<Arc<Peer>>::new());
        discovered.retain(|found| named.iter().all(|peer| peer.id != found.id));
        let wanted = || named.iter().map(|peer| (peer, false)).chain(discovered.iter().map(|peer| (peer, true)));
        for (PeerAddress { id, url }, discovered) in wanted().filter(|(peer, _)| peer.id != self.id) {
            let is_it = |peer: &&Arc<Peer>| (peer.id, &peer.url) == (*id, url);
            if new.iter().any(|peer| is_it(&peer)) {
                continue;
            }
            if let Some(peer) = old.iter().find(is_it) {
                new.push(Arc::clone(peer));
                continue;
            }
            let with_id = || known.iter().filter(|record| record.id == *id);
            let moved = || with_id().find(|record| wanted().all(|(peer, _)| peer.url != record.url));
            let saved = with_id().find(|record| record.url == *url).cloned();
            // Marks are only as good as the host that gave them.
            let saved = saved.or_else(|| Some(PeerRecord { marks: Default::default(), ..moved()?.clone() }));
            new.push(Arc::new(self.store.read(|view| {
                let record = saved.unwrap_or_else(|| PeerRecord::new(*id, String::new(), false, view.receipt));
                let since = record.pushed_to;
                let peer = Peer::new(PeerRecord { url: url.clone(), discovered, ..record });
                peer.queue.lock().refill(view, since)?;
                Ok(peer)
            })?));
        }
        self.peers.set.send_replace(new.into());
        Ok(())
    }

    pub(crate) fn peer_records(&self) -> Result<Vec<PeerRecord>, Error> {
        let receipt = self.store.read(|view| Ok(view.receipt))?;
        let record = |peer: &Arc<Peer>| {
            let (record, queue) = (peer.record.lock().clone(), peer.queue.lock());
            PeerRecord { queued: queue.len(), pushed_to: queue.sent_to().unwrap_or(receipt), ..record }
        };
        Ok(self.peers.all().iter().map(record).collect())
    }

    pub(crate) async fn save_peers(self: &Arc<Self>) -> Result<(), Error> {
        let records = self.peer_records()?;
        self.write(move |writing, _| peers::save(writing.sql, &records)).await
    }

    /// Runs a job on about `bytes` of a peer's input. A large one leaves the threads that serve clients, and takes its
    /// turn at the cores.
    pub(crate) async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: usize,
        job: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        if bytes <= INLINE_BYTES {
            return job(self);
        }
        let (node, turn) = (Arc::clone(self), Arc::clone(&self.peers.computing).acquire_owned().await);
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            job(&node)
        });
        task.await.map_err(|_| hedgerow_store::Error::Aborted)?
    }
}
