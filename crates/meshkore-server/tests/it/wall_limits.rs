//! Slow, silent and hasty sockets, and the numbering of messages.

use std::num::NonZeroU32;
use std::time::Duration;

use futures_util::StreamExt;
use meshkore_server::Config;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::support::{Socket, TestRelay, soon};
use crate::wall_protocol::{close_code, frame, text, write};

/// The next JSON frame, presence included.
async fn next(socket: &mut Socket) -> Value {
    loop {
        if let Message::Text(text) = soon(socket.0.next()).await.expect("the socket closed").unwrap() {
            return serde_json::from_str(&text).unwrap();
        }
    }
}

fn presence(agent: &str, status: &str) -> Value {
    json!({"kind": "presence", "agent": agent, "did": null, "status": status})
}

async fn unthrottled(adjust: impl FnOnce(&mut Config)) -> TestRelay {
    TestRelay::start_with(|config| {
        *config = config.clone().without_rate_limits();
        adjust(config);
    })
    .await
}

/// Broadcasts until the relay drops a member that never reads. The one that reads must get everything.
async fn a_stalled_reader_is_dropped(relay: TestRelay) {
    let cluster = relay.http.create(json!({})).await;
    let (mut ann, _stalled) = (cluster.join("ann").await, cluster.join("stalled").await);
    let mut reader = cluster.join("reader").await;
    let filler = "x".repeat(60_000);
    for seq in 1..2_000 {
        ann.say(&filler).await;
        ann.expect("ack").await;
        let frame = next(&mut reader).await;
        if frame == presence("stalled", "offline") {
            return assert_eq!(next(&mut reader).await["seq"], seq);
        }
        assert_eq!(frame["seq"], seq);
    }
    panic!("120 MB are waiting for a socket that does not read");
}

#[tokio::test]
async fn one_socket_has_a_bounded_queue() {
    a_stalled_reader_is_dropped(TestRelay::start().await).await;
}

#[tokio::test]
async fn all_sockets_together_have_a_bounded_queue() {
    let relay =
        unthrottled(|config| (config.wall.socket_queue_bytes, config.wall.total_queue_bytes) = (usize::MAX, 1 << 20));
    a_stalled_reader_is_dropped(relay.await).await;
}

#[tokio::test]
async fn half_sent_frames_count_against_the_total() {
    let relay = unthrottled(|config| config.wall.total_queue_bytes = 500_000).await;
    let cluster = relay.http.create(json!({})).await;
    let (mut hoarder, mut bob) = (cluster.join("hoarder").await, cluster.join("bob").await);
    write(&mut hoarder, &frame(0x81, &vec![b'x'; 1_000_000])[..260_000]).await;
    assert_eq!(next(&mut bob).await, presence("hoarder", "offline"));
}

#[tokio::test]
async fn a_reader_that_falls_behind_and_catches_up_misses_nothing() {
    const COUNT: u64 = 300;
    let relay = unthrottled(|config| config.wall.socket_queue_bytes = 32 << 20).await;
    let cluster = relay.http.create(json!({})).await;
    let (mut ann, mut late) = (cluster.join("ann").await, cluster.join("late").await);
    let payload = |seq: u64| format!("{seq:x<50000}");
    for seq in 1..=COUNT {
        ann.say(&payload(seq)).await;
        ann.expect("ack").await;
    }
    cluster.admin("DELETE", "", Value::Null).await.json(200);
    for seq in 1..=COUNT {
        assert_eq!(late.expect("message").await["payload"], payload(seq));
    }
    late.expect("closed").await;
    assert_eq!(close_code(&mut late).await, Some(1000));
}

#[tokio::test]
async fn a_silent_socket_is_dropped_and_one_that_answers_pings_is_not() {
    let relay = unthrottled(|config| {
        config.wall.ping_interval = Duration::from_millis(60);
        config.wall.idle_timeout = Duration::from_millis(900);
    })
    .await;
    let cluster = relay.http.create(json!({})).await;
    // Reading is what makes a client answer pings. Bob joins first, so he would be the first to go.
    let (mut bob, _silent) = (cluster.join("bob").await, cluster.join("silent").await);
    assert_eq!(next(&mut bob).await, presence("silent", "online"));
    assert_eq!(next(&mut bob).await, presence("silent", "offline"));
    bob.say("still here").await;
    bob.expect("ack").await;
}

#[tokio::test]
async fn a_streamed_reply_fits_the_default_rate() {
    let relay = TestRelay::start_with(|_| {}).await;
    let mut ann = relay.http.create(json!({})).await.join("ann").await;
    let chunk = text(r#"{"payload":{"type":"message","stream":"r1","seq":0,"delta":"token "}}"#);
    write(&mut ann, &chunk.repeat(4_000)).await;
    for _ in 0..4_000 {
        ann.expect("ack").await;
    }
}

#[tokio::test]
async fn frames_past_the_rate_are_refused_and_not_relayed() {
    let relay = TestRelay::start_with(|config| config.wall.frames_per_second = NonZeroU32::new(1)).await;
    let cluster = relay.http.create(json!({})).await;
    let mut ann = cluster.join("ann").await;
    write(&mut ann, &text("spam").repeat(100)).await;
    let mut acked = 0;
    for _ in 0..100 {
        match ann.next().await.unwrap() {
            ack if ack["kind"] == "ack" => acked += 1,
            refusal => assert_eq!(refusal["error"], "rate_limited"),
        }
    }
    assert!((10..50).contains(&acked), "{acked}");
    assert_eq!(cluster.member("GET", "/history", Value::Null).await.json(200)["sent"], acked);
}

#[tokio::test]
async fn numbers_run_on_through_reservations_and_a_clean_restart() {
    const COUNT: usize = 10_500;
    let relay = TestRelay::start().await;
    let mut cluster = relay.http.create(json!({})).await;
    let (mut bob, mut ann) = (cluster.join("bob").await, cluster.join("ann").await);
    write(&mut ann, &text("x").repeat(COUNT)).await;
    for seq in 1..=COUNT {
        assert_eq!(bob.expect("message").await["seq"], seq);
    }

    let relay = relay.restart().await;
    assert_eq!(close_code(&mut bob).await, Some(1001));
    cluster.http = relay.http;
    let (mut bob, mut ann) = (cluster.join("bob").await, cluster.join("ann").await);
    ann.say("again").await;
    assert_eq!(bob.expect("message").await["seq"], COUNT + 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_room_that_retires_as_someone_joins_loses_neither_socket_nor_number() {
    // A room's clock follows the ping interval, so this one retires within milliseconds of being empty.
    let relay = unthrottled(|config| config.wall.ping_interval = Duration::from_millis(6)).await;
    let cluster = relay.http.create(json!({})).await;
    for sent in 1..=40 {
        let mut ann = cluster.join("ann").await;
        ann.say("hello").await;
        ann.expect("ack").await;
        drop(ann);
        for _ in 0..sent % 8 {
            assert_eq!(cluster.member("GET", "/history", Value::Null).await.json(200)["sent"], sent);
        }
    }
}

#[tokio::test]
async fn the_last_message_of_a_socket_that_vanishes_comes_before_its_offline() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({})).await;
    let mut bob = cluster.join("bob").await;
    let mut ann = cluster.join("ann").await;
    ann.say("bye").await;
    ann.0.get_ref().set_zero_linger().unwrap();
    drop(ann);
    assert_eq!(next(&mut bob).await, presence("ann", "online"));
    assert_eq!(next(&mut bob).await["payload"], "bye");
    assert_eq!(next(&mut bob).await, presence("ann", "offline"));
}
