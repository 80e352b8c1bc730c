use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::writer::Writer;
use crate::{Error, Schema, Sql, create_private_file, file};

/// An open database. Clones share it; dropping the last one finishes the queued writes and closes the file.
#[derive(Clone, Debug)]
pub struct Database(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    idle_readers: Mutex<Vec<Connection>>,
    read_slots: Arc<Semaphore>,
    writer: Writer,
}

impl Database {
    /// Opens the file at `path`, creating it and its folders if need be, and applies the migrations that it lacks.
    pub fn open(path: impl AsRef<Path>, schema: &Schema) -> Result<Self, Error> {
        let path = path.as_ref();
        let path = std::path::absolute(path).map_err(|cause| Error::file(path, cause))?;
        // Closing any descriptor of a file drops the process's locks on it, so one in use is left to SQLite.
        if !path.exists() {
            create_private_file(&path)?;
        }
        let mut connection = file::connect(&path)?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Error::file(&path, std::io::ErrorKind::PermissionDenied.into()));
        }
        schema.prepare(&mut connection, &path).map_err(|error| match error {
            // SQLite's own messages do not name the file.
            Error::Engine(cause) => Error::file(&path, std::io::Error::other(cause)),
            refusal => refusal,
        })?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self(Arc::new(Shared {
            idle_readers: Mutex::default(),
            read_slots: Arc::new(Semaphore::new(cores.clamp(2, 16))),
            writer: Writer::start(connection).map_err(|cause| Error::file(&path, cause))?,
            path,
        })))
    }

    /// Runs `job` in a transaction, and answers once that is synced to disk.
    ///
    /// If the job fails, nothing of it is kept. Jobs run one at a time, in the order they were queued, and a queued
    /// job runs even if this future is dropped. A commit can fail after its job succeeded, so change memory only
    /// once this returns.
    pub async fn write<T, E>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.0.writer.write(job).await
    }

    /// Runs `job` off the async threads, on a snapshot that has every write answered so far.
    pub async fn read<T, E>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let slot = Arc::clone(&self.0.read_slots).acquire_owned().await.map_err(|_| Error::Aborted)?;
        let database = self.clone();
        let reading = spawn_blocking(move || {
            let _slot = slot;
            database.read_blocking(job)
        });
        reading.await.map_err(|_| Error::Aborted)?
    }

    /// Like [`read`](Self::read), on the calling thread. For a look-up by key, which costs less than changing threads.
    pub fn read_blocking<T, E: From<Error>>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E>) -> Result<T, E> {
        let idle = self.0.idle_readers.lock().pop();
        let connection = idle.map_or_else(|| self.connect_reader(), Ok)?;
        let sql = Sql(&connection);
        sql.execute("BEGIN", &[])?;
        let outcome = job(&sql);
        if sql.execute("COMMIT", &[]).is_ok() {
            self.0.idle_readers.lock().push(connection);
        }
        outcome
    }

    /// Copies one snapshot to a new file that only its owner can read, while reads and writes go on.
    pub async fn backup(&self, target: impl Into<PathBuf>) -> Result<(), Error> {
        let (source, target) = (self.0.path.clone(), target.into());
        spawn_blocking(move || file::back_up(&source, &target)).await.map_err(|_| Error::Aborted)?
    }

    /// Moves the log into the file and empties it, so that deleted or overwritten data is in neither.
    ///
    /// Writes wait meanwhile. It says `false` if a long read kept it from finishing: call it again later.
    pub async fn truncate_log(&self) -> Result<bool, Error> {
        let path = self.0.path.clone();
        spawn_blocking(move || file::truncate_log(&path)).await.map_err(|_| Error::Aborted)?
    }

    /// The size of the file and its log, in bytes. [`Sql::used_bytes`] says how much of it holds data.
    pub fn size_on_disk(&self) -> u64 {
        let mut log = self.0.path.clone().into_os_string();
        log.push("-wal");
        [self.0.path.as_os_str(), &log].into_iter().flat_map(std::fs::metadata).map(|file| file.len()).sum()
    }

    fn connect_reader(&self) -> Result<Connection, Error> {
        let connection = file::connect(&self.0.path)?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        Ok(connection)
    }
}
