use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Job, Record, Records, Store};
use crate::Error;

type Map = BTreeMap<Vec<u8>, Vec<u8>>;
/// A key, and the value that it had.
type Earlier = (Vec<u8>, Option<Vec<u8>>);

/// A store that ends with the process, and the agent with it. Clones share it.
#[derive(Clone, Default)]
pub struct InMemory(Arc<Mutex<Map>>);

/// Undoes its changes when it is dropped, unless `undo` was emptied.
struct Transaction<'a> {
    map: RefCell<&'a mut Map>,
    undo: RefCell<Vec<Earlier>>,
}

#[async_trait::async_trait]
impl Store for InMemory {
    async fn write(&self, job: Job<'static>) -> Result<(), Error> {
        self.read(job)
    }

    fn read(&self, job: Job<'_>) -> Result<(), Error> {
        let mut map = self.0.lock();
        let transaction = Transaction { map: RefCell::new(&mut map), undo: RefCell::default() };
        job(&transaction).map(|()| transaction.undo.borrow_mut().clear())
    }
}

impl Records for Transaction<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.map.borrow().get(key).cloned())
    }

    fn put(&self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        self.undo.borrow_mut().push((key.into(), self.map.borrow_mut().insert(key.into(), value.into())));
        Ok(())
    }

    fn remove(&self, key: &[u8]) -> Result<(), Error> {
        self.undo.borrow_mut().push((key.into(), self.map.borrow_mut().remove(key)));
        Ok(())
    }

    fn range(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Record>, Error> {
        let map = self.map.borrow();
        let found = map.range::<[u8], _>((Included(from), Excluded(to))).take(limit);
        Ok(found.map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        for (key, value) in self.undo.get_mut().drain(..).rev() {
            match value {
                Some(value) => self.map.get_mut().insert(key, value),
                None => self.map.get_mut().remove(&key),
            };
        }
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory").finish_non_exhaustive()
    }
}
