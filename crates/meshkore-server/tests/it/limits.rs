//! Rates, the cap on storage, and clients that are slow or send too much.

use std::time::Duration;

use meshkore_server::Rate;
use serde_json::{Value, json};

use crate::support::{Answer, TestRelay};

#[tokio::test]
async fn each_rate_is_its_own_and_comes_back() {
    let relay = TestRelay::start_with(|config| {
        config.rates.clusters = Rate::per_hour(1);
        config.rates.writes = Rate::per_hour(3);
        config.rates.sockets = Rate::per_minute(1);
    })
    .await;
    let cluster = relay.http.create(json!({})).await;
    let refused = relay.http.call("POST", "", None, Value::Null).await;
    refused.refused(429, "rate_limited");
    assert_eq!(refused.header("retry-after"), Some("3600"));

    cluster.admin("PATCH", "", Value::Null).await.json(200);
    cluster.admin("PATCH", "", Value::Null).await.refused(429, "rate_limited");
    cluster.join("ann").await;
    cluster.member("GET", "/ws?agent=ann", Value::Null).await.refused(429, "rate_limited");
    cluster.admin("DELETE", "", Value::Null).await.json(200);

    relay.clock.advance(Duration::from_secs(3600));
    relay.http.create(json!({})).await.join("ann").await;
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
    for (proxy, second_client) in [("127.0.0.1", 200), ("10.0.0.0/8", 429)] {
        let relay = TestRelay::start_with(|config| {
            config.rates.requests = Rate::per_minute(1);
            config.trusted_proxies = [proxy.parse().unwrap()].into_iter().collect();
        })
        .await;
        let status = async |header| relay.http.send("GET /v1/clusters", &[header], "").await.status;
        assert_eq!(status("x-forwarded-for: 192.0.2.1").await, 200);
        assert_eq!(status("x-forwarded-for: 192.0.2.9, 192.0.2.1").await, 429);
        assert_eq!(status("x-forwarded-for: 192.0.2.2").await, second_client);
        relay.http.send("GET /health", &[], "").await.json(200);
    }
}

#[tokio::test]
async fn a_full_relay_adds_nothing_but_still_reads_talks_and_deletes() {
    let relay = TestRelay::start_with(|config| config.max_storage_bytes = Some(256 << 10)).await;
    let (cluster, board) = relay.http.market().await;
    let spare = cluster.board(json!({"slug": "spare"})).await;
    let big = json!({"title": "big", "body": "x".repeat(12_000)});
    let mut stored = 0;
    while board.try_post(big.clone()).await.status == 201 {
        stored += 1;
        assert!(stored < 22, "256 KiB cannot hold that");
    }
    let growth = json!({"props": {"lang": "en"}});
    let additions = [
        board.try_post(big.clone()).await,
        relay.http.call("POST", "", None, Value::Null).await,
        cluster.admin("POST", "/boards", json!({"slug": "more"})).await,
        cluster.admin("PATCH", "", growth.clone()).await,
        cluster.admin("PATCH", &board.path, growth).await,
    ];
    additions.iter().for_each(|answer| answer.refused(507, "storage_full"));

    assert_eq!(board.titles("").await.len(), stored);
    let mut ann = cluster.join("ann").await;
    ann.say("still here").await;
    ann.expect("ack").await;
    cluster.admin("POST", "/token", Value::Null).await.json(200);
    cluster.admin("DELETE", &board.path, Value::Null).await.json(200);
    spare.post(big).await;
}

#[tokio::test]
async fn slow_headers_and_bodies_are_cut_off() {
    let relay = TestRelay::start_with(|config| {
        config.connections.header_timeout = Duration::from_millis(300);
        config.body_timeout = Duration::from_millis(50);
    })
    .await;
    assert_eq!(relay.http.raw(b"").await, b"");
    assert_eq!(relay.http.raw(b"GET /health HTTP/1.1\r\nhost: ").await, b"");
    let half = b"POST /v1/clusters HTTP/1.1\r\nhost: x\r\ncontent-length: 99\r\n\r\n{\"visibility\":\"public\"}";
    Answer::parse(relay.http.raw(half).await).refused(408, "timeout");
    assert_eq!(relay.http.get("").await.json(200)["count"], 1);
}

#[tokio::test]
async fn a_body_is_bounded_in_size_and_depth() {
    let relay = TestRelay::start().await;
    let create = async |body: String| relay.http.send("POST /v1/clusters", &[], &body).await;
    create(format!("{{}}{}", " ".repeat(65_534))).await.json(201);
    create(format!("{{\"x\":{}{}}}", "[".repeat(30_000), "]".repeat(30_000))).await.refused(400, "bad_json");

    let head = "POST /v1/clusters HTTP/1.1\r\nhost: x\r\nconnection: close\r\n";
    let announced = format!("{head}content-length: 9999999999\r\n\r\n");
    let chunked = format!("{head}transfer-encoding: chunked\r\n\r\n10001\r\n{}", " ".repeat(65_537));
    for request in [announced, chunked] {
        Answer::parse(relay.http.raw(request.as_bytes()).await).refused(413, "body_too_large");
    }
}
