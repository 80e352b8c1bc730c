//! The bodies that nodes exchange, for both ends. Unknown fields are ignored in both directions.
//!
//! Every request but [hello](path::HELLO) is [signed](crate::api::sign_request) by a [`NodeId`]. Events and reports
//! are written from [`Raw`] text and read as [`Value`]s, so that one bad item does not spoil a body. A field marked
//! *extension* is no part of the protocol, and other nodes ignore it.
//!
//! ```
//! use meadow_events::api::{Auth, sign_request};
//! use meadow_events::peer::ListRequest;
//! use meadow_events::{Document, NodeId, SigningKey};
//!
//! let key = SigningKey::from_seed(&[1; 32]);
//! let me = NodeId::from_bytes(key.verifying_key().as_bytes());
//! let body = sign_request(&ListRequest { limit: Some(10), ..Default::default() }, me, &key, 1_000)?;
//!
//! let received = Document::parse(body.as_bytes())?;
//! Auth::<NodeId>::read(received.root())?.verify(me.key().decode(), 2_000)?;
//! assert_eq!(ListRequest::parse(received.root())?.limit, Some(10));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::api::{Named, require};
use crate::json::{FromJson, Invalid, Map, Raw};
use crate::{AgentId, EventId, NodeId, ReportId, RoomId, Text, Value};

/// The most events and reports in one push.
pub const MAX_PUSHED: usize = 500;
/// The most entries in a page of a listing, and ids in a request for content.
pub const MAX_LISTED: usize = 200;
/// The most heads that every node takes in a [`SinceRequest`].
pub const MAX_HEADS: usize = 20;
/// Where a page of events, reports or content ends.
pub const PAGE_BYTES: usize = 2 << 20;
/// The largest answer that every node reads.
pub const MAX_ANSWER_BYTES: usize = 4 << 20;

/// The paths of the routes, below a peer's base URL. All take `POST`.
pub mod path {
    /// An empty object, unsigned: [`Hello`](super::Hello).
    pub const HELLO: &str = "/v2/hello";
    /// [`PushRequest`](super::PushRequest).
    pub const PUSH: &str = "/v2/push";
    /// [`ListRequest`](super::ListRequest): [`RoomList`](super::RoomList).
    pub const ROOMS: &str = "/v2/rooms";
    /// [`ListRequest`](super::ListRequest): [`AgentList`](super::AgentList).
    pub const AGENTS: &str = "/v2/agents";
    /// [`ListRequest`](super::ListRequest): [`ReportList`](super::ReportList).
    pub const REPORTS: &str = "/v2/reports";
    /// [`SinceRequest`](super::SinceRequest).
    pub const SINCE: &str = "/v2/since";
    /// [`ChainRequest`](super::ChainRequest).
    pub const CHAIN: &str = "/v2/chain";
    /// [`ContentRequest`](super::ContentRequest).
    pub const CONTENT: &str = "/v2/content";
}

object! {
    /// Who a node says it is. Nothing proves it.
    pub struct Hello {
        /// Its id.
        pub node: NodeId,
        /// The protocol that it speaks.
        pub protocol: Option<u64>,
        /// The room versions that it knows.
        pub room_versions: Option<Vec<u64>>,
    }
}

object! {
    /// What the sender has just stored. It may start one room and one agent.
    pub struct PushRequest<A = Raw> {
        /// An array of room events and agent events.
        pub events: Option<A>,
        /// An array of reports.
        pub reports: Option<A>,
    }
}

impl<'a> PushRequest<Vec<Value<'a>>> {
    /// Reads one that is within the limit.
    pub fn parse(body: Value<'a>) -> Result<Self, Invalid> {
        let count = |name| body.get(name).and_then(Value::as_array).map_or(0, |items| items.iter().len());
        require(count("events") + count("reports") <= MAX_PUSHED, "events", "at most 500, with reports")?;
        Self::read(body)
    }
}

object! {
    /// What became of a push. Whatever was not stored is the receiver's to fetch.
    #[derive(Default)]
    pub struct PushAnswer {
        /// Events held as accepted, new or not.
        pub accepted: usize,
        /// Events held as rejected, new or not.
        pub rejected: usize,
        /// Events that can never be stored.
        pub discarded: usize,
        /// Events that cite what is not held.
        pub pending: Vec<EventId>,
        /// Events that would start a second room or agent.
        pub create_limit: Vec<EventId>,
        /// New reports.
        pub reports: usize,
    }
}

object! {
    /// Asks for a page of rooms, agents or reports, in order of id.
    #[derive(Default)]
    pub struct ListRequest {
        /// The page starts after this.
        pub cursor: Option<String>,
        /// From 1 to 200, which is the default.
        pub limit: Option<usize>,
        /// A first page's `mark`, to list only what has changed since.
        pub since: Option<String>,
    }
}

