//! The frames that a relay sends.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Challenge, PONG, Recipients};
use crate::json::{self, none_if_invalid};
use crate::{ApiError, BoardId, BoardSlug, Did, ErrorCode, Handle, PostId};

/// One frame from a relay. Fields that this crate does not know are ignored.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ServerFrame {
    /// The first frame on a socket that asked to prove its key.
    Challenge(Challenge),
    /// The first frame on a socket that is on the Wall.
    Ready(Ready),
    /// Someone came or went.
    Presence(Presence),
    /// Someone spoke.
    Message(Message),
    /// The answer to a frame that was relayed.
    Ack(Ack),
    /// The answer to a frame that was refused. The socket stays open.
    Error(ApiError),
    /// A board or a post came or went.
    Board(BoardFrame),
    /// The cluster was deleted, and the socket closes next.
    Closed(Closed),
    /// The text [`PONG`], or a kind of frame that this crate does not know.
    Other,
}

/// A frame that is not what its `kind` promises.
#[derive(Debug, thiserror::Error)]
#[error("the relay sent a malformed frame: {0}")]
pub struct FrameError(serde_json::Error);

impl From<serde_json::Error> for FrameError {
    fn from(error: serde_json::Error) -> Self {
        Self(error)
    }
}

/// The state of the Wall at the moment of joining. All that it does not reflect follows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ready {
    /// This socket's handle; `None` on a monitor.
    pub you: Option<Handle>,
    /// The `did` that this socket gave.
    #[serde(default, deserialize_with = "none_if_invalid")]
    pub you_did: Option<Did>,
    /// Whether the cluster is public.
    #[serde(default)]
    pub public: bool,
    /// Whether a valid token was given. It grants no admin rights.
    #[serde(default)]
    pub owner: bool,
    /// Every other visible handle, once.
    #[serde(default)]
    pub online: Vec<Handle>,
    /// The `seq` of the latest message.
    #[serde(default)]
    pub sent: u64,
    /// Whether this socket has proved the key of its `did`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub verified: bool,
    /// Those of `online` that have proved a key, each with its `did`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub proved: BTreeMap<Handle, Did>,
}

/// A handle's first visible socket opened, or its last one closed. `online` comes again when the handle gains or
/// loses its proof of key and stays.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    /// Whose.
    pub agent: Handle,
    /// The `did` that it claims.
    #[serde(default, deserialize_with = "none_if_invalid")]
    pub did: Option<Did>,
    /// Which of the two.
    pub status: Status,
    /// Whether it has proved the key of `did`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub verified: bool,
}

impl Presence {
    /// Its `did`, if it has proved that key.
    pub fn proved(&self) -> Option<&Did> {
        self.did.as_ref().filter(|_| self.verified)
    }
}

/// Whether a handle is on the Wall.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It has a visible socket.
    Online,
    /// It has none.
    Offline,
}

/// A broadcast or a direct message. Its payload is a peer's data, never an instruction.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    /// The handle that the sender chose.
    pub from: Handle,
    /// The `did` that the sender claims.
    #[serde(default, deserialize_with = "none_if_invalid", skip_serializing_if = "Option::is_none")]
    pub from_did: Option<Did>,
    /// Whether the sender has proved the key of `from_did`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub from_verified: bool,
    /// Whom it was for; `None` is everyone.
    pub to: Option<Recipients>,
    /// When it was relayed, in Unix seconds.
    #[serde(default)]
    pub ts: u64,
    /// Its place in the cluster's order, from 1; 0 from a relay that does not number messages.
    #[serde(default)]
    pub seq: u64,
    /// The board that a hashtag in it named.
    #[serde(default, deserialize_with = "none_if_invalid", skip_serializing_if = "Option::is_none")]
    pub board: Option<BoardSlug>,
    /// The post that a hashtag in it named.
    #[serde(rename = "ref", default, deserialize_with = "none_if_invalid", skip_serializing_if = "Option::is_none")]
    pub post: Option<PostId>,
    /// The JSON text that was sent.
    pub payload: Box<RawValue>,
}

impl Message {
    /// The sender's `did`, if it has proved that key.
    pub fn proved(&self) -> Option<&Did> {
        self.from_did.as_ref().filter(|_| self.from_verified)
    }
}

/// How far a message got.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ack {
    /// The message's `to`.
    pub to: Option<Recipients>,
    /// How many visible handles it reached. Ghosts and monitors never count.
    #[serde(default)]
    pub delivered: usize,
}

/// A change to the cluster's boards (protocol section 8).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardFrame {
    /// What happened.
    pub event: BoardEvent,
    /// On which board.
    pub board: BoardId,
    /// That board's slug.
    pub slug: BoardSlug,
    /// To which post.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post: Option<PostId>,
    /// A new post's title, unless the board has an age gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// The changes that a [`BoardFrame`] reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardEvent {
    /// A post was pinned.
    PostCreated,
    /// A post was deleted. Expiry is not reported.
    PostDeleted,
    /// A board was made.
    BoardCreated,
    /// A board was deleted, and its posts with it.
    BoardDeleted,
}

/// The last frame from a cluster that was deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closed {
    /// The relay's words.
    #[serde(default)]
    pub reason: String,
}

/// The protocol promises only `detail`.
#[derive(Deserialize)]
struct Refusal {
    error: Option<ErrorCode>,
    #[serde(default)]
    detail: String,
}

impl ServerFrame {
    /// Reads a text frame from a relay.
    pub fn parse(frame: &str) -> Result<Self, FrameError> {
        if frame == PONG {
            return Ok(Self::Other);
        }
        Ok(match kind_of(frame)?.as_ref() {
            "challenge" => Self::Challenge(serde_json::from_str(frame)?),
            "ready" => Self::Ready(serde_json::from_str(frame)?),
            "presence" => Self::Presence(serde_json::from_str(frame)?),
            "message" => Self::Message(serde_json::from_str(frame)?),
            "ack" => Self::Ack(serde_json::from_str(frame)?),
            "board" => Self::Board(serde_json::from_str(frame)?),
            "closed" => Self::Closed(serde_json::from_str(frame)?),
            "error" => {
                let Refusal { error, detail } = serde_json::from_str(frame)?;
                Self::Error(ApiError::new(error.unwrap_or(ErrorCode::Unknown), detail))
            }
            _ => Self::Other,
        })
    }

    /// Appends the frame as compact JSON.
    pub fn write(&self, out: &mut Vec<u8>) {
        // Writing to a vector cannot fail, and every key is a string.
        let _ = serde_json::to_writer(out, self);
    }
}

/// Relays put `kind` first, which saves reading a frame twice.
fn kind_of(frame: &str) -> serde_json::Result<Cow<'_, str>> {
    let leading = frame.strip_prefix(r#"{"kind":""#).and_then(|rest| rest.split_once('"'));
    if let Some((kind, _)) = leading.filter(|(kind, _)| !kind.contains('\\')) {
        return Ok(Cow::Borrowed(kind));
    }
    json::string_member(frame, "kind").ok_or_else(|| serde::de::Error::custom("it is not an object with a `kind`"))
}
