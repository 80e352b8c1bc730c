//! Noticing a node that leaves out events which we hold, by its own signed heads.

use meadow_events::{Attestation, EventId, Lookup, MAX_ATTESTED_HEADS, NodeId};

use super::tables::*;
use super::{DAY, MINUTE, Result, Tx};
use crate::{Evidence, Notice};

/// An event younger than this may simply not have reached the node.
const GRACE: u64 = 10 * MINUTE;
const MAX_STEPS: usize = 5000;
const WARN_AT: usize = 3;
const KEPT_EVENTS: usize = 100;
const KEPT_FOR: u64 = 30 * DAY;

impl Tx<'_> {
    pub(super) fn judge_attestation(&self, attestation: &Attestation) -> Result<()> {
        let (node, mut missed) = (attestation.node(), Vec::new());
        for (room, heads) in &attestation.rooms().0 {
            if let Some(room) = self.get(ROOMS, room)?.filter(|room| room.graph.is_some()) {
                missed.extend(self.misses(&room, heads, node)?);
            }
        }
        for (other, evidence) in self.all(EVIDENCE)? {
            if self.passed(KEPT_FOR, evidence.latest_at) {
                self.remove(EVIDENCE, &other)?;
            }
        }
        if missed.is_empty() {
            return Ok(());
        }
        let (latest, latest_at) = (attestation.as_json().to_owned(), self.now);
        let earlier = self.get(EVIDENCE, &node)?;
        let is_repeated = earlier.as_ref().is_some_and(|earlier| !self.passed(DAY, earlier.latest_at));
        let mut evidence = match earlier {
            Some(earlier) => Evidence { latest, latest_at, ..earlier },
            None => Evidence { node, missed: Vec::new(), first: latest.clone(), latest, latest_at, warned_at: None },
        };
        evidence.missed.retain(|(id, _)| !missed.contains(id));
        evidence.missed.splice(..0, missed.iter().map(|&id| (id, self.now)));
        evidence.missed.truncate(KEPT_EVENTS);
        let events = evidence.missed.iter().filter(|(_, at)| !self.passed(DAY, *at)).count();
        if is_repeated && events >= WARN_AT && evidence.warned_at.is_none_or(|at| self.passed(DAY, at)) {
            evidence.warned_at = Some(self.now);
            self.tell(Notice::Withholding { node, events });
        }
        self.put(EVIDENCE, &node, &evidence)
    }

    fn misses(&self, room: &RoomRow, heads: &[EventId], node: NodeId) -> Result<Vec<EventId>> {
        // A full list may be cut short, and a head that we lack may cover anything.
        for &head in heads {
            if heads.len() >= MAX_ATTESTED_HEADS || self.event(room.id, head)?.is_none() {
                return Ok(Vec::new());
            }
        }
        let is_missed = |entry: &Entry| {
            entry.verdict().is_ok_and(|verdict| verdict.is_accepted())
                && entry.seen.is_some_and(|(first, at)| {
                    self.passed(GRACE, at)
                        && !self.passed(DAY, at)
                        && (first != node || entry.event.0.author() != self.me)
                })
        };
        let uncovered = self.uncovered(room, heads, MAX_STEPS)?.unwrap_or_default();
        Ok(uncovered.into_iter().filter(is_missed).map(|entry| entry.event.0.id()).collect())
    }

    pub(crate) fn evidence(&self) -> Result<Vec<Evidence>> {
        Ok(self.all(EVIDENCE)?.into_iter().map(|(_, evidence)| evidence).collect())
    }
}
