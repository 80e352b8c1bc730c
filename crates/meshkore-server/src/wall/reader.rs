//! Turns a socket's bytes into WebSocket messages, keeping no buffer between them.
//!
//! tungstenite checks the protocol, but its buffers never shrink. So this only
//! finds where whole frames end, and hands them to a context made for that one
//! read, which outlives it only while a fragmented message is open.

use std::io::{self, Cursor, Read, Write};

use meshkore_wire::limits::MAX_SOCKET_MESSAGE_BYTES;
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{CloseCode, OpCode};
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};

const CONTEXT_READ_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Reader {
    unfinished_frame: Vec<u8>,
    open_message: Option<Box<OpenMessage>>,
}

#[derive(Debug)]
struct OpenMessage {
    context: WebSocketContext,
    /// No less than what the context holds.
    held: usize,
}

/// The messages of one read. Give it back with [`Reader::finish`].
#[derive(Debug)]
pub(super) struct Batch {
    context: WebSocketContext,
    input: Input,
    held: usize,
    ends_inside_message: bool,
    /// What is wrong with the frame after the last whole one.
    violation: Option<CloseCode>,
}

impl Reader {
    pub(super) fn held_bytes(&self) -> usize {
        self.unfinished_frame.len() + self.open_message.as_ref().map_or(0, |open| open.held)
    }

    /// `None` if `bytes` complete no frame.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Option<Batch> {
        let continued = !self.unfinished_frame.is_empty();
        if continued {
            self.unfinished_frame.extend_from_slice(bytes);
        }
        let bytes = if continued { &self.unfinished_frame } else { bytes };
        let frames = WholeFrames::find(bytes, self.open_message.is_some());
        if frames.end == 0 && frames.violation.is_none() {
            if !continued {
                self.unfinished_frame = bytes.to_vec();
            }
            return None;
        }

        // tungstenite reserves a frame's length again on seeing its header; spare room saves it a copy.
        let mut whole = Vec::with_capacity(frames.end + frames.longest + CONTEXT_READ_BYTES);
        whole.extend_from_slice(&bytes[..frames.end]);
        self.unfinished_frame = bytes[frames.end..].to_vec();

        let (context, unread, held) = match self.open_message.take() {
            Some(open) => (open.context, whole, open.held),
            None => {
                let config = WebSocketConfig::default()
                    .read_buffer_size(CONTEXT_READ_BYTES)
                    .max_message_size(Some(MAX_SOCKET_MESSAGE_BYTES));
                (WebSocketContext::from_partially_read(whole, Role::Server, Some(config)), Vec::new(), 0)
            }
        };
        Some(Batch {
            context,
            input: Input(Cursor::new(unread)),
            held: (held + 2 * frames.end).min(3 * MAX_SOCKET_MESSAGE_BYTES),
            ends_inside_message: frames.ends_inside_message,
            violation: frames.violation,
        })
    }

    pub(super) fn finish(&mut self, batch: Batch) {
        if batch.ends_inside_message {
            self.open_message = Some(Box::new(OpenMessage { context: batch.context, held: batch.held }));
        }
    }
}

impl Iterator for Batch {
    /// An error is the code to close the socket with.
    type Item = Result<Message, CloseCode>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.context.read(&mut self.input) {
            Ok(message) => Ok(message),
            Err(Error::Io(_)) => Err(self.violation.take()?),
            Err(Error::Utf8(_)) => Err(CloseCode::Invalid),
            Err(Error::Capacity(_)) => Err(CloseCode::Size),
            Err(_) => Err(CloseCode::Protocol),
        })
    }
}

struct WholeFrames {
    end: usize,
    longest: usize,
    ends_inside_message: bool,
    violation: Option<CloseCode>,
}

impl WholeFrames {
    fn find(bytes: &[u8], ends_inside_message: bool) -> Self {
        let mut found = Self { end: 0, longest: 0, ends_inside_message, violation: None };
        found.violation = loop {
            let mut rest = Cursor::new(&bytes[found.end..]);
            let (header, length) = match FrameHeader::parse(&mut rest) {
                Ok(Some((_, length))) if length > MAX_SOCKET_MESSAGE_BYTES as u64 => break Some(CloseCode::Size),
                Ok(Some((header, length))) => (header, length as usize),
                Ok(None) => break None,
                Err(_) => break Some(CloseCode::Protocol),
            };
            let end = found.end + rest.position() as usize + length;
            if end > bytes.len() {
                break None;
            }
            found.end = end;
            found.longest = found.longest.max(length);
            if let OpCode::Data(_) = header.opcode {
                found.ends_inside_message = !header.is_final;
            }
        };
        found
    }
}

/// The stream that a context sees: it blocks at the end of the batch, and
/// swallows replies, since the room queues pongs and closes with its other frames.
#[derive(Debug)]
struct Input(Cursor<Vec<u8>>);

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.0.read(into)? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            read => Ok(read),
        }
    }
}

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tungstenite::protocol::frame::Frame;
    use tungstenite::protocol::frame::coding::Data;

    use super::*;

    fn masked(mut frame: Frame, wire: &mut Vec<u8>) {
        frame.header_mut().mask = Some([1, 2, 3, 4]);
        frame.format(wire).unwrap();
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn messages_are_the_same_however_they_are_fragmented_and_cut(
            texts in prop::collection::vec(("[aé🌳]{1,200}", 1..400_usize, any::<bool>()), 1..8),
            read_size in 1..700_usize,
        ) {
            let (mut wire, mut expected) = (Vec::new(), Vec::new());
            for (text, fragment_size, ping_between) in texts {
                let last = (text.len() - 1) / fragment_size;
                for (index, part) in text.as_bytes().chunks(fragment_size).enumerate() {
                    if ping_between {
                        masked(Frame::ping(&b"?"[..]), &mut wire);
                        expected.push(Message::Ping(b"?"[..].into()));
                    }
                    let opcode = OpCode::Data(if index == 0 { Data::Text } else { Data::Continue });
                    masked(Frame::message(part.to_vec(), opcode, index == last), &mut wire);
                }
                expected.push(Message::text(text));
            }

            let (mut reader, mut read) = (Reader::default(), Vec::new());
            for bytes in wire.chunks(read_size) {
                if let Some(mut batch) = reader.feed(bytes) {
                    read.extend(batch.by_ref().map(Result::unwrap));
                    reader.finish(batch);
                }
            }
            prop_assert_eq!(read, expected);
            prop_assert_eq!(reader.held_bytes() + reader.unfinished_frame.capacity(), 0);
        }
    }
}
