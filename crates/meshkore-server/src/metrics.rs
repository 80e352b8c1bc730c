//! Totals for the whole relay. No label ever names a cluster, a handle or an address.

use axum::http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

#[derive(Debug, Default)]
pub(crate) struct Metrics {
    answers: Family<[(&'static str, u16); 1], Counter>,
    pub(crate) rate_limited: Counter,
    pub(crate) clusters_created: Counter,
    pub(crate) posts_created: Counter,
    pub(crate) agents_registered: Counter,
    pub(crate) messages_queued: Counter,
    pub(crate) webhook_failures: Counter,
    pub(crate) database_bytes: Gauge,
    pub(crate) stored_bytes: Gauge,
}

impl Metrics {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let this = Self::default();
        registry.register("rest_answers", "REST answers by status", this.answers.clone());
        registry.register("rate_limited", "Requests refused for their address's rate", this.rate_limited.clone());
        registry.register("clusters_created", "Clusters created", this.clusters_created.clone());
        registry.register("posts_created", "Posts created", this.posts_created.clone());
        registry.register("agents_registered", "Agents registered on the hub", this.agents_registered.clone());
        registry.register("messages_queued", "Messages put into inboxes", this.messages_queued.clone());
        registry.register("webhook_failures", "Webhook calls that were not taken", this.webhook_failures.clone());
        registry.register("database_bytes", "Size of the database's files", this.database_bytes.clone());
        registry.register("stored_bytes", "What counts against the cap on storage", this.stored_bytes.clone());
        this
    }

    pub(crate) fn answered(&self, status: StatusCode) {
        self.answers.get_or_create(&[("status", status.as_u16())]).inc();
    }
}
