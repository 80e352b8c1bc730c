//! How a running relay learns of a change that nobody could tell it, such as the operator's: it polls a small table.

use hedgerow_store::{Error as DatabaseError, Sql};
use meshkore_wire::frame::{BoardEvent, BoardFrame};
use meshkore_wire::{BoardId, BoardSlug, ClusterId, PostId};
use serde::{Deserialize, Serialize};

use super::{Store, StoreError, counter, json_at, next_number, to_json};

/// A change that open sockets must hear of.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notice {
    Cluster(ClusterId, Change),
    AgentRemoved(u64),
}

/// What a cluster's Wall must follow.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    /// With the expiry of a new post.
    Board(BoardFrame, Option<u64>),
    /// Its tokens, or whether its boards are on.
    Record,
    /// With the reason to give.
    Deleted(String),
}

/// A change, and the cluster that it is for.
pub(crate) struct News {
    pub(crate) cluster: ClusterId,
    pub(crate) change: Change,
}

impl Change {
    pub(crate) fn post_deleted(board: BoardId, slug: BoardSlug, post: PostId) -> Self {
        Self::Board(BoardFrame { event: BoardEvent::PostDeleted, board, slug, post: Some(post), title: None }, None)
    }
}

impl Store {
    pub(crate) async fn latest_notice(&self) -> Result<u64, StoreError> {
        self.read(|sql| Ok(counter(sql, "notices")?)).await
    }

    /// A write that a cluster's Wall must follow, which the caller then tells it. In a fleet the home outlives a relay
    /// that dies in between, so there a notice is stored with the write.
    pub(super) async fn write_news<'a, T: Send + 'static>(
        &self,
        news: impl Into<Option<&'a News>>,
        job: impl FnOnce(&Sql<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let notice =
            news.into().filter(|_| self.is_shared).map(|news| Notice::Cluster(news.cluster, news.change.clone()));
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            let done = job(sql)?;
            notice.iter().try_for_each(|notice| notify(sql, notice, now))?;
            Ok(done)
        })
        .await
    }

    /// Deletes those up to this number, and returns that of the latest.
    pub(crate) async fn forget_notices(&self, up_to: u64) -> Result<u64, StoreError> {
        self.write(move |sql| {
            sql.execute("DELETE FROM notices WHERE number <= $1", &[&up_to])?;
            Ok(counter(sql, "notices")?)
        })
        .await
    }

    /// In order, each with its number.
    pub(crate) async fn notices_after(&self, seen: u64) -> Result<Vec<(u64, Notice)>, StoreError> {
        let query = "SELECT number, document FROM notices WHERE number > $1 ORDER BY number";
        self.read(move |sql| Ok(sql.all(query, &[&seen], |row| Ok((row.get(0)?, json_at(row, 1)?)))?)).await
    }
}

pub(super) fn notify(sql: &Sql<'_>, notice: &Notice, now: u64) -> Result<(), DatabaseError> {
    sql.execute(
        "INSERT INTO notices (number, created_at, document) VALUES ($1, $2, $3)",
        &[&next_number(sql, "notices")?, &now, &to_json(notice)?],
    )?;
    Ok(())
}
