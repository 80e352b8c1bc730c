//! What relays that share a database know of each other.

use hedgerow_store::{Error as DatabaseError, Lease, Sql};
use meshkore_wire::ClusterId;

use super::{Store, StoreError};
use crate::fleet::RelayId;
use crate::random;

impl Store {
    /// This relay.
    pub(crate) fn relay(&self) -> RelayId {
        self.relay
    }

    /// Random bytes that are made once, so they outlive a restart and are the same on every relay.
    pub(crate) async fn secret(&self, name: &'static str) -> Result<[u8; 32], StoreError> {
        let fresh = random::bytes()?;
        self.write(move |sql| {
            sql.execute("INSERT INTO secrets VALUES ($1, $2) ON CONFLICT DO NOTHING", &[&name, &fresh])?;
            Ok(sql.first("SELECT value FROM secrets WHERE name = $1", &[&name], |row| row.get(0))?.unwrap_or(fresh))
        })
        .await
    }

    /// While this relay has it, the others take it for alive.
    pub(crate) async fn lease(&self) -> Result<Lease, StoreError> {
        Ok(self.database.lease(self.relay as i64).await?)
    }

    /// The living relay that decides for a cluster.
    pub(crate) async fn home(&self, cluster: ClusterId) -> Result<Option<RelayId>, StoreError> {
        self.look_up(move |sql| Ok(home(sql, cluster)?)).await
    }

    /// The same, which is this one if there was none.
    pub(crate) async fn claim_home(&self, cluster: ClusterId) -> Result<RelayId, StoreError> {
        if let Some(home) = self.home(cluster).await? {
            return Ok(home);
        }
        let me = self.relay;
        self.write(move |sql| {
            if let Some(home) = home(sql, cluster)? {
                return Ok(home);
            }
            let claim = "INSERT INTO homes VALUES ($1, $2) ON CONFLICT (cluster_id) DO UPDATE SET relay = $2";
            Ok(sql.execute(claim, &[&cluster.to_string(), &me]).map(|_| me)?)
        })
        .await
    }

    pub(crate) async fn give_up_home(&self, cluster: ClusterId) -> Result<(), StoreError> {
        let (delete, me) = ("DELETE FROM homes WHERE cluster_id = $1 AND relay = $2", self.relay);
        self.write(move |sql| Ok(sql.execute(delete, &[&cluster.to_string(), &me]).map(drop)?)).await
    }
}

fn home(sql: &Sql<'_>, cluster: ClusterId) -> Result<Option<RelayId>, DatabaseError> {
    let home = sql.first("SELECT relay FROM homes WHERE cluster_id = $1", &[&cluster.to_string()], |row| row.get(0))?;
    Ok(match home {
        Some(relay) if sql.is_leased(relay as i64)? => Some(relay),
        _ => None,
    })
}
