//! Who decides for a room: a host of its own, or in a fleet the cluster's home.

use meshkore_wire::wall::Seat;

use super::away::Uplink;
use super::fanout::Fanout;
use super::farewell::Farewell;
use super::host::{Entrant, Host};

#[expect(clippy::large_enum_variant, reason = "a room has one, and the large one is the fast one")]
pub(super) enum Stage {
    Here(Host),
    Away(Uplink),
}

impl Stage {
    /// Returns the seats whose sockets must close.
    pub(super) fn join(&mut self, seat: Seat, entrant: Entrant, fanout: &mut Fanout) -> Vec<(Seat, Farewell)> {
        match self {
            Self::Here(host) => {
                host.join(seat, entrant, fanout);
                std::mem::take(&mut host.dismissed)
            }
            Self::Away(uplink) => Vec::from_iter((!uplink.join(seat, entrant)).then_some((seat, Farewell::HomeLost))),
        }
    }

    pub(super) fn leave(&mut self, seat: Seat, fanout: &mut Fanout) {
        match self {
            Self::Here(host) => host.leave(seat, fanout),
            Self::Away(uplink) => uplink.leave(seat),
        }
    }

    /// Whether the room must leave its sockets unread for now.
    pub(super) fn is_full(&self) -> bool {
        matches!(self, Self::Away(uplink) if uplink.is_full())
    }

    pub(super) fn end_turn(&mut self) {
        match self {
            Self::Here(host) => host.report(),
            Self::Away(uplink) => uplink.flush(),
        }
    }
}
