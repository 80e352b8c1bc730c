//! The Wall's figures. They name no cluster, and a listening ghost changes none.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::socket::Parting;

#[derive(Debug, Default)]
pub(super) struct Metrics {
    pub(super) online: Gauge,
    pub(super) messages: Counter,
    pub(super) refused: Counter,
    overflowed: Counter,
    timed_out: Counter,
}

impl Metrics {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        let registry = registry.sub_registry_with_prefix("wall");
        registry.register("members_online", "Visible handles, summed over clusters", metrics.online.clone());
        registry.register("messages", "Messages relayed", metrics.messages.clone());
        registry.register("frames_refused", "Frames answered with an error", metrics.refused.clone());
        registry.register("sockets_overflowed", "Sockets dropped for holding too much", metrics.overflowed.clone());
        registry.register("sockets_timed_out", "Sockets dropped for their silence", metrics.timed_out.clone());
        metrics
    }

    pub(super) fn count_parting(&self, why: Parting) {
        match why {
            Parting::Ended => {}
            Parting::Overflow => _ = self.overflowed.inc(),
            Parting::Silent => _ = self.timed_out.inc(),
        }
    }
}
