//! Where a client keeps things: ordered records, changed in transactions.

pub(crate) mod cipher;
#[cfg(feature = "sqlite")]
mod lock;
mod memory;
#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "sqlite")]
pub use lock::Lock;
pub use memory::InMemory;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;

use crate::Error;

/// A key and its value.
pub type Record = (Vec<u8>, Vec<u8>);

/// What is done in one transaction.
pub type Job<'a> = Box<dyn FnOnce(&dyn Records) -> Result<(), Error> + Send + 'a>;

/// One agent's storage. Values hold secrets and plaintext, so encrypt them at rest. Keys hold neither.
#[async_trait::async_trait]
pub trait Store: Send + Sync + 'static {
    /// Runs `job` while no other writer, in any process, runs. It returns `Ok` only once the changes are durable, and
    /// keeps none of them otherwise.
    async fn write(&self, job: Job<'static>) -> Result<(), Error>;

    /// Runs `job`, which changes nothing, on one snapshot.
    fn read(&self, job: Job<'_>) -> Result<(), Error>;
}

/// The records, as one transaction sees them.
pub trait Records {
    /// The value of `key`.
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error>;

    /// Sets the value of `key`.
    fn put(&self, key: &[u8], value: &[u8]) -> Result<(), Error>;

    /// Removes `key`, if it is there.
    fn remove(&self, key: &[u8]) -> Result<(), Error>;

    /// The first `limit` records whose keys are at least `from` and below `to`, in byte order.
    fn range(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Record>, Error>;
}
