//! States, as tries. Beside its slots, a state counts the references to each event of its closure (its events and
//! their auth ancestors), so that the auth difference of two states is read off without walking either.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::authorize::Grounds;
use super::trie::{Key, Trie, Value};
use super::{Room, Slot, StateId, Stored};
use crate::{AgentId, EventId, Lookup, LookupError, RoomId};

/// The first byte of a key. They differ in their top bits, which the trie reads first.
const SINGLE: u8 = 0x00;
const MEMBER: u8 = 0x40;
const BINDING: u8 = 0x80;
const REFERENCES: u8 = 0xc0;

/// A slot's occupant in two states.
pub(super) type Occupants = (Slot, [Option<EventId>; 2]);

/// One room's stored events and states, with those that the current admission adds.
#[derive(Debug)]
pub(super) struct History<'a, L> {
    pub(super) lookup: &'a L,
    room: RoomId,
    create: EventId,
    pub(super) trie: Trie<'a, L>,
    pub(super) arriving: Option<Arc<Stored>>,
}

fn key(tag: u8, rest: [u8; 32]) -> Key {
    std::array::from_fn(|index| if index == 0 { tag } else { rest[index - 1] })
}

fn slot_key(slot: Slot) -> Key {
    match slot {
        Slot::Create => key(SINGLE, [0; 32]),
        Slot::Power => key(SINGLE | 0x10, [0; 32]),
        Slot::Meta => key(SINGLE | 0x20, [0; 32]),
        Slot::Member(agent) => key(MEMBER, agent.to_bytes()),
        Slot::Binding(agent) => key(BINDING, agent.to_bytes()),
    }
}

fn slot_of(key: &Key) -> Option<Slot> {
    let [tag, rest @ ..] = key;
    match *tag {
        MEMBER => Some(Slot::Member(AgentId::from_bytes(rest))),
        BINDING => Some(Slot::Binding(AgentId::from_bytes(rest))),
        _ => [Slot::Create, Slot::Power, Slot::Meta].into_iter().find(|&slot| slot_key(slot) == *key),
    }
}

fn count_of(value: Value) -> u64 {
    u64::from_le_bytes(value.as_chunks().0[0])
}

fn value_of(count: u64) -> Option<Value> {
    let mut value = [0; 32];
    value[..8].copy_from_slice(&count.to_le_bytes());
    (count > 0).then_some(value)
}

impl<'a, L: Lookup> History<'a, L> {
    pub(super) fn new(room: &Room, lookup: &'a L) -> Self {
        let trie = Trie::new(room.id, room.pages, lookup);
        Self { lookup, room: room.id, create: room.id.create_event(), trie, arriving: None }
    }

    /// An event that must be held.
    pub(super) fn event(&self, id: EventId) -> Result<Arc<Stored>, LookupError> {
        match &self.arriving {
            Some(arriving) if arriving.event.id() == id => Ok(Arc::clone(arriving)),
            _ => self.lookup.event(self.room, id)?.ok_or(LookupError::Damaged("an event of a room")),
        }
    }

    pub(super) fn occupant_id(&self, state: StateId, slot: Slot) -> Result<Option<EventId>, LookupError> {
        if slot == Slot::Create && state != StateId::EMPTY {
            return Ok(Some(self.create));
        }
        Ok(self.trie.get(state, &slot_key(slot))?.map(|id| EventId::from_bytes(&id)))
    }

    pub(super) fn occupant(&self, state: StateId, slot: Slot) -> Result<Option<Arc<Stored>>, LookupError> {
        self.occupant_id(state, slot)?.map(|id| self.event(id)).transpose()
    }

    pub(super) fn grounds(&self, slots: [Option<Slot>; 5], state: StateId) -> Result<Grounds, LookupError> {
        Grounds::gather(slots, |slot| self.occupant(state, slot))
    }

    pub(super) fn slot_difference(&self, old: StateId, new: StateId) -> Result<Vec<Occupants>, LookupError> {
        self.difference(old, new, |_| {})
    }

    /// The slots that differ. `in_one_closure` is told of each event that only one of the closures has.
    pub(super) fn difference(
        &self,
        old: StateId,
        new: StateId,
        mut in_one_closure: impl FnMut(EventId),
    ) -> Result<Vec<Occupants>, LookupError> {
        let mut slots = Vec::new();
        self.trie.diff([old, new], &mut |key, values| match key {
            [REFERENCES, id @ ..] if values.contains(&None) => in_one_closure(EventId::from_bytes(id)),
            [REFERENCES, ..] => {}
            _ => slots.extend(slot_of(key).map(|slot| (slot, values.map(|id| id.as_ref().map(EventId::from_bytes))))),
        })?;
        Ok(slots)
    }

    /// The state `base` with these slots filled or emptied.
    pub(super) fn with(
        &mut self,
        base: StateId,
        slots: impl IntoIterator<Item = (Slot, Option<EventId>)>,
    ) -> Result<StateId, LookupError> {
        let (mut changes, mut gained, mut lost) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (slot, new) in slots {
            let old = self.occupant_id(base, slot)?;
            if old != new {
                changes.insert(slot_key(slot), new.map(|id| id.to_bytes()));
                gained.extend(new);
                lost.extend(old);
            }
        }
        // Gains go first, so that an ancestor that stays in the closure is never walked.
        for (mut waiting, gaining) in [(gained, true), (lost, false)] {
            while let Some(id) = waiting.pop() {
                // It is in every closure, so it needs no count.
                if id == self.create {
                    continue;
                }
                let key = key(REFERENCES, id.to_bytes());
                let old = changes
                    .get(&key)
                    .map_or_else(|| self.trie.get(base, &key), |&value| Ok(value))?
                    .map_or(0, count_of);
                let new = if gaining { old + 1 } else { old.saturating_sub(1) };
                changes.insert(key, value_of(new));
                if old == 0 || new == 0 {
                    waiting.extend(self.event(id)?.event.auth());
                }
            }
        }
        self.trie.update(base, &Vec::from_iter(changes))
    }
}
