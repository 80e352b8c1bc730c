use std::{fmt, time::Duration};

use http::Method;
use meshkore_wire::{
    ClusterId,
    rest::{Catalog, ClusterAnswer, ClusterCard, ClusterCreated, CreateCluster},
};

use crate::{Cluster, Error, RelayUrl, request::Request};

/// A way to one relay. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    pub(crate) timeout: Duration,
    relay: RelayUrl,
    create_key: Option<String>,
}

impl Client {
    /// Prepares to call `relay`. TLS is checked against the system's certificates, and the usual
    /// proxy variables apply unless the relay is on this machine.
    pub fn new(relay: RelayUrl) -> Result<Self, Error> {
        Self::build(relay.http_client(), relay)
    }

    /// For a relay that a stranger named: it is reached only at a public address, and through no proxy.
    pub fn public_only(relay: RelayUrl) -> Result<Self, Error> {
        let outbound = hedgerow_serve::Outbound::public_only();
        outbound.check(&relay.to_string()).map_err(|fault| Error::network("that relay may not be called", &fault))?;
        Self::build(outbound.restrict(relay.http_client()), relay)
    }

    fn build(http: reqwest::ClientBuilder, relay: RelayUrl) -> Result<Self, Error> {
        let http = http
            .user_agent(concat!("meshkore-client/", env!("CARGO_PKG_VERSION")))
            // WebSockets upgrade from HTTP/1.1.
            .http1_only()
            .tcp_nodelay(true);
        let http = http.build().map_err(|fault| Error::network("cannot set up TLS", &fault))?;
        Ok(Self { http, timeout: Duration::from_secs(30), relay, create_key: None })
    }

    /// Sets the deadline of each call and each attempt to join; 30 s by default.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Gives the key that some relays want before they create a cluster.
    #[must_use]
    pub fn with_create_key(mut self, key: impl Into<String>) -> Self {
        self.create_key = Some(key.into());
        self
    }

    /// Where the relay is.
    pub fn relay(&self) -> &RelayUrl {
        &self.relay
    }

    /// Creates a cluster. Save the answer: its tokens are never shown again.
    pub async fn create_cluster(&self, cluster: &CreateCluster) -> Result<ClusterCreated, Error> {
        Request::new(self, Method::POST, &["clusters"]).bearer(self.create_key.as_deref()).body(cluster)?.call().await
    }

    /// Every public cluster, oldest first.
    pub async fn catalog(&self) -> Result<Vec<ClusterCard>, Error> {
        let catalog: Catalog = Request::new(self, Method::GET, &["clusters"]).call().await?;
        Ok(catalog.clusters)
    }

    /// A public cluster, by its slug or id.
    pub async fn find_cluster(&self, slug_or_id: &str) -> Result<ClusterCard, Error> {
        let answer: ClusterAnswer = Request::new(self, Method::GET, &["clusters", slug_or_id]).call().await?;
        Ok(answer.cluster)
    }

    /// The calls on one cluster. This asks the relay nothing.
    pub fn cluster(&self, id: ClusterId) -> Cluster {
        Cluster::new(self.clone(), id)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("relay", &self.relay.to_string()).finish_non_exhaustive()
    }
}
