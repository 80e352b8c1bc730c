//! Totals for the whole node. No label names an agent, a room or an address.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::PeerRecord;

pub(crate) type ByStatus = Family<[(&'static str, u16); 1], Counter>;

#[derive(Debug)]
pub(crate) struct Metrics {
    pub(crate) registry: Registry,
    pub(crate) answers: ByStatus,
    pub(crate) events_stored: Counter,
    pub(crate) events_delayed: Counter,
    pub(crate) reports_stored: Counter,
    pub(crate) database_bytes: Gauge,
    pub(crate) signatures_checked: Counter,
    pub(crate) peer_answers: ByStatus,
    pub(crate) peer_calls: Family<[(&'static str, &'static str); 1], Counter>,
    pub(crate) peer_bytes_sent: Counter,
    pub(crate) peer_bytes_received: Counter,
    pub(crate) peer_events_stored: Counter,
    pub(crate) peer_offences: Counter,
    pub(crate) contents_repaired: Counter,
    peers: Family<[(&'static str, &'static str); 1], Gauge>,
    peer_queued: Gauge,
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
            signatures_checked: add(&mut registry, "signatures_checked", "Signatures of events verified"),
            peer_answers: add(&mut registry, "peer_answers", "Answers to peers by status"),
            peer_calls: add(&mut registry, "peer_calls", "Calls to peers by outcome"),
            peer_bytes_sent: add(&mut registry, "peer_bytes_sent", "Bodies sent to peers"),
            peer_bytes_received: add(&mut registry, "peer_bytes_received", "Bodies received from peers"),
            peer_events_stored: add(&mut registry, "peer_events_stored", "New events that came from peers"),
            peer_offences: add(&mut registry, "peer_offences", "Points given to peers"),
            contents_repaired: add(&mut registry, "contents_repaired", "Missing contents fetched from peers"),
            peers: add(&mut registry, "peers", "Peers by state"),
            peer_queued: add(&mut registry, "peer_queued", "Events and reports that wait to be pushed"),
            registry,
        }
    }

    pub(crate) fn count_peers(&self, peers: &[PeerRecord], now: u64) {
        for state in ["ok", "failing", "banned"] {
            let count = peers.iter().filter(|peer| peer.state(now) == state).count();
            self.peers.get_or_create(&[("state", state)]).set(count as i64);
        }
        self.peer_queued.set(peers.iter().map(|peer| peer.queued as i64).sum());
    }
}
