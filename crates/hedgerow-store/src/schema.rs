use std::path::Path;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::Error;

/// Whose database a file is, and how its tables came to be.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    /// Four bytes that tell this program's files from all others.
    pub application_id: [u8; 4],
    /// SQL scripts, oldest first. A released script is never edited: a change is a new one.
    pub migrations: &'static [&'static str],
}

impl Schema {
    /// Makes `connection` the durable writer of an up-to-date file.
    pub(crate) fn prepare(&self, connection: &mut Connection, path: &Path) -> Result<(), Error> {
        // Closing would otherwise fold a refused file's log into it.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let applied = self.applied(connection, path)?;
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA fullfsync = ON;
             PRAGMA foreign_keys = ON;
             PRAGMA secure_delete = ON;
             PRAGMA temp_store = MEMORY;
             PRAGMA journal_size_limit = 16777216;",
        )?;
        if applied == self.migrations.len() {
            return Ok(());
        }

        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Asked again under the lock, since another process may have got there first.
        for script in &self.migrations[self.applied(&transaction, path)?..] {
            transaction.execute_batch(script)?;
        }
        transaction.pragma_update(None, "application_id", i32::from_be_bytes(self.application_id))?;
        transaction.pragma_update(None, "user_version", self.migrations.len() as i64)?;
        Ok(transaction.commit()?)
    }

    /// How many migrations the file has had, if it is one that this release may use.
    fn applied(&self, connection: &Connection, path: &Path) -> Result<usize, Error> {
        let foreign = || Error::Foreign { path: path.to_owned() };
        let header = connection.query_row(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| <(i32, i64, i64)>::try_from(row),
        );
        match header {
            Ok((0, 0, 0)) => Ok(0),
            Ok((id, version, _)) if id.to_be_bytes() == self.application_id => {
                let found = usize::try_from(version).map_err(|_| foreign())?;
                let known = self.migrations.len();
                if found > known {
                    return Err(Error::Newer { path: path.to_owned(), found, known });
                }
                Ok(found)
            }
            Ok(_) => Err(foreign()),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Err(foreign()),
            Err(error) => Err(error.into()),
        }
    }
}
