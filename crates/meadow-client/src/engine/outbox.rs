//! Events that are signed and that no node has accepted yet.

use std::collections::HashSet;

use meadow_events::api::{MAX_OUTBOX, MAX_REQUEST_BYTES};
use meadow_events::{Event, EventId, RoomId};

use super::tables::*;
use super::{Result, Tx};
use crate::{Delivery, Error, Notice, Sent};

impl Tx<'_> {
    pub(super) fn enqueue(&self, key: (Option<RoomId>, Seq), event: &Event, json: String) -> Result<()> {
        if self.queued(event.id())?.is_some() {
            return Ok(());
        }
        let queued = Queued { id: event.id(), parents: event.parents().into(), json, not_before: 0, delay: None };
        self.put(OUTBOX, &key, &queued)?;
        self.put(FATES, &event.id(), &Fate::Queued(key.0, key.1))
    }

    /// Where an event is in the outbox.
    pub(super) fn queued(&self, id: EventId) -> Result<Option<(Option<RoomId>, Seq)>> {
        Ok(if let Some(Fate::Queued(room, seq)) = self.get(FATES, &id)? { Some((room, seq)) } else { None })
    }

    pub(super) fn queued_in(&self, room: RoomId) -> Result<Vec<Queued>> {
        Ok(self.scan(OUTBOX, &Some(room), usize::MAX)?.into_iter().map(|(_, queued)| queued).collect())
    }

    pub(super) fn dequeue(&self, id: EventId) -> Result<()> {
        self.queued(id)?.map_or(Ok(()), |key| self.remove(OUTBOX, &key))?;
        self.remove(FATES, &id)
    }

    pub(super) fn refuse(&self, id: EventId, room: Option<RoomId>, reason: &str) -> Result<()> {
        self.dequeue(id)?;
        self.tell(Notice::Refused { event: id, reason: reason.into() });
        self.put(FATES, &id, &Fate::Refused(room, reason.into()))
    }

    pub(super) fn delay(&self, id: EventId, reason: &str, not_before: u64) -> Result<()> {
        let Some(key) = self.queued(id)? else { return Ok(()) };
        match self.get(OUTBOX, &key)? {
            Some(queued) if (queued.delay.as_deref(), queued.not_before) != (Some(reason), not_before) => {
                self.put(OUTBOX, &key, &Queued { delay: Some(reason.into()), not_before, ..queued })
            }
            _ => Ok(()),
        }
    }

    /// What can go in one request: nothing that is `held_back` or must wait, and nothing that builds on such.
    pub(super) fn sendable(&self, held_back: &HashSet<EventId>) -> Result<Vec<Queued>> {
        let mut window = MAX_OUTBOX;
        loop {
            let rows = self.scan(OUTBOX, &(), window)?;
            let (is_all, mut waiting, mut ready, mut bytes) = (rows.len() < window, HashSet::new(), Vec::new(), 0);
            for (_, queued) in rows {
                let waits = queued.not_before > self.now || held_back.contains(&queued.id);
                if waits || queued.parents.iter().any(|parent| waiting.contains(parent)) {
                    waiting.insert(queued.id);
                    continue;
                }
                bytes += queued.json.len();
                ready.push(queued);
                if ready.len() == MAX_OUTBOX || bytes > MAX_REQUEST_BYTES / 2 {
                    return Ok(ready);
                }
            }
            if is_all {
                return Ok(ready);
            }
            window *= 4;
        }
    }

    /// In how many milliseconds the first event that waits for a rate limit may go.
    pub(crate) fn next_due(&self) -> Result<Option<u64>> {
        // One that is long overdue has been through a sync, and waits for something else.
        let limited =
            self.all(OUTBOX)?.into_iter().map(|(_, queued)| queued.not_before).filter(|&at| at + 1000 > self.now);
        Ok(limited.min().map(|at| at.saturating_sub(self.now)))
    }

    pub(crate) fn outbox(&self) -> Result<Vec<Sent>> {
        Ok(self.all(OUTBOX)?.into_iter().map(|((room, _), queued)| still_queued(room, queued)).collect())
    }

    pub(crate) fn sent(&self, mut id: EventId) -> Result<Sent> {
        loop {
            return Ok(match self.get(FATES, &id)? {
                Some(Fate::Moved(to)) => {
                    id = to;
                    continue;
                }
                Some(Fate::Refused(room, reason)) => Sent { id, room, delivery: Delivery::Refused(reason) },
                Some(Fate::Queued(room, seq)) => {
                    still_queued(room, self.get(OUTBOX, &(room, seq))?.ok_or(Error::Damaged("the outbox"))?)
                }
                None => Sent { id, room: self.get(PLACES, &id)?.map(|(room, _)| room), delivery: Delivery::Sent },
            });
        }
    }
}

fn still_queued(room: Option<RoomId>, queued: Queued) -> Sent {
    Sent { id: queued.id, room, delivery: Delivery::Queued(queued.delay.unwrap_or_else(|| "not_sent_yet".into())) }
}
