//! What a relay does unasked: it acts on what the operator changed, tends the hub, and sweeps.

use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::fleet::Call;
use crate::hub;
use crate::state::App;
use crate::store::{Notice, StoreError, Swept};

const POLL: Duration = Duration::from_millis(500);
const SECS_BETWEEN_SWEEPS: u64 = 60;

/// `seen` is the number of the last notice that needs no action. This is also the check of the database's health.
pub(crate) async fn follow(app: App, mut seen: u64) {
    loop {
        sleep(POLL).await;
        let followed = follow_notices(&app, &mut seen).await;
        match (app.healthy.swap(followed.is_ok(), Ordering::Relaxed), followed) {
            (true, Err(error)) => tracing::error!("{error}"),
            (false, Ok(())) => tracing::info!("the database answers again"),
            _ => {}
        }
    }
}

async fn follow_notices(app: &App, seen: &mut u64) -> Result<(), StoreError> {
    for (number, notice) in app.store.notices_after(*seen).await? {
        match notice {
            Notice::Cluster(cluster, change) => app.walls.tell_here(cluster, change, number).await,
            Notice::AgentRemoved(agent) => app.hub.sockets.wake(agent),
        }
        *seen = number;
    }
    Ok(())
}

pub(crate) async fn answer_fleet(app: App, mut calls: mpsc::UnboundedReceiver<Call>) {
    while let Some(call) = calls.recv().await {
        match call {
            Call::Pipe(greeting, pipe) => app.walls.accept(&greeting, pipe),
            Call::Wake(agent) => app.hub.sockets.wake(agent),
        }
    }
}

pub(crate) async fn tend_hub(app: App) {
    let mut was_failing = false;
    loop {
        sleep(POLL).await;
        let tended = hub::keep_up(&app).await;
        if let (false, Err(error)) = (std::mem::replace(&mut was_failing, tended.is_err()), tended) {
            tracing::error!("cannot tend the hub: {error}");
        }
    }
}

/// Reads never show an expired post, so for those sweeping only gives back space.
pub(crate) async fn sweep(app: App) {
    let (mut swept_at, mut old_notices) = (0, 0);
    loop {
        sleep(POLL).await;
        let now = app.config.clock.unix_secs();
        if now.abs_diff(swept_at) < SECS_BETWEEN_SWEEPS {
            continue;
        }
        swept_at = now;
        if let Err(error) = sweep_all(&app, &mut old_notices).await {
            tracing::error!("cannot remove what has expired: {error}");
        }
    }
}

/// A notice is kept from one sweep to the next, whatever the clock of whoever left it.
async fn sweep_all(app: &App, old_notices: &mut u64) -> Result<(), StoreError> {
    *old_notices = app.store.forget_notices(*old_notices).await?;
    while let Swept::Some = app.store.sweep().await? {}
    while let Swept::Some = app.store.sweep_hub(app.config.hub.retention).await? {}
    Ok(())
}
