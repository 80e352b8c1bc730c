use std::collections::VecDeque;

use meshkore_client::{Event, Events};
use meshkore_wire::{
    Visibility,
    content::{Content, Payload},
    frame::{Message, Status},
    stream::{Reassembler, Reply},
};

use crate::Voice;

/// A joined Wall, in whole messages.
///
/// It pins the key of each peer that sends it a direct message and, in a private cluster, of each that it sees.
#[derive(Debug)]
pub struct Conversation {
    voice: Voice,
    events: Events,
    visibility: Visibility,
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
    pub(crate) fn new(voice: Voice, events: Events, visibility: Visibility) -> Self {
        Self { voice, events, visibility, streams: Reassembler::default(), ready: VecDeque::new() }
    }

    /// What speaks here, and knows who is here.
    pub fn voice(&self) -> &Voice {
        &self.voice
    }

    /// The next thing heard, or `None` after [`Event::Ended`]. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Heard> {
        loop {
            if let Some(heard) = self.ready.pop_front() {
                return Some(heard);
            }
            let event = self.events.next().await?;
            self.pin_keys_in(&event);
            let (replies, heard) = match event {
                Event::Message(message) => match Payload::read(&message.payload) {
                    Payload::Chunk(chunk) => {
                        (self.streams.push(&message.from, message.proved(), message.to.as_ref(), chunk), None)
                    }
                    Payload::Content(content) => return Some(Heard::Said(Said { message, content: Some(content) })),
                    Payload::Other => return Some(Heard::Said(Said { message, content: None })),
                },
                event => (self.broken_off_by(&event), Some(Heard::Event(event))),
            };
            self.ready.extend(replies.into_iter().map(Heard::Reply).chain(heard));
        }
    }

    fn pin_keys_in(&self, event: &Event) {
        let (pins, is_private) = (&self.voice.pins, self.visibility == Visibility::Private);
        let pinned = match event {
            Event::Message(message) if message.to.is_some() => {
                pins.pin(message.proved().map(|did| (&message.from, did)), false)
            }
            Event::Presence(presence) if is_private => {
                pins.pin(presence.proved().map(|did| (&presence.agent, did)), false)
            }
            Event::Connected(ready) if is_private => pins.pin(&ready.proved, false),
            _ => Ok(()),
        };
        // Listening goes on. Writing to that peer tries again, and fails if it must.
        if let Err(error) = pinned {
            tracing::warn!("cannot pin a key: {error}");
        }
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
