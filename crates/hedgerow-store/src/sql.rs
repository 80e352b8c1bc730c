use std::any::type_name;
use std::ops::ControlFlow;

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};

use crate::{Error, FromValue, ToValue, Value};

/// Runs statements inside one job's transaction. Statements are prepared once and cached.
#[derive(Debug)]
pub struct Sql<'a>(pub(crate) &'a Connection);

/// One row of a result.
#[derive(Debug)]
pub struct Row<'a>(&'a rusqlite::Row<'a>);

impl Sql<'_> {
    /// Runs a statement that returns no rows, and says how many it changed.
    pub fn execute(&self, statement: &str, values: &[&dyn ToValue]) -> Result<usize, Error> {
        Ok(self.bind(statement, values)?.raw_execute()?)
    }

    /// Reads the first row, if there is one.
    pub fn first<T>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        read: impl FnOnce(&Row<'_>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let mut statement = self.bind(statement, values)?;
        let mut rows = statement.raw_query();
        rows.next()?.map(|row| read(&Row(row))).transpose()
    }

    /// Reads every row.
    pub fn all<T>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        mut read: impl FnMut(&Row<'_>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        self.scan(statement, values, |row| {
            all.push(read(row)?);
            Ok(ControlFlow::<()>::Continue(()))
        })?;
        Ok(all)
    }

    /// Visits rows without keeping them, until `visit` breaks. Returns what it broke with.
    pub fn scan<B>(
        &self,
        statement: &str,
        values: &[&dyn ToValue],
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<B>, Error>,
    ) -> Result<Option<B>, Error> {
        let mut statement = self.bind(statement, values)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            if let ControlFlow::Break(value) = visit(&Row(row))? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The bytes that hold data, this transaction's included. Unlike the file's size, it falls when rows are deleted.
    pub fn used_bytes(&self) -> Result<u64, Error> {
        let pragma = |name| Ok::<u64, Error>(self.first(name, &[], |row| row.get(0))?.unwrap_or(0));
        Ok((pragma("PRAGMA page_count")? - pragma("PRAGMA freelist_count")?) * pragma("PRAGMA page_size")?)
    }

    /// The connection itself, for programs that use only SQLite. Leave transactions to the [`Database`](crate::Database).
    pub fn sqlite(&self) -> &Connection {
        self.0
    }

    fn bind(&self, statement: &str, values: &[&dyn ToValue]) -> Result<CachedStatement<'_>, Error> {
        let mut statement = self.0.prepare_cached(statement)?;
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
}

impl<'a> Row<'a> {
    /// The column at `index`, counted from 0.
    pub fn get<T: FromValue<'a>>(&self, index: usize) -> Result<T, Error> {
        self.decode(index, Some)
    }

    /// The column at `index` as `decode` makes it, where `None` means that the stored value is not valid.
    pub fn decode<S: FromValue<'a>, T>(&self, index: usize, decode: impl FnOnce(S) -> Option<T>) -> Result<T, Error> {
        let value = match self.0.get_ref(index)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(integer) => Value::Integer(integer),
            ValueRef::Real(real) => Value::Real(real),
            ValueRef::Text(text) => Value::Text(text),
            ValueRef::Blob(bytes) => Value::Bytes(bytes),
        };
        S::from_value(value)
            .and_then(decode)
            .ok_or_else(|| Error::Value(format!("column {index} is not a valid {}", type_name::<T>())))
    }
}
