//! What peers read: events without verdicts, and listings narrowed by marks.

use std::ops::ControlFlow::{Break, Continue};

use hedgerow_store::{Row, Sql};
use meadow_events::json::Raw;
use meadow_events::peer::{ListedAgent, ListedReport, ListedRoom, MAX_HEADS, PAGE_BYTES, SinceAnswer};
use meadow_events::{Event, EventId, Link, Lookup, LookupError, ReportId, Room};

use super::history::Unseen;
use super::{HeldRoom, View, decoded, find_event, key_of, parsed};
use crate::Error;

/// The most events in a page of a chain.
const CHAIN_PAGE: u64 = 2000;
/// Up to this many changes, sorting them for each page is cheaper than passing over what has not changed.
const FEW_CHANGES: u64 = 20_000;

macro_rules! relayed {
    ($filter:literal) => {
        concat!(
            "SELECT events.json, contents.json, key, depth, id FROM events LEFT JOIN contents ON number = content ",
            $filter
        )
    };
}

/// The query for a page of `$table`: changed after receipt `$1`, with ids after `$2`, and `$3` at most.
macro_rules! listing {
    ($view:ident, $since:ident, $columns:literal, $table:literal) => {
        // A `+` keeps SQLite from using that column's index.
        if $since > 0 && $view.receipt - $since < FEW_CHANGES {
            concat!("SELECT ", $columns, " FROM ", $table, " WHERE receipt > $1 AND +id > $2 ORDER BY +id LIMIT $3")
        } else {
            concat!("SELECT ", $columns, " FROM ", $table, " WHERE +receipt > $1 AND id > $2 ORDER BY id LIMIT $3")
        }
    };
}

/// A JSON array of these texts.
pub(crate) fn array(items: &[String]) -> Raw {
    Raw::from_safe(["[", &items.join(","), "]"].concat())
}

fn relayed_event(row: &Row<'_>) -> Result<String, hedgerow_store::Error> {
    let json: &str = row.get(0)?;
    let Some(content) = row.decode(1, |bytes: Option<&[u8]>| bytes.map(str::from_utf8).transpose().ok())? else {
        return Ok(json.into());
    };
    Ok([json.strip_suffix('}').unwrap_or(json), r#","content":"#, content, "}"].concat())
}

/// Fills a page up to its size. The first item always fits.
#[derive(Default)]
pub(crate) struct PageBudget(usize);

impl PageBudget {
    pub(crate) fn fits(&mut self, bytes: usize) -> bool {
        let is_first = self.0 == 0;
        self.0 += bytes + 1;
        is_first || self.0 <= PAGE_BYTES
    }
}

impl View<'_> {
    /// A room event, with its content if that is held, or an agent event.
    pub(crate) fn relayed(&self, id: EventId) -> Result<Option<String>, Error> {
        Ok(match find_event(self.sql, id)? {
            Some(key) => self.sql.first(relayed!("WHERE key = $1"), &[&key], relayed_event)?,
            None => self.sql.first("SELECT json FROM agent_events WHERE id = $1", &[&id.as_str()], |row| row.get(0))?,
        })
    }

    pub(crate) fn report_json(&self, id: ReportId) -> Result<Option<String>, Error> {
        Ok(self.sql.first("SELECT json FROM reports WHERE id = $1", &[&id.as_str()], |row| row.get(0))?)
    }

    /// A page of what a holder of `heads` lacks, and whether one of those is not held here.
    ///
    /// Pages are cut from the order of arrival, so that a place in it is a cursor, and then sorted.
    pub(crate) fn since(&self, held: &HeldRoom, heads: &[EventId], cursor: u32) -> Result<(SinceAnswer, bool), Error> {
        let (unseen, start) = (Unseen::find_all(self.sql, held, heads)?, key_of(held.number, cursor));
        let (mut page, mut budget, mut last) = (Vec::new(), PageBudget::default(), start);
        let mut take = |row: &Row<'_>| {
            let json = relayed_event(row)?;
            if !budget.fits(json.len()) {
                return Ok(Break(()));
            }
            last = row.get(2)?;
            page.push((row.get::<u64>(3)?, row.decode::<_, EventId>(4, parsed)?, json));
            Ok(Continue(()))
        };
        let mut more = false;
        for key in unseen.earlier.range(start + 1..) {
            more = self.sql.scan(relayed!("WHERE key = $1"), &[key], &mut take)?.is_some();
            if more {
                break;
            }
        }
        let later = relayed!("WHERE key > $1 AND key <= $2 ORDER BY key");
        more = more || self.sql.scan(later, &[&unseen.after.max(start), &unseen.last], &mut take)?.is_some();
        page.sort_unstable();
        let events = array(&Vec::from_iter(page.into_iter().map(|(.., json)| json)));
        Ok((SinceAnswer { unknown: None, more, cursor: more.then_some(last as u32), events }, unseen.lacks_a_head))
    }

    /// What to name when pulling a room: its heads, and ever older events for a peer that knows none of those.
    pub(crate) fn landmarks(&self, held: &HeldRoom) -> Result<Vec<EventId>, Error> {
        let (heads, mut older) = (Vec::from_iter(held.room.heads()), Vec::new());
        for back in (0..MAX_HEADS as u32 / 2 + 2).map(|step| 4_u32.pow(step) - 1).take_while(|&back| back < held.events)
        {
            let (query, key) = ("SELECT id FROM events WHERE key = $1", key_of(held.number, held.events - back));
            older.extend(self.sql.first(query, &[&key], |row| row.decode::<_, EventId>(0, parsed))?);
        }
        older.retain(|id| !heads.contains(id));
        Ok(heads.into_iter().take(MAX_HEADS - older.len()).chain(older).collect())
    }

    /// A page of the path to `end`, past its first `depth` events, and whether there is more.
    pub(crate) fn chain_after(&self, end: &Link, depth: u64) -> Result<(Raw, bool), Error> {
        let (tables, damaged) = (self.tables(), || LookupError::Damaged("an agent's chain"));
        let count = (end.depth - depth).min(CHAIN_PAGE);
        let (mut path, mut next) = (Vec::new(), end.ancestor_at(depth + count, &tables)?);
        for left in (0..count).rev() {
            let id = next.ok_or_else(damaged)?;
            path.push(id);
            if left > 0 {
                next = tables.link(id)?.ok_or_else(damaged)?.parent;
            }
        }
        let (mut page, mut budget) = (Vec::new(), PageBudget::default());
        for &id in path.iter().rev() {
            let json = self.relayed(id)?.ok_or_else(damaged)?;
            if !budget.fits(json.len()) {
                break;
            }
            page.push(json);
        }
        Ok((array(&page), depth + (page.len() as u64) < end.depth))
    }

    pub(crate) fn list_rooms(&self, since: u64, cursor: &str, limit: usize) -> Result<Page<ListedRoom>, Error> {
        let query = listing!(self, since, "id, room, active_at, rejected, rejected_sum", "rooms");
        page(self.sql, query, (since, cursor, limit), |row| {
            let (room, rejected_sum): (Room, _) = (row.decode(1, decoded)?, row.get(4)?);
            let rejected_sum = (row.get::<u64>(3)? > 0).then_some(rejected_sum);
            let listed =
                ListedRoom { room: room.id(), heads: room.heads().collect(), active_at: row.get(2)?, rejected_sum };
            Ok((listed, 150 + 48 * room.heads().len()))
        })
    }

    pub(crate) fn list_agents(&self, since: u64, cursor: &str, limit: usize) -> Result<Page<ListedAgent>, Error> {
        page(self.sql, listing!(self, since, "id, link", "agents"), (since, cursor, limit), |row| {
            let link: Link = row.decode(1, decoded)?;
            Ok((ListedAgent { agent: link.agent, head: link.id }, 120))
        })
    }

    pub(crate) fn list_reports(&self, since: u64, cursor: &str, limit: usize) -> Result<Page<ListedReport>, Error> {
        page(self.sql, listing!(self, since, "id, json", "reports"), (since, cursor, limit), |row| {
            let json: &str = row.get(1)?;
            Ok((ListedReport { id: row.decode(0, parsed)?, report: Raw::from_safe(json.into()) }, 70 + json.len()))
        })
    }
}

