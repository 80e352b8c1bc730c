use std::collections::HashSet;
use std::sync::Arc;

use super::authorize::{Grounds, Ruling, check_chain};
use super::history::History;
use super::{Admission, Change, Effect, Erasure, Head, Room, Slot, SlotChange, StateId, Stored, Verdict, trie};
use crate::{Body, Event, EventId, Lookup, LookupError, Membership, Reason, Threshold, VerifiedEvent};

/// Judges a room event. `room` is the event's room as it stands, if it is held.
///
/// It changes nothing: what is to be stored comes back as a [`Change`]. An agent event is discarded as malformed.
pub fn admit(room: Option<&Room>, event: &VerifiedEvent, lookup: &impl Lookup) -> Result<Admission, LookupError> {
    let Some(id) = event.room() else { return Ok(Admission::Discarded(Reason::Malformed)) };
    let founded;
    let room = match (room.filter(|room| room.id == id), event.body()) {
        (Some(room), _) => match lookup.event(id, event.id())? {
            Some(held) => return Ok(Admission::Held(held.verdict)),
            None => room,
        },
        (None, Body::Create(create)) => {
            let room_type = create.room_type;
            founded = Room { id, room_type, heads: Vec::new(), state: StateId::EMPTY, members: 0, pages: 0 };
            &founded
        }
        (None, _) => return Ok(Admission::UnknownRoom),
    };

    let mut missing = Vec::new();
    let parents = fetch(room, event.parents(), &mut missing, lookup)?;
    let auth = fetch(room, event.auth(), &mut missing, lookup)?;
    if let Some(chain) = event.body().chain()
        && lookup.link(chain)?.is_none()
    {
        missing.push(chain);
    }
    if !missing.is_empty() {
        return Ok(Admission::Pending(missing));
    }

    let mut history = History::new(room, lookup);
    let before = room.resolve(&trie::distinct(parents.iter().map(|parent| parent.state)), &mut history)?;
    let is_create = parents.is_empty();
    let ruling = if is_create { check_chain(event, lookup)? } else { judge(event, &auth, before, &history)? };
    let verdict = match ruling {
        Err(reason) if is_create => return Ok(Admission::Discarded(reason)),
        Err(reason) => Verdict::Rejected(reason),
        Ok(()) if lookup.head(event.author())?.is_some_and(|head| head.key != event.signing_key()) => {
            Verdict::SoftFailed
        }
        Ok(()) if room.state != before && history.allow(event, room.state)?.is_err() => Verdict::SoftFailed,
        Ok(()) => Verdict::Accepted,
    };
    let mut stored = Stored {
        event: event.event().clone(),
        verdict,
        depth: 1 + parents.iter().map(|parent| parent.depth).max().unwrap_or(0),
        rank: 1 + auth.iter().map(|cited| cited.rank).max().unwrap_or(0),
        state: before,
        covered: false,
    };
    if let Some(slot) = Slot::of(event).filter(|_| verdict.is_accepted()) {
        history.arriving = Some(Arc::new(stored.clone()));
        stored.state = history.with(before, [(slot, Some(event.id()))])?;
    }
    let stored = Arc::new(stored);
    history.arriving = Some(stored.clone());

    let erasures = history.erasures(room, &stored)?;
    let mut change =
        Change { stored, room: room.clone(), page: None, covered: Vec::new(), state: Vec::new(), erasures };
    if verdict.is_accepted() {
        history.advance(room, parents, &mut change)?;
    }
    change.page = history.trie.into_page();
    change.room.pages += u32::from(change.page.is_some());
    Ok(Admission::New(Box::new(change)))
}

fn fetch(
    room: &Room,
    ids: &[EventId],
    missing: &mut Vec<EventId>,
    lookup: &impl Lookup,
) -> Result<Vec<Arc<Stored>>, LookupError> {
    let mut held = Vec::with_capacity(ids.len());
    for &id in ids {
        match lookup.event(room.id, id)? {
            Some(stored) => held.push(stored),
            None if missing.contains(&id) => {}
            None => missing.push(id),
        }
    }
    Ok(held)
}

