use std::io::{self, Write};
use std::path::Path;
use std::{fmt, fs};

use zeroize::Zeroizing;

use super::cipher::{Cipher, Salt};
use crate::{Error, random};

const KEY_FILE: &str = "meadow.key";

/// What a [`Sqlite`](crate::Sqlite) store is encrypted under. It is fixed when the store is made; to change it,
/// restore a backup into a new one.
#[derive(Clone, Default)]
pub enum Lock {
    /// A random key in `meadow.key`, beside the database. It protects a copy of the database alone.
    #[default]
    KeyFile,
    /// A passphrase.
    Passphrase(Zeroizing<String>),
    /// A uniformly random key that you keep, say in the system's keychain.
    Key(Zeroizing<[u8; 32]>),
}

impl Lock {
    /// A passphrase.
    pub fn passphrase(passphrase: impl Into<String>) -> Self {
        Self::Passphrase(Zeroizing::new(passphrase.into()))
    }

    /// A key that you keep.
    pub fn key(key: [u8; 32]) -> Self {
        Self::Key(Zeroizing::new(key))
    }

    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::KeyFile => "key_file",
            Self::Passphrase(_) => "passphrase",
            Self::Key(_) => "key",
        }
    }

    /// Why a store that was made with the lock `kind` does not open.
    pub(super) fn refusal(&self, kind: &str) -> Error {
        Error::Locked(match (kind, kind == self.kind()) {
            ("passphrase", true) => "the passphrase is wrong; nothing was changed",
            ("passphrase", false) => "this store needs its passphrase",
            ("key_file", true) => "meadow.key is not this store's key; nothing was changed",
            ("key_file", false) => "this store was made with a key file, so it takes no passphrase or key",
            (_, true) => "the key is wrong; nothing was changed",
            (_, false) => "this store needs the key that it was made with",
        })
    }

    pub(super) fn cipher(&self, folder: &Path, salt: &Salt, is_new: bool) -> Result<Cipher, Error> {
        match self {
            Self::Key(key) => Ok(Cipher::new(key)),
            Self::Passphrase(passphrase) => Cipher::from_passphrase(passphrase, salt),
            Self::KeyFile => {
                let path = folder.join(KEY_FILE);
                let failed = |fault| Error::File { path: path.clone(), fault };
                if is_new && !path.exists() {
                    create_whole(&path, folder, &*Zeroizing::new(random::<32>()?)).map_err(failed)?;
                }
                let key = Zeroizing::new(fs::read(&path).map_err(failed)?);
                Ok(Cipher::new(key.as_slice().try_into().map_err(|_| self.refusal(self.kind()))?))
            }
        }
    }
}

/// Makes an owner-only file that is never seen half written.
fn create_whole(path: &Path, folder: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lock({})", self.kind())
    }
}
