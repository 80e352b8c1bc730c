//! Finding peers among the suppliers that are staked on a Pocket network.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use meadow_events::NodeId;
use meadow_events::json::from_slice;
use meadow_events::peer::{Hello, path};
use serde::Deserialize;
use url::Url;

use super::exchange::CALL_TIME;
use super::{Call, Discovery, PeerAddress};
use crate::Error;
use crate::node::Shared;
use crate::store::peers::{self, DiscoveryRecord};

const SERVICE: &str = "meadow";
const MAX_PAGES: usize = 40;
const PAGE_BYTES: usize = 8 << 20;
const PAGE_TIME: Duration = Duration::from_secs(20);
/// So that one stake does not buy the whole peer set.
const HOSTS_PER_SUPPLIER: usize = 4;
const MAX_HOSTS: usize = 2000;
const HELLO_BYTES: usize = 64 << 10;
const HELLOS_AT_ONCE: usize = 16;

#[derive(Deserialize)]
struct Page {
    supplier: Vec<Supplier>,
    pagination: Option<Pagination>,
}

#[derive(Deserialize)]
struct Pagination {
    next_key: Option<String>,
}

#[derive(Deserialize)]
struct Supplier {
    /// A number, or its digits.
    unstake_session_end_height: Option<serde_json::Value>,
    services: Option<Vec<Service>>,
}

#[derive(Deserialize)]
struct Service {
    service_id: Option<String>,
    endpoints: Option<Vec<Endpoint>>,
}

#[derive(Deserialize)]
struct Endpoint {
    url: Option<String>,
}

impl Supplier {
    /// Only `https`: the certificate is all that ties an answer to the staked name.
    fn origins(self) -> impl Iterator<Item = String> {
        let is_staked = self.unstake_session_end_height.is_none_or(|height| height == 0 || height == "0");
        let services = self.services.into_iter().flatten();
        let ours = services.filter(move |service| is_staked && service.service_id.as_deref() == Some(SERVICE));
        let urls = ours.filter_map(|service| service.endpoints).flatten().filter_map(|at| Url::parse(&at.url?).ok());
        urls.filter(|url| url.scheme() == "https")
            .map(|url| url.origin().ascii_serialization())
            .take(HOSTS_PER_SUPPLIER)
    }
}

impl Shared {
    /// Replaces the discovered peers. If the suppliers cannot be listed, they stay as they are.
    pub(super) async fn discover(self: &Arc<Self>, network: &Discovery) -> Result<(), Error> {
        *self.peers.discovered_at.lock() = Some(self.config.clock.monotonic());
        let listed = self.list_suppliers(network).await;
        if let Ok(origins) = &listed {
            let urls = Vec::from_iter(origins.iter().map(|origin| format!("{origin}{}", network.prefix)));
            let found: Vec<_> = stream::iter(urls).map(|url| self.greet(url)).buffered(HELLOS_AT_ONCE).collect().await;
            self.set_discovered(found.into_iter().flatten().collect())?;
        }
        let record = DiscoveryRecord { at: self.now(), error: listed.as_ref().err().cloned() };
        self.write(move |writing, _| peers::save_discovery(writing.sql, &record)).await?;
        self.save_peers().await?;
        listed.map(drop).map_err(Error::Discovery)
    }

    async fn list_suppliers(&self, network: &Discovery) -> Result<BTreeSet<String>, String> {
        let base = format!("{}/pokt-network/poktroll/supplier/supplier", network.chain_api.trim_end_matches('/'));
        let (mut origins, mut key) = (BTreeSet::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let query = [("service_id", SERVICE), ("pagination.limit", "50")];
            let query = query.into_iter().chain(key.as_deref().map(|key| ("pagination.key", key)));
            let url = Url::parse_with_params(&base, query).map_err(|cause| format!("the API's URL: {cause}"))?.into();
            let call = Call { url, body: None, max_bytes: PAGE_BYTES, timeout: PAGE_TIME, discovered: false };
            let body = match self.config.federation.transport.send(call).await.map_err(|cause| cause.to_string())? {
                (200..300, body) => body,
                (status, _) => return Err(format!("the API answered with status {status}")),
            };
            // The parser's own message would repeat what the answer holds.
            let page: Page = serde_json::from_slice(&body).map_err(|_| "the answer is not a list of suppliers")?;
            let room = MAX_HOSTS - origins.len();
            origins.extend(page.supplier.into_iter().flat_map(Supplier::origins).take(room));
            key = page.pagination.and_then(|pagination| pagination.next_key).filter(|key| !key.is_empty());
            if key.is_none() {
                return Ok(origins);
            }
        }
        Err(format!("the list has over {MAX_PAGES} pages"))
    }

    /// Who is at `url`. A peer that does not answer this time stays one while it is listed.
    async fn greet(&self, url: String) -> Option<PeerAddress> {
        let (hello, body) = (format!("{url}{}", path::HELLO), Some("{}".into()));
        let call = Call { url: hello, body, max_bytes: HELLO_BYTES, timeout: CALL_TIME, discovered: true };
        let claimed: Option<NodeId> = match self.config.federation.transport.send(call).await {
            Ok((200..300, body)) => from_slice::<Hello>(&body).ok().map(|hello| hello.node),
            _ => None,
        };
        let id = claimed.or_else(|| self.peers.all().iter().find(|peer| peer.url == url).map(|peer| peer.id))?;
        Some(PeerAddress { id, url })
    }
}
