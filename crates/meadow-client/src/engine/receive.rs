//! Taking in the events that a node serves for a room.

use std::collections::HashMap;

use meadow_events::api::ServedEvent;
use meadow_events::{
    Admission, AgentId, Body, Event, EventId, Lookup, Membership, NodeId, Slot, Threshold, VerifiedEvent,
};

use super::tables::*;
use super::{Result, Tx, lossy, verify};
use crate::content::KeysOutcome;
use crate::{Notice, Status};

/// Strangers can leave any number of rejected events dangling.
const MAX_TIPS: usize = 512;

/// What came of a page.
#[derive(Default)]
pub(super) struct Intake {
    pub(super) new: usize,
    /// Events by the first thing that they lack. None is kept: our tips stay behind them, so they are served again.
    pub(super) waiting: HashMap<EventId, Vec<VerifiedEvent>>,
    /// Agents whose chain some of those cite.
    pub(super) chains: Vec<AgentId>,
}

impl RoomRow {
    /// Notes that the node has an event.
    pub(super) fn note_served(&mut self, event: &Event, accepted: bool) {
        self.lost.remove(&event.id());
        self.tips.retain(|(tip, _)| *tip != event.id() && !event.parents().contains(tip));
        self.tips.push((event.id(), accepted));
        if self.tips.len() > MAX_TIPS {
            self.tips.remove(self.tips.iter().position(|(_, accepted)| !accepted).unwrap_or(0));
        }
    }
}

impl Tx<'_> {
    pub(super) fn receive(&self, room: &mut RoomRow, node: NodeId, events: Vec<ServedEvent>) -> Result<Intake> {
        let (mut intake, mut bad, mut ready) = (Intake::default(), 0, Vec::new());
        verify::in_order(events, |event| {
            match event.filter(|event| event.room() == Some(room.id)) {
                Some(event) => ready.push(event),
                None => bad += 1,
            }
            while let Some(event) = ready.pop() {
                let id = event.id();
                if self.take_event(room, node, event, &mut intake)? && !intake.waiting.is_empty() {
                    ready.extend(intake.waiting.remove(&id).into_iter().flatten().rev());
                }
            }
            Ok(())
        })?;
        if bad > 0 {
            self.tell(Notice::BadEvents { room: room.id, events: bad });
        }
        Ok(intake)
    }

    /// Says whether the event is now held.
    fn take_event(&self, room: &mut RoomRow, node: NodeId, event: VerifiedEvent, intake: &mut Intake) -> Result<bool> {
        let lacks = match self.judge(room, &event)? {
            Admission::New(change) => {
                room.note_served(&event, change.stored.verdict.is_accepted());
                let place = room.next_place();
                let mut entry = Entry { seen: Some((node, self.now)), ..self.apply(room, place, *change)? };
                self.deliver(room, place, &mut entry, event.content().map(lossy))?;
                intake.new += 1;
                return self.put(LOG, &place, &entry).map(|()| true);
            }
            Admission::Held(verdict) => {
                room.note_served(&event, verdict.is_accepted());
                return self.repair(room, &event).map(|()| true);
            }
            Admission::Discarded(_) => return Ok(false),
            Admission::UnknownRoom => room.id.create_event(),
            Admission::Pending(missing) => {
                intake.chains.extend(event.body().chain().filter(|id| missing.contains(id)).map(|_| event.author()));
                missing[0]
            }
        };
        intake.waiting.entry(lacks).or_default().push(event);
        Ok(false)
    }

    /// Delivers the content of an event that first came without it.
    fn repair(&self, room: &RoomRow, event: &VerifiedEvent) -> Result<()> {
        if let Some(content) = event.content()
            && let Some((place, mut entry)) = self.entry(event.id())?
            && matches!(entry.reading, Reading::Hidden(Status::Withheld) | Reading::Keys(KeysOutcome::NoContent))
        {
            self.deliver(room, place, &mut entry, Some(lossy(content)))?;
            self.put(LOG, &place, &entry)?;
        }
        Ok(())
    }

    /// The node will not let us read the room, and gives our member event as the reason.
    pub(super) fn take_closed_door(&self, room: &mut RoomRow, node: NodeId, served: Vec<ServedEvent>) -> Result<()> {
        let is_waiting = !self.queued_in(room.id)?.is_empty();
        room.wanted &= is_waiting;
        if !room.is_joined() {
            return Ok(());
        }
        let unjudged = self.receive(room, node, served)?.waiting;
        let seat = self.state(room)?.get(Slot::Member(self.me))?;
        for event in unjudged.values().flatten() {
            room.ousted |= self.is_own_removal(room, event, seat)?;
        }
        // Without a removal to show, the node has lost our join.
        match seat {
            Some(join) if room.is_joined() && !is_waiting => self.requeue(join).map(drop),
            _ => Ok(()),
        }
    }

    /// Whether an event whose ancestors we cannot read ends our `seat`, and is by someone who may do that.
    fn is_own_removal(&self, room: &RoomRow, event: &Event, seat: Option<EventId>) -> Result<bool> {
        let Body::Member(member) = event.body() else { return Ok(false) };
        let (state, author) = (self.state(room)?, event.author());
        let (power, needs) =
            (state.power()?, if member.membership == Membership::Ban { Threshold::Ban } else { Threshold::Remove });
        let is_newer = match seat {
            Some(seat) => {
                event.auth().contains(&seat)
                    || self.event(room.id, seat)?.is_some_and(|seat| seat.event.ts() < event.ts())
            }
            None => false,
        };
        let outranks = power.has(&author, needs) && power.level(&author) > power.level(&self.me);
        Ok(member.target == self.me
            && member.membership != Membership::Join
            && is_newer
            && state.membership(author)? == Some(Membership::Join)
            && state.room_key(author)? == event.signing_key()
            && (author == self.me || outranks))
    }
}
