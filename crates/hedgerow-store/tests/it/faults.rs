//! Damaged files and a full disk.

use std::fs;
use std::path::{Path, PathBuf};

use hedgerow_store::{Database, Error};
use tempfile::TempDir;

use crate::{SCHEMA, insert, numbers, open};

const PAGE: usize = 4096;
/// A page of the log with its header. Each insert here is one.
const FRAME: usize = PAGE + 24;

/// The files of a database that crashed with the numbers 0 to 9, as `harm` leaves the file and its log.
async fn crashed(harm: impl FnOnce(&mut Vec<u8>, &mut Vec<u8>)) -> (PathBuf, TempDir) {
    let (database, folder) = open();
    for n in 0..10 {
        insert(&database, n).await.unwrap();
    }
    let [mut file, mut log] = ["test.db", "test.db-wal"].map(|name| fs::read(folder.path().join(name)).unwrap());
    harm(&mut file, &mut log);
    fs::write(folder.path().join("copy.db"), file).unwrap();
    fs::write(folder.path().join("copy.db-wal"), log).unwrap();
    (folder.path().join("copy.db"), folder)
}

fn assert_refused_untouched(path: &Path, named: &str) {
    let files = || ["db", "db-wal"].map(|ending| fs::read(path.with_extension(ending)).unwrap_or_default());
    let before = files();
    let error = Database::open(path, &SCHEMA).unwrap_err();
    assert!(matches!(&error, Error::Damaged { path, .. } if path.ends_with(named)), "{error}");
    assert!(files() == before, "{error}");
}

#[tokio::test]
async fn a_log_that_would_lose_answered_commits_is_refused() {
    for at in [0, 9, 20, 30, 32, 40, 50, 100, 32 + 5 * FRAME, 32 + 7 * FRAME - 1] {
        assert_refused_untouched(&crashed(|_, log| log[at] ^= 1).await.0, "copy.db-wal");
    }
    assert_refused_untouched(&crashed(|file, _| file.clear()).await.0, "copy.db");
}

#[tokio::test]
async fn a_log_whose_last_commit_was_torn_gives_the_rest() {
    let harms: [fn(&mut Vec<u8>); 3] = [
        |log| log.truncate(log.len() - 1),
        |log| *log.last_mut().unwrap() ^= 1,
        |log| drop(log.splice(log.len() - FRAME.., [7; 3 * FRAME])),
    ];
    for harm in harms {
        let (path, _folder) = crashed(|_, log| harm(log)).await;
        assert_eq!(numbers(&Database::open(path, &SCHEMA).unwrap()).await, Vec::from_iter(0..9));
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for missing in [1, PAGE] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("test.db");
        drop(Database::open(&path, &SCHEMA).unwrap());
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() - missing]).unwrap();
        assert_refused_untouched(&path, "test.db");
    }
}

#[tokio::test]
async fn nothing_is_written_once_a_read_has_met_damage() {
    let (database, folder) = open();
    let path = folder.path().join("test.db");
    database.write(|sql| sql.execute("CREATE TABLE last (n BIGINT)", &[])).await.unwrap();
    insert(&database, 1).await.unwrap();
    drop(database);
    let mut bytes = fs::read(&path).unwrap();
    bytes.last_chunk_mut::<PAGE>().unwrap().fill(0);
    fs::write(&path, &bytes).unwrap();

    let database = Database::open(&path, &SCHEMA).unwrap();
    assert!(database.require_undamaged().is_ok());
    let error = database.read(|sql| sql.first("SELECT n FROM last", &[], |_| Ok(()))).await.unwrap_err();
    assert!(error.to_string().contains("test.db is damaged"), "{error}");
    assert!(matches!(insert(&database, 2).await, Err(Error::Damaged { .. })));
    assert!(database.require_undamaged().is_err() && database.truncate_log().await.is_err());
    assert_eq!(numbers(&database).await, [1]);
    drop(database);
    assert!(fs::read(&path).unwrap() == bytes);
}

#[tokio::test]
async fn a_full_disk_is_told_as_such_and_passes() {
    let (database, _folder) = open();
    let allow = async |pragma: &'static str| database.write(|sql| sql.first(pragma, &[], |_| Ok(()))).await.unwrap();
    let grow = || database.write(|sql| sql.execute("INSERT INTO numbers VALUES (zeroblob(99999))", &[]));
    allow("PRAGMA max_page_count = 1").await;
    let error = grow().await.unwrap_err();
    assert!(error.to_string().ends_with("test.db: the disk is full"), "{error}");
    allow("PRAGMA max_page_count = 1000").await;
    grow().await.unwrap();
}
