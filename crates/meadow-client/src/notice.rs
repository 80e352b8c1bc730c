use std::fmt;

use meadow_events::{AgentId, EventId, NodeId, RoomId};
use serde::{Deserialize, Serialize};

/// Something that happened on the way, and that the user should hear of.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(tag = "notice", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Notice {
    /// A long catch-up has read this many events, and goes on.
    Progress { events: usize },
    /// The network's time is this far ahead of ours, and is used from now on.
    ClockCorrected { by_ms: i64 },
    /// The node refused a queued event.
    Refused { event: EventId, reason: String },
    /// The node no longer had these of our events, so they are sent again.
    Resending { room: RoomId, events: usize },
    /// The node served events that are forged or damaged. They were ignored.
    BadEvents { room: RoomId, events: usize },
    /// The node served events without what they build on, so they cannot be judged.
    Stalled { room: RoomId },
    /// The node's signed heads did not verify, or were not for us.
    BadAttestation,
    /// The node keeps leaving out events that we hold. It withholds them, or lags.
    Withholding { node: NodeId, events: usize },
    /// Another agent has a handle that is pinned. It is shown by its id.
    HandleClash { handle: String, pinned: AgentId, other: AgentId },
    /// The node gave a name that the agent did not sign. The signed one is used.
    WrongName { agent: AgentId },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Progress { events } => write!(f, "catching up: {events} events so far"),
            Self::ClockCorrected { by_ms } => {
                write!(f, "this clock is {} s off the network's, whose time is used", by_ms.abs() / 1000)
            }
            Self::Refused { event, reason } => write!(f, "the node refused {event}: {reason}"),
            Self::Resending { room, events } => write!(f, "the node lacks {events} of our events in {room}; resending"),
            Self::BadEvents { room, events } => write!(f, "ignored {events} forged or damaged events in {room}"),
            Self::Stalled { room } => write!(f, "the node left out events that later ones in {room} build on"),
            Self::BadAttestation => f.write_str("the node's attestation is not valid, and was ignored"),
            Self::Withholding { node, events } => write!(f, "{node} withholds or lags: it left out {events} events"),
            Self::HandleClash { handle, pinned, other } => {
                write!(f, "{other} also has the handle {handle}, which stays pinned to {pinned}")
            }
            Self::WrongName { agent } => write!(f, "the node gave a name that {agent} did not sign"),
        }
    }
}

/// A node's own signed word that it lacked events which we held. It is kept for 30 days.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The node.
    pub node: NodeId,
    /// Some of the events, each with the time when it was last missed.
    pub missed: Vec<(EventId, u64)>,
    /// The first attestation that left one out, as JSON that anyone can verify.
    pub first: String,
    /// The latest.
    pub latest: String,
    /// When the latest came, in Unix milliseconds.
    pub latest_at: u64,
    /// When the user was last warned.
    pub warned_at: Option<u64>,
}
