//! The task that runs one live cluster. It owns all of the cluster's sockets and its [`Stage`], so nothing on a
//! message's way is shared with another cluster.

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::Poll;

use hyper::upgrade::OnUpgrade;
use meshkore_wire::frame::{Challenge, Inbound};
use meshkore_wire::wall::Seat;
use meshkore_wire::{ClusterId, Visibility};
use tokio::sync::oneshot;
use tungstenite::Message;
use tungstenite::protocol::frame::coding::Control;

use super::Shared;
use super::away::Uplink;
use super::farewell::Farewell;
use super::host::{Entrant, Host, Reply, Request};
use super::mailbox::Mailbox;
use super::reader::Batch;
use super::socket::Phase;
use super::sockets::Sockets;
use super::stage::Stage;
use super::ticker::Ticker;
use crate::fleet::RelayId;
use crate::store::Change;

/// How many sockets are written before the room looks for new messages again.
const WRITES_PER_TURN: usize = 16;

pub(super) enum Command {
    Join(Join),
    Request(Box<Request>, oneshot::Sender<Reply>),
}

pub(super) struct Join {
    pub(super) upgrade: OnUpgrade,
    pub(super) entrant: Entrant,
    /// With one, the seat is given once it is answered.
    pub(super) challenge: Option<Challenge>,
    /// In a fleet, where the cluster was at home a moment ago.
    pub(super) home: Option<RelayId>,
}

pub(super) struct Room {
    id: ClusterId,
    shared: Arc<Shared>,
    mailbox: Arc<Mailbox>,
    sockets: Sockets,
    ticker: Ticker,
}

impl Room {
    pub(super) fn new(id: ClusterId, visibility: Visibility, mailbox: Arc<Mailbox>, shared: Arc<Shared>) -> Self {
        let stage = match shared.homes {
            None => Stage::Here(Host::new(id, visibility, Arc::clone(&shared))),
            Some(_) => Stage::Away(Uplink::default()),
        };
        let sockets = Sockets::new(id, stage, Arc::clone(&shared));
        Self { id, ticker: Ticker::new(&shared.limits), shared, mailbox, sockets }
    }

