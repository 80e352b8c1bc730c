use std::time::Duration;

use meadow_events::api::{MAX_CHAINS, code, path};
use meadow_events::json::member;
use meadow_events::{AgentId, Document, EventId};
use serde::Serialize;

use super::Client;
use crate::engine::{Answer, Plan, Run, Tx};
use crate::{Delivery, Error, Evidence, Sent};

pub(super) const HOUR_MS: u64 = 3_600_000;
const JUDGE_EVERY_MS: u64 = 60_000;
/// Under the most that a node allows, which leaves it room for a chain beside a full page.
pub(super) const PAGE_BYTES: u64 = 3 << 20;

/// What a sync did.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// How many of our events the node accepted.
    pub sent: usize,
    /// How many new events were read.
    pub received: usize,
}

impl From<&Run> for Synced {
    fn from(run: &Run) -> Self {
        Self { sent: run.sent, received: run.received }
    }
}

impl Client {
    /// Sends what is queued and reads all that is new, then asks for missing keys and answers those who ask.
    pub async fn sync(&self) -> Result<Synced, Error> {
        self.finish(self.start_run()).await
    }

    /// The events that no node has accepted yet.
    pub fn outbox(&self) -> Result<Vec<Sent>, Error> {
        self.read(|tx| tx.outbox())
    }

    /// What has since become of an event that this agent wrote.
    pub fn delivery(&self, sent: &Sent) -> Result<Sent, Error> {
        let now = self.read(|tx| tx.sent(sent.id))?;
        Ok(Sent { room: now.room.or(sent.room), ..now })
    }

    /// What nodes have signed that shows them leaving events out.
    pub fn evidence(&self) -> Result<Vec<Evidence>, Error> {
        self.read(|tx| tx.evidence())
    }

    pub(super) fn start_run(&self) -> Run {
        let (now, mut run) = (self.now(), Run::default());
        let mut link = self.0.link.lock();
        run.check_own_chain = link.own_chain_checked_at.is_none_or(|at| now.abs_diff(at) >= HOUR_MS);
        run.judge = link.judged_at.is_none_or(|at| now.abs_diff(at) >= JUDGE_EVERY_MS);
        link.judged_at = if run.judge { Some(now) } else { link.judged_at };
        run
    }

    pub(super) fn end_run(&self, run: &Run) -> Synced {
        if run.check_own_chain {
            let now = self.now();
            self.0.link.lock().own_chain_checked_at = Some(now);
        }
        run.into()
    }

    pub(super) async fn finish(&self, mut run: Run) -> Result<Synced, Error> {
        let mut may_resend_chain = true;
        loop {
            let Plan { mut request, signer } = self.read(|tx| tx.plan(&run, MAX_CHAINS))?;
            request.limit_bytes = Some(PAGE_BYTES);
            let now = self.now();
            if self.0.link.lock().no_agents_until > now {
                for agent in std::mem::take(&mut request.agents) {
                    self.fetch_chain(agent).await?;
                    run.note_asked(agent);
                }
            }
            let body = match self.call_signed(path::SYNC, &request, &signer, Duration::ZERO).await {
                Err(error) if error.has_code(code::BAD_REQUEST) && !request.agents.is_empty() => {
                    self.0.link.lock().no_agents_until = now + HOUR_MS;
                    continue;
                }
                // The node may have lost the rotation that made our key. It takes agent events before it checks.
                Err(error) if error.has_code(code::AUTH_INVALID) && std::mem::take(&mut may_resend_chain) => {
                    self.fetch_chain(self.id()).await?;
                    continue;
                }
                outcome => outcome?,
            };
            let answer = {
                let document = Document::parse(&body).map_err(Error::protocol)?;
                let node = member(document.root(), "node").map_err(Error::protocol)?;
                Answer::read(document.root(), node, self.id()).map_err(Error::protocol)?
            };
            let again;
            (run, again) = self.absorb(run, request.agents, answer).await?;
            if !again {
                return Ok(self.end_run(&run));
            }
        }
    }

    /// Applies an answer in one transaction, so that no event is held without having been delivered.
    pub(super) async fn absorb(&self, mut run: Run, asked: Vec<AgentId>, answer: Answer) -> Result<(Run, bool), Error> {
        let (mut run, again) =
            self.write(move |tx| tx.absorb(&mut run, &asked, answer).map(|again| (run, again))).await?;
        for agent in std::mem::take(&mut run.urgent_chains) {
            self.fetch_chain(agent).await?;
        }
        Ok((run, again))
    }

    /// Writes an event, and tries once to send it.
    pub(super) async fn send(
        &self,
        write: impl FnOnce(&Tx<'_>) -> Result<EventId, Error> + Send + 'static,
    ) -> Result<Sent, Error> {
        let queued = self.write(|tx| tx.sent(write(tx)?)).await?;
        self.flush(queued).await
    }

    /// The event is written by now, so a failure to send it is no failure of the action.
    pub(super) async fn flush(&self, queued: Sent) -> Result<Sent, Error> {
        let failure = self.sync().await.err();
        let sent = self.delivery(&queued).unwrap_or(queued);
        Ok(match (&sent.delivery, failure) {
            (Delivery::Queued(_), Some(failure)) => Sent { delivery: Delivery::Queued(failure.to_string()), ..sent },
            _ => sent,
        })
    }

    /// Syncs if the node can be reached.
    pub(super) async fn try_sync(&self) -> Result<(), Error> {
        self.sync().await.map(drop).or_else(|error| if error.is_transient() { Ok(()) } else { Err(error) })
    }
}
