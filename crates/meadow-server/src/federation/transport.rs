use std::fmt::Debug;
use std::pin::Pin;
use std::time::Duration;

use axum::http::Method;
use hedgerow_serve::{Outbound, OutboundError};

/// Carries a node's calls. Replace it to run nodes on a simulated network.
pub trait Transport: Debug + Send + Sync {
    /// Makes one call, within its limits.
    fn send(&self, call: Call) -> Reply<'_>;
}

/// An answer's status and body, to come.
pub type Reply<'a> = Pin<Box<dyn Future<Output = Result<(u16, Vec<u8>), OutboundError>> + Send + 'a>>;

/// One HTTP request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// Where it goes.
    pub url: String,
    /// JSON to `POST`. Without it the request is a `GET`.
    pub body: Option<String>,
    /// The most of an answer to read.
    pub max_bytes: usize,
    /// The time for all of it.
    pub timeout: Duration,
    /// Whether a stranger chose the host, which must then have a public address.
    pub discovered: bool,
}

#[derive(Debug)]
pub(super) struct Http {
    named: Outbound,
    discovered: Outbound,
}

impl Default for Http {
    fn default() -> Self {
        Self { named: Outbound::allowing_private(), discovered: Outbound::public_only() }
    }
}

impl Transport for Http {
    fn send(&self, call: Call) -> Reply<'_> {
        Box::pin(async move {
            let outbound = if call.discovered { &self.discovered } else { &self.named };
            let request = match call.body {
                Some(body) => outbound.request(Method::POST, &call.url, call.timeout)?.json(body),
                None => outbound.request(Method::GET, &call.url, call.timeout)?,
            };
            let answer = request.fetch(call.max_bytes).await?;
            Ok((answer.status().as_u16(), answer.into_body()))
        })
    }
}
