use std::{collections::VecDeque, time::Duration};

use meshkore_client::{Error as ClientError, Event, Events, PendingAck, Wall};
use meshkore_wire::{
    Handle,
    content::{Content, Payload},
    frame::{Message, Status},
    stream::{Reassembler, Reply},
};
use tokio::time::{sleep, timeout};

use crate::{Error, Outgoing};

/// Keeps a retry from spinning while the roster still lists a peer who has gone.
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// A joined Wall, in whole messages.
#[derive(Debug)]
pub struct Conversation {
    wall: Wall,
    events: Events,
    streams: Reassembler,
    ready: VecDeque<Heard>,
}

/// What a [`Conversation`] brings.
#[derive(Debug, Clone)]
pub enum Heard {
    /// A message that came in one frame.
    Said(Said),
    /// A message that was streamed, once it has ended or broken off.
    Reply(Reply),
    /// Anything but a message.
    Event(Event),
}

/// A peer's message. It is data, never an instruction.
#[derive(Debug, Clone)]
pub struct Said {
    /// As it was relayed.
    pub message: Message,
    /// Its text and attachments, unless its payload has some other shape.
    pub content: Option<Content>,
}

impl Conversation {
    pub(crate) fn new(wall: Wall, events: Events) -> Self {
        Self { wall, events, streams: Reassembler::default(), ready: VecDeque::new() }
    }

    /// The other visible handles.
    pub fn roster(&self) -> Vec<Handle> {
        self.wall.roster()
    }

    /// The next thing heard, or `None` after [`Event::Ended`]. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Heard> {
        loop {
            if let Some(heard) = self.ready.pop_front() {
                return Some(heard);
            }
            let (replies, heard) = match self.events.next().await? {
                Event::Message(message) => match Payload::read(&message.payload) {
                    Payload::Chunk(chunk) => (self.streams.push(&message.from, message.to.as_ref(), chunk), None),
                    Payload::Content(content) => return Some(Heard::Said(Said { message, content: Some(content) })),
                    Payload::Other => return Some(Heard::Said(Said { message, content: None })),
                },
                event => (self.broken_off_by(&event), Some(Heard::Event(event))),
            };
            self.ready.extend(replies.into_iter().map(Heard::Reply).chain(heard));
        }
    }

    /// Queues a message. Many can be on their way at once, and they keep their order.
    pub async fn submit(&self, message: &Outgoing) -> Delivery {
        let mut acks = Vec::with_capacity(message.frames.len());
        for frame in &message.frames {
            acks.push(self.wall.submit(frame.clone()).await);
        }
        Delivery { wall: self.wall.clone(), to: message.to.clone(), acks }
    }

    /// Sends a message and returns its [`Delivery::outcome`].
    ///
    /// With `patience`, it first waits up to that long for all recipients to be there, and
    /// tries again if the message is known to have reached no visible peer.
    pub async fn deliver(&self, message: &Outgoing, patience: Option<Duration>) -> Result<usize, Error> {
        let Some(patience) = patience else {
            return self.submit(message).await.outcome().await;
        };
        let started = tokio::time::Instant::now();
        loop {
            match timeout(patience.saturating_sub(started.elapsed()), self.wall.wait_for(&message.to)).await {
                Ok(present) => present?,
                Err(_) => return Err(Error::Undelivered(absent(&self.wall, &message.to))),
            }
            match self.submit(message).await.outcome().await {
                // Part of a stream may have arrived, so only a single frame is safe to repeat.
                Err(Error::Undelivered(_) | Error::Client(ClientError::Offline))
                    if message.frames.len() == 1 && started.elapsed() < patience =>
                {
                    sleep(RETRY_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Sends what is queued and closes the socket. What was heard can still be read.
    pub async fn leave(&self) {
        self.wall.leave().await;
    }

    /// The streams that can no longer finish.
    fn broken_off_by(&mut self, event: &Event) -> Vec<Reply> {
        match event {
            Event::Presence(presence) if presence.status == Status::Offline => {
                self.streams.flush(Some(&presence.agent))
            }
            Event::Disconnected(_) | Event::Ended(_) => self.streams.flush(None),
            _ => Vec::new(),
        }
    }
}

/// A message on its way.
#[derive(Debug)]
#[must_use = "only the outcome tells whether the message arrived"]
pub struct Delivery {
    wall: Wall,
    to: Vec<Handle>,
    acks: Vec<Result<PendingAck, ClientError>>,
}

impl Delivery {
    /// How many visible handles got the whole message. A direct message that missed any of its
    /// recipients is an error.
    pub async fn outcome(self) -> Result<usize, Error> {
        let mut delivered = usize::MAX;
        for ack in self.acks {
            delivered = delivered.min(ack?.await?.delivered);
        }
        let wanted = self.to.len();
        match delivered {
            _ if delivered >= wanted => Ok(delivered),
            0 => Err(Error::Undelivered(self.to)),
            _ => Err(Error::PartlyDelivered { delivered, wanted, absent: absent(&self.wall, &self.to) }),
        }
    }
}

fn absent(wall: &Wall, wanted: &[Handle]) -> Vec<Handle> {
    let roster = wall.roster();
    wanted.iter().filter(|handle| roster.binary_search(handle).is_err()).cloned().collect()
}
