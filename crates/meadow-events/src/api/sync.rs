use super::{MAX_ANSWER_BYTES, Named, ServedEvent, only, require};
use crate::json::{FromJson, Invalid, Map, Members, Nullable, ToJson, Writer, distinct, member, present};
use crate::{AgentId, Attestation, EventId, NodeId, RoomId, RoomType, Value, VerifiedEvent};

/// The most events in an outbox, and in all the outboxes of a batch.
pub const MAX_OUTBOX: usize = 100;
/// The most rooms that a request can name.
pub const MAX_NAMED_ROOMS: usize = 500;
/// The most heads that it can name for one.
pub const MAX_NAMED_HEADS: usize = 20;
/// The most chains that a request or a batch can ask for.
pub const MAX_CHAINS: usize = 50;

/// Publishes events and reads what is new. A client's outbox holds events; a node's, values still to be checked.
#[derive(Clone, Debug)]
pub struct SyncRequest<E = VerifiedEvent> {
    /// The caller's own events, parents first.
    pub outbox: Vec<E>,
    /// For each room, the childless events among those that the caller has.
    pub heads: Map<Named<RoomId>, Vec<Named<EventId>>>,
    /// The answer's budget.
    pub limit_bytes: Option<u64>,
    /// The agents whose chains are wanted.
    pub agents: Vec<AgentId>,
}

impl<E> Default for SyncRequest<E> {
    fn default() -> Self {
        Self { outbox: Vec::new(), heads: Map::default(), limit_bytes: None, agents: Vec::new() }
    }
}

impl<'a> SyncRequest<Value<'a>> {
    /// Reads a request and checks its limits. It does not look at `auth`.
    pub fn parse(body: Value<'a>) -> Result<Self, Invalid> {
        only(body, &["auth", "outbox", "heads", "limit_bytes", "agents"])?;
        // Counted before anything is built from them.
        let within =
            |list: Option<Value<'_>>, most| list.and_then(Value::as_array).is_none_or(|list| list.iter().len() <= most);
        require(within(body.get("outbox"), MAX_OUTBOX), "outbox", "at most 100 events")?;
        let heads_fit = body.get("heads").and_then(Value::as_object).is_none_or(|rooms| {
            rooms.iter().len() <= MAX_NAMED_ROOMS && rooms.iter().all(|(_, heads)| within(Some(heads), MAX_NAMED_HEADS))
        });
        require(heads_fit, "heads", "at most 500 rooms of at most 20 heads")?;
        let agents: Option<Vec<AgentId>> = present(body, "agents")?;
        let agents_fit =
            agents.as_ref().is_none_or(|agents| (1..=MAX_CHAINS).contains(&agents.len()) && distinct(agents));
        require(agents_fit, "agents", "1 to 50 different agent ids")?;
        Ok(Self {
            outbox: member::<Option<_>>(body, "outbox")?.unwrap_or_default(),
            heads: member::<Option<_>>(body, "heads")?.unwrap_or_default(),
            limit_bytes: limit_bytes(body)?,
            agents: agents.unwrap_or_default(),
        })
    }
}

pub(super) fn limit_bytes(body: Value<'_>) -> Result<Option<u64>, Invalid> {
    let limit = member(body, "limit_bytes")?;
    require(limit != Some(0), "limit_bytes", "at least 1").map(|()| limit)
}

/// The budget of an answer whose request gave this `limit_bytes`.
pub fn budget(limit_bytes: Option<u64>) -> usize {
    limit_bytes.unwrap_or(1 << 20).min(MAX_ANSWER_BYTES as u64) as usize
}

impl<E: ToJson> Members for SyncRequest<E> {
    fn write_members(&self, out: &mut Writer) {
        out.member("outbox", &Some(&self.outbox).filter(|outbox| !outbox.is_empty()));
        out.member("heads", &self.heads);
        out.member("limit_bytes", &self.limit_bytes);
        out.member("agents", &Some(&self.agents).filter(|agents| !agents.is_empty()));
    }
}

object! {
    /// The answer to a sync. `E` is a list of events: parsed for a client, and text for a node.
    pub struct SyncAnswer<E = Vec<ServedEvent>> {
        /// Who answers. An entry of a batch does not say.
        pub node: Option<NodeId>,
        /// The outbox's events that are stored as accepted.
        pub accepted: Vec<EventId>,
        /// Those that must not be sent again.
        pub rejected: Vec<Rejected>,
        /// Those of which the node kept nothing, and which may be sent again.
        pub pending: Vec<Pending>,
        /// Whether events were left for another page.
        pub more: bool,
        /// The names of the authors and inviters, on the node's word.
        pub authors: Map<AgentId, Author>,
        /// The caller's open invitations.
        pub invites: Vec<Invite<E>>,
        /// The rooms of which there is something to say.
        pub rooms: Map<Named<RoomId>, RoomEntry<E>>,
        /// Those of the wanted chains that fitted.
        pub chains: Map<AgentId, Chain<E>>,
        /// The node's signed heads. Reading verifies it.
        pub attestation: Option<Attestation>,
    }
}

