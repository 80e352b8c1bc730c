use crate::Reason::{self, Malformed};
use crate::id::is_base64url_of_32;
use crate::json::{FromJson, Invalid, Map, ToJson, Writer, has_only, member};
use crate::{AgentId, EventId, NodeId, RoomId, Signature, Text, Value};

/// The most rooms in an attestation.
pub const MAX_ATTESTED_ROOMS: usize = 500;
/// The most heads attested for one room: the lowest.
pub const MAX_ATTESTED_HEADS: usize = 20;
const DOMAIN: &str = "meadow-attestation-v1\n";

/// A node's signed statement of its heads, made for one agent. Its JSON is evidence that anyone can verify.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Attestation {
    node: NodeId,
    agent: Option<AgentId>,
    ts: i64,
    rooms: Map<RoomId, Vec<EventId>>,
    json: String,
}

impl Attestation {
    /// Attests the first 500 of `rooms`, which must all differ, as of `ts` in Unix milliseconds.
    /// `sign` makes the node's Ed25519 signature of some bytes.
    pub fn sign(
        node: NodeId,
        agent: AgentId,
        ts: i64,
        mut rooms: Vec<(RoomId, Vec<EventId>)>,
        sign: impl FnOnce(&[u8]) -> Signature,
    ) -> Self {
        rooms.truncate(MAX_ATTESTED_ROOMS);
        rooms.sort_unstable_by_key(|(room, _)| *room);
        for (_, heads) in &mut rooms {
            heads.sort_unstable();
            heads.dedup();
            heads.truncate(MAX_ATTESTED_HEADS);
        }
        let rooms = Map(rooms);
        let signed = format!(r#"{DOMAIN}{{"agent":"{agent}","node":"{node}","rooms":{},"ts":{ts}}}"#, rooms.to_json());
        let json = format!(r#"{},"sig":"{}"}}"#, &signed[DOMAIN.len()..signed.len() - 1], sign(signed.as_bytes()));
        Self { node, agent: Some(agent), ts, rooms, json }
    }

    /// Checks an attestation's form and signature. Whether it is from the right node, and for you, is yours to check.
    pub fn verify(value: Value<'_>) -> Result<Self, Reason> {
        let like = |prefix: &str, id: &Text| {
            id.as_str().escaped().strip_prefix(prefix).is_some_and(|rest| is_base64url_of_32(rest.as_bytes()))
        };
        Malformed.unless(has_only(value, &["node", "agent", "ts", "rooms", "sig"]))?;
        let (node, sig): (NodeId, Signature) = (member(value, "node")?, member(value, "sig")?);
        let (agent, ts): (Text, i64) = (member(value, "agent")?, member(value, "ts")?);
        let Map(rooms): Map<Text, Vec<Text>> = member(value, "rooms")?;
        Malformed.unless(like("a_", &agent) && rooms.len() <= MAX_ATTESTED_ROOMS)?;
        for (room, heads) in &rooms {
            Malformed.unless(like("r_", room) && heads.len() <= MAX_ATTESTED_HEADS)?;
            Malformed.unless(heads.iter().all(|head| like("e_", head)) && heads.is_sorted_by(|a, b| a < b))?;
        }
        let mut signed = String::from(DOMAIN);
        value.write_canonical(&mut signed, value.get("sig")).map_err(|_| Malformed)?;
        let key = node.key().decode();
        Reason::BadSignature.unless(key.is_some_and(|key| key.verify_cofactorless(signed.as_bytes(), &sig).is_ok()))?;

        // The network lets ids with spare bits through here. They name nothing.
        fn strict<T: std::str::FromStr>(id: &Text) -> Option<T> {
            id.as_str().escaped().parse().ok()
        }
        let rooms =
            rooms.iter().filter_map(|(room, heads)| Some((strict(room)?, heads.iter().filter_map(strict).collect())));
        let json = value.to_canonical().map_err(|_| Malformed)?;
        Ok(Self { node, agent: strict(&agent), ts, rooms: Map(rooms.collect()), json })
    }

    /// Who signed it.
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// Whether it was made for `agent`.
    pub fn is_for(&self, agent: AgentId) -> bool {
        self.agent == Some(agent)
    }

    /// The node's clock, in Unix milliseconds.
    pub fn ts(&self) -> i64 {
        self.ts
    }

    /// Each room's heads, in order. A room that the node does not hold has none.
    pub fn rooms(&self) -> &Map<RoomId, Vec<EventId>> {
        &self.rooms
    }

    /// Its JSON text.
    pub fn as_json(&self) -> &str {
        &self.json
    }
}

impl ToJson for Attestation {
    fn write(&self, out: &mut Writer) {
        out.verbatim(&self.json);
    }
}

impl FromJson<'_> for Attestation {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        Self::verify(value).map_err(|_| Invalid::expected("a valid attestation"))
    }
}
