//! The reading half of a sync.

use std::collections::BTreeSet;
use std::sync::Arc;

use meadow_events::api::{Chain, MAX_ANSWER_BYTES, Named, RoomEntry, SyncAnswer, SyncRequest};
use meadow_events::json::{Map, Raw, ToJson};
use meadow_events::{AgentId, Attestation, EventId, MAX_ATTESTED_HEADS, MAX_ATTESTED_ROOMS, RoomId, Slot, Value};

use super::invites;
use super::sync::Allowance;
use crate::Error;
use crate::node::Shared;
use crate::store::history::{EventList, Served, Unseen};
use crate::store::{HeldRoom, RoomStatus, Seat, View};

/// The most that an id, an entry of `authors`, and the frame of a room's entry take.
pub(super) const ID_BYTES: usize = 48;
const AUTHOR_BYTES: usize = 160;
const ENTRY_BYTES: usize = 100;
const USUAL_EVENT_BYTES: usize = 1024;

/// Counts bytes as they are sent. Events and chains spend the caller's budget; all of the answer must fit the cap.
struct Budget {
    limit: usize,
    spent: usize,
    cap: usize,
    besides: usize,
    may_overshoot: bool,
    has_events: bool,
    is_full: bool,
    authors: BTreeSet<AgentId>,
}

impl Budget {
    fn fits_cap(&self, cost: usize) -> bool {
        self.spent + self.besides + cost <= self.cap
    }

    fn fits(&self, cost: usize) -> bool {
        self.spent + cost <= self.limit && self.fits_cap(cost)
    }
}

struct Considered<'a> {
    name: Named<RoomId>,
    /// `None` if the caller did not name it.
    given: Option<&'a [Named<EventId>]>,
    status: Arc<RoomStatus>,
}

/// An answer with all but the outbox's outcomes, which take `told` bytes.
pub(super) fn read(
    node: &Shared,
    view: &View<'_>,
    caller: AgentId,
    request: &SyncRequest<Value<'_>>,
    allowance: &Allowance,
    told: usize,
) -> Result<SyncAnswer<Raw>, Error> {
    let seats = view.seats(caller)?;
    let considered = consider(view, &seats, request)?;
    let attestation = attest(node, caller, &seats, &considered);
    let cap = if allowance.may_overshoot { MAX_ANSWER_BYTES } else { allowance.bytes };
    let (invites, invite_bytes) = invites::open(view, caller, &seats, cap / 4)?;
    let mut budget = Budget {
        limit: allowance.bytes,
        spent: attestation.as_json().len() + 16,
        cap,
        besides: told + invite_bytes + invites.len() * AUTHOR_BYTES,
        may_overshoot: allowance.may_overshoot,
        has_events: false,
        is_full: false,
        authors: invites.iter().map(|invite| invite.from).collect(),
    };

    // Markers are on every page, so they are counted first.
    let (mut rooms, mut readable) = (Vec::new(), Vec::with_capacity(considered.len()));
    for room in &considered {
        let marker = match &*room.status {
            RoomStatus::Held(held) if held.is_readable(&seats) => {
                readable.push((held, room.given.unwrap_or_default()));
                continue;
            }
            RoomStatus::Held(held) => RoomEntry::Unreadable(membership(view, held, caller)?),
            RoomStatus::Expired => RoomEntry::Expired,
            RoomStatus::Unknown => {
                RoomEntry::Events { heads: Vec::new(), missing: true, events: EventList::default().finish()? }
            }
        };
        budget.besides += room.name.to_json().len() + marker.to_json().len() + 2;
        rooms.push((room.name.clone(), marker));
    }
    for (held, given) in readable {
        if !budget.is_full {
            rooms.extend(new_events(view, held, given, &mut budget)?.map(|entry| (held.room.id().into(), entry)));
        }
    }

    let mut authors = Vec::with_capacity(budget.authors.len());
    for &agent in &budget.authors {
        authors.extend((*view.agent(agent)?).as_ref().map(|known| (agent, known.author.clone())));
    }
    Ok(SyncAnswer {
        node: None,
        accepted: Vec::new(),
        rejected: Vec::new(),
        pending: Vec::new(),
        more: budget.is_full,
        authors: Map(authors),
        invites,
        rooms: Map(rooms),
        chains: chains(view, &request.agents, &mut budget)?,
        attestation: Some(attestation),
    })
}

