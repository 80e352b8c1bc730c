//! The node's policy around the protocol's rules. It can make an event wait, and never changes a verdict.

use meadow_events::api::Delay;
use meadow_events::{
    Admission, ChainAdmission, Lookup, Reason, RoomId, Verdict, VerifiedEvent, admit, admit_agent_event,
};

use super::buckets::Bucket;
use super::{Claim, Intake, NewEvent, Offer, Origin, Outcome, Terms};
use crate::federation::News;
use crate::store::{RoomStatus, Writing};
use crate::{Config, Error};

/// When to try again after a full disk or too many heads, whose ends cannot be foreseen.
const RETRY_MS: u64 = 60_000;

pub(super) fn run(
    writing: &mut Writing<'_>,
    config: &Config,
    origin: Origin,
    terms: Terms,
    offers: &[Offer],
) -> Result<Intake, Error> {
    // Read once, so that no bucket refills within a call.
    let tick = config.clock.monotonic().as_millis() as u64;
    let mut call =
        Call { writing, config, origin, terms, started_room: false, started_agent: false, tick, new: Vec::new() };
    let outcomes = offers.iter().map(|offer| call.take(offer)).collect::<Result<_, _>>()?;
    Ok(Intake { outcomes, new: call.new })
}

struct Call<'a, 'w> {
    writing: &'a mut Writing<'w>,
    config: &'a Config,
    origin: Origin,
    terms: Terms,
    started_room: bool,
    started_agent: bool,
    tick: u64,
    new: Vec<NewEvent>,
}

impl Call<'_, '_> {
    fn take(&mut self, Offer { event, claim }: &Offer) -> Result<Outcome, Error> {
        if let Some(delay) = self.limit(claim)? {
            return Ok(delay);
        }
        if self.terms.starts_one && self.would_start_another(claim)? {
            return Ok(Outcome::Delayed(Delay::CreateLimit, None));
        }
        match event {
            Err(reason) => Ok(Outcome::Discarded(*reason)),
            Ok(event) if matches!(self.origin, Origin::Client { agent, .. } if agent != event.author()) => {
                Ok(Outcome::Discarded(Reason::NotAuthor))
            }
            Ok(event) => match event.room() {
                Some(room) => self.room_event(event, room, claim),
                None => self.agent_event(event),
            },
        }
    }

    fn would_start_another(&self, claim: &Claim) -> Result<bool, Error> {
        let tables = self.writing.tables();
        Ok(match (claim.id, claim.registers) {
            (Some(_), Some(agent)) => self.started_agent && tables.head(agent)?.is_none(),
            (Some(id), None) => claim.is_create && self.started_room && tables.keyed_event(id)?.is_none(),
            (None, _) => false,
        })
    }

    /// The two limits of the client API, which apply to whatever an entry claims to be.
    fn limit(&self, claim: &Claim) -> Result<Option<Outcome>, Error> {
        let Origin::Client { may_create, .. } = self.origin else { return Ok(None) };
        let delay = match self.writing.buckets.wait(self.counted(claim), &self.config.limits, self.tick) {
            _ if claim.is_create && !may_create => Outcome::Delayed(Delay::CreateLimit, None),
            Some(wait) => Outcome::Delayed(Delay::RateLimit, Some(wait)),
            None => return Ok(None),
        };
        let held = claim.id.map(|id| self.writing.tables().keyed_event(id)).transpose()?.flatten();
        let in_room = |room| claim.counted_in.as_ref().is_none_or(|claimed| claimed.id() == room);
        Ok(held.is_none_or(|(_, held)| !in_room(held.event.room())).then_some(delay))
    }

    fn counted(&self, claim: &Claim) -> impl Iterator<Item = Bucket> + use<> {
        let buckets = match (self.origin, &claim.counted_in) {
            (Origin::Client { agent, .. }, Some(room)) => {
                [Some(Bucket::Agent(agent)), room.id().map(|room| Bucket::InRoom(agent, room))]
            }
            _ => [None, None],
        };
        buckets.into_iter().flatten()
    }

