//! Files that only their owner can read, and connections to them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, OpenFlags};

use crate::Error;

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const CACHED_STATEMENTS: usize = 256;

/// Opens `path` for writing without emptying it. If it or its folders are missing, they are made for the owner alone.
pub fn create_private_file(path: &Path) -> Result<File, Error> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    let folder = folder_of(path);
    folders.recursive(true).create(folder).map_err(|cause| Error::file(folder, cause))?;
    private().create(true).truncate(false).open(path).map_err(|cause| Error::file(path, cause))
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn log_of(path: &Path) -> PathBuf {
    [path.as_os_str(), "-wal".as_ref()].join(std::ffi::OsStr::new("")).into()
}

/// Connects to a file that exists. SQLite gives its side files the same permissions.
pub(crate) fn connect(path: &Path) -> Result<Connection, Error> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection =
        Connection::open_with_flags(path, flags).map_err(|cause| Error::file(path, io::Error::other(cause)))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    Ok(connection)
}

pub(crate) fn truncate_log(path: &Path) -> Result<bool, Error> {
    let connection = connect(path)?;
    // It holds the write lock while it waits for readers, so it must give up long before a writer would.
    connection.busy_timeout(BUSY_TIMEOUT / 10)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    // SQLite waits for readers and writers, but not for another checkpoint.
    let started = Instant::now();
    while connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))? {
        if started.elapsed() >= BUSY_TIMEOUT / 10 {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(true)
}

/// Writes one snapshot of `source` to the new file `target`, and syncs it.
pub(crate) fn back_up(source: &Path, target: &Path) -> Result<(), Error> {
    let failed = |cause| Error::file(target, cause);
    // Absolute, so that SQLite cannot take the name for a URI.
    let absolute = std::path::absolute(target).map_err(failed)?;
    let name = absolute.to_str().ok_or_else(|| failed(io::Error::other("the name is not UTF-8")))?;
    let file = private().create_new(true).open(target).map_err(failed)?;
    let copy = || {
        connect(source)?.execute("VACUUM INTO ?1", [name]).map_err(|cause| match Error::from(cause).about(target) {
            Error::Damaged { cause, .. } => Error::damaged(source, cause),
            other => other,
        })?;
        file.sync_all().map_err(failed)?;
        #[cfg(unix)]
        File::open(folder_of(target)).and_then(|folder| folder.sync_all()).map_err(failed)?;
        Ok(())
    };
    // Half a backup must not pass for a whole one.
    copy().inspect_err(|_| drop(std::fs::remove_file(target)))
}
