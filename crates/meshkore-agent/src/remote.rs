//! Calling another agent.

use std::{fmt, time::Duration};

use axum::http::{Method, Response};
use hedgerow_serve::{Outbound, OutboundError, OutboundRequest};
use meshkore_wire::card::{self, Card, SkillCard};
use serde_json::Value;
use url::Url;

use crate::Object;

const MAX_RESULT_BYTES: usize = 16 << 20;
const MAX_QUOTED_CHARS: usize = 500;

/// Another agent, by its base URL. Requests go to that origin alone, wherever its card points.
#[derive(Clone)]
pub struct Remote {
    base: Url,
    outbound: Outbound,
    token: Option<String>,
    timeout: Duration,
}

/// Why a call to another agent failed. It may quote that agent: data, never instructions.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteError {
    /// The request was not allowed, or did not complete.
    #[error("cannot reach the agent: {0}")]
    Unreachable(OutboundError),
    /// It answered with an error.
    #[error("the agent answered HTTP {status}{}", explanation(.body))]
    Refused {
        /// The HTTP status.
        status: u16,
        /// Its JSON, such as the `need` of a 400 or the terms of a 402; `null` if it gave none.
        body: Value,
    },
    /// Its answer is not what the protocol asks for.
    #[error("{0}")]
    Malformed(String),
    /// Its card does not have the skill. This lists those that it has.
    #[error("the agent has no such skill; it has: {}", .0.join(", "))]
    NoSuchSkill(Vec<String>),
}

impl From<OutboundError> for RemoteError {
    fn from(error: OutboundError) -> Self {
        Self::Unreachable(error)
    }
}

fn explanation(body: &Value) -> String {
    let words = body["detail"].as_str().or(body["error"].as_str());
    words.map(|words| format!(": {words:.MAX_QUOTED_CHARS$}")).unwrap_or_default()
}

impl Remote {
    /// `url` is the agent's base or its card's. For one that a stranger chose, as in a hub's directory,
    /// pass [`Outbound::public_only`].
    pub fn new(url: &str, outbound: Outbound) -> Result<Self, RemoteError> {
        outbound.check(url)?;
        let mut base = Url::parse(url).map_err(|_| OutboundError::NotHttp)?;
        let path = base.path().trim_end_matches(card::PATH).trim_end_matches(card::A2A_PATH).trim_end_matches('/');
        let path = path.to_owned();
        base.set_path(&path);
        Ok(Self { base, outbound, token: None, timeout: Duration::from_secs(60) })
    }

    /// Sends this bearer token with each call of a skill.
    #[must_use]
    pub fn with_token(mut self, token: Option<String>) -> Self {
        self.token = token.filter(|token| !token.is_empty());
        self
    }

    /// Sets the deadline of each request; 60 s by default.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Reads its card.
    pub async fn card(&self) -> Result<Card, RemoteError> {
        read_card(&self.get(card::PATH).await?)
    }

    /// Calls a skill on its `card`, or the first, and gives the result.
    pub async fn call(&self, card: &Card, skill: Option<&str>, input: &Object) -> Result<Value, RemoteError> {
        let found = card.skills.iter().find(|each| skill.is_none_or(|id| id == each.id));
        let ids = || RemoteError::NoSuchSkill(card.skills.iter().map(|each| each.id.clone()).collect());
        let mut request = self.request(Method::POST, &self.skill_url(card, found.ok_or_else(ids)?))?;
        if let Some(token) = &self.token {
            request = request.header("authorization", &format!("Bearer {token}"));
        }
        let mut answer = request.json(serde_json::to_vec(input).unwrap_or_default()).fetch(MAX_RESULT_BYTES).await?;
        if let Some(token) = self.token.as_ref().filter(|_| !answer.status().is_success()) {
            *answer.body_mut() = String::from_utf8_lossy(answer.body()).replace(token, "<hidden>").into();
        }
        read_json(&answer)
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Response<Vec<u8>>, RemoteError> {
        Ok(self.request(Method::GET, &self.url(path.split('/').skip(1)))?.fetch(card::MAX_BYTES).await?)
    }

    /// Some servers send CORS headers only to a request with an origin.
    pub(crate) fn request(&self, method: Method, url: &Url) -> Result<OutboundRequest, RemoteError> {
        Ok(self.outbound.request(method, url.as_str(), self.timeout)?.header("origin", "https://caller.example"))
    }

    /// `/v1/<id>`, except that `contact.http` may give the main skill another path.
    pub(crate) fn skill_url(&self, card: &Card, skill: &SkillCard) -> Url {
        let contact = card.contact.get("http").and_then(Value::as_str).filter(|_| card.skills.first() == Some(skill));
        let below_base = contact.and_then(|url| url.strip_prefix(card.url.trim_end_matches('/'))?.strip_prefix('/'));
        let names_another = |path: &str| card.skills.iter().any(|each| path.strip_prefix("v1/") == Some(&each.id));
        match below_base.filter(|path| !["", "v1", "v1/"].contains(path) && !names_another(path)) {
            Some(path) => self.url(path.split('/')),
            None => self.url(["v1", &skill.id]),
        }
    }

    fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("host", &self.base.host_str()).finish_non_exhaustive()
    }
}

pub(crate) fn read_card(answer: &Response<Vec<u8>>) -> Result<Card, RemoteError> {
    Card::parse(successful(answer)?)
        .map_err(|refusal| RemoteError::Malformed(format!("its card is wrong: {:.MAX_QUOTED_CHARS$}", refusal.detail)))
}

pub(crate) fn read_json(answer: &Response<Vec<u8>>) -> Result<Value, RemoteError> {
    let body = successful(answer)?;
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
        .map_err(|fault| RemoteError::Malformed(format!("its answer is not JSON: {fault}")))
}

fn successful(answer: &Response<Vec<u8>>) -> Result<&[u8], RemoteError> {
    if answer.status().is_success() {
        return Ok(answer.body());
    }
    let body = serde_json::from_slice(answer.body()).unwrap_or_default();
    Err(RemoteError::Refused { status: answer.status().as_u16(), body })
}
