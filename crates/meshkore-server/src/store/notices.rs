//! How a running relay learns what the operator did from another process: it polls a small table.

use hedgerow_store::{Error as DatabaseError, Sql};
use meshkore_wire::{BoardId, BoardSlug, ClusterId, PostId};
use serde::{Deserialize, Serialize};

use super::{Store, StoreError, json_at, next_number, parsed_at, to_json};

const KEPT_SECS: u64 = 3600;

/// A change that a cluster's open sockets must hear of.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notice {
    ClusterDeleted,
    TokensReset,
    PostRemoved { board: BoardId, slug: BoardSlug, post: PostId },
}

impl Store {
    pub(crate) async fn latest_notice(&self) -> Result<u64, StoreError> {
        let query = "SELECT value FROM counters WHERE name = 'notices'";
        self.read(|sql| Ok(sql.first(query, &[], |row| row.get(0))?.unwrap_or(0))).await
    }

    /// In order, each with its number.
    pub(crate) async fn notices_after(&self, seen: u64) -> Result<Vec<(u64, ClusterId, Notice)>, StoreError> {
        let query = "SELECT number, cluster_id, document FROM notices WHERE number > $1 ORDER BY number";
        self.read(move |sql| {
            Ok(sql.all(query, &[&seen], |row| Ok((row.get(0)?, parsed_at(row, 1)?, json_at(row, 2)?)))?)
        })
        .await
    }
}

pub(super) fn notify(sql: &Sql<'_>, cluster: ClusterId, notice: &Notice, now: u64) -> Result<(), DatabaseError> {
    sql.execute(
        "INSERT INTO notices (number, cluster_id, created_at, document) VALUES ($1, $2, $3, $4)",
        &[&next_number(sql, "notices")?, &cluster.to_string(), &now, &to_json(notice)?],
    )?;
    Ok(())
}

pub(super) fn forget_old(sql: &Sql<'_>, now: u64) -> Result<(), DatabaseError> {
    sql.execute("DELETE FROM notices WHERE created_at < $1", &[&now.saturating_sub(KEPT_SECS)])?;
    Ok(())
}
