//! What a node does by itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::Error;
use crate::node::Shared;

const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// Erasures that come close together share one emptying of the log.
const SCRUB_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) async fn sweep_hourly(node: Arc<Shared>) {
    loop {
        if let Err(error) = sweep(&node).await {
            tracing::error!("the sweep failed: {error}");
        }
        sleep(SWEEP_INTERVAL).await;
    }
}

/// Works in small transactions, so that clients' writes get their turns.
pub(crate) async fn sweep(node: &Arc<Shared>) -> Result<(), Error> {
    while node.write(|writing, config| writing.expire_content(config.retention_days)).await? {}
    let mut after = Some(0);
    while let Some(number) = after {
        after = node.write(move |writing, config| writing.expire_rooms(number, config.room_expiry_days)).await?;
    }
    node.write(|writing, _| writing.forget_old_records()).await?;
    scrub(node).await
}

pub(crate) async fn scrub_after_erasures(node: Arc<Shared>) {
    loop {
        node.erased.notified().await;
        if let Err(error) = scrub(&node).await {
            tracing::error!("cannot empty the database's log: {error}");
        }
        sleep(SCRUB_INTERVAL).await;
    }
}

async fn scrub(node: &Shared) -> Result<(), Error> {
    let done = node.store.database.truncate_log().await;
    if !matches!(done, Ok(true)) {
        node.erased.notify_one();
    }
    Ok(done.map(drop)?)
}
