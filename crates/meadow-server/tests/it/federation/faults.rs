//! Peers that fail, lie, flood, stall or page for ever.

use std::time::Duration;

use meadow_events::peer::path;
use meadow_events::*;
use meadow_server::PeerError;
use serde_json::{Value as Json, json};

use super::network::{Diary, Fate, Net, as_json};

fn forged(room: &mut Diary) -> Json {
    let mut event = as_json(&room.add(Draft::post("forged")));
    event["sig"] = as_json(&room.events[0])["sig"].clone();
    event
}

#[tokio::test]
async fn fifty_invalid_events_are_a_ban_that_outlasts_a_restart_and_doubles() {
    let (mut net, mut room) = (Net::of(2).await, Diary::new(1));
    let (bad, mut future) = (forged(&mut room), as_json(&room.events[0]));
    future["header"]["v"] = 9.into();
    net.ask(0, path::PUSH, json!({"events": vec![future; 60]})).await;
    for hours in [1, 2] {
        net.ask(0, path::PUSH, json!({"events": vec![&bad; 48], "reports": [{}]})).await;
        assert_eq!(net.record(0, 1).points, 49);
        net.ask(0, path::PUSH, json!({"events": [bad]})).await;
        net.restart(0, true).await;
        net.pass(hours * 3600 - 1);
        assert_eq!(net.call(1, 0, path::ROOMS, json!({})).await.0, 403);
        assert!(matches!(net.compare(0, 1).await, Err(PeerError::Resting)));
        assert_eq!(net.metric(0, r#"meadow_peers{state="banned"}"#).await, 1);
        net.pass(1);
    }
    net.compare(0, 1).await.unwrap();
}

#[tokio::test]
async fn a_page_of_forgeries_is_not_checked_to_its_end() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    net.give(0, &room.events).await;
    let page = json!({"more": true, "events": vec![forged(&mut room); 2000]}).to_string();
    net.rule(move |sent| if sent.path == path::SINCE { Fate::Answer(200, page.clone()) } else { Fate::Deliver });
    assert!(net.compare(1, 0).await.is_err());
    assert!(net.record(1, 0).banned_until.is_some());
    assert!(net.metric(1, "meadow_signatures_checked_total").await < 300);
}

#[tokio::test]
async fn wrong_content_is_refused_and_asked_for_less_and_less() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    let post = room.add(Draft::post("true")).id();
    net.give(0, &room.events).await;
    net.rule(move |sent| match sent.path.as_str() {
        path::SINCE => Fate::Rewrite(|page| drop(page["events"][2].as_object_mut().unwrap().remove("content"))),
        path::CONTENT => Fate::Answer(200, json!({"more": [], "content": {post.as_str(): "fake"}}).to_string()),
        _ => Fate::Deliver,
    });
    for _ in 0..8 {
        net.compare(1, 0).await.unwrap();
        net.pass(60);
    }
    // At minutes 0, 1, 3 and 7.
    assert_eq!((net.events(1, room.id).await[&post], net.record(1, 0).points), (false, 4));
}

#[tokio::test]
async fn pages_without_end_are_not_followed_for_ever() {
    let (net, room) = (Net::of(2).await, Diary::new(1));
    net.give(0, &room.events).await;
    net.rule(|sent| match sent.path.as_str() {
        path::SINCE => Fate::Rewrite(|page| page["more"] = true.into()),
        path::AGENTS => {
            let cursor: u32 =
                serde_json::from_str::<Json>(&sent.body).unwrap()["cursor"].as_str().unwrap().parse().unwrap_or(0);
            Fate::Answer(200, json!({"agents": [], "cursor": format!("{:09}", cursor + 1)}).to_string())
        }
        path::REPORTS => Fate::Answer(200, json!({"reports": [], "cursor": "same"}).to_string()),
        _ => Fate::Deliver,
    });
    assert!(matches!(net.compare(1, 0).await, Err(PeerError::Unfinished(_))));
    let log = net.take_log();
    let calls =
        [path::SINCE, path::AGENTS, path::REPORTS].map(|path| log.iter().filter(|sent| sent.path == path).count());
    assert_eq!(calls, [2, 1000, 2]);
}

