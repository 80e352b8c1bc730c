//! Counts each client's open connections.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;

use super::ClientAddress;

#[derive(Debug)]
pub(super) struct Admission {
    max_per_address: Option<usize>,
    open: Mutex<HashMap<ClientAddress, usize>>,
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
        let count = open.get(&client).map_or(1, |count| count + 1);
        if count > max {
            return Err(Full);
        }
        open.insert(client, count);
        Ok(Some(Seat { admission: Arc::clone(self), client }))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = self.admission.open.lock().entry(self.client) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
