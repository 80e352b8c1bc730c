//! Taking in what a peer pushed or served, and scoring the peer by it.

use std::sync::Arc;

use meadow_events::api::Delay;
use meadow_events::peer::{PushAnswer, PushRequest};
use meadow_events::{NodeId, Reason, Report, Value};

use super::{Hole, News, Peer, Sender};
use crate::intake::Terms;
use crate::node::Shared;
use crate::{Error, Offer, Origin, Outcome};

/// A push whose signatures have been checked.
#[derive(Debug)]
pub(crate) struct Push {
    offers: Vec<Offer>,
    reports: Vec<Result<Report, Reason>>,
}

impl Shared {
    pub(crate) fn check_push(&self, from: NodeId, request: PushRequest<Vec<Value<'_>>>) -> Result<Push, Error> {
        let offers = self.check(Origin::Peer(from), &request.events.unwrap_or_default())?;
        Ok(Push { offers, reports: self.check_reports(request.reports.unwrap_or_default())? })
    }

    /// Verifies the reports that are not known already.
    pub(super) fn check_reports(&self, reports: Vec<Value<'_>>) -> Result<Vec<Result<Report, Reason>>, Error> {
        let mut checked = Vec::new();
        for report in reports {
            if !Report::id_of(report).map_or(Ok(false), |id| self.store.read(|view| view.knows_report(id)))? {
                checked.push(Report::verify(report));
            }
        }
        Ok(checked)
    }

    pub(crate) async fn take_push(self: &Arc<Self>, sender: &Sender, push: Push) -> Result<PushAnswer, Error> {
        let peers = Vec::from_iter(sender.peers.iter().map(|peer| &**peer));
        let terms = Terms { starts_one: true, ..Terms::default() };
        let outcomes = self.take_events(sender.id, &peers, push.offers.clone(), terms).await?;
        let mut answer = PushAnswer::default();
        // Pulls start no more rooms and agents than the push itself may.
        let (mut new_room, mut new_agent) = (None, None);
        for (offer, outcome) in push.offers.iter().zip(outcomes) {
            match (outcome, offer.event()) {
                (Outcome::Stored(verdict), _) if verdict.is_accepted() => answer.accepted += 1,
                (Outcome::Stored(_), _) => answer.rejected += 1,
                (Outcome::Delayed(Delay::CreateLimit, _), _) => answer.create_limit.extend(offer.claimed_id()),
                (Outcome::Discarded(_), _) | (_, None) => answer.discarded += 1,
                (Outcome::Delayed(Delay::RateLimit, _), Some(event)) => answer.pending.push(event.id()),
                (_, Some(event)) => {
                    answer.pending.push(event.id());
                    let author = event.author();
                    let hole = match event.room() {
                        Some(room) => {
                            let is_held = self.store.read(|view| view.room(room))?.held().is_some();
                            (is_held || *new_room.get_or_insert(room) == room).then_some(Hole::Room(room))
                        }
                        None => (self.store.agent(author)?.is_some() || *new_agent.get_or_insert(author) == author)
                            .then_some(Hole::Chain(author, event.id())),
                    };
                    hole.into_iter().for_each(|hole| sender.may_fill(hole));
                }
            }
        }
        answer.reports = self.take_reports(&peers, push.reports, Some(sender.id)).await?.unwrap_or(0);
        Ok(answer)
    }

    pub(super) async fn take_events(
        self: &Arc<Self>,
        from: NodeId,
        peers: &[&Peer],
        offers: Vec<Offer>,
        terms: Terms,
    ) -> Result<Vec<Outcome>, Error> {
        let _turn = self.peers.writing.acquire_many(offers.len() as u32).await;
        let intake = self.intake(Origin::Peer(from), offers, terms).await?;
        self.metrics.peer_events_stored.inc_by(intake.new.len() as u64);
        for outcome in &intake.outcomes {
            // An honest peer may hold a room for longer, or be of a later version.
            if let Outcome::Discarded(reason) = outcome
                && !matches!(reason, Reason::RoomExpired | Reason::UnsupportedVersion | Reason::UnsupportedRoomVersion)
            {
                peers.iter().for_each(|peer| peer.offended(self, reason.as_str()));
            }
        }
        Ok(intake.outcomes)
    }

    /// Says how many were new, or `None` if the disk budget kept some out. Those pushed are passed on.
    pub(super) async fn take_reports(
        self: &Arc<Self>,
        peers: &[&Peer],
        reports: Vec<Result<Report, Reason>>,
        pushed_by: Option<NodeId>,
    ) -> Result<Option<usize>, Error> {
        let offence = |_: &Reason| peers.iter().for_each(|peer| peer.offended(self, "invalid_report"));
        let reports = Vec::from_iter(reports.into_iter().filter_map(|report| report.inspect_err(offence).ok()));
        if reports.is_empty() {
            return Ok(Some(0));
        }
        let (stored, fitted) = self
            .write(move |writing, config| {
                let mut stored = 0;
                for report in &reports {
                    if !writing.has_room(config.max_storage_bytes)? {
                        return Ok((stored, false));
                    }
                    if !writing.holds_report(report)? {
                        let receipt = writing.add_report(report, None)?;
                        writing.announce(pushed_by.map(|from| News::of_report(report.id(), receipt, Some(from))));
                        stored += 1;
                    }
                }
                Ok((stored, true))
            })
            .await?;
        self.metrics.reports_stored.inc_by(stored as u64);
        Ok(fitted.then_some(stored))
    }
}
