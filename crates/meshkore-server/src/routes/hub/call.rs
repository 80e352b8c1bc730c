//! A request to the hub, and who makes it.

use std::convert::Infallible;
use std::ops::Deref;

use axum::extract::{FromRequest, Request};
use hedgerow_serve::bearer_token;
use meshkore_wire::hub::limits::MAX_BODY_BYTES;
use meshkore_wire::hub::{
    AgentId, AgentKey, IDEMPOTENCY_HEADER, RequestSignature, SIGNATURE_HEADER, SignedParts, parse_body,
};
use meshkore_wire::rest::RequestBody;
use meshkore_wire::{ApiError, ErrorCode, JsonObject};

use crate::routes::answer::Refusal;
use crate::routes::call::Call;
use crate::state::App;
use crate::store::StoreError;
use crate::store::hub::{Agent, Repeatable};

const MAX_IDEMPOTENCY_KEY_BYTES: usize = 256;

pub(super) struct HubCall(Call);

impl FromRequest<App> for HubCall {
    type Rejection = Infallible;

    async fn from_request(request: Request, app: &App) -> Result<Self, Infallible> {
        Ok(Self(Call::read(request, app, MAX_BODY_BYTES).await))
    }
}

impl Deref for HubCall {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.0
    }
}

impl HubCall {
    pub(super) fn json<T: RequestBody>(&self) -> Result<T, ApiError> {
        parse_body(self.bytes(ErrorCode::TooLarge)?)
    }

    /// A body that will be stored, and so counts against what its address may store.
    pub(super) fn json_to_store<T: RequestBody>(&self) -> Result<T, Refusal> {
        let body = self.json()?;
        self.app.spend_on_bytes(self.client, self.bytes(ErrorCode::TooLarge)?.len())?;
        Ok(body)
    }

    pub(super) fn agent_in_path(&self) -> Result<AgentId, StoreError> {
        self.param("agent").ok_or(StoreError::NoAgent)
    }

    pub(super) fn has_credentials(&self) -> bool {
        bearer_token(&self.parts.headers).is_some() || self.parts.headers.contains_key(SIGNATURE_HEADER)
    }

    /// Who is calling, by token or else by signature. That counts as being heard from.
    pub(super) async fn caller(&self) -> Result<Agent, ApiError> {
        let app = &self.app;
        let agent = match bearer_token(&self.parts.headers) {
            Some(token) => app.hub.tokens.holder(&String::from_utf8_lossy(token), &app.store).await?,
            None => {
                let signature =
                    self.signature()?.ok_or_else(|| unauthorized("this needs Authorization: Bearer TOKEN"))?;
                let agent = app.store.agent_by_pubkey(signature.key()).await?;
                let agent = agent.ok_or_else(|| unauthorized("MeshKore-Sig: no agent has bound that key"))?;
                self.spend_nonce(&signature).await?;
                agent
            }
        };
        app.hub.activity.seen(agent.number).await?;
        Ok(agent)
    }

    /// Refuses unless the request is signed with `key`. Call it after [`caller`](Self::caller).
    pub(super) async fn require_signature_by(&self, key: AgentKey) -> Result<(), ApiError> {
        let signature = self.signature()?.filter(|signature| signature.key() == key);
        let signature =
            signature.ok_or_else(|| unauthorized("pubkey: binding a key needs a MeshKore-Sig made with it"))?;
        // Without a token, this signature is what authenticated the caller.
        if bearer_token(&self.parts.headers).is_some() { self.spend_nonce(&signature).await } else { Ok(()) }
    }

    /// `target` is the recipient or the channel.
    pub(super) fn repeatable(
        &self,
        sender: &Agent,
        target: &str,
        payload: &JsonObject,
    ) -> Result<Option<Repeatable>, ApiError> {
        let Some(key) = self.parts.headers.get(IDEMPOTENCY_HEADER) else { return Ok(None) };
        if !(1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len()) {
            let detail = format!("Idempotency-Key: has 1 to {MAX_IDEMPOTENCY_KEY_BYTES} bytes");
            return Err(ApiError::new(ErrorCode::BadRequest, detail));
        }
        Ok(Some(Repeatable::new(sender, key.as_bytes(), target, payload.as_str())))
    }

    /// The request's signature, verified but for its nonce.
    fn signature(&self) -> Result<Option<RequestSignature>, ApiError> {
        let Some(header) = self.parts.headers.get(SIGNATURE_HEADER) else { return Ok(None) };
        let signature: RequestSignature = String::from_utf8_lossy(header.as_bytes()).parse()?;
        // The client signed the path with whatever a proxy or a host's router took off.
        let path = [self.base_url().path(), self.parts.uri.path()].concat();
        let request =
            SignedParts { method: self.parts.method.as_str(), path: &path, body: self.bytes(ErrorCode::TooLarge)? };
        signature.verify(request, self.app.config.clock.unix_secs())?;
        Ok(Some(signature))
    }

    async fn spend_nonce(&self, signature: &RequestSignature) -> Result<(), ApiError> {
        let fresh = self.app.store.spend_nonce(signature).await?;
        fresh.then_some(()).ok_or_else(|| unauthorized("MeshKore-Sig: its nonce has been used"))
    }
}

pub(super) fn unauthorized(detail: &str) -> ApiError {
    ApiError::new(ErrorCode::Unauthorized, detail)
}
