//! Replication between nodes. Gossip makes it quick, and comparisons make it certain.

mod compare;
mod config;
mod discovery;
mod exchange;
mod gossip;
mod peer;
mod peers;
mod pull;
mod receive;
mod repair;
pub(crate) mod schedule;
mod transport;

use std::sync::Arc;

use axum::Router;
pub use config::{Discovery, Federation, InvalidPeer, PeerAddress};
use exchange::Exchange;
pub use exchange::PeerError;
pub(crate) use gossip::News;
use hedgerow_serve::{Listener, OutboundError};
use meadow_events::NodeId;
use peer::Peer;
pub(crate) use peer::{Hole, Sender};
pub(crate) use peers::Peers;
pub(crate) use receive::Push;
use transport::Http;
pub use transport::{Call, Reply, Transport};

use crate::{Error, Node, PeerRecord, routes};

/// A node does all of this by itself, unless [`Federation::round_interval`] is `None`.
impl Node {
    /// The routes for peers, to mount apart from [`router`](Self::router): some paths are in both.
    pub fn peer_router(&self) -> Router {
        Router::new().fallback(routes::peer::handle).with_state(self.clone())
    }

    /// Serves peers until `stop` is ready, then lets the requests under way finish.
    pub async fn serve_peers(&self, listener: Listener, stop: impl Future<Output = ()>) {
        let config = &self.shared.config;
        listener.serve(self.peer_router(), config.connections.clone(), config.trusted_proxies.clone(), stop).await;
    }

    /// The peers as they stand now.
    pub fn peers(&self) -> Result<Vec<PeerRecord>, Error> {
        self.shared.peer_records()
    }

    /// Pushes what is queued for `peer`.
    pub async fn push_to(&self, peer: NodeId) -> Result<(), PeerError> {
        Exchange { node: &self.shared, peer: &*self.peer(peer)? }.push().await
    }

    /// Pulls from `peer` what its pushes have shown to be missing here.
    pub async fn fill_holes_from(&self, peer: NodeId) -> Result<(), PeerError> {
        Exchange { node: &self.shared, peer: &*self.peer(peer)? }.fill_holes().await
    }

    /// Pulls all that `peer` has stored since the last comparison, and asks it for missing content.
    pub async fn compare_with(&self, peer: NodeId) -> Result<(), PeerError> {
        Exchange { node: &self.shared, peer: &*self.peer(peer)? }.compare(false).await
    }

    /// Lists the suppliers again, if the node has a [`Discovery`].
    pub async fn discover(&self) -> Result<(), Error> {
        let Some(network) = &self.shared.config.federation.discovery else { return Ok(()) };
        self.shared.discover(network).await
    }

    fn peer(&self, id: NodeId) -> Result<Arc<Peer>, PeerError> {
        self.shared.peers.named(id).pop().ok_or(PeerError::NotAPeer)
    }
}
