//! A board's posts (§8).

use meshkore_wire::frame::{BoardEvent, BoardFrame};
use meshkore_wire::rest::{CreatePost, Post, PostAnswer, PostDeleted};
use meshkore_wire::{ApiError, BoardId, ErrorCode, PostId};

use super::answer::{Answer, created, listed, ok};
use super::boards::frame;
use super::call::{BoardAccess, Call, Role};
use crate::random;
use crate::store::{Change, News, PostSelection, StoreError};

pub(super) async fn list(call: Call) -> Answer {
    let access = call.board_past_gate().await?;
    list_after(r#"{"posts":["#.into(), call, access).await
}

/// Answers with `opening` and then the posts that pass the query's filters.
pub(super) async fn list_after(opening: String, call: Call, access: BoardAccess) -> Answer {
    let selection =
        PostSelection { board: access.board.id, inherited: access.props().to_props(), filter: call.query().filter()? };
    let store = call.app.store.clone();
    listed(crate::store::Listing::new(opening), move |listing| {
        let (store, selection) = (store.clone(), selection.clone());
        async move { store.posts(selection, listing).await }
    })
    .await
}

pub(super) async fn create(call: Call) -> Answer {
    let access = call.board_past_gate().await?;
    let author = call.query().agent()?;
    let request: CreatePost = call.body()?;
    access.props().check_length(&request.title, &request.body)?;
    let id = PostId::from_bytes(random::bytes()?);
    let post = request.into_post(id, access.board.id, author, call.app.config.clock.unix_secs());

    // Sockets have declared no age, so none of them gets a gated board's text.
    let title = (!access.props().is_age_gated()).then(|| post.title.clone());
    let frame = BoardFrame { post: Some(id), title, ..frame(BoardEvent::PostCreated, &access.board) };
    let news = News { cluster: access.cluster.card.id, change: Change::Board(frame, post.expires_at) };
    let post = call.app.store.create_post(access.board.id, post, &news).await?;
    call.app.metrics.posts_created.inc();
    call.app.walls.tell(news).await;
    created(&post)
}

pub(super) async fn read(call: Call) -> Answer {
    let access = call.board_past_gate().await?;
    ok(&PostAnswer { post: post_in_path(&call, access.board.id).await? })
}

pub(super) async fn delete(call: Call) -> Answer {
    let BoardAccess { cluster, board, role } = call.board(Role::Visitor).await?;
    let post = post_in_path(&call, board.id).await?;
    if role != Role::Admin && call.query().agent().ok() != Some(post.author) {
        let detail = "only a post's author, named by ?agent=, or the cluster's admin may delete it";
        return Err(ApiError::new(ErrorCode::Forbidden, detail).into());
    }
    let news = News { cluster: cluster.card.id, change: Change::post_deleted(board.id, board.slug, post.id) };
    call.app.store.delete_post(board.id, post.id, &news).await?;
    call.app.walls.tell(news).await;
    ok(&PostDeleted { ok: true, post_id: post.id })
}

async fn post_in_path(call: &Call, board: BoardId) -> Result<Post, StoreError> {
    call.app.store.post(board, call.param("post").ok_or(StoreError::NoPost)?).await
}
