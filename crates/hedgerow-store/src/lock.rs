use std::fs::{File, TryLockError};
use std::path::Path;

use crate::{Error, create_private_file};

/// Keeps other servers off a data folder, until it is dropped or its process ends.
///
/// ```
/// use hedgerow_store::FolderLock;
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("server.lock");
/// let first = FolderLock::take(&path)?;
/// assert!(first.is_some() && FolderLock::take(&path)?.is_none());
/// drop(first);
/// assert!(FolderLock::take(&path)?.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FolderLock(File);

impl FolderLock {
    /// Locks the file at `path`, which is made if need be. `None` if another has it.
    pub fn take(path: &Path) -> Result<Option<Self>, Error> {
        let file = create_private_file(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::file(path, cause)),
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}
