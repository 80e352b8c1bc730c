//! A cluster's boards (§8).

use meshkore_wire::BoardId;
use meshkore_wire::frame::{BoardEvent, BoardFrame};
use meshkore_wire::rest::{Board, BoardDeleted, BoardList, BoardPatched, CreateBoard};

use super::answer::{Answer, created, ok, to_json};
use super::call::{Call, Role, require_boards};
use super::posts;
use crate::random;
use crate::store::{Change, News};

pub(super) async fn list(call: Call) -> Answer {
    let cluster = call.cluster(Role::Visitor).await?;
    let boards_enabled = cluster.card.boards_enabled;
    let boards = if boards_enabled { call.app.store.boards(cluster.card.id).await? } else { Vec::new() };
    ok(&BoardList { boards, cluster_props: cluster.props, boards_enabled })
}

pub(super) async fn create(call: Call) -> Answer {
    let cluster = call.cluster(Role::Admin).await?;
    require_boards(&cluster)?;
    let request: CreateBoard = call.body()?;
    let board = request.into_board(BoardId::from_bytes(random::bytes()?), call.app.config.clock.unix_secs());
    let news = News { cluster: cluster.card.id, change: Change::Board(frame(BoardEvent::BoardCreated, &board), None) };
    let board = call.app.store.create_board(board, &news).await?;
    call.app.walls.tell(news).await;
    created(&board)
}

pub(super) async fn read(call: Call) -> Answer {
    let access = call.board_past_gate().await?;
    posts::list_after(format!(r#"{{"board":{},"posts":["#, to_json(&access.board)?), call, access).await
}

pub(super) async fn patch(call: Call) -> Answer {
    let access = call.board(Role::Admin).await?;
    let board = call.app.store.patch_board(access.board.id, call.body()?).await?;
    ok(&BoardPatched { ok: true, board })
}

pub(super) async fn delete(call: Call) -> Answer {
    let access = call.board(Role::Admin).await?;
    let change = Change::Board(frame(BoardEvent::BoardDeleted, &access.board), None);
    let news = News { cluster: access.cluster.card.id, change };
    call.app.store.delete_board(access.board.id, &news).await?;
    call.app.walls.tell(news).await;
    ok(&BoardDeleted { ok: true, board_id: access.board.id })
}

pub(super) fn frame(event: BoardEvent, board: &Board) -> BoardFrame {
    BoardFrame { event, board: board.id, slug: board.slug.clone(), post: None, title: None }
}
