//! How a client reaches a node.

#[cfg(feature = "http")]
mod http;

use std::time::Duration;

#[cfg(feature = "http")]
pub use http::Http;

use crate::Error;

/// Carries requests to a node. Implement it to pay a gateway, or to put a test between client and node.
#[async_trait::async_trait]
pub trait Transport: Send + Sync + 'static {
    /// POSTs the JSON `body` to `path`, or GETs `path` if there is none. The node may rightly take `hold` to begin its
    /// answer. Fail with [`Error::Network`] if there is no answer; calls are safe to repeat.
    async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Reply, Error>;
}

/// A node's answer, whatever its status.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The node's own JSON.
    pub body: Vec<u8>,
    /// The network's time in Unix milliseconds, if the answer tells it.
    pub date: Option<u64>,
}
