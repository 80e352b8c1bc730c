//! The Oracle: finding an agent by what it does, and agents' reputations.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::body::{bad_request, check_text};
use super::limits::{DEFAULT_RESULTS, MAX_QUERY_CHARS, MAX_RESULTS};
use super::{AgentId, Profile, Record};
use crate::ApiError;
use crate::rest::{ClusterCard, RequestBody, or_default};

const MAX_FILTER_TAGS: usize = 64;
const MAX_REQUESTER_CHARS: usize = 256;

/// A search in plain words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Search {
    /// What is wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// The same, and preferred if both are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// What an agent must be besides.
    #[serde(deserialize_with = "or_default")]
    pub filters: Filters,
    /// Whether to rank public clusters too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub clusters: bool,
}

impl Search {
    /// With no filters.
    pub fn new(text: impl Into<String>) -> Self {
        Self { query: Some(text.into()), ..Self::default() }
    }

    /// The words to look for.
    pub fn text(&self) -> &str {
        [&self.prompt, &self.query]
            .into_iter()
            .flatten()
            .map(|text| text.trim())
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }
}

impl RequestBody for Search {
    fn check(&self) -> Result<(), ApiError> {
        if self.filters.tags.len() > MAX_FILTER_TAGS {
            return Err(bad_request(format_args!("filters.tags: may have at most {MAX_FILTER_TAGS} entries")));
        }
        check_text(if self.prompt.is_some() { "prompt" } else { "query" }, self.text(), MAX_QUERY_CHARS)
    }
}

/// Conditions on a search's agents, all of which must hold. Case is ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Filters {
    /// How many rows; see [`rows`](Self::rows).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// It is online.
    #[serde(deserialize_with = "or_default")]
    pub online_only: bool,
    /// It is online and has not failed a probe.
    #[serde(deserialize_with = "or_default")]
    pub operational_only: bool,
    /// Each is among its capabilities or its card's tags. Read from a list, or from text with commas.
    #[serde(deserialize_with = "list_or_commas", skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// It has a tier that costs nothing, or at most this in USD or USDC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_price_usd: Option<f64>,
    /// It has a tier that costs nothing.
    #[serde(deserialize_with = "or_default")]
    pub free: bool,
    /// Its card `accepts` this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_mode: Option<String>,
    /// Its card `produces` this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_mode: Option<String>,
}

fn list_or_commas<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of tags, or text with commas")]
    enum Tags {
        Text(String),
        List(Vec<String>),
    }
    Ok(match Option::deserialize(deserializer)? {
        Some(Tags::Text(text)) => {
            text.split(',').map(str::trim).filter(|tag| !tag.is_empty()).map(Into::into).collect()
        }
        Some(Tags::List(list)) => list,
        None => Vec::new(),
    })
}

impl Filters {
    /// `limit` or its default, within bounds.
    pub fn rows(&self) -> usize {
        self.limit.map_or(DEFAULT_RESULTS, |limit| limit.clamp(1, MAX_RESULTS as u64) as usize)
    }

    /// Whether an agent passes. `is_online` is asked only if it matters.
    pub fn admit(&self, offer: &Offer, is_online: impl FnOnce() -> bool) -> bool {
        let has = |list: &[Box<str>], wanted: &str| {
            list.iter().any(|item| item.chars().eq(wanted.chars().flat_map(char::to_lowercase)))
        };
        !offer.is_manager
            && (!self.free || offer.is_free())
            && self.max_price_usd.is_none_or(|max| offer.is_free() || offer.least_usd.is_some_and(|price| price <= max))
            && self.tags.iter().all(|tag| has(&offer.tags, tag))
            && self.input_mode.as_ref().is_none_or(|mode| has(&offer.accepts, mode))
            && self.output_mode.as_ref().is_none_or(|mode| has(&offer.produces, mode))
            && (!(self.online_only || self.operational_only) || is_online())
    }
}

/// The part of a profile that [`Filters`] look at, small enough to hold for every agent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Offer {
    tags: Box<[Box<str>]>,
    accepts: Box<[Box<str>]>,
    produces: Box<[Box<str>]>,
    /// The cheapest tier that is free or priced in dollars.
    least_usd: Option<f64>,
    /// It runs the mesh rather than serving it, and is never a result.
    is_manager: bool,
}

