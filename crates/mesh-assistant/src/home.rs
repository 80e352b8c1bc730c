use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use crate::Error;

/// The folder where an agent keeps who it is and its secrets.
///
/// Each file is readable by its owner alone. A change takes a lock, and replaces the file whole
/// and synced, so readers need no lock and a crash leaves the old version or the new.
#[derive(Debug, Clone)]
pub struct Home {
    dir: PathBuf,
}

/// The content of one JSON file in a home.
pub(crate) trait Document: Default + Serialize + DeserializeOwned {
    const FILE: &str;
    /// Raised when an older release would misread the file, or lose something by rewriting it.
    const FORMAT: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl Home {
    /// `mesh-agent` in the platform's local data folder, if it has one.
    pub fn default_dir() -> Option<PathBuf> {
        Some(dirs::data_local_dir()?.join("mesh-agent"))
    }

    /// Opens a folder, and makes it if need be.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Self, Error> {
        let dir = dir.into();
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&dir).map_err(at(&dir))?;
        Ok(Self { dir })
    }

    /// Where it is.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn read<D: Document>(&self) -> Result<D, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }

        let path = self.dir.join(D::FILE);
        let text = match fs::read_to_string(&path) {
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => return Ok(D::default()),
            text => text.map_err(at(&path))?,
        };
        let text = text.trim_start_matches('\u{feff}');
        // serde's own message may quote a token.
        let damaged = |fault: serde_json::Error| Error::Damaged {
            path: path.clone(),
            line: fault.line(),
            column: fault.column(),
        };
        if serde_json::from_str::<Header>(text).map_err(damaged)?.format > D::FORMAT {
            return Err(Error::TooNew(path));
        }
        serde_json::from_str(text).map_err(damaged)
    }

    /// Changes a document while no other process can. Nothing is written if `change` fails.
    pub(crate) fn update<D: Document, T>(&self, change: impl FnOnce(&mut D) -> Result<T, Error>) -> Result<T, Error> {
        let _lock = self.lock().map_err(at(&self.dir))?;
        let mut content = self.read()?;
        let outcome = change(&mut content)?;
        let path = self.dir.join(D::FILE);
        self.replace(&path, &Versioned { format: D::FORMAT, content }).map_err(at(&path))?;
        Ok(outcome)
    }

    fn lock(&self) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).truncate(false).write(true).open(self.dir.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn replace(&self, path: &Path, content: &impl Serialize) -> io::Result<()> {
        // A temporary file is owner-only from the moment it exists.
        let mut file = NamedTempFile::new_in(&self.dir)?;
        file.write_all((serde_json::to_string_pretty(content)? + "\n").as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        #[cfg(unix)]
        File::open(&self.dir)?.sync_all()?;
        Ok(())
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |fault| Error::File { path: path.to_owned(), fault }
}
