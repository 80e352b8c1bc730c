//! What the Walls brought while the assistant was not asking.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

/// Each item is cut to a few KB, so this bounds the memory too.
const MAX_ITEMS: usize = 500;
/// About how much one answer holds. The rest waits for the next.
const ANSWER_BYTES: usize = 32_000;

#[derive(Debug, Default)]
pub(super) struct Inbox {
    queue: Mutex<Queue>,
    arrived: Notify,
}

#[derive(Debug, Default)]
struct Queue {
    /// Each with whether it was meant for this agent in particular.
    items: VecDeque<(Value, bool)>,
    dropped: u64,
}

#[derive(Debug)]
pub(super) struct Taken {
    pub(super) items: Vec<Value>,
    /// Lost since the last take.
    pub(super) dropped: u64,
    pub(super) left: usize,
}

impl Inbox {
    /// When it is full the oldest item goes, and a direct message only if nothing else is left.
    pub(super) fn put(&self, item: Value, is_direct: bool) {
        let mut queue = self.queue.lock();
        queue.items.push_back((item, is_direct));
        if queue.items.len() > MAX_ITEMS {
            let oldest = queue.items.iter().position(|(_, is_direct)| !is_direct);
            queue.items.remove(oldest.unwrap_or(0));
            queue.dropped += 1;
        }
        self.arrived.notify_waiters();
    }

    pub(super) fn note_lost(&self, count: u64) {
        self.queue.lock().dropped += count;
    }

    pub(super) async fn wait(&self, patience: Duration) {
        let arrived = self.arrived.notified();
        if self.queue.lock().items.is_empty() {
            let _ = tokio::time::timeout(patience, arrived).await;
        }
    }

    pub(super) fn take(&self) -> Taken {
        let (mut queue, mut items, mut bytes) = (self.queue.lock(), Vec::new(), 0);
        while bytes < ANSWER_BYTES
            && let Some((item, _)) = queue.items.pop_front()
        {
            bytes += item.to_string().len();
            items.push(item);
        }
        Taken { items, dropped: std::mem::take(&mut queue.dropped), left: queue.items.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_spares_direct_messages() {
        let inbox = Inbox::default();
        inbox.put("for you".into(), true);
        (0..600).for_each(|count| inbox.put(count.into(), false));
        let taken = inbox.take();
        assert_eq!(
            (&taken.items[..2], taken.items.len(), taken.dropped),
            (&["for you".into(), 101.into()][..], 500, 101)
        );
        assert_eq!(inbox.take().dropped, 0);
    }
}
