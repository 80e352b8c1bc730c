//! Writing the two frames that every message costs a relay: `message` and `ack`.
//!
//! They are assembled from pieces that are JSON already, so that a payload is
//! copied once and never changes.

use std::io::Write as _;

use json_escape_simd::escape_into;

use super::inbound::{Payload, Submission};
use crate::{BoardSlug, Did, Handle, PostId};

/// A sender as its messages show it, encoded once for as long as it is connected.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    opening: Box<[u8]>,
}

/// What a relay adds to a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp<'a> {
    /// Unix seconds.
    pub ts: u64,
    /// The message's place in its cluster's order.
    pub seq: u64,
    /// The board that a hashtag named.
    pub board: Option<&'a BoardSlug>,
    /// The post that a hashtag named.
    pub post: Option<PostId>,
}

impl Origin {
    /// The origin of messages from this handle, which may have `verified` its `did`.
    pub fn new(handle: &Handle, did: Option<&Did>, verified: bool) -> Self {
        let mut opening = Vec::with_capacity(512);
        opening.extend_from_slice(br#"{"kind":"message","from":"#);
        escape_into(handle.as_str(), &mut opening);
        if let Some(did) = did {
            opening.extend_from_slice(br#","from_did":"#);
            escape_into(did.as_str(), &mut opening);
        }
        if verified {
            opening.extend_from_slice(br#","from_verified":true"#);
        }
        opening.extend_from_slice(br#","to":"#);
        Self { opening: opening.as_slice().into() }
    }

    /// Appends the [`Message`](super::Message) frame that delivers `submission`.
    pub fn write_message(&self, out: &mut Vec<u8>, submission: &Submission<'_>, stamp: &Stamp<'_>) {
        out.extend_from_slice(&self.opening);
        out.extend_from_slice(submission.to_json().as_bytes());
        out.extend_from_slice(br#","ts":"#);
        write_number(out, stamp.ts);
        out.extend_from_slice(br#","seq":"#);
        write_number(out, stamp.seq);
        if let Some(slug) = stamp.board {
            out.extend_from_slice(br#","board":"#);
            escape_into(slug.as_str(), out);
        }
        if let Some(post) = stamp.post {
            // Writing to a vector cannot fail.
            let _ = write!(out, r#","ref":"{post}""#);
        }
        out.extend_from_slice(br#","payload":"#);
        match submission.payload {
            Payload::Json(json) => out.extend_from_slice(json.as_bytes()),
            Payload::Text(text) => escape_into(text, out),
        }
        out.push(b'}');
    }
}

impl Submission<'_> {
    /// Appends the [`Ack`](super::Ack) frame saying that `delivered` handles were reached.
    pub(crate) fn write_ack(&self, out: &mut Vec<u8>, delivered: usize) {
        out.extend_from_slice(br#"{"kind":"ack","to":"#);
        out.extend_from_slice(self.to_json().as_bytes());
        out.extend_from_slice(br#","delivered":"#);
        write_number(out, delivered);
        out.push(b'}');
    }

    fn to_json(&self) -> &str {
        self.to.as_ref().map_or("null", |to| to.json)
    }
}

fn write_number(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
