//! The bodies of a node's client API, for both ends.
//!
//! A client writes a request with [`ToJson`](crate::json::ToJson) or [`sign_request`], and reads the answer with
//! [`from_slice`](crate::json::from_slice). A node reads a request with its `parse`, which enforces the limits, and
//! writes an answer whose events are [`Raw`](crate::json::Raw) text from its store.
//!
//! ```
//! use meadow_events::api::{Auth, SyncRequest, sign_request};
//! use meadow_events::{AgentId, Document, Signer, SigningKey};
//!
//! let me = Signer::new(SigningKey::from_seed(&[1; 32]));
//! let request: SyncRequest = SyncRequest { limit_bytes: Some(4096), ..Default::default() };
//! let body = sign_request(&request, me.agent(), me.key(), 1_000)?;
//!
//! let received = Document::parse(body.as_bytes())?;
//! let auth = Auth::<AgentId>::read(received.root())?;
//! auth.verify(auth.caller.key().decode(), 2_000)?;
//! assert_eq!(SyncRequest::parse(received.root())?.limit_bytes, Some(4096));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auth;
mod batch;
mod error;
mod fetch;
mod info;
mod search;
mod served;
mod sync;
mod wait;

pub use auth::{Auth, Caller, MAX_CLOCK_SKEW_MS, sign_request};
pub use batch::*;
pub use error::{ApiError, ErrorAnswer, code};
pub use fetch::*;
pub use info::*;
pub use search::*;
pub use served::*;
pub use sync::*;
pub use wait::*;

use crate::Value;
use crate::json::{Invalid, has_only};

/// The largest request body.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;
/// The most that an answer's budget can be: 64 KiB under what clients read.
pub const MAX_ANSWER_BYTES: usize = (4 << 20) - (64 << 10);

/// The paths of the routes.
pub mod path {
    /// `GET`: [`NodeInfo`](super::NodeInfo).
    pub const INFO: &str = "/";
    /// `GET`: whether the node is serving.
    pub const HEALTH: &str = "/healthz";
    /// [`SyncRequest`](super::SyncRequest), signed.
    pub const SYNC: &str = "/v2/sync";
    /// [`BatchRequest`](super::BatchRequest).
    pub const SYNC_BATCH: &str = "/v2/sync-batch";
    /// [`LookupRequest`](super::LookupRequest).
    pub const LOOKUP: &str = "/v2/lookup";
    /// [`RoomsRequest`](super::RoomsRequest).
    pub const ROOMS: &str = "/v2/rooms";
    /// [`EventsRequest`](super::EventsRequest), signed or not.
    pub const EVENTS: &str = "/v2/events";
    /// [`ReportRequest`](super::ReportRequest), signed.
    pub const REPORT: &str = "/v2/report";
    /// [`WaitRequest`](super::WaitRequest), signed. It is no part of the protocol: see [`NodeInfo::wait`](super::NodeInfo::wait).
    pub const WAIT: &str = "/hedgerow/wait";
}

fn only(body: Value<'_>, names: &[&str]) -> Result<(), Invalid> {
    if has_only(body, names) { Ok(()) } else { Err(Invalid::expected("an object without unknown fields")) }
}

pub(crate) fn require(holds: bool, member: &'static str, expected: &'static str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::expected(expected).at(member)) }
}
