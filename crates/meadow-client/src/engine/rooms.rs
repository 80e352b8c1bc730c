//! Making, joining and running rooms.

use meadow_events::api::MAX_NAMED_ROOMS;
use meadow_events::{
    AgentId, Body, Create, Draft, EventId, InviteOrigin, Levels, Member, Membership, Meta, Power, Reason, RoomId,
    RoomType, Slot, Text, Threshold,
};

use super::tables::*;
use super::{Result, Tx, if_allowed};
use crate::{About, Error, Mode};

impl Tx<'_> {
    /// Returns the last event, which builds on the others.
    pub(crate) fn create_room(&self, mode: Mode, about: About) -> Result<EventId> {
        let levels = Levels::default().with(Threshold::Post, mode.post_level());
        let (room, joined) = self.found(mode.room_type(), levels, None)?;
        if about == About::default() { Ok(joined) } else { self.describe(room.id, about) }
    }

    /// Creates a room and joins it.
    pub(super) fn found(
        &self,
        room_type: RoomType,
        levels: Levels,
        dm_with: Option<AgentId>,
    ) -> Result<(RoomRow, EventId)> {
        let (head, signer) = (self.own_head()?, self.signer()?);
        self.check_room_count()?;
        let chain = (head.rotations > 0).then_some(head.id);
        let draft = Draft::new(Body::Create(Create { room_type, levels, chain, dm_with }));
        // Nothing but its time tells one create event from another.
        for ts in self.now.. {
            let create = draft.sign(&signer, ts).map_err(|_| Error::Invalid("an agent cannot DM itself".into()))?;
            let id = RoomId::from_bytes(&create.id().to_bytes());
            if self.get(ROOMS, &id)?.is_none() {
                let mut room = RoomRow::new(id);
                self.store_own(&mut room, &create, Reading::Nothing)?;
                let joined = self.write(&mut room, Draft::member(self.me, Membership::Join))?;
                return self.save_room(&room).map(|()| (room, joined));
            }
        }
        Err(Error::Damaged("the clock"))
    }

    /// A sync can name only so many rooms, and would be sent the others whole each time.
    pub(super) fn check_room_count(&self) -> Result<()> {
        if self.all(ROOMS)?.iter().filter(|(_, room)| room.is_followed()).count() < MAX_NAMED_ROOMS {
            return Ok(());
        }
        Err(Error::Invalid(format!("an agent can be in {MAX_NAMED_ROOMS} rooms and DMs at once; leave one first")))
    }

    /// Has the next sync read a room that we may not be in.
    pub(crate) fn want_room(&self, id: RoomId) -> Result<()> {
        self.check_room_count()?;
        self.save_room(&RoomRow { wanted: true, ..self.get(ROOMS, &id)?.unwrap_or_else(|| RoomRow::new(id)) })
    }

    /// Ends [`want_room`](Self::want_room), unless a join is on its way.
    pub(crate) fn unwant_room(&self, id: RoomId) -> Result<()> {
        match self.get(ROOMS, &id)? {
            Some(room) if room.wanted && self.queued_in(id)?.is_empty() => match room.graph {
                Some(_) => self.save_room(&RoomRow { wanted: false, ..room }),
                None => self.remove(ROOMS, &id),
            },
            _ => Ok(()),
        }
    }

    /// Our join, if we are in the room or on our way in.
    pub(crate) fn own_join(&self, id: RoomId) -> Result<Option<EventId>> {
        match self.get(ROOMS, &id)? {
            Some(room) if room.is_joined() => Ok(self.state(&room)?.get(Slot::Member(self.me))?),
            Some(room) if room.wanted => Ok(self.queued_in(id)?.last().map(|queued| queued.id)),
            _ => Ok(None),
        }
    }

    /// Joins by invitation, or else a room that has been read.
    pub(crate) fn join(&self, id: RoomId) -> Result<EventId> {
        self.own_head()?;
        if let Some(joined) = self.own_join(id)? {
            return Ok(joined);
        }
        match self.invite_to(id)?.filter(|invite| invite.kind != RoomType::Public) {
            Some(invite) => self.answer_invite(&invite, Membership::Join),
            None if self.room_row(id)?.graph.is_none() => Err(Error::UnknownRoom(id)),
            None => self.set_membership(id, self.me, Membership::Join, None),
        }
    }

    /// Leaves a room, or declines its invitation.
    pub(crate) fn leave(&self, id: RoomId) -> Result<EventId> {
        match self.invite_to(id)? {
            Some(invite) => self.answer_invite(&invite, Membership::Leave),
            None => self.set_membership(id, self.me, Membership::Leave, None),
        }
    }

    pub(crate) fn set_membership(
        &self,
        id: RoomId,
        target: AgentId,
        membership: Membership,
        note: Option<&str>,
    ) -> Result<EventId> {
        let origin = note.filter(|_| membership == Membership::Invite).map(|_| InviteOrigin::Manual);
        let member = Member { target, membership, reason: note.map(Text::from), origin };
        self.change_room(id, |_| Ok(Body::Member(member)))
    }

    pub(crate) fn describe(&self, id: RoomId, about: About) -> Result<EventId> {
        self.change_room(id, |room| {
            if about.listed == Some(true) && room.graph()?.room_type() != RoomType::Public {
                return Err(Error::Invalid("only a public room can be listed".into()));
            }
            let old = self.meta(room)?;
            Ok(Body::Meta(Meta {
                name: about.name.as_deref().map(Text::from).or(old.name),
                topic: about.topic.as_deref().map(Text::from).or(old.topic),
                listed: about.listed.or(old.listed),
            }))
        })
    }

    pub(super) fn meta(&self, room: &RoomRow) -> Result<Meta> {
        let held = self.state(room)?.event(Slot::Meta)?;
        Ok(if let Some(Body::Meta(meta)) = held.as_ref().map(|held| held.event.body()) {
            meta.clone()
        } else {
            Meta::default()
        })
    }

    pub(crate) fn change_power(&self, id: RoomId, change: impl FnOnce(&mut Power)) -> Result<EventId> {
        self.change_room(id, |room| {
            let mut power = self.state(room)?.power()?;
            change(&mut power);
            Ok(Body::Power(power))
        })
    }

    pub(crate) fn set_mode(&self, id: RoomId, mode: Mode) -> Result<EventId> {
        if self.room_row(id)?.graph()?.room_type() != mode.room_type() {
            return Err(Error::Invalid("a room stays public or private for good".into()));
        }
        self.change_power(id, |power| power.levels = power.levels.with(Threshold::Post, mode.post_level()))
    }

    pub(crate) fn delete(&self, message: EventId) -> Result<EventId> {
        let (id, _) = self.get(PLACES, &message)?.ok_or(Error::UnknownMessage(message))?;
        self.change_room(id, |room| {
            // A node accepts a deletion that has no effect, which would pass for success.
            let is_own = self.post_in(id, message)?.event.author() == self.me;
            let allowed = is_own || self.state(room)?.power()?.has(&self.me, Threshold::Delete);
            if allowed { Ok(Body::Delete(message)) } else { Err(Error::NotAllowed(Reason::InsufficientPower)) }
        })
    }

    /// Tells every room that we are in of our current key.
    pub(super) fn bind_key_everywhere(&self) -> Result<()> {
        let signer = self.signer()?;
        for (_, mut room) in self.all(ROOMS)?.into_iter().filter(|(_, room)| room.is_joined()) {
            if_allowed(self.bind_key(&mut room, &signer))?;
            self.save_room(&room)?;
        }
        Ok(())
    }

    fn change_room(&self, id: RoomId, body: impl FnOnce(&RoomRow) -> Result<Body>) -> Result<EventId> {
        let mut room = self.room_row(id)?;
        let draft = Draft::new(body(&room)?);
        let event = self.write(&mut room, draft)?;
        self.save_room(&room).map(|()| event)
    }
}
