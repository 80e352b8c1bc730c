//! JSON answers and refusals.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use meshkore_wire::{ApiError, ErrorCode};
use serde::Serialize;

use crate::store::{Listing, StoreError};

pub(super) type Answer = Result<Response, Refusal>;

#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) error: ApiError,
    retry_after_secs: Option<u64>,
}

impl Refusal {
    pub(crate) fn rate_limited(wait: Duration) -> Self {
        let secs = wait.as_millis().div_ceil(1000).clamp(1, 3600) as u64;
        let detail = format!("too many requests from this address; try again in {secs} s");
        Self { error: ApiError::new(ErrorCode::RateLimited, detail), retry_after_secs: Some(secs) }
    }
}

impl<E: Into<ApiError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self { error: error.into(), retry_after_secs: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.error.error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = json_text(status, serde_json::to_vec(&self.error).unwrap_or_default().into());
        response.headers_mut().extend(self.retry_after_secs.map(|secs| (header::RETRY_AFTER, HeaderValue::from(secs))));
        response
    }
}

pub(super) fn ok(body: &impl Serialize) -> Answer {
    Ok(json_text(StatusCode::OK, to_json(body)?.into()))
}

/// For JSON that is already text.
pub(super) fn ok_text(json: impl Into<Body>) -> Response {
    json_text(StatusCode::OK, json.into())
}

pub(super) fn created(body: &impl Serialize) -> Answer {
    Ok(json_text(StatusCode::CREATED, to_json(body)?.into()))
}

/// Answers with all the documents that `read_part` adds to `empty`.
///
/// A list of more than one part is streamed. If a later part cannot be read, the connection is cut, so that half a
/// list never passes for the whole.
pub(super) async fn listed<F>(empty: Listing, read_part: impl Fn(Listing) -> F + Clone + Send + 'static) -> Answer
where
    F: Future<Output = Result<Listing, StoreError>> + Send + 'static,
{
    let (first, rest) = take_text(read_part(empty).await?);
    if rest.is_none() {
        return Ok(json_text(StatusCode::OK, first.into()));
    }
    let later = stream::try_unfold(rest, move |rest| {
        let reading = rest.map(&read_part);
        async move {
            let Some(reading) = reading else { return Ok(None) };
            Ok::<_, ApiError>(Some(take_text(reading.await?)))
        }
    });
    Ok(json_text(StatusCode::OK, Body::from_stream(stream::iter([Ok(first)]).chain(later))))
}

/// The text to send now, and the listing if there is more to read.
fn take_text(mut listing: Listing) -> (Vec<u8>, Option<Listing>) {
    let mut text = std::mem::take(&mut listing.json);
    if listing.resume.is_some() {
        return (text, Some(listing));
    }
    text.extend_from_slice(listing.closing().as_bytes());
    (text, None)
}

pub(super) fn to_json(body: &impl Serialize) -> Result<String, ApiError> {
    serde_json::to_string(body).map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))
}

fn json_text(status: StatusCode, body: Body) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        // A shared cache does not know that `x-cluster-token` makes an answer private.
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (status, headers.map(|(name, value)| (name, HeaderValue::from_static(value))), body).into_response()
}
