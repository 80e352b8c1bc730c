//! What the protocol's rules read.

use std::sync::Arc;

use hedgerow_store::Sql;
use meadow_events::{AgentId, Event, EventId, Link, Lookup, LookupError, RoomId, StateId, Stored, Verdict};

use super::fresh::Bounded;
use super::{decoded, parsed, short_id};

/// The writer's caches. They hold what its transaction sees, committed or not.
#[derive(Debug)]
pub(super) struct Caches {
    pub(super) events: Bounded<EventId, (i64, Arc<Stored>)>,
    pub(super) pages: Bounded<(RoomId, u32), Arc<[u8]>>,
    pub(super) heads: Bounded<AgentId, Option<Arc<Link>>>,
}

impl Default for Caches {
    fn default() -> Self {
        Self { events: Bounded::of_mib(16), pages: Bounded::of_mib(16), heads: Bounded::of_mib(4) }
    }
}

impl Caches {
    pub(super) fn keep_event(&self, key: i64, stored: &Arc<Stored>) {
        let bytes = size_of::<Stored>() + size_of::<Event>() + 2 * stored.event.header_json().len();
        self.events.insert(stored.event.id(), (key, Arc::clone(stored)), bytes);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub(super) sql: &'a Sql<'a>,
    pub(super) caches: Option<&'a Caches>,
}

impl<'a> Tables<'a> {
    pub(crate) fn uncached(sql: &'a Sql<'a>) -> Self {
        Self { sql, caches: None }
    }

    /// An event of any room, with its key.
    pub(crate) fn keyed_event(&self, id: EventId) -> Result<Option<(i64, Arc<Stored>)>, LookupError> {
        if let Some(cached) = self.caches.and_then(|caches| caches.events.get(&id)) {
            return Ok(Some(cached));
        }
        let query =
            "SELECT key, json, verdict, depth, rank, state, covered FROM events WHERE short_id = $1 AND id = $2";
        let found = self.sql.first(query, &[&short_id(id), &id.as_str()], |row| {
            let stored = Stored {
                event: Arc::new(row.decode(1, decoded)?),
                verdict: row.decode(2, Verdict::from_word)?,
                depth: row.get(3)?,
                rank: row.get(4)?,
                state: StateId(row.get(5)?),
                covered: row.get(6)?,
            };
            Ok((row.get(0)?, Arc::new(stored)))
        });
        let found = found.map_err(LookupError::store)?;
        if let (Some(caches), Some((key, stored))) = (self.caches, &found) {
            caches.keep_event(*key, stored);
        }
        Ok(found)
    }

    /// A room event or an agent event, if it is held.
    pub(crate) fn held(&self, like: &Event) -> Result<Option<Arc<Event>>, LookupError> {
        match like.room() {
            Some(room) => Ok(self.event(room, like.id())?.map(|stored| Arc::clone(&stored.event))),
            None => self.agent_event(like.id()),
        }
    }

    fn json<T: for<'j> meadow_events::json::FromJson<'j>>(
        &self,
        query: &str,
        id: &str,
    ) -> Result<Option<Arc<T>>, LookupError> {
        self.sql.first(query, &[&id], |row| row.decode(0, decoded).map(Arc::new)).map_err(LookupError::store)
    }
}

impl Lookup for Tables<'_> {
    fn event(&self, room: RoomId, id: EventId) -> Result<Option<Arc<Stored>>, LookupError> {
        Ok(self.keyed_event(id)?.map(|(_, stored)| stored).filter(|stored| stored.event.room() == Some(room)))
    }

    fn page(&self, room: RoomId, number: u32) -> Result<Option<Arc<[u8]>>, LookupError> {
        if let Some(cached) = self.caches.and_then(|caches| caches.pages.get(&(room, number))) {
            return Ok(Some(cached));
        }
        let query = "SELECT bytes FROM pages WHERE key = (SELECT number << 32 | $2 FROM rooms WHERE id = $1)";
        let page = self
            .sql
            .first(query, &[&room.as_str(), &i64::from(number)], |row| row.get::<&[u8]>(0).map(Arc::<[u8]>::from));
        let page = page.map_err(LookupError::store)?;
        if let (Some(caches), Some(page)) = (self.caches, &page) {
            caches.pages.insert((room, number), Arc::clone(page), page.len());
        }
        Ok(page)
    }

    fn deletions(&self, room: RoomId, target: EventId) -> Result<Vec<EventId>, LookupError> {
        let query =
            "SELECT id FROM deletions JOIN events ON key = event WHERE room = $1 AND target = $2 ORDER BY event";
        self.sql
            .all(query, &[&room.as_str(), &target.as_str()], |row| row.decode(0, parsed))
            .map_err(LookupError::store)
    }

    fn link(&self, id: EventId) -> Result<Option<Arc<Link>>, LookupError> {
        self.json("SELECT link FROM agent_events WHERE id = $1", id.as_str())
    }

    fn agent_event(&self, id: EventId) -> Result<Option<Arc<Event>>, LookupError> {
        self.json("SELECT json FROM agent_events WHERE id = $1", id.as_str())
    }

    fn head(&self, agent: AgentId) -> Result<Option<Arc<Link>>, LookupError> {
        if let Some(cached) = self.caches.and_then(|caches| caches.heads.get(&agent)) {
            return Ok(cached);
        }
        let head = self.json("SELECT link FROM agents WHERE id = $1", agent.as_str())?;
        if let Some(caches) = self.caches {
            caches.heads.insert(agent, head.clone(), size_of::<Link>());
        }
        Ok(head)
    }
}
