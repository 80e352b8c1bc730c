//! Honest traffic, at sizes and in shapes that can stop replication.

use meadow_events::peer::{MAX_ANSWER_BYTES, MAX_HEADS, path};
use meadow_events::*;
use meadow_server::Operator;
use serde_json::{Value as Json, json};

use super::network::{Diary, Fate, Net, Sent, as_json, register};
use crate::histories::signer;

const DAY: u64 = 86_400;

fn long_post() -> Draft {
    Draft::post("x".repeat(65_000).as_str())
}

fn fields(sent: &Sent) -> Json {
    serde_json::from_str(&sent.body).unwrap()
}

/// A peer with the protocol's limits and none of our extensions.
fn plain_peer(sent: &Sent) -> Fate {
    match sent.path.as_str() {
        path::SINCE if fields(sent)["heads"].as_array().unwrap().len() > MAX_HEADS => Fate::Answer(400, "{}".into()),
        path::SINCE => Fate::Rewrite(|answer| drop(answer.as_object_mut().unwrap().remove("cursor"))),
        _ => Fate::Deliver,
    }
}

/// Two nodes that share over a page of history, and then have a post each.
async fn diverged() -> (Net, Diary) {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    (0..40).for_each(|_| drop(room.add(long_post())));
    for node in 0..2 {
        net.give(node, &room.events[..42]).await;
        net.give(node, &[room.add_after(41, Draft::post("mine"))]).await;
    }
    net.rule(plain_peer);
    (net, room)
}

#[tokio::test]
async fn a_diverged_room_longer_than_a_page_converges() {
    let (net, room) = diverged().await;
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.events(1, room.id).await.len(), 44);
    assert!(net.take_log().iter().map(|sent| sent.answer_bytes).sum::<usize>() < 300_000);
}

#[tokio::test]
async fn a_caller_that_names_only_its_own_heads_is_helped_along() {
    let (net, room) = diverged().await;
    let request = json!({"room": room.id.as_str(), "heads": [room.events[43].id().as_str()]});
    assert_eq!(net.ask(0, path::SINCE, request.clone()).await["more"], true);
    net.fill(0, 1).await.unwrap();
    assert_eq!(net.ask(0, path::SINCE, request).await, json!({"more": false, "events": [as_json(&room.events[42])]}));
}

#[tokio::test]
async fn a_room_with_over_20_heads_converges() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    (0..31).for_each(|_| drop(room.add_after(1, Draft::post("fork"))));
    net.give(0, &room.events).await;
    net.give(1, &room.events[..32]).await;
    net.rule(plain_peer);
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.events(1, room.id).await.len(), 33);

    let heads = Vec::from_iter(room.events[3..].iter().map(|event| event.id().to_string()));
    let answer = net.ask(0, path::SINCE, json!({"room": room.id.as_str(), "heads": heads})).await;
    assert_eq!(answer["events"], json!([as_json(&room.events[2])]));
}

#[tokio::test]
async fn long_rooms_are_copied_from_any_peer_and_wide_ones_from_ours() {
    let (net, mut long, mut wide) = (Net::of(2).await, Diary::new(1), Diary::new(2));
    (0..70).for_each(|_| drop((long.add(long_post()), wide.add_after(1, long_post()))));
    net.give(0, &[&long.events[..], &wide.events].concat()).await;
    net.rule(plain_peer);
    assert!(net.compare(1, 0).await.is_err());
    assert_eq!(net.events(1, long.id).await.len(), 72);
    net.rule(|_| Fate::Deliver);
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.events(1, wide.id).await.len(), 72);
}

#[tokio::test]
async fn a_push_backlog_over_8_mib_drains() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    (0..140).for_each(|_| drop(room.add(long_post())));
    net.give(0, &room.events).await;
    net.push(0, 1).await.unwrap();
    assert_eq!(net.metric(1, "meadow_events_stored_total").await, 142);
    assert!(net.take_log().iter().all(|sent| sent.body.len() < 2 << 20));
}

#[tokio::test]
async fn a_refused_push_is_cut_down_and_blocks_nothing() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    room.add_after(1, long_post());
    (0..9).for_each(|_| drop(room.add_after(1, Draft::post("small"))));
    net.give(0, &room.events).await;
    net.rule(|sent| if sent.body.len() > 50_000 { Fate::Answer(413, "{}".into()) } else { Fate::Deliver });
    for _ in 0..5 {
        net.pass(60);
        let _ = net.push(0, 1).await;
    }
    assert_eq!((net.events(1, room.id).await.len(), net.record(0, 1).queued), (11, 0));
    assert!(net.take_log().windows(2).all(|pair| fields(&pair[0])["events"] != fields(&pair[1])["events"]));
}

#[tokio::test]
async fn a_report_listing_over_4_mib_is_paged_by_size() {
    let (net, room) = (Net::of(2).await, Diary::new(1));
    let body = json!({"text": "x".repeat(60_000)}).to_string();
    let sealed = commitment(&[1; 32], Document::parse(body.as_bytes()).unwrap().root()).unwrap();
    let post = { room }.add(Draft::post_with("ciphertext", Some(sealed), Vec::new()));
    for number in 0..80 {
        let (note, opening) = (number.to_string().as_str().into(), Opening { body: body.clone(), k_f: [1; 32] });
        net.report(0, Report::new(&post, ReportReason::Spam, Some(&note), Some(&opening)).unwrap()).await;
    }
    // The first answer is from a peer that pages by count alone.
    net.rule(|sent| match sent.path.as_str() {
        path::REPORTS if fields(sent)["limit"].is_null() && fields(sent)["cursor"] == "" => {
            Fate::Answer(200, " ".repeat(MAX_ANSWER_BYTES + 1))
        }
        _ => Fate::Deliver,
    });
    net.compare(1, 0).await.unwrap();
    assert_eq!((net.metric(1, "meadow_reports_stored_total").await, net.record(1, 0).points), (80, 0));
    let page = net.ask(0, path::REPORTS, json!({})).await;
    assert!(page.to_string().len() < 3 << 20 && page["cursor"].is_string());
}

