//! One round of a sync: what to ask, what the answer changes, and whether to go again.

use std::collections::{HashMap, HashSet};

use meadow_events::api::{MAX_NAMED_HEADS, MAX_NAMED_ROOMS, Named, SyncRequest};
use meadow_events::json::{Map, Raw};
use meadow_events::{AgentId, EventId, RoomId, Signer};

use super::tables::*;
use super::{Answer, Result, Tx};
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
    pub(super) asked_chains: HashSet<AgentId>,
    pub(super) looked_up: HashSet<AgentId>,
    /// Events that the node cannot take yet, and that wait for the next sync.
    pub(super) held_back: HashSet<EventId>,
    /// Rooms that cannot be followed, with the node's heads. Naming those lets other rooms have the pages.
    pub(super) skipped: HashMap<RoomId, Vec<EventId>>,
    /// The posts that the last answer accepted.
    pub(super) just_posted: Vec<(RoomId, EventId)>,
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

        run.just_posted.clear();
        for id in answer.accepted {
            run.sent += usize::from(self.take_acceptance(run, id, node)?);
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
}
