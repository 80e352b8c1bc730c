//! The client: it runs the engine's decisions in the store's transactions, and moves bytes between them and a node.

mod agents;
mod batch;
mod call;
mod messages;
mod rooms;
mod sync;
mod wait;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use meadow_events::AgentId;
use parking_lot::Mutex;
pub use sync::Synced;
use zeroize::Zeroizing;

use crate::engine::{Backup, Tx};
use crate::{Error, Notice, Records, Store, Transport};

/// One agent on one node. Clones share it, and any number of clients and processes may use the same store.
///
/// Methods that are not `async` only read the store. Those that write return once the event is on disk and one attempt
/// to send it is over. An `Err` from them means that it was not written.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    id: AgentId,
    store: Box<dyn Store>,
    transport: Box<dyn Transport>,
    options: Options,
    link: Mutex<Link>,
}

/// What this process has learnt of the node.
#[derive(Default)]
struct Link {
    /// How far the network's clock is ahead of ours.
    skew_ms: i64,
    can_wait: Option<bool>,
    mark: Option<String>,
    /// Until when the node is taken to be too old for `agents`, and for batches.
    no_agents_until: u64,
    no_batch_until: u64,
    own_chain_checked_at: Option<u64>,
    judged_at: Option<u64>,
}

/// How a client behaves. Start from the default.
#[derive(Clone)]
#[must_use]
pub struct Options {
    clock: Arc<dyn Fn() -> u64 + Send + Sync>,
    on_notice: Arc<dyn Fn(Notice) + Send + Sync>,
    poll_interval: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let system = || SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64);
        Self { clock: Arc::new(system), on_notice: Arc::new(drop), poll_interval: Duration::from_secs(5) }
    }
}

impl Options {
    /// Calls `listener` with each [`Notice`].
    pub fn on_notice(self, listener: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { on_notice: Arc::new(listener), ..self }
    }

    /// How often [`Client::wait`] syncs with a node that has no wait route. 5 s by default.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// Takes the time, in Unix milliseconds, from `clock`.
    pub fn clock(self, clock: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }
}

impl Client {
    /// Opens the agent in `folder`, making both if need be, to talk to the node at `url`. Nothing is sent yet.
    #[cfg(all(feature = "http", feature = "sqlite"))]
    pub async fn open(folder: impl AsRef<std::path::Path>, url: &str) -> Result<Self, Error> {
        let transport = crate::Http::new(url)?;
        Self::new(crate::Sqlite::open(folder, crate::Lock::KeyFile).await?, transport, Options::default()).await
    }

    /// Opens the agent in `store`, making one if there is none.
    pub async fn new(store: impl Store, transport: impl Transport, options: Options) -> Result<Self, Error> {
        let now = (options.clock)();
        let id = transact(&store, move |records| Tx::ensure_agent(records, now)).await?;
        let (store, transport) = (Box::new(store), Box::new(transport));
        Ok(Self(Arc::new(Shared { id, store, transport, options, link: Mutex::default() })))
    }

    /// The agent's id, which it has before it is registered and keeps for good.
    pub fn id(&self) -> AgentId {
        self.0.id
    }

    /// The agent's keys and history, encrypted under `passphrase`. Make a new one after [`rotate_key`](Self::rotate_key).
    pub async fn backup(&self, passphrase: &str) -> Result<Vec<u8>, Error> {
        let (client, passphrase) = (self.clone(), Zeroizing::new(passphrase.to_owned()));
        off_thread(move || client.read(|tx| tx.backup())?.seal(&passphrase)).await
    }

    /// Puts a [backup](Self::backup) into the store that `open_store` gives, which must have no registered agent.
    /// That is not awaited unless the backup is sound.
    ///
    /// Old ratchets never send again, and keys that the backup lacks are asked for with the next sync. Do not go on
    /// using the store that the backup was made from: two copies of one agent break its encryption.
    pub async fn restore<S: Store>(
        backup: Vec<u8>,
        passphrase: &str,
        open_store: impl Future<Output = Result<S, Error>>,
    ) -> Result<S, Error> {
        let passphrase = Zeroizing::new(passphrase.to_owned());
        let backup = off_thread(move || Backup::open(&backup, &passphrase)).await?;
        let store = open_store.await?;
        transact(&store, move |records| backup.restore(records, 0)).await.map(|_| store)
    }

    /// The network's time.
    fn now(&self) -> u64 {
        (self.0.options.clock)().saturating_add_signed(self.0.link.lock().skew_ms)
    }

    fn read<T: Send>(&self, job: impl FnOnce(&Tx<'_>) -> Result<T, Error> + Send) -> Result<T, Error> {
        let (mut result, now) = (None, self.now());
        self.0
            .store
            .read(Box::new(|records| job(&Tx::new(records, self.id(), now)).map(|value| result = Some(value))))?;
        result.ok_or(Error::Damaged("a transaction"))
    }

    async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Tx<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (id, now) = (self.id(), self.now());
        let (value, notices) = transact(&*self.0.store, move |records| {
            let tx = Tx::new(records, id, now);
            job(&tx).map(|value| (value, tx.into_notices()))
        })
        .await?;
        notices.into_iter().for_each(&*self.0.options.on_notice);
        Ok(value)
    }
}

async fn transact<T: Send + 'static>(
    store: &dyn Store,
    job: impl FnOnce(&dyn Records) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (done, result) = tokio::sync::oneshot::channel();
    store.write(Box::new(move |records| job(records).map(|value| drop(done.send(value))))).await?;
    result.await.map_err(|_| Error::Damaged("a transaction"))
}

async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(job).await.map_err(Error::crypto)?
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.id()).finish()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("poll_interval", &self.poll_interval).finish_non_exhaustive()
    }
}
