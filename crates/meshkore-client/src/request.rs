//! One HTTP exchange with a relay, whether a call or a WebSocket's opening.

use hedgerow_serve::{OutboundError, http_client};
use http::{HeaderValue, Method, StatusCode, header};
use meshkore_wire::{
    ApiError, ErrorCode,
    rest::{RequestBody, TOKEN_HEADER},
};
use reqwest::{RequestBuilder, Response, Upgraded};
use serde::{Serialize, de::DeserializeOwned};
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};

use crate::{Client, Error};

/// Room for a full board: 1,000 posts of 64 KB.
const MAX_ANSWER_BYTES: usize = 80 << 20;
const MAX_REFUSAL_BYTES: usize = 16 << 10;

pub(crate) struct Request<'a> {
    client: &'a Client,
    builder: RequestBuilder,
    /// What must not appear in an error.
    secret: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(client: &'a Client, method: Method, route: &[&str]) -> Self {
        Self::at(client, method, client.relay().route(route))
    }

    pub(crate) fn at(client: &'a Client, method: Method, url: url::Url) -> Self {
        Self { client, builder: client.http.request(method, url), secret: None }
    }

    /// Names a secret in the path or the body.
    pub(crate) fn hiding(mut self, secret: &'a str) -> Self {
        self.secret = Some(secret);
        self
    }

    pub(crate) fn header(mut self, name: &'static str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            self.builder = self.builder.header(name, value);
        }
        self
    }

    pub(crate) fn bearer(mut self, key: Option<&'a str>) -> Self {
        if let Some(key) = key {
            self.builder = self.builder.bearer_auth(key);
            self.secret = Some(key);
        }
        self
    }

    pub(crate) fn token(mut self, token: Option<&'a str>) -> Self {
        // Tokens are URL-safe, so each is a valid header value.
        if let Some(mut value) = token.and_then(|token| HeaderValue::from_str(token).ok()) {
            value.set_sensitive(true);
            self.builder = self.builder.header(TOKEN_HEADER, value);
            self.secret = token;
        }
        self
    }

    /// For the two routes where the protocol wants the token in the URL (§2, §8).
    pub(crate) fn token_in_query(mut self, token: Option<&'a str>) -> Self {
        self.secret = token.or(self.secret);
        self.param("token", token)
    }

    pub(crate) fn param(self, name: &str, value: Option<&str>) -> Self {
        self.query(&[(name, value)])
    }

    pub(crate) fn query(mut self, pairs: &impl Serialize) -> Self {
        self.builder = self.builder.query(pairs);
        self
    }

    pub(crate) fn body(mut self, body: &(impl RequestBody + Serialize)) -> Result<Self, Error> {
        body.check()?;
        self.builder = self.builder.json(body);
        Ok(self)
    }

    /// Sends the request and reads its JSON answer.
    pub(crate) async fn call<T: DeserializeOwned>(self) -> Result<T, Error> {
        self.exchange(async |response| {
            if !response.status().is_success() {
                return Err(refusal(response).await);
            }
            let body = read(response, MAX_ANSWER_BYTES).await?;
            // serde's message can quote a value, and some answers hold new tokens.
            serde_json::from_slice(&body).map_err(|fault| {
                Error::Protocol(format!(
                    "its answer is not the expected JSON at line {}, column {}",
                    fault.line(),
                    fault.column()
                ))
            })
        })
        .await
    }

    /// Opens a WebSocket (RFC 6455 §4.1). Going through the HTTP client gives sockets its TLS
    /// and proxies, and avoids tungstenite's own opening, which logs the URL with its token.
    pub(crate) async fn upgrade(mut self) -> Result<Upgraded, Error> {
        let key = generate_key();
        let accept = derive_accept_key(key.as_bytes());
        self.builder = self
            .builder
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, key);
        self.exchange(async move |response| {
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                return Err(refusal(response).await);
            }
            if response.headers().get(header::SEC_WEBSOCKET_ACCEPT).is_none_or(|given| *given != accept) {
                return Err(Error::Protocol("its WebSocket handshake is wrong".into()));
            }
            let upgraded = response.upgrade().await;
            upgraded.map_err(|fault| Error::network("cannot open the socket", &fault.without_url()))
        })
        .await
    }

    async fn exchange<T>(self, finish: impl AsyncFnOnce(Response) -> Result<T, Error>) -> Result<T, Error> {
        let Self { client, builder, secret } = self;
        let relay = client.relay();
        let exchange = async {
            let response = builder.send().await;
            finish(
                response.map_err(|fault| Error::network(format_args!("cannot reach {relay}"), &fault.without_url()))?,
            )
            .await
        };
        match tokio::time::timeout(client.timeout, exchange).await {
            Ok(outcome) => outcome.map_err(|error| error.without(secret)),
            Err(_) => Err(Error::Network(format!("no answer from {relay} in {:?}", client.timeout))),
        }
    }
}

async fn read(response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    match http_client::read(response, limit).await {
        Ok(answer) => Ok(answer.into_body()),
        Err(OutboundError::TooLarge(_)) => Err(Error::Protocol(format!("its answer is over {limit} bytes"))),
        Err(fault) => Err(Error::network("the answer broke off", &fault)),
    }
}

/// Reads an answer that is not the one asked for. A proxy's has no code, so its status stands in.
async fn refusal(response: Response) -> Error {
    let status = response.status();
    let body = read(response, MAX_REFUSAL_BYTES).await.unwrap_or_default();
    let mut refusal = serde_json::from_slice(&body).unwrap_or_else(|_| ApiError::new(ErrorCode::Unknown, ""));
    if refusal.error == ErrorCode::Unknown {
        refusal.error = match status.as_u16() {
            ..=399 => return Error::Protocol(format!("it answered HTTP {status}")),
            401 => ErrorCode::Unauthorized,
            404 => ErrorCode::NotFound,
            429 => ErrorCode::RateLimited,
            502..=504 => ErrorCode::Unavailable,
            _ => ErrorCode::Unknown,
        };
    }
    if refusal.detail.is_empty() {
        refusal.detail = format!("the server answered HTTP {status}");
    }
    refusal.into()
}
