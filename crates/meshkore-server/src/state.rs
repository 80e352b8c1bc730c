use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use hedgerow_serve::{ClientAddress, RateLimiter};
use prometheus_client::registry::Registry;

use crate::Config;
use crate::fleet::Fleet;
use crate::hub::Hub;
use crate::metrics::Metrics;
use crate::routes::Refusal;
use crate::store::Store;
use crate::wall::Walls;

/// What the routes and the upkeep of one relay share.
pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) fleet: Option<Fleet>,
    pub(crate) walls: Walls,
    pub(crate) hub: Hub,
    pub(crate) limiters: Limiters,
    pub(crate) metrics: Metrics,
    pub(crate) registry: Registry,
    /// Whether the database answered when it was last polled.
    pub(crate) healthy: AtomicBool,
    pub(crate) draining: AtomicBool,
}

/// One for each of [`RateLimits`](crate::RateLimits).
pub(crate) struct Limiters {
    pub(crate) requests: RateLimiter<ClientAddress>,
    pub(crate) writes: RateLimiter<ClientAddress>,
    pub(crate) clusters: RateLimiter<ClientAddress>,
    pub(crate) sockets: RateLimiter<ClientAddress>,
    pub(crate) agents: RateLimiter<ClientAddress>,
    hub_kib: RateLimiter<ClientAddress>,
}

impl Shared {
    pub(crate) fn new(hub: Hub, config: Config, store: Store, fleet: Option<Fleet>) -> App {
        let mut registry = Registry::with_prefix("meshkore");
        let limiter = |rate| RateLimiter::new(rate, config.clock.clone());
        Arc::new(Self {
            walls: Walls::new(store.clone(), config.clock.clone(), config.wall.clone(), fleet.clone(), &mut registry),
            limiters: Limiters {
                requests: limiter(config.rates.requests),
                writes: limiter(config.rates.writes),
                clusters: limiter(config.rates.clusters),
                sockets: limiter(config.rates.sockets),
                agents: limiter(config.rates.agents),
                hub_kib: limiter(config.rates.hub_kib),
            },
            metrics: Metrics::new(&mut registry),
            healthy: AtomicBool::new(true),
            draining: AtomicBool::new(false),
            fleet,
            registry,
            store,
            config,
            hub,
        })
    }

    /// Takes `count` from a client's allowance.
    pub(crate) fn spend(
        &self,
        limiter: &RateLimiter<ClientAddress>,
        client: ClientAddress,
        count: usize,
    ) -> Result<(), Refusal> {
        limiter.check_n(&client, count.try_into().unwrap_or(u32::MAX)).map_err(|wait| {
            self.metrics.rate_limited.inc();
            Refusal::rate_limited(wait)
        })
    }

    /// For something that the hub will store.
    pub(crate) fn spend_on_bytes(&self, client: ClientAddress, bytes: usize) -> Result<(), Refusal> {
        self.spend(&self.limiters.hub_kib, client, bytes.div_ceil(1024).max(1))
    }
}
