use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use hedgerow_serve::{Listener, metrics_response};
use hedgerow_store::FolderLock;
use meadow_events::{EventId, NodeId, Room, RoomId, SigningKey, Slot};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use crate::attestor::Attestor;
use crate::federation::{Peers, schedule};
use crate::keys::Keys;
use crate::metrics::Metrics;
use crate::search::AgentIndex;
use crate::store::{Store, Writing};
use crate::waiters::Waiters;
use crate::{Config, Error, routes, store, upkeep};

/// A Meadow node. Clones share it, and its background work ends with the last of them.
#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) shared: Arc<Shared>,
    _upkeep: Arc<JoinSet<()>>,
}

/// A room with the whole of its current state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoomState {
    /// Its type and heads.
    pub room: Room,
    /// The event in each filled slot.
    pub slots: BTreeMap<Slot, EventId>,
}

#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) id: NodeId,
    pub(crate) key: SigningKey,
    pub(crate) attestor: Attestor,
    pub(crate) store: Store,
    pub(crate) index: AgentIndex,
    pub(crate) waiters: Waiters,
    pub(crate) metrics: Metrics,
    /// Rung when content was erased, and is still in the log.
    pub(crate) erased: Notify,
    pub(crate) keys: Keys,
    pub(crate) peers: Peers,
    // These two are dropped last, in this order.
    _lock: FolderLock,
    freed: watch::Sender<()>,
}

impl Node {
    /// Opens the data folder, making it and the node's key if need be, and starts its background work.
    pub async fn open(mut config: Config) -> Result<Self, Error> {
        config.retention_days = config.retention_days.max(90);
        config.room_expiry_days = config.room_expiry_days.max(90);
        // The caches are right only while this process alone adds to the database.
        let lock = FolderLock::take(&config.data_dir.join("node.lock"))?;
        let lock = lock.ok_or_else(|| Error::InUse(config.data_dir.clone()))?;
        let database = store::open(&config.data_dir)?;
        let key = store::node_key(&database).await?;
        let shared = Arc::new(Shared {
            id: NodeId::from_bytes(key.verifying_key().as_bytes()),
            attestor: Attestor::new(&key)?,
            key,
            store: Store::new(database).await?,
            config,
            index: AgentIndex::default(),
            waiters: Waiters::default(),
            metrics: Metrics::new(),
            erased: Notify::new(),
            keys: Keys::new(),
            peers: Peers::default(),
            _lock: lock,
            freed: watch::Sender::new(()),
        });
        shared.load_peers().await?;
        let mut tasks = JoinSet::new();
        tasks.extend(
            shared.config.federation.round_interval.map(|interval| schedule::run(Arc::clone(&shared), interval)),
        );
        tasks.spawn(upkeep::sweep_hourly(Arc::clone(&shared)));
        tasks.spawn(upkeep::scrub_after_erasures(Arc::clone(&shared)));
        Ok(Self { shared, _upkeep: Arc::new(tasks) })
    }

    /// The id whose key signs its attestations.
    pub fn id(&self) -> NodeId {
        self.shared.id
    }

    /// A room as it stands here.
    pub fn room(&self, id: RoomId) -> Result<Option<RoomState>, Error> {
        self.shared.store.read(|view| {
            let Some(room) = view.room(id)?.held().map(|held| held.room.clone()) else { return Ok(None) };
            let slots = room.state(&view.tables()).all()?;
            Ok(Some(RoomState { room, slots }))
        })
    }

    /// The client API, to mount in your own server.
    pub fn router(&self) -> Router {
        Router::new().fallback(routes::handle).with_state(self.clone())
    }

    /// `GET /metrics`, for a listener that the public cannot reach.
    pub fn metrics_router(&self) -> Router {
        let scrape = async |State(Self { shared, .. }): State<Self>| {
            shared.metrics.database_bytes.set(shared.store.database.size_on_disk() as i64);
            shared.metrics.count_peers(&shared.peer_records().unwrap_or_default(), shared.now());
            metrics_response(&shared.metrics.registry)
        };
        Router::new().route("/metrics", get(scrape)).with_state(self.clone())
    }

    /// Serves clients until `stop` is ready, then lets the requests under way finish.
    pub async fn serve(&self, listener: Listener, stop: impl Future<Output = ()>) {
        let Shared { config, waiters, .. } = &*self.shared;
        let stop = async {
            stop.await;
            waiters.stop();
        };
        listener.serve(self.router(), config.connections.clone(), config.trusted_proxies.clone(), stop).await;
    }

    /// Applies retention now, and takes all erased content out of the log. It also happens by itself.
    pub async fn sweep(&self) -> Result<(), Error> {
        upkeep::sweep(&self.shared).await
    }

    /// If this is the last clone, stops the background work and waits until the data folder is free.
    pub async fn close(self) {
        let Some(mut tasks) = Arc::into_inner(self._upkeep) else { return };
        let mut freed = self.shared.freed.subscribe();
        tasks.shutdown().await;
        if !self.shared.peers.all().is_empty()
            && let Err(error) = self.shared.save_peers().await
        {
            tracing::error!("cannot save the peers: {error}");
        }
        drop(self.shared);
        // Nothing is ever sent: it ends when the writes under way have let go of the node.
        let _ = freed.changed().await;
    }
}

impl Shared {
    pub(crate) fn now(&self) -> u64 {
        self.config.clock.unix_millis()
    }

    /// Runs `job` in a transaction. Once that is on disk, it tells peers and waiting clients what it changed.
    pub(crate) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&mut Writing<'_>, &Config) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (node, in_job) = (Arc::clone(self), Arc::clone(self));
        // A task of its own, so that the waking happens even if the caller has hung up.
        let task = tokio::spawn(async move {
            let run = move |sql: &hedgerow_store::Sql<'_>| {
                in_job.store.write_in(sql, in_job.now(), |writing| job(writing, &in_job.config))
            };
            let (result, effects) = node.store.database.write(run).await?;
            node.spread(&effects.news);
            node.waiters.wake(&effects.topics);
            if effects.erased {
                node.erased.notify_one();
            }
            Ok(result)
        });
        task.await.map_err(|_| hedgerow_store::Error::Aborted)?
    }
}
