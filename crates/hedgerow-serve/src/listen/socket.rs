//! An accepted connection, which carries its permits through an upgrade.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Sleep, sleep};

use super::admission::{Descriptor, Seat};
use super::greeting::{Greeting, Hold};

/// The seat of whichever client a proxy is using a connection for.
pub(super) type ProxiedSeat = Arc<Mutex<Option<Seat>>>;

/// What is given back when the connection closes.
pub(super) struct Permits {
    pub(super) _total: OwnedSemaphorePermit,
    pub(super) _descriptor: Descriptor,
    pub(super) _direct: Option<Seat>,
    pub(super) proxied: Option<ProxiedSeat>,
}

pub(super) struct Socket {
    // Before the stream, so that a client that sees the close can connect again.
    _permits: Permits,
    stream: TcpStream,
    write_timeout: Duration,
    /// Exists only while a write is blocked.
    stall: Option<Pin<Box<Sleep>>>,
    /// Exists until the connection is upgraded and written to.
    greeting: Option<Box<Greeting>>,
}

impl Socket {
    pub(super) fn new(stream: TcpStream, permits: Permits, write_timeout: Duration, hold: Hold) -> Self {
        Self { _permits: permits, stream, write_timeout, stall: None, greeting: Some(Greeting::new(hold)) }
    }

    fn write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        let mut write = |slices: &[IoSlice<'_>]| match slices {
            // `send` skips the file layer that `writev` goes through.
            [only] => Pin::new(&mut self.stream).poll_write(cx, only),
            _ => Pin::new(&mut self.stream).poll_write_vectored(cx, slices),
        };
        if let Some(greeting) = self.greeting.as_mut().filter(|greeting| greeting.is_active()) {
            let taken = ready!(greeting.write(slices, &mut write))?;
            self.greeting.take_if(|greeting| !greeting.is_active());
            if taken > 0 {
                return Poll::Ready(Ok(taken));
            }
        }
        write(slices)
    }

    fn unless_stalled(&mut self, cx: &mut Context<'_>, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(self.write_timeout))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let written = this.write(cx, slices);
        this.unless_stalled(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.greeting.iter().for_each(|greeting| greeting.flush());
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
