//! The task that runs one live cluster. It owns the Wall and all of its
//! sockets, so nothing on a message's way is shared with another cluster.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use hyper::upgrade::OnUpgrade;
use meshkore_wire::frame::{BoardFrame, Inbound, PONG};
use meshkore_wire::wall::{Occupant, Outbound, Seat, Tags, Wall};
use meshkore_wire::{ApiError, ClusterId, Visibility};
use tokio::sync::oneshot;
use tokio::time::{Instant, MissedTickBehavior};
use tungstenite::Message;
use tungstenite::protocol::frame::coding::{CloseCode, Control};

use super::Shared;
use super::admission::Gate;
use super::mailbox::Mailbox;
use super::numbering::Numbering;
use super::reader::Batch;
use super::socket::Phase;
use super::sockets::{Sockets, TICKS_PER_PING};
use crate::store::{ClusterRecord, StoreError, TokenHash};

/// How many sockets are written before the room looks for new messages again.
const WRITES_PER_TURN: usize = 16;
/// How long an empty room stays, so that a script that connects for each message costs no writes.
const EMPTY_TICKS: u32 = 2;
const TICKS_PER_TAG_SWEEP: u32 = 120;
const TOKEN_REPLACED: &str = "the token was replaced";

pub(super) enum Command {
    Join {
        upgrade: OnUpgrade,
        occupant: Occupant,
        token: Option<TokenHash>,
    },
    /// Answered with the Wall's latest `seq`, once the request has taken effect.
    Request(Box<Request>, oneshot::Sender<u64>),
}

pub(super) enum Request {
    Nothing,
    BoardChanged(BoardFrame, Option<u64>),
    Refresh,
    Close(String),
    ShutDown,
}

/// Why a room seats nobody any more.
enum End {
    Deleted(String),
    ShutDown,
}

pub(super) struct Room {
    id: ClusterId,
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
    gate: Gate,
    sockets: Sockets,
    numbering: Numbering,
    /// The gate and tags could not be loaded, and may be out of date.
    stale: bool,
    end: Option<End>,
    ticks: u32,
    empty_ticks: u32,
}

impl Room {
    pub(super) fn new(id: ClusterId, record: &ClusterRecord, mailbox: Arc<Mailbox>, shared: Arc<Shared>) -> Self {
        let visibility = if record.is_public() { Visibility::Public } else { Visibility::Private };
        let sockets = Sockets::new(Wall::new(visibility, 0), Arc::clone(&shared));
        let (gate, numbering) = (Gate::new(record), Numbering::new());
        Self { id, shared, mailbox, gate, sockets, numbering, stale: true, end: None, ticks: 0, empty_ticks: 0 }
    }

