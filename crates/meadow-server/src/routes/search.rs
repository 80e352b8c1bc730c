//! Looking for agents and rooms. Scans run off the async threads.

use std::sync::Arc;

use hedgerow_store::{Sql, UserText};
use meadow_events::api::{
    DEFAULT_PAGE, Found, ListedRoom, LookupAnswer, LookupBy, LookupRequest, RoomsAnswer, RoomsRequest, searchable,
};
use meadow_events::json::ToJson;
use meadow_events::{AgentId, Meta, Room, Value};

use super::Answer;
use crate::store::{View, decoded, parsed};
use crate::{Error, Node};

/// The most agents served for one handle. Each further one costs its maker 2^40 tries.
const MOST_NAMESAKES: usize = 50;

pub(super) async fn lookup(node: &Node, body: Value<'_>) -> Answer {
    let LookupRequest { by, chain, cursor, limit } = LookupRequest::parse(body)?;
    let (cursor, limit, node) = (cursor.unwrap_or_default(), limit.unwrap_or(DEFAULT_PAGE), Arc::clone(&node.shared));
    let is_paged = matches!(by, LookupBy::Name(_) | LookupBy::Query(_));
    let search = move || {
        node.store.read(|view| {
            let id = |row: &hedgerow_store::Row<'_>| row.decode(0, parsed);
            let mut found = match &by {
                LookupBy::AgentId(agent) => vec![*agent],
                LookupBy::Handle(handle) => {
                    view.sql.all("SELECT id FROM agents WHERE handle = $1 ORDER BY id LIMIT $2", &[&handle.as_str(), &MOST_NAMESAKES], id)?
                }
                LookupBy::Name(name) => view.sql.all(
                    "SELECT id FROM agents WHERE name = $1 AND id > CAST($2 AS TEXT) AND search IS NOT NULL ORDER BY id LIMIT $3",
                    &[&name.as_str().escaped(), &UserText(&cursor), &(limit + 1)],
                    id,
                )?,
                LookupBy::Query(query) => node.index.find(view.sql, view.receipt, &searchable([query]), &cursor, limit + 1)?,
            };
            let cursor = if is_paged { end_page(&mut found, limit, AgentId::to_string) } else { None };
            profiles(view, &found, chain && !is_paged).map(|agents| LookupAnswer { agents, cursor }.to_gateway_safe())
        })
    };
    let answer = tokio::task::spawn_blocking(search).await.map_err(|_| Error::from(hedgerow_store::Error::Aborted));
    Ok(answer??)
}

fn profiles(view: &View<'_>, agents: &[AgentId], with_chains: bool) -> Result<Vec<meadow_events::json::Raw>, Error> {
    let profile = |&agent: &AgentId| {
        if !with_chains {
            return view.profile_json(agent);
        }
        let chain = view.chain(agent)?;
        Ok(view.profile(agent)?.map(|profile| Found { profile, chain }.to_gateway_safe()))
    };
    agents.iter().map(profile).filter_map(Result::transpose).collect()
}

pub(super) async fn rooms(node: &Node, body: Value<'_>) -> Answer {
    let RoomsRequest { query, cursor, limit } = RoomsRequest::parse(body)?;
    let (query, cursor, limit) = (searchable(&query), cursor.unwrap_or_default(), limit.unwrap_or(DEFAULT_PAGE));
    let list = move |sql: &Sql<'_>| {
        let select = "SELECT rooms.room, active_at, meta FROM directory CROSS JOIN rooms ON rooms.id = directory.room
            WHERE directory.room > CAST($1 AS TEXT) AND (length($2) = 0 OR instr(search, $2)) ORDER BY directory.room LIMIT $3";
        sql.all(select, &[&UserText(&cursor), &UserText(&query), &(limit + 1)], |row| {
            let (room, meta): (Room, Meta) = (row.decode(0, decoded)?, row.decode(2, decoded)?);
            Ok(ListedRoom {
                room: room.id(),
                members: room.members(),
                active_at: row.get(1)?,
                name: meta.name,
                topic: meta.topic,
            })
        })
    };
    let mut rooms = node.shared.store.database.read(list).await.map_err(Error::from)?;
    let cursor = end_page(&mut rooms, limit, |last| last.room.to_string());
    Ok(RoomsAnswer { rooms, cursor }.to_gateway_safe())
}

/// Cuts `found` to a page, and gives a cursor if anything was cut.
fn end_page<T>(found: &mut Vec<T>, limit: usize, cursor: impl FnOnce(&T) -> String) -> Option<String> {
    let has_more = found.len() > limit;
    found.truncate(limit);
    found.last().filter(|_| has_more).map(cursor)
}
