//! The one way in for events.

mod buckets;
mod call;

use std::sync::Arc;

pub(crate) use buckets::Buckets;
use meadow_events::api::{Delay, Named};
use meadow_events::json::member;
use meadow_events::{
    AgentId, EventId, Kind, Membership, NodeId, Reason, RoomId, Unverified, Value, Verdict, VerifiedEvent,
};

use crate::node::Shared;
use crate::{Error, Node};

/// Where events come from.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// An agent's outbox. It may hold only the agent's own events, and all of the node's limits apply.
    Client {
        /// The caller.
        agent: AgentId,
        /// Whether the call may still make a room, as it may once.
        may_create: bool,
    },
    /// Another node. Only the disk budget applies, since nodes must end up holding the same events.
    Peer(NodeId),
}

/// How a peer's events came.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    /// By a push, which may start one room and one agent.
    pub(crate) starts_one: bool,
    /// By a comparison, so other peers are not told.
    pub(crate) quiet: bool,
    /// When the peer last saw activity in their room. Copying an idle room is no activity.
    pub(crate) active_at: Option<u64>,
}

/// An event on its way in, checked as far as that can be done without the database's writer.
#[derive(Clone, Debug)]
pub struct Offer {
    event: Result<VerifiedEvent, Reason>,
    claim: Claim,
}

/// What an outbox's entry says of itself. The API's limits look at this before they look at its validity.
#[derive(Clone, Debug, Default)]
struct Claim {
    id: Option<EventId>,
    is_create: bool,
    /// The author, if it is an `agent.register`.
    registers: Option<AgentId>,
    /// The room, if the write counts against the limits.
    counted_in: Option<Named<RoomId>>,
}

impl Offer {
    pub(crate) fn event(&self) -> Option<&VerifiedEvent> {
        self.event.as_ref().ok()
    }

    pub(crate) fn claimed_id(&self) -> Option<EventId> {
        self.claim.id
    }
}

impl From<VerifiedEvent> for Offer {
    fn from(event: VerifiedEvent) -> Self {
        let membership =
            if let meadow_events::Body::Member(member) = event.body() { Some(member.membership) } else { None };
        let (kind, room) = (event.body().kind(), event.room().map(Named::Id));
        let claim = Claim::new(Some(event.id()), Some(event.author()), Some(kind), membership, room);
        Self { event: Ok(event), claim }
    }
}

impl Claim {
    fn new(
        id: Option<EventId>,
        author: Option<AgentId>,
        kind: Option<Kind>,
        membership: Option<Membership>,
        room: Option<Named<RoomId>>,
    ) -> Self {
        let counted = match kind {
            Some(Kind::MsgPost | Kind::RoomMeta) => true,
            Some(Kind::RoomMember) => matches!(membership, Some(Membership::Invite | Membership::Join)),
            _ => false,
        };
        let registers = author.filter(|_| kind == Some(Kind::AgentRegister));
        Self { id, is_create: kind == Some(Kind::RoomCreate), registers, counted_in: room.filter(|_| counted) }
    }

    fn of(entry: Value<'_>, header: Value<'_>) -> Self {
        let membership = header.get("data").and_then(|data| member(data, "membership").ok());
        let (author, kind) = (member(header, "author").ok(), member(header, "kind").ok());
        Self::new(member(entry, "id").ok(), author, kind, membership, member(header, "room").ok())
    }
}

/// What became of one event.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Outcome {
    /// It is on disk, since this call or an earlier one. An agent event is always accepted.
    Stored(Verdict),
    /// It can never be stored.
    Discarded(Reason),
    /// It cites these events, which are not held.
    Missing(Vec<EventId>),
    /// It may be offered again: after this many milliseconds, if that is known.
    Delayed(Delay, Option<u64>),
}

/// What became of some events.
#[derive(Clone, Debug, Default)]
pub struct Intake {
    /// One for each, in order.
    pub outcomes: Vec<Outcome>,
    /// Those that were not held before.
    pub new: Vec<NewEvent>,
}

/// An event that has just been stored.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct NewEvent {
    /// Its id.
    pub id: EventId,
    /// Its kind.
    pub kind: Kind,
    /// Its room, unless it is an agent event.
    pub room: Option<RoomId>,
    /// Higher than that of anything stored before it.
    pub receipt: u64,
}

impl Node {
    /// Checks the form and the signature of each entry, on the calling thread. A copy of a held event is not verified
    /// again.
    pub fn check(&self, origin: Origin, entries: &[Value<'_>]) -> Result<Vec<Offer>, Error> {
        self.shared.check(origin, entries)
    }

    /// Judges and stores events in order, in one transaction, and returns once that is synced to disk. Peers are told
    /// of the new ones.
    pub async fn intake(&self, origin: Origin, offers: Vec<Offer>) -> Result<Intake, Error> {
        self.shared.intake(origin, offers, Terms::default()).await
    }
}

impl Shared {
    pub(crate) fn check(&self, origin: Origin, entries: &[Value<'_>]) -> Result<Vec<Offer>, Error> {
        let (from_peer, mut may_be_held) = (matches!(origin, Origin::Peer(_)), true);
        let verify = |event: Unverified| {
            self.metrics.signatures_checked.inc();
            event.verify_with(|key| self.keys.get(key))
        };
        let mut check = |entry: Value<'_>| {
            let refused = |reason| Ok(Offer { event: Err(reason), claim: Claim::default() });
            let Some(header) = entry.get("header").filter(|header| header.as_object().is_some()) else {
                return refused(Reason::Malformed);
            };
            if matches!(origin, Origin::Client { agent, .. } if member(header, "author") != Ok(agent)) {
                return refused(Reason::NotAuthor);
            }
            let unverified = match Unverified::from_value(entry) {
                Ok(unverified) => unverified,
                Err(reason) => return Ok(Offer { event: Err(reason), claim: Claim::of(entry, header) }),
            };
            let look = |sql: &hedgerow_store::Sql<'_>| {
                Ok::<_, Error>(crate::store::Tables::uncached(sql).held(unverified.event())?)
            };
            may_be_held = from_peer || may_be_held && !self.store.extends_a_head(unverified.event());
            let held = if may_be_held { self.store.database.read_blocking(look)? } else { None };
            // What a client sends again is the start of its outbox, so the rest is spared the look-up.
            may_be_held = held.is_some();
            let verified = match held {
                Some(held) => unverified.verify_as_copy_of(&held),
                None if from_peer => self.keys.verify_once(unverified, verify),
                None => verify(unverified),
            };
            Ok(verified
                .map_or_else(|reason| Offer { event: Err(reason), claim: Claim::of(entry, header) }, Offer::from))
        };
        entries.iter().map(|&entry| check(entry)).collect()
    }

    pub(crate) async fn intake(
        self: &Arc<Self>,
        origin: Origin,
        offers: Vec<Offer>,
        terms: Terms,
    ) -> Result<Intake, Error> {
        if offers.is_empty() {
            return Ok(Intake::default());
        }
        let intake = self.write(move |writing, config| call::run(writing, config, origin, terms, &offers)).await?;
        let delayed = intake.outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Delayed(Delay::RateLimit, _)));
        self.metrics.events_delayed.inc_by(delayed.count() as u64);
        self.metrics.events_stored.inc_by(intake.new.len() as u64);
        Ok(intake)
    }
}
