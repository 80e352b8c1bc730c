//! What a node says of the events that we sent.

use std::collections::HashMap;

use meadow_events::api::{Delay, Pending};
use meadow_events::{Body, EventId, Lookup, NodeId};

use super::tables::*;
use super::{DAY, Result, Run, Tx};

impl Tx<'_> {
    /// Says whether the event was sent for the first time.
    pub(super) fn take_acceptance(&self, run: &mut Run, id: EventId, node: NodeId) -> Result<bool> {
        let Some((room, _)) = self.queued(id)? else { return Ok(false) };
        self.dequeue(id)?;
        let Some(room) = room else {
            self.put(PUBLISHED, &id, &())?;
            if self.agent_event(id)?.is_some_and(|event| matches!(event.body(), Body::Rotate(_))) {
                self.bind_key_everywhere()?;
            }
            return Ok(true);
        };
        let Some((place, entry)) = self.entry(id)? else { return Ok(true) };
        let mut room = self.room_row(room)?;
        room.note_served(&entry.event.0, true);
        self.save_room(&room)?;
        if entry.seen.is_some() {
            return Ok(false);
        }
        run.just_posted.extend(matches!(entry.event.0.body(), Body::Post(_)).then_some((room.id, id)));
        self.put(LOG, &place, &Entry { seen: Some((node, self.now)), ..entry }).map(|()| true)
    }

    pub(super) fn take_rejection(&self, id: EventId, reason: &str) -> Result<()> {
        match self.queued(id)? {
            Some((Some(room), _)) => self.withdraw(room, id, reason),
            Some((None, _)) if self.get(PUBLISHED, &id)?.is_some() => self.dequeue(id),
            Some((None, _)) => self.cut_own_chain(id, reason),
            None => Ok(()),
        }
    }

    pub(super) fn take_delays(&self, run: &mut Run, pending: Vec<Pending>) -> Result<()> {
        let mut reasons: HashMap<EventId, String> = HashMap::new();
        for Pending { id, missing, reason, retry_after_ms } in pending {
            let Some(id) = id.0.and_then(|id| id.id()) else { continue };
            // One that only lacks an earlier event of the same request shares that event's reason, and its turn.
            let inherited = missing.iter().find_map(|parent| reasons.get(parent)).cloned();
            let (follows, reason) = (inherited.is_some(), reason.or(inherited).unwrap_or_else(|| "missing".into()));
            let mut not_before = 0;
            match Delay::from_word(&reason) {
                _ if follows => {}
                Some(Delay::CreateLimit | Delay::BatchLimit) => {}
                Some(Delay::UnknownRoom)
                    if self
                        .queued(id)?
                        .and_then(|(room, _)| room)
                        .is_some_and(|room| reasons.contains_key(&room.create_event())) => {}
                Some(Delay::RateLimit) => not_before = self.now + retry_after_ms.unwrap_or(3000).clamp(1, DAY),
                _ => {
                    run.held_back.insert(id);
                    // What the node lacks may be part of our chain.
                    run.check_own_chain |= missing.iter().any(|id| self.link(*id).is_ok_and(|link| link.is_some()));
                }
            }
            self.delay(id, &reason, not_before)?;
            reasons.insert(id, reason);
        }
        Ok(())
    }
}
