use std::io::{self, Write};
use std::path::Path;

use meadow_client::{Client, Sqlite};
use tempfile::NamedTempFile;

use super::{Meadow, Settings};
use crate::{Assistant, Error};

impl Meadow {
    /// Writes the agent's keys and history to a new file, encrypted under `passphrase`.
    pub async fn back_up(&self, file: &Path, passphrase: &str) -> Result<(), Error> {
        self.client.profile()?.ok_or(meadow_client::Error::NotRegistered)?;
        let backup = self.client.backup(passphrase).await?;
        create_whole(file, &backup).map_err(|fault| Error::File { path: file.into(), fault })
    }
}

impl Assistant {
    /// Restores a backup into this home, which must have no registered Meadow agent.
    pub async fn restore_meadow(&self, file: &Path, passphrase: &str, settings: Settings) -> Result<Meadow, Error> {
        let backup = std::fs::read(file).map_err(|fault| Error::File { path: file.into(), fault })?;
        settings.node.as_deref().map(meadow_client::Http::new).transpose()?;
        Client::restore(backup, passphrase, Sqlite::open(self.meadow_dir(), settings.lock.clone())).await?;
        let meadow = self.meadow(settings).await?;
        meadow.remember_node().map(|()| meadow)
    }
}

/// Half a backup must not pass for a whole one, and an older one must not be lost.
fn create_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(())
}
