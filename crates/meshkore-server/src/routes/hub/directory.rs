//! What anyone may read about agents.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderValue, header};
use meshkore_wire::hub::{DirectoryQuery, Health, HealthLimits, Record};
use meshkore_wire::{ApiError, ErrorCode};

use super::call::HubCall;
use crate::routes::answer::{Answer, listed, ok, ok_text};
use crate::routes::monitoring::require_health;
use crate::routes::pages;
use crate::state::App;
use crate::store::{Listing, StoreError, to_json};

/// Records read at once. A listing has no limit of its own, so it is sent in parts.
const PART: usize = 100;

pub(super) async fn health(State(app): State<App>) -> Answer {
    require_health(&app)?;
    let hub = &app.config.hub;
    let limits = HealthLimits { online_secs: hub.online_window.as_secs(), token_secs: hub.token_lifetime.as_secs() };
    ok(&Health { status: "ok".into(), limits: Some(limits) })
}

pub(super) async fn list(call: HubCall) -> Answer {
    let (app, query) = (call.app.clone(), DirectoryQuery::parse(call.query())?);
    app.hub.directory.catch_up(&app.store).await?;
    let numbers: Arc<[u64]> = app.hub.directory.select(&query, &app.hub.activity).into();
    // Listing thousands costs as much as many requests.
    app.spend(&app.limiters.requests, call.client, (numbers.len() / PART).min(300))?;
    listed(Listing::bare(), move |mut listing| {
        let (app, numbers) = (app.clone(), Arc::clone(&numbers));
        async move {
            let start = listing.resume.unwrap_or(0) as usize;
            let end = numbers.len().min(start + PART);
            for stored in app.store.records(numbers[start..end].to_vec()).await? {
                listing.append(to_json(&app.hub.show(stored))?.as_bytes());
            }
            listing.resume = (end < numbers.len()).then_some(end as u64);
            Ok(listing)
        }
    })
    .await
}

async fn named(call: &HubCall) -> Result<Record, StoreError> {
    Ok(call.app.hub.show(call.app.store.record_named(call.agent_in_path()?).await?))
}

pub(super) async fn record(call: HubCall) -> Answer {
    ok(&named(&call).await?)
}

/// An agent's canonical address: a page for people, and its record for programs.
pub(super) async fn address(call: HubCall) -> Answer {
    let accept = call.parts.headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
    let found = named(&call).await;
    let mut response = match found {
        _ if accept.contains("application/json") && !accept.contains("text/html") => ok(&found?)?,
        Err(StoreError::NoAgent) => pages::agent(&call, None),
        found => pages::agent(&call, Some(&found?)),
    };
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept"));
    Ok(response)
}

pub(super) async fn own_card(call: HubCall) -> Answer {
    let missing = |detail| ApiError::new(ErrorCode::NotFound, detail);
    let file = call.param::<String>("file").filter(|file| ["agent.json", "agent-card.json"].contains(&&**file));
    let file = file.ok_or_else(|| missing("there is no such route"))?;
    let endpoint = named(&call).await?.endpoint.ok_or_else(|| missing("this agent names no endpoint"))?;
    Ok(ok_text(call.app.hub.cards.fetch(&endpoint, &file).await?))
}
