//! A two-way stream of batches that delivers all of them in order or breaks. Nothing in it waits.

use std::collections::VecDeque;
use std::task::{Context, Poll};

use axum::body::Bytes;
use tokio::sync::mpsc;

use super::RelayId;
use super::switchboard::Order;

/// The bytes that may be on their way before a pipe is congested.
const WINDOW: usize = 2 << 20;
/// What a batch counts for beyond its bytes, so that the window also bounds their number.
const OVERHEAD: usize = 256;

pub(super) enum Packet {
    Batch(Bytes),
    /// The other end has taken this much.
    Taken(usize),
}

pub(super) type Inlet = mpsc::UnboundedSender<Packet>;

enum Outlet {
    Local(Inlet),
    Remote { orders: mpsc::UnboundedSender<Order>, to: RelayId, id: u64 },
}

/// Dropping one end ends the other, after what was sent.
pub(crate) struct Pipe {
    outlet: Outlet,
    packets: mpsc::UnboundedReceiver<Packet>,
    batches: VecDeque<Bytes>,
    has_ended: bool,
    /// Sent and not known to be taken.
    outstanding: usize,
    /// Taken and not yet reported.
    unreported: usize,
}

impl Pipe {
    fn new(outlet: Outlet, packets: mpsc::UnboundedReceiver<Packet>) -> Self {
        Self { outlet, packets, batches: VecDeque::new(), has_ended: false, outstanding: 0, unreported: 0 }
    }

    pub(super) fn pair() -> (Self, Self) {
        let ((to_far, far), (to_near, near)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        (Self::new(Outlet::Local(to_far), near), Self::new(Outlet::Local(to_near), far))
    }

    pub(super) fn through(orders: mpsc::UnboundedSender<Order>, to: RelayId, id: u64) -> (Self, Inlet) {
        let (inlet, packets) = mpsc::unbounded_channel();
        (Self::new(Outlet::Remote { orders, to, id }, packets), inlet)
    }

    /// It always takes the batch. The sender keeps the pipe bounded, by making no more while it is congested.
    pub(crate) fn send(&mut self, batch: Vec<u8>) {
        if !batch.is_empty() {
            self.outstanding += batch.len() + OVERHEAD;
            self.put(Packet::Batch(batch.into()));
        }
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.outstanding >= WINDOW && !self.has_ended
    }

    /// Takes in what has come, and wakes the task when there is more.
    pub(crate) fn gather(&mut self, cx: &mut Context<'_>) {
        while !self.has_ended {
            match self.packets.poll_recv(cx) {
                Poll::Ready(Some(Packet::Batch(batch))) => self.batches.push_back(batch),
                Poll::Ready(Some(Packet::Taken(bytes))) => self.outstanding = self.outstanding.saturating_sub(bytes),
                Poll::Ready(None) => self.has_ended = true,
                Poll::Pending => return,
            }
        }
    }

    /// Whether [`take`](Self::take) has something, or the pipe has ended.
    pub(crate) fn has_news(&self) -> bool {
        self.has_ended || !self.batches.is_empty()
    }

    pub(crate) fn take(&mut self) -> Option<Bytes> {
        let batch = self.batches.pop_front()?;
        self.unreported += batch.len() + OVERHEAD;
        if self.unreported >= WINDOW / 4 {
            let taken = std::mem::take(&mut self.unreported);
            self.put(Packet::Taken(taken));
        }
        Some(batch)
    }

    /// The next batch, or `None` once it is over.
    pub(crate) async fn receive(&mut self) -> Option<Bytes> {
        std::future::poll_fn(|cx| {
            self.gather(cx);
            if self.has_news() { Poll::Ready(self.take()) } else { Poll::Pending }
        })
        .await
    }

    fn put(&self, packet: Packet) {
        // If the other side is gone, this end learns of it by its own receiver.
        match &self.outlet {
            Outlet::Local(inlet) => drop(inlet.send(packet)),
            &Outlet::Remote { ref orders, to, id } => drop(orders.send(Order::Send { to, id, packet })),
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        if let &Outlet::Remote { ref orders, to, id } = &self.outlet {
            let _ = orders.send(Order::Close { to, id });
        }
    }
}
