//! Routes for load balancers and Prometheus.

use std::sync::atomic::Ordering;

use axum::extract::State;
use meshkore_wire::{ApiError, ErrorCode};
use serde_json::json;

use super::answer::{Answer, ok};
use super::spend;
use crate::state::App;

pub(super) async fn health(State(app): State<App>) -> Answer {
    if !app.healthy.load(Ordering::Relaxed) {
        return Err(ApiError::new(ErrorCode::Unavailable, "the database does not answer").into());
    }
    ok(&json!({ "ok": true }))
}

pub(super) async fn metrics(State(app): State<App>, request: axum::extract::Request) -> Answer {
    spend(&app, &app.limiters.requests, app.config.trusted_proxies.client_of(&request))?;
    app.metrics.database_bytes.set(app.store.size_on_disk() as i64);
    // The other figures matter most when the database is down.
    if let Ok(bytes) = app.store.used_bytes().await {
        app.metrics.stored_bytes.set(bytes as i64);
    }
    Ok(hedgerow_serve::metrics_response(&app.registry))
}
