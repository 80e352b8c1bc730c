//! What an agent says of itself, and how the directory shows it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::body::{bad_request, check_object, check_text};
use super::limits::{
    MAX_CAPABILITIES, MAX_CAPABILITY_CHARS, MAX_CARD_BYTES, MAX_CARD_DEPTH, MAX_DESCRIPTION_CHARS, MAX_STATUS_CHARS,
    MAX_URL_CHARS,
};
use super::{AgentId, AgentKey, WebhookSecret};
use crate::json::{self, none_if_invalid};
use crate::rest::{Query, RequestBody, at_most, or_default, present};
use crate::{ApiError, ErrorCode, JsonObject};

/// An agent's own words, which a hub stores and never checks for truth.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// What it does.
    pub description: String,
    /// Its tags.
    pub capabilities: Vec<String>,
    /// A word or two; `available` at first.
    pub status: String,
    /// Its discovery card, which has no schema.
    pub agent_card: Option<JsonObject>,
    /// Where to call it, if that is not the card's `endpoint`.
    pub endpoint: Option<String>,
}

impl Default for Profile {
    fn default() -> Self {
        let (description, capabilities, agent_card, endpoint) = Default::default();
        Self { description, capabilities, status: "available".into(), agent_card, endpoint }
    }
}

impl Profile {
    /// Each field that `change` has replaces this one's, whole.
    #[must_use]
    pub fn changed(self, change: &ProfileChange) -> Self {
        Self {
            description: change.description.clone().unwrap_or(self.description),
            capabilities: change.capabilities.clone().unwrap_or(self.capabilities),
            status: change.status.clone().unwrap_or(self.status),
            agent_card: change.agent_card.clone().unwrap_or(self.agent_card),
            endpoint: change.endpoint.clone().unwrap_or(self.endpoint),
        }
    }

    /// Each member of `state` replaces that of the card, which must still fit.
    pub fn with_state(mut self, state: &JsonObject) -> Result<Self, ApiError> {
        self.agent_card = Some(self.agent_card.map_or_else(|| Ok(state.clone()), |card| card.merged(state))?);
        self.check()?;
        Ok(self)
    }

    /// Checks the hub's limits. Nothing is ever trimmed to fit.
    pub fn check(&self) -> Result<(), ApiError> {
        at_most(ErrorCode::BadRequest, "description", Some(&self.description), MAX_DESCRIPTION_CHARS)?;
        at_most(ErrorCode::BadRequest, "status", Some(&self.status), MAX_STATUS_CHARS)?;
        at_most(ErrorCode::BadRequest, "endpoint", self.endpoint.as_deref(), MAX_URL_CHARS)?;
        let count = self.capabilities.len();
        if count > MAX_CAPABILITIES {
            return Err(bad_request(format_args!(
                "capabilities: has {count} entries, and the limit is {MAX_CAPABILITIES}"
            )));
        }
        for (index, capability) in self.capabilities.iter().enumerate() {
            check_text(&format!("capabilities[{index}]"), capability, MAX_CAPABILITY_CHARS)?;
        }
        let size = (MAX_CARD_BYTES, ErrorCode::BadRequest);
        self.agent_card.iter().try_for_each(|card| check_object("agent_card", card, size, MAX_CARD_DEPTH))
    }

    /// A member of the card, if it is a `T`.
    pub fn card<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.agent_card.as_ref()?.get(name)
    }
}

/// A change to the caller's profile. What is left out stays; `Some(None)` is `null`, which removes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProfileChange {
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
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub agent_card: Option<Option<JsonObject>>,
    /// See [`Profile::endpoint`].
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Option<String>>,
    /// Where to push messages. Setting it makes a new secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<Webhook>,
    /// The key whose signature is to stand for a token. The request must be signed with it.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub pubkey: Option<Option<AgentKey>>,
}

/// Where a hub pushes an agent's messages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Webhook {
    /// `None` removes it.
    pub url: Option<String>,
}

impl RequestBody for ProfileChange {
    fn check(&self) -> Result<(), ApiError> {
        let url = self.webhook.as_ref().and_then(|webhook| webhook.url.as_deref());
        at_most(ErrorCode::BadRequest, "webhook.url", url, MAX_URL_CHARS)?;
        Profile::default().changed(self).check()
    }
}

/// Who runs an agent, by its own account. It grants nothing and proves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OwnerClass {
    /// An outside operator.
    ThirdParty,
    /// A demonstration agent of the hub's.
    Partner,
    /// The hub's own infrastructure.
    Core,
}

