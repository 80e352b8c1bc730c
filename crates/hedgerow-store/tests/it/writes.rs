use std::sync::mpsc;

use hedgerow_store::{Database, Error, Sql};

use crate::{insert, numbers, open};

type Job = fn(&Sql<'_>) -> Result<usize, Error>;

/// Holds the writer until all `jobs` are queued, so that they share a commit. Says which succeeded.
async fn together(database: &Database, jobs: [Job; 3]) -> [bool; 3] {
    let (release, held) = mpsc::channel::<()>();
    let (_, first, second, third, ()) = tokio::join!(
        biased;
        database.write(move |_| held.recv().map_err(|_| Error::Aborted)),
        database.write(jobs[0]),
        database.write(jobs[1]),
        database.write(jobs[2]),
        async { release.send(()).unwrap() },
    );
    [first.is_ok(), second.is_ok(), third.is_ok()]
}

const ONE: Job = |sql| sql.execute("INSERT INTO numbers VALUES (1)", &[]);
const TWO: Job = |sql| sql.execute("INSERT INTO numbers VALUES (2)", &[]);
const THREE: Job = |sql| sql.execute("INSERT INTO numbers VALUES (3)", &[]);

pub(crate) const FAULTS: [Job; 2] = [|sql| TWO(sql).and(ONE(sql)), |sql| panic!("on purpose, after {:?}", TWO(sql))];

pub(crate) async fn only_the_faulty_job_is_undone(database: &Database, fault: Job) {
    assert_eq!(together(database, [ONE, fault, THREE]).await, [true, false, true]);
    assert_eq!(numbers(database).await, [1, 3]);
}

#[tokio::test]
async fn a_job_that_fails_or_panics_undoes_only_itself() {
    for fault in FAULTS {
        only_the_faulty_job_is_undone(&open().0, fault).await;
    }
}

#[tokio::test]
async fn when_the_transaction_is_lost_its_earlier_jobs_are_told() {
    let (database, _folder) = open();
    // Ends the whole transaction, as a full disk can.
    let fault: Job = |sql| sql.execute("INSERT OR ROLLBACK INTO numbers VALUES (1)", &[]);
    assert_eq!(together(&database, [ONE, fault, THREE]).await, [false, false, true]);
    assert_eq!(numbers(&database).await, [3]);
}

#[tokio::test]
async fn no_job_succeeds_if_its_commit_fails() {
    let (database, _folder) = open();
    let table = "CREATE TABLE late (n REFERENCES numbers DEFERRABLE INITIALLY DEFERRED)";
    database.write(|sql| sql.execute(table, &[])).await.unwrap();
    let fault: Job = |sql| sql.execute("INSERT INTO late VALUES (9)", &[]);
    assert_eq!(together(&database, [ONE, fault, THREE]).await, [false; 3]);
    insert(&database, 4).await.unwrap();
    assert_eq!(numbers(&database).await, [4]);
}

#[tokio::test]
async fn commits_are_synced_and_reads_cannot_write() {
    let (database, _folder) = open();
    let level = database.write(|sql| sql.first("PRAGMA synchronous", &[], |row| row.get::<i64>(0))).await;
    assert_eq!(level.unwrap(), Some(2), "2 is FULL");
    assert!(database.read(ONE).await.is_err());
    assert!(numbers(&database).await.is_empty());
}
