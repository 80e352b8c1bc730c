//! The syntax of an agent's TOML file. This reads no file and no variable.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use meshkore_wire::hub::{AgentId, AgentKey, OwnerClass};
use serde::Deserialize;
use serde_json::{Map, Number, Value};

pub(super) const MAX_BYTES: usize = 1 << 20;
const MAX_TIMEOUT_SECS: f64 = 86_400.0;
const MIN_TOKEN_BYTES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) id: AgentId,
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    pub(super) version: Option<String>,
    #[serde(default)]
    pub(super) tags: Vec<String>,
    pub(super) category: Option<String>,
    pub(super) brand: Option<String>,
    pub(super) owner_class: Option<OwnerClass>,
    pub(super) url: Option<String>,
    pub(super) hub: Option<String>,
    #[serde(default)]
    pub(super) answer_hub: bool,
    #[serde(default)]
    pub(super) answer_clusters: Vec<String>,
    pub(super) replies_per_hour: Option<u32>,
    pub(super) pricing: Option<Pricing>,
    pub(super) availability: Option<Availability>,
    #[serde(default)]
    pub(super) allow: Allow,
    #[serde(alias = "skill")]
    pub(super) skills: Vec<Skill>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pricing {
    pub(super) amount: Number,
    pub(super) currency: String,
    pub(super) unit: Option<String>,
    pub(super) payment_link: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Availability {
    pub(super) now: Option<bool>,
    pub(super) window_hours: Option<Value>,
    pub(super) sla: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Allow {
    pub(super) tokens: Secrets,
    pub(super) keys: Vec<AgentKey>,
    pub(super) agents: Vec<AgentId>,
    pub(super) clusters: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Skill {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) description: String,
    pub(super) examples: Vec<Example>,
    #[serde(default)]
    pub(super) tags: Vec<String>,
    #[serde(default)]
    pub(super) requires: Vec<String>,
    pub(super) input_schema: Option<Map<String, Value>>,
    pub(super) output_schema: Option<Map<String, Value>>,

    pub(super) command: Option<Words>,
    #[serde(default)]
    pub(super) env: BTreeMap<String, Secret>,
    #[serde(default)]
    pub(super) stream: bool,
    pub(super) url: Option<String>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, Secret>,

    #[serde(default)]
    pub(super) public: bool,
    #[serde(default)]
    pub(super) own_key: bool,
    pub(super) allow: Option<Allow>,
    pub(super) timeout_secs: Option<f64>,
    pub(super) max_output_bytes: Option<NonZeroUsize>,
    pub(super) concurrency: Option<NonZeroUsize>,
}

// These are untagged so that an error says what is expected, and does not quote what may be a secret.
#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected text, or { env = "VARIABLE" }"#)]
pub(super) enum Secret {
    Text(String),
    Variable { env: String },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a list such as ["a long token", { env = "VARIABLE" }]"#)]
pub(super) enum Secrets {
    List(Vec<Secret>),
}

impl Default for Secrets {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a list such as ["python3", "skill.py"]; no shell splits it into words"#)]
pub(super) enum Words {
    List(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a prompt, or a table with the input")]
pub(super) enum Example {
    Prompt(String),
    Input(Map<String, Value>),
}

impl File {
    /// The error names the line or the skill, and never quotes the file, which may hold tokens.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > MAX_BYTES {
            return Err(format!("it is over {MAX_BYTES} bytes"));
        }
        let line_at = |offset: usize| 1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count();
        let text = str::from_utf8(bytes)
            .map_err(|fault| format!("line {}: it is not UTF-8; save it as that", line_at(fault.valid_up_to())))?;
        let file: Self = toml::from_str(text).map_err(|fault| match fault.span() {
            Some(span) => format!("line {}: {}", line_at(span.start), fault.message()),
            None => fault.message().into(),
        })?;
        if file.pricing.as_ref().is_some_and(|price| price.amount.as_f64().is_none_or(|amount| amount < 0.0)) {
            return Err("pricing.amount: must not be negative".into());
        }
        let allowed = file.skills.iter().filter_map(|skill| skill.allow.as_ref()).chain([&file.allow]);
        if let Some(name) = allowed.flat_map(|allow| &allow.clusters).find(|name| !file.answer_clusters.contains(name))
        {
            return Err(format!("allow.clusters: {name:?} is not in answer_clusters"));
        }
        for skill in &file.skills {
            skill.check().map_err(|fault| format!("skill {:?}: {fault}", skill.id))?;
        }
        Ok(file)
    }
}

impl Skill {
    fn check(&self) -> Result<(), &'static str> {
        let sets_authorization = self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let faults = [
            (self.command.is_some() == self.url.is_some(), "it needs either a command or a url"),
            (matches!(&self.command, Some(Words::List(words)) if words.is_empty()), "its command is empty"),
            (self.url.is_some() && (self.stream || !self.env.is_empty()), "env and stream are for a command"),
            (self.command.is_some() && !self.headers.is_empty(), "headers are for a url"),
            (self.public && self.allow.is_some(), "it is either public, or closed to all but those in allow"),
            // Anyone can make up a key, so this must not open a skill by the way.
            (self.own_key && !self.public, "own_key lets in anyone with any key, so it needs public = true"),
            (self.own_key && sets_authorization, "with own_key, the Authorization header is the caller's"),
            (
                self.timeout_secs.is_some_and(|secs| !(secs > 0.0 && secs <= MAX_TIMEOUT_SECS)),
                "timeout_secs must be above 0, and at most a day",
            ),
        ];
        faults.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, fault)| Err(fault))
    }
}

impl Secret {
    /// Its text, given a way to read variables.
    pub(super) fn resolve(self, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Variable { env } => variable(&env).ok_or_else(|| format!("the variable {env:?} is not set")),
        }
    }

    /// The same, for a token that callers must not be able to guess.
    pub(super) fn resolve_token(self, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
        let token = self.resolve(variable)?.trim().to_owned();
        let usable = token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic());
        usable.then_some(token).ok_or_else(|| format!("a token has {MIN_TOKEN_BYTES} or more visible ASCII characters"))
    }
}
