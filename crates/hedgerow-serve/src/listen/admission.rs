//! Counts each client's open connections, and the large bodies that it is sending.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::ClientAddress;

/// A body up to this size is bounded by the count of connections alone.
const SMALL_BODY: u64 = 64 << 10;
/// The most that a body counts as, and what one of unknown length does. No server here takes more.
const LARGEST_BODY: u64 = 8 << 20;
/// What one client's large bodies may add up to while they arrive.
const BODY_BUDGET: usize = 32 << 20;

#[derive(Debug)]
pub(super) struct Admission {
    max_per_address: Option<usize>,
    open: Mutex<HashMap<ClientAddress, Usage>>,
}

#[derive(Debug, Default)]
struct Usage {
    connections: usize,
    body_bytes: Option<Arc<Semaphore>>,
}

/// One of the process's connections, on whichever port, until dropped.
#[derive(Debug)]
pub(super) struct Descriptor(());

static DESCRIPTORS: AtomicUsize = AtomicUsize::new(0);

impl Descriptor {
    pub(super) fn take(room: usize) -> Option<Self> {
        DESCRIPTORS.fetch_update(Relaxed, Relaxed, |open| (open < room).then_some(open + 1)).ok().map(|_| Self(()))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        DESCRIPTORS.fetch_sub(1, Relaxed);
    }
}

/// One of a client's connections, until dropped.
#[derive(Debug)]
pub(super) struct Seat {
    admission: Arc<Admission>,
    client: ClientAddress,
}

/// The client has all the connections that it may.
#[derive(Debug)]
pub(super) struct Full;

impl Admission {
    pub(super) fn new(max_per_address: Option<usize>) -> Arc<Self> {
        Arc::new(Self { max_per_address, open: Mutex::default() })
    }

    /// `None` when clients are not counted.
    pub(super) fn seat(self: &Arc<Self>, client: ClientAddress) -> Result<Option<Seat>, Full> {
        let Some(max) = self.max_per_address else {
            return Ok(None);
        };
        let mut open = self.open.lock();
        if open.get(&client).map_or(0, |usage| usage.connections) >= max {
            return Err(Full);
        }
        open.entry(client).or_default().connections += 1;
        Ok(Some(Seat { admission: Arc::clone(self), client }))
    }

    /// Whether a body of this length, if that is known, must wait for [`room_for_body`](Self::room_for_body).
    pub(super) fn is_large(length: Option<u64>) -> bool {
        length.is_none_or(|bytes| bytes > SMALL_BODY)
    }

    /// Waits until a seated client's other bodies leave room for this one. `None` when clients are not counted.
    pub(super) async fn room_for_body(
        &self,
        client: ClientAddress,
        length: Option<u64>,
    ) -> Option<OwnedSemaphorePermit> {
        let new_budget = || Arc::new(Semaphore::new(BODY_BUDGET));
        let budget = Arc::clone(self.open.lock().get_mut(&client)?.body_bytes.get_or_insert_with(new_budget));
        budget.acquire_many_owned(length.unwrap_or(LARGEST_BODY).min(LARGEST_BODY) as u32).await.ok()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Entry::Occupied(mut usage) = self.admission.open.lock().entry(self.client) {
            usage.get_mut().connections -= 1;
            if usage.get().connections == 0 {
                usage.remove();
            }
        }
    }
}