    /// Runs until the room has been empty for a while. Rare steps are boxed to keep an idle room small.
    pub(super) async fn run(&mut self) {
        // The record was read before the room could be told of changes to it.
        Box::pin(self.refresh()).await;
        let period = self.shared.limits.ping_interval / TICKS_PER_PING;
        let period = period.max(std::time::Duration::from_millis(1));
        let mut ticker = tokio::time::interval_at(Instant::now() + period, period);
        ticker.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (mut first_poll, busy) = (true, !self.sockets.woken.is_empty() || !self.sockets.fanout.is_idle());
            let (tick, waited) = poll_fn(|cx| {
                let waited = !std::mem::take(&mut first_poll);
                let tick = ticker.poll_tick(cx).is_ready();
                let ready = tick || busy || self.mailbox.poll_mail(cx).is_ready();
                if ready { Poll::Ready((tick, waited)) } else { Poll::Pending }
            })
            .await;
            if !waited {
                // Lets other rooms run, and the runtime notice which sockets have become readable.
                tokio::task::yield_now().await;
            }
            if tick && Box::pin(self.tick()).await.is_break() {
                return;
            }
            self.turn().await;
        }
    }

    async fn turn(&mut self) {
        for command in self.mailbox.take(&mut self.sockets.woken) {
            match command {
                Command::Join { upgrade, occupant, token } => self.join(upgrade, occupant, token),
                Command::Request(request, done) => {
                    Box::pin(self.obey(*request)).await;
                    let _ = done.send(self.sockets.wall.sent());
                }
            }
        }
        while !self.sockets.fanout.is_full()
            && let Some(seat) = self.sockets.woken.pop_front()
        {
            self.serve(seat).await;
        }
        self.sockets.write(WRITES_PER_TURN);
    }

    fn join(&mut self, upgrade: OnUpgrade, occupant: Occupant, token: Option<TokenHash>) {
        let sockets = &mut self.sockets;
        let seat = sockets.add(upgrade, token, &self.mailbox);
        self.empty_ticks = 0;
        if self.stale {
            sockets.close(seat, CloseCode::Again, "the relay cannot read its store");
        } else if !self.gate.admits(token) {
            sockets.close(seat, CloseCode::Policy, TOKEN_REPLACED);
        } else {
            sockets.wall.join(seat, occupant, &mut sockets.fanout);
            self.dismiss_if_ended();
        }
    }

    async fn serve(&mut self, seat: Seat) {
        let Some(socket) = self.sockets.by_seat.get_mut(seat) else { return };
        match socket.resume() {
            Ok(Some(batch)) => self.receive(seat, batch).await,
            // Its turn to write is when a closing socket moves on.
            Ok(None) if socket.phase != Phase::Open => self.sockets.fanout.schedule(seat),
            Ok(None) => {}
            Err(why) => return self.sockets.remove(seat, why),
        }
        if let Some(Err(why)) = self.sockets.by_seat.get_mut(seat).map(|socket| socket.charge(&self.shared)) {
            self.sockets.remove(seat, why);
        }
    }

    async fn receive(&mut self, seat: Seat, mut batch: Batch) {
        let now = self.shared.clock.unix_secs();
        let mut relayed = 0;
        loop {
            let message = match batch.next() {
                Some(Ok(message)) => message,
                Some(Err(code)) => break self.sockets.close(seat, code, ""),
                None => break self.sockets.by_seat[seat].finish(batch),
            };
            let inbound = match &message {
                Message::Text(text) => self.sockets.by_seat[seat].admit(text.len()).and_then(|()| Inbound::parse(text)),
                Message::Binary(bytes) => {
                    self.sockets.by_seat[seat].admit(bytes.len()).and_then(|()| Inbound::parse_binary(bytes))
                }
                Message::Close(frame) => break self.sockets.answer_close(seat, frame.as_ref().map(|frame| frame.code)),
                Message::Ping(body) => {
                    self.sockets.control(seat, Control::Pong, &[body]);
                    continue;
                }
                Message::Pong(_) | Message::Frame(_) => continue,
            };
            let needs_number =
                matches!(inbound, Ok(Inbound::Submission(_))) && !self.numbering.has_number_for(&self.sockets.wall);
            let inbound = if needs_number { Box::pin(self.reserve_numbers()).await.and(inbound) } else { inbound };

            let Sockets { wall, fanout, .. } = &mut self.sockets;
            match inbound {
                Ok(Inbound::Submission(submission)) => {
                    let before = wall.sent();
                    wall.submit(seat, &submission, now, fanout);
                    relayed += wall.sent() - before;
                }
                Ok(Inbound::Ping) => fanout.reply(seat, |bytes| bytes.extend_from_slice(PONG.as_bytes())),
                Err(error) => {
                    self.shared.metrics.refused.inc();
                    Wall::refuse(seat, error, fanout);
                }
            }
        }
        self.shared.metrics.messages.inc_by(relayed);
    }

    async fn reserve_numbers(&mut self) -> Result<(), ApiError> {
        self.numbering.reserve(&self.shared.store, self.id, &mut self.sockets.wall).await
    }

    async fn obey(&mut self, request: Request) {
        match request {
            Request::Nothing => {}
            Request::BoardChanged(change, expires_at) => {
                self.sockets.wall.board_changed(change, expires_at, &mut self.sockets.fanout);
            }
            Request::Refresh => self.refresh().await,
            Request::Close(reason) => self.finish(End::Deleted(reason)),
            Request::ShutDown => {
                self.finish(End::ShutDown);
                self.numbering.release(&self.shared.store, self.id, &self.sockets.wall).await;
            }
        }
    }

    fn finish(&mut self, end: End) {
        self.end.get_or_insert(end);
        self.shared.set_gate(self.id, None);
        self.dismiss_if_ended();
        self.sockets.write(usize::MAX);
    }

    fn dismiss_if_ended(&mut self) {
        let sockets = &mut self.sockets;
        let (code, reason) = match &self.end {
            None => return,
            Some(End::Deleted(reason)) => {
                sockets.wall.close(reason, &mut sockets.fanout);
                (CloseCode::Normal, "the cluster was deleted")
            }
            Some(End::ShutDown) => {
                sockets.wall.clear();
                (CloseCode::Away, "the relay is stopping")
            }
        };
        sockets.seats_where(|_| true).into_iter().for_each(|seat| sockets.close(seat, code, reason));
    }

    /// Reads the cluster's record and tags again. If that fails, the next tick does.
    async fn refresh(&mut self) {
        self.sockets.write(usize::MAX);
        let loaded = self.load().await;
        self.stale = loaded.inspect_err(|error| tracing::warn!(%error, "could not load a live cluster")).is_err();
    }

    async fn load(&mut self) -> Result<(), StoreError> {
        let Some(record) = self.shared.store.cluster(self.id).await? else {
            self.finish(End::Deleted("the cluster was deleted".to_owned()));
            return Ok(());
        };
        self.gate = Gate::new(&record);
        if self.end.is_none() {
            self.shared.set_gate(self.id, Some(self.gate.clone()));
        }
        for seat in self.sockets.seats_where(|socket| !self.gate.admits(socket.token)) {
            self.sockets.close(seat, CloseCode::Policy, TOKEN_REPLACED);
        }
        // While numbers are reserved, the stored mark is the end of our own block.
        if !self.numbering.has_number_for(&self.sockets.wall) {
            self.sockets.wall.skip_to(record.sent);
        }

        let stored = self.shared.store.wall_tags(self.id).await?;
        let tags = self.sockets.wall.tags_mut();
        *tags = Tags::default();
        stored.boards.into_iter().for_each(|(board, slug)| tags.add_board(board, slug));
        stored.posts.into_iter().for_each(|(post, board, expires_at)| tags.add_post(post, board, expires_at));
        Ok(())
    }

    /// Breaks when the room has left the registry.
    async fn tick(&mut self) -> std::ops::ControlFlow<()> {
        self.ticks = self.ticks.wrapping_add(1);
        self.sockets.tick(self.ticks.is_multiple_of(TICKS_PER_PING));
        if self.ticks.is_multiple_of(TICKS_PER_TAG_SWEEP) {
            self.sockets.wall.tags_mut().forget_expired(self.shared.clock.unix_secs());
        }
        if self.stale {
            self.refresh().await;
        }
        self.empty_ticks = if self.sockets.by_seat.is_empty() { self.empty_ticks + 1 } else { 0 };
        if self.empty_ticks >= EMPTY_TICKS {
            // First, so that whoever finds the room gone reads the true number from the store.
            self.numbering.release(&self.shared.store, self.id, &self.sockets.wall).await;
            if self.shared.retire(self.id) {
                return std::ops::ControlFlow::Break(());
            }
        }
        std::ops::ControlFlow::Continue(())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // A bug should cost the cluster its sockets, not lock it until a restart.
        if std::thread::panicking() {
            self.shared.live.write().rooms.remove(&self.id);
        }
    }
}
