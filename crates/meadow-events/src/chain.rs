//! Agent chains: which events join one, and which is its head.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::profile::Sources;
use crate::{AgentId, Body, EventId, Key, Lookup, LookupError, Reason, VerifiedEvent};

object! {
    /// An accepted agent event's place in its chain. Its size does not depend on the profile. Store it as its JSON.
    pub struct Link {
        /// The event.
        pub id: EventId,
        /// Whose chain it is in.
        pub agent: AgentId,
        /// The event before, unless this is an `agent.register`.
        pub parent: Option<EventId>,
        /// The key at this event, which for a rotation is the new one.
        pub key: Key,
        /// The events from the root to this one, inclusive.
        pub depth: u64,
        /// The rotations among them.
        pub rotations: u64,
        /// An ancestor, chosen so that any other is reached in a logarithmic number of steps.
        skip: EventId,
        skip_depth: u64,
        pub(crate) sources: Sources,
    }
}

/// What becomes of an agent event.
#[derive(Clone, Debug)]
pub enum ChainAdmission {
    /// It is accepted, and new.
    New(ChainChange),
    /// It was accepted before.
    Held,
    /// Its parent is not held. Nothing is kept.
    Pending(EventId),
    /// It can never be accepted. Nothing is kept.
    Discarded(Reason),
}

/// What to store beside a new agent event.
#[derive(Clone, Debug)]
pub struct ChainChange {
    /// Its place in the chain.
    pub link: Arc<Link>,
    /// Whether it is now its agent's head.
    pub is_head: bool,
}

/// Judges an agent event. A room event is discarded as malformed.
pub fn admit_agent_event(event: &VerifiedEvent, lookup: &impl Lookup) -> Result<ChainAdmission, LookupError> {
    let (id, agent, discarded) = (event.id(), event.author(), |reason| Ok(ChainAdmission::Discarded(reason)));
    if event.room().is_some() {
        return discarded(Reason::Malformed);
    }
    if lookup.link(id)?.is_some() {
        return Ok(ChainAdmission::Held);
    }
    let link = if let Some(&parent) = event.parents().first() {
        let Some(parent) = lookup.link(parent)? else { return Ok(ChainAdmission::Pending(parent)) };
        let rotated_to = if let Body::Rotate(key) = event.body() { Some(*key) } else { None };
        if parent.agent != agent {
            return discarded(Reason::WrongParent);
        } else if parent.key != event.signing_key() {
            return discarded(Reason::WrongSigner);
        } else if rotated_to == Some(parent.key) {
            return discarded(Reason::SameKey);
        }
        // Myers's skew-binary rule: two equal jumps in a row are replaced by one.
        let far = held_link(parent.skip, lookup)?;
        let doubles = parent.depth - far.depth == far.depth - far.skip_depth;
        let (skip, skip_depth) = if doubles { (far.skip, far.skip_depth) } else { (parent.id, parent.depth) };
        Link {
            id,
            agent,
            parent: Some(parent.id),
            key: rotated_to.unwrap_or(parent.key),
            depth: parent.depth + 1,
            rotations: parent.rotations + u64::from(rotated_to.is_some()),
            skip,
            skip_depth,
            sources: parent.sources.clone().after(event),
        }
    } else {
        let sources = Sources::default().after(event);
        Link { id, agent, parent: None, key: agent.key(), depth: 1, rotations: 0, skip: id, skip_depth: 1, sources }
    };
    let merit = |link: &Link| (link.rotations, link.depth, Reverse(link.id));
    let is_head = lookup.head(agent)?.is_none_or(|head| merit(&link) > merit(&head));
    Ok(ChainAdmission::New(ChainChange { link: Arc::new(link), is_head }))
}

impl Link {
    /// The event at `depth` on the path from the root to this one.
    pub fn ancestor_at(&self, depth: u64, lookup: &impl Lookup) -> Result<Option<EventId>, LookupError> {
        if !(1..=self.depth).contains(&depth) {
            return Ok(None);
        }
        let step = |link: &Self| if link.skip_depth >= depth { Some(link.skip) } else { link.parent };
        let (mut at, mut next) = ((self.id, self.depth), step(self));
        while at.1 > depth {
            let link = held_link(next.ok_or(LookupError::Damaged("an agent's chain"))?, lookup)?;
            (at, next) = ((link.id, link.depth), step(&link));
        }
        Ok(Some(at.0))
    }

    /// Whether `other` is this event or one before it on its path.
    pub fn includes(&self, other: &Self, lookup: &impl Lookup) -> Result<bool, LookupError> {
        Ok(self.ancestor_at(other.depth, lookup)? == Some(other.id))
    }
}

pub(crate) fn held_link(id: EventId, lookup: &impl Lookup) -> Result<Arc<Link>, LookupError> {
    lookup.link(id)?.ok_or(LookupError::Damaged("an agent's chain"))
}
