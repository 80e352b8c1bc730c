//! The same promises on PostgreSQL. `HEDGEROW_TEST_POSTGRES` is a server's URL without a database.

use std::ops::ControlFlow;

use hedgerow_store::{Database, Error, Schema, UserText};

use crate::{SCHEMA, insert, numbers, writes};

/// The URL of a new, empty database.
async fn fresh(name: &str) -> String {
    let server = std::env::var("HEDGEROW_TEST_POSTGRES").unwrap();
    let (client, driver) = tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    let name = format!("{name}_{}", std::process::id());
    client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{server}/{name}")
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_job_that_fails_or_panics_undoes_only_itself() {
    for (fault, name) in writes::FAULTS.into_iter().zip(["fails", "panics"]) {
        writes::only_the_faulty_job_is_undone(&Database::connect(&fresh(name).await, &SCHEMA).await.unwrap(), fault)
            .await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writers_in_two_processes_take_turns_and_scans_see_all() {
    let url = fresh("turns").await;
    let count_up = async || {
        let database = Database::connect(&url, &SCHEMA).await.unwrap();
        for _ in 0..100 {
            let next = |sql: &hedgerow_store::Sql<'_>| {
                let count = sql.first("SELECT count(*) FROM numbers", &[], |row| row.get::<i64>(0))?;
                sql.execute("INSERT INTO numbers VALUES ($1)", &[&count])
            };
            database.write(next).await.unwrap();
        }
        database
    };
    let (database, _) = tokio::join!(count_up(), count_up());
    assert_eq!(numbers(&database).await, Vec::from_iter(0..200));
    let found = database.read(|sql| {
        let find = |wanted| {
            sql.scan("SELECT n FROM numbers ORDER BY n", &[], |row| {
                Ok(if row.get::<i64>(0)? == wanted { ControlFlow::Break(wanted) } else { ControlFlow::Continue(()) })
            })
        };
        Ok::<_, Error>([find(199)?, find(200)?])
    });
    assert_eq!(found.await.unwrap(), [Some(199), None]);
    assert!(database.read(|sql| sql.execute("DELETE FROM numbers", &[])).await.is_err());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_copy_keeps_every_value_and_other_schemas_are_refused() {
    const WIDE: Schema = Schema {
        application_id: *b"test",
        migrations: &[
            SCHEMA.migrations[0],
            "CREATE TABLE wide (n INTEGER PRIMARY KEY, text BYTEA, real DOUBLE PRECISION)",
        ],
    };
    let (url, folder) = (fresh("copy").await, tempfile::tempdir().unwrap());
    let file = Database::open(folder.path().join("test.db"), &WIDE).unwrap();
    file.write(|sql| {
        sql.execute("INSERT INTO wide VALUES ($1, $2, $3)", &[&i64::MAX, &UserText("a\0b"), &None::<f64>])
    })
    .await
    .unwrap();
    let server = Database::connect(&url, &WIDE).await.unwrap();
    server.copy_from(file, |_| Ok::<_, Error>(()), |_| {}).await.unwrap();
    let row =
        server.read(|sql| sql.first("SELECT * FROM wide", &[], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))));
    assert_eq!(row.await.unwrap(), Some((i64::MAX, "a\0b".to_owned(), None::<f64>)));

    assert!(matches!(Database::connect(&url, &SCHEMA).await, Err(Error::Newer { found: 2, known: 1, .. })));
    assert!(matches!(
        Database::connect(&url, &Schema { application_id: *b"else", ..WIDE }).await,
        Err(Error::Foreign { .. })
    ));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn cut_connections_come_back_and_a_lease_says_that_it_is_lost() {
    let url = fresh("cut").await;
    let database = Database::connect(&url, &SCHEMA).await.unwrap();
    let lease = database.lease(7).await.unwrap();
    let leased = async || database.read(|sql| Ok::<_, Error>([sql.is_leased(7)?, sql.is_leased(8)?])).await.unwrap();
    assert_eq!(leased().await, [true, false]);

    let (client, driver) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    let cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    client.batch_execute(cut).await.unwrap();
    assert!(matches!(lease.await, Error::Unreachable(_)));
    assert_eq!((insert(&database, 1).await.unwrap(), leased().await), (1, [false, false]));
}
