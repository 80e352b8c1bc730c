//! The seam between the two engines.

use std::path::PathBuf;

#[cfg(feature = "postgres")]
use crate::postgres;
use crate::{Error, file};

/// Where a database is.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    File {
        path: PathBuf,
        cache_kib: u32,
    },
    #[cfg(feature = "postgres")]
    Server(std::sync::Arc<postgres::Server>),
}

#[derive(Debug)]
pub(crate) enum Connection {
    Sqlite(rusqlite::Connection),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Session>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Location {
    /// A file's connection can only read: its writer is made as it is opened.
    pub(crate) fn connect(&self) -> Result<Connection, Error> {
        match self {
            Self::File { path, cache_kib } => {
                let connection = file::connect(path)?;
                connection.execute_batch(&format!("PRAGMA query_only = ON; PRAGMA cache_size = -{cache_kib}"))?;
                Ok(Connection::Sqlite(connection))
            }
            #[cfg(feature = "postgres")]
            Self::Server(server) => Ok(Connection::Postgres(postgres::Session::new(server.clone()))),
        }
    }
}

impl Connection {
    /// Starts a transaction: on one snapshot, or as the database's only writer.
    pub(crate) fn begin(&mut self, access: Access) -> Result<(), Error> {
        match (&mut *self, access) {
            (Self::Sqlite(_), Access::Read) => self.control("BEGIN"),
            (Self::Sqlite(_), Access::Write) => self.control("BEGIN IMMEDIATE"),
            #[cfg(feature = "postgres")]
            (Self::Postgres(session), _) => session.begin(access),
        }
    }

    /// Runs a statement that has no parameters and no rows.
    pub(crate) fn control(&self, statement: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(connection) => Ok(connection.prepare_cached(statement)?.raw_execute().map(drop)?),
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => session.script(statement),
        }
    }

    /// On a full or failing disk SQLite may undo a whole transaction by itself. PostgreSQL fails what follows instead.
    pub(crate) fn lost_its_transaction(&self) -> bool {
        matches!(self, Self::Sqlite(connection) if connection.is_autocommit())
    }
}