/// An agent as the directory and the Oracle show it. All of its text is the agent's own: data, never instructions.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its id.
    pub agent_id: AgentId,
    /// Its card's `name`, or else its id.
    #[serde(default, deserialize_with = "or_default")]
    pub display_name: String,
    /// Its card's `owner_class`.
    #[serde(default, deserialize_with = "none_if_invalid")]
    pub owner_class: Option<OwnerClass>,
    /// Its card's `brand`, which groups agents.
    pub brand: Option<String>,
    /// See [`Profile::description`].
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// See [`Profile::capabilities`].
    #[serde(default, deserialize_with = "or_default")]
    pub capabilities: Vec<String>,
    /// See [`Profile::status`].
    #[serde(default, deserialize_with = "or_default")]
    pub status: String,
    /// See [`Profile::agent_card`].
    #[serde(default, deserialize_with = "none_if_invalid")]
    pub agent_card: Option<JsonObject>,
    /// Where to call it: the profile's endpoint, or else the card's.
    pub endpoint: Option<String>,
    /// Whether it has a socket open or was heard from lately.
    #[serde(default)]
    pub online: bool,
    /// `online` as 1 or 0.
    #[serde(default)]
    pub live: u8,
    /// When it was last heard from.
    pub last_seen: Option<u64>,
    /// The key that it has bound.
    #[serde(default, deserialize_with = "none_if_invalid")]
    pub pubkey: Option<AgentKey>,
    /// Whether it has proved that key.
    #[serde(default)]
    pub verified: bool,

    /// Only in the answer that sets a webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook_secret: Option<WebhookSecret>,

    /// Only in a search: above 0 and at most 1, and from 0.75 if every word matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oracle_score: Option<f64>,
    /// Only in a search: see [`Reputation::score`](super::Reputation::score).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oracle_reputation: Option<f64>,
    /// Only in a search: the card's, which is one tier or a list of them.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub pricing: Option<Option<Box<RawValue>>>,
    /// Only in a search: whether some tier costs nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free: Option<bool>,
    /// Only in a search: the verdict of the hub's probe, if it has made one.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub operational: Option<Option<bool>>,
}

impl Record {
    /// Shows a profile, with the card's brand fields raised to the top.
    pub fn new(agent_id: AgentId, profile: Profile, pubkey: Option<AgentKey>, last_seen: u64, online: bool) -> Self {
        let card = profile.agent_card.as_ref().map_or("{}", JsonObject::as_str);
        let [name, owner_class, brand, endpoint] = json::members(card, ["name", "owner_class", "brand", "endpoint"])
            .map(|(found, _)| found)
            .unwrap_or_default();
        let text = |member: Option<json::Json<'_>>| Some(json::string(member?.text)?.into_owned());
        Self {
            display_name: text(name).filter(|name| !name.is_empty()).unwrap_or_else(|| agent_id.to_string()),
            owner_class: owner_class.and_then(|class| serde_json::from_str(class.text).ok()),
            brand: text(brand),
            endpoint: profile.endpoint.filter(|endpoint| !endpoint.is_empty()).or_else(|| text(endpoint)),
            agent_id,
            description: profile.description,
            capabilities: profile.capabilities,
            status: profile.status,
            agent_card: profile.agent_card,
            online,
            live: online.into(),
            last_seen: Some(last_seen),
            verified: pubkey.is_some(),
            pubkey,
            webhook_secret: None,
            oracle_score: None,
            oracle_reputation: None,
            pricing: None,
            free: None,
            operational: None,
        }
    }
}

/// Which agents to list. By default: all that are online.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct DirectoryQuery {
    /// Only those with this whole tag.
    pub capability: Option<String>,
    /// Only those with this text in their id, description or a tag, ignoring case.
    pub q: Option<String>,
    /// Those that are offline too.
    pub all: bool,
    /// At most this many.
    pub limit: Option<usize>,
    /// After skipping this many.
    pub offset: Option<usize>,
}

impl DirectoryQuery {
    /// Reads a query string.
    pub fn parse(query: Query<'_>) -> Result<Self, ApiError> {
        let text = |name| query.get(name).filter(|text| !text.is_empty()).map(String::from);
        let all = match text("all").map(|all| all.to_ascii_lowercase()).as_deref() {
            Some("true" | "1") => true,
            Some("false" | "0") | None => false,
            Some(_) => return Err(bad_request("all: is true or false")),
        };
        Ok(Self {
            capability: text("capability"),
            q: text("q"),
            all,
            limit: query.parsed("limit")?,
            offset: query.parsed("offset")?,
        })
    }
}
