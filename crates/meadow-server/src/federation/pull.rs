//! Fetching a room or a chain from a peer.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use meadow_events::api::{Delay, Named};
use meadow_events::json::FromJson;
use meadow_events::peer::{ChainAnswer, ChainRequest, MAX_HEADS, SinceAnswer, SinceRequest, path};
use meadow_events::{AgentId, Event, EventId, Lookup, RoomId, Value};

use super::exchange::Fetched;
use super::{Exchange, Hole, PeerError};
use crate::intake::Terms;
use crate::store::{RoomStatus, Topic};
use crate::{Offer, Origin, Outcome};

/// The most pages of one pull. The next pull goes on from what they brought.
const MAX_PAGES: usize = 100;
/// The events of one write. Clients get their turns between them.
const EVENTS_AT_ONCE: usize = 256;
/// How often the waiting events of a page are tried again, while that helps.
const RETRIES: usize = 8;

/// What became of a page of events.
#[derive(Default)]
struct Taken {
    /// Those that are held now, parents first.
    held: Vec<Arc<Event>>,
    waiting: Vec<Offer>,
    some_discarded: bool,
}

impl Exchange<'_> {
    /// Pulls what the peer's requests have shown to be missing, and passes it on.
    pub(super) async fn fill_holes(self) -> Result<(), PeerError> {
        let mut outcome = Ok(());
        let count = self.peer.holes.lock().len();
        for _ in 0..count {
            let Some(hole) = self.peer.holes.lock().pop_first() else { break };
            // A hole that stays is found again by the next comparison.
            outcome = outcome.and(match hole {
                Hole::Chain(agent, wanted) => self.pull_chain(agent, wanted, Terms::default()).await,
                Hole::Room(room) => self.pull_room(room, Terms::default()).await,
            });
        }
        outcome
    }

    pub(super) async fn pull_room(self, room: RoomId, terms: Terms) -> Result<(), PeerError> {
        let landmarks = self.node.store.read(|view| match &*view.room(room)? {
            RoomStatus::Held(held) => view.landmarks(held).map(Some),
            RoomStatus::Unknown => Ok(Some(Vec::new())),
            RoomStatus::Expired => Ok(None),
        });
        let Some(mut named) = landmarks? else { return Ok(()) };
        let (mut cursor, mut page_ends, mut outcome) = (None, HashSet::new(), Ok(()));
        for _ in 0..MAX_PAGES {
            let heads = Some(named.iter().copied().map(Named::Id).collect());
            let page = self.fetch(path::SINCE, &SinceRequest { room: room.into(), heads, cursor }).await?;
            let SinceAnswer { more, cursor: next, .. } = SinceAnswer::<Value<'_>>::read(page.document.root())?;
            let mut taken = self.take_page(page, Topic::Room(room), terms).await?;
            self.retry(&mut taken, terms).await?;
            // What waits for a discarded event would wait again.
            if !taken.waiting.is_empty() && !taken.some_discarded {
                outcome = Err(PeerError::Unfinished("some events cite what it did not send"));
            }
            if !more {
                return outcome;
            }
            if !taken.held.last().is_some_and(|last| page_ends.insert(last.id())) {
                return if taken.some_discarded { Ok(()) } else { Err(PeerError::Unfinished("its pages repeat")) };
            }
            // Go on from the end of this page, which the peer knows, whether or not the room's heads have moved.
            let mut covered = HashSet::<_>::from_iter(taken.held.iter().flat_map(|event| event.parents()).copied());
            let newest_first = taken.held.iter().rev().map(|event| event.id()).chain(named);
            (named, cursor) = (newest_first.filter(|&id| covered.insert(id)).take(MAX_HEADS).collect(), next);
        }
        Err(PeerError::Unfinished("a room has too many pages"))
    }

    /// Pulls an agent's chain, unless `wanted` is held.
    pub(super) async fn pull_chain(self, agent: AgentId, wanted: EventId, terms: Terms) -> Result<(), PeerError> {
        let holds_wanted = || self.node.store.read(|view| Ok(view.tables().link(wanted)?.is_some()));
        // First the path to the peer's head, then the branch that `wanted` is on.
        for until in [None, Some(wanted)] {
            if holds_wanted()? {
                break;
            }
            self.pull_path(agent, until, terms).await?;
        }
        Ok(())
    }

    async fn pull_path(self, agent: AgentId, until: Option<EventId>, terms: Terms) -> Result<(), PeerError> {
        let mut after = self.node.store.read(|view| Ok(view.tables().head(agent)?.map(|head| head.id)))?;
        let mut page_ends = HashSet::new();
        for number in 0..MAX_PAGES {
            let request = ChainRequest { agent: agent.into(), after: after.map(Named::Id), until };
            let page = self.fetch(path::CHAIN, &request).await?;
            let ChainAnswer { more, after_unknown, .. } = ChainAnswer::<Value<'_>>::read(page.document.root())?;
            let last = self.take_page(page, Topic::Chain(agent), terms).await?.held.last().map(|event| event.id());
            // An older node does not say that `after` is off its path, and just sends nothing.
            let starts_over = number == 0 && after.is_some() && after_unknown.unwrap_or(last.is_none());
            if !(starts_over || more && last.is_some_and(|last| page_ends.insert(last))) {
                return Ok(());
            }
            after = last.filter(|_| !starts_over);
        }
        Err(PeerError::Unfinished("a chain has too many pages"))
    }

    async fn take_page(self, page: Fetched<'_>, asked_for: Topic, terms: Terms) -> Result<Taken, PeerError> {
        fn events(answer: Value<'_>) -> impl Iterator<Item = Value<'_>> {
            answer.get("events").and_then(Value::as_array).into_iter().flat_map(|events| events.iter())
        }
        let (mut taken, origin) = (Taken::default(), Origin::Peer(self.peer.id));
        for start in (0..events(page.document.root()).count()).step_by(EVENTS_AT_ONCE) {
            let document = Arc::clone(&page.document);
            let offers = self.node.compute(page.bytes, move |node| {
                node.check(origin, &Vec::from_iter(events(document.root()).skip(start).take(EVENTS_AT_ONCE)))
            });
            let mut offers = offers.await?;
            // Else one pull would let a peer start any number of rooms and agents.
            offers.retain(|offer| offer.event().is_none_or(|event| Topic::of(event) == asked_for));
            self.offer(offers, terms, &mut taken).await?;
        }
        // The place among the pulls is given up here, since what follows may need one.
        Ok(taken)
    }

    async fn offer(self, offers: Vec<Offer>, terms: Terms, taken: &mut Taken) -> Result<(), PeerError> {
        let outcomes = self.node.take_events(self.peer.id, &[self.peer], offers.clone(), terms).await?;
        if self.peer.is_banned(self.node.now()) {
            return Err(PeerError::Resting);
        }
        for (offer, outcome) in offers.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Stored(_) => taken.held.extend(offer.event().map(|event| Arc::clone(event.event()))),
                Outcome::Discarded(_) => taken.some_discarded = true,
                Outcome::Missing(_) | Outcome::Delayed(Delay::UnknownRoom, _) => taken.waiting.push(offer),
                Outcome::Delayed(..) => return Err(PeerError::Unfinished("this node's storage is full")),
            }
        }
        Ok(())
    }

    /// Pulls the chains that waiting events cite, and offers those events again.
    async fn retry(self, taken: &mut Taken, terms: Terms) -> Result<(), PeerError> {
        let waiting = taken.waiting.iter().filter_map(Offer::event);
        let cited = BTreeSet::from_iter(waiting.filter_map(|event| Some((event.author(), event.body().chain()?))));
        for (agent, wanted) in cited {
            self.pull_chain(agent, wanted, terms).await?;
        }
        for _ in 0..RETRIES {
            let waiting = std::mem::take(&mut taken.waiting);
            for offers in waiting.chunks(EVENTS_AT_ONCE) {
                self.offer(offers.to_vec(), terms, taken).await?;
            }
            if taken.waiting.len() == waiting.len() {
                break;
            }
        }
        Ok(())
    }
}
