//! Everything that a relay keeps, in SQL that is the same for SQLite and PostgreSQL. On both, write jobs take turns.

mod boards;
mod clusters;
mod fleet;
pub(crate) mod hub;
mod listing;
mod moving;
mod notices;
mod posts;
mod token_hash;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use hedgerow_serve::Clock;
use hedgerow_store::{Database, Error as DatabaseError, Row, Schema, Sql};
use meshkore_wire::limits::{MAX_BOARDS, MAX_POSTS};
use meshkore_wire::{ApiError, ErrorCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use clusters::ClusterRecord;
pub(crate) use listing::Listing;
pub(crate) use notices::{Change, News, Notice};
pub(crate) use posts::{PostSelection, Swept};
pub(crate) use token_hash::TokenHash;

use crate::fleet::{DatabaseUrl, RelayId};

/// Enough for what every request of 100,000 agents looks up.
const CACHE_KIB: u32 = 24 << 10;
const SCHEMA: Schema = Schema {
    application_id: *b"mkre",
    migrations: &[
        include_str!("migrations/001_clusters.sql"),
        include_str!("migrations/002_hub.sql"),
        include_str!("migrations/003_fleet.sql"),
    ],
};

#[derive(Clone, Debug)]
pub(crate) struct Store {
    database: Database,
    clock: Clock,
    cap: Cap,
    relay: RelayId,
    /// Whether other relays use the database too.
    is_shared: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("no random bytes: {0}")]
    Random(getrandom::Error),
    /// Also what a private cluster says to a stranger, so it names no id.
    #[error("there is no such cluster")]
    NoCluster,
    #[error("this cluster has no board with that id")]
    NoBoard,
    #[error("this board has no post with that id")]
    NoPost,
    #[error("another board of this cluster has that slug")]
    SlugTaken,
    #[error("a cluster may have at most {MAX_BOARDS} boards")]
    TooManyBoards,
    #[error("a board may have at most {MAX_POSTS} live posts")]
    TooManyPosts,
    #[error("this relay has reached its cap on storage")]
    Full,
    #[error("there is no such agent")]
    NoAgent,
    #[error("there is no such channel")]
    NoChannel,
    #[error("the invite is unknown, expired, revoked or used up")]
    NoInvite,
    #[error("the agent was deleted, or its key replaced")]
    Revoked,
    #[error(transparent)]
    Refused(#[from] ApiError),
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let code = match error {
            // The upkeep logs that once.
            StoreError::Database(DatabaseError::Unreachable(_)) => {
                return Self::new(ErrorCode::Unavailable, "the relay cannot reach its database");
            }
            StoreError::Database(DatabaseError::Full { .. }) => {
                tracing::error!("{error}");
                return Self::new(ErrorCode::StorageFull, "this relay's disk is full");
            }
            StoreError::Database(_) | StoreError::Random(_) => {
                tracing::error!("{error}");
                return Self::new(ErrorCode::Internal, "the relay failed; its log says why");
            }
            StoreError::Refused(refusal) => return refusal,
            StoreError::NoCluster | StoreError::NoAgent | StoreError::NoChannel | StoreError::NoInvite => {
                ErrorCode::NotFound
            }
            StoreError::Revoked => ErrorCode::Unauthorized,
            StoreError::NoBoard => ErrorCode::BoardNotFound,
            StoreError::NoPost => ErrorCode::PostNotFound,
            StoreError::SlugTaken => ErrorCode::SlugTaken,
            StoreError::TooManyBoards | StoreError::TooManyPosts => ErrorCode::QuotaExceeded,
            StoreError::Full => ErrorCode::StorageFull,
        };
        Self::new(code, error.to_string())
    }
}

impl Store {
    pub(crate) fn file_in(data_dir: &Path) -> PathBuf {
        data_dir.join("relay.db")
    }

    pub(crate) fn open(data_dir: &Path, clock: Clock, max_bytes: Option<u64>) -> Result<Self, StoreError> {
        Self::on(Database::open_with_cache(Self::file_in(data_dir), &SCHEMA, CACHE_KIB)?, clock, max_bytes)
    }

    pub(crate) async fn connect(url: &DatabaseUrl, clock: Clock, max_bytes: Option<u64>) -> Result<Self, crate::Error> {
        if !cfg!(feature = "fleet") {
            return Err(crate::Error::NoFleet);
        }
        Ok(Self { is_shared: true, ..Self::on(Database::connect(&url.0, &SCHEMA).await?, clock, max_bytes)? })
    }

    fn on(database: Database, clock: Clock, max_bytes: Option<u64>) -> Result<Self, StoreError> {
        Ok(Self { database, clock, cap: Cap(max_bytes), relay: crate::random::number()?, is_shared: false })
    }

    pub(crate) async fn backup(&self, file: PathBuf) -> Result<(), StoreError> {
        Ok(self.database.backup(file).await?)
    }

    pub(crate) fn require_undamaged(&self) -> Result<(), DatabaseError> {
        self.database.require_undamaged()
    }

    pub(crate) fn size_on_disk(&self) -> u64 {
        self.database.size_on_disk()
    }

    /// What counts against the cap.
    pub(crate) async fn used_bytes(&self) -> Result<u64, StoreError> {
        self.read(|sql| Ok(sql.used_bytes()?)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Sql<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.database.read(job).await
    }

    /// A read of a few rows by key.
    async fn look_up<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Sql<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.database.look_up(job).await
    }

    async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Sql<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.database.write(job).await
    }
}

/// The most bytes that may be stored.
#[derive(Clone, Copy, Debug)]
struct Cap(Option<u64>);

impl Cap {
    /// Comes before each write that adds something.
    fn check(self, sql: &Sql<'_>) -> Result<(), StoreError> {
        match self.0 {
            Some(max) if sql.used_bytes()? >= max => Err(StoreError::Full),
            _ => Ok(()),
        }
    }

    fn is_near(self, sql: &Sql<'_>) -> Result<bool, DatabaseError> {
        self.0.map_or(Ok(false), |max| Ok(sql.used_bytes()? >= max / 10 * 8))
    }
}

fn counter(sql: &Sql<'_>, name: &str) -> Result<u64, DatabaseError> {
    Ok(sql.first("SELECT value FROM counters WHERE name = $1", &[&name], |row| row.get(0))?.unwrap_or(0))
}

fn next_number(sql: &Sql<'_>, counter: &str) -> Result<u64, DatabaseError> {
    sql.first("UPDATE counters SET value = value + 1 WHERE name = $1 RETURNING value", &[&counter], |row| row.get(0))?
        .ok_or_else(|| DatabaseError::Value(format!("the counter of {counter} is missing")))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String, DatabaseError> {
    serde_json::to_string(value).map_err(|error| DatabaseError::Value(error.to_string()))
}

fn json_at<T: DeserializeOwned>(row: &Row<'_>, index: usize) -> Result<T, DatabaseError> {
    row.decode(index, |text: &str| serde_json::from_str(text).ok())
}

fn parsed_at<T: FromStr>(row: &Row<'_>, index: usize) -> Result<T, DatabaseError> {
    row.decode(index, |text: &str| text.parse().ok())
}
