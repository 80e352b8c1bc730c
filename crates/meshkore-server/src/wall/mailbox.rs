//! How a room's task learns that it has work: which sockets woke, and what it was told.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use meshkore_wire::wall::Seat;
use parking_lot::Mutex;

use super::room::Command;

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    woken: Vec<Seat>,
    commands: Vec<Command>,
    room: Option<Waker>,
}

impl Mailbox {
    pub(super) fn post(&self, command: Command) {
        self.put(|contents| contents.commands.push(command));
    }

    fn put(&self, add: impl FnOnce(&mut Contents)) {
        let room = {
            let mut contents = self.0.lock();
            add(&mut contents);
            contents.room.take()
        };
        if let Some(room) = room {
            room.wake();
        }
    }

    /// Ready when there is something to [`take`](Self::take).
    pub(super) fn poll_mail(&self, cx: &Context<'_>) -> Poll<()> {
        let mut contents = self.0.lock();
        if contents.woken.is_empty() && contents.commands.is_empty() {
            contents.room = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    pub(super) fn take(&self, woken: &mut VecDeque<Seat>) -> Vec<Command> {
        let mut contents = self.0.lock();
        woken.extend(contents.woken.drain(..));
        std::mem::take(&mut contents.commands)
    }

    pub(super) fn has_commands(&self) -> bool {
        !self.0.lock().commands.is_empty()
    }
}

/// A socket's waker. It puts the seat in the mailbox once, however often it is woken.
pub(super) struct Bell {
    mailbox: Arc<Mailbox>,
    seat: Seat,
    rung: AtomicBool,
}

impl Bell {
    pub(super) fn new(mailbox: Arc<Mailbox>, seat: Seat) -> Arc<Self> {
        Arc::new(Self { mailbox, seat, rung: AtomicBool::new(false) })
    }

    /// Call before polling the socket, so that a wake during the poll is not lost.
    pub(super) fn reset(&self) {
        self.rung.swap(false, Ordering::AcqRel);
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.rung.swap(true, Ordering::AcqRel) {
            self.mailbox.put(|contents| contents.woken.push(self.seat));
        }
    }
}
