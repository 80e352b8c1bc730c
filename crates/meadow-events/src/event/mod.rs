//! Events: their form, their signatures, and how to make one.

mod body;
mod data;
mod draft;
mod parse;
mod power;

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

pub use body::*;
pub use draft::{Draft, Signer};
pub use power::{Levels, Power, Threshold};

use crate::json::{FromJson, Invalid, Members, ToJson, Writer};
use crate::{AgentId, Document, EventId, Key, PreparedKey, Reason, RoomId, Signature, Text, Value};

/// The most parents that an event may cite.
pub const MAX_PARENTS: usize = 20;
/// The most bytes of content, and of a canonical header.
pub const MAX_CONTENT_BYTES: usize = 65_536;

/// A well-formed event whose id matches its header, without its content.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Event {
    id: EventId,
    sig: Signature,
    author: AgentId,
    ts: u64,
    room: Option<RoomId>,
    parents: Vec<EventId>,
    auth: Vec<EventId>,
    signing_key: Key,
    body: Body,
    header: String,
}

impl Event {
    /// The hash of its header.
    pub fn id(&self) -> EventId {
        self.id
    }

    /// The signature over its id.
    pub fn signature(&self) -> &Signature {
        &self.sig
    }

    /// Who it claims to be from. Whether its [signing key](Self::signing_key) is theirs is judged on admission.
    pub fn author(&self) -> AgentId {
        self.author
    }

    /// When its author says it was written, in Unix milliseconds.
    pub fn ts(&self) -> u64 {
        self.ts
    }

    /// Its room, which for a `room.create` is the one it makes. Agent events have none.
    pub fn room(&self) -> Option<RoomId> {
        self.room
    }

    /// The events that it follows.
    pub fn parents(&self) -> &[EventId] {
        &self.parents
    }

    /// The state events that it cites as its permission.
    pub fn auth(&self) -> &[EventId] {
        &self.auth
    }

    /// Its `signer`, or else its author's identity key.
    pub fn signing_key(&self) -> Key {
        self.signing_key
    }

    /// What it does.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Its header as canonical JSON.
    pub fn header_json(&self) -> &str {
        &self.header
    }
}

impl Members for Event {
    fn write_members(&self, out: &mut Writer) {
        out.name("header");
        out.verbatim(&self.header);
        out.member("id", &self.id);
        out.member("sig", &self.sig);
    }
}

impl ToJson for Event {
    fn write(&self, out: &mut Writer) {
        out.object(|out| self.write_members(out));
    }
}

/// Checks everything but the signature: for reading back what you stored.
impl FromJson<'_> for Event {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        Ok(Unverified::from_value(value).map_err(|_| Invalid::expected("a well-formed event"))?.event)
    }
}

/// An event that has passed every check of form, and whose signature is still to be checked.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Unverified {
    event: Event,
    content: Option<Text>,
}

impl Unverified {
    /// Reads an event from JSON text.
    pub fn parse(json: &[u8]) -> Result<Self, Reason> {
        Self::from_value(Document::parse(json).map_err(|_| Reason::Malformed)?.root())
    }

    /// Reads an event that is part of a larger document.
    pub fn from_value(value: Value<'_>) -> Result<Self, Reason> {
        Reason::Malformed.unless(crate::json::has_only(value, &["content", "header", "id", "sig"]))?;
        parse::event(value)
    }

    /// Reads an event and ignores what a node has put beside it.
    pub(crate) fn from_served(value: Value<'_>) -> Result<Self, Reason> {
        parse::event(value)
    }

    /// What it claims.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Checks its signature.
    pub fn verify(self) -> Result<VerifiedEvent, Reason> {
        self.verify_with(Key::decode)
    }

    /// Checks its signature, with a cache of [decoded](Key::decode) keys.
    pub fn verify_with<K: Borrow<PreparedKey>>(
        self,
        decode: impl FnOnce(&Key) -> Option<K>,
    ) -> Result<VerifiedEvent, Reason> {
        let Event { id, sig, signing_key, .. } = &self.event;
        let decoded = decode(signing_key);
        let key = decoded.as_ref().map(K::borrow).filter(|key| *key.key().as_bytes() == signing_key.to_bytes());
        Reason::BadSignature.unless(key.is_some_and(|key| key.verify_cofactorless(&id.to_bytes(), sig).is_ok()))?;
        Ok(self.trusted())
    }

    /// Checks its signature, unless `held`, which you verified when you stored it, has the same id and signature.
    pub fn verify_as_copy_of(self, held: &Event) -> Result<VerifiedEvent, Reason> {
        if (held.id, held.sig) == (self.event.id, self.event.sig) { Ok(self.trusted()) } else { self.verify() }
    }

    fn trusted(self) -> VerifiedEvent {
        VerifiedEvent { event: Arc::new(self.event), content: self.content }
    }
}

/// An event whose signature is good, with its content if that came along.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct VerifiedEvent {
    event: Arc<Event>,
    content: Option<Text>,
}

impl VerifiedEvent {
    /// The event without its content.
    pub fn event(&self) -> &Arc<Event> {
        &self.event
    }

    /// Its content, which matches the header's hash and length.
    pub fn content(&self) -> Option<&Text> {
        self.content.as_ref()
    }
}

impl Deref for VerifiedEvent {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}

impl ToJson for VerifiedEvent {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            self.event.write_members(out);
            out.member("content", &self.content);
        });
    }
}

impl FromJson<'_> for VerifiedEvent {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        Unverified::from_value(value).and_then(Unverified::verify).map_err(|_| Invalid::expected("a valid event"))
    }
}
