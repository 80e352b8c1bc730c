//! The database on real files.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it too")]

mod faults;
mod files;
#[cfg(feature = "postgres")]
mod postgres;
mod values;
mod writes;

use hedgerow_store::{Database, Schema};
use tempfile::TempDir;

const SCHEMA: Schema =
    Schema { application_id: *b"test", migrations: &["CREATE TABLE numbers (n BIGINT PRIMARY KEY)"] };

fn open() -> (Database, TempDir) {
    let folder = TempDir::new().unwrap();
    (Database::open(folder.path().join("test.db"), &SCHEMA).unwrap(), folder)
}

async fn insert(database: &Database, n: i64) -> Result<usize, hedgerow_store::Error> {
    database.write(move |sql| sql.execute("INSERT INTO numbers (n) VALUES ($1)", &[&n])).await
}

async fn numbers(database: &Database) -> Vec<i64> {
    database.read(|sql| sql.all("SELECT n FROM numbers ORDER BY n", &[], |row| row.get(0))).await.unwrap()
}
