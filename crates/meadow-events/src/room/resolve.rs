//! State resolution. It reads the events in dispute and those of their auth ancestors that can matter, and no others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use super::authorize::Grounds;
use super::history::History;
use super::{Slot, StateId, Stored};
use crate::{Body, EventId, Lookup, LookupError, Membership};

type Events = HashMap<EventId, Arc<Stored>>;
type Working = BTreeMap<Slot, Arc<Stored>>;

impl<L: Lookup> History<'_, L> {
    /// Resolves different states all at once.
    pub(super) fn resolve(&mut self, states: &[StateId]) -> Result<StateId, LookupError> {
        let Some((&base, others)) = states.split_last() else { return Ok(StateId::EMPTY) };
        let (mut disputed, mut conflicted, mut contested) = (BTreeSet::new(), HashSet::new(), HashSet::new());
        for &other in others {
            for (slot, occupants) in self.difference(base, other, |id| _ = contested.insert(id))? {
                disputed.insert(slot);
                conflicted.extend(occupants.into_iter().flatten());
            }
        }
        if disputed.is_empty() {
            return Ok(base);
        }
        let conflicted = self.load(conflicted)?;
        let mut contested = self.load(contested)?;
        contested.extend(self.conflicted_subgraph(&conflicted)?);

        let lowest = contested.values().map(|stored| stored.rank).min().unwrap_or(0);
        let powers = contested.values().filter(|stored| is_power_event(stored));
        let under_powers = self.with_ancestors(powers.cloned().collect(), lowest)?;
        let (first, second): (Events, Events) =
            contested.into_iter().partition(|(id, _)| under_powers.contains_key(id));

        let mut working = Working::new();
        for stored in self.by_power(&first)? {
            self.replay(stored, &mut working)?;
        }
        let agreed = |slot| if disputed.contains(&slot) { Ok(None) } else { self.occupant(base, slot) };
        let mainline =
            working.get(&Slot::Power).map_or_else(|| agreed(Slot::Power), |power| Ok(Some(power.clone())))?;
        for stored in self.by_mainline(mainline, &second)? {
            self.replay(stored, &mut working)?;
        }

        let mut slots: BTreeMap<_, _> = disputed.iter().map(|&slot| (slot, None)).collect();
        for (slot, stored) in working {
            if agreed(slot)?.is_none() {
                slots.insert(slot, Some(stored.event.id()));
            }
        }
        self.with(base, slots)
    }

    fn load(&self, ids: HashSet<EventId>) -> Result<Events, LookupError> {
        ids.into_iter().map(|id| Ok((id, self.event(id)?))).collect()
    }

    /// `waiting` and their auth ancestors, at least down to the rank `lowest`.
    fn with_ancestors(&self, mut waiting: Vec<Arc<Stored>>, lowest: u64) -> Result<Events, LookupError> {
        let mut found: Events = waiting.iter().map(|stored| (stored.event.id(), stored.clone())).collect();
        while let Some(stored) = waiting.pop() {
            for &id in stored.event.auth().iter().filter(|_| stored.rank > lowest) {
                if let std::collections::hash_map::Entry::Vacant(entry) = found.entry(id) {
                    waiting.push(entry.insert(self.event(id)?).clone());
                }
            }
        }
        Ok(found)
    }

    /// The conflicted events, and those on an auth path from one to another.
    fn conflicted_subgraph(&self, conflicted: &Events) -> Result<Events, LookupError> {
        let lowest = conflicted.values().map(|stored| stored.rank).min().unwrap_or(0);
        let mut ancestry =
            Vec::from_iter(self.with_ancestors(conflicted.values().cloned().collect(), lowest)?.into_values());
        ancestry.sort_unstable_by_key(|stored| stored.rank);
        let mut subgraph = conflicted.clone();
        for stored in ancestry {
            if stored.event.auth().iter().any(|id| subgraph.contains_key(id)) {
                subgraph.insert(stored.event.id(), stored);
            }
        }
        Ok(subgraph)
    }

    /// Each event after those that it cites; then the highest level, the earliest and the lowest id first.
    fn by_power<'e>(&self, events: &'e Events) -> Result<Vec<&'e Arc<Stored>>, LookupError> {
        let (mut ready, mut blocked, mut cited_by) = (BinaryHeap::new(), HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (&id, stored) in events {
            let level = self.grounds_in(stored, &Working::new())?.table().level(&stored.event.author());
            let priority = (level, Reverse(stored.event.ts()), Reverse(id));
            let cited = stored.event.auth().iter().filter(|cited| events.contains_key(cited));
            match cited.inspect(|&&cited| cited_by.entry(cited).or_default().push(id)).count() {
                0 => ready.push(priority),
                count => _ = blocked.insert(id, (count, priority)),
            }
        }
        let mut order = Vec::with_capacity(events.len());
        while let Some((_, _, Reverse(id))) = ready.pop() {
            order.extend(events.get(&id));
            for follower in cited_by.remove(&id).unwrap_or_default() {
                if let Some((count, priority)) = blocked.get_mut(&follower) {
                    *count -= 1;
                    ready.extend((*count == 0).then_some(*priority));
                }
            }
        }
        Ok(order)
    }

    /// By position on the mainline from `tip`, then time, then id. Ranks rise along it, so they serve as positions.
    fn by_mainline<'e>(
        &self,
        mut tip: Option<Arc<Stored>>,
        events: &'e Events,
    ) -> Result<Vec<&'e Arc<Stored>>, LookupError> {
        let mut positions = HashMap::new();
        let mut order = Vec::with_capacity(events.len());
        for (&id, stored) in events {
            let (mut passed, mut next) = (Vec::new(), self.cited_power(stored)?);
            let position = loop {
                let Some(power) = next else { break 0 };
                // The mainline is unrolled only as far down as it is needed.
                while let Some(on_mainline) = tip.take_if(|tip| tip.rank >= power.rank) {
                    positions.insert(on_mainline.event.id(), on_mainline.rank);
                    tip = self.cited_power(&on_mainline)?;
                }
                if let Some(&position) = positions.get(&power.event.id()) {
                    break position;
                }
                passed.push(power.event.id());
                next = self.cited_power(&power)?;
            };
            positions.extend(passed.into_iter().map(|id| (id, position)));
            order.push(((position, stored.event.ts(), id), stored));
        }
        order.sort_unstable_by_key(|(place, _)| *place);
        Ok(order.into_iter().map(|(_, stored)| stored).collect())
    }

    fn cited_power(&self, stored: &Stored) -> Result<Option<Arc<Stored>>, LookupError> {
        Ok(self.cited(stored)?.into_iter().find(|cited| Slot::of(&cited.event) == Some(Slot::Power)))
    }

    fn cited(&self, stored: &Stored) -> Result<Vec<Arc<Stored>>, LookupError> {
        stored.event.auth().iter().map(|&id| self.event(id)).collect()
    }

    /// The working state, with the event's own `auth` where that is empty.
    fn grounds_in(&self, stored: &Stored, working: &Working) -> Result<Grounds, LookupError> {
        let cited = self.cited(stored)?;
        Grounds::gather(Slot::read_by(stored.event.author(), stored.event.body()), |slot| {
            Ok(working.get(&slot).or_else(|| cited.iter().find(|cited| Slot::of(&cited.event) == Some(slot))).cloned())
        })
    }

    fn replay(&self, stored: &Arc<Stored>, working: &mut Working) -> Result<(), LookupError> {
        if self.grounds_in(stored, working)?.allow(&stored.event, self.lookup)?.is_ok() {
            working.extend(Slot::of(&stored.event).map(|slot| (slot, stored.clone())));
        }
        Ok(())
    }
}

/// Whether it can take something away from someone else.
fn is_power_event(stored: &Stored) -> bool {
    match stored.event.body() {
        Body::Power(_) => true,
        Body::Member(member) => {
            matches!(member.membership, Membership::Leave | Membership::Ban) && member.target != stored.event.author()
        }
        _ => false,
    }
}
