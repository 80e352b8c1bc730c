//! Damage that SQLite would pass over in silence, and then make permanent.
//!
//! It takes a bad frame for the end of its log, an empty file for a new one, and missing bytes for zeros. The log's
//! layout is in section 4 of <https://sqlite.org/fileformat2.html>.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;

use crate::{Error, file};

const SMALLEST_PAGE: u64 = 512;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
/// Its last bit is set if the checksums read big-endian words.
const LOG_MAGIC: u32 = 0x377f_0682;

/// Looks at the files of the database at `path` before SQLite does.
pub(crate) fn inspect(path: &Path) -> Result<(), Error> {
    let log = file::log_of(path);
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    match (size(path), size(&log)) {
        (bytes, 0) if bytes % SMALLEST_PAGE != 0 && is_sqlite(path) => Err(Error::damaged(path, "it is cut short")),
        (_, 0) => Ok(()),
        (0, _) if size(path) == 0 => Err(Error::damaged(path, "it is empty or missing, and its log is not")),
        _ => {
            let look = || match File::open(&log).and_then(|log| first_harm(BufReader::new(log))) {
                Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => Ok(None),
                found => found.map_err(|cause| Error::file(&log, cause)),
            };
            match look()? {
                // Another process that is writing can overtake one look, and not two at the same place.
                Some(at) if look()? == Some(at) => {
                    Err(Error::damaged(&log, format!("the commits from byte {at} on fail their checksums")))
                }
                _ => Ok(()),
            }
        }
    }
}

/// Closing a file drops the process's locks on it, but no connection has one that is cut short.
fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; 6];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"SQLite"
}

/// The offset of the first bad part that was once synced. A log without one is read until that fails at its end.
fn first_harm(mut log: impl Read) -> io::Result<Option<usize>> {
    let mut header = [0; LOG_HEADER];
    log.read_exact(&mut header)?;
    let word = |bytes: &[u8], index: usize| u32::from_be_bytes(bytes.as_chunks().0[index]);
    let (magic, page_size) = (word(&header, 0), word(&header, 2) as usize);
    let big_endian = magic & 1 == 1;
    let mut sum = [word(&header, 6), word(&header, 7)];
    if magic & !1 != LOG_MAGIC || page_size > 1 << 16 || checksum([0, 0], &header[..24], big_endian) != sum {
        // The header is synced before any frame is written.
        return log.read_exact(&mut [0]).map(|()| Some(0));
    }

    let mut frame = vec![0; FRAME_HEADER + page_size];
    let (mut at, mut first_bad, mut commits_since_bad) = (LOG_HEADER, None, 0);
    // A power cut can tear the last commit. But one that another follows was synced, and answered.
    while commits_since_bad < 2 {
        log.read_exact(&mut frame)?;
        let stored = [word(&frame, 4), word(&frame, 5)];
        // Frames with other salts are left from before the log was last emptied.
        let is_good = frame[8..16] == header[16..24]
            && checksum(checksum(sum, &frame[..8], big_endian), &frame[FRAME_HEADER..], big_endian) == stored;
        if !is_good {
            (first_bad, commits_since_bad) = (first_bad.or(Some(at)), 0);
        } else if first_bad.is_some() && word(&frame, 1) != 0 {
            commits_since_bad += 1;
        }
        (at, sum) = (at + frame.len(), stored);
    }
    Ok(first_bad)
}

fn checksum(mut sum: [u32; 2], bytes: &[u8], big_endian: bool) -> [u32; 2] {
    let read = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    for &[first, second] in bytes.as_chunks().0.as_chunks().0 {
        sum[0] = sum[0].wrapping_add(read(first)).wrapping_add(sum[1]);
        sum[1] = sum[1].wrapping_add(read(second)).wrapping_add(sum[0]);
    }
    sum
}
