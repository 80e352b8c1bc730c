use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

/// Why the database could not do what was asked. Each message is one line that includes its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be created, opened or written.
    #[error("cannot write to {}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// There is no room for a write. Nothing of it was kept, and writes work again once there is.
    #[error("cannot write to {}: the disk is full", path.display())]
    Full {
        /// The file.
        path: PathBuf,
    },
    /// The file or its log is not as it was written. From now on nothing is written to either.
    #[error("{} is damaged: {cause}", path.display())]
    Damaged {
        /// The file or its log.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The file belongs to another program, or is no database. It was not changed.
    #[error("{} is not a database of this program, or its header is damaged", path.display())]
    Foreign {
        /// The file.
        path: PathBuf,
    },
    /// The file has migrations that this release does not know. It was not changed.
    #[error("{} is from a newer release: its format is {found}, and this one reads up to {known}", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// The number of migrations in the file.
        found: usize,
        /// The number of migrations in the schema.
        known: usize,
    },
    /// A value does not suit its parameter, or a column the type asked for.
    #[error("database value: {0}")]
    Value(String),
    /// The engine refused a statement or a commit.
    #[error("database: {0}")]
    Engine(Arc<dyn std::error::Error + Send + Sync>),
    /// The server cannot be reached, or the connection broke. A write that was being committed may have been kept.
    #[error("cannot reach the database: {0}")]
    Unreachable(String),
    /// Only the other engine can do that, or this build lacks the engine.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The job panicked, or was undone by a fault in the commit that it shared. It changed nothing.
    #[error("database: the job was aborted")]
    Aborted,
}

impl Error {
    pub(crate) fn file(path: &Path, cause: io::Error) -> Self {
        Self::File { path: path.to_owned(), cause: Arc::new(cause) }
    }

    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    /// SQLite's own messages do not name the file.
    pub(crate) fn about(self, path: &Path) -> Self {
        let Self::Engine(engine) = &self else { return self };
        let Some(cause) = engine.downcast_ref::<rusqlite::Error>() else { return self };
        match cause.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            Some((ErrorCode::DiskFull, _) | (_, SQLITE_IOERR_SHMSIZE)) => Self::Full { path: path.to_owned() },
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => Self::damaged(path, cause),
            Some((ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly, _)) => {
                Self::file(path, io::Error::other(Arc::clone(engine)))
            }
            _ => self,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Engine(Arc::new(error))
    }
}
