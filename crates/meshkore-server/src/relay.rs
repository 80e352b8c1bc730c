use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::atomic::Ordering;

use axum::Router;
use hedgerow_serve::Listener;
use hedgerow_store::FolderLock;
use tokio::task::JoinSet;

use crate::fleet::Fleet;
use crate::hub::Hub;
use crate::state::{App, Shared};
use crate::store::Store;
use crate::{Config, Error, PublicUrl, routes, upkeep};

/// A running relay. Until it is dropped it holds its data folder, sweeps expired posts and follows its operator.
pub struct Relay {
    app: App,
    upkeep: JoinSet<()>,
    /// What keeps it in its fleet, which it needs until its sockets are closed.
    membership: JoinSet<()>,
    _lock: Option<FolderLock>,
}

impl Relay {
    /// Opens the data folder, creating it if need be, or joins the fleet. Call it inside the tokio runtime that will
    /// serve the relay.
    pub async fn open(config: Config) -> Result<Self, Error> {
        let (clock, cap) = (config.clock.clone(), config.max_storage_bytes);
        let (lock, store) = match &config.fleet {
            Some(fleet) => (None, Store::connect(&fleet.database, clock, cap).await?),
            None => (Some(lock(&config.data_dir)?), Store::open(&config.data_dir, clock, cap)?),
        };
        let mut membership = JoinSet::new();
        let (fleet, calls) = match &config.fleet {
            Some(fleet) => Some(Fleet::join(&fleet.nats, &store, &mut membership).await?).unzip(),
            None => (None, None),
        };
        if config.commons {
            store.ensure_commons().await?;
        }
        let seen = store.latest_notice().await?;
        let app = Shared::new(Hub::open(&config, &store).await?, config, store, fleet);
        if let Some(calls) = calls {
            membership.spawn(upkeep::answer_fleet(app.clone(), calls));
        }
        app.walls.answer_to(app.config.public_url.iter().map(PublicUrl::authority));
        let mut upkeep = JoinSet::new();
        upkeep.spawn(upkeep::follow(app.clone(), seen));
        upkeep.spawn(upkeep::tend_hub(app.clone()));
        upkeep.spawn(upkeep::sweep(app.clone()));
        Ok(Self { app, upkeep, membership, _lock: lock })
    }

    /// The protocol's routes, all under `/v1/clusters`, to merge into or nest in another router.
    ///
    /// Keep the `Relay` while they are served. Serve them with `into_make_service_with_connect_info::<SocketAddr>()`:
    /// without their addresses, all clients share one address's rate limits.
    pub fn router<S>(&self) -> Router<S> {
        routes::protocol(&self.app).with_state(self.app.clone())
    }

    /// The hub's routes: `/agents`, `/agent`, `/join`, `/ws`, `/platform/health`, and under `/v1` those of
    /// `agents`, `search`, `reputation` and `feedback`. Mount them like [`router`](Self::router).
    pub fn hub_router<S>(&self) -> Router<S> {
        routes::hub::routes(&self.app).with_state(self.app.clone())
    }

    /// The pages for people, from `/` on, with their `/assets` and `/openapi.json`. They need both other routers
    /// under the same prefix.
    pub fn pages_router<S>(&self) -> Router<S> {
        routes::pages::routes(&self.app).with_state(self.app.clone())
    }

    /// `/health`. It is apart from [`router`](Self::router), as a host may have its own.
    pub fn health_router<S>(&self) -> Router<S> {
        routes::health().with_state(self.app.clone())
    }

    /// `/metrics`, for a listener that the public cannot reach: its totals show when private clusters are busy.
    pub fn metrics_router<S>(&self) -> Router<S> {
        routes::metrics().with_state(self.app.clone())
    }

    /// Serves all the routers but the metrics until `stop` is ready, then finishes the requests under way and shuts down.
    pub async fn serve(self, listener: Listener, stop: impl Future<Output = ()>) {
        let router = self
            .router()
            .merge(self.hub_router())
            .merge(self.pages_router())
            .merge(self.health_router())
            .fallback(routes::no_such_route);
        let (config, address) = (&self.app.config, listener.local_addr());
        if address.ip().to_canonical().is_loopback() {
            let mut names =
                BTreeSet::from(["127.0.0.1", "localhost", "[::1]"].map(|host| format!("{host}:{}", address.port())));
            names.insert(address.to_string());
            self.app.walls.answer_to(names.iter().map(|name| PublicUrl::direct(name, "").authority()));
        }
        let drained = async {
            stop.await;
            self.app.draining.store(true, Ordering::Relaxed);
            tokio::time::sleep(config.drain).await;
        };
        listener.serve(router, config.connections.clone(), config.trusted_proxies.clone(), drained).await;
        self.shutdown().await;
    }

    /// Closes every socket and gives up the data folder. Nothing that was answered is lost without this.
    pub async fn shutdown(mut self) {
        self.upkeep.shutdown().await;
        tokio::join!(self.app.walls.shutdown(), self.app.hub.shutdown());
        self.membership.shutdown().await;
    }
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("config", &self.app.config).finish_non_exhaustive()
    }
}

pub(crate) fn lock(data_dir: &Path) -> Result<FolderLock, Error> {
    FolderLock::take(&data_dir.join("relay.lock"))?.ok_or_else(|| Error::DataInUse(data_dir.to_owned()))
}