/// Whether the event is allowed both by what it cites and by the state before it.
fn judge(
    event: &Event,
    auth: &[Arc<Stored>],
    before: StateId,
    history: &History<'_, impl Lookup>,
) -> Result<Ruling, LookupError> {
    let slots = Slot::read_by(event.author(), event.body());
    let cited: Vec<_> =
        auth.iter().map(|cited| Slot::of(&cited.event).filter(|_| cited.verdict.is_accepted())).collect();
    let fit = cited.iter().all(|slot| slot.is_some() && slots.contains(slot));
    if !(fit && crate::json::distinct(&cited) && cited.contains(&Some(Slot::Create))) {
        return Ok(Err(Reason::AuthEventsInvalid));
    }
    let by_auth =
        Grounds::gather(slots, |slot| Ok(cited.iter().position(|&own| own == Some(slot)).map(|at| auth[at].clone())))?;
    match by_auth.allow(event, history.lookup)? {
        Ok(()) => history.allow(event, before),
        refusal => Ok(refusal),
    }
}

impl<L: Lookup> History<'_, L> {
    fn allow(&self, event: &Event, state: StateId) -> Result<Ruling, LookupError> {
        self.grounds(Slot::read_by(event.author(), event.body()), state)?.allow(event, self.lookup)
    }

    /// Makes the accepted event a head in place of its ancestors, and follows that through to the current state.
    fn advance(&mut self, old: &Room, mut waiting: Vec<Arc<Stored>>, change: &mut Change) -> Result<(), LookupError> {
        let (heads, mut visited) = (&mut change.room.heads, HashSet::new());
        while let Some(ancestor) = waiting.pop() {
            let id = ancestor.event.id();
            if ancestor.verdict.is_accepted() {
                heads.retain(|head| head.id != id);
            } else if !ancestor.covered && visited.insert(id) {
                change.covered.push(id);
                for &parent in ancestor.event.parents() {
                    waiting.push(self.event(parent)?);
                }
            }
        }
        let id = change.stored.event.id();
        heads.insert(heads.partition_point(|head| head.id < id), Head { id, state: change.stored.state });

        change.room.state = old.resolve(&change.room.head_states(), self)?;
        for (slot, occupants) in self.slot_difference(old.state, change.room.state)? {
            let [old, new] = occupants.map(|id| id.map(|id| self.event(id)).transpose());
            let (old, new) = (old?, new?);
            let joined = |occupant: &Option<Arc<Stored>>| {
                u64::from(occupant.as_ref().and_then(|stored| stored.membership()) == Some(Membership::Join))
            };
            change.room.members = (change.room.members + joined(&new)).saturating_sub(joined(&old));
            change.state.push(SlotChange { slot, old, new });
        }
        Ok(())
    }

    fn erasures(&self, room: &Room, stored: &Stored) -> Result<Vec<Erasure>, LookupError> {
        let mut erasures = Vec::new();
        match stored.event.body() {
            Body::Delete(target) if stored.verdict.is_accepted() => {
                if let Some(target) =
                    self.lookup.event(room.id, *target)?.filter(|held| held.event.body().content().is_some())
                {
                    erasures.extend(self.erasure(stored, &target.event)?);
                }
            }
            Body::Post(_) | Body::Keys(_) => {
                for deletion in self.lookup.deletions(room.id, stored.event.id())? {
                    erasures.extend(self.erasure(&*self.event(deletion)?, &stored.event)?);
                }
            }
            _ => {}
        }
        Ok(erasures)
    }

    fn erasure(&self, deletion: &Stored, target: &Event) -> Result<Option<Erasure>, LookupError> {
        let deleter = deletion.event.author();
        // A deletion fills no slot, so the state after it is the state before it.
        let grounds = self.grounds(Slot::read_by(deleter, deletion.event.body()), deletion.state)?;
        let moderates = grounds.table().has(&deleter, Threshold::Delete).then_some(Effect::Moderator);
        let effect = if deleter == target.author() { Some(Effect::Author) } else { moderates };
        let soft_failed = deletion.verdict == Verdict::SoftFailed;
        Ok(effect.map(|effect| Erasure { target: target.id(), deletion: deletion.event.id(), effect, soft_failed }))
    }
}
