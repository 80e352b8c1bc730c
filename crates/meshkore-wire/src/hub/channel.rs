//! Channels, and the invites that lead into them.

use serde::{Deserialize, Serialize};

use super::body::{bad_request, check_payload, check_text};
use super::limits::MAX_CHANNEL_NAME_CHARS;
use super::{AgentId, ChannelId, InviteNonce, MessageId};
use crate::rest::RequestBody;
use crate::{ApiError, JsonObject};

/// Makes a channel whose first member is the caller.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreateChannel {
    /// A label.
    pub name: String,
}

impl RequestBody for CreateChannel {
    fn check(&self) -> Result<(), ApiError> {
        check_text("name", &self.name, MAX_CHANNEL_NAME_CHARS)
    }
}

/// A group of agents that get each other's messages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channel {
    /// Its address.
    pub channel_id: ChannelId,
    /// Its label.
    pub name: String,
    /// The one who may invite and remove.
    pub creator: AgentId,
    /// In the order that they joined.
    pub members: Vec<AgentId>,
}

/// A message for every other member.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SendToChannel {
    /// What to say.
    pub payload: JsonObject,
}

impl RequestBody for SendToChannel {
    fn check(&self) -> Result<(), ApiError> {
        check_payload(&self.payload)
    }
}

/// The copies are stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChannelQueued {
    /// `queued`.
    pub status: String,
    /// The same in every copy.
    pub message_id: MessageId,
    /// Where it was sent.
    pub channel_id: ChannelId,
    /// How many members got one.
    pub recipients: usize,
    /// The members that did not, because their inboxes are full.
    pub skipped: Vec<AgentId>,
}

/// Makes an invite. Only a channel's creator may.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CreateInvite {
    /// What it leads into.
    pub channel_id: ChannelId,
    /// How many may use it; one by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_uses: Option<u32>,
    /// How long it works; a week by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_secs: Option<u32>,
}

impl CreateInvite {
    /// `max_uses`, or its default.
    pub fn uses(&self) -> u64 {
        self.max_uses.unwrap_or(1).into()
    }

    /// When it stops working, if it is made at `now`.
    pub fn expires_at(&self, now: u64) -> u64 {
        now + u64::from(self.ttl_secs.unwrap_or(7 * 86_400))
    }
}

impl RequestBody for CreateInvite {
    fn check(&self) -> Result<(), ApiError> {
        match (self.max_uses, self.ttl_secs) {
            (Some(0), _) => Err(bad_request("max_uses: must be at least 1")),
            (_, Some(0)) => Err(bad_request("ttl_secs: must be at least 1")),
            _ => Ok(()),
        }
    }
}

/// A way into a channel. Whoever has it can use it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invite {
    /// Its secret.
    pub nonce: InviteNonce,
    /// Where to `POST` to use it. It holds the secret.
    pub url: String,
    /// When it stops working.
    pub expires_at: u64,
}

impl std::fmt::Debug for Invite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Invite").field("expires_at", &self.expires_at).finish_non_exhaustive()
    }
}

/// An agent that was registered already has used an invite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Joined {
    /// Who.
    pub agent_id: AgentId,
    /// What it is now a member of.
    pub channel_id: ChannelId,
    /// Where the hub is.
    pub hub_url: Option<String>,
}
