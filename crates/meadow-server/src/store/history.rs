//! Finds the events that a reader lacks, in time that follows what it lacks and not the room's length.
//!
//! Events are served in order of arrival, which puts parents first. All that came after the reader's latest head are
//! new to it. Of the earlier ones, an event is new if it is not a named head and all its children up to then are new,
//! so the search starts from the events that had no child at that moment, and visits only new ones and their parents.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use hedgerow_store::{Row, Sql};
use meadow_events::api::MAX_NAMED_HEADS;
use meadow_events::{AgentId, EventId};

use super::{HeldRoom, find_event, key_of, short_id};
use crate::Error;

macro_rules! served {
    ($filter:literal) => {
        concat!(
            "SELECT events.json, verdict, withheld, contents.json FROM events LEFT JOIN contents ON number = content ",
            $filter
        )
    };
}

/// Records the parents of the room's newest event. Says whether the one before it is among them.
pub(super) fn link(sql: &Sql<'_>, held: &mut HeldRoom, parents: &[i64]) -> Result<bool, Error> {
    let (key, never) = (key_of(held.number, held.events), key_of(held.number, u32::MAX));
    let follows = parents.contains(&(key - 1));
    if !follows && held.events > 1 {
        sql.execute("INSERT INTO loose VALUES ($1, $2)", &[&never, &(key - 1)])?;
    }
    held.tips += u64::from(!follows);
    for parent in parents.iter().filter(|&&parent| parent != key - 1) {
        sql.execute("INSERT INTO links VALUES ($1, $2)", &[parent, &key])?;
        held.tips -=
            sql.execute("UPDATE loose SET until = $1 WHERE until = $2 AND event = $3", &[&key, &never, parent])? as u64;
    }
    Ok(follows)
}

/// A stored event, in the pieces that it is served in.
pub(crate) struct Served<'a> {
    /// Its object, without the closing brace.
    open: &'a [u8],
    rest: [&'a [u8]; 3],
}

