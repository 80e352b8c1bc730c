use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::{BodyExt, LengthLimitError, Limited};

/// Why a request's body could not be read.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub enum BodyError {
    /// It has, or announces, more bytes than allowed.
    #[error("the body is over {0} bytes")]
    TooLarge(usize),
    /// It was not complete in time.
    #[error("the body did not arrive within {0:?}")]
    TooSlow(Duration),
    /// The connection ended first, or its chunks were malformed.
    #[error("the body was cut short or malformed")]
    Broken,
}

/// Reads a whole body of at most `max_bytes`. The time is for all of it, so a trickle does not extend it.
pub async fn read_body(body: Body, max_bytes: usize, time: Duration) -> Result<Bytes, BodyError> {
    read_from(&mut { body }, max_bytes, time).await
}

/// Like [`read_body`], but reads and drops the rest of a body that is too large, for `time` at most. A client that
/// sends all before it reads would otherwise not get the refusal.
pub async fn read_body_to_end(mut body: Body, max_bytes: usize, time: Duration) -> Result<Bytes, BodyError> {
    let read = read_from(&mut body, max_bytes, time).await;
    if let Err(BodyError::TooLarge(_)) = read {
        let _ = tokio::time::timeout(time, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    }
    read
}

async fn read_from(body: &mut Body, max_bytes: usize, time: Duration) -> Result<Bytes, BodyError> {
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(BodyError::TooLarge(max_bytes));
    }
    match tokio::time::timeout(time, Limited::new(body, max_bytes).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge(max_bytes)),
        Ok(Err(_)) => Err(BodyError::Broken),
        Err(_) => Err(BodyError::TooSlow(time)),
    }
}
