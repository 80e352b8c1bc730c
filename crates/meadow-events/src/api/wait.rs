use super::{MAX_NAMED_ROOMS, only, require};
use crate::json::{FromJson, Invalid};
use crate::{RoomId, Value};

/// The longest that a node holds a wait.
pub const MAX_WAIT_MS: u64 = 60_000;

object! {
    /// Waits until the caller has something new: an event in a room it is joined to or names, or a change in its
    /// memberships or invitations.
    ///
    /// Wait, sync, then wait with the mark from *before* that sync: nothing can then fall between the two.
    #[derive(Default)]
    pub struct WaitRequest {
        /// The mark of the last answer. Without one, or with a stale one, the answer comes at once.
        pub mark: Option<String>,
        /// Up to 500 public rooms to follow without being joined.
        pub rooms: Option<Vec<RoomId>>,
        /// How long to wait: 25 s unless given, and at most 60.
        pub wait_ms: Option<u64>,
    }
}

impl WaitRequest {
    /// Reads a request and checks its limits. It does not look at `auth`.
    pub fn parse(body: Value<'_>) -> Result<Self, Invalid> {
        only(body, &["auth", "mark", "rooms", "wait_ms"])?;
        let request = Self::read(body)?;
        let fits = request.rooms.as_ref().is_none_or(|rooms| rooms.len() <= MAX_NAMED_ROOMS);
        require(fits, "rooms", "at most 500 room ids").map(|()| request)
    }

    /// How many milliseconds a node holds this request at most.
    pub fn hold_ms(&self) -> u64 {
        self.wait_ms.unwrap_or(25_000).min(MAX_WAIT_MS)
    }
}

object! {
    /// The end of a wait.
    pub struct WaitAnswer {
        /// Whether there is reason to sync. If not, the time ran out or the node is stopping.
        pub changed: bool,
        /// Stands for what the caller could read at that moment.
        pub mark: String,
    }
}
