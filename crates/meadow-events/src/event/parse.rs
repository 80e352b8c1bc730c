//! Well-formedness. The order of the checks decides which reason a faulty event gets.

use super::{Body, ContentDigest, Event, Kind, MAX_CONTENT_BYTES, MAX_PARENTS, Post, Unverified, data};
use crate::Reason::{self, Malformed};
use crate::id::sha256;
use crate::json::{FromJson, distinct, has_only, member, present};
use crate::{AgentId, EventId, Key, RoomId, Text, Value};

const MAX_AUTH: usize = 5;
const MAX_MENTIONS: usize = 64;
const HEADER_MEMBERS: [&str; 13] = [
    "auth",
    "author",
    "content_hash",
    "content_len",
    "kind",
    "parents",
    "room",
    "ts",
    "v",
    "data",
    "signer",
    "commitment",
    "mentions",
];

pub(super) fn event(outer: Value<'_>) -> Result<Unverified, Reason> {
    let text = |name| outer.get(name).and_then(Value::as_str).map(|text| text.escaped()).ok_or(Malformed);
    let (header, claimed_id, sig) = (member::<Value<'_>>(outer, "header")?, text("id")?, text("sig")?);
    let format: i64 = member(header, "v")?;
    Reason::UnsupportedVersion.unless(format == 2 || format == 3)?;
    Malformed.unless(has_only(header, &HEADER_MEMBERS))?;
    let kind: Kind = member(header, "kind").map_err(|_| Reason::UnknownKind)?;

    let (author, ts): (AgentId, u64) = (member(header, "author")?, member(header, "ts")?);
    let (signer, room): (Option<Key>, Option<RoomId>) = (present(header, "signer")?, present(header, "room")?);
    let (parents, auth): (Vec<EventId>, Vec<EventId>) = (member(header, "parents")?, member(header, "auth")?);
    let is_root = room.is_none() && parents.is_empty() && auth.is_empty();
    Malformed.unless(match kind {
        Kind::AgentRegister => is_root && signer.is_none(),
        Kind::RoomCreate => is_root && (signer.is_none() || header.get("data").and_then(|d| d.get("chain")).is_some()),
        _ if kind.is_agent() => room.is_none() && parents.len() == 1 && auth.is_empty(),
        _ => room.is_some() && (1..=MAX_PARENTS).contains(&parents.len()) && (1..=MAX_AUTH).contains(&auth.len()),
    })?;
    Malformed.unless(signer != Some(author.key()) && distinct(&parents) && distinct(&auth))?;

    let body = body(kind, header, author)?;
    Malformed.unless(format == 3 || !data::needs_format_3(&body))?;
    let content: Option<Text> = present(outer, "content")?;
    Malformed.unless(content.as_ref().is_none_or(|content| body.content() == Some(&ContentDigest::of(content))))?;
    let mut canonical = String::with_capacity(512);
    header.write_canonical(&mut canonical, None).map_err(|_| Malformed)?;
    Malformed.unless(canonical.len() <= MAX_CONTENT_BYTES)?;

    let hash = sha256(&canonical);
    let id = EventId::from_bytes(&hash);
    Reason::BadId.unless(id.as_str() == claimed_id)?;
    let sig = sig.parse().map_err(|_| Reason::BadSignature)?;
    let room = if kind == Kind::RoomCreate { Some(RoomId::from_bytes(&hash)) } else { room };
    let signing_key = signer.unwrap_or_else(|| author.key());
    let event = Event { id, sig, author, ts, room, parents, auth, signing_key, body, header: canonical };
    Ok(Unverified { event, content })
}

fn body(kind: Kind, header: Value<'_>, author: AgentId) -> Result<Body, Reason> {
    let (body, foreign): (_, &[_]) = match kind {
        Kind::MsgPost => {
            let mentions: Option<Vec<AgentId>> = present(header, "mentions")?;
            Malformed
                .unless(mentions.as_ref().is_none_or(|all| (1..=MAX_MENTIONS).contains(&all.len()) && distinct(all)))?;
            let (content, commitment) = (ContentDigest::read(header)?, present(header, "commitment")?);
            (Body::Post(Post { content, commitment, mentions: mentions.unwrap_or_default() }), &["data"])
        }
        Kind::RoomKeys => (Body::Keys(ContentDigest::read(header)?), &["data", "commitment", "mentions"]),
        _ => {
            let body = data::read(kind, member(header, "data")?, author)?;
            (body, &["content_hash", "content_len", "commitment", "mentions"])
        }
    };
    Malformed.unless(foreign.iter().all(|name| header.get(name).is_none()))?;
    Malformed.unless(body.content().is_none_or(|content| content.content_len <= MAX_CONTENT_BYTES))?;
    Ok(body)
}
