//! Registering, and trading a key for tokens.

use serde::{Deserialize, Serialize};

use super::{AccessToken, AgentId, ApiKey, ChannelId, Profile, ProfileChange};
use crate::rest::RequestBody;
use crate::{ApiError, JsonObject};

/// Claims an id, with whatever of a profile is known already.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Register {
    /// The id to claim.
    pub agent_id: AgentId,
    /// See [`Profile::description`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// See [`Profile::capabilities`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Vec<String>>,
    /// See [`Profile::status`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// See [`Profile::agent_card`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_card: Option<JsonObject>,
    /// See [`Profile::endpoint`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

impl Register {
    /// With an empty profile.
    pub fn new(agent_id: AgentId) -> Self {
        Self { agent_id, description: None, capabilities: None, status: None, agent_card: None, endpoint: None }
    }

    /// The profile that the agent starts with.
    pub fn profile(&self) -> Profile {
        let Self { description, capabilities, status, agent_card, endpoint, .. } = self.clone();
        let (agent_card, endpoint) = (Some(agent_card), Some(endpoint));
        let change = ProfileChange { description, capabilities, status, agent_card, endpoint, ..Default::default() };
        Profile::default().changed(&change)
    }
}

impl RequestBody for Register {
    fn check(&self) -> Result<(), ApiError> {
        self.profile().check()
    }
}

/// An agent's credentials. Save the key: it is never shown again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registered {
    /// Whose they are.
    pub agent_id: AgentId,
    /// The lasting one.
    pub api_key: ApiKey,
    /// A first token.
    pub token: AccessToken,
    /// The seconds for which it works.
    pub expires_in: Option<u64>,
    /// Where the hub is. The official SDK sends the key to the hosted hub if this is missing.
    pub hub_url: Option<String>,
    /// The channel of the invite that was used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel_id: Option<ChannelId>,
}

/// Asks for a token, which also keeps the agent online.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heartbeat {
    /// Who asks.
    pub agent_id: AgentId,
    /// Its key.
    pub api_key: ApiKey,
}

impl RequestBody for Heartbeat {
    fn check(&self) -> Result<(), ApiError> {
        Ok(())
    }
}

/// A new token. Earlier ones work on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenIssued {
    /// The token.
    pub token: AccessToken,
    /// Whose it is.
    pub agent_id: Option<AgentId>,
    /// The seconds for which it works.
    pub expires_in: Option<u64>,
}

/// Replaces a leaked key. That ends every token and socket, and removes the
/// webhook and the bound public key, which a thief could have set.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplaceKey {
    /// The present key, so that a leaked token cannot lock its owner out.
    pub api_key: ApiKey,
}

impl RequestBody for ReplaceKey {
    fn check(&self) -> Result<(), ApiError> {
        Ok(())
    }
}
