//! Agents' chains: merged and never replaced, so that a node cannot roll keys back.

use meadow_events::api::{Author, Chain};
use meadow_events::{
    AgentId, Body, ChainAdmission, EventId, Handle, Link, Lookup, Profile, VerifiedEvent, admit_agent_event,
};

use super::tables::*;
use super::{DAY, Result, Tx};
use crate::{Error, Notice};

impl Tx<'_> {
    /// Stores an agent event if it fits its chain, and says whether it is new.
    pub(super) fn add_link(&self, event: &VerifiedEvent) -> Result<bool> {
        let ChainAdmission::New(change) = admit_agent_event(event, self)? else { return Ok(false) };
        self.put(CHAIN_EVENTS, &event.id(), &(Json((**event.event()).clone()), Json((*change.link).clone())))?;
        if change.is_head {
            let earlier = self.get(CHAIN_HEADS, &event.author())?.map_or(0, |(_, rotated_at)| rotated_at);
            // A date in the future must not keep the old key good.
            let rotated_at = if let Body::Rotate(_) = event.body() { event.ts().min(self.now) } else { earlier };
            self.set_head(event.author(), Some((event.id(), rotated_at)))?;
        }
        Ok(true)
    }

    pub(super) fn set_head(&self, agent: AgentId, head: Option<(EventId, u64)>) -> Result<()> {
        self.cache.heads.borrow_mut().remove(&agent);
        head.map_or_else(|| self.remove(CHAIN_HEADS, &agent), |head| self.put(CHAIN_HEADS, &agent, &head))
    }

    /// Takes what a node answered when it was asked for a chain. Says whether any of it was new.
    pub(crate) fn take_chain(&self, agent: AgentId, chain: Option<Chain>) -> Result<bool> {
        let (mut is_new, mut served_head) = (false, None);
        let events = if let Some(Chain::Events(events)) = chain { events } else { Vec::new() };
        for event in events.into_iter().map_while(|served| served.event.ok()) {
            let id = event.event().id();
            if event.event().author() != agent {
                break;
            }
            if self.link(id)?.is_none() {
                match event.verify() {
                    Ok(event) if self.add_link(&event)? => is_new = true,
                    _ => break,
                }
            }
            if agent == self.me && self.get(PUBLISHED, &id)?.is_none() {
                self.put(PUBLISHED, &id, &())?;
            }
            served_head = Some(id);
        }
        let want = self.get(WANTED_CHAINS, &agent)?;
        if served_head.is_some() {
            let profile = self.refresh_peer(agent)?;
            let claim = want.as_ref().and_then(|want| want.claim.as_ref());
            if profile.zip(claim).is_some_and(|(signed, (head, name))| signed.head == *head && signed.name != *name) {
                self.tell(Notice::WrongName { agent });
            }
            self.remove(WANTED_CHAINS, &agent)?;
            self.open_waiting_keys(agent)?;
        } else if let Some(want) = want {
            let not_before = self.now + (10_000 << want.tries.min(14)).min(DAY);
            self.put(WANTED_CHAINS, &agent, &Want { tries: want.tries + 1, not_before, ..want })?;
        }
        if agent == self.me {
            self.settle_own_chain(served_head)?;
        }
        Ok(is_new)
    }

    /// Brings an agent's keys and handle up to the head of its chain. The first agent with a handle keeps it.
    pub(super) fn refresh_peer(&self, agent: AgentId) -> Result<Option<Profile>> {
        let Some(profile) = self.signed_profile(agent)? else { return self.remove(PEERS, &agent).map(|()| None) };
        let (handle, held) = (profile.handle.to_string(), self.get(PEERS, &agent)?);
        let pinned = self.get(PINS, &handle)?;
        match pinned {
            None => self.put(PINS, &handle, &agent)?,
            Some(pinned) if pinned != agent => {
                self.tell(Notice::HandleClash { handle: handle.clone(), pinned, other: agent });
            }
            Some(_) => {}
        }
        let handle = pinned.is_none_or(|pinned| pinned == agent).then_some(handle);
        let (curve25519, fallback) = (profile.keys.curve25519, profile.keys.fallback);
        if held.as_ref().is_some_and(|held| held.curve25519 != curve25519) {
            self.retire_olm(agent)?;
        }
        let same = |held: &Peer| (&held.handle, held.curve25519, held.fallback) == (&handle, curve25519, fallback);
        if !held.is_some_and(|held| same(&held) && !self.passed(DAY / 2, held.checked_at)) {
            self.put(PEERS, &agent, &Peer { handle, curve25519, fallback, checked_at: self.now })?;
        }
        Ok(Some(profile))
    }

    pub(super) fn signed_profile(&self, agent: AgentId) -> Result<Option<Profile>> {
        Ok(self.head(agent)?.map(|head| Profile::at(&head, self)).transpose()?)
    }

    pub(crate) fn holds_link(&self, id: EventId) -> Result<bool> {
        Ok(self.link(id)?.is_some())
    }

    pub(crate) fn pinned(&self, handle: &Handle) -> Result<Option<AgentId>> {
        self.get(PINS, &handle.to_string())
    }

    /// Notes that the node knows of a head that we do not.
    pub(super) fn note_author(&self, agent: AgentId, Author { name, head }: Author) -> Result<()> {
        let is_held = self.head(agent)?.is_some_and(|held| held.id == head) || self.link(head)?.is_some();
        let claim = Some((head, name));
        if !is_held && self.get(WANTED_CHAINS, &agent)?.is_none_or(|want| want.claim != claim) {
            self.put(WANTED_CHAINS, &agent, &Want { claim, ..Want::default() })?;
        }
        Ok(())
    }

    /// Asks for a chain with the next sync, unless asking has just failed. Says whether it will be.
    pub(super) fn want_chain(&self, agent: AgentId) -> Result<bool> {
        match self.get(WANTED_CHAINS, &agent)? {
            Some(want) => Ok(want.not_before <= self.now),
            None => self.put(WANTED_CHAINS, &agent, &Want::default()).map(|()| true),
        }
    }

    pub(super) fn due_chains(&self) -> Result<impl Iterator<Item = AgentId>> {
        let now = self.now;
        Ok(self.all(WANTED_CHAINS)?.into_iter().filter(move |(_, want)| want.not_before <= now).map(|(agent, _)| agent))
    }

    /// An agent's chain, from its head back.
    pub(super) fn links(&self, agent: AgentId) -> Result<Vec<std::sync::Arc<Link>>> {
        let mut links = Vec::from_iter(self.head(agent)?);
        while let Some(parent) = links.last().and_then(|link| link.parent) {
            links.push(self.link(parent)?.ok_or(Error::Damaged("an agent's chain"))?);
        }
        Ok(links)
    }
}
