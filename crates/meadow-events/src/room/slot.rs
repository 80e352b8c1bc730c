use std::fmt;

use crate::{AgentId, Body, Event};

/// A place in a room's state. It is displayed as the protocol writes it, such as `room.member|a_…`.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Slot {
    /// The `room.create`.
    Create,
    /// The `room.power` in force.
    Power,
    /// The `room.meta` in force.
    Meta,
    /// An agent's `room.member`.
    Member(AgentId),
    /// An agent's `room.rotate`.
    Binding(AgentId),
}

impl Slot {
    /// The slot that `event` fills, if it is a state event.
    pub fn of(event: &Event) -> Option<Self> {
        match event.body() {
            Body::Create(_) => Some(Self::Create),
            Body::Power(_) => Some(Self::Power),
            Body::Meta(_) => Some(Self::Meta),
            Body::Member(member) => Some(Self::Member(member.target)),
            Body::Bind(_) => Some(Self::Binding(event.author())),
            _ => None,
        }
    }

    /// An event's auth slots: all that its authorization reads.
    pub(super) fn read_by(author: AgentId, body: &Body) -> [Option<Self>; 5] {
        let target = if let Body::Member(member) = body { Some(Self::Member(member.target)) } else { None };
        [Some(Self::Create), Some(Self::Power), Some(Self::Member(author)), Some(Self::Binding(author)), target]
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create => f.write_str("room.create|"),
            Self::Power => f.write_str("room.power|"),
            Self::Meta => f.write_str("room.meta|"),
            Self::Member(agent) => write!(f, "room.member|{agent}"),
            Self::Binding(agent) => write!(f, "room.rotate|{agent}"),
        }
    }
}
