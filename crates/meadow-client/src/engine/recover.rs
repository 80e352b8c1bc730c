//! When a node and our graph disagree: it has lost events, or refused ours.

use std::collections::HashSet;

use meadow_events::json::ToJson;
use meadow_events::{Admission, Body, EventId, Reason, RoomId, Text, Unverified};

use super::tables::*;
use super::{Destination, Result, Tx};
use crate::{Error, Notice, Post};

impl Tx<'_> {
    /// Our accepted events that are neither among `heads` nor their ancestors, oldest first. It is `None` if finding
    /// them takes more than `steps`.
    pub(super) fn uncovered(&self, room: &RoomRow, heads: &[EventId], steps: usize) -> Result<Option<Vec<Entry>>> {
        let mut covered: HashSet<_> = heads.iter().copied().collect();
        let mut doubtful: HashSet<_> = room.graph()?.heads().filter(|head| !covered.contains(head)).collect();
        let (mut found, mut log) = (Vec::new(), self.log_before(room.id, room.next).take(steps));
        // Children come first, so whether an event is covered is settled by the time that it is reached.
        while !doubtful.is_empty() {
            let Some((_, entry)) = log.next().transpose()? else { return Ok(None) };
            let (id, parents) = (entry.event.0.id(), entry.event.0.parents());
            if covered.remove(&id) {
                covered.extend(parents);
                parents.iter().for_each(|parent| _ = doubtful.remove(parent));
            } else if doubtful.remove(&id) {
                doubtful.extend(parents.iter().filter(|parent| !covered.contains(parent)));
                found.push(entry);
            }
        }
        found.reverse();
        Ok(Some(found))
    }

    /// Queues again those of our events that a node with these `heads` lacks, and notes what only others can restore.
    pub(super) fn recover(&self, room: &mut RoomRow, heads: &[EventId]) -> Result<()> {
        let mut resent = 0;
        room.lost.clear();
        for entry in self.uncovered(room, heads, usize::MAX)?.unwrap_or_default() {
            let event = &entry.event.0;
            if event.author() != self.me || event.parents().iter().any(|parent| room.lost.contains(parent)) {
                room.lost.insert(event.id());
            }
            if event.author() == self.me {
                resent += usize::from(self.requeue(event.id())?);
            }
        }
        if !room.lost.is_empty() {
            // Its share may be among what waits.
            self.remove(OUTBOUND, &room.id)?;
        }
        if resent > 0 {
            self.want_chain(self.me)?;
            self.tell(Notice::Resending { room: room.id, events: resent });
        }
        Ok(())
    }

    /// Puts one of our held events back in the outbox, as it was signed. Says whether it was not there.
    pub(super) fn requeue(&self, id: EventId) -> Result<bool> {
        let (Some((place, entry)), None) = (self.entry(id)?, self.queued(id)?) else { return Ok(false) };
        let mut json = entry.event.0.to_json();
        if let Some(content) = &entry.content {
            json.insert_str(json.len() - 1, &format!(r#","content":{}"#, Text::from(content.as_str()).to_json()));
        }
        self.enqueue((Some(place.0), place.1), &entry.event.0, json).map(|()| true)
    }

    /// Takes a refused event out of the outbox and the graph, with all of ours that builds on it.
    pub(super) fn withdraw(&self, id: RoomId, refused: EventId, reason: &str) -> Result<()> {
        let (mut room, mut gone, mut unsent) = (self.room_row(id)?, HashSet::new(), Vec::new());
        room.expired |= reason == Reason::RoomExpired.as_str();
        let (mut failed, is_dead_dm) = (HashSet::from([refused]), self.is_dead_dm(&room)?);
        for queued in self.queued_in(id)? {
            if !(room.expired || queued.id == refused || queued.parents.iter().any(|parent| failed.contains(parent))) {
                continue;
            }
            failed.insert(queued.id);
            match self.entry(queued.id)? {
                // A node accepted it once, so it stays in our history whatever this one says.
                Some((_, entry)) if entry.seen.is_some() => {
                    room.lost.insert(queued.id);
                    self.dequeue(queued.id)?;
                }
                Some((_, Entry { reading: Reading::Shown(body, _), .. })) if is_dead_dm => {
                    gone.insert(queued.id);
                    unsent.push((queued.id, body));
                }
                // A share for a message that moves is nobody's loss.
                Some((_, entry)) if is_dead_dm && matches!(entry.event.0.body(), Body::Keys(_)) => {
                    gone.insert(queued.id);
                    self.dequeue(queued.id)?;
                }
                held => {
                    gone.extend(held.map(|_| queued.id));
                    self.refuse(queued.id, Some(id), reason)?;
                }
            }
        }
        self.remove(OUTBOUND, &id)?;
        if !gone.is_empty() {
            self.rebuild(&mut room, &gone)?;
        }
        self.save_room(&room)?;

        for (old, body) in unsent {
            let (text, _, report) = body.parts();
            let post = Post { report, ..Post::new(text) };
            match room.dm_with.map(|agent| self.post(Destination::Dm(agent), &post, false)) {
                Some(Ok(Some(new))) => self.dequeue(old).and_then(|()| self.put(FATES, &old, &Fate::Moved(new)))?,
                Some(Err(error @ (Error::Store(_) | Error::Damaged(_)))) => return Err(error),
                _ => self.refuse(old, Some(id), reason)?,
            }
        }
        Ok(())
    }

    /// Admits a room's log again, without some events. It takes time in proportion to the room, and is rare.
    fn rebuild(&self, room: &mut RoomRow, without: &HashSet<EventId>) -> Result<()> {
        let log = self.scan(LOG, &room.id, usize::MAX)?;
        self.clear_graph(room, &log)?;
        for (place, old) in log {
            let event = Unverified::parse(old.event.0.to_json().as_bytes())
                .and_then(|event| event.verify_as_copy_of(&old.event.0));
            let event = event.map_err(|_| Error::Damaged("an event"))?;
            match self.judge(room, &event)? {
                Admission::New(mut change) if !without.contains(&event.id()) => {
                    // Whether it was soft-failed was settled when it arrived.
                    change.erasures.clear();
                    let standing = Standing {
                        verdict: old.standing.verdict.clone(),
                        ..self.apply(room, place, *change)?.standing
                    };
                    self.put(LOG, &place, &Entry { standing, ..old })?;
                }
                _ => {
                    room.tips.retain(|(tip, _)| *tip != event.id());
                    self.remove(UNREAD, &place)?;
                }
            }
        }
        Ok(())
    }
}
