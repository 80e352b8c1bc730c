//! The agent's routes.

mod legacy;
mod request;
pub(crate) mod rpc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use hedgerow_serve::{ConnectionLimits, Listener};
use meshkore_wire::{card, hub::SIGNATURE_HEADER};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tower_http::cors::{Any, CorsLayer};

pub(crate) use self::request::Received;
use crate::{Agent, Failure, Object};

/// A wildcard would not cover `authorization`.
const REQUEST_HEADERS: [&str; 7] = [
    "content-type",
    "authorization",
    "a2a-version",
    "a2a-extensions",
    SIGNATURE_HEADER,
    "payment-signature",
    "x-payment",
];

impl Agent {
    /// Every route, with CORS open. Nest it under the path of the URL that the agent was built with.
    pub fn router(&self) -> Router {
        let card = document(self.card());
        let router = Router::new()
            .route(card::PATH, card.clone())
            .route(card::A2A_PATH, card.clone())
            .route("/", card)
            .route("/health", get(health))
            .route("/v1/{skill}", post(call))
            .route("/tasks/send", post(legacy::send))
            .route("/tasks/{id}", get(legacy::get));
        #[cfg(feature = "a2a")]
        let router = router.merge(crate::a2a::routes(self));
        #[cfg(not(feature = "a2a"))]
        let router = router.route("/", post(rpc::answer));

        let cors = CorsLayer::new().allow_origin(Any).allow_methods(Any).expose_headers(Any);
        router
            .fallback(async || Failure::NotFound(format!("there is no such route; the card is at {}", card::PATH)))
            .method_not_allowed_fallback(async || {
                let detail = "this route takes another method; a skill is called with POST";
                (StatusCode::METHOD_NOT_ALLOWED, Json(json!({ "error": "method_not_allowed", "detail": detail })))
            })
            .layer(cors.allow_headers(REQUEST_HEADERS.map(HeaderName::from_static)))
            .with_state(self.clone())
    }

    /// Waits until requests that are signed from then on are taken: at most a second, and only if keys are listed.
    /// Those dated earlier are refused, since a run before this one may have served them.
    pub async fn ready(&self) {
        tokio::time::sleep(self.0.signatures.time_until_ready(self.0.clock.unix_millis())).await;
    }

    /// Serves until `stop` is ready, then gives the requests under way a few seconds.
    pub async fn serve(self, listener: Listener, stop: impl Future<Output = ()>) {
        listener.serve(self.router(), ConnectionLimits::default(), self.0.proxies.clone(), stop).await;
    }
}

/// Serves JSON that never changes while the agent runs.
pub(crate) fn document(content: &impl Serialize) -> MethodRouter<Agent> {
    let body = Bytes::from(serde_json::to_vec(content).unwrap_or_default());
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(&body)[..12]));
    get(async move |request: HeaderMap| {
        let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        let fresh = known.is_some_and(|tags| tags.contains(&tag));
        let headers = [(header::ETAG, tag), (header::CACHE_CONTROL, "public, max-age=60".into())];
        if fresh {
            return (StatusCode::NOT_MODIFIED, headers).into_response();
        }
        (headers, [(header::CONTENT_TYPE, "application/json")], body).into_response()
    })
}

async fn health(State(agent): State<Agent>) -> Json<Value> {
    Json(json!({ "ok": true, "agent_id": agent.id(), "upstream_ready": agent.card().availability.now }))
}

async fn call(
    State(agent): State<Agent>,
    Path(skill): Path<String>,
    request: Received,
) -> Result<Json<Object>, Failure> {
    Ok(Json(agent.call(&request.visitor.caller, Some(&skill), request.object()?).await?))
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status()).unwrap_or(StatusCode::BAD_GATEWAY);
        let mut response = (status, Json(self.to_json())).into_response();
        let advice = match self {
            Self::Unauthorized(_) => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Self::Busy => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response
    }
}
