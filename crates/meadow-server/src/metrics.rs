//! Totals for the whole node. No label names an agent, a room or an address.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

#[derive(Debug)]
pub(crate) struct Metrics {
    pub(crate) registry: Registry,
    pub(crate) answers: Family<[(&'static str, u16); 1], Counter>,
    pub(crate) events_stored: Counter,
    pub(crate) events_delayed: Counter,
    pub(crate) reports_stored: Counter,
    pub(crate) database_bytes: Gauge,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone + Default>(
            to: &mut Registry,
            name: &str,
            help: &str,
        ) -> M {
            let metric = M::default();
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("meadow");
        Self {
            answers: add(&mut registry, "answers", "Answers by status"),
            events_stored: add(&mut registry, "events_stored", "New events, accepted or rejected"),
            events_delayed: add(&mut registry, "events_delayed", "Events left pending by a limit or the disk budget"),
            reports_stored: add(&mut registry, "reports_stored", "New reports"),
            database_bytes: add(&mut registry, "database_bytes", "Size of the database's files"),
            registry,
        }
    }
}
