//! What a relay does unasked: it tells the Wall what the operator changed, and sweeps.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::state::App;
use crate::store::{Notice, StoreError, Swept};

const POLL: Duration = Duration::from_millis(500);
const SECS_BETWEEN_SWEEPS: u64 = 60;

/// `seen` is the number of the last notice that needs no action.
pub(crate) async fn run(app: App, mut seen: u64) {
    let mut swept_at = 0;
    loop {
        tokio::time::sleep(POLL).await;
        let followed = follow_notices(&app, &mut seen).await;
        match (app.healthy.swap(followed.is_ok(), Ordering::Relaxed), followed) {
            (true, Err(error)) => tracing::error!("{error}"),
            (false, Ok(())) => tracing::info!("the database answers again"),
            _ => {}
        }

        // Reads never show an expired post, so sweeping only gives back its space.
        let now = app.config.clock.unix_secs();
        if now.abs_diff(swept_at) >= SECS_BETWEEN_SWEEPS {
            match app.store.sweep().await {
                Ok(Swept::Some) => {}
                Ok(Swept::All) => swept_at = now,
                Err(error) => {
                    swept_at = now;
                    tracing::error!("cannot remove expired posts: {error}");
                }
            }
        }
    }
}

async fn follow_notices(app: &App, seen: &mut u64) -> Result<(), StoreError> {
    for (number, cluster, notice) in app.store.notices_after(*seen).await? {
        match notice {
            Notice::ClusterDeleted => app.walls.close(cluster, "the operator deleted this cluster").await,
            Notice::TokensReset => app.walls.refresh(cluster).await,
            Notice::PostRemoved { board, slug, post } => {
                app.walls.board_changed(cluster, crate::routes::post_deleted(board, slug, post), None).await;
            }
        }
        *seen = number;
    }
    Ok(())
}