impl ListRequest {
    /// Reads one that is within the limit.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        let request = Self::read(body)?;
        require(request.limit.is_none_or(|limit| (1..=MAX_LISTED).contains(&limit)), "limit", "from 1 to 200")?;
        Ok(request)
    }
}

object! {
    /// A page of rooms.
    pub struct RoomList {
        /// The entries.
        pub rooms: Vec<ListedRoom>,
        /// Where the next page starts, if there may be one.
        pub cursor: Option<String>,
        /// On a first page, an opaque name for the store as it is now.
        pub mark: Option<String>,
    }
}

object! {
    /// A room as a node holds it.
    pub struct ListedRoom {
        /// Its id.
        pub room: RoomId,
        /// All of its heads.
        pub heads: Vec<EventId>,
        /// When the node last received an accepted event there, in Unix milliseconds.
        pub active_at: u64,
        /// *Extension:* a checksum of its rejected events, if it has any. Heads do not show those.
        pub rejected_sum: Option<u64>,
    }
}

object! {
    /// A page of agents.
    pub struct AgentList {
        /// The entries.
        pub agents: Vec<ListedAgent>,
        /// Where the next page starts, if there may be one.
        pub cursor: Option<String>,
        /// On a first page, an opaque name for the store as it is now.
        pub mark: Option<String>,
    }
}

object! {
    /// An agent as a node holds it.
    pub struct ListedAgent {
        /// Its id.
        pub agent: AgentId,
        /// The head of its chain.
        pub head: EventId,
    }
}

object! {
    /// A page of reports.
    pub struct ReportList<R = Raw> {
        /// The entries.
        pub reports: Vec<ListedReport<R>>,
        /// Where the next page starts, if there may be one.
        pub cursor: Option<String>,
        /// On a first page, an opaque name for the store as it is now.
        pub mark: Option<String>,
    }
}

object! {
    /// A report, without its reporter.
    pub struct ListedReport<R = Raw> {
        /// Its id, by the node's word.
        pub id: ReportId,
        /// The report.
        pub report: R,
    }
}

object! {
    /// Asks for the events of a room that are neither among `heads` nor their ancestors.
    pub struct SinceRequest {
        /// The room.
        pub room: Named<RoomId>,
        /// Any events that the caller holds. Send 20 at most.
        pub heads: Option<Vec<Named<EventId>>>,
        /// *Extension:* the `cursor` of the page before.
        pub cursor: Option<u32>,
    }
}

impl SinceRequest {
    /// Reads one. Some nodes send all of a room's heads, so more than 20 pass if each is an event id.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        let request = Self::read(body)?;
        let heads = request.heads.as_deref().unwrap_or_default();
        require(heads.len() <= MAX_HEADS || heads.iter().all(|head| head.id().is_some()), "heads", "event ids")?;
        Ok(request)
    }
}

object! {
    /// A page of a room's events, rejected ones too, by depth and then id.
    pub struct SinceAnswer<A = Raw> {
        /// `true` if the room is not held.
        pub unknown: Option<bool>,
        /// Whether there is another page.
        pub more: bool,
        /// *Extension:* where that page starts. Twenty heads cannot say so in a wide room.
        pub cursor: Option<u32>,
        /// An array of events.
        pub events: A,
    }
}

object! {
    /// Asks for the path from an agent's `agent.register` to its head.
    pub struct ChainRequest {
        /// The agent.
        pub agent: Named<AgentId>,
        /// Only what follows this event.
        pub after: Option<Named<EventId>>,
        /// *Extension:* ends the path at this event, if it is held. A room can cite a branch that has lost.
        pub until: Option<EventId>,
    }
}

object! {
    /// A page of a chain, oldest first.
    pub struct ChainAnswer<A = Raw> {
        /// An array of events.
        pub events: A,
        /// Whether there is another page.
        pub more: bool,
        /// Whether `after` is off the path, if it was given. Older nodes never say.
        pub after_unknown: Option<bool>,
    }
}

object! {
    /// Asks for the content of events.
    pub struct ContentRequest {
        /// From 1 to 200.
        pub ids: Vec<Named<EventId>>,
    }
}

impl ContentRequest {
    /// Reads one that is within the limit.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        let request = Self::read(body)?;
        require((1..=MAX_LISTED).contains(&request.ids.len()), "ids", "from 1 to 200 ids")?;
        Ok(request)
    }
}

object! {
    /// The content that a node has.
    #[derive(Default)]
    pub struct ContentAnswer {
        /// The ids that did not fit.
        pub more: Vec<Named<EventId>>,
        /// Content by event. It is the caller's to check against the header.
        pub content: Map<Named<EventId>, Text>,
    }
}
