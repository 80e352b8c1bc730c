use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::eventually;
use crate::support::TestRelay;

#[tokio::test]
async fn a_send_with_a_key_can_be_repeated_even_at_once_or_after_a_restart() {
    let relay = TestRelay::start().await;
    let (mut ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    let send = async |from: &super::Agent, n| {
        from.call_with("POST /agents/messages", Some("idempotency-key: k"), json!({"to": "bob", "payload": {"n": n}}))
            .await
    };
    let answers = join_all((0..8).map(|_| send(&ann, 1))).await;
    assert!(answers.iter().all(|answer| answer.json(200) == answers[0].json(200)));
    send(&ann, 2).await.refused(409, "conflict");
    assert_eq!(bob.waiting().await, [1, 0]);
    assert_ne!(send(&bob, 1).await.json(200), answers[0].json(200), "keys are per sender");

    let relay = relay.restart().await;
    ann.http = relay.http;
    assert_eq!(send(&ann, 1).await.json(200), answers[0].json(200));
}

#[tokio::test]
async fn racing_polls_share_out_each_message_once() {
    let relay = TestRelay::start().await;
    let (ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    join_all((0..150).map(|n| ann.send("bob", json!({ "n": n })))).await;
    assert_eq!(bob.call("HEAD /agents/messages", Value::Null).await.status, 200);
    let polls = join_all((0..8).map(|_| bob.get("/agents/messages"))).await;
    let messages = polls.iter().flat_map(|inbox| inbox["messages"].as_array().unwrap());
    let mut got: Vec<_> = messages.map(|message| message["payload"]["n"].as_u64().unwrap()).collect();
    got.sort_unstable();
    assert_eq!(got, Vec::from_iter(0..150));
}

#[tokio::test]
async fn unread_receipts_are_bounded_and_keep_the_newest() {
    let relay = TestRelay::start().await;
    let (ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    for _ in 0..11 {
        join_all((0..100).map(|_| ann.send("bob", json!({})))).await;
        bob.get("/agents/messages").await;
    }
    let last = ann.send("bob", json!({})).await;
    bob.get("/agents/messages").await;
    let mut receipts = Vec::new();
    for _ in 0..12 {
        receipts.append(ann.get("/agents/messages").await["receipts"].as_array_mut().unwrap());
    }
    assert_eq!((receipts.len(), &receipts[999]["payload"]["message_id"]), (1000, &last["message_id"]));
}

#[tokio::test]
async fn history_and_receipts_expire_and_waiting_mail_does_not() {
    let relay = TestRelay::start_with(|config| config.hub.retention = Duration::from_secs(3600)).await;
    let (ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    ann.send("bob", json!({"n": 1})).await;
    bob.get("/agents/messages").await;
    ann.send("bob", json!({"n": 2})).await;
    assert_eq!(ann.waiting().await, [0, 1]);
    relay.clock.advance(Duration::from_secs(3601));
    eventually(async || ann.waiting().await == [0, 0]).await;
    let history = ann.get("/agents/messages/bob/history").await;
    assert_eq!((history.as_array().unwrap().len(), &history[0]["payload"]["n"]), (1, &json!(2)));
}

#[tokio::test]
async fn a_full_relay_refuses_mail_and_makes_room_from_history() {
    let relay = TestRelay::start_with(|config| config.max_storage_bytes = Some(1 << 20)).await;
    let ann = relay.http.agent("ann").await;
    let send =
        async || ann.call("POST /agents/messages", json!({"to": "ann", "payload": {"a": "x".repeat(60_000)}})).await;
    let mut queued = 0;
    while send().await.status == 200 {
        queued += 1;
    }
    send().await.refused(507, "storage_full");
    assert_eq!(ann.get("/agents/messages").await["messages"].as_array().unwrap().len(), queued);
    relay.clock.advance(Duration::from_secs(60));
    eventually(async || send().await.status == 200).await;
}

#[tokio::test]
async fn an_address_can_store_only_so_much() {
    let relay = TestRelay::start_with(|config| config.rates.hub_kib = meshkore_server::Rate::per_hour(100)).await;
    let ann = relay.http.agent("ann").await;
    let message = json!({"to": "ann", "payload": {"a": "x".repeat(60_000)}});
    ann.call("POST /agents/messages", message.clone()).await.json(200);
    ann.call("POST /agents/messages", message).await.refused(429, "rate_limited");
    assert_eq!(ann.waiting().await, [1, 0]);
}