impl<'a> Served<'a> {
    fn of(row: &Row<'a>) -> Result<Self, hedgerow_store::Error> {
        let rest: [&[u8]; 3] = match (row.get::<&[u8]>(1)?, row.get(2)?, row.get(3)?) {
            (b"accepted", Some(withheld), _) => [br#","withheld":""#, withheld, br#""}"#],
            (b"accepted", None, Some(content)) => [br#","content":"#, content, b"}"],
            (b"accepted", None, None) => [b"", b"", b"}"],
            (b"soft_failed", ..) => [br#","status":"soft_failed""#, b"", b"}"],
            (reason, ..) => [br#","status":"rejected","reason":""#, reason, br#""}"#],
        };
        Ok(Self { open: row.decode(0, |json: &[u8]| json.strip_suffix(b"}"))?, rest })
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len() + self.rest.iter().map(|piece| piece.len()).sum::<usize>()
    }

    /// The text of its author's id, unless a letter of that is escaped.
    fn plain_author(&self) -> Option<&'a [u8]> {
        // Only `auth`, a list of ids, comes before it in a canonical header.
        let at = memchr::memchr(b']', self.open)?;
        self.open[at..].strip_prefix(br#"],"author":""#)?.get(..45).filter(|id| !id.contains(&b'\\'))
    }

    /// Its author, unless that is `known`.
    pub(crate) fn author_unless(&self, known: Option<AgentId>) -> Option<AgentId> {
        match self.plain_author() {
            Some(text) if known.is_some_and(|known| known.as_str().as_bytes() == text) => None,
            Some(text) => str::from_utf8(text).ok()?.parse().ok(),
            None => super::decoded::<meadow_events::Event>(&[self.open, b"}"].concat()).map(|event| event.author()),
        }
    }
}

/// A JSON array of served events.
#[derive(Default)]
pub(crate) struct EventList(Vec<u8>);

impl EventList {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn push(&mut self, event: &Served<'_>) {
        self.0.push(if self.0.is_empty() { b'[' } else { b',' });
        self.0.extend_from_slice(event.open);
        event.rest.iter().for_each(|piece| self.0.extend_from_slice(piece));
    }

    /// Adds a room event, if it is held.
    pub(crate) fn push_id(&mut self, sql: &Sql<'_>, id: EventId) -> Result<(), Error> {
        find_event(sql, id)?.map_or(Ok(()), |key| with_event(sql, key, |event| self.push(event)).map(drop))
    }

    pub(crate) fn finish(mut self) -> Result<meadow_events::json::Raw, Error> {
        self.0.extend_from_slice(if self.0.is_empty() { b"[]" } else { b"]" });
        let text = String::from_utf8(self.0).map_err(|_| meadow_events::LookupError::Damaged("an event's text"))?;
        Ok(meadow_events::json::Raw::from_safe(text))
    }
}

pub(crate) fn with_event<T>(sql: &Sql<'_>, key: i64, visit: impl FnOnce(&Served<'_>) -> T) -> Result<Option<T>, Error> {
    Ok(sql.first(served!("WHERE key = $1"), &[&key], |row| Ok(visit(&Served::of(row)?)))?)
}

/// The events of a room that are neither among some heads nor their ancestors.
pub(crate) struct Unseen {
    /// Whether one of the heads is not an event of the room.
    pub(crate) lacks_a_head: bool,
    pub(super) earlier: BTreeSet<i64>,
    pub(super) after: i64,
    pub(super) last: i64,
}

impl Unseen {
    /// For a client.
    pub(crate) fn find(sql: &Sql<'_>, held: &HeldRoom, heads: &[EventId]) -> Result<Self, Error> {
        Self::search(sql, held, heads, heads.len() >= MAX_NAMED_HEADS)
    }

    /// For a peer, which is spared nothing.
    pub(super) fn find_all(sql: &Sql<'_>, held: &HeldRoom, heads: &[EventId]) -> Result<Self, Error> {
        Self::search(sql, held, heads, false)
    }

    fn search(sql: &Sql<'_>, held: &HeldRoom, heads: &[EventId], list_is_full: bool) -> Result<Self, Error> {
        let (first, last) = (key_of(held.number, 0), key_of(held.number, held.events));
        let mut unseen = Self { lacks_a_head: false, earlier: BTreeSet::new(), after: last, last };
        // Without rejected events, everything is a head or the ancestor of one.
        if held.rejected == 0
            && heads.len() == held.room.heads().len()
            && held.room.heads().all(|head| heads.contains(&head))
        {
            return Ok(unseen);
        }
        let mut named = Vec::with_capacity(heads.len());
        for &head in heads {
            let query = "SELECT key, tips FROM events WHERE short_id = $1 AND id = $2";
            let found = sql.first(query, &[&short_id(head), &head.as_str()], |row| {
                Ok((row.get::<i64>(0)?, row.get::<usize>(1)?))
            })?;
            named.extend(found.filter(|(key, _)| (first..=last).contains(key)));
        }
        unseen.lacks_a_head = named.len() < heads.len();
        let (latest, tips) = named.iter().max().copied().unwrap_or((first, 0));
        unseen.after = latest;
        if tips > 1 {
            let mut waiting = tips_before(sql, held, latest, tips - 1, list_is_full)?;
            while let Some(key) = waiting.pop_last() {
                let children = "SELECT child FROM links WHERE parent = $1 AND child <= $2 UNION ALL SELECT key FROM events WHERE key = $1 + 1 AND follows";
                let seen_child = |row: &Row<'_>| {
                    Ok(if unseen.earlier.contains(&row.get(0)?) {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                };
                if named.iter().all(|&(head, _)| head != key)
                    && sql.scan(children, &[&key, &latest], seen_child)?.is_none()
                {
                    unseen.earlier.insert(key);
                    let parents = "SELECT parent FROM links WHERE child = $1 UNION ALL SELECT key - 1 FROM events WHERE key = $1 AND follows";
                    waiting.extend(sql.all(parents, &[&key], |row| row.get::<i64>(0))?);
                }
            }
        }
        Ok(unseen)
    }

    pub(crate) fn count(&self) -> usize {
        self.earlier.len() + (self.last - self.after) as usize
    }

    /// Offers them in turn, parents first, until `take` refuses one. Says whether it took them all.
    pub(crate) fn serve(&self, sql: &Sql<'_>, mut take: impl FnMut(&Served<'_>) -> bool) -> Result<bool, Error> {
        for &key in &self.earlier {
            if with_event(sql, key, &mut take)? == Some(false) {
                return Ok(false);
            }
        }
        let visit = |row: &Row<'_>| {
            Ok(if take(&Served::of(row)?) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        Ok(sql.scan(served!("WHERE key > $1 AND key <= $2 ORDER BY key"), &[&self.after, &self.last], visit)?.is_none())
    }
}

/// The `count` events before `latest` that had no child once it was stored.
///
/// A reader whose list of heads is full cannot name every rejected event that a stranger has left dangling, and would
/// be sent them for ever. So it is spared those that nothing accepted builds on.
fn tips_before(
    sql: &Sql<'_>,
    held: &HeldRoom,
    latest: i64,
    count: usize,
    list_is_full: bool,
) -> Result<BTreeSet<i64>, Error> {
    let never = key_of(held.number, u32::MAX);
    let mut tips = sql
        .all("SELECT event FROM loose WHERE until = $1 AND event < $2", &[&never, &latest], |row| row.get::<i64>(0))?;
    let cited_later = "SELECT event FROM loose WHERE until > $2 AND until < $1 AND event < $2 LIMIT $3";
    tips.extend(sql.all(cited_later, &[&never, &latest, &count.saturating_sub(tips.len())], |row| row.get::<i64>(0))?);
    let mut wanted = BTreeSet::new();
    for key in tips {
        let dangling =
            "SELECT 1 FROM events WHERE key = $1 AND NOT covered AND verdict NOT IN ('accepted', 'soft_failed')";
        if !(list_is_full && held.rejected > 0 && sql.first(dangling, &[&key], |_| Ok(()))?.is_some()) {
            wanted.insert(key);
        }
    }
    Ok(wanted)
}
