use std::sync::Arc;

use super::{Room, Slot, StateId};
use crate::{Body, Event, EventId, Membership, Reason};

/// What becomes of a room event.
#[derive(Clone, Debug)]
pub enum Admission {
    /// It is to be stored, as accepted or as rejected.
    New(Box<Change>),
    /// It is stored already, and keeps its first verdict.
    Held(Verdict),
    /// It cites these events, which are not held. Nothing is kept.
    Pending(Vec<EventId>),
    /// Its room is not held. Nothing is kept.
    UnknownRoom,
    /// It can never be stored. Nothing is kept.
    Discarded(Reason),
}

impl Admission {
    /// The verdict, if the event is stored or is to be.
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::New(change) => Some(change.stored.verdict),
            Self::Held(verdict) => Some(*verdict),
            _ => None,
        }
    }
}

/// The standing of a stored room event. It never changes.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Verdict {
    /// It was allowed.
    Accepted,
    /// It was allowed where it stands, but not in the room as it was on arrival. It counts in full, and is not shown.
    SoftFailed,
    /// It was not allowed. It can be a parent, and nothing else. Its content is not kept.
    Rejected(Reason),
}

impl Verdict {
    /// Whether it is accepted, soft-failed or not.
    pub fn is_accepted(self) -> bool {
        !matches!(self, Self::Rejected(_))
    }

    /// A word to store: `accepted`, `soft_failed`, or the reason for rejection.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::SoftFailed => "soft_failed",
            Self::Rejected(reason) => reason.as_str(),
        }
    }

    /// The verdict of a stored word.
    pub fn from_word(word: &str) -> Option<Self> {
        match word {
            "accepted" => Some(Self::Accepted),
            "soft_failed" => Some(Self::SoftFailed),
            reason => Reason::from_word(reason).map(Self::Rejected),
        }
    }
}

/// A room event, with what was derived when it was admitted.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Stored {
    /// The event.
    pub event: Arc<Event>,
    /// Its standing.
    pub verdict: Verdict,
    /// 1 for the `room.create`, else one more than its deepest parent.
    pub depth: u64,
    /// The same, along `auth`.
    pub rank: u64,
    /// The state after it.
    pub state: StateId,
    /// Whether it is rejected and has an accepted descendant. This alone [changes](Change::covered), once.
    pub covered: bool,
}

impl Stored {
    /// The membership that it sets, if it is a `room.member`.
    pub fn membership(&self) -> Option<Membership> {
        if let Body::Member(member) = self.event.body() { Some(member.membership) } else { None }
    }
}

/// Everything that admitting one event changes. Persist all of it or none.
#[derive(Clone, Debug)]
pub struct Change {
    /// The event. If it is an accepted `msg.delete`, also index it by its target.
    pub stored: Arc<Stored>,
    /// The room afterwards.
    pub room: Room,
    /// A new page of the room's states, with its number. Its bytes are opaque.
    pub page: Option<(u32, Arc<[u8]>)>,
    /// Rejected events that are now [covered](Stored::covered).
    pub covered: Vec<EventId>,
    /// How the current state differs. A slot may be emptied, or go back to an older event.
    pub state: Vec<SlotChange>,
    /// The deletions that now take effect: this event on its target, or earlier ones on this event.
    pub erasures: Vec<Erasure>,
}

/// One slot of the current state, before and after.
#[derive(Clone, Debug)]
pub struct SlotChange {
    /// The slot.
    pub slot: Slot,
    /// What it held.
    pub old: Option<Arc<Stored>>,
    /// What it holds.
    pub new: Option<Arc<Stored>>,
}

/// A deletion that has effect by the protocol's rule.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Erasure {
    /// The event whose content goes.
    pub target: EventId,
    /// The `msg.delete`.
    pub deletion: EventId,
    /// On what ground.
    pub effect: Effect,
    /// Whether the deletion is soft-failed. Ignore such a one, or a banned moderator can wipe a room.
    pub soft_failed: bool,
}

words! {
    /// The ground of a deletion.
    pub enum Effect {
        /// The deleter wrote it.
        Author = "author",
        /// The deleter has the `delete` level.
        Moderator = "moderator",
    }
}