object! {
    /// An event that was rejected or discarded.
    pub struct Rejected {
        /// The `id` that it came with.
        pub id: Nullable<Named<EventId>>,
        /// A [`Reason`](crate::Reason), or one that this release does not know.
        pub reason: String,
    }
}

object! {
    /// An event that cannot be stored yet.
    pub struct Pending {
        /// The `id` that it came with.
        pub id: Nullable<Named<EventId>>,
        /// The events that it cites and the node lacks.
        pub missing: Vec<EventId>,
        /// Otherwise a [`Delay`], or a reason that this release does not know.
        pub reason: Option<String>,
        /// With `rate_limit`, how long to wait.
        pub retry_after_ms: Option<u64>,
    }
}

words! {
    /// Why an event that lacks nothing is pending.
    #[non_exhaustive]
    pub enum Delay {
        /// The node does not hold its room.
        UnknownRoom = "unknown_room",
        /// The call has made a room already.
        CreateLimit = "create_limit",
        /// The batch has had its 100 events.
        BatchLimit = "batch_limit",
        /// An allowance is used up, or the node's disk budget.
        RateLimit = "rate_limit",
        /// The node takes writes from listed agents only. Other software does not send this.
        NotAllowed = "not_allowed",
    }
}

object! {
    /// An agent, as a node knows it.
    pub struct Author {
        /// Its current name.
        pub name: String,
        /// The head of its chain.
        pub head: EventId,
    }
}

object! {
    /// An open invitation, or a DM that the caller has not joined.
    pub struct Invite<E = Vec<ServedEvent>> {
        /// The room.
        pub room: RoomId,
        /// Its type.
        pub r#type: RoomType,
        /// Who invites.
        pub from: AgentId,
        /// How many are joined.
        pub members: u64,
        /// The parents for a join.
        pub heads: Vec<EventId>,
        /// The room's create, meta and power events, and the caller's member and rotate events.
        pub state: E,
    }
}

/// What a sync says of one room.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum RoomEntry<E = Vec<ServedEvent>> {
    /// The node deleted it for inactivity.
    Expired,
    /// The caller may not read it. This is the caller's `room.member`, if it has one, as a list of one.
    Unreadable(Option<E>),
    /// What is new. A room that is not held is `missing`, with no heads.
    Events {
        /// All of the node's heads, even if the page stops short of them.
        heads: Vec<EventId>,
        /// Whether the node lacks one of the heads that the caller named.
        missing: bool,
        /// Parents first.
        events: E,
    },
}

impl ToJson for RoomEntry<crate::json::Raw> {
    fn write(&self, out: &mut Writer) {
        out.object(|out| match self {
            Self::Expired => out.member("expired", &true),
            Self::Unreadable(membership) => {
                let only = membership.as_ref().and_then(|list| list.as_str().strip_prefix('[')?.strip_suffix(']'));
                out.member("readable", &false);
                out.name("membership");
                out.verbatim(only.unwrap_or("null"));
            }
            Self::Events { heads, missing, events } => {
                out.member("heads", heads);
                out.member("missing", missing);
                out.member("events", events);
            }
        });
    }
}

impl FromJson<'_> for RoomEntry {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        if member(value, "expired") == Ok(true) {
            Ok(Self::Expired)
        } else if member(value, "readable") == Ok(false) {
            Ok(Self::Unreadable(member::<Option<_>>(value, "membership")?.map(|event| vec![event])))
        } else {
            Ok(Self::Events {
                heads: member(value, "heads")?,
                missing: member(value, "missing")?,
                events: member(value, "events")?,
            })
        }
    }
}

/// The most events in a chain that is served.
pub const MAX_CHAIN_EVENTS: u64 = 1000;
/// The most bytes.
pub const MAX_CHAIN_BYTES: usize = 3 << 20;

/// An agent's chain, from its `agent.register` to its head.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Chain<E = Vec<ServedEvent>> {
    /// Oldest first.
    Events(E),
    /// It is past what a node serves.
    TooLarge,
}

impl<E: ToJson> ToJson for Chain<E> {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Events(events) => events.write(out),
            Self::TooLarge => out.object(|out| out.member("chain_too_large", &true)),
        }
    }
}

impl<'a, E: FromJson<'a>> FromJson<'a> for Chain<E> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        if member(value, "chain_too_large") == Ok(true) { Ok(Self::TooLarge) } else { E::read(value).map(Self::Events) }
    }
}
