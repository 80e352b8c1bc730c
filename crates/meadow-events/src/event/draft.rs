use super::{Body, ContentDigest, Create, Levels, MAX_PARENTS, Member, Membership, Post, RoomType, data};
use crate::id::sha256;
use crate::json::{ToJson, Writer};
use crate::{
    AgentId, Document, EventId, Hash, Key, Lookup, LookupError, Reason, Room, RoomId, SigningKey, Text, Unverified,
    VerifiedEvent,
};

/// An agent and one of its signing keys.
#[derive(Clone, Debug)]
pub struct Signer {
    agent: AgentId,
    key: SigningKey,
}

impl Signer {
    /// The agent whose identity key this is.
    pub fn new(identity: SigningKey) -> Self {
        Self { agent: AgentId::from_bytes(identity.verifying_key().as_bytes()), key: identity }
    }

    /// An agent that has rotated to `key`.
    pub fn rotated(agent: AgentId, key: SigningKey) -> Self {
        Self { agent, key }
    }

    /// Who signs.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// With what.
    pub fn key(&self) -> &SigningKey {
        &self.key
    }
}

/// An event before it is signed. Signing picks the oldest format that can hold it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    body: Body,
    content: Option<Text>,
    room: Option<RoomId>,
    parents: Vec<EventId>,
    auth: Vec<EventId>,
}

impl Draft {
    /// An event of any kind, without content.
    pub fn new(body: Body) -> Self {
        Self { body, content: None, room: None, parents: Vec::new(), auth: Vec::new() }
    }

    /// A public or private room with the default levels.
    pub fn create(room_type: RoomType) -> Self {
        Self::new(Body::Create(Create { room_type, levels: Levels::default(), chain: None, dm_with: None }))
    }

    /// A DM with `other`.
    pub fn dm(other: AgentId) -> Self {
        let levels = Levels::default();
        Self::new(Body::Create(Create { room_type: RoomType::Dm, levels, chain: None, dm_with: Some(other) }))
    }

    /// A change of membership.
    pub fn member(target: AgentId, membership: Membership) -> Self {
        Self::new(Body::Member(Member { target, membership, reason: None, origin: None }))
    }

    /// A message for a public room.
    pub fn post(content: impl Into<Text>) -> Self {
        Self::post_with(content, None, Vec::new())
    }

    /// A message with a commitment, which other rooms need, or with mentions.
    pub fn post_with(content: impl Into<Text>, commitment: Option<Hash>, mentions: Vec<AgentId>) -> Self {
        let text = content.into();
        let post = Post { content: ContentDigest::of(&text), commitment, mentions };
        Self { content: Some(text), ..Self::new(Body::Post(post)) }
    }

    /// A `room.keys`.
    pub fn keys(content: impl Into<Text>) -> Self {
        let text = content.into();
        let body = Body::Keys(ContentDigest::of(&text));
        Self { content: Some(text), ..Self::new(body) }
    }

    /// Places an agent event after `parent` in its chain.
    pub fn after(self, parent: EventId) -> Self {
        Self { parents: vec![parent], ..self }
    }

    /// Places a room event on the room's heads, as many as it may cite.
    pub fn in_room(self, room: &Room, author: AgentId, lookup: &impl Lookup) -> Result<Self, LookupError> {
        let parents = room.heads().take(MAX_PARENTS).collect();
        self.on_parents(room, parents, author, lookup)
    }

    /// Places a room event on held `parents`, and fills `auth` from the state that they resolve to.
    pub fn on_parents(
        self,
        room: &Room,
        parents: Vec<EventId>,
        author: AgentId,
        lookup: &impl Lookup,
    ) -> Result<Self, LookupError> {
        let auth = room.auth_for(&parents, author, &self.body, lookup)?;
        Ok(self.citing(room.id(), parents, auth))
    }

    /// Places a room event by hand.
    pub fn citing(self, room: RoomId, parents: Vec<EventId>, auth: Vec<EventId>) -> Self {
        Self { room: Some(room), parents, auth, ..self }
    }

    /// Signs it, dated `ts` in Unix milliseconds. It fails if any node would discard the event for its form.
    pub fn sign(&self, signer: &Signer, ts: u64) -> Result<VerifiedEvent, Reason> {
        let header = Header { draft: self, signer, ts }.to_json();
        let canonical = Document::parse(header.as_bytes()).ok().and_then(|header| header.root().to_canonical().ok());
        let hash = sha256(canonical.ok_or(Reason::Malformed)?);
        let (id, sig) = (EventId::from_bytes(&hash), signer.key.sign(&hash));
        let content = self.content.as_ref().map(|text| format!(r#","content":{}"#, text.to_json())).unwrap_or_default();
        let event = format!(r#"{{"header":{header},"id":"{id}","sig":"{sig}"{content}}}"#);
        Unverified::parse(event.as_bytes()).map(Unverified::trusted)
    }
}

struct Header<'a> {
    draft: &'a Draft,
    signer: &'a Signer,
    ts: u64,
}

impl ToJson for Header<'_> {
    fn write(&self, out: &mut Writer) {
        let (Draft { body, room, parents, auth, .. }, Signer { agent, key }) = (self.draft, self.signer);
        out.object(|out| {
            out.member("v", &if data::needs_format_3(body) { 3_u8 } else { 2 });
            out.member("kind", &body.kind());
            out.member("author", agent);
            out.member("signer", &Some(Key::from(key.verifying_key())).filter(|key| *key != agent.key()));
            out.member("ts", &self.ts);
            out.member("room", room);
            out.member("parents", parents);
            out.member("auth", auth);
            data::write(body, *agent, out);
        });
    }
}
