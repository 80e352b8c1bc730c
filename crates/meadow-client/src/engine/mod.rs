//! Every decision of the client. Each runs inside one transaction, on the records and the time that it is given, and
//! never touches the network. Nothing outlives the transaction, so processes that share a store cannot diverge.

mod answer;
mod attest;
mod backup;
mod chains;
mod dm;
mod encrypt;
mod follow;
mod graph;
mod identity;
mod invites;
mod keys;
mod messages;
mod olm;
mod outbox;
mod receive;
mod recover;
mod requests;
mod rooms;
mod round;
mod tables;
#[cfg(test)]
mod tests;
mod verdicts;
mod verify;
mod views;
mod write;

use std::cell::RefCell;

pub(crate) use answer::Answer;
pub(crate) use backup::Backup;
use meadow_events::AgentId;
pub(crate) use round::{Plan, Run};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tables::Table;
pub(crate) use write::Destination;

use crate::{Error, Notice, Records};

type Result<T, E = Error> = std::result::Result<T, E>;

const MINUTE: u64 = 60_000;
const DAY: u64 = 24 * 60 * MINUTE;

/// One transaction of one agent.
pub(crate) struct Tx<'a> {
    records: &'a dyn Records,
    me: AgentId,
    /// In Unix milliseconds, by the network's clock.
    now: u64,
    cache: graph::Cache,
    notices: RefCell<Vec<Notice>>,
}

impl<'a> Tx<'a> {
    pub(crate) fn new(records: &'a dyn Records, me: AgentId, now: u64) -> Self {
        Self { records, me, now, cache: graph::Cache::default(), notices: RefCell::default() }
    }

    /// What to tell the user once the transaction has held.
    pub(crate) fn into_notices(self) -> Vec<Notice> {
        self.notices.into_inner()
    }

    fn tell(&self, notice: Notice) {
        self.notices.borrow_mut().push(notice);
    }

    fn get<K: Serialize, V: DeserializeOwned>(&self, table: Table<K, V>, key: &K) -> Result<Option<V>> {
        self.records.get(&table.key(key)?)?.map(|value| decode(&value)).transpose()
    }

    fn put<K: Serialize, V: Serialize>(&self, table: Table<K, V>, key: &K, value: &V) -> Result<()> {
        self.records.put(&table.key(key)?, &encode(value)?)
    }

    fn remove<K: Serialize, V>(&self, table: Table<K, V>, key: &K) -> Result<()> {
        self.records.remove(&table.key(key)?)
    }

    /// The first `limit` rows whose key begins with the fields of `prefix`.
    fn scan<K, V>(&self, table: Table<K, V>, prefix: &impl Serialize, limit: usize) -> Result<Vec<(K, V)>>
    where
        K: DeserializeOwned,
        V: DeserializeOwned,
    {
        let from = table.key(prefix)?;
        let mut to = from.clone();
        while to.pop_if(|last| *last == u8::MAX).is_some() {}
        to.last_mut().into_iter().for_each(|last| *last += 1);
        let rows = self.records.range(&from, &to, limit)?;
        rows.iter().map(|(key, value)| Ok((decode(&key[1..])?, decode(value)?))).collect()
    }

    fn all<K: DeserializeOwned, V: DeserializeOwned>(&self, table: Table<K, V>) -> Result<Vec<(K, V)>> {
        self.scan(table, &(), usize::MAX)
    }

    /// Whether `period` has passed since `then`.
    fn passed(&self, period: u64, then: u64) -> bool {
        self.now.saturating_sub(then) >= period
    }
}

/// For what is written on nobody's request: a room that does not allow it must not fail the whole sync.
fn if_allowed<T>(written: Result<T>) -> Result<Option<T>> {
    if let Err(Error::NotAllowed(_)) = written { Ok(None) } else { written.map(Some) }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::with_capacity(128)).map_err(|fault| Error::Store(Box::new(fault)))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| Error::Damaged("a record"))
}

fn lossy(text: &meadow_events::Text) -> String {
    text.as_str().to_lossy().into_owned()
}
