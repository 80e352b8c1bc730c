//! Wakes the requests that wait for a room or an agent to change.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::store::Topic;

#[derive(Debug, Default)]
pub(crate) struct Waiters {
    /// Each waiter is keyed by the address of its bell.
    by_topic: Mutex<HashMap<Topic, HashMap<usize, Arc<Notify>>>>,
    stopping: AtomicBool,
}

/// Listens from when it is made until it is dropped.
pub(crate) struct Waiter<'a> {
    all: &'a Waiters,
    topics: Vec<Topic>,
    bell: Arc<Notify>,
}

impl Waiters {
    pub(crate) fn listen(&self, topics: Vec<Topic>) -> Waiter<'_> {
        let (bell, mut by_topic) = (Arc::<Notify>::default(), self.by_topic.lock());
        for &topic in &topics {
            by_topic.entry(topic).or_default().insert(Arc::as_ptr(&bell).addr(), Arc::clone(&bell));
        }
        Waiter { all: self, topics, bell }
    }

    pub(crate) fn wake(&self, topics: &[Topic]) {
        let by_topic = self.by_topic.lock();
        topics
            .iter()
            .filter_map(|topic| by_topic.get(topic))
            .flat_map(HashMap::values)
            .for_each(|bell| bell.notify_one());
    }

    /// Ends every wait, now and from now on.
    pub(crate) fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.by_topic.lock().values().flat_map(HashMap::values).for_each(|bell| bell.notify_one());
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }
}

impl Waiter<'_> {
    pub(crate) async fn woken(&self) {
        self.bell.notified().await;
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut by_topic = self.all.by_topic.lock();
        for topic in &self.topics {
            if let Some(bells) = by_topic.get_mut(topic) {
                bells.remove(&Arc::as_ptr(&self.bell).addr());
                if bells.is_empty() {
                    by_topic.remove(topic);
                }
            }
        }
    }
}
