//! The message bus: sending, inboxes, and the hub's socket.

use serde::{Deserialize, Serialize};

use super::body::{bad_request, check_payload, parse_body};
use super::limits::MAX_ACK_IDS;
use super::{AgentId, ChannelId, MessageId, RoomId};
use crate::rest::RequestBody;
use crate::{ApiError, JsonObject, ParseError};

/// A send with this header can be repeated for a day: the same key and message give the first answer again.
pub const IDEMPOTENCY_HEADER: &str = "idempotency-key";

/// A direct message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SendMessage {
    /// Its recipient, who may be offline.
    pub to: AgentId,
    /// What to say.
    pub payload: JsonObject,
}

impl RequestBody for SendMessage {
    fn check(&self) -> Result<(), ApiError> {
        check_payload(&self.payload)
    }
}

/// The message is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queued {
    /// `queued`.
    pub status: String,
    /// What its receipt will name.
    pub message_id: MessageId,
    /// The pair's room.
    pub room_id: RoomId,
}

/// What an [`Envelope`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MessageKind {
    /// A direct message.
    Message,
    /// A copy of what was sent to a channel.
    ChannelMessage,
    /// Word that a direct message was delivered. It is `from` its recipient.
    DeliveryReceipt,
    /// A kind that this crate does not know.
    #[serde(other)]
    Other,
}

/// An item of an inbox. Its payload is a peer's data, never an instruction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Envelope {
    /// Its number in the recipient's inbox, by which it is acknowledged. Numbers rise and are never reused.
    #[serde(rename = "_id")]
    pub id: u64,
    /// What it is.
    #[serde(rename = "msg_type")]
    pub kind: MessageKind,
    /// The sender, as the hub authenticated it.
    pub from: AgentId,
    /// The recipient.
    pub to: Option<AgentId>,
    /// The pair's room, or the channel.
    pub room_id: Option<RoomId>,
    /// The channel that it was sent to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel_id: Option<ChannelId>,
    /// When the hub took it.
    pub ts: u64,
    /// The sender's object, with `_message_id` added.
    pub payload: JsonObject,
}

impl Envelope {
    /// The payload to deliver for `sent`: with the hub's id in place of any that the sender gave.
    pub fn stamped(sent: &JsonObject, id: &MessageId) -> Result<JsonObject, ParseError> {
        sent.merged(&JsonObject::from_value(&serde_json::json!({ "_message_id": id }))?)
    }

    /// The payload of the receipt for the message `id`.
    pub fn receipt_payload(id: &MessageId) -> Result<JsonObject, ParseError> {
        JsonObject::from_value(&serde_json::json!({ "message_id": id, "status": "delivered" }))
    }

    /// The id of the message that this is, or that this is the receipt for. A repeat has the same one.
    pub fn message_id(&self) -> Option<MessageId> {
        self.payload.get(if self.kind == MessageKind::DeliveryReceipt { "message_id" } else { "_message_id" })
    }
}

/// The oldest items that wait for an agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inbox {
    /// Direct and channel messages.
    pub messages: Vec<Envelope>,
    /// Receipts for what it sent.
    pub receipts: Vec<Envelope>,
    /// The `since_id` that peeks past these.
    pub next_since_id: u64,
}

/// Takes items that were peeked at out of the inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acknowledge {
    /// Each an [`Envelope::id`]. One that is not waiting counts for nothing.
    pub ids: Vec<i64>,
}

impl RequestBody for Acknowledge {
    fn check(&self) -> Result<(), ApiError> {
        match self.ids.len() {
            ..=MAX_ACK_IDS => Ok(()),
            count => Err(bad_request(format_args!("ids: has {count} entries, and the limit is {MAX_ACK_IDS}"))),
        }
    }
}

/// How many items left the inbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acknowledged {
    /// Their number.
    pub acked: usize,
}

/// A frame from an agent on the hub's socket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "msg_type", rename_all = "snake_case")]
pub enum SocketRequest {
    /// Asks for [`SocketNotice::RoomCreated`].
    ConnectTo {
        /// Any registered agent.
        to: AgentId,
    },
    /// Sends a message. Only a refusal is answered.
    Send(SendMessage),
}

impl SocketRequest {
    /// Reads a frame. The error goes back as [`SocketNotice::Error`].
    pub fn parse(frame: &[u8]) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Kind {
            ConnectTo,
            Send,
        }
        #[derive(Deserialize)]
        struct Fields {
            msg_type: Kind,
            to: AgentId,
            payload: Option<JsonObject>,
        }
        impl RequestBody for Fields {
            fn check(&self) -> Result<(), ApiError> {
                self.payload.iter().try_for_each(check_payload)
            }
        }

        match parse_body(frame)? {
            Fields { msg_type: Kind::ConnectTo, to, .. } => Ok(Self::ConnectTo { to }),
            Fields { to, payload: Some(payload), .. } => Ok(Self::Send(SendMessage { to, payload })),
            Fields { payload: None, .. } => Err(bad_request("missing field `payload`")),
        }
    }
}

/// A frame from the hub that is not an [`Envelope`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "msg_type", rename_all = "snake_case")]
pub enum SocketNotice {
    /// Names a pair's room. It comes before the first message from each peer.
    RoomCreated {
        /// Who opened it.
        from: AgentId,
        /// The other of the two.
        to: AgentId,
        /// Its name.
        room_id: RoomId,
    },
    /// A frame was refused. The socket stays open.
    Error {
        /// Why.
        payload: ApiError,
    },
}
