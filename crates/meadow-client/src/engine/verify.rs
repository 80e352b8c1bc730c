//! Checking a page's signatures on other threads, while the events that are done are stored.

use std::collections::HashMap;
use std::sync::mpsc;

use meadow_events::api::ServedEvent;
use meadow_events::{Key, PreparedKey, VerifiedEvent};

use super::Result;

const CHUNK: usize = 64;
const MAX_WORKERS: usize = 4;
/// A key's table takes 130 KiB, and pays for itself only over many signatures.
const USES_BEFORE_TABLE: usize = 16;

/// Hands `take` each event in order, or `None` for one that is not valid.
pub(super) fn in_order(
    events: Vec<ServedEvent>,
    mut take: impl FnMut(Option<VerifiedEvent>) -> Result<()>,
) -> Result<()> {
    if events.len() <= CHUNK {
        return verify(events, &mut HashMap::new()).into_iter().try_for_each(take);
    }
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let (chunks, mut events) = (events.len().div_ceil(CHUNK), events.into_iter());
    let mut shares = vec![Vec::new(); workers];
    for chunk in 0..chunks {
        shares[chunk % workers].push(events.by_ref().take(CHUNK).collect::<Vec<_>>());
    }
    std::thread::scope(|scope| {
        let start = |share: Vec<Vec<ServedEvent>>| {
            let ((done, results), mut keys) = (mpsc::channel(), HashMap::new());
            scope.spawn(move || share.into_iter().all(|chunk| done.send(verify(chunk, &mut keys)).is_ok()));
            results
        };
        let results: Vec<_> = shares.into_iter().map(start).collect();
        (0..chunks).map_while(|chunk| results[chunk % workers].recv().ok()).flatten().try_for_each(&mut take)
    })
}

fn verify(
    events: Vec<ServedEvent>,
    keys: &mut HashMap<Key, (usize, Option<PreparedKey>)>,
) -> Vec<Option<VerifiedEvent>> {
    let check = |served: ServedEvent| {
        let event = served.event.ok()?;
        let key = event.event().signing_key();
        let (uses, prepared) = keys.entry(key).or_insert_with(|| (0, key.decode()));
        *uses += 1;
        if *uses == USES_BEFORE_TABLE {
            *prepared = prepared.as_ref().map(PreparedKey::with_table);
        }
        event.verify_with(|_| prepared.as_ref()).ok()
    };
    events.into_iter().map(check).collect()
}
