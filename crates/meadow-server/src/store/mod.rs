//! The database, and the caches in front of it.

mod agents;
pub(crate) mod content;
mod fresh;
mod gaps;
pub(crate) mod history;
mod marks;
pub(crate) mod peers;
pub(crate) mod replica;
mod retention;
mod rooms;
mod tables;
mod view;
mod writing;

use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(crate) use fresh::Bounded;
use hedgerow_store::{Database, Schema, Sql};
use jcs_sign::Zeroizing;
use meadow_events::json::{FromJson, from_slice};
use meadow_events::{AgentId, EventId, RoomId, SigningKey};
use parking_lot::Mutex;
pub(crate) use rooms::{HeldRoom, RoomStatus};
pub(crate) use tables::Tables;
pub(crate) use view::{Seat, View};
pub(crate) use writing::Writing;

use crate::Error;

const SCHEMA: Schema = Schema { application_id: *b"mead", migrations: &[include_str!("migrations/001_node.sql")] };

/// What a write can change, and a reader can cache or wait for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Topic {
    Room(RoomId),
    Chain(AgentId),
    Seats(AgentId),
}

impl Topic {
    pub(crate) fn of(event: &meadow_events::Event) -> Self {
        event.room().map_or(Self::Chain(event.author()), Self::Room)
    }
}

#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) database: Database,
    /// The tag in the marks that are issued until the node stops.
    run: String,
    stamps: fresh::Stamps,
    readers: view::Caches,
    writer: Mutex<writing::Memory>,
}

impl Store {
    pub(crate) async fn new(database: Database) -> Result<Self, Error> {
        let tuning = "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4000";
        database.write(move |sql| sql.sqlite().execute_batch(tuning).map_err(hedgerow_store::Error::from)).await?;
        let run = database.write(marks::begin_run).await?;
        Ok(Self { database, run, stamps: fresh::Stamps::new(), readers: view::Caches::new(), writer: Mutex::default() })
    }
}

pub(crate) fn file_in(data_dir: &Path) -> PathBuf {
    data_dir.join("meadow.db")
}

pub(crate) fn open(data_dir: &Path) -> Result<Database, Error> {
    Ok(Database::open(file_in(data_dir), &SCHEMA)?)
}

/// The node's key, which is made the first time.
pub(crate) async fn node_key(database: &Database) -> Result<SigningKey, Error> {
    let job = |sql: &Sql<'_>| {
        if let Some(seed) = sql.first("SELECT seed FROM node", &[], |row| row.get(0).map(Zeroizing::new))? {
            return Ok(SigningKey::from_seed(&seed));
        }
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed).map_err(|cause| Error::Entropy(cause.to_string()))?;
        sql.execute("INSERT INTO node VALUES ($1, 0)", &[&*seed])?;
        Ok(SigningKey::from_seed(&seed))
    };
    database.write(job).await
}

fn latest_receipt(sql: &Sql<'_>) -> Result<u64, Error> {
    Ok(sql.first("SELECT receipt FROM node", &[], |row| row.get(0))?.unwrap_or(0))
}

/// The key of a room's event or page. A room's keys lie together.
fn key_of(room: i64, place: u32) -> i64 {
    room << 32 | i64::from(place)
}

fn short_id(id: EventId) -> i64 {
    i64::from_be_bytes(id.to_bytes().as_chunks().0[0])
}

/// The key of a room event.
pub(crate) fn find_event(sql: &Sql<'_>, id: EventId) -> Result<Option<i64>, Error> {
    Ok(sql.first("SELECT key FROM events WHERE short_id = $1 AND id = $2", &[&short_id(id), &id.as_str()], |row| {
        row.get(0)
    })?)
}

/// Decodes a column of text.
pub(crate) fn parsed<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

/// Decodes a column of JSON.
pub(crate) fn decoded<T: for<'a> FromJson<'a>>(json: &[u8]) -> Option<T> {
    from_slice(json).ok()
}
