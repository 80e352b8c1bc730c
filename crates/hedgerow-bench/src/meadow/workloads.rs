//! What a node is asked to do. Each returns the units of work done for each second of the node's CPU time.

use meadow_events::api::{
    BatchAnswer, BatchOutcome, BatchRequest, EventsAnswer, EventsRequest, LookupAnswer, LookupBy, LookupRequest,
    RoomsAnswer, RoomsRequest, SyncAnswer, path,
};
use meadow_events::json::{ToJson, from_slice};
use meadow_events::{Body, Draft, Membership, Meta, Slot};

use super::calls::{Call, publish, register, run, run_each, served, signed};
use super::history::{History, agent, agents, post};
use crate::server::Server;

fn listed_as(name: &str) -> Draft {
    Draft::new(Body::Meta(Meta { name: Some(name.into()), topic: None, listed: Some(true) }))
}

/// One-member rooms of 500 events, written 100 to a call.
pub(super) async fn ingest(node: &Server, rooms: usize) -> f64 {
    register(node, rooms).await;
    let lane = |owner| Call::writes(&[agent(owner)], &History::long(500, &[agent(owner)]).events);
    (rooms * 500) as f64 / run(node, &Vec::from_iter((0..rooms).map(lane))).await.cpu
}

/// In rooms of ten, agents take turns to post once and read the ten events since their last turn.
pub(super) async fn chat(node: &Server, rooms: usize, turns: usize) -> f64 {
    register(node, rooms * 10).await;
    let (mut joins, mut talks) = (Vec::new(), Vec::new());
    for members in agents(rooms * 10).chunks(10) {
        let mut history = History::new(&members[0], 0);
        members[1..].iter().for_each(|member| drop(history.join(member)));
        joins.push(Call::writes(members, &history.events));
        let turn = |by| {
            let said = history.add(by, post());
            let [seen, unseen @ ..] = history.events.last_chunk::<11>().unwrap();
            Call::sync(by, &[said], &[(history.id, vec![seen.id()])], unseen)
        };
        talks.push(members.iter().cycle().take(turns * 10).map(turn).collect());
    }
    run(node, &joins).await;
    (rooms * turns * 10) as f64 / run(node, &talks).await.cpu
}

/// 32 agents are in all the rooms. Syncs with nothing new, alone and eight to a batch, and the first page of the
/// directory.
pub(super) async fn poll(node: &Server, rooms: usize) -> [f64; 3] {
    const CALLS: usize = 2000;
    let (members, mut lanes, mut heads) = (agents(32), Vec::new(), Vec::new());
    register(node, members.len()).await;
    for number in 0..rooms {
        let mut history = History::new(&members[0], number);
        history.add(&members[0], listed_as("Vélos"));
        members[1..].iter().for_each(|member| drop(history.join(member)));
        lanes.push(Call::writes(&members, &history.events));
        heads.push((history.id, history.heads()));
    }
    run(node, &lanes).await;

    let callers = || members.iter().cycle().take(CALLS);
    let syncs = Vec::from_iter(callers().map(|by| signed(by, &[], &heads, None)));
    let has_nothing = |answer: &[u8]| {
        let syncs = from_slice::<BatchAnswer>(answer).unwrap().syncs;
        assert!(
            syncs
                .iter()
                .all(|sync| matches!(&sync.outcome, BatchOutcome::Synced(answer) if served(answer).count() == 0))
        );
    };
    let batch = |syncs: &[String]| {
        let body = BatchRequest { syncs: syncs.to_vec(), limit_bytes: None }.to_json();
        Call { path: path::SYNC_BATCH, body, check: Box::new(has_nothing) }
    };
    let is_full = |answer: &[u8]| assert_eq!(from_slice::<RoomsAnswer>(answer).unwrap().rooms.len(), 20);
    let query = RoomsRequest { query: Some("VÉLO".into()), ..Default::default() };
    let page = |_| Call { path: path::ROOMS, body: query.to_json(), check: Box::new(is_full) };
    [
        run_each(node, callers().map(|by| Call::sync(by, &[], &heads, &[]))).await,
        run_each(node, syncs.chunks(8).map(batch)).await,
        run_each(node, (0..CALLS).map(page)).await,
    ]
    .map(|spent| CALLS as f64 / spent.cpu)
}

