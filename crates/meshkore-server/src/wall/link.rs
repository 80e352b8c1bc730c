//! One connection's bytes, in and out. Nothing here ever waits.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::IoSlice;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use hyper::rt::{Read, ReadBuf, Write};
use hyper::upgrade::{OnUpgrade, Upgraded};

use super::mailbox::Bell;

const READ_BYTES: usize = 128 << 10;

thread_local! {
    static READ_BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_BYTES].into());
}

enum Stream {
    /// The HTTP answer is still on its way. What is written meanwhile waits in the backlog.
    Upgrading(OnUpgrade),
    Open(Upgraded),
}

/// The connection is over.
#[derive(Debug)]
pub(super) struct Ended;

pub(super) struct Link {
    stream: Stream,
    bell: Arc<Bell>,
    waker: Waker,
    /// What the kernel had no room for.
    backlog: VecDeque<u8>,
    /// A write failed. What the peer sent before it left is still read.
    write_failed: bool,
}

impl Link {
    pub(super) fn new(upgrade: OnUpgrade, bell: Arc<Bell>) -> Self {
        let waker = Waker::from(Arc::clone(&bell));
        Self { stream: Stream::Upgrading(upgrade), bell, waker, backlog: VecDeque::new(), write_failed: false }
    }

    pub(super) fn backlog_bytes(&self) -> usize {
        self.backlog.len()
    }

    pub(super) fn write_failed(&self) -> bool {
        self.write_failed
    }

    /// Takes up the connection after its bell rang: goes on writing, and reads once.
    pub(super) fn resume<T>(&mut self, on_read: impl FnOnce(&[u8]) -> Option<T>) -> Result<Option<T>, Ended> {
        self.bell.reset();
        if let Stream::Upgrading(upgrade) = &mut self.stream {
            match Pin::new(upgrade).poll(&mut Context::from_waker(&self.waker)) {
                Poll::Ready(upgraded) => self.stream = Stream::Open(upgraded.map_err(|_| Ended)?),
                Poll::Pending => return Ok(None),
            }
        }
        self.write_backlog();
        READ_BUFFER.with_borrow_mut(|buffer| self.read(buffer, on_read))
    }

    fn read<T>(&mut self, buffer: &mut [u8], on_read: impl FnOnce(&[u8]) -> Option<T>) -> Result<Option<T>, Ended> {
        let Stream::Open(stream) = &mut self.stream else { return Ok(None) };
        let cx = &mut Context::from_waker(&self.waker);
        let mut buffer = ReadBuf::new(buffer);
        // Only a read that finds nothing arranges the next wake. After a short
        // read tokio knows the socket to be empty, so that one is no system call.
        let ended = loop {
            let before = buffer.filled().len();
            if before == READ_BYTES {
                break false;
            }
            match Pin::new(&mut *stream).poll_read(cx, buffer.unfilled()) {
                Poll::Ready(Ok(())) if buffer.filled().len() > before => {}
                Poll::Ready(_) => break true,
                Poll::Pending => break false,
            }
        };
        match buffer.filled() {
            [] if ended => Err(Ended),
            [] => Ok(None),
            bytes => {
                if ended || bytes.len() == READ_BYTES {
                    self.waker.wake_by_ref();
                }
                Ok(on_read(bytes))
            }
        }
    }

    /// Writes what the kernel takes, and keeps a copy of the rest.
    pub(super) fn write(&mut self, mut slices: &mut [IoSlice<'_>]) {
        if self.backlog.is_empty()
            && let Stream::Open(stream) = &mut self.stream
        {
            self.write_failed = self.write_failed || write_some(stream, &self.waker, &mut slices).is_err();
        }
        if !self.write_failed {
            slices.iter().for_each(|slice| self.backlog.extend(&**slice));
        }
    }

    fn write_backlog(&mut self) {
        let Stream::Open(stream) = &mut self.stream else { return };
        let (front, back) = self.backlog.as_slices();
        let mut slices = &mut [IoSlice::new(front), IoSlice::new(back)][..];
        self.write_failed = self.write_failed || write_some(stream, &self.waker, &mut slices).is_err();
        match slices.iter().map(|slice| slice.len()).sum::<usize>() {
            left if left == 0 || self.write_failed => self.backlog = VecDeque::new(),
            left => {
                self.backlog.drain(..self.backlog.len() - left);
                if self.backlog.capacity() > 4 * left {
                    self.backlog.shrink_to(2 * left);
                }
            }
        }
    }

    /// Whether every byte has left, or never will.
    pub(super) fn is_flushed(&mut self) -> bool {
        let Stream::Open(stream) = &mut self.stream else { return false };
        self.backlog.is_empty() && Pin::new(stream).poll_flush(&mut Context::from_waker(&self.waker)).is_ready()
    }

    /// Tells the peer that nothing more will be written.
    pub(super) fn shut_down(&mut self) {
        if let Stream::Open(stream) = &mut self.stream {
            // The connection is dropped soon, whatever comes of this.
            let _ = Pin::new(stream).poll_shutdown(&mut Context::from_waker(&self.waker));
        }
    }
}

/// Writes until the stream would block, and leaves in `slices` what it did not take.
fn write_some(stream: &mut Upgraded, waker: &Waker, slices: &mut &mut [IoSlice<'_>]) -> Result<(), Ended> {
    let cx = &mut Context::from_waker(waker);
    // Skips empty slices, whose write could not be told from a closed stream.
    IoSlice::advance_slices(slices, 0);
    loop {
        let stream = Pin::new(&mut *stream);
        let written = match &**slices {
            [] => match stream.poll_flush(cx) {
                Poll::Ready(Err(_)) => break,
                _ => return Ok(()),
            },
            [only] => stream.poll_write(cx, only),
            several => stream.poll_write_vectored(cx, several),
        };
        match written {
            Poll::Ready(Ok(0) | Err(_)) => break,
            Poll::Ready(Ok(bytes)) => IoSlice::advance_slices(slices, bytes),
            Poll::Pending => return Ok(()),
        }
    }
    Err(Ended)
}
