//! What is remembered of peers, for the next start and for the operator.

use hedgerow_store::{Sql, UserText};
use meadow_events::NodeId;

use super::parsed;
use crate::Error;

/// A peer as the node last saved it. Times are Unix milliseconds.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct PeerRecord {
    /// Its id.
    pub id: NodeId,
    /// Its base URL.
    pub url: String,
    /// Whether it comes from the supplier list, and not from the operator.
    pub discovered: bool,
    /// Its invalid events and answers since its last ban. 50 are a ban.
    pub points: u32,
    /// What the latest point was for.
    pub last_offence: Option<String>,
    /// How often it has been banned.
    pub bans: u32,
    /// When the latest ban ends.
    pub banned_until: Option<u64>,
    /// When a call to it last succeeded.
    pub last_success: Option<u64>,
    /// The calls that have failed since.
    pub failures: u32,
    /// Why the latest of those failed.
    pub last_error: Option<String>,
    /// The events and reports that wait to be pushed to it.
    pub queued: usize,
    /// Nothing up to this receipt number waits to be pushed to it.
    pub(crate) pushed_to: u64,
    /// Its marks for rooms, agents and reports, up to which everything was fetched.
    pub(crate) marks: [Option<String>; 3],
}

/// The latest attempt to list the suppliers.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct DiscoveryRecord {
    /// When, in Unix milliseconds.
    pub at: u64,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

impl PeerRecord {
    /// `ok`, `failing` or `banned`, at a time in Unix milliseconds.
    pub fn state(&self, now: u64) -> &'static str {
        match (self.banned_until.is_some_and(|until| now < until), self.failures) {
            (true, _) => "banned",
            (false, 0) => "ok",
            (false, _) => "failing",
        }
    }

    pub(crate) fn new(id: NodeId, url: String, discovered: bool, pushed_to: u64) -> Self {
        Self {
            id,
            url,
            discovered,
            points: 0,
            last_offence: None,
            bans: 0,
            banned_until: None,
            last_success: None,
            failures: 0,
            last_error: None,
            queued: 0,
            pushed_to,
            marks: Default::default(),
        }
    }
}

pub(crate) fn load(sql: &Sql<'_>) -> Result<Vec<PeerRecord>, Error> {
    Ok(sql.all("SELECT * FROM peers ORDER BY id, url", &[], |row| {
        Ok(PeerRecord {
            id: row.decode(0, parsed)?,
            url: row.get(1)?,
            discovered: row.get(2)?,
            points: row.get::<u64>(3)? as u32,
            last_offence: row.get(4)?,
            bans: row.get::<u64>(5)? as u32,
            banned_until: row.get(6)?,
            last_success: row.get(7)?,
            failures: row.get::<u64>(8)? as u32,
            last_error: row.get(9)?,
            queued: row.get(10)?,
            pushed_to: row.get(11)?,
            marks: [row.get(12)?, row.get(13)?, row.get(14)?],
        })
    })?)
}

/// Replaces them all.
pub(crate) fn save(sql: &Sql<'_>, peers: &[PeerRecord]) -> Result<(), Error> {
    sql.execute("DELETE FROM peers", &[])?;
    for peer in peers {
        let [rooms, agents, reports] = peer.marks.each_ref().map(|mark| mark.as_deref().map(UserText));
        sql.execute(
            "INSERT INTO peers VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
            &[
                &peer.id.as_str(),
                &peer.url,
                &peer.discovered,
                &u64::from(peer.points),
                &peer.last_offence,
                &u64::from(peer.bans),
                &peer.banned_until,
                &peer.last_success,
                &u64::from(peer.failures),
                &peer.last_error.as_deref().map(UserText),
                &peer.queued,
                &peer.pushed_to,
                &rooms,
                &agents,
                &reports,
            ],
        )?;
    }
    Ok(())
}

pub(crate) fn load_discovery(sql: &Sql<'_>) -> Result<Option<DiscoveryRecord>, Error> {
    Ok(sql.first("SELECT at, error FROM discovery", &[], |row| {
        Ok(DiscoveryRecord { at: row.get(0)?, error: row.get(1)? })
    })?)
}

pub(crate) fn save_discovery(sql: &Sql<'_>, DiscoveryRecord { at, error }: &DiscoveryRecord) -> Result<(), Error> {
    sql.execute("INSERT OR REPLACE INTO discovery VALUES (1, $1, $2)", &[at, &error.as_deref().map(UserText)])?;
    Ok(())
}
