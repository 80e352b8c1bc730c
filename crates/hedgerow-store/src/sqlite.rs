//! A connection to a file, and what the file's faults mean.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use crate::Error;

/// What the connections to one file share.
#[derive(Debug)]
pub(crate) struct DatabaseFile {
    pub(crate) path: PathBuf,
    pub(crate) cache_kib: u32,
    /// The first that any of them met.
    pub(crate) damage: OnceLock<Error>,
}

impl DatabaseFile {
    /// Writing to a damaged file can spread the damage.
    pub(crate) fn require_undamaged(&self) -> Result<(), Error> {
        self.damage.get().cloned().map_or(Ok(()), Err)
    }
}

pub(crate) struct Session {
    pub(crate) connection: rusqlite::Connection,
    pub(crate) file: Arc<DatabaseFile>,
    last_fault: Cell<Option<Error>>,
}

impl Session {
    pub(crate) fn new(connection: rusqlite::Connection, file: Arc<DatabaseFile>) -> Self {
        Self { connection, file, last_fault: Cell::default() }
    }

    /// Runs `work`, and names the file if that is at fault.
    pub(crate) fn run<T>(&self, work: impl FnOnce(&rusqlite::Connection) -> Result<T, Error>) -> Result<T, Error> {
        work(&self.connection).map_err(|error| {
            let error = error.about(&self.file.path);
            if let Error::Damaged { .. } = error {
                self.file.damage.get_or_init(|| error.clone());
            }
            self.last_fault.set(Some(error.clone()));
            error
        })
    }

    /// On a full or failing disk SQLite may undo a whole transaction by itself.
    pub(crate) fn require_transaction(&self) -> Result<(), Error> {
        let fault = self.last_fault.take();
        if self.connection.is_autocommit() { Err(fault.unwrap_or(Error::Aborted)) } else { Ok(()) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.file.damage.get().is_some() {
            let _ = self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file.fmt(f)
    }
}
