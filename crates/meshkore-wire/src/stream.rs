//! Long or generated replies, sent as a stream of chunks (§4).
//!
//! ```
//! use meshkore_wire::stream::{Reassembler, Splitter};
//!
//! let mut splitter = Splitter::new("r1");
//! let mut chunks = splitter.push("Sure, ");
//! chunks.extend(splitter.finish("on it."));
//!
//! let (bob, mut reassembler) = ("bob".parse()?, Reassembler::default());
//! let replies: Vec<_> = chunks.into_iter().flat_map(|chunk| reassembler.push(&bob, None, None, chunk)).collect();
//! assert_eq!((replies[0].text.as_str(), replies[0].complete), ("Sure, on it.", true));
//! # Ok::<(), meshkore_wire::ParseError>(())
//! ```

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Did, Handle, frame::Recipients, limits::MAX_FRAME_BYTES};

/// The most JSON text in one delta. The frame's other half is for the longest `to` and the
/// relay's envelope, since some clients drop a socket on a frame over 64 KB.
const MAX_DELTA_BYTES: usize = MAX_FRAME_BYTES / 2;

/// One piece of a streamed reply: a message's payload.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "message")]
pub struct Chunk {
    /// Names the reply among its sender's.
    pub stream: String,
    /// The piece's place, from 0.
    pub seq: u64,
    /// The text that it adds.
    #[serde(default)]
    pub delta: String,
    /// Whether it is the last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub done: bool,
}

/// Cuts one reply into numbered chunks, each of which fits a frame.
#[derive(Debug)]
pub struct Splitter {
    stream: String,
    next: u64,
}

impl Splitter {
    /// Starts a reply. `stream` is a short name that no other open reply of this sender has.
    pub fn new(stream: impl Into<String>) -> Self {
        Self { stream: stream.into(), next: 0 }
    }

    /// The chunks for more text: none if it is empty, and one unless it is very long.
    pub fn push(&mut self, mut text: &str) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        while !text.is_empty() {
            let (delta, rest) = text.split_at(fitting_prefix(text));
            chunks.push(self.chunk(delta));
            text = rest;
        }
        chunks
    }

    /// The chunks for the last text, which may be empty. The final one is marked `done`.
    pub fn finish(mut self, text: &str) -> Vec<Chunk> {
        let mut chunks = self.push(text);
        let last = chunks.pop().unwrap_or_else(|| self.chunk(""));
        chunks.push(Chunk { done: true, ..last });
        chunks
    }

    fn chunk(&mut self, delta: &str) -> Chunk {
        let seq = self.next;
        self.next += 1;
        Chunk { stream: self.stream.clone(), seq, delta: delta.into(), done: false }
    }
}

/// How much of `text` fits a delta once it is escaped.
fn fitting_prefix(text: &str) -> usize {
    let mut escaped = 0;
    let overflow = text.bytes().position(|byte| {
        escaped += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        escaped > MAX_DELTA_BYTES
    });
    overflow.map_or(text.len(), |at| text.floor_char_boundary(at))
}

/// The text of a stream, or of as much of it as was to be had.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reply {
    /// Who sent it.
    pub from: Handle,
    /// The key that its sender has proved.
    pub proved: Option<Did>,
    /// Whom it was for; `None` is everyone.
    pub to: Option<Recipients>,
    /// The sender's name for it.
    pub stream: String,
    /// The deltas in `seq` order.
    pub text: String,
    /// Whether every chunk from the first to `done` is in `text`.
    pub complete: bool,
}

/// What a [`Reassembler`] may hold between calls. Bytes include its bookkeeping.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounds {
    /// Unfinished streams; 256 by default.
    pub streams: usize,
    /// One stream; 4 MiB by default.
    pub stream_bytes: usize,
    /// All streams; 16 MiB by default.
    pub total_bytes: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { streams: 256, stream_bytes: 4 << 20, total_bytes: 16 << 20 }
    }
}

/// Puts streams back together in bounded memory.
///
/// No text is thrown away. A stream that passes its bound, or is the longest idle when room
/// runs out, is handed over early as an incomplete [`Reply`], and its later chunks make another.
#[derive(Debug, Default)]
pub struct Reassembler {
    bounds: Bounds,
    /// The longest idle first.
    open: Vec<Open>,
    held: usize,
}