    /// Why an event that would be stored has to wait. If it need not, `buckets` are charged.
    fn hold_back(&mut self, buckets: &[Bucket]) -> Result<Option<Outcome>, Error> {
        if matches!(self.origin, Origin::Client { agent, .. } if !self.config.may_write(agent)) {
            return Ok(Some(Outcome::Delayed(Delay::NotAllowed, None)));
        }
        if !self.writing.has_room(self.config.max_storage_bytes)? {
            return Ok(Some(Outcome::Delayed(Delay::RateLimit, Some(RETRY_MS))));
        }
        if let Origin::Client { .. } = self.origin {
            if let Some(wait) = self.writing.buckets.wait(buckets.iter().copied(), &self.config.limits, self.tick) {
                return Ok(Some(Outcome::Delayed(Delay::RateLimit, Some(wait))));
            }
            self.writing.buckets.take(buckets.iter().copied(), &self.config.limits, self.tick);
        }
        Ok(None)
    }

    fn room_event(&mut self, event: &VerifiedEvent, id: RoomId, claim: &Claim) -> Result<Outcome, Error> {
        self.writing.load_room(id)?;
        let room = match self.writing.room(id) {
            RoomStatus::Expired => return Ok(Outcome::Discarded(Reason::RoomExpired)),
            status => status.held().map(|held| &held.room),
        };
        let change = match admit(room, event, &self.writing.tables())? {
            Admission::New(change) => change,
            Admission::Held(verdict) => {
                if let Some(text) = event.content()
                    && self.hold_back(&[])?.is_none()
                {
                    self.writing.fill_gap(event.id(), text)?;
                }
                return Ok(Outcome::Stored(verdict));
            }
            Admission::Pending(missing) => return Ok(Outcome::Missing(missing)),
            Admission::UnknownRoom => return Ok(Outcome::Delayed(Delay::UnknownRoom, None)),
            Admission::Discarded(reason) => return Ok(Outcome::Discarded(reason)),
        };
        let most_heads = room.map_or(1, |room| room.heads().len()).max(self.config.max_heads);
        if matches!(self.origin, Origin::Client { .. }) && change.room.heads().len() > most_heads {
            return Ok(Outcome::Delayed(Delay::RateLimit, Some(RETRY_MS)));
        }
        let verdict = change.stored.verdict;
        let mut buckets = Vec::from_iter(self.counted(claim));
        if !verdict.is_accepted() {
            buckets.extend([Bucket::RejectedBy(event.author()), Bucket::RejectedIn(id)]);
        }
        if let Some(delay) = self.hold_back(&buckets)? {
            return Ok(delay);
        }
        // The author's own date keeps a peer from passing a live room off as idle.
        let active_at = self.terms.active_at.map_or(u64::MAX, |listed| listed.max(event.ts())).min(self.writing.now);
        let receipt = self.writing.add_room_event(event, *change, active_at)?;
        self.started_room |= claim.is_create;
        if let Origin::Client { may_create, .. } = &mut self.origin {
            *may_create &= !claim.is_create;
        }
        Ok(self.stored(event, verdict, receipt))
    }

    fn agent_event(&mut self, event: &VerifiedEvent) -> Result<Outcome, Error> {
        let change = match admit_agent_event(event, &self.writing.tables())? {
            ChainAdmission::New(change) => change,
            ChainAdmission::Held => return Ok(Outcome::Stored(Verdict::Accepted)),
            ChainAdmission::Pending(parent) => return Ok(Outcome::Missing(vec![parent])),
            ChainAdmission::Discarded(reason) => return Ok(Outcome::Discarded(reason)),
        };
        // Anyone with a retired key can extend a losing branch, and must not use up the allowance of the real one.
        let bucket = if change.is_head { Bucket::Chain(event.author()) } else { Bucket::RejectedBy(event.author()) };
        if let Some(delay) = self.hold_back(&[bucket])? {
            return Ok(delay);
        }
        self.started_agent |= self.terms.starts_one && self.writing.tables().head(event.author())?.is_none();
        let receipt = self.writing.add_agent_event(event, &change)?;
        Ok(self.stored(event, Verdict::Accepted, receipt))
    }

    fn stored(&mut self, event: &VerifiedEvent, verdict: Verdict, receipt: u64) -> Outcome {
        let from = if let Origin::Peer(peer) = self.origin { Some(peer) } else { None };
        self.writing.announce((!self.terms.quiet).then(|| News::of_event(event, receipt, from)));
        self.new.push(NewEvent { id: event.id(), kind: event.body().kind(), room: event.room(), receipt });
        Outcome::Stored(verdict)
    }
}
