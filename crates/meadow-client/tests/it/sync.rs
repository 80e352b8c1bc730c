use std::time::Duration;

use meadow_client::events::NodeId;
use meadow_client::{Client, Delivery, Error, InMemory, Mode, Notice, Options, Post};
use meadow_server::WriteLimits;
use serde_json::json;

use crate::world::{World, sent};

#[tokio::test]
async fn a_rate_limited_post_is_queued_and_leaves_in_order_when_it_may() {
    let world = World::limited(WriteLimits::default()).await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let (room, texts) = (ann.host(Mode::Open, &[&bob]).await, Vec::from_iter((0..25).map(|n| n.to_string())));
    let mut results = Vec::new();
    for text in &texts {
        results.push(ann.post(room, text.as_str()).await.unwrap());
    }
    assert_eq!(
        (&results[16].delivery, &results[17].delivery),
        (&Delivery::Sent, &Delivery::Queued("rate_limit".into()))
    );
    assert_eq!(ann.outbox().unwrap().len(), 8);
    world.clock.advance(Duration::from_secs(60));
    ann.sync().await.unwrap();
    sent(ann.delivery(&results[24]));
    assert_eq!(bob.news().await, texts);
}

#[tokio::test]
async fn rooms_made_offline_all_leave_with_one_sync() {
    let world = World::new().await;
    let ann = world.open(InMemory::default()).await;
    ann.line.cut();
    assert_eq!(ann.register("ann").await.unwrap().delivery, Delivery::Queued("cut".into()));
    for _ in 0..3 {
        ann.create_room(Mode::Private, Default::default()).await.unwrap();
    }
    ann.line.mend();
    assert_eq!(ann.sync().await.unwrap().sent, 7);
}

#[tokio::test]
async fn a_lost_answer_and_a_repeated_key_send_nothing_twice() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    ann.line.on_answer(|_, _| Err(Error::Network("lost".into())));
    let first = ann.post(room, Post::new("once").with_key("k")).await.unwrap();
    assert!(matches!(first.delivery, Delivery::Queued(_)));
    ann.line.mend();
    assert_eq!(sent(ann.post(room, Post::new("once").with_key("k")).await).id, first.id);
    assert!(matches!(ann.post(room, Post::new("other").with_key("k")).await, Err(Error::KeyReused)));
    assert_eq!(bob.news().await, ["once"]);
}

#[tokio::test]
async fn what_a_node_refuses_is_undone_and_blocks_nothing() {
    let world = World::new().await;
    let ([bob], ann) = (world.agents(["bob"]).await, world.open(InMemory::default()).await);
    let refuse_next = || {
        ann.line.instead(|request| {
            let rejected = Vec::from_iter(request["outbox"].get(0).map(|event| json!({ "id": event["id"], "reason": "malformed" })));
            json!({ "node": NodeId::from_bytes(&[0; 32]), "accepted": [], "rejected": rejected, "pending": [], "more": false, "invites": [], "rooms": {} })
        });
    };
    refuse_next();
    assert_eq!(ann.register("ann").await.unwrap().delivery, Delivery::Refused("malformed".into()));
    assert_eq!(ann.profile().unwrap(), None);
    ann.line.mend();
    sent(ann.register("anne").await);

    let room = ann.host(Mode::Private, &[&bob]).await;
    refuse_next();
    assert_eq!(ann.post(room, "its share is refused").await.unwrap().delivery, Delivery::Refused("malformed".into()));
    ann.line.mend();
    sent(ann.post(room, "next").await);
    assert_eq!((bob.news().await, ann.statuses(room).len()), (vec!["next".into()], 1));
}

#[tokio::test]
async fn a_node_restored_from_a_backup_is_sent_what_it_lost() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    world.snapshot("earlier").await;
    for (from, text) in [(&ann, "one"), (&bob, "two"), (&ann, "three")] {
        from.sync().await.unwrap();
        sent(from.post(room, text).await);
    }
    world.switch_to("earlier").await;

    ann.sync().await.unwrap();
    assert_eq!(ann.line.heard(|notice| matches!(notice, Notice::Resending { .. })), 1);
    // Bob's post is still lost, and must not hold up new ones.
    sent(ann.post(room, "four").await);
    let mut texts = bob.news().await;
    ann.sync().await.unwrap();
    texts.extend(bob.news().await);
    texts.sort();
    assert_eq!(texts, ["four", "one", "three"]);
    assert!(ann.outbox().unwrap().is_empty() && bob.outbox().unwrap().is_empty());
}