/// The rooms that the caller is joined to, then the others that it names.
fn consider<'a>(
    view: &View<'_>,
    seats: &[Seat],
    request: &'a SyncRequest<Value<'_>>,
) -> Result<Vec<Considered<'a>>, Error> {
    let mut given = vec![None; seats.len()];
    let mut others = Vec::new();
    for (name, heads) in &request.heads.0 {
        let seat = name.id().and_then(|id| seats.binary_search_by(|seat| seat.room.cmp(&id)).ok());
        match seat.filter(|&at| seats[at].is_joined()) {
            Some(at) => given[at] = Some(&heads[..]),
            None => others.push((name.clone(), Some(&heads[..]))),
        }
    }
    let joined =
        seats.iter().zip(given).filter(|(seat, _)| seat.is_joined()).map(|(seat, given)| (Named::Id(seat.room), given));
    let mut considered = Vec::with_capacity(seats.len() + others.len());
    for (name, given) in joined.chain(others) {
        let status = name.id().map_or_else(|| Ok(Arc::new(RoomStatus::Unknown)), |id| view.room(id))?;
        considered.push(Considered { name, given, status });
    }
    Ok(considered)
}

fn attest(node: &Shared, caller: AgentId, seats: &[Seat], considered: &[Considered<'_>]) -> Attestation {
    let named = |wanted: bool| considered.iter().filter(move |room| room.given.is_some() == wanted);
    let heads = |room: &Considered<'_>| match &*room.status {
        RoomStatus::Held(held) if held.is_readable(seats) => Some(held.room.heads().take(MAX_ATTESTED_HEADS).collect()),
        RoomStatus::Unknown => Some(Vec::new()),
        _ => None,
    };
    let rooms = named(true).chain(named(false)).filter_map(|room| Some((room.name.id()?, heads(room)?)));
    let rooms = rooms.take(MAX_ATTESTED_ROOMS).collect();
    Attestation::sign(node.id, caller, node.now() as i64, rooms, |bytes| node.attestor.sign(bytes))
}

fn membership(view: &View<'_>, held: &HeldRoom, caller: AgentId) -> Result<Option<Raw>, Error> {
    let Some(id) = held.room.state(&view.tables()).get(Slot::Member(caller))? else { return Ok(None) };
    let mut list = EventList::default();
    list.push_id(view.sql, id)?;
    list.finish().map(Some)
}

fn new_events(
    view: &View<'_>,
    held: &HeldRoom,
    given: &[Named<EventId>],
    budget: &mut Budget,
) -> Result<Option<RoomEntry<Raw>>, Error> {
    let heads: Vec<_> = given.iter().filter_map(Named::id).collect();
    let unseen = Unseen::find(view.sql, held, &heads)?;
    let missing = unseen.lacks_a_head || heads.len() < given.len();
    if unseen.count() == 0 && !missing {
        return Ok(None);
    }
    budget.besides += ENTRY_BYTES + ID_BYTES * held.room.heads().len();
    let mut events = EventList::with_capacity((unseen.count() * USUAL_EVENT_BYTES).min(budget.limit));
    let mut last_author = None;
    let took_all = unseen.serve(view.sql, |event: &Served<'_>| {
        let cost = event.len() + 1;
        if !budget.fits(cost) && (budget.has_events || !budget.may_overshoot) {
            return false;
        }
        (budget.spent, budget.has_events) = (budget.spent + cost, true);
        if let Some(author) = event.author_unless(last_author) {
            budget.besides += AUTHOR_BYTES * usize::from(budget.authors.insert(author));
            last_author = Some(author);
        }
        events.push(event);
        true
    })?;
    budget.is_full = !took_all;
    if events.is_empty() && !took_all {
        return Ok(None);
    }
    Ok(Some(RoomEntry::Events { heads: held.room.heads().collect(), missing, events: events.finish()? }))
}

fn chains(view: &View<'_>, agents: &[AgentId], budget: &mut Budget) -> Result<Map<AgentId, Chain<Raw>>, Error> {
    let (mut chains, mut may_overshoot) = (Vec::new(), budget.may_overshoot);
    for &agent in agents {
        let Some(chain) = view.chain(agent)? else { continue };
        if let Chain::Events(events) = &chain {
            let cost = events.as_str().len() + 64;
            if !(budget.fits(cost) || (may_overshoot && budget.fits_cap(cost))) {
                continue;
            }
            (budget.spent, may_overshoot) = (budget.spent + cost, false);
        }
        chains.push((agent, chain));
    }
    Ok(Map(chains))
}
