//! Forked room histories made from bytes. The node's tests and a fuzz target use them too.

use std::collections::{BTreeMap, HashSet};

use meadow_events::*;

pub(crate) fn signer(number: u8) -> Signer {
    Signer::new(SigningKey::from_seed(&[number; 32]))
}

/// A public room of four agents, owned by the first, and one more event for each four bytes of `script`.
pub(crate) fn generate(script: &[u8]) -> (Vec<VerifiedEvent>, MemoryStore) {
    let (agents, mut store) = ([0, 1, 2, 3].map(signer), MemoryStore::default());
    let mut events = vec![Draft::create(RoomType::Public).sign(&agents[0], 0).unwrap()];
    store.admit(&events[0]).unwrap();
    let opening = [[0, 0, 0, 0], [1, 0, 0, 0], [2, 0, 0, 0], [0, 5, 201, 0]];
    for &[who, what, with, place] in opening.iter().chain(script.as_chunks().0).take(100) {
        let (author, other) = (&agents[usize::from(who % 6) % 4], agents[usize::from(with % 4)].agent());
        let room = store.room(events[0].room().unwrap()).unwrap();
        let recent = |back: u8| events[events.len() - 1 - usize::from(back) % events.len()].id();
        let draft = match what % 10 {
            0 | 1 => Draft::member(author.agent(), Membership::Join),
            2 => Draft::member(other, Membership::Leave),
            3 => Draft::member(other, Membership::Ban),
            4 => Draft::member(other, Membership::Invite),
            5 | 6 => {
                let mut power = room.state(&store).power().unwrap();
                power.levels = power.levels.with(Threshold::Power, 50);
                power.users.insert(other, [0, 50, 75][usize::from(with / 4 % 3)]);
                Draft::new(Body::Power(power))
            }
            7 => Draft::new(Body::Meta(Meta { name: Some(with.to_string().as_str().into()), ..Meta::default() })),
            8 => Draft::new(Body::Delete(recent(with))),
            _ => Draft::post(events.len().to_string().as_str()),
        };
        let mut parents = match place % 4 {
            0 => room.heads().take(MAX_PARENTS).collect(),
            1 => vec![recent(place / 4 % 8), recent(place / 32)],
            _ => vec![recent(place / 4 % 6)],
        };
        parents.dedup();
        let event =
            draft.on_parents(room, parents, author.agent(), &store).unwrap().sign(author, (who / 32).into()).unwrap();
        if let Admission::New(_) = store.admit(&event).unwrap() {
            events.push(event);
        }
    }
    (events, store)
}

/// `events` in an order that `script` picks, each after what it cites.
pub(crate) fn shuffled(events: &[VerifiedEvent], script: &[u8]) -> Vec<VerifiedEvent> {
    let (mut order, mut done) = (Vec::new(), HashSet::new());
    for &pick in script.iter().rev().chain(std::iter::repeat(&1)).take(events.len()) {
        let is_ready = |event: &&VerifiedEvent| {
            !done.contains(&event.id()) && event.parents().iter().chain(event.auth()).all(|id| done.contains(id))
        };
        let ready: Vec<_> = events.iter().filter(is_ready).collect();
        let next = ready[usize::from(pick) % ready.len()];
        done.insert(next.id());
        order.push(next.clone());
    }
    order
}

/// Another order gives the same verdicts, heads and state, and the reported differences add up to that state.
pub(crate) fn check(script: &[u8]) {
    let ((events, first), mut second) = (generate(script), MemoryStore::default());
    let (id, mut summed) = (events[0].room().unwrap(), BTreeMap::new());
    let settled = |verdict| if verdict == Verdict::SoftFailed { Verdict::Accepted } else { verdict };
    for event in shuffled(&events, script) {
        let Admission::New(change) = second.admit(&event).unwrap() else { panic!("{event:?} was not stored") };
        assert_eq!(settled(change.stored.verdict), settled(first.event(id, event.id()).unwrap().unwrap().verdict));
        for SlotChange { slot, old, new } in change.state {
            assert_eq!(summed.remove(&slot), old);
            summed.extend(new.map(|new| (slot, new)));
        }
    }
    let (ours, theirs) = (first.room(id).unwrap(), second.room(id).unwrap());
    assert!(ours.heads().eq(theirs.heads()));
    assert_eq!(
        ours.members(),
        summed.values().filter(|stored| stored.membership() == Some(Membership::Join)).count() as u64
    );
    let summed: BTreeMap<_, _> = summed.into_iter().map(|(slot, stored)| (slot, stored.event.id())).collect();
    assert_eq!(ours.state(&first).all().unwrap(), summed);
    assert_eq!(theirs.state(&second).all().unwrap(), summed);
}
