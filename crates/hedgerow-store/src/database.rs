use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::connection::{Access, Connection, Location};
use crate::sqlite::{DatabaseFile, Session};
use crate::writer::Writer;
use crate::{Error, Schema, Sql, create_private_file, damage, file};

const DEFAULT_CACHE_KIB: u32 = 2_000;

/// An open database. Clones share it; dropping the last one finishes the queued writes and closes the file.
#[derive(Clone, Debug)]
pub struct Database(Arc<Shared>);

/// Keeps a [lease](Database::lease) while it is polled, and ends with the reason if that is lost.
pub type Lease = Pin<Box<dyn Future<Output = Error> + Send>>;

#[derive(Debug)]
struct Shared {
    location: Location,
    idle_readers: Mutex<Vec<Connection>>,
    read_slots: Arc<Semaphore>,
    /// When the server last failed to answer, and how.
    last_outage: Mutex<Option<(Instant, Error)>>,
    writer: Writer,
}

impl Database {
    /// Opens the file at `path`, creating it and its folders if need be, and applies the migrations that it lacks.
    pub fn open(path: impl AsRef<Path>, schema: &Schema) -> Result<Self, Error> {
        Self::open_with_cache(path, schema, DEFAULT_CACHE_KIB)
    }

    /// The same, where each connection may cache this much of the file instead of 2,000 KiB. There is one for
    /// writing, and about one for each core.
    pub fn open_with_cache(path: impl AsRef<Path>, schema: &Schema, cache_kib: u32) -> Result<Self, Error> {
        let path = path.as_ref();
        let path = std::path::absolute(path).map_err(|cause| Error::file(path, cause))?;
        damage::inspect(&path)?;
        // Closing any descriptor of a file drops the process's locks on it, so one in use is left to SQLite.
        if !path.exists() {
            create_private_file(&path)?;
        }
        let mut connection = file::connect(&path)?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Error::file(&path, std::io::ErrorKind::PermissionDenied.into()));
        }
        schema.prepare(&mut connection, &path).map_err(|error| match error.about(&path) {
            Error::Engine(cause) => Error::file(&path, std::io::Error::other(cause)),
            refusal => refusal,
        })?;
        connection.pragma_update(None, "cache_size", -i64::from(cache_kib))?;
        let file = Arc::new(DatabaseFile { path, cache_kib, damage: OnceLock::new() });
        Self::start(Location::File(Arc::clone(&file)), Connection::Sqlite(Box::new(Session::new(connection, file))))
    }

    /// Connects to the PostgreSQL database at `url`, and applies the migrations that it lacks. It needs the
    /// `postgres` feature. With `sslmode=require` it uses TLS and checks the certificate; otherwise it uses none.
    ///
    /// Any number of processes may do so. Their writes take turns, as they do on one file.
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
    pub async fn connect(url: &str, schema: &Schema) -> Result<Self, Error> {
        #[cfg(not(feature = "postgres"))]
        return Err(Error::Unsupported(
            "this build has no PostgreSQL; turn on the `postgres` feature of hedgerow-store",
        ));
        #[cfg(feature = "postgres")]
        {
            let (location, schema) = (Location::Server(Arc::new(crate::postgres::Server::at(url)?)), *schema);
            let prepare = move || {
                let mut connection = location.connect()?;
                crate::postgres::migrate(&mut connection, &schema)?;
                Self::start(location, connection)
            };
            spawn_blocking(prepare).await.map_err(|_| Error::Aborted)?
        }
    }

    fn start(location: Location, writer: Connection) -> Result<Self, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self(Arc::new(Shared {
            idle_readers: Mutex::default(),
            last_outage: Mutex::default(),
            read_slots: Arc::new(Semaphore::new(cores.clamp(2, 16))),
            writer: Writer::start(writer).map_err(|cause| Error::Engine(Arc::new(cause)))?,
            location,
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
        let queued_at = Instant::now();
        let slot = Arc::clone(&self.0.read_slots).acquire_owned().await.map_err(|_| Error::Aborted)?;
        // Those that queued while the server was not answering would each wait as long again.
        if let Some((_, error)) = self.0.last_outage.lock().clone().filter(|&(at, _)| at > queued_at) {
            return Err(error.into());
        }
        let database = self.clone();
        let reading = spawn_blocking(move || {
            let _slot = slot;
            database.read_blocking(job)
        });
        reading.await.map_err(|_| Error::Aborted)?
    }

    /// Like [`read`](Self::read), for a few rows by key. SQLite finds those in less time than changing threads takes.
    pub async fn look_up<T, E>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        if self.path().is_ok() { self.read_blocking(job) } else { self.read(job).await }
    }

    /// Like [`read`](Self::read), on the calling thread. With PostgreSQL that must not be an async one.
    pub fn read_blocking<T, E: From<Error>>(&self, job: impl FnOnce(&Sql<'_>) -> Result<T, E>) -> Result<T, E> {
        let idle = self.0.idle_readers.lock().pop();
        let mut connection = idle.map_or_else(|| self.0.location.connect(), Ok)?;
        connection.begin(Access::Read).inspect_err(|error| {
            if let Error::Unreachable(_) = error {
                *self.0.last_outage.lock() = Some((Instant::now(), error.clone()));
            }
        })?;
        let outcome = job(&Sql(&connection));
        if connection.control("COMMIT").is_ok() {
            self.0.idle_readers.lock().push(connection);
        }
        outcome
    }

    /// Takes the lease with this key, which others see with [`Sql::is_leased`]. PostgreSQL ends it at once if this
    /// process dies, and within 6 s if it freezes or is cut off. By then the holder has been told.
    #[cfg_attr(not(feature = "postgres"), allow(unused_variables))]
    pub async fn lease(&self, key: i64) -> Result<Lease, Error> {
        match &self.0.location {
            Location::File(_) => Err(Error::Unsupported("leases need PostgreSQL")),
            #[cfg(feature = "postgres")]
            Location::Server(server) => Ok(Box::pin(server.lease(key).await?)),
        }
    }

    /// Copies one snapshot to a new file that only its owner can read, while reads and writes go on.
    pub async fn backup(&self, target: impl Into<PathBuf>) -> Result<(), Error> {
        let (source, target) = (self.path()?.to_owned(), target.into());
        spawn_blocking(move || file::back_up(&source, &target)).await.map_err(|_| Error::Aborted)?
    }

    /// Moves the log into the file and empties it, so that deleted or overwritten data is in neither.
    ///
    /// Writes wait meanwhile. It says `false` if a long read kept it from finishing: call it again later.
    pub async fn truncate_log(&self) -> Result<bool, Error> {
        self.require_undamaged()?;
        let path = self.path()?.to_owned();
        spawn_blocking(move || file::truncate_log(&path).map_err(|error| error.about(&path)))
            .await
            .map_err(|_| Error::Aborted)?
    }

    /// Fails once any job has found the file [damaged](Error::Damaged), as every write then does.
    pub fn require_undamaged(&self) -> Result<(), Error> {
        match &self.0.location {
            Location::File(file) => file.require_undamaged(),
            #[cfg(feature = "postgres")]
            Location::Server(_) => Ok(()),
        }
    }

    /// The size of the file and its log in bytes, or 0 for a server. [`Sql::used_bytes`] says how much holds data.
    pub fn size_on_disk(&self) -> u64 {
        let files = self.path().into_iter().flat_map(|path| [path.to_owned(), file::log_of(path)]);
        files.flat_map(std::fs::metadata).map(|file| file.len()).sum()
    }

    fn path(&self) -> Result<&Path, Error> {
        match &self.0.location {
            Location::File(file) => Ok(&file.path),
            #[cfg(feature = "postgres")]
            Location::Server(_) => Err(Error::Unsupported(
                "that is for a database in a file; for PostgreSQL use its own tools, such as pg_dump",
            )),
        }
    }
}