#[tokio::test]
async fn one_failing_room_stops_no_other_and_is_tried_again() {
    let (net, rooms) = (Net::of(2).await, [1, 2, 3].map(Diary::new));
    net.give(0, &Vec::from_iter(rooms.iter().flat_map(|room| room.events.clone()))).await;
    let first = rooms.iter().map(|room| room.id).min().unwrap();
    net.rule(
        move |sent| if sent.body.contains(first.as_str()) { Fate::Answer(500, "{}".into()) } else { Fate::Deliver },
    );
    assert!(net.compare(1, 0).await.is_err());
    assert_eq!(net.metric(1, "meadow_events_stored_total").await, 4);
    net.rule(|_| Fate::Deliver);
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.events(1, first).await.len(), 2);
}

#[tokio::test]
async fn a_push_is_bounded_and_its_holes_start_one_room() {
    let (net, rooms) = (Net::of(2).await, [1, 2, 3].map(Diary::new));
    net.give(1, &Vec::from_iter(rooms.iter().flat_map(|room| room.events.clone()))).await;
    assert_eq!(net.call(1, 0, path::PUSH, json!({"events": vec![0; 300], "reports": vec![0; 201]})).await.0, 400);
    net.ask(0, path::PUSH, json!({"events": rooms.each_ref().map(|room| as_json(&room.events[1]))})).await;
    net.fill(0, 1).await.unwrap();
    assert_eq!(rooms.map(|room| net.nodes[0].room(room.id).unwrap().is_some()), [true, false, false]);
}

#[tokio::test]
async fn a_peer_that_keeps_failing_is_left_alone_for_a_while() {
    let net = Net::of(2).await;
    net.rule(|_| Fate::Lose);
    for _ in 0..100 {
        assert!(net.compare(0, 1).await.is_err());
        net.pass(1);
    }
    assert!(net.take_log().len() < 16);
    net.rule(|_| Fate::Deliver);
    net.compare(1, 0).await.unwrap();
    net.pass(1);
    net.compare(0, 1).await.unwrap();
}

#[tokio::test]
async fn gossip_leaves_at_once_and_past_a_peer_that_stalls() {
    let no_rounds =
        |config: &mut meadow_server::Config| config.federation.round_interval = Some(Duration::from_secs(3600));
    let (mut net, mut room) = (Net::with(&[[1; 32], [2; 32], [3; 32]], 1_800_000_000, no_rounds).await, Diary::new(1));
    net.rule(|sent| if sent.to == 1 || sent.path != path::PUSH { Fate::Stall } else { Fate::Deliver });
    // Its first calls found the others not started.
    net.restart(0, true).await;
    room.add(Draft::post("hello"));
    for (count, event) in (1..).zip(room.events) {
        net.give(0, &[event]).await;
        let arrival = async {
            while net.metric(2, "meadow_events_stored_total").await < count {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), arrival).await.unwrap();
    }
    assert_eq!(net.record(0, 1).queued, 3);
}

#[tokio::test]
async fn a_flood_of_requests_is_cut_off_and_another_peer_is_served() {
    let (net, room) = (Net::of(3).await, Diary::new(1));
    let push = |from| net.call(from, 0, path::PUSH, json!({"events": [as_json(&room.events[0])]}));
    let (flood, other) = tokio::join!(futures_util::future::join_all((0..25).map(|_| push(1))), push(2));
    assert_eq!((flood.iter().filter(|(status, _)| *status == 429).count(), other.0), (9, 200));
    assert_eq!(push(1).await.0, 200);
}

#[tokio::test]
async fn any_string_will_do_as_a_cursor_a_mark_or_an_id() {
    let net = Net::of(2).await;
    net.give(0, &Diary::new(1).events).await;
    for text in ["\0", "\0.1", ".", "a.99999999999999999999", "'"] {
        let listed = net.ask(0, path::ROOMS, json!({"cursor": text, "since": text})).await;
        assert_eq!(listed["rooms"].as_array().unwrap().len(), 1);
        assert_eq!(net.ask(0, path::SINCE, json!({"room": text})).await["unknown"], true);
        assert_eq!(net.ask(0, path::CHAIN, json!({"agent": text, "after": text})).await["after_unknown"], true);
        assert_eq!(net.ask(0, path::CONTENT, json!({"ids": [text]})).await["content"], json!({}));
    }
}
