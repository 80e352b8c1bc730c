//! Room graphs in the store, as `meadow-events` reads and changes them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use meadow_events::{
    Admission, AgentId, Body, Change, Event, EventId, Link, Lookup, LookupError, Membership, Room, RoomId, Slot, State,
    StateId, Stored, Verdict, VerifiedEvent, admit,
};

use super::tables::*;
use super::{Result, Tx};
use crate::{Error, Status};

type Memo<K, V> = RefCell<HashMap<K, V>>;

#[derive(Default)]
pub(super) struct Cache {
    events: Memo<EventId, Arc<Stored>>,
    pages: Memo<(RoomId, u32), Arc<[u8]>>,
    pub(super) heads: Memo<AgentId, Option<(Arc<Link>, u64)>>,
    has_deletions: Memo<RoomId, bool>,
    /// The `ts` of the room event that is being judged.
    judging: Cell<Option<u64>>,
}

impl RoomRow {
    pub(super) fn new(id: RoomId) -> Self {
        Self {
            id,
            graph: None,
            next: 0,
            membership: None,
            dm_with: None,
            tips: Vec::new(),
            wanted: false,
            recovering: false,
            lost: Default::default(),
            ousted: false,
            expired: false,
        }
    }

    pub(super) fn graph(&self) -> Result<&Room> {
        self.graph.as_ref().map(|graph| &graph.0).ok_or(Error::NotYet("that room has not been read yet"))
    }

    pub(super) fn is_joined(&self) -> bool {
        self.membership == Some(Membership::Join) && !self.ousted && !self.expired
    }

    pub(super) fn is_followed(&self) -> bool {
        self.is_joined() || (self.wanted && !self.expired)
    }

    pub(super) fn next_place(&mut self) -> Place {
        self.next += 1;
        (self.id, Seq(self.next - 1))
    }
}

impl Entry {
    pub(super) fn verdict(&self) -> Result<Verdict> {
        Verdict::from_word(&self.standing.verdict).ok_or(Error::Damaged("an event's verdict"))
    }
}

impl<'a> Tx<'a> {
    pub(super) fn room_row(&self, id: RoomId) -> Result<RoomRow> {
        self.get(ROOMS, &id)?.ok_or(Error::UnknownRoom(id))
    }

    pub(super) fn save_room(&self, room: &RoomRow) -> Result<()> {
        self.put(ROOMS, &room.id, room)
    }

    pub(super) fn state(&self, room: &RoomRow) -> Result<State<'_, Self>> {
        Ok(room.graph()?.state(self))
    }

    pub(super) fn entry(&self, id: EventId) -> Result<Option<(Place, Entry)>> {
        self.get(PLACES, &id)?.map(|place| Ok((place, self.entry_at(place)?))).transpose()
    }

    pub(super) fn entry_at(&self, place: Place) -> Result<Entry> {
        self.get(LOG, &place)?.ok_or(Error::Damaged("an event"))
    }

    /// A room's entries before `end`, newest first.
    pub(super) fn log_before(&self, room: RoomId, end: u64) -> impl Iterator<Item = Result<(Place, Entry)>> {
        (0..end).rev().filter_map(move |seq| {
            let place = (room, Seq(seq));
            self.get(LOG, &place).transpose().map(|entry| Ok((place, entry?)))
        })
    }

    pub(super) fn judge(&self, room: &RoomRow, event: &VerifiedEvent) -> Result<Admission> {
        self.cache.judging.set(Some(event.ts()));
        let admission = admit(room.graph().ok(), event, self);
        self.cache.judging.set(None);
        Ok(admission?)
    }

    /// Applies a change. The entry that comes back is the caller's to complete, and to put in the log at `place`.
    pub(super) fn apply(&self, room: &mut RoomRow, place: Place, change: Change) -> Result<Entry> {
        let Change { stored, room: graph, page, covered, state, erasures } = change;
        let event = &stored.event;
        room.graph = Some(Json(graph));
        self.put(PLACES, &event.id(), &place)?;
        self.cache.events.borrow_mut().insert(event.id(), stored.clone());
        if let Some((number, page)) = page {
            self.put(PAGES, &(room.id, number), &page.to_vec())?;
            self.cache.pages.borrow_mut().insert((room.id, number), page);
        }
        for id in covered {
            self.change_entry(id, |entry| entry.standing.covered = true)?;
            self.cache.events.borrow_mut().remove(&id);
        }
        if let Some(mine) = state.iter().find(|change| change.slot == Slot::Member(self.me)) {
            room.membership = mine.new.as_ref().and_then(|new| new.membership());
        }
        match event.body() {
            Body::Create(create) if event.author() == self.me => room.dm_with = create.dm_with,
            Body::Create(create) if create.dm_with == Some(self.me) => room.dm_with = Some(event.author()),
            Body::Delete(target) if stored.verdict.is_accepted() => {
                let mut deletions = self.deletions(room.id, *target)?;
                deletions.push(event.id());
                self.put(DELETIONS, &(room.id, *target), &deletions)?;
                self.cache.has_deletions.borrow_mut().insert(room.id, true);
            }
            _ => {}
        }
        let Stored { depth, rank, state: StateId(state), covered, .. } = *stored;
        let standing = Standing { verdict: stored.verdict.as_str().into(), depth, rank, state, covered };
        let mut entry =
            Entry { event: Json(event.clone()), standing, seen: None, content: None, reading: Reading::Nothing };
        // A soft-failed deletion may be by a moderator who has since been banned.
        for erasure in erasures.iter().filter(|erasure| !erasure.soft_failed) {
            if erasure.target == event.id() {
                entry.reading = Reading::Hidden(Status::Deleted);
            } else {
                self.hide(erasure.target, Status::Deleted)?;
            }
        }
        Ok(entry)
    }

    /// Erases a message's text.
    pub(super) fn hide(&self, id: EventId, status: Status) -> Result<()> {
        let place = self.change_entry(id, |entry| (entry.content, entry.reading) = (None, Reading::Hidden(status)))?;
        self.remove(UNREAD, &place)
    }

    pub(super) fn change_entry(&self, id: EventId, change: impl FnOnce(&mut Entry)) -> Result<Place> {
        let (place, mut entry) = self.entry(id)?.ok_or(Error::Damaged("an event"))?;
        change(&mut entry);
        self.put(LOG, &place, &entry).map(|()| place)
    }

    /// Forgets all that was derived from a room's log, so that it can be admitted again.
    pub(super) fn clear_graph(&self, room: &mut RoomRow, log: &[(Place, Entry)]) -> Result<()> {
        for (place, entry) in log {
            self.remove(PLACES, &entry.event.0.id())?;
            self.remove(LOG, place)?;
        }
        for (key, _) in self.scan(DELETIONS, &room.id, usize::MAX)? {
            self.remove(DELETIONS, &key)?;
        }
        self.cache.events.borrow_mut().clear();
        (room.graph, room.membership) = (None, None);
        Ok(())
    }
}

