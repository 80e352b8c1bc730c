//! Calling webhooks: one call at a time for each agent, so its messages keep their order and a slow one holds up
//! nobody else.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::Method;
use hedgerow_serve::{Outbound, OutboundError};
use meshkore_wire::hub::WEBHOOK_SIGNATURE_HEADER;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::state::App;
use crate::store::StoreError;
use crate::store::hub::WebhookCall;

const TIMEOUT: Duration = Duration::from_secs(10);
const CALLS_AT_ONCE: usize = 512;

pub(super) struct Webhooks {
    /// The agents that have a worker, and whether it must look again before it stops.
    working: Mutex<HashMap<u64, bool>>,
    slots: Semaphore,
}

impl Default for Webhooks {
    fn default() -> Self {
        Self { working: Mutex::default(), slots: Semaphore::new(CALLS_AT_ONCE) }
    }
}

/// Sees to it that the agent's due calls are made.
pub(super) fn work_for(app: &App, agent: u64) {
    if app.hub.webhooks.working.lock().insert(agent, true).is_some() {
        return;
    }
    let (tasks, app) = (&app.hub.tasks, app.clone());
    tasks.spawn(async move {
        let working = &app.hub.webhooks.working;
        loop {
            {
                let mut working = working.lock();
                if working.insert(agent, false) == Some(false) {
                    working.remove(&agent);
                    return;
                }
            }
            // Upkeep finds whatever a failure leaves due.
            if let Some(Err(error)) = app.hub.stopping.run_until_cancelled(call_all_due(&app, agent)).await {
                tracing::warn!("cannot follow a webhook's calls: {error}");
            }
        }
    });
}

async fn call_all_due(app: &App, agent: u64) -> Result<(), StoreError> {
    loop {
        let _slot = app.hub.webhooks.slots.acquire().await;
        let Some(call) = app.store.claim_call(agent).await? else { return Ok(()) };
        if is_taken(&app.config.hub.outbound, &call).await == Ok(true) {
            super::announce(app, app.store.acknowledge(call.agent, vec![call.mail.number]).await?.1);
        } else {
            app.store.call_failed(&call).await?;
            app.metrics.webhook_failures.inc();
        }
    }
}

async fn is_taken(outbound: &Outbound, call: &WebhookCall) -> Result<bool, OutboundError> {
    let (request, body) = (outbound.request(Method::POST, &call.url, TIMEOUT)?, call.mail.document.as_bytes());
    Ok(request.header(WEBHOOK_SIGNATURE_HEADER, &call.secret.sign(body)).json(body).status().await?.is_success())
}
