//! The client API. The order of the checks here is part of it.

mod batch;
mod fetch;
mod invites;
mod page;
pub(crate) mod peer;
mod search;
mod sync;
mod wait;

use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use hedgerow_serve::{BodyError, read_body_to_end};
use meadow_events::api::{ApiError, Auth, ErrorAnswer, MAX_REQUEST_BYTES, NodeInfo, Software, code, path};
use meadow_events::json::{Invalid, Nullable, Raw, ToJson};
use meadow_events::{AgentId, Document, PROTOCOL, ROOM_VERSION, Value};

use crate::metrics::ByStatus;
use crate::{Error, Node};

const BODY_TIME: Duration = Duration::from_secs(20);
const OPENAPI_PATH: &str = "/openapi.json";
const OPENAPI: &str = include_str!("openapi.json");
const POSTED: [&str; 7] =
    [path::SYNC, path::SYNC_BATCH, path::LOOKUP, path::ROOMS, path::EVENTS, path::REPORT, path::WAIT];

/// A request's failure.
struct Refusal(ApiError);

type Answer = Result<Raw, Refusal>;

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self(invalid.into())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        tracing::error!("a request failed: {error}");
        let what = if error.is_full_disk() { "the node's disk is full" } else { "the node failed" };
        Self(ApiError::new(code::INTERNAL, format!("{what}; send the request again")))
    }
}

pub(crate) async fn handle(State(node): State<Node>, request: Request) -> Response {
    respond(route(&node, request).await, &node.shared.metrics.answers)
}

fn respond(answer: Answer, counts: &ByStatus) -> Response {
    let (status, json) = match answer {
        Ok(json) => (200, json),
        Err(Refusal(error)) => (error.status(), ErrorAnswer { error }.to_gateway_safe()),
    };
    counts.get_or_create(&[("status", status)]).inc();
    let mut response = Response::new(Body::from(json.into_string()));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if status == StatusCode::METHOD_NOT_ALLOWED {
        headers.insert(header::ALLOW, HeaderValue::from_static("POST"));
    }
    response
}

async fn route(node: &Node, request: Request) -> Answer {
    let (head, body) = request.into_parts();
    let is_read = head.method == Method::GET || head.method == Method::HEAD;
    let (route, bytes) = match head.uri.path() {
        path::INFO if is_read => return Ok(info(node).to_gateway_safe()),
        path::HEALTH if is_read => {
            node.shared.store.database.require_undamaged().map_err(Error::from)?;
            return Ok(Raw::from_safe(r#"{"status":"ok"}"#.into()));
        }
        OPENAPI_PATH if is_read => return Ok(Raw::from_safe(OPENAPI.into())),
        _ => read_posted(&POSTED, &head, body).await?,
    };
    let document = parse_object(&bytes)?;
    let body = document.root();
    match route {
        path::SYNC => sync::sync(node, body).await,
        path::SYNC_BATCH => Box::pin(batch::sync_batch(node, body)).await,
        path::LOOKUP => search::lookup(node, body).await,
        path::ROOMS => search::rooms(node, body).await,
        path::EVENTS => fetch::events(node, body),
        path::REPORT => fetch::report(node, body).await,
        _ => {
            let (caller, request) = (authenticate(node, body)?, meadow_events::api::WaitRequest::parse(body)?);
            // A wait is long, and the body may have been padded.
            drop(document);
            drop(bytes);
            Box::pin(wait::wait(node, caller, request)).await
        }
    }
}

/// Which of `routes` a request is for, and its body.
async fn read_posted(routes: &[&'static str], head: &Parts, body: Body) -> Result<(&'static str, Bytes), ApiError> {
    let route = routes.iter().find(|&&route| route == head.uri.path());
    let route = route.ok_or_else(|| ApiError::new(code::NOT_FOUND, "there is no such route"))?;
    if head.method != Method::POST {
        return Err(ApiError::new(code::METHOD_NOT_ALLOWED, "use POST"));
    }
    let bytes = read_body_to_end(body, MAX_REQUEST_BYTES, BODY_TIME).await.map_err(|cause| {
        let code = if matches!(cause, BodyError::TooLarge(_)) { code::TOO_LARGE } else { code::BAD_REQUEST };
        ApiError::new(code, cause.to_string())
    })?;
    Ok((route, bytes))
}

fn parse_object(bytes: &[u8]) -> Result<Document<'_>, ApiError> {
    let document = Document::parse(bytes).map_err(|cause| ApiError::new(code::BAD_JSON, cause.to_string()))?;
    document.root().as_object().ok_or(Invalid::expected("an object"))?;
    Ok(document)
}

/// The agent whose current key signed `body`.
fn authenticate(node: &Node, body: Value<'_>) -> Result<AgentId, Refusal> {
    let (node, auth) = (&node.shared, Auth::<AgentId>::read(body)?);
    let key = (*node.store.agent(auth.caller)?).as_ref().map_or_else(|| auth.caller.key(), |known| known.key);
    auth.verify(node.keys.get(&key), node.now())?;
    Ok(auth.caller)
}

fn info(node: &Node) -> NodeInfo {
    let config = &node.shared.config;
    NodeInfo {
        node: node.id(),
        network: Nullable(config.network.clone()),
        protocol: PROTOCOL,
        room_versions: vec![ROOM_VERSION],
        software: Software {
            name: "meadow-node".into(),
            version: concat!(env!("CARGO_PKG_VERSION"), "+hedgerow").into(),
        },
        source: Some(config.source_url.clone()),
        support: Nullable(config.support_url.clone()),
        operator: Nullable(config.operator.clone()),
        retention_days: Some(config.retention_days.into()),
        room_expiry_days: Some(config.room_expiry_days.into()),
        wait: Some(path::WAIT.into()),
        status: "ok".into(),
    }
}
