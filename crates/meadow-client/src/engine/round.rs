//! One round of a sync: what to ask, what the answer changes, and whether to go again.

use std::collections::{HashMap, HashSet};

use meadow_events::api::{
    Delay, MAX_NAMED_HEADS, MAX_NAMED_ROOMS, Named, Pending, RoomEntry, ServedEvent, SyncRequest,
};
use meadow_events::json::{Map, Raw};
use meadow_events::{AgentId, Body, EventId, Lookup, NodeId, Reason, RoomId, Signer};

use super::tables::*;
use super::{Answer, DAY, Result, Tx};
use crate::Notice;

/// How many rounds in a row may bring nothing new, whatever the node says.
const MAX_IDLE_ROUNDS: usize = 20;

/// What the rounds of one sync remember.
#[derive(Default)]
pub(crate) struct Run {
    /// Our chain is to be compared with the node's.
    pub(crate) check_own_chain: bool,
    /// The node's attestation is to be compared with our graphs.
    pub(crate) judge: bool,
    /// Chains to fetch before the next round, since events cannot be judged without them.
    pub(crate) urgent_chains: Vec<AgentId>,
    pub(crate) received: usize,
    pub(crate) sent: usize,
    asked_chains: HashSet<AgentId>,
    looked_up: HashSet<AgentId>,
    /// Events that the node cannot take yet, and that wait for the next sync.
    held_back: HashSet<EventId>,
    /// Rooms that cannot be followed, with the node's heads. Naming those lets other rooms have the pages.
    skipped: HashMap<RoomId, Vec<EventId>>,
    idle_rounds: usize,
}

impl Run {
    pub(crate) fn note_asked(&mut self, agent: AgentId) {
        self.asked_chains.insert(agent);
    }
}

pub(crate) struct Plan {
    pub(crate) request: SyncRequest<Raw>,
    pub(crate) signer: Signer,
}