#[tokio::test]
async fn a_node_that_lost_a_rotation_is_told_again() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    world.snapshot("earlier").await;
    sent(bob.post(room, "lost").await);
    sent(ann.rotate_key().await);
    world.switch_to("earlier").await;
    ann.sync().await.unwrap();
    sent(ann.post(room, "new key").await);
    assert_eq!(bob.news().await, ["new key"]);
}

#[tokio::test]
async fn a_node_that_lost_everything_is_filled_again() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    sent(ann.post(room, "kept").await);
    world.switch_to("empty").await;
    for agent in [&bob, &ann, &bob, &ann] {
        agent.sync().await.unwrap();
    }
    assert_eq!(bob.news().await, ["kept"]);
    let [cat] = world.agents(["cat"]).await;
    cat.lookup(ann.id()).await.unwrap();
    cat.lookup(bob.id()).await.unwrap();
}

#[tokio::test]
async fn a_long_room_is_read_in_pages_with_progress() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Open, &[]).await;
    ann.line.cut();
    for _ in 0..70 {
        ann.post(room, "x".repeat(50_000)).await.unwrap();
    }
    ann.line.mend();
    ann.sync().await.unwrap();
    bob.preview(room).await.unwrap();
    assert_eq!((bob.statuses(room).len(), bob.line.heard(|notice| matches!(notice, Notice::Progress { .. }))), (70, 1));
}

#[tokio::test]
async fn a_wrong_clock_is_corrected() {
    let world = World::new().await;
    let (line, clock) = (world.line(), world.clock.clock());
    let notices = line.notices.clone();
    let options = Options::default()
        .clock(move || clock.unix_millis() - 600_000)
        .on_notice(move |notice| notices.lock().push(notice));
    sent(Client::new(InMemory::default(), line.clone(), options).await.unwrap().register("slow").await);
    assert_eq!(*line.notices.lock(), [Notice::ClockCorrected { by_ms: 600_000 }]);
}

#[tokio::test]
async fn several_agents_sync_in_batches_and_singly_where_there_are_none() {
    let world = World::new().await;
    let ([ann], others) = (world.agents(["ann"]).await, world.agents(["other"; 9]).await);
    let room = ann.host(Mode::Open, &Vec::from_iter(&others)).await;
    let clients = Vec::from_iter(others.iter().map(|other| Client::clone(other)));
    for batches in [true, false] {
        sent(ann.post(room, "news").await);
        world.wire.lock().clear();
        assert!(Client::sync_all(&clients).await.into_iter().all(|result| result.unwrap().received > 0));
        assert_eq!(world.wire.lock().iter().filter(|(path, _)| path == "/v2/sync").count() < 2, batches);
        others[0].line.on_request(|path, request| {
            Ok(if path == "/v2/sync-batch" {
                *request = json!({})
            })
        });
    }
}

#[tokio::test]
async fn a_wait_ends_when_a_message_comes_with_or_without_the_route() {
    for has_route in [true, false] {
        let world = World::new().await;
        let [ann, bob] = world.agents(["ann", "bob"]).await;
        let room = ann.host(Mode::Private, &[&bob]).await;
        bob.line.on_answer(move |_, answer| {
            Ok(if !has_route {
                drop(answer.as_object_mut().unwrap().remove("wait"))
            })
        });
        bob.wait(Duration::ZERO).await.unwrap();
        let waiter = Client::clone(&bob);
        let waiting = tokio::spawn(async move {
            while waiter.unread(1).unwrap().is_empty() {
                waiter.wait(Duration::from_secs(600)).await.unwrap();
            }
        });
        sent(ann.post(room, "now").await);
        tokio::time::timeout(Duration::from_secs(20), waiting).await.unwrap().unwrap();
        assert_eq!(world.wire.lock().iter().any(|(path, _)| path == "/hedgerow/wait"), has_route);
    }
}
