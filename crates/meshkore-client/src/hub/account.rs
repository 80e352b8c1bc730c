use std::sync::Arc;

use http::Method;
use meshkore_wire::{
    ErrorCode,
    hub::{AccessToken, AgentId, ApiKey, Done, Heartbeat, ProfileChange, Record, Registered, ReplaceKey, TokenIssued},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::Hub;
use crate::{Error, request::Request};

/// A registered agent on a hub. It gets a token when it needs one, and a new one when that has expired.
/// Clones share the token.
#[derive(Debug, Clone)]
pub struct Account {
    hub: Hub,
    id: AgentId,
    key: ApiKey,
    token: Arc<Mutex<Option<AccessToken>>>,
}

impl Account {
    pub(super) fn new(hub: Hub, id: AgentId, key: ApiKey) -> Self {
        Self { hub, id, key, token: Arc::default() }
    }

    /// Whose it is.
    pub fn id(&self) -> &AgentId {
        &self.id
    }

    /// The hub that it is on.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Gets a new token, which also keeps the agent online.
    pub async fn heartbeat(&self) -> Result<AccessToken, Error> {
        let beat = Heartbeat { agent_id: self.id.clone(), api_key: self.key.clone() };
        let request = self.hub.request(Method::POST, &["agents", "token"]).hiding(self.key.expose());
        let issued: TokenIssued = request.body(&beat)?.call().await?;
        Ok(self.token.lock().insert(issued.token).clone())
    }

    /// Its own record.
    pub async fn me(&self) -> Result<Record, Error> {
        self.call(Method::GET, &["me"], |request| Ok(request)).await
    }

    /// Changes its profile or its webhook.
    pub async fn update(&self, change: &ProfileChange) -> Result<Record, Error> {
        self.call(Method::PATCH, &["me"], |request| request.body(change)).await
    }

    /// Replaces a leaked key, and goes on with the new one. Save it: the old one opens nothing now.
    /// Only on a Hedgerow hub.
    pub async fn replace_key(&mut self) -> Result<ApiKey, Error> {
        let body = ReplaceKey { api_key: self.key.clone() };
        let answer = self.call(Method::POST, &["me", "key"], |request| request.body(&body)).await;
        let new: Registered = answer.map_err(|error| error.without(Some(self.key.expose())))?;
        (self.key, self.token) = (new.api_key.clone(), Arc::new(Mutex::new(Some(new.token))));
        Ok(new.api_key)
    }

    /// Deletes the agent and its inbox for good.
    pub async fn deregister(&self) -> Result<(), Error> {
        self.call::<Done>(Method::DELETE, &["me"], |request| Ok(request)).await.map(drop)
    }

    /// An authenticated call under `/agents`. A refused request changes nothing, so after a 401 it is
    /// safe to make it again.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        tail: &[&str],
        complete: impl Fn(Request<'_>) -> Result<Request<'_>, Error>,
    ) -> Result<T, Error> {
        let path = [&["agents"], tail].concat();
        let known = self.token.lock().clone();
        if let Some(token) = known {
            match complete(self.hub.request(method.clone(), &path).bearer(Some(token.expose())))?.call().await {
                Err(error) if error.code() == Some(ErrorCode::Unauthorized) => {}
                outcome => return outcome,
            }
        }
        let token = self.heartbeat().await?;
        complete(self.hub.request(method, &path).bearer(Some(token.expose())))?.call().await
    }
}
