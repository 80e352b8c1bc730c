//! A room's connections, with the stage that seats them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Context;

use hyper::upgrade::OnUpgrade;
use meshkore_wire::ClusterId;
use meshkore_wire::frame::{Challenge, ServerFrame};
use meshkore_wire::wall::{Lane, Outbound, Seat, Wall};
use slab::Slab;
use tungstenite::protocol::frame::coding::{Control, OpCode};

use super::Shared;
use super::fanout::Fanout;
use super::farewell::Farewell;
use super::host::Entrant;
use super::link::Link;
use super::mailbox::{Bell, Mailbox};
use super::proof::Challenged;
use super::socket::{Parting, Phase, Socket};
use super::stage::Stage;
use super::ticker::TICKS_PER_PING;

/// How long a close handshake may take.
const CLOSING_TICKS: u32 = 2;

pub(super) struct Sockets {
    id: ClusterId,
    pub(super) stage: Stage,
    pub(super) fanout: Fanout,
    pub(super) by_seat: Slab<Socket>,
    /// Those that have something to do, in the order that they woke.
    pub(super) woken: VecDeque<Seat>,
    shared: Arc<Shared>,
}

impl Sockets {
    pub(super) fn new(id: ClusterId, stage: Stage, shared: Arc<Shared>) -> Self {
        let (fanout, by_seat, woken) = Default::default();
        Self { id, stage, fanout, by_seat, woken, shared }
    }

    /// Takes on a connection, and seats or challenges it.
    pub(super) fn add(
        &mut self,
        upgrade: OnUpgrade,
        entrant: Entrant,
        challenge: Option<Challenge>,
        mailbox: &Arc<Mailbox>,
    ) {
        let seat = self.by_seat.vacant_key();
        let link = Link::new(upgrade, Bell::new(Arc::clone(mailbox), seat));
        self.by_seat.insert(Socket::new(link, &self.shared));
        self.fanout.reset(seat);
        self.woken.push_back(seat);
        let Some(challenge) = challenge else { return self.join(seat, entrant) };
        self.fanout.reply(seat, |bytes| ServerFrame::Challenge(challenge.clone()).write(bytes));
        self.by_seat[seat].challenged = Some(Box::new(Challenged::new(entrant, challenge, &self.shared)));
    }

    /// Whether a turn would do something, mail aside.
    pub(super) fn poll_work(&mut self, cx: &mut Context<'_>) -> bool {
        let has_news = if let Stage::Away(uplink) = &mut self.stage { uplink.poll_news(cx) } else { false };
        has_news
            || (!self.fanout.is_idle() && !self.holds_writes())
            || (!self.woken.is_empty() && !self.stage.is_full())
    }

    /// While its own members' messages are on their way back from the home, a room starts no lap for other relays'
    /// messages: one write a socket will carry both.
    pub(super) fn holds_writes(&self) -> bool {
        matches!(&self.stage, Stage::Away(uplink) if uplink.awaits_answer())
            && self.fanout.is_between_laps()
            && !self.fanout.is_full()
    }

    pub(super) fn judge_proof(&mut self, seat: Seat, frame: &[u8]) {
        let Some(challenged) = self.by_seat[seat].challenged.take() else { return };
        match challenged.judge(frame, self.id, &self.shared) {
            Ok(entrant) => self.join(seat, entrant),
            Err(refusal) => {
                Wall::refuse(seat, refusal, &mut self.fanout);
                self.dismiss(seat, Farewell::BadProof);
            }
        }
    }

    fn join(&mut self, seat: Seat, entrant: Entrant) {
        let dismissed = self.stage.join(seat, entrant, &mut self.fanout);
        self.dismiss_all(dismissed);
    }

    pub(super) fn dismiss_all(&mut self, seats: impl IntoIterator<Item = (Seat, Farewell)>) {
        seats.into_iter().for_each(|(seat, why)| self.dismiss(seat, why));
    }

