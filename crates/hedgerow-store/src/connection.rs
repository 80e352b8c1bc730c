//! The seam between the two engines.

use std::sync::Arc;

#[cfg(feature = "postgres")]
use crate::postgres;
use crate::sqlite::{DatabaseFile, Session};
use crate::{Error, file};

/// Where a database is.
#[derive(Clone, Debug)]
pub(crate) enum Location {
    File(Arc<DatabaseFile>),
    #[cfg(feature = "postgres")]
    Server(Arc<postgres::Server>),
}

#[derive(Debug)]
pub(crate) enum Connection {
    Sqlite(Box<Session>),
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
            Self::File(file) => {
                let session = Session::new(file::connect(&file.path)?, Arc::clone(file));
                let settings = format!("PRAGMA query_only = ON; PRAGMA cache_size = -{}", file.cache_kib);
                session.run(|connection| Ok(connection.execute_batch(&settings)?))?;
                Ok(Connection::Sqlite(Box::new(session)))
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
            (Self::Sqlite(session), Access::Write) => {
                session.file.require_undamaged().and_then(|()| self.control("BEGIN IMMEDIATE"))
            }
            #[cfg(feature = "postgres")]
            (Self::Postgres(session), _) => session.begin(access),
        }
    }

    /// Runs a statement that has no parameters and no rows.
    pub(crate) fn control(&self, statement: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(session) => {
                session.run(|connection| Ok(connection.prepare_cached(statement)?.raw_execute().map(drop)?))
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(session) => session.script(statement),
        }
    }

    /// Fails with the cause if the engine has undone the transaction. PostgreSQL fails what follows instead.
    pub(crate) fn require_transaction(&self) -> Result<(), Error> {
        match self {
            Self::Sqlite(session) => session.require_transaction(),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Ok(()),
        }
    }
}
