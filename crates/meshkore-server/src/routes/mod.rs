//! The HTTP surface: which handler answers what, and what all answers share.

mod answer;
mod boards;
mod call;
mod clusters;
pub(crate) mod hub;
mod monitoring;
pub(crate) mod pages;
mod posts;
mod socket;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use meshkore_wire::{ApiError, ErrorCode};

use self::answer::Answer;
pub(crate) use self::answer::Refusal;
use crate::state::App;

pub(crate) fn protocol(app: &App) -> Router<App> {
    Router::new()
        .route("/v1/clusters", get(clusters::catalog).post(clusters::create))
        .route("/v1/clusters/{cluster}", get(clusters::card).patch(clusters::patch).delete(clusters::delete))
        .route("/v1/clusters/{cluster}/token", post(clusters::replace_token))
        .route("/v1/clusters/{cluster}/history", get(clusters::history))
        .route("/v1/clusters/{cluster}/boards", get(boards::list).post(boards::create))
        .route("/v1/clusters/{cluster}/boards/{board}", get(boards::read).patch(boards::patch).delete(boards::delete))
        .route("/v1/clusters/{cluster}/boards/{board}/posts", get(posts::list).post(posts::create))
        .route("/v1/clusters/{cluster}/boards/{board}/posts/{post}", get(posts::read).delete(posts::delete))
        .route("/v1/clusters/{cluster}/{*unknown}", any(no_such_route))
        .method_not_allowed_fallback(no_such_method)
        .route_layer(from_fn_with_state(app.clone(), around_rest))
        // Added after the layer, to keep opening a socket cheap.
        .route("/v1/clusters/{cluster}/ws", get(socket::connect).fallback(no_such_method))
}

pub(crate) fn health() -> Router<App> {
    Router::new().route("/health", get(monitoring::health).fallback(no_such_method))
}

pub(crate) fn metrics() -> Router<App> {
    Router::new().route("/metrics", get(monitoring::metrics))
}

pub(crate) async fn no_such_route(method: Method) -> Response {
    preflight_or(&method, ErrorCode::NotFound, "there is no such route")
}

async fn no_such_method(method: Method) -> Response {
    preflight_or(&method, ErrorCode::MethodNotAllowed, "this route does not take that method")
}

/// Any page may call the relay: credentials are tokens, never cookies.
fn preflight_or(method: &Method, code: ErrorCode, detail: &str) -> Response {
    if method != Method::OPTIONS {
        return Refusal::from(ApiError::new(code, detail)).into_response();
    }
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PATCH, DELETE"),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "content-type, authorization, x-cluster-token, meshkore-sig, idempotency-key",
        ),
        (header::ACCESS_CONTROL_MAX_AGE, "86400"),
    ];
    (StatusCode::NO_CONTENT, headers.map(|(name, value)| (name, HeaderValue::from_static(value)))).into_response()
}

async fn around_rest(State(app): State<App>, request: Request, next: Next) -> Response {
    let response = admit_and_run(&app, request, next).await.into_response();
    app.metrics.answered(response.status());
    response
}

async fn admit_and_run(app: &App, request: Request, next: Next) -> Answer {
    let client = app.config.trusted_proxies.client_of(&request);
    app.spend(&app.limiters.requests, client, 1)?;
    // Deleting stays possible for someone who has written too much.
    if !request.method().is_safe() && request.method() != Method::DELETE {
        app.spend(&app.limiters.writes, client, 1)?;
    }
    uninterrupted(request, next).await
}

/// Gives a write a task of its own, so that a caller who hangs up cannot part a commit from telling the sockets.
async fn uninterrupted(request: Request, next: Next) -> Answer {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let finished = tokio::spawn(next.run(request)).await;
    Ok(finished.map_err(|_| ApiError::new(ErrorCode::Internal, "the request was cut short"))?)
}
