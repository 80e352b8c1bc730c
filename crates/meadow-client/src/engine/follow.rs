//! What a node says of a room.

use meadow_events::api::{RoomEntry, ServedEvent};
use meadow_events::{AgentId, Body, EventId, Lookup, NodeId, Reason, RoomId};

use super::tables::*;
use super::{Result, Run, Tx};
use crate::Notice;

const SOFT_FAILED: &str = "soft_failed";

impl Tx<'_> {
    /// Says whether the next request would name other heads for the room.
    pub(super) fn take_room(
        &self,
        run: &mut Run,
        node: NodeId,
        id: RoomId,
        entry: RoomEntry,
        needed: &mut Vec<AgentId>,
    ) -> Result<bool> {
        let held = self.get(ROOMS, &id)?;
        // A room that we did not name may be one that another copy of this agent joined.
        let mut room = held.clone().unwrap_or_else(|| RoomRow::new(id));
        let mut skipped = false;
        match entry {
            RoomEntry::Expired if held.is_some() => {
                room.expired = true;
                self.save_room(&room)?;
                let first = self.queued_in(id)?.first().map(|queued| queued.id);
                return first
                    .map_or(Ok(()), |first| self.withdraw(id, first, Reason::RoomExpired.as_str()))
                    .map(|()| false);
            }
            RoomEntry::Expired => {}
            RoomEntry::Unreadable(membership) => {
                let was_joined = room.is_joined();
                self.take_closed_door(&mut room, node, membership.unwrap_or_default())?;
                // These reached the node after our removal, so it shows them to nobody.
                for (_, post) in run.just_posted.iter().filter(|(of, _)| *of == id && was_joined && !room.is_joined()) {
                    self.refuse(*post, Some(id), SOFT_FAILED)?;
                }
            }
            RoomEntry::Events { heads, missing, events } => {
                if missing {
                    room.tips.clear();
                    room.recovering = true;
                }
                // Whoever said that it had expired was wrong, or the node has it back.
                room.expired &= missing || heads.is_empty();
                self.note_hidden_posts(&events)?;
                let intake = self.receive(&mut room, node, events)?;
                run.received += intake.new;
                let is_hopeless = intake.new == 0 && intake.chains.iter().all(|agent| run.looked_up.contains(agent));
                if !intake.waiting.is_empty() && is_hopeless {
                    self.tell(Notice::Stalled { room: id });
                    self.put(STALLED, &id, &())?;
                    skipped = run.skipped.insert(id, heads.clone()).is_none();
                }
                needed.extend(intake.chains);
                self.take_heads(&mut room, &heads)?;
            }
        }
        if held.as_ref() == Some(&room) || (held.is_none() && room.graph.is_none()) {
            return Ok(skipped);
        }
        self.save_room(&room)?;
        self.abandon_dm_if_dead(&room)?;
        Ok(skipped || held.is_none_or(|held| held.tips != room.tips))
    }

    /// A node accepts a post that we had lost the right to make, and then shows it to nobody.
    fn note_hidden_posts(&self, events: &[ServedEvent]) -> Result<()> {
        let hidden = events.iter().filter(|served| served.status.as_deref() == Some(SOFT_FAILED));
        for event in hidden.filter_map(|served| Some(served.event.as_ref().ok()?.event())) {
            let is_own_post = event.author() == self.me && matches!(event.body(), Body::Post(_));
            if is_own_post && self.get(PLACES, &event.id())?.is_some() && self.get(FATES, &event.id())?.is_none() {
                self.refuse(event.id(), event.room(), SOFT_FAILED)?;
            }
        }
        Ok(())
    }

    /// Once we hold all of the node's heads, we know exactly what it has.
    fn take_heads(&self, room: &mut RoomRow, heads: &[EventId]) -> Result<()> {
        for &head in heads {
            if self.event(room.id, head)?.is_none() {
                room.wanted |= !room.is_joined();
                return Ok(());
            }
        }
        if room.graph.is_none() {
            return Ok(());
        }
        if self.get(STALLED, &room.id)?.is_some() {
            self.remove(STALLED, &room.id)?;
        }
        room.tips.retain(|(_, accepted)| !accepted);
        room.tips.extend(heads.iter().map(|&head| (head, true)));
        if !heads.is_empty() {
            (room.wanted, room.ousted) = (false, false);
        }
        if std::mem::take(&mut room.recovering) { self.recover(room, heads) } else { Ok(()) }
    }
}
