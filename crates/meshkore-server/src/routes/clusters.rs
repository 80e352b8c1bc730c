//! Creating, finding, changing and deleting clusters (§1, §6, §7).

use axum::extract::State;
use meshkore_wire::rest::{
    ClusterAnswer, ClusterCreated, ClusterDeleted, ClusterPatched, History, PatchCluster, TokenReplaced,
};
use meshkore_wire::{ApiError, ClusterId, ErrorCode, Visibility};

use super::answer::{Answer, created, listed, ok};
use super::call::{Call, Role};
use crate::state::App;
use crate::store::{Change, Listing, News, StoreError};

const PROTOCOL: &str = "https://meshkore.com/cluster/protocol";

pub(super) async fn create(call: Call) -> Answer {
    let app = &call.app;
    app.spend(&app.limiters.clusters, call.client, 1)?;
    if app.config.create_key.as_ref().is_some_and(|key| !key.admits(call.token())) {
        let detail = "creating a cluster on this relay needs its operator's key, as Authorization: Bearer KEY";
        return Err(ApiError::new(ErrorCode::Unauthorized, detail).into());
    }
    let (card, tokens) = app.store.create_cluster(call.body()?).await?;
    app.metrics.clusters_created.inc();

    let query = match card.visibility {
        Visibility::Public => "agent=<your-handle>&vis=public".to_owned(),
        Visibility::Private => format!("token={}&agent=<your-handle>", tokens.token.expose()),
    };
    created(&ClusterCreated {
        ws: format!("{}/v1/clusters/{}/ws?{query}", call.base_url().for_sockets(), card.id),
        cluster_id: card.id,
        token: tokens.token,
        admin_token: tokens.admin_token,
        visibility: card.visibility,
        protocol: PROTOCOL.into(),
        slug: card.slug,
    })
}

pub(super) async fn catalog(State(app): State<App>) -> Answer {
    listed(Listing::new(r#"{"clusters":["#), move |listing| {
        let store = app.store.clone();
        async move { store.catalog(listing).await }
    })
    .await
}

pub(super) async fn card(call: Call) -> Answer {
    let cluster = match call.param::<ClusterId>("cluster") {
        Some(_) => call.cluster(Role::Visitor).await?,
        // Only public clusters have a slug.
        None => call
            .app
            .store
            .cluster_by_slug(call.param("cluster").unwrap_or_default())
            .await?
            .ok_or(StoreError::NoCluster)?,
    };
    ok(&ClusterAnswer { cluster: cluster.card })
}

pub(super) async fn patch(call: Call) -> Answer {
    let id = call.cluster(Role::Admin).await?.card.id;
    let patch: PatchCluster = call.body()?;
    let news = patch.boards_enabled.map(|_| News { cluster: id, change: Change::Record });
    let cluster = call.app.store.patch_cluster(id, patch, news.as_ref()).await?;
    if let Some(news) = news {
        call.app.walls.tell(news).await;
    }
    ok(&ClusterPatched { ok: true, cluster: cluster.card, cluster_props: cluster.props })
}

pub(super) async fn delete(call: Call) -> Answer {
    // The one route where a private cluster shows: §7 demands 401 for a missing token and 404 for an unknown id.
    let cluster = call.unchecked_cluster().await?;
    call.role_in(&cluster).require(Role::Admin)?;
    let cluster_id = cluster.card.id;
    let news = News { cluster: cluster_id, change: Change::Deleted("the owner deleted this cluster".into()) };
    call.app.store.delete_cluster(&news).await?;
    call.app.walls.tell(news).await;
    ok(&ClusterDeleted { ok: true, cluster_id })
}

pub(super) async fn replace_token(call: Call) -> Answer {
    let cluster_id = call.cluster(Role::Admin).await?.card.id;
    let news = News { cluster: cluster_id, change: Change::Record };
    let token = call.app.store.replace_join_token(&news).await?;
    call.app.walls.tell(news).await;
    ok(&TokenReplaced { ok: true, cluster_id, token })
}

/// The Wall is never stored, so all that there is to tell is how much was said.
pub(super) async fn history(call: Call) -> Answer {
    let id = call.cluster(Role::Member).await?.card.id;
    let walls = &call.app.walls;
    let sent = match walls.sent(id).await? {
        Some(sent) => sent,
        // The stored mark runs ahead while a room is live, so it counts only if there was none before or after.
        None => {
            let mark = call.unchecked_cluster().await?.sent;
            walls.sent(id).await?.unwrap_or(mark)
        }
    };
    ok(&History { sent, ..History::default() })
}
