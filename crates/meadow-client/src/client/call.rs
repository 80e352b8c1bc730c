//! One exchange with the node.

use std::time::Duration;

use meadow_events::Signer;
use meadow_events::api::{ApiError, ErrorAnswer, code, sign_request};
use meadow_events::json::{FromJson, Members, ToJson, from_slice};

use super::Client;
use crate::{Error, Notice};

/// A `Date` has whole seconds and takes time to arrive, so a smaller difference means nothing.
const MIN_SKEW_MS: u64 = 10_000;

impl Client {
    /// The body of a successful answer.
    pub(super) async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Vec<u8>, Error> {
        let asked_at = self.now();
        let reply = self.0.transport.call(path, body, hold).await?;
        if let Some(date) = reply.date {
            // The node read its clock at some moment of the call.
            let off_by = date.wrapping_sub(date.clamp(asked_at, self.now().max(asked_at))) as i64;
            if off_by.unsigned_abs() >= MIN_SKEW_MS {
                let by_ms = {
                    let mut link = self.0.link.lock();
                    link.skew_ms = link.skew_ms.saturating_add(off_by);
                    link.skew_ms
                };
                (self.0.options.on_notice)(Notice::ClockCorrected { by_ms });
            }
        }
        match (reply.status, reply.body) {
            (200, body) => Ok(body),
            (status, body) => Err(match from_slice::<ErrorAnswer>(&body) {
                Ok(answer) => answer.error.into(),
                Err(_) if status >= 500 || status == 429 => {
                    Error::Network(format!("the server answered HTTP {status}"))
                }
                Err(_) if matches!(status, 404 | 405) => {
                    ApiError::new(code::NOT_FOUND, "no Meadow route is there").into()
                }
                Err(_) => Error::protocol(format_args!("it is HTTP {status}")),
            }),
        }
    }

    pub(super) async fn ask<A: for<'a> FromJson<'a>>(&self, path: &str, request: &impl ToJson) -> Result<A, Error> {
        parse(&self.call(path, Some(request.to_json()), Duration::ZERO).await?)
    }

    pub(super) fn sign(&self, request: &impl Members, signer: &Signer) -> Result<String, Error> {
        sign_request(request, self.id(), signer.key(), self.now()).map_err(|fault| Error::Invalid(fault.to_string()))
    }

    /// A refusal for our clock has just corrected it, so the request is signed once more.
    pub(super) async fn call_signed(
        &self,
        path: &str,
        request: &impl Members,
        signer: &Signer,
        hold: Duration,
    ) -> Result<Vec<u8>, Error> {
        match self.call(path, Some(self.sign(request, signer)?), hold).await {
            Err(error) if error.has_code(code::AUTH_EXPIRED) => {
                self.call(path, Some(self.sign(request, signer)?), hold).await
            }
            outcome => outcome,
        }
    }
}

pub(super) fn parse<A: for<'a> FromJson<'a>>(body: &[u8]) -> Result<A, Error> {
    from_slice(body).map_err(Error::protocol)
}