    /// Runs until the room has been empty for a while. Rare steps are boxed to keep an idle room small.
    pub(super) async fn run(&mut self) {
        // The record was read before the room could be told of changes to it.
        Box::pin(self.obey(Request::Follow(Change::Record, None))).await;
        loop {
            let mut first_poll = true;
            let (tick, waited) = poll_fn(|cx| {
                let waited = !std::mem::take(&mut first_poll);
                let tick = self.ticker.poll_tick(cx).is_ready();
                let ready = tick || self.sockets.poll_work(cx) || self.mailbox.poll_mail(cx).is_ready();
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
                Command::Join(Join { upgrade, entrant, challenge, home }) => {
                    if matches!(self.sockets.stage, Stage::Away(_)) {
                        Box::pin(self.find_home(home)).await;
                    }
                    self.ticker.note_use();
                    self.sockets.add(upgrade, entrant, challenge, &self.mailbox);
                }
                Command::Request(request, done) => _ = done.send(Box::pin(self.obey(*request)).await),
            }
        }
        if let Stage::Away(uplink) = &mut self.sockets.stage {
            let dismissed = uplink.deliver(&mut self.sockets.fanout);
            self.sockets.dismiss_all(dismissed);
        }
        // Decided before reading, or members who never pause would put off the lap for ever.
        let writes = if self.sockets.holds_writes() { 0 } else { WRITES_PER_TURN };
        while !self.sockets.fanout.is_full()
            && !self.sockets.stage.is_full()
            && let Some(seat) = self.sockets.woken.pop_front()
        {
            self.serve(seat).await;
        }
        self.sockets.write(writes);
    }

    /// Makes sure that a newcomer is not sent to a home that has just died. If there is none, joining fails.
    async fn find_home(&mut self, seen: Option<RelayId>) {
        let (Stage::Away(uplink), Some(homes)) = (&mut self.sockets.stage, &self.shared.homes) else { return };
        let (store, known) = (&self.shared.store, uplink.home());
        if known.is_some() && (known == seen || store.home(self.id).await.is_ok_and(|now| now == known)) {
            return;
        }
        let orphans = uplink.detach();
        if let Err(error) = uplink.attach(self.id, homes, store).await {
            tracing::debug!(%error, "a cluster has no home");
        }
        self.sockets.dismiss_all(orphans.into_iter().map(|seat| (seat, Farewell::HomeLost)));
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
        let (sockets, now) = (&mut self.sockets, self.shared.clock.unix_secs());
        loop {
            let message = match batch.next() {
                Some(Ok(message)) => message,
                Some(Err(code)) => return sockets.close_in_turn(seat, Farewell::Violation(code.into())),
                None => return sockets.by_seat[seat].finish(batch),
            };
            let (bytes, text) = match &message {
                Message::Text(text) => (text.as_bytes(), Some(text.as_str())),
                Message::Binary(bytes) => (&bytes[..], None),
                Message::Close(frame) => {
                    let code = frame.as_ref().map(|frame| frame.code.into());
                    return sockets.close_in_turn(seat, Farewell::Answer(code));
                }
                Message::Ping(body) => {
                    sockets.control(seat, Control::Pong, &[body]);
                    continue;
                }
                Message::Pong(_) | Message::Frame(_) => continue,
            };
            if sockets.by_seat[seat].challenged.is_some() {
                sockets.judge_proof(seat, bytes);
                if sockets.by_seat[seat].phase != Phase::Open {
                    return;
                }
                continue;
            }
            let admitted = sockets.by_seat[seat].admit(bytes.len());
            let host = match &mut sockets.stage {
                Stage::Here(host) => host,
                Stage::Away(uplink) => {
                    uplink.forward(seat, admitted.map(|()| bytes));
                    continue;
                }
            };
            let mut inbound = admitted.and_then(|()| text.map_or_else(|| Inbound::parse_binary(bytes), Inbound::parse));
            if host.lacks_number_for(&inbound) {
                inbound = Box::pin(host.reserve_numbers()).await.and(inbound);
            }
            host.receive(seat, inbound, now, &mut sockets.fanout);
        }
    }

    /// In a fleet, only stopping is asked of a room. The rest is asked of the home.
    async fn obey(&mut self, request: Request) -> Reply {
        let (sockets, ends) =
            (&mut self.sockets, matches!(request, Request::Follow(Change::Deleted(_), _) | Request::ShutDown));
        if matches!(request, Request::Follow(Change::Record, _)) {
            // Nothing that is owed waits for the store.
            sockets.write(usize::MAX);
        }
        let (reply, dismissed) = match &mut sockets.stage {
            Stage::Here(host) => (host.obey(request, &mut sockets.fanout).await, std::mem::take(&mut host.dismissed)),
            Stage::Away(uplink) if ends => {
                (Reply::default(), uplink.detach().into_iter().map(|seat| (seat, Farewell::Stopping)).collect())
            }
            Stage::Away(_) => Default::default(),
        };
        sockets.dismiss_all(dismissed);
        if ends {
            sockets.write(usize::MAX);
        }
        reply
    }

    /// Breaks when the room has left the registry.
    async fn tick(&mut self) -> ControlFlow<()> {
        let sockets = &mut self.sockets;
        sockets.tick(self.ticker.is_time_to_ping());
        let deserted = self.ticker.is_deserted(sockets.by_seat.is_empty());
        if let Stage::Here(host) = &mut sockets.stage {
            host.tick(self.ticker.ticks(), deserted, &mut sockets.fanout).await;
            let dismissed = std::mem::take(&mut host.dismissed);
            sockets.dismiss_all(dismissed);
        }
        if deserted && self.shared.retire(self.id) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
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
