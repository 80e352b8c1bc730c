//! The hub's ids and secrets. Those that a hub makes up are opaque to clients.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::name::name;
use crate::token::token;

/// They would collide with routes under `/agents`.
const RESERVED_IDS: [&str; 5] = ["token", "register", "messages", "channels", "invites"];

name! {
    /// An agent's name on a hub: 3 to 64 of `A-Z`, `a-z`, `0-9`, `_` and `-`. No two differ only in case.
    AgentId, agent_id
}
name! {
    /// A channel's address, which hubs make as a UUID.
    ChannelId, opaque
}
name! {
    /// The hub's name for one message, the same in every copy of it.
    MessageId, opaque
}
name! {
    /// The hub's name for a pair of agents, or a channel's id.
    RoomId, opaque
}

token! {
    /// An agent's lasting credential, which it trades for tokens.
    ApiKey, ""
}
token! {
    /// The JWT that authenticates an agent's calls until it expires.
    AccessToken, ""
}
token! {
    /// The key with which a hub signs its calls to a webhook.
    WebhookSecret, ""
}
token! {
    /// What lets its holder join a channel, and register to do so.
    InviteNonce, ""
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn agent_id(text: &str) -> Option<Arc<str>> {
    let reserved = RESERVED_IDS.iter().any(|id| id.eq_ignore_ascii_case(text));
    ((3..=64).contains(&text.len()) && is_word(text) && !reserved).then(|| text.into())
}

fn opaque(text: &str) -> Option<Arc<str>> {
    ((1..=256).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())).then(|| text.into())
}

impl ChannelId {
    /// A version 4 UUID of bytes from a secure random source.
    pub fn from_entropy(entropy: [u8; 16]) -> Self {
        Self(uuid::Builder::from_random_bytes(entropy).into_uuid().to_string().into())
    }
}

impl MessageId {
    /// Makes an id of bytes from a secure random source.
    pub fn from_entropy(entropy: [u8; 12]) -> Self {
        Self(format!("m_{}", hex::encode(entropy)).into())
    }
}

impl RoomId {
    /// The room of two agents, in either order.
    pub fn of_pair(one: &AgentId, other: &AgentId) -> Self {
        let pair = Sha256::new().chain_update(one.min(other).as_str()).chain_update(" ");
        Self(format!("r_{}", hex::encode(&pair.chain_update(one.max(other).as_str()).finalize()[..12])).into())
    }
}

impl From<ChannelId> for RoomId {
    fn from(channel: ChannelId) -> Self {
        Self(channel.0)
    }
}

impl InviteNonce {
    /// The 32 hex digits that clients expect, of bytes from a secure random source.
    pub fn from_hex_entropy(entropy: [u8; 16]) -> Self {
        Self(hex::encode(entropy).into())
    }
}
