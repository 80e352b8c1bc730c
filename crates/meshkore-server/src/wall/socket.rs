//! A room's record of one connection, from its upgrade to the end of its close handshake.

use std::io::IoSlice;

use meshkore_wire::ApiError;

use super::Shared;
use super::limits::Throttle;
use super::link::{Ended, Link};
use super::proof::Challenged;
use super::reader::{Batch, Reader};

/// Why a connection is dropped without a close handshake, or after one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parting {
    Ended,
    /// It made the relay hold too many bytes.
    Overflow,
    Silent,
}

impl From<Ended> for Parting {
    fn from(_: Ended) -> Self {
        Self::Ended
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Open,
    /// It is no longer read. Its cluster's home has yet to answer what it sent.
    Leaving,
    /// The peer closed; our answer is being written.
    Answering,
    /// Our close frame is being written.
    Closing,
    /// It is written. Reading on until the peer hangs up keeps a reset from
    /// overtaking the last frames.
    Lingering,
}

impl Phase {
    pub(super) fn is_seated(self) -> bool {
        matches!(self, Self::Open | Self::Leaving)
    }
}

pub(super) struct Socket {
    link: Link,
    reader: Reader,
    throttle: Option<Box<Throttle>>,
    /// Its share of the relay's budget.
    charged: usize,
    pub(super) challenged: Option<Box<Challenged>>,
    pub(super) phase: Phase,
    /// The room's ticks since it was last heard from, or since it began to close.
    pub(super) quiet_ticks: u32,
}

impl Socket {
    pub(super) fn new(link: Link, shared: &Shared) -> Self {
        let (reader, throttle) = (Reader::default(), Throttle::new(&shared.limits));
        Self { link, reader, throttle, charged: 0, challenged: None, phase: Phase::Open, quiet_ticks: 0 }
    }

    /// Does what the connection woke for, and returns the messages that it brought.
    pub(super) fn resume(&mut self) -> Result<Option<Batch>, Parting> {
        Ok(self.link.resume(|bytes| {
            if self.phase != Phase::Open {
                return None;
            }
            self.quiet_ticks = 0;
            self.reader.feed(bytes)
        })?)
    }

    pub(super) fn finish(&mut self, batch: Batch) {
        self.reader.finish(batch);
    }

    /// Whether it can no longer be written to, though it may not have ended yet.
    pub(super) fn is_deaf(&self) -> bool {
        self.link.write_failed()
    }

    /// Checks a frame of this size against the rate limits.
    pub(super) fn admit(&self, frame_bytes: usize) -> Result<(), ApiError> {
        self.throttle.as_ref().map_or(Ok(()), |throttle| throttle.admit(frame_bytes))
    }

    /// Writes all that the socket is owed.
    pub(super) fn write(&mut self, slices: &mut [IoSlice<'_>], shared: &Shared) -> Result<(), Parting> {
        self.link.write(slices);
        self.charge(shared)?;
        match self.phase {
            Phase::Answering if self.link.is_flushed() => return Err(Parting::Ended),
            Phase::Closing if self.link.is_flushed() => {
                self.link.shut_down();
                self.phase = Phase::Lingering;
            }
            _ => {}
        }
        Ok(())
    }

    /// Stops reading messages.
    pub(super) fn begin_closing(&mut self, phase: Phase) {
        (self.phase, self.quiet_ticks, self.reader, self.challenged) = (phase, 0, Reader::default(), None);
    }

    /// Brings the budget up to date with what the socket holds.
    pub(super) fn charge(&mut self, shared: &Shared) -> Result<(), Parting> {
        let backlog = self.link.backlog_bytes();
        let held = backlog + self.reader.held_bytes();
        let affordable = shared.budget.adjust(std::mem::replace(&mut self.charged, held), held);
        if affordable && backlog <= shared.limits.socket_queue_bytes { Ok(()) } else { Err(Parting::Overflow) }
    }

    pub(super) fn release(self, shared: &Shared) {
        shared.budget.adjust(self.charged, 0);
    }
}
