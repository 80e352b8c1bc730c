//! A room's line to its cluster's home, in place of a host of its own.

use std::task::Context;
use std::time::Duration;

use meshkore_wire::wall::{Lane, Outbound, Seat};
use meshkore_wire::{ApiError, ClusterId};

use super::record::{self, Down, Record, Up};
use super::{Greeting, Homes, unreachable_home};
use crate::fleet::{Pipe, RelayId};
use crate::store::Store;
use crate::wall::fanout::Fanout;
use crate::wall::farewell::Farewell;
use crate::wall::host::{Entrant, Request};

/// The room stops reading its sockets at this much, until the batch is sent.
const BATCH_BYTES: usize = 128 << 10;
/// A home that is retiring or stopping just now is gone by the next attempt.
const ATTEMPTS: u32 = 5;
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(in crate::wall) struct Uplink {
    line: Option<(RelayId, Pipe)>,
    batch: Vec<u8>,
    seats: Vec<Standing>,
    /// Whether the home has yet to answer a frame.
    awaits_answer: bool,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    is_taken: bool,
    /// Until the home has confirmed each, what it sends may be meant for someone who had the seat before.
    unconfirmed_leaves: u32,
}

impl Standing {
    fn is_listening(self) -> bool {
        self.is_taken && self.unconfirmed_leaves == 0
    }
}

impl Uplink {
    pub(in crate::wall) fn home(&self) -> Option<RelayId> {
        self.line.as_ref().map(|&(home, _)| home)
    }

    pub(in crate::wall) async fn attach(
        &mut self,
        cluster: ClusterId,
        homes: &Homes,
        store: &Store,
    ) -> Result<(), ApiError> {
        for attempt in 1..=ATTEMPTS {
            homes.fleet.require_health()?;
            let (home, started) = (store.claim_home(cluster).await?, tokio::time::Instant::now());
            match homes.call(home, Greeting { cluster, is_room: true }, Request::Nothing).await {
                Ok(Some((_, pipe))) => {
                    self.line = Some((home, pipe));
                    return Ok(());
                }
                _ if started.elapsed() >= super::ANSWER_TIMEOUT => break,
                _ => tokio::time::sleep(BETWEEN_ATTEMPTS * attempt).await,
            }
        }
        Err(unreachable_home())
    }

    /// Lets go of the home. Returns the seats that were taken, whose sockets may have missed something.
    pub(in crate::wall) fn detach(&mut self) -> Vec<Seat> {
        self.flush();
        let seats = std::mem::take(self).seats.into_iter().enumerate();
        seats.filter(|(_, standing)| standing.is_taken).map(|(seat, _)| seat).collect()
    }

    /// Says whether there is a home to ask.
    pub(in crate::wall) fn join(&mut self, seat: Seat, entrant: Entrant) -> bool {
        if self.line.is_some() {
            self.seats.resize(self.seats.len().max(seat + 1), Standing::default());
            self.seats[seat].is_taken = true;
            record::write_control(&mut self.batch, &Up::Join(seat, entrant));
        }
        self.line.is_some()
    }

    pub(in crate::wall) fn leave(&mut self, seat: Seat) {
        if let Some(standing) = self.seats.get_mut(seat).filter(|standing| standing.is_taken) {
            *standing = Standing { is_taken: false, unconfirmed_leaves: standing.unconfirmed_leaves + 1 };
            record::write_control(&mut self.batch, &Up::Leave(seat));
        }
    }

    /// Says whether the home knows the seat, and so will hand this back.
    pub(in crate::wall) fn dismiss_in_turn(&mut self, seat: Seat, why: Farewell) -> bool {
        let is_taken = self.seats.get(seat).is_some_and(|standing| standing.is_taken);
        if is_taken {
            record::write_control(&mut self.batch, &Up::Dismiss(seat, why));
        }
        is_taken
    }

    pub(in crate::wall) fn forward(&mut self, seat: Seat, frame: Result<&[u8], ApiError>) {
        match frame {
            Ok(frame) => {
                record::write_frame(&mut self.batch, seat, frame);
                self.awaits_answer = self.line.is_some();
            }
            Err(error) => record::write_control(&mut self.batch, &Up::Refused(seat, error)),
        }
    }

    pub(in crate::wall) fn flush(&mut self) {
        let batch = std::mem::take(&mut self.batch);
        if let Some((_, pipe)) = &mut self.line {
            pipe.send(batch);
        }
    }

    pub(in crate::wall) fn awaits_answer(&self) -> bool {
        self.awaits_answer
    }

    /// Whether the room must leave its sockets unread for now.
    pub(in crate::wall) fn is_full(&self) -> bool {
        self.batch.len() >= BATCH_BYTES || self.line.as_ref().is_some_and(|(_, pipe)| pipe.is_congested())
    }

    /// Whether [`deliver`](Self::deliver) has work. The task is woken when that, or [`is_full`](Self::is_full), changes.
    pub(in crate::wall) fn poll_news(&mut self, cx: &mut Context<'_>) -> bool {
        self.line.as_mut().is_some_and(|(_, pipe)| {
            pipe.gather(cx);
            pipe.has_news()
        })
    }

    /// Queues what the home has sent, as far as `fanout` has room. Returns the seats whose sockets must close.
    pub(in crate::wall) fn deliver(&mut self, fanout: &mut Fanout) -> Vec<(Seat, Farewell)> {
        let mut dismissed = Vec::new();
        while let Some((_, pipe)) = self.line.as_mut().filter(|(_, pipe)| pipe.has_news() && !fanout.is_full()) {
            if !pipe.take().is_some_and(|batch| self.apply(&batch, fanout, &mut dismissed)) {
                dismissed.extend(self.detach().into_iter().map(|seat| (seat, Farewell::HomeLost)));
            }
        }
        dismissed
    }

    /// Says whether all of the batch was understood.
    fn apply(&mut self, batch: &[u8], fanout: &mut Fanout, dismissed: &mut Vec<(Seat, Farewell)>) -> bool {
        let (mut records, mut latest) = (record::read(batch), None);
        for record in records.by_ref() {
            match record {
                Record::Frame(lane, frame) => {
                    let lane = [Lane::Broadcast, Lane::Direct].get(lane).copied().unwrap_or(Lane::Reply);
                    latest = Some(fanout.encode(lane, |bytes| bytes.extend_from_slice(frame)));
                }
                Record::Seats(run) => {
                    let Some((frame, standings)) = latest.zip(self.seats.get(run.clone())) else { return false };
                    fanout.send_all(
                        run.zip(standings).filter(|(_, standing)| standing.is_listening()).map(|(seat, _)| seat),
                        frame,
                    );
                }
                Record::Control(Down::Left(seat)) => {
                    let Some(standing) = self.seats.get_mut(seat) else { return false };
                    standing.unconfirmed_leaves = standing.unconfirmed_leaves.saturating_sub(1);
                }
                Record::Control(Down::Dismiss(seat, why)) => {
                    dismissed
                        .extend(self.seats.get(seat).filter(|standing| standing.is_listening()).map(|_| (seat, why)));
                }
                Record::Control(Down::Answered) => self.awaits_answer = false,
                Record::Control(Down::Reply(_) | Down::NotLive) => return false,
            }
        }
        records.is_finished()
    }
}
