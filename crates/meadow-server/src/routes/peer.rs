//! The routes for other nodes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use meadow_events::api::{ApiError, Auth, Named, code};
use meadow_events::json::{FromJson, Raw, ToJson};
use meadow_events::peer::*;
use meadow_events::{Lookup, NodeId, PROTOCOL, ROOM_VERSION, Value};

use super::{Answer, Refusal, parse_object, read_posted, respond};
use crate::Node;
use crate::federation::{Hole, Push, Sender};
use crate::node::Shared;
use crate::store::replica::{PageBudget, array};
use crate::store::{content, find_event};

const ROUTES: [&str; 8] =
    [path::HELLO, path::PUSH, path::ROOMS, path::AGENTS, path::REPORTS, path::SINCE, path::CHAIN, path::CONTENT];
/// Heads past these are passed over, which at worst sends events again.
const HEADS_USED: usize = 1000;

/// A request that has passed every check.
enum Checked {
    Hello,
    Push(Sender, Push),
    Read(Sender, Query),
}

enum Query {
    List(ListRequest),
    Since(SinceRequest),
    Chain(ChainRequest),
    Content(ContentRequest),
}

pub(crate) async fn handle(State(node): State<Node>, request: Request) -> Response {
    let (node, answer) = (&node.shared, route(&node.shared, request).await);
    let response = respond(answer, &node.metrics.peer_answers);
    node.metrics.peer_bytes_sent.inc_by(axum::body::HttpBody::size_hint(response.body()).lower());
    response
}

async fn route(node: &Arc<Shared>, request: Request) -> Answer {
    let (head, body) = request.into_parts();
    let (route, bytes) = read_posted(&ROUTES, &head, body).await?;
    node.metrics.peer_bytes_received.inc_by(bytes.len() as u64);
    match node.compute(bytes.len(), move |node| Ok(check(node, route, &bytes))).await?? {
        Checked::Hello => {
            Ok(plain(Hello { node: node.id, protocol: Some(PROTOCOL), room_versions: Some(vec![ROOM_VERSION]) }))
        }
        Checked::Push(sender, push) => Ok(plain(node.take_push(&sender, push).await?)),
        // A few bytes can ask for a whole page.
        Checked::Read(sender, query) => {
            node.compute(PAGE_BYTES, move |node| Ok(read(node, route, &sender, query))).await?
        }
    }
}

fn check(node: &Shared, route: &str, bytes: &[u8]) -> Result<Checked, Refusal> {
    let document = parse_object(bytes)?;
    let body = document.root();
    if route == path::HELLO {
        return Ok(Checked::Hello);
    }
    let sender = authenticate(node, body)?;
    let query = match route {
        path::PUSH => {
            let push = node.check_push(sender.id, PushRequest::parse(body)?)?;
            return Ok(Checked::Push(sender, push));
        }
        path::SINCE => Query::Since(SinceRequest::parse(body)?),
        path::CHAIN => Query::Chain(ChainRequest::read(body)?),
        path::CONTENT => Query::Content(ContentRequest::parse(body)?),
        _ => Query::List(ListRequest::parse(body)?),
    };
    Ok(Checked::Read(sender, query))
}

fn read(node: &Shared, route: &str, sender: &Sender, query: Query) -> Answer {
    match query {
        Query::List(request) => list(node, route, request),
        Query::Since(request) => since(node, sender, request),
        Query::Chain(request) => chain(node, request),
        Query::Content(request) => contents(node, request),
    }
}

/// No gateway stands between peers, so nothing needs to be spelled for one.
fn plain(answer: impl ToJson) -> Raw {
    Raw::from_safe(answer.to_json())
}

