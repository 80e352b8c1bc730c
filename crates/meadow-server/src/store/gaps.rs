//! Which missing content to ask a peer for, and when to ask again.

use meadow_events::{ContentDigest, Event, EventId, Text};

use super::{View, Writing, content, decoded, find_event};
use crate::Error;

const FIRST_WAIT_MS: u64 = 60_000;
const LONGEST_WAIT_MS: u64 = 6 * 3_600_000;

impl View<'_> {
    /// The gaps that are due, those never asked for first. Those last asked of `unless_asked` are left for others.
    pub(crate) fn due_gaps(
        &self,
        now: u64,
        unless_asked: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(EventId, ContentDigest)>, Error> {
        let query = "SELECT json FROM gaps JOIN events ON key = event WHERE due_at <= $1 AND asked IS NOT $2
            ORDER BY due_at, gaps.received_at DESC LIMIT $3";
        let events = self.sql.all(query, &[&now, &unless_asked, &limit], |row| row.decode::<_, Event>(0, decoded))?;
        Ok(events.iter().filter_map(|event| Some((event.id(), event.body().content()?.clone()))).collect())
    }
}

impl Writing<'_> {
    /// Keeps `text`, which must match the event's header, if it is still wanted.
    pub(crate) fn fill_gap(&mut self, id: EventId, text: &Text) -> Result<bool, Error> {
        let Some(key) = find_event(self.sql, id)? else { return Ok(false) };
        let filled = content::fill(self.sql, key, text, self.now)?;
        if filled {
            self.next_receipt(text.as_str().escaped().len());
        }
        Ok(filled)
    }

    /// Records that `asked` did not have the content. Each time that `in_a_row` peers have not, the gap waits longer.
    pub(crate) fn postpone_gap(&mut self, id: EventId, asked: &str, in_a_row: usize) -> Result<(), Error> {
        let update = "UPDATE gaps SET asked = $2, asks = asks + 1,
            due_at = iif((asks + 1) % $3, due_at, $4 + min($5 << min(asks / $3, 16), $6)) WHERE event = $1";
        let key = find_event(self.sql, id)?;
        self.sql.execute(update, &[&key, &asked, &in_a_row, &self.now, &FIRST_WAIT_MS, &LONGEST_WAIT_MS])?;
        Ok(())
    }
}
