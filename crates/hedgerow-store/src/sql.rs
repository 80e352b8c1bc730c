use std::any::type_name;
use std::ops::ControlFlow;

use rusqlite::CachedStatement;
use rusqlite::types::ValueRef;

use crate::connection::Connection;
use crate::{Error, FromValue, ToValue, Value};

/// Runs statements inside one job's transaction. Statements are prepared once and cached.
#[derive(Debug)]
pub struct Sql<'a>(pub(crate) &'a Connection);

/// One row of a result.
#[derive(Debug)]
pub struct Row<'a>(Columns<'a>);

#[derive(Debug)]
enum Columns<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    #[cfg(feature = "postgres")]
    Postgres(&'a tokio_postgres::Row),
}

impl Sql<'_> {
    /// Runs a statement that returns no rows, and says how many it changed.
    pub fn execute(&self, statement: &str, values: &[&dyn ToValue]) -> Result<usize, Error> {
        match self.0 {
            Connection::Sqlite(session) => {
                session.run(|connection| Ok(bind(connection, statement, values)?.raw_execute()?))
            }
            #[cfg(feature = "postgres")]
            Connection::Postgres(session) => session.execute(statement, values),
        }
    }

    /// Reads the first row, if there is one.
    pub fn first<T>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        read: impl FnOnce(&Row<'_>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let mut read = Some(read);
        let first = self.visit(statement, values, |row| Ok(ControlFlow::Break(read.take().map(|read| read(row)))))?;
        first.flatten().transpose()
    }

    /// Reads every row.
    pub fn all<T>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        mut read: impl FnMut(&Row<'_>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        self.visit(statement, values, |row| {
            all.push(read(row)?);
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        Ok(all)
    }

    /// Visits the rows of a `SELECT` without keeping them, until `visit` breaks. Returns what it broke with.
    /// On PostgreSQL one scan cannot run inside another.
    pub fn scan<B>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<B>, Error>,
    ) -> Result<Option<B>, Error> {
        #[cfg(feature = "postgres")]
        if let Connection::Postgres(session) = self.0 {
            session.execute(&format!("DECLARE scan CURSOR FOR {statement}"), values)?;
            let mut visit = visit;
            loop {
                let rows = session.query_once("FETCH 64 FROM scan")?;
                let stopped = visit_fetched(&rows, &mut visit)?;
                if stopped.is_some() || rows.len() < 64 {
                    return session.script("CLOSE scan").map(|()| stopped);
                }
            }
        }
        self.visit(statement, values, visit)
    }

    /// The bytes that hold data. Unlike the size of the files, it falls when rows are deleted.
    ///
    /// SQLite counts pages, this transaction's included. PostgreSQL estimates rows, and may lag a moment.
    pub fn used_bytes(&self) -> Result<u64, Error> {
        #[cfg(feature = "postgres")]
        if let Connection::Postgres(session) = self.0 {
            return session.used_bytes();
        }
        let pragma = |name| Ok::<u64, Error>(self.first(name, &[], |row| row.get(0))?.unwrap_or(0));
        Ok(pragma("PRAGMA page_count")?.saturating_sub(pragma("PRAGMA freelist_count")?) * pragma("PRAGMA page_size")?)
    }

    /// Whether some process has the [lease](crate::Database::lease) with this key. On SQLite none has.
    pub fn is_leased(&self, key: i64) -> Result<bool, Error> {
        if matches!(self.0, Connection::Sqlite(_)) {
            return Ok(false);
        }
        Ok(self.first("SELECT pg_try_advisory_xact_lock_shared($1)", &[&key], |row| row.get(0))? == Some(false))
    }

    /// The connection itself, for programs that use only SQLite. Leave transactions to the [`Database`](crate::Database).
    ///
    /// # Panics
    ///
    /// If the database came from [`Database::connect`](crate::Database::connect).
    pub fn sqlite(&self) -> &rusqlite::Connection {
        match self.0 {
            Connection::Sqlite(session) => &session.connection,
            #[cfg(feature = "postgres")]
            Connection::Postgres(_) => unreachable!("Sql::sqlite was called on PostgreSQL"),
        }
    }

    fn visit<B>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<B>, Error>,
    ) -> Result<Option<B>, Error> {
        match self.0 {
            Connection::Sqlite(session) => session.run(|connection| {
                let mut statement = bind(connection, statement, values)?;
                let mut rows = statement.raw_query();
                while let Some(row) = rows.next()? {
                    if let ControlFlow::Break(value) = visit(&Row(Columns::Sqlite(row)))? {
                        return Ok(Some(value));
                    }
                }
                Ok(None)
            }),
            #[cfg(feature = "postgres")]
            Connection::Postgres(session) => visit_fetched(&session.query(statement, values)?, visit),
        }
    }
}

#[cfg(feature = "postgres")]
fn visit_fetched<B>(
    rows: &[tokio_postgres::Row],
    mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<B>, Error>,
) -> Result<Option<B>, Error> {
    rows.iter()
        .find_map(|row| visit(&Row(Columns::Postgres(row))).map(ControlFlow::break_value).transpose())
        .transpose()
}

fn bind<'c>(
    connection: &'c rusqlite::Connection,
    statement: &str,
    values: &[&dyn ToValue],
) -> Result<CachedStatement<'c>, Error> {
    let mut statement = connection.prepare_cached(statement)?;
    let count = statement.parameter_count();
    if count != values.len() {
        return Err(Error::Value(format!("{} values for {count} parameters", values.len())));
    }
    // SQLite numbers `$n` by first appearance, so the name says which value is meant.
    for slot in 1..=count {
        let value = statement
            .parameter_name(slot)
            .and_then(|name| name.strip_prefix('$')?.parse::<usize>().ok())
            .and_then(|number| values.get(number.checked_sub(1)?))
            .ok_or_else(|| Error::Value(format!("parameters must be $1 to ${count}")))?;
        let value = match value.to_value()? {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(integer),
            Value::Real(real) => ValueRef::Real(real),
            Value::Text(text) => ValueRef::Text(text),
            Value::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(slot, value)?;
    }
    Ok(statement)
}

impl<'a> Row<'a> {
    /// The column at `index`, counted from 0.
    pub fn get<T: FromValue<'a>>(&self, index: usize) -> Result<T, Error> {
        self.decode(index, Some)
    }

    /// The column at `index` as `decode` makes it, where `None` means that the stored value is not valid.
    pub fn decode<S: FromValue<'a>, T>(&self, index: usize, decode: impl FnOnce(S) -> Option<T>) -> Result<T, Error> {
        let value = match self.0 {
            Columns::Sqlite(row) => match row.get_ref(index)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(integer) => Value::Integer(integer),
                ValueRef::Real(real) => Value::Real(real),
                ValueRef::Text(text) => Value::Text(text),
                ValueRef::Blob(bytes) => Value::Bytes(bytes),
            },
            #[cfg(feature = "postgres")]
            Columns::Postgres(row) => row.try_get(index)?,
        };
        S::from_value(value)
            .and_then(decode)
            .ok_or_else(|| Error::Value(format!("column {index} is not a valid {}", type_name::<T>())))
    }
}