fn authenticate(node: &Shared, body: Value<'_>) -> Result<Sender, Refusal> {
    let auth = Auth::<NodeId>::read(body)?;
    let verify = || auth.verify(node.keys.get(&auth.caller.key()), node.now());
    let peers = node.peers.named(auth.caller);
    if peers.iter().all(|peer| peer.is_banned(node.now())) {
        if peers.is_empty() && node.peers.would_look_for_strangers(node) && verify().is_ok() {
            node.peers.stranger_called.notify_one();
        }
        return Err(
            ApiError::new(code::UNKNOWN_PEER, "this node does not list you as a peer, or has banned you").into()
        );
    }
    verify()?;
    let busy = || ApiError::new(code::BUSY, "too many of your requests are under way").into();
    Sender::admit(auth.caller, peers, node).ok_or_else(busy)
}

fn list(node: &Shared, route: &str, request: ListRequest) -> Answer {
    let (after, limit) = (request.cursor.unwrap_or_default(), request.limit.unwrap_or(MAX_LISTED));
    Ok(node.store.read(|view| {
        let (since, mark) = (view.receipt_at(request.since.as_deref())?, after.is_empty().then(|| view.mark()));
        match route {
            path::ROOMS => {
                view.list_rooms(since, &after, limit).map(|(rooms, cursor)| plain(RoomList { rooms, cursor, mark }))
            }
            path::AGENTS => {
                view.list_agents(since, &after, limit).map(|(agents, cursor)| plain(AgentList { agents, cursor, mark }))
            }
            _ => view
                .list_reports(since, &after, limit)
                .map(|(reports, cursor)| plain(ReportList { reports, cursor, mark })),
        }
    })?)
}

fn since(node: &Shared, sender: &Sender, request: SinceRequest) -> Answer {
    let heads = Vec::from_iter(request.heads.iter().flatten().filter_map(Named::id).take(HEADS_USED));
    Ok(plain(node.store.read(|view| {
        let status = request.room.id().map(|room| view.room(room)).transpose()?;
        let Some(held) = status.as_ref().and_then(|status| status.held()) else {
            return Ok(SinceAnswer { unknown: Some(true), more: false, cursor: None, events: array(&[]) });
        };
        let (answer, lacks_a_head) = view.since(held, &heads, request.cursor.unwrap_or(0))?;
        // A caller that names only its own heads gets this same page until they are known here.
        if lacks_a_head && answer.more {
            sender.may_fill(Hole::Room(held.room.id()));
        }
        Ok(answer)
    })?))
}

fn chain(node: &Shared, ChainRequest { agent, after, until }: ChainRequest) -> Answer {
    Ok(plain(node.store.read(|view| {
        let tables = view.tables();
        let link = |id: Option<_>| id.map_or(Ok(None), |id| tables.link(id));
        let end = match link(until)?.filter(|end| Some(end.agent) == agent.id()) {
            None => agent.id().map_or(Ok(None), |agent| tables.head(agent))?,
            end => end,
        };
        let depth = match (&end, &after, link(after.as_ref().and_then(Named::id))?) {
            (_, None, _) => Some(0),
            (Some(end), _, Some(after)) => end.includes(&after, &tables)?.then_some(after.depth),
            _ => None,
        };
        let (events, more) =
            end.zip(depth).map_or(Ok((array(&[]), false)), |(end, depth)| view.chain_after(&end, depth))?;
        Ok(ChainAnswer { events, more, after_unknown: after.map(|_| depth.is_none()) })
    })?))
}

fn contents(node: &Shared, request: ContentRequest) -> Answer {
    Ok(plain(node.store.read(|view| {
        let (mut answer, mut budget) = (ContentAnswer::default(), PageBudget::default());
        for id in request.ids {
            if !answer.more.is_empty() {
                answer.more.push(id);
                continue;
            }
            let key = id.id().map_or(Ok(None), |id| find_event(view.sql, id))?;
            match key.map_or(Ok(None), |key| content::read(view.sql, key))? {
                _ if answer.content.get(&id).is_some() => {}
                // Counted as it is sent, since escapes can make it six times as long.
                Some(text) if budget.fits(text.as_str().escaped().len() + 52) => answer.content.0.push((id, text)),
                Some(_) => answer.more.push(id),
                None => {}
            }
        }
        Ok(answer)
    })?))
}
