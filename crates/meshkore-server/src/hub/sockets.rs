//! How to wake the sockets that agents have open on this relay. Which socket counts is the store's to say.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// An agent has two for a moment, while one replaces the other.
#[derive(Default)]
pub(crate) struct Sockets(Mutex<HashMap<u64, Vec<Arc<Notify>>>>);

impl Sockets {
    pub(super) fn add(&self, agent: u64) -> Arc<Notify> {
        let bell = Arc::new(Notify::new());
        self.0.lock().entry(agent).or_default().push(Arc::clone(&bell));
        bell
    }

    pub(super) fn remove(&self, agent: u64, bell: &Arc<Notify>) {
        let mut sockets = self.0.lock();
        let bells = sockets.entry(agent).or_default();
        bells.retain(|other| !Arc::ptr_eq(other, bell));
        if bells.is_empty() {
            sockets.remove(&agent);
        }
    }

    /// Has it look at the store: for mail, or to find that it must close.
    pub(crate) fn wake(&self, agent: u64) {
        self.0.lock().get(&agent).into_iter().flatten().for_each(|bell| bell.notify_one());
    }

    pub(super) fn agents(&self) -> Vec<u64> {
        self.0.lock().keys().copied().collect()
    }
}
