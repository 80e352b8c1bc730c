use std::path::PathBuf;

use meadow_events::{EventId, LookupError, ReportId};

/// Why a node or its operator could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The database failed.
    #[error(transparent)]
    Store(#[from] hedgerow_store::Error),
    /// The rules could not read what is stored.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// The system has no randomness for a new key.
    #[error("cannot make a key: {0}")]
    Entropy(String),
    /// Another node is serving from the folder.
    #[error("another node is running on {}", .0.display())]
    InUse(PathBuf),
    /// The folder has no database.
    #[error("{} has no node's data", .0.display())]
    NoData(PathBuf),
    /// The suppliers could not be listed.
    #[error("cannot list the suppliers: {0}")]
    Discovery(String),
    /// The report is not held.
    #[error("there is no report {0}")]
    NoReport(ReportId),
    /// The event is not taken down.
    #[error("{0} is not taken down")]
    NoTakedown(EventId),
    /// The event is of a kind without content.
    #[error("{0} is of a kind that has no content")]
    NoContent(EventId),
    /// The report is about another event.
    #[error("{0} is about another event, {1}")]
    OtherEvent(ReportId, EventId),
}

impl Error {
    pub(crate) fn is_full_disk(&self) -> bool {
        matches!(self, Self::Store(hedgerow_store::Error::Full { .. }))
    }
}