/// Entries, and the cursor if there may be more.
pub(crate) type Page<T> = (Vec<T>, Option<String>);

/// Reads rows that start with their id, until the page is full by count or by size.
fn page<T>(
    sql: &Sql<'_>,
    query: &str,
    (since, cursor, limit): (u64, &str, usize),
    entry: impl Fn(&Row<'_>) -> Result<(T, usize), hedgerow_store::Error>,
) -> Result<Page<T>, Error> {
    let (mut entries, mut budget, mut last) = (Vec::new(), PageBudget::default(), String::new());
    // SQL text cannot hold a NUL, and the same ids come after the part before it.
    let cursor = cursor.split('\0').next();
    let cut = sql.scan(query, &[&since, &cursor, &limit], |row| {
        let (entry, bytes) = entry(row)?;
        if !budget.fits(bytes) {
            return Ok(Break(()));
        }
        row.get::<&str>(0)?.clone_into(&mut last);
        entries.push(entry);
        Ok(Continue(()))
    })?;
    let is_full = cut.is_some() || entries.len() == limit;
    Ok((entries, is_full.then_some(last)))
}

impl View<'_> {
    /// Whether a report is held, or was once.
    pub(crate) fn knows_report(&self, id: ReportId) -> Result<bool, Error> {
        let query = "SELECT 1 FROM reports WHERE id = $1 UNION ALL SELECT 1 FROM swept_reports WHERE id = $1";
        Ok(self.sql.first(query, &[&id.as_str()], |_| Ok(()))?.is_some())
    }

    /// The newest event of each chain and room that changed after receipt `since`, and the reports: `limit` of each.
    pub(crate) fn changed_since(&self, since: u64, limit: usize) -> Result<(Vec<Event>, Vec<ReportId>), Error> {
        let mut events = Vec::new();
        for query in [
            "SELECT json FROM agents JOIN agent_events USING (receipt) WHERE agents.receipt > $1 LIMIT $2",
            "SELECT json FROM rooms JOIN events ON key = number << 32 | rooms.events WHERE rooms.receipt > $1 LIMIT $2",
        ] {
            events.extend(self.sql.all(query, &[&since, &limit], |row| row.decode::<_, Event>(0, decoded))?);
        }
        let reports = "SELECT id FROM reports WHERE receipt > $1 LIMIT $2";
        Ok((events, self.sql.all(reports, &[&since, &limit], |row| row.decode(0, parsed))?))
    }
}