/// In one long room: events read from its start, syncs that are ten events behind, and events fetched by id.
pub(super) async fn read(node: &Server, length: usize) -> [f64; 3] {
    const CALLS: usize = 4000;
    let readers = agents(16);
    let history = History::long(length, &readers[..10]);
    register(node, readers.len()).await;
    publish(node, &readers, &history.events).await;

    let after = |seen: usize| [(history.id, Vec::from_iter(history.events[..seen].last().map(|event| event.id())))];
    let (mut pages, mut seen, mut connection) = (Vec::new(), 0, node.connect().await);
    while seen < length {
        let answer =
            connection.http(&format!("POST {}", path::SYNC), "", &signed(&readers[0], &[], &after(seen), None)).await;
        let count = served(&from_slice::<SyncAnswer>(answer.as_bytes()).unwrap()).count();
        pages.push(seen..seen + count);
        seen += count;
    }
    let lane =
        |by| pages.iter().map(|page| Call::sync(by, &[], &after(page.start), &history.events[page.clone()])).collect();
    let lanes = Vec::from_iter(readers.iter().take((200_000 / length).max(1)).map(lane));
    let tail = |by| Call::sync(by, &[], &after(length - 10), &history.events[length - 10..]);
    let fetch = |_| {
        let ids = fastrand::choose_multiple((0..length).step_by(length / 1000), 100)
            .into_iter()
            .map(|at| history.events[at].id());
        let check = |answer: &[u8]| assert_eq!(from_slice::<EventsAnswer>(answer).unwrap().events.len(), 100);
        Call { path: path::EVENTS, body: EventsRequest { ids: ids.collect() }.to_json(), check: Box::new(check) }
    };
    [
        (lanes.len() * length) as f64 / run(node, &lanes).await.cpu,
        CALLS as f64 / run_each(node, readers.iter().cycle().take(CALLS).map(tail)).await.cpu,
        20_000.0 / run_each(node, (0..200).map(fetch)).await.cpu,
    ]
}

/// Joins and then 500 posts, one to a call and one call at a time.
pub(super) async fn big_room(node: &Server, joins: usize) -> f64 {
    let members = agents(joins + 1);
    let mut history = History::new(&members[0], 0);
    register(node, members.len()).await;
    publish(node, &members, &history.events).await;
    let turn = |(at, by)| {
        let event = if at < joins { history.join(by) } else { history.add(by, post()) };
        Call::sync(by, &[event], &[(history.id, history.heads())], &[])
    };
    let lane = members[1..].iter().cycle().take(joins + 500).enumerate().map(turn).collect();
    (joins + 500) as f64 / run(node, &[lane]).await.cpu
}

/// Fifty times, 16 events on one parent (a change of power, rival names, a removal, leaves, rejoins and posts), and a
/// post that merges them.
pub(super) async fn forks(node: &Server, size: usize) -> f64 {
    let members = agents(size);
    let (owner, moderators, crowd) = (&members[0], &members[1..4], &members[4..]);
    let mut history = History::new(owner, 0);
    members[1..].iter().for_each(|member| drop(history.join(member)));
    let mut power = history.room().state(&history.store).power().unwrap();
    power.users.extend(moderators.iter().map(|moderator| (moderator.agent(), 50)));
    history.add(owner, Draft::new(Body::Power(power.clone())));
    register(node, size).await;
    publish(node, &members, &history.events).await;

    let mut lane = Vec::new();
    for cycle in 0..50 {
        let (parents, group) = (history.heads(), |cycle: usize| &crowd[cycle * 5..][..5]);
        power.users.insert(crowd[crowd.len() - 1].agent(), cycle as u8 % 40 + 1);
        let mut drafts = vec![
            (owner, Draft::new(Body::Power(power.clone()))),
            (&moderators[0], listed_as(&format!("left {cycle}"))),
            (&moderators[1], listed_as(&format!("right {cycle}"))),
            (&moderators[2], Draft::member(group(cycle + 1)[4].agent(), Membership::Leave)),
        ];
        drafts.extend(group(cycle + 1)[..4].iter().map(|by| (by, Draft::member(by.agent(), Membership::Leave))));
        drafts.extend(group(cycle)[..4].iter().map(|by| (by, Draft::member(by.agent(), Membership::Join))));
        drafts.extend(crowd[crowd.len() - 4..].iter().map(|by| (by, post())));
        lane.extend(
            drafts.into_iter().map(|(by, draft)| Call::write(by, &[history.add_after(parents.clone(), by, draft)])),
        );
        lane.push(Call::write(owner, &[history.add(owner, post())]));
    }
    let rate = lane.len() as f64 / run(node, &[lane]).await.cpu;

    let answer = node.connect().await.http(&format!("POST {}", path::ROOMS), "", "{}").await;
    let listed = from_slice::<RoomsAnswer>(answer.as_bytes()).unwrap().rooms.remove(0);
    let meta = history.room().state(&history.store).event(Slot::Meta).unwrap().unwrap();
    assert!(matches!(meta.event.body(), Body::Meta(meta) if meta.name == listed.name));
    assert_eq!(listed.members, history.room().members());
    rate
}

/// Searches that find a full page, one agent and none, in turn.
pub(super) async fn lookup(node: &Server, agents: usize) -> f64 {
    const CALLS: usize = 1500;
    register(node, agents).await;
    let search = |turn: usize| {
        let (query, found) =
            [("cyclist".into(), 20), (format!("#{turn}#"), 1), (format!("nobody{turn}"), 0)][turn % 3].clone();
        let check = move |answer: &[u8]| assert_eq!(from_slice::<LookupAnswer>(answer).unwrap().agents.len(), found);
        let body = LookupRequest::from(LookupBy::Query(query.as_str().into())).to_json();
        Call { path: path::LOOKUP, body, check: Box::new(check) }
    };
    CALLS as f64 / run_each(node, (0..CALLS).map(search)).await.cpu
}