#[tokio::test]
async fn nodes_in_step_exchange_the_same_few_bytes_whatever_they_hold() {
    let (mut net, mut costs) = (Net::of(2).await, Vec::new());
    for owners in [0..40, 40..250] {
        let events = owners.flat_map(|owner| [Diary::new(owner).events, vec![register(&signer(owner))]].concat());
        net.give(0, &Vec::from_iter(events)).await;
        net.compare(1, 0).await.unwrap();
        net.restart(0, true).await;
        net.restart(1, true).await;
        net.take_log();
        net.compare(1, 0).await.unwrap();
        costs.push(Vec::from_iter(net.take_log().iter().map(|sent| sent.body.len() + sent.answer_bytes)));
    }
    assert_eq!((costs[0].len(), &costs[0]), (3, &costs[1]));
    assert_eq!(net.ask(1, path::ROOMS, json!({})).await["cursor"], net.ask(0, path::ROOMS, json!({})).await["cursor"]);
}

#[tokio::test]
async fn marks_from_after_a_restored_backup_hide_nothing() {
    let (mut net, lost, new) = (Net::of(2).await, Diary::new(1), Diary::new(2));
    let (file, backup) = (net.folder(0).join("meadow.db"), net.folder(0).join("backup"));
    Operator::open(net.folder(0)).unwrap().backup(&backup).await.unwrap();
    net.give(0, &lost.events).await;
    net.compare(1, 0).await.unwrap();
    let restore = || {
        ["db-wal", "db-shm"].into_iter().for_each(|log| drop(std::fs::remove_file(file.with_extension(log))));
        std::fs::rename(backup, &file).unwrap();
    };
    net.restart_after(0, true, restore).await;
    assert!(net.nodes[0].room(lost.id).unwrap().is_none());
    net.give(0, &new.events).await;
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.events(1, new.id).await.len(), 2);
}

#[tokio::test]
async fn a_duplicate_costs_no_second_signature_check() {
    let (net, mut room) = (Net::of(3).await, Diary::new(1));
    room.add(Draft::post("hello"));
    net.give(0, &room.events).await;
    net.rule(|_| Fate::Repeat);
    for (from, to) in [(0, 1), (0, 2), (1, 2), (2, 1)] {
        net.push(from, to).await.unwrap();
    }
    assert_eq!(net.take_log().len(), 4);
    assert_eq!(net.metric(2, "meadow_signatures_checked_total").await, 3);
}

#[tokio::test]
async fn missing_content_is_repaired_and_erased_content_is_not() {
    let (net, mut room) = (Net::of(3).await, Diary::new(1));
    let [kept, deleted, taken] = ["kept", "deleted", "taken down"].map(|text| room.add(Draft::post(text)));
    net.give(0, &room.events).await;
    let bare = |event: &VerifiedEvent| json::from_slice(json::ToJson::to_json(&**event).as_bytes()).unwrap();
    net.give(1, &Vec::from_iter(room.events.iter().map(bare))).await;
    net.give(1, &[room.add(Draft::new(Body::Delete(deleted.id())))]).await;
    let operator = Operator::open(net.folder(1)).unwrap();
    operator.take_down(taken.id(), None, None).await.unwrap();
    let with_content = async || {
        let held = net.events(1, room.id).await;
        [&kept, &deleted, &taken].map(|post| held[&post.id()])
    };

    // The first peer that is asked has nothing, which must not keep the other from being asked.
    net.compare(1, 2).await.unwrap();
    net.compare(1, 0).await.unwrap();
    net.push(0, 1).await.unwrap();
    assert_eq!(with_content().await, [true, false, false]);
    operator.restore(taken.id()).await.unwrap();
    net.compare(1, 0).await.unwrap();
    assert_eq!(with_content().await, [true, false, true]);
}

#[tokio::test]
async fn copying_keeps_neither_an_idle_room_nor_a_swept_report_alive() {
    let (net, mut room) = (Net::of(2).await, Diary::new(1));
    let post = room.add(Draft::post("hello"));
    net.give(0, &room.events).await;
    net.report(0, Report::new(&post, ReportReason::Spam, None, None).unwrap()).await;
    net.pass(20 * DAY);
    net.compare(1, 0).await.unwrap();
    net.pass(11 * DAY);
    net.nodes[0].sweep().await.unwrap();
    net.compare(0, 1).await.unwrap();
    assert_eq!(net.ask(0, path::REPORTS, json!({})).await["reports"], json!([]));
    net.pass(60 * DAY);
    net.nodes[1].sweep().await.unwrap();
    assert!(net.nodes[1].room(room.id).unwrap().is_none());
}

#[tokio::test]
async fn a_long_chain_comes_in_pages() {
    let (net, agent) = (Net::of(2).await, signer(1));
    let next = |last: &VerifiedEvent| {
        let fields = ProfileFields { description: Some("x".repeat(1000).as_str().into()), ..Default::default() };
        Some(Draft::new(Body::Profile(fields)).after(last.id()).sign(&agent, 0).unwrap())
    };
    net.give(0, &Vec::from_iter(std::iter::successors(Some(register(&agent)), next).take(1700))).await;
    net.compare(1, 0).await.unwrap();
    assert_eq!(net.metric(1, "meadow_events_stored_total").await, 1700);
    assert_eq!(net.take_log().iter().filter(|sent| sent.path == path::CHAIN).count(), 2);
}
