use std::path::PathBuf;

use meshkore_wire::{ClusterId, PostId};

use crate::store::StoreError;

/// Why a relay could not start, or an operator's action failed. Each message is one line that includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data folder or its database cannot be used.
    #[error(transparent)]
    Store(#[from] hedgerow_store::Error),
    /// Two relays on one folder would each hold half of every Wall.
    #[error("another relay is running on {}", .0.display())]
    DataInUse(PathBuf),
    /// No relay has ever run on this folder.
    #[error("there is no relay database in {}", .0.display())]
    NoData(PathBuf),
    /// PostgreSQL or NATS was named, and this build has neither.
    #[error("this relay was built without PostgreSQL and NATS; build it with `--features fleet`")]
    NoFleet,
    /// The cluster does not exist.
    #[error("there is no cluster {0}")]
    NoCluster(ClusterId),
    /// The post does not exist.
    #[error("there is no post {0}")]
    NoPost(PostId),
    /// The relay's own rules or the system refused.
    #[error("{0}")]
    Refused(String),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Database(error) => Self::Store(error),
            StoreError::Refused(refusal) => Self::Refused(refusal.detail),
            other => Self::Refused(other.to_string()),
        }
    }
}
