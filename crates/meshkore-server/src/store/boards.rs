use hedgerow_store::Sql;
use meshkore_wire::limits::MAX_BOARDS;
use meshkore_wire::rest::{Board, PatchBoard};
use meshkore_wire::{BoardId, ClusterId};

use super::{ClusterRecord, News, Store, StoreError, clusters, json_at, to_json};

impl Store {
    /// A cluster and, if it has it, one of its boards, as they were at one moment.
    pub(crate) async fn cluster_and_board(
        &self,
        cluster: ClusterId,
        board: Option<BoardId>,
    ) -> Result<Option<(ClusterRecord, Option<Board>)>, StoreError> {
        self.read(move |sql| {
            let Some(record) = clusters::find(sql, cluster)? else { return Ok(None) };
            let query = "SELECT document FROM boards WHERE id = $1 AND cluster_id = $2";
            let ids = (board.map(|board| board.to_string()), cluster.to_string());
            Ok(Some((record, sql.first(query, &[&ids.0, &ids.1], |row| json_at(row, 0))?)))
        })
        .await
    }

    /// Oldest first.
    pub(crate) async fn boards(&self, cluster: ClusterId) -> Result<Vec<Board>, StoreError> {
        let query = "SELECT document FROM boards WHERE cluster_id = $1 ORDER BY number";
        self.read(move |sql| Ok(sql.all(query, &[&cluster.to_string()], |row| json_at(row, 0))?)).await
    }

    pub(crate) async fn create_board(&self, board: Board, news: &News) -> Result<Board, StoreError> {
        let (cluster, cap) = (news.cluster, self.cap);
        self.write_news(news, move |sql| {
            clusters::find(sql, cluster)?.ok_or(StoreError::NoCluster)?;
            cap.check(sql)?;
            insert(sql, cluster, &board)?;
            Ok(board)
        })
        .await
    }

    pub(crate) async fn patch_board(&self, id: BoardId, patch: PatchBoard) -> Result<Board, StoreError> {
        let cap = self.cap;
        self.write(move |sql| {
            let mut board = find(sql, id)?.ok_or(StoreError::NoBoard)?;
            let size_before = to_json(&board)?.len();
            patch.apply_to(&mut board);
            let document = to_json(&board)?;
            if document.len() > size_before {
                cap.check(sql)?;
            }
            sql.execute("UPDATE boards SET document = $2 WHERE id = $1", &[&id.to_string(), &document])?;
            Ok(board)
        })
        .await
    }

    pub(crate) async fn delete_board(&self, id: BoardId, news: &News) -> Result<(), StoreError> {
        self.write_news(news, move |sql| match sql.execute("DELETE FROM boards WHERE id = $1", &[&id.to_string()])? {
            0 => Err(StoreError::NoBoard),
            _ => Ok(()),
        })
        .await
    }
}

pub(super) fn find(sql: &Sql<'_>, id: BoardId) -> Result<Option<Board>, StoreError> {
    Ok(sql.first("SELECT document FROM boards WHERE id = $1", &[&id.to_string()], |row| json_at(row, 0))?)
}

/// A failure is undone with the job.
pub(super) fn insert(sql: &Sql<'_>, cluster: ClusterId, board: &Board) -> Result<(), StoreError> {
    let cluster = cluster.to_string();
    let inserted = sql.execute(
        "INSERT INTO boards (id, cluster_id, number, slug, document)
         VALUES ($1, $2, (SELECT coalesce(max(number), 0) + 1 FROM boards WHERE cluster_id = $2), $3, $4)
         ON CONFLICT (cluster_id, slug) DO NOTHING",
        &[&board.id.to_string(), &cluster, &board.slug.to_string(), &to_json(board)?],
    )?;
    if inserted == 0 {
        return Err(StoreError::SlugTaken);
    }
    let count = sql.first("SELECT count(*) FROM boards WHERE cluster_id = $1", &[&cluster], |row| row.get(0))?;
    if count > Some(MAX_BOARDS) {
        return Err(StoreError::TooManyBoards);
    }
    Ok(())
}
