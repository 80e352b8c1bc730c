//! Pages for people. Markup is made by maud and by `textContent` alone, so what strangers wrote stays text, and a
//! content security policy lets nothing run but the scripts in `assets`.

mod agents;
mod clusters;
mod connect;
mod home;
mod layout;
mod mesh;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::get;
use meshkore_wire::{ApiError, ErrorCode};

pub(super) use self::agents::agent;
use super::answer::{Answer, ok_text};
use super::call::Call;
use super::{around_rest, no_such_method};
use crate::state::App;

macro_rules! assets {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("assets/", $name)))),+] };
}

const ASSETS: [(&str, &str); 9] = assets![
    "boards.js",
    "dom.js",
    "icon.svg",
    "mesh.js",
    "monitor.js",
    "probe.js",
    "site.css",
    "speaker.js",
    "wall.js"
];

pub(crate) fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(home::page))
        .route("/clusters/{cluster}", get(clusters::public))
        .route("/cluster/monitor", get(clusters::monitor))
        .route("/directory", get(agents::directory))
        .route("/mesh", get(mesh::page))
        .route("/mesh.json", get(mesh::picture))
        .route("/connect", get(connect::page))
        .route("/assets/{name}", get(asset))
        .route("/openapi.json", get(async || ok_text(include_str!("../openapi.json"))))
        .method_not_allowed_fallback(no_such_method)
        .route_layer(from_fn_with_state(app.clone(), around_rest))
}

async fn asset(call: Call) -> Answer {
    let wanted = call.param::<String>("name").unwrap_or_default();
    let found = ASSETS.iter().find(|(name, _)| *name == wanted);
    let (name, text) = found.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "there is no such file"))?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-cache"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers.map(|(name, value)| (name, HeaderValue::from_static(value))), *text).into_response())
}