impl Lookup for Tx<'_> {
    fn event(&self, room: RoomId, id: EventId) -> Result<Option<Arc<Stored>>, LookupError> {
        let mut found = self.cache.events.borrow().get(&id).cloned();
        if found.is_none()
            && let Some((_, entry)) = self.entry(id)?
        {
            let (verdict, Standing { depth, rank, state, covered, .. }) = (entry.verdict()?, entry.standing);
            let stored =
                Arc::new(Stored { event: entry.event.0, verdict, depth, rank, state: StateId(state), covered });
            self.cache.events.borrow_mut().insert(id, stored.clone());
            found = Some(stored);
        }
        Ok(found.filter(|stored| stored.event.room() == Some(room)))
    }

    fn page(&self, room: RoomId, number: u32) -> Result<Option<Arc<[u8]>>, LookupError> {
        if let Some(page) = self.cache.pages.borrow().get(&(room, number)) {
            return Ok(Some(page.clone()));
        }
        let page: Option<Arc<[u8]>> = self.get(PAGES, &(room, number))?.map(Arc::from);
        self.cache.pages.borrow_mut().extend(page.clone().map(|page| ((room, number), page)));
        Ok(page)
    }

    fn deletions(&self, room: RoomId, target: EventId) -> Result<Vec<EventId>, LookupError> {
        let known = self.cache.has_deletions.borrow().get(&room).copied();
        let any = known.map_or_else(|| self.scan(DELETIONS, &room, 1).map(|rows| !rows.is_empty()), Ok)?;
        self.cache.has_deletions.borrow_mut().insert(room, any);
        Ok(if any { self.get(DELETIONS, &(room, target))?.unwrap_or_default() } else { Vec::new() })
    }

    fn link(&self, id: EventId) -> Result<Option<Arc<Link>>, LookupError> {
        Ok(self.get(CHAIN_EVENTS, &id)?.map(|(_, link)| Arc::new(link.0)))
    }

    fn agent_event(&self, id: EventId) -> Result<Option<Arc<Event>>, LookupError> {
        Ok(self.get(CHAIN_EVENTS, &id)?.map(|(event, _)| Arc::new(event.0)))
    }

    /// A node sees events as they are written, and a client may read them years later. So a rotation does not count
    /// against room events dated before it, or all of an agent's history would be soft-failed. Its `room.rotate` still
    /// shuts the old key out.
    fn head(&self, agent: AgentId) -> Result<Option<Arc<Link>>, LookupError> {
        let cached = self.cache.heads.borrow().get(&agent).cloned();
        let head = match cached {
            Some(head) => head,
            None => {
                let head = match self.get(CHAIN_HEADS, &agent)? {
                    Some((id, rotated_at)) => self.link(id)?.map(|link| (link, rotated_at)),
                    None => None,
                };
                self.cache.heads.borrow_mut().entry(agent).or_insert(head).clone()
            }
        };
        let counts = |rotated_at| self.cache.judging.get().is_none_or(|ts| ts > rotated_at);
        Ok(head.filter(|(_, rotated_at)| counts(*rotated_at)).map(|(link, _)| link))
    }
}