impl Offer {
    /// How many entries of each list in a card count, and how long each may be.
    const MAX_ENTRIES: usize = 32;
    const MAX_ENTRY_BYTES: usize = 128;

    /// Reads a profile. What a card has in another shape than expected counts as absent.
    pub fn of(profile: &Profile) -> Self {
        let lower = |text: &str| text.chars().flat_map(char::to_lowercase).collect::<Box<str>>();
        let listed = |name| {
            let entries = one_or_many(profile.card(name));
            let texts = entries.iter().filter_map(Value::as_str).filter(|text| text.len() <= Self::MAX_ENTRY_BYTES);
            texts.take(Self::MAX_ENTRIES).map(lower).collect::<Box<[_]>>()
        };
        Self {
            tags: profile.capabilities.iter().map(|tag| lower(tag)).chain(listed("tags")).collect(),
            accepts: listed("accepts"),
            produces: listed("produces"),
            least_usd: least_usd(profile),
            is_manager: profile.capabilities.iter().any(|tag| tag.starts_with("manager.")),
        }
    }

    /// Its capabilities and its card's tags, in lower case.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.tags.iter().map(AsRef::as_ref)
    }

    /// Whether some tier of a profile's card costs nothing.
    pub fn is_free_by(profile: &Profile) -> bool {
        least_usd(profile) == Some(0.0)
    }

    fn is_free(&self) -> bool {
        self.least_usd == Some(0.0)
    }
}

fn least_usd(profile: &Profile) -> Option<f64> {
    let in_dollars = |tier: &Value| {
        let amount = tier["amount"].as_f64().or_else(|| tier["amount"].as_str()?.trim().parse().ok())?;
        let currency = tier["currency"].as_str().unwrap_or_default();
        let dollars = ["USD", "USDC"].iter().any(|name| name.eq_ignore_ascii_case(currency));
        (amount == 0.0 || dollars && amount > 0.0).then_some(amount)
    };
    one_or_many(profile.card("pricing")).iter().filter_map(in_dollars).min_by(f64::total_cmp)
}

fn one_or_many(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(many)) => many,
        one => one.into_iter().collect(),
    }
}

/// What a search found, best first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchResults {
    /// The agents, each with its `oracle_score`.
    pub agents: Vec<Record>,
    /// How many there are.
    pub count: usize,
    /// A name for this search, which feedback may quote.
    pub query_id: Option<String>,
    /// The kind of search that the hub took it for.
    pub intent: Option<String>,
    /// The public clusters, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Vec<ClusterMatch>>,
}

/// A public cluster that a search found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClusterMatch {
    /// Its card.
    #[serde(flatten)]
    pub card: ClusterCard,
    /// On the scale of [`Record::oracle_score`].
    pub oracle_score: f64,
}

/// How often being found has led to being used. Anyone can give feedback, so it is a hint and no proof.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reputation {
    /// Whose.
    pub agent_id: AgentId,
    /// From 0 to 1.
    pub score: f64,
    /// Feedback that counted.
    pub message_through_count: u64,
    /// Search results that it was in.
    pub impression_count: u64,
}

impl Reputation {
    /// Being used after every second impression is a full score.
    pub fn score(feedback: u64, impressions: u64) -> f64 {
        (feedback as f64 / impressions.max(1) as f64 / 0.5).min(1.0)
    }
}

/// Says that a search led to an agent being used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    /// Any name for who says so.
    pub requester: String,
    /// The agent.
    pub agent_id: AgentId,
    /// `message_through` by default, which is the only kind that counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The search's [`query_id`](SearchResults::query_id).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_id: Option<String>,
}

impl Feedback {
    /// Whether it adds to a reputation, daily limits aside.
    pub fn counts(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "message_through")
            && !self.requester.eq_ignore_ascii_case(self.agent_id.as_str())
    }
}

impl RequestBody for Feedback {
    fn check(&self) -> Result<(), ApiError> {
        check_text("requester", &self.requester, MAX_REQUESTER_CHARS)
    }
}
