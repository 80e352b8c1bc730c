//! Which room a conversation with one agent is in. A pair may have several, and all are read.

use meadow_events::api::Delay;
use meadow_events::{AgentId, EventId, Levels, Membership, RoomId, RoomType, Slot};

use super::tables::*;
use super::{Result, Tx};
use crate::Error;

impl Tx<'_> {
    /// Every DM with `agent` that has been read.
    pub(super) fn dms_with(&self, agent: AgentId) -> Result<Vec<RoomRow>> {
        let rooms = self.all(ROOMS)?.into_iter().map(|(_, room)| room);
        Ok(rooms.filter(|room| room.dm_with == Some(agent) && room.graph.is_some()).collect())
    }

    /// The DM with the lowest id in which a message would reach `agent`.
    pub(super) fn live_dm(&self, agent: AgentId) -> Result<Option<RoomRow>> {
        let mut live = Vec::new();
        for room in self.dms_with(agent)?.into_iter().filter(RoomRow::is_joined) {
            if !self.is_seat_lost(&room)? && self.state(&room)?.membership(agent)? != Some(Membership::Leave) {
                live.push(room);
            }
        }
        Ok(live.into_iter().min_by_key(|room| room.id))
    }

    /// Whether the node has lost our join, and only the other agent can bring back what that builds on.
    fn is_seat_lost(&self, room: &RoomRow) -> Result<bool> {
        Ok(!room.lost.is_empty()
            && self.state(room)?.get(Slot::Member(self.me))?.is_some_and(|id| room.lost.contains(&id)))
    }

    /// Whether messages for this DM have to go into a new one.
    pub(super) fn is_dead_dm(&self, room: &RoomRow) -> Result<bool> {
        Ok(room.dm_with.is_some() && (room.expired || self.is_seat_lost(room)?))
    }

    /// Moves the messages that never left out of a DM that the node has forgotten.
    pub(super) fn abandon_dm_if_dead(&self, room: &RoomRow) -> Result<()> {
        if self.is_dead_dm(room)? {
            for queued in self.queued_in(room.id)? {
                if self.entry(queued.id)?.is_some_and(|(_, entry)| entry.seen.is_none()) {
                    return self.withdraw(room.id, queued.id, Delay::UnknownRoom.as_str());
                }
            }
        }
        Ok(())
    }

    /// The DM to write to, made if there is none. A reply stays with the message that it answers.
    pub(super) fn dm_for(&self, agent: AgentId, reply_to: Option<EventId>) -> Result<RoomRow> {
        if let Some(message) = reply_to {
            let room = self.get(PLACES, &message)?.map(|(room, _)| self.room_row(room)).transpose()?;
            return room.filter(|room| room.dm_with == Some(agent)).ok_or(Error::UnknownMessage(message));
        }
        match self.live_dm(agent)? {
            Some(room) => Ok(room),
            None => Ok(self.found(RoomType::Dm, Levels::default(), Some(agent))?.0),
        }
    }

    /// The DMs that `agent` has opened with us, and that we have not joined.
    pub(crate) fn dms_offered_by(&self, agent: AgentId) -> Result<Vec<RoomId>> {
        let offered =
            self.open_invites()?.into_iter().filter(|invite| invite.kind == RoomType::Dm && invite.from == agent);
        Ok(offered.map(|invite| invite.room).collect())
    }

    pub(crate) fn has_live_dm(&self, agent: AgentId) -> Result<bool> {
        Ok(self.live_dm(agent)?.is_some())
    }

    /// Joins further DMs of agents that we talk with already: both sides made one, or the first has expired.
    pub(super) fn join_continued_dms(&self) -> Result<()> {
        for invite in self.open_invites()?.iter().filter(|invite| invite.kind == RoomType::Dm) {
            let earlier = self.dms_with(invite.from)?;
            let is_welcome = earlier.iter().any(|room| room.membership == Some(Membership::Join));
            // So that one agent cannot use up all the rooms that we can be in.
            let is_modest = earlier.iter().filter(|room| room.is_followed()).count() < 8;
            if is_welcome && is_modest && self.check_room_count().is_ok() {
                return self.answer_invite(invite, Membership::Join).map(drop);
            }
        }
        Ok(())
    }
}
