//! The deciding side of a live cluster: its Wall, kept in step with the store. It knows seats, not sockets.

use std::sync::Arc;

use meshkore_wire::frame::{Inbound, PONG};
use meshkore_wire::wall::{Occupant, Outbound, Seat, Tags, Wall};
use meshkore_wire::{ApiError, ClusterId, ErrorCode, Handle, Visibility};
use serde::{Deserialize, Serialize};

use super::Shared;
use super::admission::{Gate, handle_taken};
use super::farewell::Farewell;
use super::numbering::Numbering;
use crate::store::{Change, StoreError, TokenHash};

const TICKS_PER_TAG_SWEEP: u32 = 120;

/// Someone who wants a seat, and the token that let them this far.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Entrant {
    pub(super) occupant: Occupant,
    pub(super) token: Option<TokenHash>,
}

/// What the rest of the relay may ask of a live cluster.
#[derive(Debug, Deserialize, Serialize)]
pub(super) enum Request {
    Nothing,
    IsProved(Handle),
    /// With the number of its notice, if it was read from the store.
    Follow(Change, Option<u64>),
    ShutDown,
}

/// Given once a [`Request`] has taken effect.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(super) struct Reply {
    pub(super) sent: u64,
    pub(super) online: usize,
    pub(super) is_proved: bool,
}

/// Why nobody is seated any more.
enum End {
    Deleted(String),
    ShutDown,
}

pub(super) struct Host {
    id: ClusterId,
    shared: Arc<Shared>,
    wall: Wall,
    /// `None` while the cluster's record could not be loaded.
    gate: Option<Gate>,
    numbering: Numbering,
    /// For each taken seat, the token that it came with.
    tokens: Vec<Option<Option<TokenHash>>>,
    end: Option<End>,
    /// Seats that have been freed, and whose sockets the driver has yet to close.
    pub(super) dismissed: Vec<(Seat, Farewell)>,
    /// This cluster's part of the relay's metrics: what the gauge has, and what the counter lacks.
    reported_online: usize,
    unreported_messages: u64,
}

impl Host {
    /// It seats nobody before [`refresh`](Self::refresh).
    pub(super) fn new(id: ClusterId, visibility: Visibility, shared: Arc<Shared>) -> Self {
        let (gate, tokens, end, dismissed, reported_online, unreported_messages) = Default::default();
        let (wall, numbering) = (Wall::new(visibility, 0), Numbering::new());
        Self { id, shared, wall, gate, numbering, tokens, end, dismissed, reported_online, unreported_messages }
    }

    pub(super) fn join(&mut self, seat: Seat, Entrant { occupant, token }: Entrant, out: &mut impl Outbound) {
        let refusal = match (&self.gate, &occupant) {
            (None, _) if self.end.is_none() => Some(Farewell::NoStore),
            (Some(gate), _) if !gate.admits(token) => Some(Farewell::TokenReplaced),
            (_, Occupant::Member(member)) if !self.wall.admits(member) => {
                Wall::refuse(seat, handle_taken(), out);
                Some(Farewell::HandleTaken)
            }
            _ => None,
        };
        if let Some(farewell) = refusal {
            return self.dismissed.push((seat, farewell));
        }
        if self.tokens.len() <= seat {
            self.tokens.resize(seat + 1, None);
        }
        self.tokens[seat] = Some(token);
        self.wall.join(seat, occupant, out);
        self.dismiss_if_ended(out);
    }

    pub(super) fn leave(&mut self, seat: Seat, out: &mut impl Outbound) {
        if self.tokens.get_mut(seat).and_then(Option::take).is_some() {
            self.wall.leave(seat, out);
        }
    }

    /// Whether [`reserve_numbers`](Self::reserve_numbers) must come before this frame.
    #[inline]
    pub(super) fn lacks_number_for(&self, inbound: &Result<Inbound<'_>, ApiError>) -> bool {
        matches!(inbound, Ok(Inbound::Submission(_))) && !self.numbering.has_number_for(&self.wall)
    }

    pub(super) async fn reserve_numbers(&mut self) -> Result<(), ApiError> {
        let reserved = self.numbering.reserve(&self.shared.store, self.id, &mut self.wall).await;
        reserved.map_err(|error| ApiError::new(ErrorCode::Unavailable, error.detail))
    }

    #[inline]
    pub(super) fn receive(
        &mut self,
        seat: Seat,
        inbound: Result<Inbound<'_>, ApiError>,
        now: u64,
        out: &mut impl Outbound,
    ) {
        match inbound {
            // It was dismissed while this was on its way.
            _ if !matches!(self.tokens.get(seat), Some(Some(_))) => {}
            Ok(Inbound::Submission(submission)) => {
                let before = self.wall.sent();
                self.wall.submit(seat, &submission, now, out);
                self.unreported_messages += self.wall.sent() - before;
            }
            Ok(Inbound::Ping) => out.reply(seat, |bytes| bytes.extend_from_slice(PONG.as_bytes())),
            Err(error) => {
                self.shared.metrics.refused.inc();
                Wall::refuse(seat, error, out);
            }
        }
    }

