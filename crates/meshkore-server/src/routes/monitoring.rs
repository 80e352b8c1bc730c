//! Routes for load balancers and Prometheus.

use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::response::Response;
use meshkore_wire::{ApiError, ErrorCode};
use serde_json::json;

use super::answer::{Answer, ok};
use crate::fleet::Fleet;
use crate::state::App;

pub(super) fn require_health(app: &App) -> Result<(), ApiError> {
    let unavailable = |why| Err(ApiError::new(ErrorCode::Unavailable, why));
    if app.draining.load(Ordering::Relaxed) {
        return unavailable("the relay is stopping");
    }
    app.store.require_undamaged().or_else(|_| unavailable("the database is damaged"))?;
    app.fleet.iter().try_for_each(Fleet::require_health)?;
    if app.healthy.load(Ordering::Relaxed) { Ok(()) } else { unavailable("the database does not answer") }
}

pub(super) async fn health(State(app): State<App>) -> Answer {
    require_health(&app)?;
    ok(&json!({ "ok": true }))
}

pub(super) async fn metrics(State(app): State<App>) -> Response {
    app.metrics.database_bytes.set(app.store.size_on_disk() as i64);
    // The other figures matter most when the database is down.
    if let Ok(bytes) = app.store.used_bytes().await {
        app.metrics.stored_bytes.set(bytes as i64);
    }
    hedgerow_serve::metrics_response(&app.registry)
}