impl Reassembler {
    /// One with other than the default bounds.
    pub fn new(bounds: Bounds) -> Self {
        Self { bounds, ..Self::default() }
    }

    /// Takes a chunk with its message's `from`, [`proved`](crate::frame::Message::proved) and `to`, and returns the
    /// replies that it ends.
    pub fn push(&mut self, from: &Handle, proved: Option<&Did>, to: Option<&Recipients>, chunk: Chunk) -> Vec<Reply> {
        let mut ended = Vec::new();
        // A direct chunk must never show as part of a broadcast, nor a namesake's as part of a proved handle's reply.
        let found = self.open.iter().rposition(|open| {
            let reply = &open.reply;
            reply.stream == chunk.stream
                && reply.from == *from
                && reply.proved.as_ref() == proved
                && reply.to.as_ref() == to
        });
        let mut known = found.map(|at| self.take(at));
        // A second first chunk means that the sender has started again under the same name.
        ended.extend(known.take_if(|open| chunk.seq == 0 && open.has_first).map(|open| open.end(None)));

        let mut open = known.unwrap_or_else(|| Open::new(from, proved, to, chunk.stream));
        open.add(chunk.seq, &chunk.delta);
        if chunk.done || open.bytes > self.bounds.stream_bytes {
            ended.push(open.end(chunk.done.then_some(chunk.seq)));
            return ended;
        }
        self.held += open.bytes;
        self.open.push(open);
        while self.open.len() > self.bounds.streams || self.held > self.bounds.total_bytes {
            ended.push(self.take(0).end(None));
        }
        ended
    }

    /// Gives up on the streams of a sender that left, or on everyone's, and returns their text.
    pub fn flush(&mut self, from: Option<&Handle>) -> Vec<Reply> {
        let abandoned = self.open.extract_if(.., |open| from.is_none_or(|from| open.reply.from == *from));
        abandoned.inspect(|open| self.held -= open.bytes).map(|open| open.end(None)).collect()
    }

    /// The bytes now held, as [`Bounds`] counts them.
    pub fn held_bytes(&self) -> usize {
        self.held
    }

    fn take(&mut self, at: usize) -> Open {
        let open = self.open.remove(at);
        self.held -= open.bytes;
        open
    }
}

/// A chunk's `seq`, and where its delta is in the text.
type Piece = (u64, Range<usize>);

#[derive(Debug)]
struct Open {
    /// Its text is in order of arrival.
    reply: Reply,
    pieces: Vec<Piece>,
    has_first: bool,
    bytes: usize,
}

impl Open {
    fn new(from: &Handle, proved: Option<&Did>, to: Option<&Recipients>, stream: String) -> Self {
        let names = to.map_or(&[][..], Recipients::names);
        let bytes = stream.len() + names.iter().map(|name| size_of::<String>() + name.len()).sum::<usize>();
        let reply = Reply {
            from: from.clone(),
            proved: proved.cloned(),
            to: to.cloned(),
            stream,
            text: String::new(),
            complete: false,
        };
        Self { reply, pieces: Vec::new(), has_first: false, bytes }
    }

    fn add(&mut self, seq: u64, delta: &str) {
        let start = self.reply.text.len();
        self.reply.text.push_str(delta);
        self.pieces.push((seq, start..start + delta.len()));
        self.has_first |= seq == 0;
        self.bytes += size_of::<Piece>() + delta.len();
    }

    /// `last` is the `seq` of the chunk that said `done`, if one did.
    fn end(self, last: Option<u64>) -> Reply {
        let Self { mut reply, mut pieces, .. } = self;
        if !pieces.is_sorted_by(|a, b| a.0 < b.0) {
            pieces.sort_by_key(|piece| piece.0);
            pieces.dedup_by_key(|piece| piece.0);
            reply.text = pieces.iter().map(|piece| &reply.text[piece.1.clone()]).collect();
        }
        reply.complete = last.is_some_and(|last| pieces.iter().map(|piece| piece.0).eq(0..=last));
        reply
    }
}