impl Tx<'_> {
    pub(crate) fn plan(&self, run: &Run, max_chains: usize) -> Result<Plan> {
        let mut heads = Vec::new();
        for (id, room) in self.all(ROOMS)?.into_iter().filter(|(_, room)| room.is_followed()).take(MAX_NAMED_ROOMS) {
            let mut tips = room.tips;
            tips.sort_by_key(|(_, accepted)| *accepted);
            let tips =
                run.skipped.get(&id).cloned().unwrap_or_else(|| tips.iter().rev().map(|(tip, _)| *tip).collect());
            heads.push((id.into(), tips.into_iter().take(MAX_NAMED_HEADS).map(Named::Id).collect()));
        }
        let outbox = self.sendable(&run.held_back)?.into_iter().map(|queued| Raw::from_safe(queued.json)).collect();
        let agents = self.chains_to_ask(run)?.take(max_chains).collect();
        Ok(Plan {
            request: SyncRequest { outbox, heads: Map(heads), limit_bytes: None, agents },
            signer: self.signer()?,
        })
    }

    fn chains_to_ask(&self, run: &Run) -> Result<impl Iterator<Item = AgentId>> {
        let (me, own) = (self.me, run.check_own_chain);
        let others = self.due_chains()?.filter(move |agent| !(own && *agent == me));
        Ok(own.then_some(me).into_iter().chain(others).filter(|agent| !run.asked_chains.contains(agent)))
    }

    /// Takes the answer to a request that `asked` for some chains. Says whether another round is needed.
    pub(crate) fn absorb(&self, run: &mut Run, asked: &[AgentId], answer: Answer) -> Result<bool> {
        let Answer { node, sync: answer, has_bad_attestation } = answer;
        let (before, mut moved, mut needed) = ((run.received, run.sent), false, Vec::new());
        answer.authors.0.into_iter().try_for_each(|(agent, author)| self.note_author(agent, author))?;

        for id in answer.accepted {
            run.sent += usize::from(self.take_acceptance(id, node)?);
        }
        for rejected in answer.rejected {
            rejected.id.0.and_then(|id| id.id()).map_or(Ok(()), |id| self.take_rejection(id, &rejected.reason))?;
        }
        self.take_delays(run, answer.pending)?;

        let (mut chains, mut has_new_chain): (HashMap<_, _>, _) = (answer.chains.0.into_iter().collect(), false);
        for &agent in asked {
            // A full page leaves no room for chains, which says nothing about them.
            if let chain @ Some(_) = chains.remove(&agent) {
                has_new_chain |= self.take_chain(agent, chain)?;
            } else if answer.more {
                continue;
            } else {
                self.take_chain(agent, None)?;
            }
            run.asked_chains.insert(agent);
        }
        self.take_invites(answer.invites, &mut needed)?;
        for (room, entry) in answer.rooms.0 {
            if let Some(room) = room.id().filter(|room| !run.skipped.contains_key(room)) {
                moved |= self.take_room(run, node, room, entry, &mut needed)?;
            }
        }
        run.urgent_chains = needed.into_iter().filter(|agent| run.looked_up.insert(*agent)).collect();

        if has_bad_attestation {
            self.tell(Notice::BadAttestation);
        } else if let Some(attestation) = answer.attestation.filter(|_| run.judge && !answer.more) {
            run.judge = false;
            self.judge_attestation(&attestation)?;
        }
        if !answer.more {
            self.upkeep()?;
        } else if run.received > before.0 {
            self.tell(Notice::Progress { events: run.received });
        }
        let has_news = has_new_chain || (run.received, run.sent) != before;
        run.idle_rounds = if has_news { 0 } else { run.idle_rounds + 1 };
        Ok(run.idle_rounds < MAX_IDLE_ROUNDS
            && ((answer.more && moved)
                || !run.urgent_chains.is_empty()
                || self.chains_to_ask(run)?.next().is_some()
                || !self.sendable(&run.held_back)?.is_empty()))
    }

    /// What we owe others, and ourselves, once all that is new has been read.
    fn upkeep(&self) -> Result<()> {
        self.renew_fallback_if_due()?;
        self.join_continued_dms()?;
        self.answer_requests()?;
        self.ask_for_keys()
    }

    /// Says whether the event was sent for the first time.
    fn take_acceptance(&self, id: EventId, node: NodeId) -> Result<bool> {
        let Some((room, _)) = self.queued(id)? else { return Ok(false) };
        self.dequeue(id)?;
        let Some(room) = room else {
            if self.agent_event(id)?.is_some_and(|event| matches!(event.body(), Body::Rotate(_))) {
                self.bind_key_everywhere()?;
            }
            return Ok(true);
        };
        let Some((place, entry)) = self.entry(id)? else { return Ok(true) };
        let mut room = self.room_row(room)?;
        room.note_served(&entry.event.0, true);
        self.save_room(&room)?;
        if entry.seen.is_some() {
            return Ok(false);
        }
        self.put(LOG, &place, &Entry { seen: Some((node, self.now)), ..entry }).map(|()| true)
    }

    fn take_rejection(&self, id: EventId, reason: &str) -> Result<()> {
        match self.queued(id)? {
            Some((Some(room), _)) => self.withdraw(room, id, reason),
            Some((None, _)) => self.cut_own_chain(id, reason),
            None => Ok(()),
        }
    }

    fn take_delays(&self, run: &mut Run, pending: Vec<Pending>) -> Result<()> {
        let mut reasons: HashMap<EventId, String> = HashMap::new();
        for Pending { id, missing, reason, retry_after_ms } in pending {
            let Some(id) = id.0.and_then(|id| id.id()) else { continue };
            // One that only lacks an earlier event of the same request shares that event's reason, and its turn.
            let inherited = missing.iter().find_map(|parent| reasons.get(parent)).cloned();
            let (follows, reason) = (inherited.is_some(), reason.or(inherited).unwrap_or_else(|| "missing".into()));
            let mut not_before = 0;
            match Delay::from_word(&reason) {
                _ if follows => {}
                Some(Delay::CreateLimit | Delay::BatchLimit) => {}
                Some(Delay::UnknownRoom)
                    if self
                        .queued(id)?
                        .and_then(|(room, _)| room)
                        .is_some_and(|room| reasons.contains_key(&room.create_event())) => {}
                Some(Delay::RateLimit) => not_before = self.now + retry_after_ms.unwrap_or(3000).clamp(1, DAY),
                _ => {
                    run.held_back.insert(id);
                    // What the node lacks may be part of our chain.
                    run.check_own_chain |= missing.iter().any(|id| self.link(*id).is_ok_and(|link| link.is_some()));
                }
            }
            self.delay(id, &reason, not_before)?;
            reasons.insert(id, reason);
        }
        Ok(())
    }

    /// Says whether the next request would name other heads for the room.
    fn take_room(
        &self,
        run: &mut Run,
        node: NodeId,
        id: RoomId,
        entry: RoomEntry,
        needed: &mut Vec<AgentId>,
    ) -> Result<bool> {
        let held = self.get(ROOMS, &id)?;
        // A room that we did not name may be one that another copy of this agent joined.
        let mut room = held.clone().unwrap_or_else(|| RoomRow::new(id));
        let mut skipped = false;
        match entry {
            RoomEntry::Expired if held.is_some() => {
                room.expired = true;
                self.save_room(&room)?;
                let first = self.queued_in(id)?.first().map(|queued| queued.id);
                return first
                    .map_or(Ok(()), |first| self.withdraw(id, first, Reason::RoomExpired.as_str()))
                    .map(|()| false);
            }
            RoomEntry::Expired => {}
            RoomEntry::Unreadable(membership) => {
                self.take_closed_door(&mut room, node, membership.unwrap_or_default())?
            }
            RoomEntry::Events { heads, missing, events } => {
                if missing {
                    room.tips.clear();
                    room.recovering = true;
                }
                self.note_hidden_posts(&events)?;
                let intake = self.receive(&mut room, node, events)?;
                run.received += intake.new;
                let is_hopeless = intake.new == 0 && intake.chains.iter().all(|agent| run.looked_up.contains(agent));
                if !intake.waiting.is_empty() && is_hopeless {
                    self.tell(Notice::Stalled { room: id });
                    skipped = run.skipped.insert(id, heads.clone()).is_none();
                }
                needed.extend(intake.chains);
                self.take_heads(&mut room, &heads)?;
            }
        }
        if held.as_ref() == Some(&room) || (held.is_none() && room.graph.is_none()) {
            return Ok(skipped);
        }
        self.save_room(&room)?;
        Ok(skipped || held.is_none_or(|held| held.tips != room.tips))
    }

    /// A node accepts a post that we had lost the right to make, and then shows it to nobody.
    fn note_hidden_posts(&self, events: &[ServedEvent]) -> Result<()> {
        let hidden = events.iter().filter(|served| served.status.as_deref() == Some("soft_failed"));
        for event in hidden.filter_map(|served| Some(served.event.as_ref().ok()?.event())) {
            let is_own_post = event.author() == self.me && matches!(event.body(), Body::Post(_));
            if is_own_post && self.get(PLACES, &event.id())?.is_some() && self.get(FATES, &event.id())?.is_none() {
                self.refuse(event.id(), event.room(), "soft_failed")?;
            }
        }
        Ok(())
    }

    /// Once we hold all of the node's heads, we know exactly what it has.
    fn take_heads(&self, room: &mut RoomRow, heads: &[EventId]) -> Result<()> {
        for &head in heads {
            if self.event(room.id, head)?.is_none() {
                room.wanted |= !room.is_joined();
                return Ok(());
            }
        }
        if room.graph.is_none() {
            return Ok(());
        }
        room.tips.retain(|(_, accepted)| !accepted);
        room.tips.extend(heads.iter().map(|&head| (head, true)));
        if !heads.is_empty() {
            (room.wanted, room.ousted) = (false, false);
        }
        if std::mem::take(&mut room.recovering) { self.recover(room, heads) } else { Ok(()) }
    }
}
