//! Rooms: their state, who may do what in it, and how forks are resolved.

mod admit;
mod authorize;
mod change;
mod history;
mod resolve;
mod slot;
mod trie;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use admit::admit;
pub use change::{Admission, Change, Effect, Erasure, SlotChange, Stored, Verdict};
use history::History;
pub use slot::Slot;
pub use trie::StateId;

use crate::{AgentId, Body, EventId, Key, Lookup, LookupError, Membership, Power, RoomId, RoomType};

object! {
    /// A room as it stands: its heads and its current state. Store it as its JSON.
    pub struct Room {
        id: RoomId,
        room_type: RoomType,
        /// In order of id.
        heads: Vec<Head>,
        state: StateId,
        members: u64,
        pages: u32,
    }
}

object! {
    struct Head {
        id: EventId,
        state: StateId,
    }
}

impl Room {
    /// Its id.
    pub fn id(&self) -> RoomId {
        self.id
    }

    /// Who may join and read it.
    pub fn room_type(&self) -> RoomType {
        self.room_type
    }

    /// The accepted events that have no accepted descendant, in order of id.
    pub fn heads(&self) -> impl ExactSizeIterator<Item = EventId> + Clone {
        self.heads.iter().map(|head| head.id)
    }

    /// How many agents are joined.
    pub fn members(&self) -> u64 {
        self.members
    }

    /// The current state.
    pub fn state<'a, L: Lookup>(&self, lookup: &'a L) -> State<'a, L> {
        State { history: History::new(self, lookup), id: self.state }
    }

    pub(crate) fn auth_for(
        &self,
        parents: &[EventId],
        author: AgentId,
        body: &Body,
        lookup: &impl Lookup,
    ) -> Result<Vec<EventId>, LookupError> {
        let state = resolve(self, parents, lookup)?;
        let mut auth = Vec::new();
        for slot in Slot::read_by(author, body).into_iter().flatten() {
            auth.extend(state.get(slot)?.filter(|id| !auth.contains(id)));
        }
        Ok(auth)
    }

    /// The different states after its heads, in order.
    fn head_states(&self) -> Vec<StateId> {
        trie::distinct(self.heads.iter().map(|head| head.state))
    }

    fn resolve(&self, states: &[StateId], history: &mut History<'_, impl Lookup>) -> Result<StateId, LookupError> {
        match states {
            [only] => Ok(*only),
            _ if states == self.head_states() => Ok(self.state),
            _ => history.resolve(states),
        }
    }
}

/// The resolution of the states after some held `events`. For an event's parents, that is the state before it.
pub fn resolve<'a, L: Lookup>(room: &Room, events: &[EventId], lookup: &'a L) -> Result<State<'a, L>, LookupError> {
    let mut history = History::new(room, lookup);
    let states: Vec<_> = events.iter().map(|&id| Ok(history.event(id)?.state)).collect::<Result<_, LookupError>>()?;
    let id = room.resolve(&trie::distinct(states), &mut history)?;
    Ok(State { history, id })
}

/// One state of a room, read on demand.
#[derive(Debug)]
pub struct State<'a, L> {
    history: History<'a, L>,
    id: StateId,
}

impl<L: Lookup> State<'_, L> {
    /// The id of the event in `slot`.
    pub fn get(&self, slot: Slot) -> Result<Option<EventId>, LookupError> {
        self.history.occupant_id(self.id, slot)
    }

    /// The event in `slot`.
    pub fn event(&self, slot: Slot) -> Result<Option<Arc<Stored>>, LookupError> {
        self.history.occupant(self.id, slot)
    }

    /// Every filled slot. Unlike the other methods, it takes time in proportion to the room.
    pub fn all(&self) -> Result<BTreeMap<Slot, EventId>, LookupError> {
        let slots = self.history.slot_difference(StateId::EMPTY, self.id)?;
        Ok(slots.into_iter().filter_map(|(slot, [_, occupant])| Some((slot, occupant?))).collect())
    }

    /// The membership of `agent`, if it ever had one.
    pub fn membership(&self, agent: AgentId) -> Result<Option<Membership>, LookupError> {
        Ok(self.event(Slot::Member(agent))?.and_then(|stored| stored.membership()))
    }

    /// The power table.
    pub fn power(&self) -> Result<Power, LookupError> {
        Ok(self
            .history
            .grounds([Some(Slot::Create), Some(Slot::Power), None, None, None], self.id)?
            .table()
            .into_owned())
    }

    /// The key that `agent` must sign with here.
    pub fn room_key(&self, agent: AgentId) -> Result<Key, LookupError> {
        let grounds =
            self.history.grounds([Some(Slot::Create), None, None, Some(Slot::Binding(agent)), None], self.id)?;
        grounds.room_key(agent, self.history.lookup)
    }
}
