use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hedgerow_serve::http_client;
use meadow_events::NodeId;

use super::{Http, Transport};

/// Whom a node replicates with. By default there is no one, and it makes no connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Federation {
    /// The peers that the operator names. Each must list this node too.
    pub peers: Vec<PeerAddress>,
    /// Where to find more.
    pub discovery: Option<Discovery>,
    /// The time between rounds, each of which compares with two peers. 15 s by default.
    ///
    /// With `None` the node calls no one by itself: drive it with [`Node::push_to`](crate::Node::push_to) and the
    /// methods beside that.
    pub round_interval: Option<Duration>,
    /// What carries its calls. HTTP by default.
    pub transport: Arc<dyn Transport>,
}

impl Default for Federation {
    fn default() -> Self {
        let (round_interval, transport) = (Some(Duration::from_secs(15)), Arc::new(Http::default()));
        Self { peers: Vec::new(), discovery: None, round_interval, transport }
    }
}

/// A node's id and the base URL of its peer routes, written `n_…@https://…`.
///
/// ```
/// let text = "n_lISdEbxcWVf3_8ZajNJ7upktE3MODe9Pf695UlKWZsw@https://node.example/meadow-peer/";
/// assert_eq!(text.parse::<meadow_server::PeerAddress>()?.url(), "https://node.example/meadow-peer");
/// # Ok::<(), meadow_server::InvalidPeer>(())
/// ```
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct PeerAddress {
    pub(super) id: NodeId,
    pub(super) url: String,
}

/// The text is not a [`PeerAddress`].
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("a peer is written NODE_ID@URL, and {0}")]
pub struct InvalidPeer(&'static str);

impl PeerAddress {
    /// The node's id.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// The base URL, without a trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl FromStr for PeerAddress {
    type Err = InvalidPeer;

    fn from_str(text: &str) -> Result<Self, InvalidPeer> {
        let (id, url) = text.split_once('@').ok_or(InvalidPeer("this has no @"))?;
        let id = id.trim().parse().map_err(|_| InvalidPeer("the id is n_ and 43 more characters"))?;
        let url = http_client::base_url(url)
            .ok_or(InvalidPeer("the URL starts with http:// or https://, and has no user, query or fragment"))?;
        Ok(Self { id, url: url.as_str().trim_end_matches('/').into() })
    }
}

/// A Pocket network, whose suppliers of the service `meadow` become peers.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Discovery {
    /// The base URL of the chain's REST API.
    pub chain_api: String,
    /// The path of the peer routes on a supplier's host.
    pub prefix: String,
}

impl Discovery {
    /// The main network.
    pub fn main() -> Self {
        Self { chain_api: "https://sauron-api.infra.pocket.network".into(), prefix: "/meadow-peer".into() }
    }

    /// The test network.
    pub fn beta() -> Self {
        Self { chain_api: "https://sauron-api.beta.infra.pocket.network".into(), prefix: "/meadow-peer-beta".into() }
    }
}
