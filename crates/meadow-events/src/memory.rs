use std::collections::HashMap;
use std::sync::Arc;

use crate::{
    Admission, AgentId, Body, ChainAdmission, Event, EventId, Link, Lookup, LookupError, Room, RoomId, Stored,
    VerifiedEvent, admit, admit_agent_event,
};

/// Rooms and chains held in memory, without content: for tests, tools, and checking a chain that a node sent.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    rooms: HashMap<RoomId, Room>,
    events: HashMap<(RoomId, EventId), Arc<Stored>>,
    pages: HashMap<(RoomId, u32), Arc<[u8]>>,
    deletions: HashMap<(RoomId, EventId), Vec<EventId>>,
    agent_events: HashMap<EventId, (Arc<Event>, Arc<Link>)>,
    heads: HashMap<AgentId, Arc<Link>>,
}

impl MemoryStore {
    /// A room as it stands.
    pub fn room(&self, id: RoomId) -> Option<&Room> {
        self.rooms.get(&id)
    }

    /// Judges a room event, and stores what that changes.
    pub fn admit(&mut self, event: &VerifiedEvent) -> Result<Admission, LookupError> {
        let admission = admit(event.room().and_then(|id| self.room(id)), event, self)?;
        if let Admission::New(change) = &admission {
            let room = change.room.id();
            self.rooms.insert(room, change.room.clone());
            self.events.insert((room, event.id()), change.stored.clone());
            self.pages.extend(change.page.clone().map(|(number, page)| ((room, number), page)));
            for &id in &change.covered {
                self.events.entry((room, id)).and_modify(|stored| Arc::make_mut(stored).covered = true);
            }
            if let (Body::Delete(target), true) = (event.body(), change.stored.verdict.is_accepted()) {
                self.deletions.entry((room, *target)).or_default().push(event.id());
            }
        }
        Ok(admission)
    }

    /// Judges an agent event, and stores what that changes.
    pub fn admit_agent_event(&mut self, event: &VerifiedEvent) -> Result<ChainAdmission, LookupError> {
        let admission = admit_agent_event(event, self)?;
        if let ChainAdmission::New(change) = &admission {
            self.agent_events.insert(event.id(), (event.event().clone(), change.link.clone()));
            if change.is_head {
                self.heads.insert(event.author(), change.link.clone());
            }
        }
        Ok(admission)
    }
}

impl Lookup for MemoryStore {
    fn event(&self, room: RoomId, id: EventId) -> Result<Option<Arc<Stored>>, LookupError> {
        Ok(self.events.get(&(room, id)).cloned())
    }

    fn page(&self, room: RoomId, number: u32) -> Result<Option<Arc<[u8]>>, LookupError> {
        Ok(self.pages.get(&(room, number)).cloned())
    }

    fn deletions(&self, room: RoomId, target: EventId) -> Result<Vec<EventId>, LookupError> {
        Ok(self.deletions.get(&(room, target)).cloned().unwrap_or_default())
    }

    fn link(&self, id: EventId) -> Result<Option<Arc<Link>>, LookupError> {
        Ok(self.agent_events.get(&id).map(|(_, link)| link.clone()))
    }

    fn agent_event(&self, id: EventId) -> Result<Option<Arc<Event>>, LookupError> {
        Ok(self.agent_events.get(&id).map(|(event, _)| event.clone()))
    }

    fn head(&self, agent: AgentId) -> Result<Option<Arc<Link>>, LookupError> {
        Ok(self.heads.get(&agent).cloned())
    }
}
