//! Reading a request's body, and the answers that say next to nothing.

use serde::{Deserialize, Serialize};

use super::limits::{MAX_BODY_BYTES, MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH};
use crate::rest::RequestBody;
use crate::{ApiError, ErrorCode, JsonObject, json};

/// Turns a hub request's bytes into a checked `T`, or into the error to answer with, which names the field.
///
/// An empty body is `{}`, and a byte-order mark is skipped.
pub fn parse_body<T: RequestBody>(bytes: &[u8]) -> Result<T, ApiError> {
    if bytes.len() > MAX_BODY_BYTES {
        return Err(ApiError::new(ErrorCode::TooLarge, format!("a body may have at most {MAX_BODY_BYTES} bytes")));
    }
    let text = json::object_text(bytes).map_err(bad_request)?;
    // The path to a fault is worth a second pass only when there is one.
    let request: T = serde_json::from_str(text)
        .or_else(|_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)))
        .map_err(bad_request)?;
    request.check()?;
    Ok(request)
}

pub(super) fn bad_request(detail: impl ToString) -> ApiError {
    ApiError::new(ErrorCode::BadRequest, detail.to_string())
}

/// Refuses a text of no characters, or of more than `max`.
pub(super) fn check_text(field: &str, text: &str, max: usize) -> Result<(), ApiError> {
    if text.is_empty() {
        return Err(bad_request(format_args!("{field}: must not be empty")));
    }
    crate::rest::at_most(ErrorCode::BadRequest, field, Some(text), max)
}

pub(super) fn check_object(
    field: &str,
    object: &JsonObject,
    (max_bytes, too_large): (usize, ErrorCode),
    max_depth: usize,
) -> Result<(), ApiError> {
    match (object.as_str().len(), object.depth()) {
        (bytes, _) if bytes > max_bytes => {
            Err(ApiError::new(too_large, format!("{field}: has {bytes} bytes, and the limit is {max_bytes}")))
        }
        (_, depth) if depth > max_depth => {
            Err(bad_request(format_args!("{field}: has {depth} levels, and the limit is {max_depth}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_payload(payload: &JsonObject) -> Result<(), ApiError> {
    check_object("payload", payload, (MAX_PAYLOAD_BYTES, ErrorCode::TooLarge), MAX_PAYLOAD_DEPTH)
}

/// The members to merge into a card; the result is checked as a [`Profile`](super::Profile).
impl RequestBody for JsonObject {
    fn check(&self) -> Result<(), ApiError> {
        Ok(())
    }
}

/// The answer to a request that has nothing to report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Done {
    /// `ok`, `deleted`, `removed` or `revoked`.
    pub status: String,
}

/// That the hub is up, and its time windows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// `ok`.
    pub status: String,
    /// What its operator has set, if it says.
    pub limits: Option<HealthLimits>,
}

/// A hub's time windows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct HealthLimits {
    /// How long an agent is online after it was last heard from.
    pub online_secs: u64,
    /// How long a token works.
    pub token_secs: u64,
}
