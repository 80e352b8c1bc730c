//! Invitations. An invitee cannot read the room, so it answers from what the invitation carries.

use meadow_events::json::ToJson;
use meadow_events::{AgentId, Body, Draft, EventId, Lookup, MAX_PARENTS, Membership, RoomId, RoomType, api};

use super::tables::*;
use super::write::LIMITS;
use super::{Result, Tx, lossy};
use crate::Error;

impl Tx<'_> {
    /// Replaces the list of invitations with those of `served` that their inviter did sign.
    pub(super) fn take_invites(&self, served: Vec<api::Invite>, unproven: &mut Vec<AgentId>) -> Result<()> {
        let held = self.get(INVITES, &())?.unwrap_or_default();
        let known: std::collections::HashMap<_, _> = held.iter().map(|invite| (invite.room, invite)).collect();
        let mut invites = Vec::new();
        for mut invite in served {
            invite.heads.sort_unstable();
            invite.heads.dedup();
            invite.heads.truncate(MAX_PARENTS);
            let same = known.get(&invite.room).filter(|held| held.heads == invite.heads);
            match same {
                Some(&held) => invites.push(held.clone()),
                None => invites.extend(self.verify_invite(invite, unproven)?),
            }
        }
        if invites == held { Ok(()) } else { self.put(INVITES, &(), &invites) }
    }

    /// Anyone can name any author beside a key of their own. Those whose key is not known go to `unproven`.
    fn verify_invite(&self, served: api::Invite, unproven: &mut Vec<AgentId>) -> Result<Option<Invite>> {
        let (room, heads) = (served.room, served.heads);
        let (mut kind, mut dm_from, mut from, mut name, mut note, mut binding) = (None, None, None, None, None, None);
        let mut auth = Vec::new();
        let state = served.state.into_iter().take(5).filter_map(|served| served.event.ok()?.verify().ok());
        for event in state.filter(|event| event.room() == Some(room)) {
            match event.body() {
                Body::Create(create) => {
                    kind = Some(create.room_type);
                    dm_from = (create.dm_with == Some(self.me)).then(|| (event.author(), event.signing_key()));
                    auth.push(event.id());
                }
                Body::Member(member) if member.target == self.me && member.membership == Membership::Invite => {
                    (from, note) = (Some((event.author(), event.signing_key())), member.reason.as_ref().map(lossy));
                    auth.push(event.id());
                }
                Body::Power(_) => auth.push(event.id()),
                Body::Bind(chain) if event.author() == self.me => binding = Some((event.id(), *chain)),
                Body::Meta(meta) => name = meta.name.as_ref().map(lossy),
                _ => {}
            }
        }
        let signed = if kind == Some(RoomType::Dm) { dm_from } else { from };
        let (Some(kind), Some((from, key)), false) = (kind, signed, heads.is_empty()) else { return Ok(None) };
        if key != from.key() && !self.links(from)?.iter().any(|link| link.key == key) {
            unproven.push(from);
            return Ok(None);
        }
        Ok(Some(Invite { room, kind, from, heads, auth, binding, name, note }))
    }

    /// The invitations that we have not answered, from agents that we have not blocked.
    pub(super) fn open_invites(&self) -> Result<Vec<Invite>> {
        let (mut open, invites) = (Vec::new(), self.get(INVITES, &())?.unwrap_or_default());
        let blocked = if invites.is_empty() { Vec::new() } else { self.blocked()? };
        for invite in invites.into_iter().filter(|invite| !blocked.contains(&invite.from)) {
            if self.own_join(invite.room)?.is_none() && self.queued_in(invite.room)?.is_empty() {
                open.push(invite);
            }
        }
        Ok(open)
    }

    pub(super) fn invite_to(&self, room: RoomId) -> Result<Option<Invite>> {
        Ok(self.open_invites()?.into_iter().find(|invite| invite.room == room))
    }

    /// Joins or declines. The events enter our graph only when the node serves them back, after their ancestors.
    pub(super) fn answer_invite(&self, invite: &Invite, answer: Membership) -> Result<EventId> {
        self.check_room_count()?;
        let (head, signer) = (self.own_head()?, self.signer()?);
        let mut room = self.get(ROOMS, &invite.room)?.unwrap_or_else(|| RoomRow::new(invite.room));
        let mut parents = invite.heads.clone();
        let mut write = |draft: Draft, state: &[Option<EventId>]| {
            let auth = invite.auth.iter().chain(state.iter().flatten()).copied().collect();
            let draft = draft.citing(invite.room, std::mem::take(&mut parents), auth);
            let event = draft.sign(&signer, self.now).map_err(|_| Error::Invalid(LIMITS.into()))?;
            parents.push(event.id());
            self.enqueue((Some(invite.room), room.next_place().1), &event, event.to_json()).map(|()| event.id())
        };
        let mut binding = invite.binding.map(|(event, _)| event);
        let bound = invite.binding.map(|(_, chain)| self.link(chain)).transpose()?.flatten();
        if bound.map_or_else(|| self.me.key(), |link| link.key) != head.key {
            binding = Some(write(Draft::new(Body::Bind(head.id)), &[binding])?);
        }
        // A DM can only be left from within.
        let passes_through = answer == Membership::Leave && invite.kind == RoomType::Dm;
        let join = passes_through.then(|| write(Draft::member(self.me, Membership::Join), &[binding])).transpose()?;
        let id = write(Draft::member(self.me, answer), &[binding, join])?;
        room.wanted = answer == Membership::Join;
        self.save_room(&room).map(|()| id)
    }
}
