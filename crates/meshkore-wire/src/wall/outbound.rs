//! Where a Wall's frames go.

use std::collections::BTreeMap;

/// A connection's number on its Wall. The driver chooses it, and keeps it small:
/// it indexes a table.
pub type Seat = usize;

/// The kind of audience that a frame has.
///
/// Frames of one lane tend to go to the same seats one after another, so a
/// driver that stores each lane contiguously can write many in one piece. A
/// lane says nothing of order: a seat gets its frames in the order sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Nearly everyone.
    Broadcast,
    /// A few.
    Direct,
    /// The seat that caused it.
    Reply,
}

/// Takes the frames of a [`Wall`](super::Wall).
pub trait Outbound {
    /// Refers to an encoded frame until the Wall's current call returns.
    type Frame: Copy;

    /// Keeps the JSON text that `write` appends.
    fn encode(&mut self, lane: Lane, write: impl FnOnce(&mut Vec<u8>)) -> Self::Frame;

    /// Queues a frame for one seat.
    fn send(&mut self, to: Seat, frame: Self::Frame);

    /// Queues a frame for several.
    fn send_all(&mut self, to: impl Iterator<Item = Seat>, frame: Self::Frame) {
        to.for_each(|seat| self.send(seat, frame));
    }

    /// Queues a frame that nobody else gets.
    fn reply(&mut self, to: Seat, write: impl FnOnce(&mut Vec<u8>)) {
        let frame = self.encode(Lane::Reply, write);
        self.send(to, frame);
    }
}

/// An [`Outbound`] that remembers everything, for tests and simulations.
#[derive(Debug, Default)]
pub struct Transcript {
    frames: Vec<Vec<u8>>,
    unread: BTreeMap<Seat, Vec<usize>>,
}

impl Transcript {
    /// What `seat` was sent since the last call.
    pub fn take(&mut self, seat: Seat) -> Vec<String> {
        let unread = self.unread.remove(&seat).unwrap_or_default();
        unread.into_iter().map(|frame| String::from_utf8_lossy(&self.frames[frame]).into_owned()).collect()
    }
}

impl Outbound for Transcript {
    type Frame = usize;

    fn encode(&mut self, _: Lane, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let mut frame = Vec::new();
        write(&mut frame);
        self.frames.push(frame);
        self.frames.len() - 1
    }

    fn send(&mut self, to: Seat, frame: usize) {
        self.unread.entry(to).or_default().push(frame);
    }
}
