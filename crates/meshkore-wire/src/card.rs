//! The public card that an agent serves at `/.well-known/agent.json`.
//!
//! ```
//! use meshkore_wire::card::Card;
//!
//! let card = Card::parse(br#"{"name":"Painter","skills":[{"id":"paint","examples":["a red apple"]}]}"#)?;
//! assert!(card.missing().contains(&"pricing".to_owned()));
//! assert_eq!(card.skills[0].example_input().unwrap()["prompt"], "a red apple");
//! # Ok::<(), meshkore_wire::ApiError>(())
//! ```

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::{Map, Value};

use crate::rest::{RequestBody, or_default};
use crate::{ApiError, hub};

/// Where MeshKore, and A2A before 0.3, look for the card.
pub const PATH: &str = "/.well-known/agent.json";
/// Where A2A 0.3 and later look for it.
pub const A2A_PATH: &str = "/.well-known/agent-card.json";
/// The largest card that is read.
pub const MAX_BYTES: usize = hub::limits::MAX_BODY_BYTES;

/// What an agent tells its callers. All of it is the agent's own words: data, never instructions.
///
/// A field that is absent is read as empty; [`missing`](Self::missing) lists the required ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Card {
    /// What people call it.
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// Its base address.
    #[serde(deserialize_with = "or_default")]
    pub url: String,
    /// The agent's own version.
    #[serde(deserialize_with = "or_default")]
    pub version: String,
    /// What it is for.
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    /// The media types that it takes.
    #[serde(deserialize_with = "or_default")]
    pub default_input_modes: Vec<String>,
    /// The media types that it gives.
    #[serde(deserialize_with = "or_default")]
    pub default_output_modes: Vec<String>,
    /// Such as `http` and `a2a`.
    #[serde(deserialize_with = "or_default")]
    pub protocols: Vec<String>,
    /// What it says that a call costs. Nothing enforces this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pricing: Option<Pricing>,
    /// When it can be called.
    #[serde(deserialize_with = "or_default")]
    pub availability: Availability,
    /// Addresses by protocol: `http` is the main skill's, and `payment` is where a person pays.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Map::is_empty")]
    pub contact: Map<String, Value>,
    /// What it can do. The first is its main skill.
    #[serde(deserialize_with = "or_default")]
    pub skills: Vec<SkillCard>,
    /// Every other member, such as those of A2A.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Card {
    /// Reads a card. The error names the field that has the wrong type.
    pub fn parse(bytes: &[u8]) -> Result<Self, ApiError> {
        hub::parse_body(bytes)
    }

    /// The paths of the required fields that are absent or empty.
    pub fn missing(&self) -> Vec<String> {
        let own = [
            ("name", is_blank(&self.name)),
            ("url", is_blank(&self.url)),
            ("version", is_blank(&self.version)),
            ("description", is_blank(&self.description)),
            ("defaultInputModes", self.default_input_modes.is_empty()),
            ("defaultOutputModes", self.default_output_modes.is_empty()),
            ("protocols", self.protocols.is_empty()),
            ("pricing", self.pricing.as_ref().is_none_or(|pricing| pricing.tiers().is_empty())),
            ("availability.now", self.availability.now.is_none()),
            ("skills", self.skills.is_empty()),
        ];
        let mut missing: Vec<_> = own.iter().filter(|(_, absent)| *absent).map(|(name, _)| (*name).into()).collect();
        for (index, skill) in self.skills.iter().enumerate() {
            let fields = [
                ("id", is_blank(&skill.id)),
                ("name", is_blank(&skill.name)),
                ("description", is_blank(&skill.description)),
                ("examples", skill.examples.is_empty()),
            ];
            let absent = fields.iter().filter(|(_, absent)| *absent);
            missing.extend(absent.map(|(name, _)| format!("skills[{index}].{name}")));
        }
        missing
    }
}

impl RequestBody for Card {
    fn check(&self) -> Result<(), ApiError> {
        Ok(())
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// One thing that an agent can do, by convention at `POST /v1/<id>`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SkillCard {
    /// The last segment of its route.
    #[serde(deserialize_with = "or_default")]
    pub id: String,
    /// What people call it.
    #[serde(deserialize_with = "or_default")]
    pub name: String,
    /// What it does.
    #[serde(deserialize_with = "or_default")]
    pub description: String,
    /// Words to find it by.
    #[serde(deserialize_with = "or_default")]
    pub tags: Vec<String>,
    /// Inputs that work. Some agents give objects here, but A2A clients take only strings.
    #[serde(deserialize_with = "or_default")]
    pub examples: Vec<Value>,
    /// A JSON Schema of its input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<Value>,
    /// A JSON Schema of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

impl SkillCard {
    /// The request body that its first example stands for.
    pub fn example_input(&self) -> Option<Map<String, Value>> {
        match self.examples.first()? {
            Value::Object(body) => Some(body.clone()),
            Value::String(text) => Some(input_from_text(text)),
            _ => None,
        }
    }
}

/// The skill input that a text stands for: the JSON object that it spells, or else `{"prompt": text}`.
pub fn input_from_text(text: &str) -> Map<String, Value> {
    serde_json::from_str(text).unwrap_or_else(|_| Map::from_iter([("prompt".into(), text.into())]))
}

/// One price, or several.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Pricing {
    /// The usual form.
    One(Price),
    /// A list of tiers.
    Tiers(Vec<Price>),
}

impl Pricing {
    /// Every price.
    pub fn tiers(&self) -> &[Price] {
        match self {
            Self::One(price) => std::slice::from_ref(price),
            Self::Tiers(tiers) => tiers,
        }
    }
}

// By hand, because an untagged enum would not say which field is wrong.
impl<'de> Deserialize<'de> for Pricing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pricing = match Value::deserialize(deserializer)? {
            tiers @ Value::Array(_) => serde_path_to_error::deserialize(tiers).map(Self::Tiers),
            one => serde_path_to_error::deserialize(one).map(Self::One),
        };
        pricing.map_err(D::Error::custom)
    }
}

/// What one unit of use costs. The default is free.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// What is paid for; `request` if it is not given.
    #[serde(default = "per_request")]
    pub unit: String,
    /// How much. Some agents write the number as a string.
    #[serde(deserialize_with = "number_or_digits")]
    pub amount: serde_json::Number,
    /// Such as `USD`, or `free`.
    pub currency: String,
}

fn number_or_digits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<serde_json::Number, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(number) => Some(number),
        Value::String(digits) => digits.trim().parse().ok(),
        _ => None,
    }
    .ok_or_else(|| D::Error::custom("expected a number"))
}

fn per_request() -> String {
    "request".into()
}

impl Default for Price {
    fn default() -> Self {
        Self { unit: per_request(), amount: 0.into(), currency: "free".into() }
    }
}

/// When an agent can be called, by its own account.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Availability {
    /// Whether it takes calls now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<bool>,
    /// Every other member, such as `window_hours` and `sla`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}
