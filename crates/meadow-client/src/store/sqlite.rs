use std::fmt;
use std::path::{Path, PathBuf};

use hedgerow_store::{Database, Schema, Sql};

use super::cipher::{Cipher, Salt};
use super::{Job, Lock, Record, Records, Store};
use crate::{Error, random};

const FILE: &str = "meadow.db";
const SCHEMA: Schema = Schema {
    application_id: *b"mdwc",
    migrations: &["CREATE TABLE lock (kind TEXT NOT NULL, salt BLOB NOT NULL, proof BLOB NOT NULL);
                   CREATE TABLE records (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)"],
};

/// The default store: `meadow.db` in a folder, owner-only, with every value encrypted. Several processes can share it.
#[derive(Clone)]
pub struct Sqlite {
    database: Database,
    cipher: Cipher,
}

impl Sqlite {
    /// Opens the store in `folder`, and makes both if need be.
    pub async fn open(folder: impl AsRef<Path>, lock: Lock) -> Result<Self, Error> {
        let folder: PathBuf = folder.as_ref().into();
        let database = Database::open(folder.join(FILE), &SCHEMA)?;
        // In a write, so that two first runs agree on one lock.
        let cipher = database.write(move |sql| unlock(sql, &folder, &lock)).await?;
        Ok(Self { database, cipher })
    }

    /// Whether `folder` has a store.
    pub fn exists(folder: impl AsRef<Path>) -> bool {
        folder.as_ref().join(FILE).exists()
    }
}

fn unlock(sql: &Sql<'_>, folder: &Path, lock: &Lock) -> Result<Cipher, Error> {
    let held = sql.first("SELECT kind, salt, proof FROM lock", &[], |row| {
        Ok((row.get::<String>(0)?, row.get::<Salt>(1)?, row.get::<&[u8]>(2)?.to_vec()))
    })?;
    let Some((kind, salt, proof)) = held else {
        let salt: Salt = random()?;
        let cipher = lock.cipher(folder, &salt, true)?;
        sql.execute("INSERT INTO lock VALUES ($1, $2, $3)", &[&lock.kind(), &salt, &&cipher.seal(&salt, &[])?[..]])?;
        return Ok(cipher);
    };
    let cipher = (kind == lock.kind()).then(|| lock.cipher(folder, &salt, false)).transpose()?;
    cipher.filter(|cipher| cipher.open(&salt, &proof).is_some()).ok_or_else(|| lock.refusal(&kind))
}

#[async_trait::async_trait]
impl Store for Sqlite {
    async fn write(&self, job: Job<'static>) -> Result<(), Error> {
        let cipher = self.cipher.clone();
        self.database.write(move |sql| job(&Sealed { sql, cipher: &cipher })).await
    }

    fn read(&self, job: Job<'_>) -> Result<(), Error> {
        self.database.read_blocking(|sql| job(&Sealed { sql, cipher: &self.cipher }))
    }
}

struct Sealed<'a> {
    sql: &'a Sql<'a>,
    cipher: &'a Cipher,
}

impl Records for Sealed<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let query = "SELECT value FROM records WHERE key = $1";
        let found = self.sql.first(query, &[&key], |row| Ok(self.cipher.open(key, row.get(0)?)))?;
        found.map(|value| value.ok_or(Error::Damaged("a record"))).transpose()
    }

    fn put(&self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        let upsert = "INSERT INTO records VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value";
        Ok(self.sql.execute(upsert, &[&key, &&self.cipher.seal(key, value)?[..]]).map(drop)?)
    }

    fn remove(&self, key: &[u8]) -> Result<(), Error> {
        Ok(self.sql.execute("DELETE FROM records WHERE key = $1", &[&key]).map(drop)?)
    }

    fn range(&self, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Record>, Error> {
        // A bound LIMIT would make SQLite compile the statement again for each call.
        let query = "SELECT key, value FROM records WHERE key >= $1 AND key < $2 ORDER BY key";
        let mut found = Vec::new();
        self.sql.scan(query, &[&from, &to], |row| {
            if found.len() == limit {
                return Ok(std::ops::ControlFlow::Break(()));
            }
            let key: &[u8] = row.get(0)?;
            found.push(self.cipher.open(key, row.get(1)?).map(|value| (key.to_vec(), value)));
            Ok(std::ops::ControlFlow::Continue(()))
        })?;
        found.into_iter().collect::<Option<_>>().ok_or(Error::Damaged("a record"))
    }
}

impl From<hedgerow_store::Error> for Error {
    fn from(error: hedgerow_store::Error) -> Self {
        Self::Store(Box::new(error))
    }
}

impl fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sqlite").finish_non_exhaustive()
    }
}