    pub(super) async fn obey(&mut self, request: Request, out: &mut impl Outbound) -> Reply {
        let mut is_proved = false;
        match request {
            Request::Nothing => {}
            Request::IsProved(handle) => is_proved = self.wall.proved_by(&handle).is_some(),
            Request::Follow(Change::Board(change, expires_at), _) => self.wall.board_changed(change, expires_at, out),
            Request::Follow(Change::Record, _) => self.refresh(out).await,
            Request::Follow(Change::Deleted(reason), _) => self.finish(End::Deleted(reason), out),
            Request::ShutDown => {
                self.finish(End::ShutDown, out);
                self.release_numbers().await;
            }
        }
        Reply { sent: self.wall.sent(), online: self.wall.visible_handles(), is_proved }
    }

    fn finish(&mut self, end: End, out: &mut impl Outbound) {
        self.end.get_or_insert(end);
        self.shared.set_gate(self.id, None);
        self.dismiss_if_ended(out);
    }

    fn dismiss_if_ended(&mut self, out: &mut impl Outbound) {
        let farewell = match &self.end {
            None => return,
            Some(End::Deleted(reason)) => {
                self.wall.close(reason, out);
                Farewell::Deleted
            }
            Some(End::ShutDown) => {
                self.wall.clear();
                Farewell::Stopping
            }
        };
        let taken = self.tokens.drain(..).enumerate().filter(|(_, token)| token.is_some());
        self.dismissed.extend(taken.map(|(seat, _)| (seat, farewell)));
    }

    /// Reads the cluster's record and tags again. If that fails, the next tick does.
    pub(super) async fn refresh(&mut self, out: &mut impl Outbound) {
        if let Err(error) = self.load(out).await {
            tracing::warn!(%error, "could not load a live cluster");
            self.gate = None;
            self.shared.set_gate(self.id, None);
        }
    }

    async fn load(&mut self, out: &mut impl Outbound) -> Result<(), StoreError> {
        let Some(record) = self.shared.store.cluster(self.id).await? else {
            self.finish(End::Deleted("the cluster was deleted".to_owned()), out);
            return Ok(());
        };
        let gate = Gate::new(&record);
        if self.end.is_none() {
            self.shared.set_gate(self.id, Some(gate.clone()));
        }
        for seat in 0..self.tokens.len() {
            if self.tokens[seat].is_some_and(|token| !gate.admits(token)) {
                self.leave(seat, out);
                self.dismissed.push((seat, Farewell::TokenReplaced));
            }
        }
        self.gate = Some(gate);
        // While numbers are reserved, the stored mark is the end of our own block.
        if !self.numbering.has_number_for(&self.wall) {
            self.wall.skip_to(record.sent);
        }

        let stored = self.shared.store.wall_tags(self.id).await?;
        let tags = self.wall.tags_mut();
        *tags = Tags::default();
        stored.boards.into_iter().for_each(|(board, slug)| tags.add_board(board, slug));
        stored.posts.into_iter().for_each(|(post, board, expires_at)| tags.add_post(post, board, expires_at));
        Ok(())
    }

    /// A cluster that is `deserted` may retire after this.
    pub(super) async fn tick(&mut self, ticks: u32, deserted: bool, out: &mut impl Outbound) {
        if ticks.is_multiple_of(TICKS_PER_TAG_SWEEP) {
            self.wall.tags_mut().forget_expired(self.shared.clock.unix_secs());
        }
        if self.gate.is_none() && self.end.is_none() {
            self.refresh(out).await;
        }
        if deserted {
            // First, so that whoever finds it gone reads the true number from the store.
            self.release_numbers().await;
        }
    }

    async fn release_numbers(&mut self) {
        self.numbering.release(&self.shared.store, self.id, &self.wall).await;
    }

    /// Brings the relay's metrics up to date. Doing so once a turn keeps busy clusters off each other's cache lines.
    pub(super) fn report(&mut self) {
        let (metrics, online) = (&self.shared.metrics, self.wall.visible_handles());
        if online != self.reported_online {
            metrics.online.inc_by(online as i64 - self.reported_online as i64);
            self.reported_online = online;
        }
        if self.unreported_messages > 0 {
            metrics.messages.inc_by(std::mem::take(&mut self.unreported_messages));
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.wall.clear();
        self.report();
    }
}
