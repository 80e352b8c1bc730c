//! An HTTP service as a skill.

use std::{fmt, sync::Arc};

use axum::http::{HeaderName, HeaderValue, Method};
use hedgerow_serve::{Outbound, OutboundError};
use serde_json::Value;

use super::{Call, read_output};
use crate::{Failure, SetupError};

/// A URL that gets a call's input as a JSON `POST`, and answers with the result.
///
/// No redirect is followed. None of the caller's headers go along, except its own key for a skill that takes one.
#[derive(Clone)]
pub struct Upstream {
    url: String,
    headers: Vec<(String, String)>,
    outbound: Outbound,
}

impl Upstream {
    /// The agent's owner chooses `url`, so it may be a private address.
    pub fn new(url: impl Into<String>) -> Result<Self, SetupError> {
        let (url, outbound) = (url.into(), Outbound::allowing_private());
        outbound.check(&url).map_err(|fault| SetupError(fault.to_string()))?;
        Ok(Self { url, headers: Vec::new(), outbound })
    }

    /// Adds a header to every request.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, SetupError> {
        if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
            return Err(SetupError(format!("the header {name:?} has a character that HTTP does not allow")));
        }
        self.headers.push((name.into(), value.into()));
        Ok(self)
    }

    pub(super) async fn run(self: Arc<Self>, call: Call) -> Result<Value, Failure> {
        let failed = |fault| match fault {
            OutboundError::Timeout => Failure::TimedOut(call.timeout),
            OutboundError::TooLarge(bytes) => Failure::Flooded(bytes),
            fault => {
                tracing::warn!("an upstream failed: {fault}");
                Failure::Failed("the service behind the skill could not be reached".into())
            }
        };
        let mut request = self.outbound.request(Method::POST, &self.url, call.timeout).map_err(failed)?;
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(key) = call.key() {
            request = request.header("authorization", &format!("Bearer {key}"));
        }
        let answer = request.json(call.input_line()).fetch(call.max_output_bytes).await.map_err(failed)?;

        // Its own words may name the owner's key or network, so only a refusal in the agreed shape is passed on.
        let summary = || format!("the service behind the skill answered HTTP {}", answer.status());
        match answer.status().as_u16() {
            200..=299 => read_output(answer.body()),
            400 | 422 => Err(Failure::from_refusal(answer.body()).unwrap_or_else(|| Failure::BadInput(summary()))),
            401 | 403 if call.key.is_some() => Err(Failure::Unauthorized(summary())),
            429 => Err(Failure::Busy),
            _ => Err(Failure::Failed(summary())),
        }
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream").finish_non_exhaustive()
    }
}
