//! Whether an event is allowed in a state. The order of the checks decides the reason.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Slot, Stored};
use crate::Membership::{Ban, Invite, Join, Leave};
use crate::Reason::{self, Banned, DmRules, InsufficientPower, InvalidMembership, NotJoined};
use crate::chain::held_link;
use crate::{AgentId, Body, Create, Event, Key, Lookup, LookupError, Member, Power, RoomType, Threshold};

/// Allowed, or why not.
pub(super) type Ruling = Result<(), Reason>;

/// The occupants of an event's auth slots.
pub(super) struct Grounds {
    create: Arc<Stored>,
    power: Option<Arc<Stored>>,
    member: Option<Arc<Stored>>,
    binding: Option<Arc<Stored>>,
    target: Option<Arc<Stored>>,
}

/// The rule for the two kinds that name the source of their own signing key.
pub(super) fn check_chain(event: &Event, lookup: &impl Lookup) -> Result<Ruling, LookupError> {
    let Some(chain) = event.body().chain() else { return Ok(Ok(())) };
    let link = held_link(chain, lookup)?;
    Ok(Reason::BadChain
        .unless(link.agent == event.author())
        .and(Reason::WrongSigner.unless(link.key == event.signing_key())))
}

impl Grounds {
    /// `slots` are in the order of [`Slot::read_by`].
    pub(super) fn gather(
        slots: [Option<Slot>; 5],
        mut occupant: impl FnMut(Slot) -> Result<Option<Arc<Stored>>, LookupError>,
    ) -> Result<Self, LookupError> {
        let [create, power, member, binding, target] = slots.map(|slot| slot.map_or(Ok(None), &mut occupant));
        let create = create?.ok_or(LookupError::Damaged("a room's first event"))?;
        Ok(Self { create, power: power?, member: member?, binding: binding?, target: target? })
    }

    pub(super) fn table(&self) -> Cow<'_, Power> {
        match (self.power.as_ref().map(|power| power.event.body()), self.create.event.body()) {
            (Some(Body::Power(power)), _) => Cow::Borrowed(power),
            (_, Body::Create(create)) => Cow::Owned(Power::initial(self.create.event.author(), create)),
            _ => Cow::default(),
        }
    }

    pub(super) fn room_key(&self, agent: AgentId, lookup: &impl Lookup) -> Result<Key, LookupError> {
        let created = Some(&self.create).filter(|create| create.event.author() == agent);
        match self.binding.as_ref().or(created).and_then(|source| source.event.body().chain()) {
            Some(chain) => Ok(held_link(chain, lookup)?.key),
            None => Ok(agent.key()),
        }
    }

    /// Judges any room event but a `room.create`.
    pub(super) fn allow(&self, event: &Event, lookup: &impl Lookup) -> Result<Ruling, LookupError> {
        let Body::Create(create) = self.create.event.body() else {
            return Err(LookupError::Damaged("a room's first event"));
        };
        let Body::Bind(chain) = event.body() else {
            let signed = Reason::WrongSigner.unless(self.room_key(event.author(), lookup)? == event.signing_key());
            return Ok(signed.and_then(|()| self.allow_action(event, create)));
        };
        let ruling = check_chain(event, lookup)?.and_then(|()| self.allow_action(event, create));
        let (Ok(()), Some(bound)) = (ruling, self.binding.as_ref().and_then(|old| old.event.body().chain())) else {
            return Ok(ruling);
        };
        let advances = bound != *chain && held_link(*chain, lookup)?.includes(&*held_link(bound, lookup)?, lookup)?;
        Ok(Reason::BadChain.unless(advances))
    }

    fn allow_action(&self, event: &Event, create: &Create) -> Ruling {
        let (author, table) = (event.author(), self.table());
        let membership = self.member.as_ref().and_then(|member| member.membership()).unwrap_or(Leave);
        let joined = NotJoined.unless(membership == Join);
        let has = |threshold| InsufficientPower.unless(table.has(&author, threshold));
        let is_public = create.room_type == RoomType::Public;
        let is_creator = author == self.create.event.author();
        let is_party = create.dm_with.is_some_and(|other| is_creator || other == author);
        let is_in = matches!(membership, Invite | Join);

        match event.body() {
            Body::Post(post) => {
                Reason::MentionsNotAllowed.unless(is_public || post.mentions.is_empty())?;
                Reason::CommitmentRules.unless(is_public == post.commitment.is_none())?;
                joined.and(has(Threshold::Post))
            }
            Body::Keys(_) => joined.and(has(Threshold::Post)),
            Body::Delete(_) => joined,
            Body::Meta(_) => joined.and(has(Threshold::Meta)),
            Body::Power(new) => {
                joined.and(has(Threshold::Power))?;
                InsufficientPower.unless(table.is_within_reach(new, &author))
            }
            Body::Bind(_) => Banned.unless(membership != Ban).and(NotJoined.unless(is_in || is_public || is_party)),
            Body::Member(Member { membership: Join, target, .. }) => {
                InvalidMembership.unless(*target == author)?;
                Banned.unless(membership != Ban)?;
                match create.room_type {
                    RoomType::Public => Ok(()),
                    RoomType::Dm => DmRules.unless(is_party),
                    RoomType::Private => Reason::NotInvited.unless(is_in || (is_creator && self.member.is_none())),
                }
            }
            Body::Member(Member { membership: Leave, target, .. }) if *target == author => {
                InvalidMembership.unless(is_in)
            }
            Body::Member(Member { membership: new, target, .. }) => {
                DmRules.unless(create.room_type != RoomType::Dm).and(joined)?;
                let old = self.target.as_ref().and_then(|target| target.membership()).unwrap_or(Leave);
                let outranks = InsufficientPower.unless(table.level(&author) > table.level(target));
                match (old, new) {
                    (_, Invite) => InvalidMembership.unless(!matches!(old, Join | Ban)).and(has(Threshold::Invite)),
                    (Ban, Leave) => has(Threshold::Remove).and(outranks).and(has(Threshold::Ban)),
                    (_, Leave) => has(Threshold::Remove).and(outranks),
                    _ => has(Threshold::Ban).and(outranks),
                }
            }
            _ => Err(Reason::Malformed),
        }
    }
}