    /// Takes a socket off the Wall and closes it, after what it is still owed.
    fn dismiss(&mut self, seat: Seat, why: Farewell) {
        let Some(socket) = self.by_seat.get_mut(seat).filter(|socket| socket.phase.is_seated()) else { return };
        socket.begin_closing(if let Farewell::Answer(_) = why { Phase::Answering } else { Phase::Closing });
        let (code, reason) = why.close_frame();
        let code = code.map(u16::to_be_bytes);
        self.control(seat, Control::Close, &[code.as_ref().map_or(&[], |code| code), reason.as_bytes()]);
        self.stage.leave(seat, &mut self.fanout);
    }

    /// Closes a socket for something that it sent, after the answers to what it sent before.
    pub(super) fn close_in_turn(&mut self, seat: Seat, why: Farewell) {
        if let Stage::Away(uplink) = &mut self.stage
            && uplink.dismiss_in_turn(seat, why)
        {
            return self.by_seat[seat].begin_closing(Phase::Leaving);
        }
        self.dismiss(seat, why);
    }

    pub(super) fn remove(&mut self, seat: Seat, why: Parting) {
        let Some(socket) = self.by_seat.try_remove(seat) else { return };
        if socket.phase.is_seated() {
            self.shared.metrics.count_parting(why);
            self.stage.leave(seat, &mut self.fanout);
        }
        socket.release(&self.shared);
        self.fanout.reset(seat);
    }

    pub(super) fn control(&mut self, seat: Seat, kind: Control, body: &[&[u8]]) {
        let write = |bytes: &mut Vec<u8>| body.iter().for_each(|part| bytes.extend_from_slice(part));
        let frame = self.fanout.frame(Lane::Reply, OpCode::Control(kind), write);
        self.fanout.send(seat, frame);
    }

    fn seats_where(&self, wanted: impl Fn(&Socket) -> bool) -> Vec<Seat> {
        self.by_seat.iter().filter(|(_, socket)| wanted(socket)).map(|(seat, _)| seat).collect()
    }

    /// Writes to at most `turns` sockets.
    pub(super) fn write(&mut self, turns: usize) {
        for _ in 0..turns {
            let turn = self.fanout.next_turn(|seat, slices| match self.by_seat.get_mut(seat) {
                Some(socket) => socket.write(slices, &self.shared).map_err(|why| (seat, why)),
                None => Ok(()),
            });
            match turn {
                Some(Ok(())) => {}
                Some(Err((seat, why))) => self.remove(seat, why),
                None => break,
            }
        }
        self.stage.end_turn();
    }

    /// Drops the sockets that are overdue and, if `ping`, pings the rest.
    pub(super) fn tick(&mut self, ping: bool) {
        let limits = &self.shared.limits;
        let idle_ticks = limits.idle_timeout.div_duration_f64(limits.ping_interval) * f64::from(TICKS_PER_PING);
        self.by_seat.iter_mut().for_each(|(_, socket)| socket.quiet_ticks += 1);
        let overdue = self.seats_where(|socket| match socket.phase {
            Phase::Open => socket.is_deaf() || f64::from(socket.quiet_ticks) > idle_ticks,
            _ => socket.quiet_ticks > CLOSING_TICKS,
        });
        overdue.into_iter().for_each(|seat| self.remove(seat, Parting::Silent));
        let unproved =
            self.seats_where(|socket| socket.challenged.as_ref().is_some_and(|proof| proof.is_overdue(&self.shared)));
        unproved.into_iter().for_each(|seat| self.judge_proof(seat, b""));

        if ping {
            let frame = self.fanout.frame(Lane::Broadcast, OpCode::Control(Control::Ping), |_| {});
            let open = self.by_seat.iter().filter(|(_, socket)| socket.phase == Phase::Open);
            self.fanout.send_all(open.map(|(seat, _)| seat), frame);
        }
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        self.by_seat.drain().for_each(|socket| socket.release(&self.shared));
    }
}
