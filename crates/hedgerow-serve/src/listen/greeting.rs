//! Sends the answer to an upgrade and the new protocol's first bytes in one packet.

use std::io::{self, IoSlice};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, ready};

/// An extension for a `101` answer whose sender writes at once on the upgraded connection.
///
/// The answer then leaves with that first write, which saves both sides a packet. The client sees nothing until then.
#[derive(Clone, Copy, Debug)]
pub struct SpeaksFirst;

/// Lets the service tell its connection that the next answer is to be held.
#[derive(Clone, Default)]
pub(super) struct Hold(Arc<AtomicBool>);

impl Hold {
    pub(super) fn next_answer(&self) {
        self.0.store(true, Relaxed);
    }
}

pub(super) struct Greeting {
    hold: Hold,
    held: Vec<u8>,
}

impl Greeting {
    pub(super) fn new(hold: Hold) -> Box<Self> {
        Box::new(Self { hold, held: Vec::new() })
    }

    /// A flush marks the end of an answer.
    pub(super) fn flush(&self) {
        if !self.held.is_empty() {
            self.hold.0.store(false, Relaxed);
        }
    }

    /// Whether a write is this one's business.
    pub(super) fn is_active(&self) -> bool {
        self.hold.0.load(Relaxed) || !self.held.is_empty()
    }

    /// Holds `slices`, or writes what was held with them behind it. Says how much of them it took, which may be none.
    pub(super) fn write(
        &mut self,
        slices: &[IoSlice<'_>],
        mut write: impl FnMut(&[IoSlice<'_>]) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if self.hold.0.load(Relaxed) {
            let before = self.held.len();
            slices.iter().for_each(|slice| self.held.extend_from_slice(slice));
            return Poll::Ready(Ok(self.held.len() - before));
        }
        loop {
            let all: Vec<_> = std::iter::once(IoSlice::new(&self.held)).chain(slices.iter().copied()).collect();
            match ready!(write(&all))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written if written < self.held.len() => drop(self.held.drain(..written)),
                written => return Poll::Ready(Ok(written - std::mem::take(&mut self.held).len())),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_held_answer_comes_first_and_whole_however_little_each_write_takes() {
        for at_most in 1..10 {
            let mut greeting = Greeting::new(Hold::default());
            greeting.hold.next_answer();
            assert!(matches!(greeting.write(&[IoSlice::new(b"101 ")], |_| unreachable!()), Poll::Ready(Ok(4))));
            greeting.flush();

            let mut sent = Vec::new();
            let taken = greeting.write(&[IoSlice::new(b"hi")], |slices| {
                let before = sent.len();
                sent.extend(slices.iter().flat_map(|slice| slice.iter().copied()).take(at_most));
                Poll::Ready(Ok(sent.len() - before))
            });
            let Poll::Ready(Ok(taken)) = taken else { panic!("the write failed") };
            assert_eq!(sent, b"101 hi"[..4 + taken]);
            assert!(!greeting.is_active());
        }
    }
}
