//! Everything that is stored. Rows are in postcard's format, which has no names: a change to one needs a migration.

use std::marker::PhantomData;

use meadow_events::json::{FromJson, ToJson, from_slice};
use meadow_events::{AgentId, EventId, Hash, Key, Membership, NodeId, Room, RoomId, RoomType};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

use super::Result;
use crate::content::{Body, KeysOutcome, Wanted};
use crate::{Error, Evidence, Status};

pub(super) const IDENTITY: Table<(), Identity> = Table::new(1);
pub(super) const CHAIN_EVENTS: Table<EventId, (Json<meadow_events::Event>, Json<meadow_events::Link>)> = Table::new(2);
/// Each agent's head, and when the last rotation before it says it was made.
pub(super) const CHAIN_HEADS: Table<AgentId, (EventId, u64)> = Table::new(3);
pub(super) const PEERS: Table<AgentId, Peer> = Table::new(4);
pub(super) const PINS: Table<String, AgentId> = Table::new(5);
pub(super) const WANTED_CHAINS: Table<AgentId, Want> = Table::new(6);
pub(super) const ROOMS: Table<RoomId, RoomRow> = Table::new(7);
/// A room's events in order of arrival, which puts parents first.
pub(super) const LOG: Table<Place, Entry> = Table::new(8);
pub(super) const PLACES: Table<EventId, Place> = Table::new(9);
pub(super) const PAGES: Table<(RoomId, u32), Vec<u8>> = Table::new(10);
pub(super) const DELETIONS: Table<(RoomId, EventId), Vec<EventId>> = Table::new(11);
pub(super) const UNREAD: Table<Place, ()> = Table::new(12);
pub(super) const INVITES: Table<(), Vec<Invite>> = Table::new(13);
/// Agent events by depth, then each room's by place.
pub(super) const OUTBOX: Table<(Option<RoomId>, Seq), Queued> = Table::new(14);
/// What became of an event of ours that is not simply sent.
pub(super) const FATES: Table<EventId, Fate> = Table::new(15);
/// The hash of an idempotency key, to that of the message and its event.
pub(super) const IDEMPOTENCY: Table<Hash, (Hash, EventId)> = Table::new(16);
/// The most recently used is last.
pub(super) const OLM: Table<AgentId, Vec<OlmSession>> = Table::new(17);
pub(super) const OUTBOUND: Table<RoomId, Outbound> = Table::new(18);
pub(super) const OWN_SESSIONS: Table<Session, OwnSession> = Table::new(19);
/// The agent that a session is bound to, and the session.
pub(super) const INBOUND: Table<Session, (AgentId, Pickle)> = Table::new(20);
/// The event that was decrypted at each index.
pub(super) const INDEXES: Table<(Session, u32), EventId> = Table::new(21);
/// Posts that wait for a session from an author.
pub(super) const LOCKED: Table<(Session, AgentId, Seq), ()> = Table::new(22);
/// Sessions to ask their author for: from which index, and when we last did.
pub(super) const TO_ASK: Table<(RoomId, AgentId, String), (u32, Option<u64>)> = Table::new(23);
pub(super) const TO_ANSWER: Table<Place, (AgentId, Vec<Wanted>)> = Table::new(24);
pub(super) const ANSWERED_AT: Table<(Session, AgentId), u64> = Table::new(25);
/// `room.keys` that wait for their author's chain.
pub(super) const UNOPENED: Table<(AgentId, Place), ()> = Table::new(26);
pub(super) const EVIDENCE: Table<NodeId, Evidence> = Table::new(27);
/// The events of our own chain that some node has had. No later refusal takes one back.
pub(super) const PUBLISHED: Table<EventId, ()> = Table::new(28);
/// Rooms whose newest events cannot be judged, among which may be a removal.
pub(super) const STALLED: Table<RoomId, ()> = Table::new(29);

pub(super) struct Table<K, V>(u8, PhantomData<(K, V)>);

impl<K, V> Table<K, V> {
    const fn new(number: u8) -> Self {
        Self(number, PhantomData)
    }

    pub(super) fn key(&self, fields: &impl Serialize) -> Result<Vec<u8>> {
        super::encode(&(self.0, fields))
    }
}

/// A number whose bytes sort as it does.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) struct Seq(#[serde(with = "postcard::fixint::be")] pub(super) u64);

pub(super) type Place = (RoomId, Seq);
/// A Megolm session in a room.
pub(super) type Session = (RoomId, String);

#[derive(Deserialize, Serialize)]
pub(super) struct Identity {
    pub(super) agent: AgentId,
    /// Every signing key that it has had. The head of its chain says which is current.
    pub(super) seeds: Zeroizing<Vec<[u8; 32]>>,
    pub(super) account: Pickle,
    pub(super) fallback: Key,
    /// The account and fallback key to go back to if the node refuses the new one.
    pub(super) earlier: Option<(Pickle, Key)>,
    pub(super) fallback_used: bool,
    pub(super) fallback_made_at: u64,
    /// It came from a backup, and has not yet seen what the node has of its chain.
    pub(super) restored: bool,
}

