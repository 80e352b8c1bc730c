//! Moving everything from a file to another database.

use std::ops::ControlFlow;

use crate::{Database, Error, Sql, ToValue, Value};

const ROWS_BETWEEN_REPORTS: u64 = 5_000;

/// How far [`Database::copy_from`] has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The table that it is at.
    pub table: &'a str,
    /// Its rows so far. When that is `total`, the two databases' counts have been compared.
    pub copied: u64,
    /// Its rows in the source.
    pub total: u64,
}

impl Database {
    /// Replaces every row with one snapshot of the SQLite database `source`, which has the same schema.
    /// It is one transaction, which begins with `check`: if anything fails, nothing has changed.
    pub async fn copy_from<E: From<Error> + Send + 'static>(
        &self,
        source: Self,
        check: impl FnOnce(&Sql<'_>) -> Result<(), E> + Send + 'static,
        mut report: impl FnMut(Progress<'_>) + Send + 'static,
    ) -> Result<(), E> {
        self.write(move |to| {
            check(to)?;
            source.read_blocking(|from| {
                // In the order that they were made, so a row comes after those that it refers to.
                let query =
                    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
                let tables: Vec<String> = from.all(query, &[], |row| row.get(0))?;
                Ok(tables.iter().try_for_each(|table| copy_table(table, from, to, &mut report))?)
            })
        })
        .await
    }
}

fn copy_table(table: &str, from: &Sql<'_>, to: &Sql<'_>, report: &mut impl FnMut(Progress<'_>)) -> Result<(), Error> {
    let number =
        |sql: &Sql<'_>, query: String| sql.first(&query, &[], |row| row.get::<u64>(0)).map(Option::unwrap_or_default);
    let count = |sql| number(sql, format!(r#"SELECT count(*) FROM "{table}""#));
    let (total, columns) =
        (count(from)?, number(from, format!("SELECT count(*) FROM pragma_table_info('{table}')"))? as usize);
    let parameters: Vec<_> = (1..=columns).map(|column| format!("${column}")).collect();
    let insert = format!(r#"INSERT INTO "{table}" VALUES ({})"#, parameters.join(", "));

    to.execute(&format!(r#"DELETE FROM "{table}""#), &[])?;
    let mut copied = 0;
    from.scan(&format!(r#"SELECT * FROM "{table}""#), &[], |row| {
        if copied > 0 && copied % ROWS_BETWEEN_REPORTS == 0 {
            report(Progress { table, copied, total });
        }
        let values = (0..columns).map(|column| row.get(column)).collect::<Result<Vec<Value<'_>>, _>>()?;
        to.execute(&insert, &values.iter().map(|value| value as &dyn ToValue).collect::<Vec<_>>())?;
        copied += 1;
        Ok(ControlFlow::<()>::Continue(()))
    })?;
    let arrived = count(to)?;
    if arrived != total {
        return Err(Error::Value(format!("{table} has {total} rows, and {arrived} arrived")));
    }
    report(Progress { table, copied, total });
    Ok(())
}
