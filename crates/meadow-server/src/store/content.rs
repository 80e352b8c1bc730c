//! Content: keeping it, wanting it and erasing it. Nothing here is cached, so an operator's process may do it too.

use hedgerow_store::Sql;
use meadow_events::api::Withheld;
use meadow_events::json::ToJson;
use meadow_events::{EventId, Text};

use super::decoded;
use crate::Error;

pub(super) fn add(sql: &Sql<'_>, event: i64, text: &Text, now: u64) -> Result<i64, Error> {
    let json = text.to_gateway_safe();
    sql.execute("INSERT INTO contents VALUES (NULL, $1, $2, $3)", &[&event, &now, &json.as_str().as_bytes()])?;
    Ok(sql.sqlite().last_insert_rowid())
}

pub(crate) fn read(sql: &Sql<'_>, event: i64) -> Result<Option<Text>, Error> {
    let query = "SELECT contents.json FROM events JOIN contents ON number = content WHERE key = $1";
    Ok(sql.first(query, &[&event], |row| row.decode(0, decoded))?)
}

pub(super) fn want(sql: &Sql<'_>, event: i64, now: u64) -> Result<(), Error> {
    Ok(sql.execute("INSERT INTO gaps (event, received_at) VALUES ($1, $2)", &[&event, &now]).map(drop)?)
}

/// Wants again the content of an event that was taken down, unless it has been deleted or has expired as well.
pub(crate) fn want_again(sql: &Sql<'_>, event: i64) -> Result<(), Error> {
    let insert = "INSERT OR IGNORE INTO gaps (event, received_at)
        SELECT key, received_at FROM events WHERE key = $1 AND verdict = 'accepted' AND NOT erased AND content IS NULL";
    Ok(sql.execute(insert, &[&event]).map(drop)?)
}

/// Keeps `text`, which must match the event's header, if it is wanted.
pub(super) fn fill(sql: &Sql<'_>, event: i64, text: &Text, now: u64) -> Result<bool, Error> {
    let wanted = sql.execute("DELETE FROM gaps WHERE event = $1", &[&event])? > 0;
    if wanted {
        sql.execute(
            "UPDATE events SET content = $2, withheld = NULL WHERE key = $1",
            &[&event, &add(sql, event, text, now)?],
        )?;
    }
    Ok(wanted)
}

/// Erases an event's content, and says whether there was any. The first reason stays.
pub(crate) fn withhold(sql: &Sql<'_>, event: i64, why: Withheld) -> Result<bool, Error> {
    let overwrite =
        "UPDATE contents SET json = zeroblob(length(json)) WHERE number = (SELECT content FROM events WHERE key = $1)";
    let had_content = sql.execute(overwrite, &[&event])? > 0;
    sql.execute("DELETE FROM gaps WHERE event = $1", &[&event])?;
    sql.execute(
        "UPDATE events SET content = NULL, withheld = coalesce(withheld, $2), erased = erased OR $3 WHERE key = $1",
        &[&event, &why.as_str(), &(why != Withheld::Operator)],
    )?;
    Ok(had_content)
}

pub(crate) fn is_taken_down(sql: &Sql<'_>, id: EventId) -> Result<bool, Error> {
    Ok(sql
        .first("SELECT 1 FROM takedowns WHERE event = $1 AND restored_at IS NULL", &[&id.as_str()], |_| Ok(()))?
        .is_some())
}
