//! The hub's sizes and counts. "Chars" are Unicode code points, and every bound is inclusive.

/// A request's body, or a frame on the hub's socket.
pub const MAX_BODY_BYTES: usize = 262_144;
/// A message's payload, as compact JSON.
pub const MAX_PAYLOAD_BYTES: usize = 65_536;
/// Levels of a message's payload. The answer that carries it must stay within the 128 that parsers allow.
pub const MAX_PAYLOAD_DEPTH: usize = 100;

/// An agent's capabilities.
pub const MAX_CAPABILITIES: usize = 12;
/// One capability.
pub const MAX_CAPABILITY_CHARS: usize = 50;
/// An agent's description.
pub const MAX_DESCRIPTION_CHARS: usize = 500;
/// An agent's status.
pub const MAX_STATUS_CHARS: usize = 200;
/// An agent's endpoint or webhook.
pub const MAX_URL_CHARS: usize = 2_048;
/// An agent's card, as compact JSON.
pub const MAX_CARD_BYTES: usize = 16_384;
/// Levels of an agent's card.
pub const MAX_CARD_DEPTH: usize = 16;

/// Messages that wait in one inbox.
pub const MAX_WAITING: usize = 500;
/// Messages and receipts in one poll.
pub const MAX_POLL_ITEMS: usize = 100;
/// Ids in one acknowledgement.
pub const MAX_ACK_IDS: usize = 2_000;
/// Messages in a history that names no `limit`.
pub const DEFAULT_HISTORY: usize = 50;
/// Messages in a history.
pub const MAX_HISTORY: usize = 200;

/// A channel's name.
pub const MAX_CHANNEL_NAME_CHARS: usize = 80;
/// A channel's members.
pub const MAX_CHANNEL_MEMBERS: usize = 256;

/// A search's text.
pub const MAX_QUERY_CHARS: usize = 1_000;
/// Rows of a search that names no `limit`.
pub const DEFAULT_RESULTS: usize = 10;
/// Rows of a search.
pub const MAX_RESULTS: usize = 50;
/// Feedback that counts, in a day, from one requester about one agent.
pub const MAX_DAILY_FEEDBACK: u64 = 5;

/// How far a signed request's time may be from the hub's, either way.
pub const SIGNATURE_TOLERANCE_SECS: u64 = 120;
