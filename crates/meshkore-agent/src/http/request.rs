use std::time::Duration;

use axum::{
    body::Bytes,
    extract::{FromRequest, Request},
    http::request::Parts,
};
use hedgerow_serve::{BodyError, read_body};
use meshkore_wire::hub::{SIGNATURE_HEADER, SignedParts};

use crate::tasks::Visitor;
use crate::{Agent, Caller, Failure, Object};

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIME: Duration = Duration::from_secs(30);

/// A whole request, and who made it.
pub(crate) struct Received {
    pub(crate) visitor: Visitor,
    pub(crate) head: Parts,
    /// Without a byte-order mark.
    pub(crate) body: Bytes,
}

impl FromRequest<Agent> for Received {
    type Rejection = Failure;

    async fn from_request(request: Request, agent: &Agent) -> Result<Self, Failure> {
        let address = agent.0.proxies.client_of(&request);
        let (head, body) = request.into_parts();
        let body = read_body(body, MAX_BODY_BYTES, BODY_TIME).await.map_err(|fault| match fault {
            BodyError::TooLarge(bytes) => Failure::TooLarge(bytes),
            fault => Failure::BadInput(fault.to_string()),
        })?;
        let visitor = Visitor { caller: identify(agent, &head, &body)?, address };
        let body = body.slice_ref(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body));
        Ok(Self { visitor, head, body })
    }
}

impl Received {
    /// The body, whatever its `Content-Type`. An empty one is `{}`.
    pub(crate) fn object(&self) -> Result<Object, Failure> {
        if self.body.trim_ascii().is_empty() {
            return Ok(Object::new());
        }
        serde_json::from_slice(&self.body).map_err(|fault| {
            let why = if fault.is_data() { "it is another kind of value".into() } else { fault.to_string() };
            Failure::BadInput(format!("the body must be a JSON object in UTF-8: {why}"))
        })
    }
}

fn identify(agent: &Agent, head: &Parts, body: &[u8]) -> Result<Caller, Failure> {
    if let Some(token) = hedgerow_serve::bearer_token(&head.headers) {
        return Ok(Caller::Bearer(String::from_utf8_lossy(token).into()));
    }
    let signature = head.headers.get(SIGNATURE_HEADER).and_then(|value| value.to_str().ok());
    let Some(signature) = signature else { return Ok(Caller::Anonymous) };
    let path = &format!("{}{}", agent.0.mount, head.uri.path());
    let signed = SignedParts { method: head.method.as_str(), path, body };
    let signer = agent.0.signatures.signer(signature, signed, agent.0.clock.unix_secs())?;
    Ok(signer.map_or(Caller::Anonymous, Caller::Key))
}
