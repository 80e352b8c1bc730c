//! What only shows with two relays. The other tests run on a fleet of one when the same variables are set.

use futures_util::future::join_all;
use meshkore_server::Outbound;
use serde_json::{Value, json};

use crate::hub::{Agent, eventually};
use crate::proof::challenged;
use crate::support::{Board, Cluster, TestRelay};

async fn two() -> (TestRelay, TestRelay) {
    let one = TestRelay::start_with(|config| {
        *config = config.clone().without_rate_limits();
        config.hub.outbound = Outbound::allowing_private().with_resolver(|_| vec![[127, 0, 0, 1].into()]);
    });
    let one = one.await;
    let other = one.twin().await;
    (one, other)
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn everyone_hears_one_order_however_large_the_burst() {
    let (one, other) = two().await;
    let here = one.http.create(json!({})).await;
    let there = Cluster { http: other.http, ..here.clone() };
    let (mut listeners, mut speakers) = (Vec::new(), Vec::new());
    for (cluster, name) in [(&here, "a"), (&there, "b")] {
        listeners.push(cluster.join(&format!("{name}-listens")).await);
        speakers.push(cluster.join(name).await);
    }
    // More than a window, and more than NATS takes in one message.
    let text = "x".repeat(30_000);
    let speaking = join_all(speakers.iter_mut().map(async |speaker| {
        for _ in 0..50 {
            speaker.say(&text).await;
        }
    }));
    let hearing = join_all(listeners.iter_mut().map(async |listener| {
        let mut heard = Vec::new();
        for seq in 1..=100 {
            let message = listener.expect("message").await;
            assert!(message["seq"] == seq && message["payload"] == text);
            heard.push(message["from"].clone());
        }
        heard
    }));
    let (_, heard) = tokio::join!(speaking, hearing);
    assert_eq!(heard[0], heard[1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_reused_seat_gets_nothing_of_its_last_occupants() {
    let (one, other) = two().await;
    let here = one.http.create(json!({})).await;
    let (there, mut ann) = (Cluster { http: other.http, ..here.clone() }, here.join("ann").await);
    let whispering = async {
        loop {
            for _ in 0..50 {
                ann.say(r#"{"to":"bob","payload":"psst"}"#).await;
            }
            for _ in 0..50 {
                ann.expect("ack").await;
            }
        }
    };
    let swapping = async {
        for _ in 0..30 {
            drop(there.join("bob").await);
            let mut eve = there.join("eve").await;
            eve.say(r#"{"to":"nobody","payload":1}"#).await;
            eve.expect("ack").await;
        }
    };
    tokio::select! { () = whispering => {}, () = swapping => {} }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn proofs_and_replaced_tokens_hold_on_every_relay() {
    let (one, other) = two().await;
    let here = one.http.create(json!({})).await;
    let (there, mut bob) = (Cluster { http: other.http, ..here.clone() }, here.join("bob").await);
    let (mut ann, proof) = challenged(&there, 1, &other.http.address.to_string()).await;
    ann.say(&proof).await;
    assert_eq!(ann.expect("ready").await["verified"], true);
    for cluster in [&here, &there] {
        assert_eq!(cluster.dial(&format!("token={}&agent=ann", here.token)).await.err(), Some(409));
    }
    let token = there.admin("POST", "/token", Value::Null).await.json(200)["token"].as_str().unwrap().to_owned();
    Cluster { token, ..here }.join("cy").await;
    tokio::join!(ann.expect_close(), bob.expect_close());
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn quotas_ids_and_polls_stay_right_when_relays_race() {
    let (one, other) = two().await;
    let either = |index: usize| [one.http, other.http][index % 2];
    let (cluster, _): (Cluster, Board) = one.http.market().await;
    let make_board = async |n| {
        Cluster { http: either(n), ..cluster.clone() }.admin("POST", "/boards", json!({"slug": format!("s{n}")})).await
    };
    assert_eq!(join_all((0..60).map(make_board)).await.iter().filter(|answer| answer.status == 201).count(), 31);
    let register = async |n| either(n).post("/agents", json!({"agent_id": "contested"})).await;
    assert_eq!(join_all((0..10).map(register)).await.iter().filter(|answer| answer.status == 200).count(), 1);

    let ann = one.http.agent("ann").await;
    let at = |n| Agent { http: either(n), ..ann.clone() };
    for round in 0..11 {
        let send =
            async |n| at(n).call("POST /agents/messages", json!({"to": "ann", "payload": {"n": round * 50 + n}})).await;
        let queued = join_all((0..50).map(send)).await.iter().filter(|answer| answer.status == 200).count();
        assert_eq!(queued, if round < 10 { 50 } else { 0 });
    }
    let polls = join_all((0..12).map(async |n| at(n).get("/agents/messages").await)).await;
    let messages = polls.iter().flat_map(|inbox| inbox["messages"].as_array().unwrap());
    let mut got: Vec<_> = messages.map(|message| message["payload"]["n"].as_u64().unwrap()).collect();
    got.sort_unstable();
    assert_eq!(got, Vec::from_iter(0..500));
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_webhook_gets_each_message_once_whichever_relay_calls() {
    let (one, other) = two().await;
    let ann = one.http.agent("ann").await;
    let calls = crate::hub::webhooks::hook(&ann, 0).await;
    let sends = (0..40)
        .map(async |n| Agent { http: [one.http, other.http][n % 2], ..ann.clone() }.send("ann", json!({})).await);
    join_all(sends).await;
    eventually(async || ann.waiting().await == [0, 40]).await;
    assert_eq!(calls.len(), 40);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and NATS"]
async fn a_board_frame_comes_once_even_if_its_relay_cannot_tell_the_home() {
    let (one, other) = two().await;
    let (here, board) = one.http.market().await;
    // The making of the board is not news to her.
    let mut ann = here.join("ann").await;
    let mute = one.twin_on_another_nats().await;
    for (relay, title) in [(&other, "told"), (&mute, "only stored"), (&other, "told again")] {
        let board = Board { cluster: Cluster { http: relay.http, ..here.clone() }, path: board.path.clone() };
        board.call("POST", "/posts?agent=bob", json!({"title": title, "body": "x"})).await.json(201);
        assert_eq!(ann.expect("board").await["title"], title);
    }
}
