use std::{
    collections::VecDeque,
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use futures_util::{Stream, StreamExt};
use meshkore_wire::frame::{BoardFrame, Message, Presence, Ready};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::Command;
use crate::Error;

/// Something that happened on a Wall, or to the connection.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// The first event, and again after each reconnection. Nothing is replayed.
    Connected(Ready),
    /// Someone spoke. [`Payload::read`](meshkore_wire::content::Payload::read) gives the text.
    Message(Message),
    /// Someone came or went.
    Presence(Presence),
    /// A board or a post came or went.
    Board(BoardFrame),
    /// The relay complained, and not about a message of ours.
    Complaint(Error),
    /// This many events are lost here, because they were not read in time or were malformed.
    Missed(u64),
    /// The connection is down, and the client is trying again.
    Disconnected(Error),
    /// The last event: the cluster was deleted, the token no longer opens it, or the agent left.
    Ended(Error),
}

/// The receiving half of a joined Wall. It is also a [`Stream`].
pub struct Events {
    queue: Arc<Mutex<Queue>>,
    /// Keeps the connection up for a caller who only listens.
    _commands: mpsc::UnboundedSender<Command>,
}

impl Events {
    /// The next event, or `None` after [`Event::Ended`]. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Event> {
        StreamExt::next(self).await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        let mut queue = self.queue.lock();
        if let Some((event, bytes)) = queue.events.pop_front() {
            queue.bytes -= bytes;
            return Poll::Ready(Some(event));
        }
        if queue.closed {
            return Poll::Ready(None);
        }
        queue.reader = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        *self.queue.lock() = Queue { closed: true, ..Queue::default() };
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// The driver's end. It never waits for the reader, who may itself be waiting for an ack.
pub(super) struct Inbox {
    queue: Arc<Mutex<Queue>>,
    capacity: usize,
}

impl Inbox {
    /// Queues an event that came in a frame of `frame_bytes`, or counts it as missed.
    pub(super) fn push(&self, event: Event, frame_bytes: usize) {
        let mut queue = self.queue.lock();
        if queue.closed {
            return;
        }
        let fits = queue.bytes < self.capacity || matches!(event, Event::Ended(_));
        let (event, frame_bytes) = if fits { (event, frame_bytes) } else { (Event::Missed(1), 0) };
        if let (Some((Event::Missed(count), _)), Event::Missed(more)) = (queue.events.back_mut(), &event) {
            *count += more;
            return;
        }
        let bytes = size_of::<Event>() + frame_bytes;
        queue.bytes += bytes;
        queue.events.push_back((event, bytes));
        wake(queue);
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let mut queue = self.queue.lock();
        queue.closed = true;
        wake(queue);
    }
}

#[derive(Default)]
struct Queue {
    events: VecDeque<(Event, usize)>,
    bytes: usize,
    /// One end is gone.
    closed: bool,
    reader: Option<Waker>,
}

fn wake(mut queue: parking_lot::MutexGuard<'_, Queue>) {
    let reader = queue.reader.take();
    drop(queue);
    if let Some(reader) = reader {
        reader.wake();
    }
}

pub(super) fn queue(capacity: usize, commands: mpsc::UnboundedSender<Command>) -> (Inbox, Events) {
    let queue = Arc::<Mutex<Queue>>::default();
    (Inbox { queue: Arc::clone(&queue), capacity }, Events { queue, _commands: commands })
}