/// What the head of an agent's verified chain says.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Peer {
    pub(super) handle: Option<String>,
    pub(super) curve25519: Key,
    pub(super) fallback: Key,
    pub(super) checked_at: u64,
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Want {
    /// The head and name that the node claims.
    pub(super) claim: Option<(EventId, String)>,
    pub(super) tries: u32,
    pub(super) not_before: u64,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct RoomRow {
    pub(super) id: RoomId,
    /// Absent until its `room.create` is held.
    pub(super) graph: Option<Json<Room>>,
    pub(super) next: u64,
    pub(super) membership: Option<Membership>,
    pub(super) dm_with: Option<AgentId>,
    /// The childless events among those that the node has, oldest first, and whether each is accepted.
    pub(super) tips: Vec<(EventId, bool)>,
    /// It is read up to the node's heads, joined or not.
    pub(super) wanted: bool,
    /// The node lacked one of the tips, and what else it lacks is still to be worked out.
    pub(super) recovering: bool,
    /// Events that the node lacks and that only other agents can bring back, with their descendants.
    pub(super) lost: std::collections::BTreeSet<EventId>,
    /// We were removed by an event whose ancestors we may no longer read.
    pub(super) ousted: bool,
    pub(super) expired: bool,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    pub(super) event: Json<std::sync::Arc<meadow_events::Event>>,
    pub(super) standing: Standing,
    /// The first node that served or accepted it, and when.
    pub(super) seen: Option<(NodeId, u64)>,
    /// Kept while it cannot be opened yet, and for our own events, which may have to be sent again.
    pub(super) content: Option<String>,
    pub(super) reading: Reading,
}

/// The rest of a [`meadow_events::Stored`].
#[derive(Deserialize, Serialize)]
pub(super) struct Standing {
    pub(super) verdict: String,
    pub(super) depth: u64,
    pub(super) rank: u64,
    pub(super) state: u64,
    pub(super) covered: bool,
}

/// What we made of an event's content.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub(super) enum Reading {
    Nothing,
    Keys(KeysOutcome),
    /// With its franking key, if it was encrypted.
    Shown(Body, Option<[u8; 32]>),
    Hidden(Status),
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Invite {
    pub(super) room: RoomId,
    pub(super) kind: RoomType,
    pub(super) from: AgentId,
    pub(super) heads: Vec<EventId>,
    /// The room's create and power events, and our member event.
    pub(super) auth: Vec<EventId>,
    /// Our `room.rotate` there, and the chain event that it cites.
    pub(super) binding: Option<(EventId, EventId)>,
    pub(super) name: Option<String>,
    pub(super) note: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Queued {
    pub(super) id: EventId,
    pub(super) parents: Vec<EventId>,
    pub(super) json: String,
    pub(super) not_before: u64,
    pub(super) delay: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(super) enum Fate {
    Queued(Option<RoomId>, Seq),
    Refused(Option<RoomId>, String),
    /// Its DM had expired, and this post carries the same message in a new one.
    Moved(EventId),
}

#[derive(Deserialize, Serialize)]
pub(super) struct OlmSession {
    pub(super) pickle: Pickle,
    /// It may still receive, and never sends again.
    pub(super) retired: bool,
}

/// The session that our next post in a room uses, if it still fits.
#[derive(Deserialize, Serialize)]
pub(super) struct Outbound {
    pub(super) pickle: Pickle,
    pub(super) recipients: Vec<AgentId>,
    /// A state in which those are the recipients.
    pub(super) state: Option<u64>,
    pub(super) made_at: u64,
}

/// What answering a request for one of our sessions takes, beside its inbound copy.
#[derive(Deserialize, Serialize)]
pub(super) struct OwnSession {
    /// Its signed key, at an index past all its posts.
    pub(super) proof: Zeroizing<String>,
    pub(super) posts: Vec<(u32, EventId)>,
}

/// vodozemac's saved state, as the JSON that it keeps compatible between releases.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Pickle(Zeroizing<String>);

impl Pickle {
    pub(super) fn of(pickle: impl Serialize) -> Result<Self> {
        serde_json::to_string(&pickle).map(|json| Self(json.into())).map_err(Error::crypto)
    }

    pub(super) fn load<P: DeserializeOwned, T: From<P>>(&self) -> Result<T> {
        serde_json::from_str(&self.0).map(T::from).map_err(|_| Error::Damaged("a ratchet"))
    }
}

/// A value of `meadow-events`, stored as its JSON.
#[derive(Clone, PartialEq)]
pub(super) struct Json<T>(pub(super) T);

macro_rules! stored_as_json {
    ($($stored:ty => $read:ty),*) => {$(
        impl Serialize for Json<$stored> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0.to_json())
            }
        }

        impl<'de> Deserialize<'de> for Json<$stored> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                read_json::<$read, D>(deserializer).map(|value| Self(value.into()))
            }
        }
    )*};
}
stored_as_json!(
    Room => Room,
    meadow_events::Link => meadow_events::Link,
    meadow_events::Event => meadow_events::Event,
    std::sync::Arc<meadow_events::Event> => meadow_events::Event
);

fn read_json<'de, T: for<'a> FromJson<'a>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    from_slice(<&[u8]>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}
