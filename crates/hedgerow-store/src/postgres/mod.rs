//! PostgreSQL, made to behave as SQLite does: one writer at a time, and reads on a snapshot.

mod server;
mod session;
mod size;
mod value;

pub(crate) use self::server::Server;
pub(crate) use self::session::Session;
use crate::connection::{Access, Connection};
use crate::{Error, Schema, Sql};

/// Applies the migrations that the database lacks, even while other processes do the same.
pub(crate) fn migrate(connection: &mut Connection, schema: &Schema) -> Result<(), Error> {
    connection.begin(Access::Write)?;
    connection
        .control("CREATE TABLE IF NOT EXISTS schema_version (application BYTEA NOT NULL, version BIGINT NOT NULL)")?;
    let (sql, path) = (Sql(connection), "the PostgreSQL database".into());
    let marked =
        sql.first("SELECT application, version FROM schema_version", &[], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let (application, found) = marked.unwrap_or((schema.application_id, 0));
    let known = schema.migrations.len();
    if application != schema.application_id {
        return Err(Error::Foreign { path });
    }
    for script in schema.migrations.get(found..).ok_or(Error::Newer { path, found, known })? {
        // That spelling gives SQLite its fastest key, which has 64 bits there and would have 32 here.
        connection.control(&script.replace("INTEGER PRIMARY KEY", "BIGINT PRIMARY KEY"))?;
    }
    connection.control("DELETE FROM schema_version")?;
    sql.execute("INSERT INTO schema_version VALUES ($1, $2)", &[&application, &known])?;
    connection.control("COMMIT")
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = std::error::Error::source(&error);
        match error.as_db_error() {
            // Its detail may quote a row.
            Some(refusal) if refusal.parsed_severity() == Some(tokio_postgres::error::Severity::Error) => {
                Self::Engine(Box::<dyn std::error::Error + Send + Sync>::from(refusal.message()).into())
            }
            Some(fatal) => Self::Unreachable(fatal.message().into()),
            None => match cause.and_then(|cause| cause.downcast_ref::<Self>()) {
                Some(ours) => ours.clone(),
                None => Self::Unreachable(cause.map_or(error.to_string(), |cause| format!("{error}: {cause}"))),
            },
        }
    }
}
