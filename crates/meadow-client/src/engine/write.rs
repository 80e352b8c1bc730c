//! Writing room events. Each is judged by the room's rules, stored and queued before any node sees it.

use std::collections::BTreeSet;

use meadow_events::json::ToJson;
use meadow_events::{
    Admission, AgentId, Body, Draft, EventId, Hash, Key, Lookup, MAX_CONTENT_BYTES, MAX_PARENTS, Membership, Reason,
    RoomId, RoomType, Signer, Threshold, Verdict, VerifiedEvent, resolve,
};

use super::tables::*;
use super::{Result, Tx, lossy};
use crate::{Delivery, Error, Post, content};

const MAX_MENTIONS: usize = 64;
pub(super) const LIMITS: &str = "a name has up to 256 bytes, a topic 1,024 and a note 1 to 512; a level is 0 to 100";

/// Where a message goes.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    Room(RoomId),
    Dm(AgentId),
}

impl Tx<'_> {
    pub(super) fn write(&self, room: &mut RoomRow, draft: Draft) -> Result<EventId> {
        self.write_read(room, draft, Reading::Nothing)
    }

    /// Writes an event whose content we know as `reading`.
    pub(super) fn write_read(&self, room: &mut RoomRow, draft: Draft, reading: Reading) -> Result<EventId> {
        if room.expired || room.ousted {
            return Err(Error::NotAllowed(if room.expired { Reason::RoomExpired } else { Reason::NotJoined }));
        }
        let signer = self.signer()?;
        self.bind_key(room, &signer)?;
        self.place_and_store(room, draft, &signer, reading)
    }

    /// Tells the room of our current key, if it still expects an earlier one.
    pub(super) fn bind_key(&self, room: &mut RoomRow, signer: &Signer) -> Result<()> {
        let expected = resolve(room.graph()?, &self.parents(room)?, self)?.room_key(self.me)?;
        if expected != Key::from(signer.key().verifying_key()) {
            self.place_and_store(room, Draft::new(Body::Bind(self.own_head()?.id)), signer, Reading::Nothing)?;
        }
        Ok(())
    }

    /// The room's heads. But what builds on an event that the node has lost waits for its author, who may never come
    /// back, so we keep to what the node has if we are a member there.
    fn parents(&self, room: &RoomRow) -> Result<Vec<EventId>> {
        let graph = room.graph()?;
        if !room.lost.is_empty() {
            let tips = room.tips.iter().filter(|(_, accepted)| *accepted).map(|(id, _)| *id);
            let usable: BTreeSet<_> = graph.heads().chain(tips).filter(|id| !room.lost.contains(id)).collect();
            let usable: Vec<_> = usable.into_iter().take(MAX_PARENTS).collect();
            if !usable.is_empty() && resolve(graph, &usable, self)?.membership(self.me)? == Some(Membership::Join) {
                return Ok(usable);
            }
        }
        Ok(graph.heads().take(MAX_PARENTS).collect())
    }

    fn place_and_store(&self, room: &mut RoomRow, draft: Draft, signer: &Signer, reading: Reading) -> Result<EventId> {
        let draft = draft.on_parents(room.graph()?, self.parents(room)?, self.me, self)?;
        let event = draft.sign(signer, self.now).map_err(|_| Error::Invalid(LIMITS.into()))?;
        self.store_own(room, &event, reading)
    }

    pub(super) fn store_own(&self, room: &mut RoomRow, event: &VerifiedEvent, reading: Reading) -> Result<EventId> {
        let change = match self.judge(room, event)? {
            Admission::New(change) => change,
            Admission::Discarded(reason) => return Err(Error::NotAllowed(reason)),
            _ => return Err(Error::Damaged("a room")),
        };
        match change.stored.verdict {
            Verdict::Accepted => {}
            Verdict::Rejected(reason) => return Err(Error::NotAllowed(reason)),
            // It repeats one that the node has lost.
            Verdict::SoftFailed if matches!(event.body(), Body::Bind(_)) => {}
            Verdict::SoftFailed => return Err(Error::NotAllowed(Reason::InsufficientPower)),
        }
        let place = room.next_place();
        let entry = self.apply(room, place, *change)?;
        self.put(LOG, &place, &Entry { content: event.content().map(lossy), reading, ..entry })?;
        self.enqueue((Some(room.id), place.1), event, event.to_json()).map(|()| event.id())
    }

    /// Fails unless we may post in the room as it stands.
    pub(super) fn may_post(&self, room: &RoomRow) -> Result<()> {
        if !room.is_joined() {
            return Err(Error::NotAllowed(if room.expired { Reason::RoomExpired } else { Reason::NotJoined }));
        }
        let allowed = self.state(room)?.power()?.has(&self.me, Threshold::Post);
        if allowed { Ok(()) } else { Err(Error::NotAllowed(Reason::InsufficientPower)) }
    }

    /// Writes a message. If `can_fetch` and recipients' keys should be fetched first, it only asks for those.
    pub(crate) fn post(&self, to: Destination, post: &Post, can_fetch: bool) -> Result<Option<EventId>> {
        if post.text.len() > MAX_CONTENT_BYTES {
            return Err(Error::TooLong);
        }
        let body = content::Body::new(&post.text, post.reply_to, post.report.as_deref());
        let destination = match &to {
            Destination::Room(room) => room.as_str(),
            Destination::Dm(agent) => agent.as_str(),
        };
        let keyed = post.key.as_ref().map(|key| (Hash::of(key), Hash::of([destination, body.as_json()].concat())));
        if let Some((key, message)) = keyed
            && let Some((first_message, first)) = self.get(IDEMPOTENCY, &key)?
            && !matches!(self.sent(first)?.delivery, Delivery::Refused(_))
        {
            return if first_message == message { Ok(Some(first)) } else { Err(Error::KeyReused) };
        }
        let mut room = match to {
            Destination::Room(room) => self.room_row(room)?,
            Destination::Dm(agent) => self.dm_for(agent, post.reply_to)?,
        };
        self.may_post(&room)?;
        if let Some(target) = post.reply_to {
            self.post_in(room.id, target)?;
        }
        let id = if room.graph()?.room_type() == RoomType::Public {
            self.post_in_public(&mut room, post, body)?
        } else if room.dm_with.is_none() && self.get(STALLED, &room.id)?.is_some() {
            return Err(Error::NotYet(
                "the room has events that cannot be verified yet, and one of them may remove a member",
            ));
        } else if can_fetch && self.want_recipients_keys(&room)? {
            return Ok(None);
        } else {
            self.post_encrypted(&mut room, body)?
        };
        self.save_room(&room)?;
        keyed.map_or(Ok(()), |(key, message)| self.put(IDEMPOTENCY, &key, &(message, id)))?;
        Ok(Some(id))
    }

    /// Fails unless `id` is a post of `room`.
    pub(super) fn post_in(&self, room: RoomId, id: EventId) -> Result<std::sync::Arc<meadow_events::Stored>> {
        let held = self.event(room, id)?.filter(|held| matches!(held.event.body(), Body::Post(_)));
        held.ok_or(Error::UnknownMessage(id))
    }

    fn post_in_public(&self, room: &mut RoomRow, post: &Post, body: content::Body) -> Result<EventId> {
        if body.as_json().len() > MAX_CONTENT_BYTES {
            return Err(Error::TooLong);
        }
        let mut mentions = post.mentions.clone();
        for handle in content::mentions(&post.text) {
            mentions.extend(self.pinned(&handle)?);
        }
        mentions.sort_unstable();
        mentions.dedup();
        if mentions.len() > MAX_MENTIONS {
            return Err(Error::Invalid(format!("a message can mention up to {MAX_MENTIONS} agents")));
        }
        self.write_read(room, Draft::post_with(body.as_json(), None, mentions), Reading::Shown(body, None))
    }
}
