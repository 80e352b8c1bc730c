//! Signed calls to one peer.

use std::sync::Arc;
use std::time::Duration;

use hedgerow_serve::OutboundError;
use meadow_events::Document;
use meadow_events::api::sign_request;
use meadow_events::json::{Invalid, Members};
use meadow_events::peer::MAX_ANSWER_BYTES;
use tokio::sync::SemaphorePermit;

use super::{Call, Peer};
use crate::Error;
use crate::node::Shared;

pub(super) const CALL_TIME: Duration = Duration::from_secs(10);
/// An answer of up to this size may be worked on while further calls go out.
const SMALL_ANSWER: usize = 64 << 10;

/// Why an exchange with a peer stopped short. What it left undone is tried again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PeerError {
    /// The node is not a peer.
    #[error("it is not a peer")]
    NotAPeer,
    /// It is banned, or has failed too often to be called just now.
    #[error("it is banned or keeps failing")]
    Resting,
    /// No whole answer came.
    #[error(transparent)]
    Unreachable(#[from] OutboundError),
    /// It does not list this node, or has banned it.
    #[error("it does not list this node as a peer, or has banned it")]
    NotAdmitted,
    /// It answered with another error.
    #[error("it answered with status {0}")]
    Refused(u16),
    /// Its answer has the wrong shape.
    #[error("in its answer, {0}")]
    Malformed(Invalid),
    /// It has more than could be taken this time.
    #[error("not all that it holds was fetched: {0}")]
    Unfinished(&'static str),
    /// This node failed.
    #[error(transparent)]
    Local(#[from] Error),
}

impl From<Invalid> for PeerError {
    fn from(error: Invalid) -> Self {
        Self::Malformed(error)
    }
}

impl From<meadow_events::LookupError> for PeerError {
    fn from(error: meadow_events::LookupError) -> Self {
        Self::Local(error.into())
    }
}

/// A node and one of its peers.
#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub(super) node: &'a Arc<Shared>,
    pub(super) peer: &'a Peer,
}

/// A peer's answer. A large one keeps its place among the pulls until it is dropped, which bounds their memory.
pub(super) struct Fetched<'a> {
    pub(super) document: Arc<Document<'static>>,
    pub(super) bytes: usize,
    _place: Option<SemaphorePermit<'a>>,
}

impl<'a> Exchange<'a> {
    /// Sends a signed `body`, and keeps account of whether the peer answers.
    pub(super) async fn send(self, path: &str, body: String) -> Result<Vec<u8>, PeerError> {
        let Self { node, peer } = self;
        if peer.is_given_up(node) {
            return Err(PeerError::Resting);
        }
        node.metrics.peer_bytes_sent.inc_by(body.len() as u64);
        let (url, discovered) = (format!("{}{path}", peer.url), peer.discovered);
        let call = Call { url, body: Some(body), max_bytes: MAX_ANSWER_BYTES, timeout: CALL_TIME, discovered };
        let error = match node.config.federation.transport.send(call).await {
            Ok((200..300, answer)) => {
                node.metrics.peer_calls.get_or_create(&[("outcome", "answered")]).inc();
                node.metrics.peer_bytes_received.inc_by(answer.len() as u64);
                peer.succeeded(node);
                return Ok(answer);
            }
            Ok((403, _)) => PeerError::NotAdmitted,
            Ok((status, _)) => PeerError::Refused(status),
            Err(error) => error.into(),
        };
        node.metrics.peer_calls.get_or_create(&[("outcome", "failed")]).inc();
        peer.failed(node, error.to_string());
        Err(error)
    }

    /// Like [`fetch`](Self::fetch), but an answer that is too large costs no point.
    pub(super) async fn try_fetch(self, path: &str, request: &impl Members) -> Result<Fetched<'a>, PeerError> {
        let Self { node, peer } = self;
        let place = peer.pulls.acquire().await.ok();
        let answer = self.send(path, sign_request(request, node.id, &node.key, node.now())?).await?;
        let bytes = answer.len();
        let parse = move |_: &Shared| Ok(Document::parse(&answer).map(Document::into_owned));
        let document = Arc::new(node.compute(bytes, parse).await?.map_err(|_| Invalid::expected("JSON"))?);
        Ok(Fetched { document, bytes, _place: place.filter(|_| bytes > SMALL_ANSWER) })
    }

    pub(super) async fn fetch(self, path: &str, request: &impl Members) -> Result<Fetched<'a>, PeerError> {
        self.try_fetch(path, request).await.inspect_err(|error| {
            if error.is_too_large() {
                self.peer.offended(self.node, "oversized_answer");
            }
        })
    }
}

impl PeerError {
    pub(super) fn is_too_large(&self) -> bool {
        matches!(self, Self::Unreachable(OutboundError::TooLarge(_)))
    }
}
