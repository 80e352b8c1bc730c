use std::fs;

use hedgerow_store::rusqlite::Connection;
use hedgerow_store::{Database, Error, Schema};

use crate::{SCHEMA, insert, numbers, open};

const NEXT: Schema = Schema { migrations: &[SCHEMA.migrations[0], "INSERT INTO numbers VALUES (2)"], ..SCHEMA };

#[tokio::test]
async fn a_migration_runs_once_and_a_failing_one_leaves_nothing() {
    const BROKEN: Schema = Schema { migrations: &[NEXT.migrations[0], NEXT.migrations[1], "nonsense"], ..SCHEMA };
    let (database, folder) = open();
    let path = folder.path().join("test.db");
    insert(&database, 1).await.unwrap();
    let error = Database::open(&path, &BROKEN).unwrap_err().to_string();
    assert!(error.contains("test.db") && error.contains("nonsense"), "{error}");
    assert_eq!(numbers(&database).await, [1]);
    for _ in 0..2 {
        assert_eq!(numbers(&Database::open(&path, &NEXT).unwrap()).await, [1, 2]);
    }
}

#[test]
fn newer_and_foreign_files_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    // Copied while open, as a crash would leave it: its tables are still in the log.
    let running = Database::open(path("running"), &NEXT).unwrap();
    fs::copy(path("running"), path("newer")).unwrap();
    fs::copy(path("running-wal"), path("newer-wal")).unwrap();
    drop(running);
    Database::open(path("sibling"), &Schema { application_id: *b"else", ..SCHEMA }).unwrap();
    Connection::open(path("plain")).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
    fs::write(path("text"), "a shopping list\n".repeat(20)).unwrap();

    for name in ["newer", "sibling", "plain", "text"] {
        let before = fs::read(path(name)).unwrap();
        match Database::open(path(name), &SCHEMA).unwrap_err() {
            Error::Newer { found: 2, known: 1, .. } => assert_eq!(name, "newer"),
            Error::Foreign { .. } => assert_ne!(name, "newer"),
            other => panic!("{name}: {other}"),
        }
        assert!(fs::read(path(name)).unwrap() == before, "{name} changed");
    }
}

#[tokio::test]
async fn a_backup_is_whole_and_overwrites_nothing() {
    let (database, folder) = open();
    let copy = folder.path().join("copy.db");
    insert(&database, 1).await.unwrap();
    database.backup(&copy).await.unwrap();
    insert(&database, 2).await.unwrap();
    assert!(matches!(database.backup(&copy).await, Err(Error::File { .. })));
    assert_eq!(numbers(&Database::open(&copy, &SCHEMA).unwrap()).await, [1]);
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_any_file() {
    use std::os::unix::fs::PermissionsExt;

    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new");
    let database = Database::open(folder.join("test.db"), &SCHEMA).unwrap();
    database.backup(folder.join("copy.db")).await.unwrap();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let modes: Vec<_> = fs::read_dir(&folder).unwrap().map(|file| mode(file.unwrap().path())).collect();
    assert_eq!((mode(folder), modes), (0o700, vec![0o600; 4]));
}

#[tokio::test]
async fn deleting_frees_the_space_and_wipes_the_bytes() {
    let (database, folder) = open();
    let used_after = async |statement: &'static str| {
        let job = database.write(|sql| sql.execute(statement, &[]).and_then(|_| sql.used_bytes()));
        job.await.unwrap()
    };
    let empty = used_after("CREATE TABLE notes (body TEXT)").await;
    let full = used_after("INSERT INTO notes VALUES (replace(hex(zeroblob(20000)), '00', 'gossip'))").await;
    assert!(full > empty + 110_000 && database.size_on_disk() >= full);
    assert_eq!(used_after("DELETE FROM notes").await, empty);

    drop(database);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(!String::from_utf8_lossy(&fs::read(folder.path().join("test.db")).unwrap()).contains("gossip"));
}
