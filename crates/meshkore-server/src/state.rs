use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hedgerow_serve::{ClientAddress, RateLimiter};
use prometheus_client::registry::Registry;

use crate::Config;
use crate::metrics::Metrics;
use crate::store::Store;
use crate::wall::Walls;

/// What the routes and the upkeep of one relay share.
pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) walls: Walls,
    pub(crate) limiters: Limiters,
    pub(crate) metrics: Metrics,
    pub(crate) registry: Registry,
    /// Whether the database answered when it was last polled.
    pub(crate) healthy: AtomicBool,
}

/// One for each of [`RateLimits`](crate::RateLimits).
pub(crate) struct Limiters {
    pub(crate) requests: RateLimiter<ClientAddress>,
    pub(crate) writes: RateLimiter<ClientAddress>,
    pub(crate) clusters: RateLimiter<ClientAddress>,
    pub(crate) sockets: RateLimiter<ClientAddress>,
}

impl Shared {
    pub(crate) fn new(config: Config, store: Store) -> App {
        let mut registry = Registry::with_prefix("meshkore");
        let limiter = |rate| RateLimiter::new(rate, config.clock.clone());
        Arc::new(Self {
            walls: Walls::new(store.clone(), config.clock.clone(), config.wall.clone(), &mut registry),
            limiters: Limiters {
                requests: limiter(config.rates.requests),
                writes: limiter(config.rates.writes),
                clusters: limiter(config.rates.clusters),
                sockets: limiter(config.rates.sockets),
            },
            metrics: Metrics::new(&mut registry),
            healthy: AtomicBool::new(true),
            registry,
            store,
            config,
        })
    }
}
