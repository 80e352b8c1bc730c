//! A2A. The official crate's routers speak 1.0 to [`v1`], and [`v03`] translates 0.3. Both use [`operations`].

mod operations;
pub(crate) mod v03;
mod v1;

use std::sync::Arc;

use a2a_server::{jsonrpc::jsonrpc_router, rest::rest_router};
use axum::{
    Router,
    extract::State,
    routing::{any, post},
};
use meshkore_wire::{card, rest::Query};
use serde_json::{Value, json};

use crate::Agent;
use crate::http::{Received, document, rpc};

pub(crate) fn routes(agent: &Agent) -> Router<Agent> {
    let handler = Arc::new(v1::Handler(agent.clone()));
    let json_rpc = jsonrpc_router(Arc::clone(&handler));
    let rest = Router::new().nest("/a2a", rest_router(handler)).with_state(());
    let by_version = async move |agent: State<Agent>, request: Received| {
        if wants_0_3(&request) { rpc::answer(agent, request).await } else { v1::forward(json_rpc, request).await }
    };
    Router::new()
        .route("/", post(by_version))
        .route(&format!("/a2a{}", card::A2A_PATH), document(&strict_card(agent)))
        .route("/a2a/{*operation}", any(async move |request: Received| v1::forward(rest, request).await))
}

/// No version, or an empty one, means 0.3.
fn wants_0_3(request: &Received) -> bool {
    let is_old = |version: &str| matches!(version.trim(), "" | "0.3") || version.starts_with("0.3.");
    match request.head.headers.get("a2a-version") {
        Some(version) => version.to_str().is_ok_and(is_old),
        None => {
            let query = Query::new(request.head.uri.query().unwrap_or_default());
            query.get("A2A-Version").or_else(|| query.get("a2a-version")).is_none_or(|version| is_old(&version))
        }
    }
}

/// The card with only what A2A 1.0 defines, for clients whose schema forbids the rest.
fn strict_card(agent: &Agent) -> Value {
    fn keep(json: &mut Value, names: &str) {
        if let Some(members) = json.as_object_mut() {
            members.retain(|name, _| names.split(' ').any(|kept| kept == name));
        }
    }

    let mut card = json!(agent.card());
    keep(
        &mut card,
        "name description version supportedInterfaces capabilities defaultInputModes defaultOutputModes skills \
         securitySchemes securityRequirements",
    );
    card["skills"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|skill| keep(skill, "id name description tags examples"));
    card.pointer_mut("/securitySchemes/bearer").into_iter().for_each(|scheme| keep(scheme, "httpAuthSecurityScheme"));
    card
}
