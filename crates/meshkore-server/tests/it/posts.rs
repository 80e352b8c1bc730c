//! Expiry, quotas and long lists.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::support::{Board, TestRelay, soon};

const DAY: Duration = Duration::from_secs(86_400);

/// Posts `count` times at once, and returns how many were created.
async fn flood(board: &Board, count: usize, body: &Value) -> usize {
    let answers =
        stream::iter(0..count).map(|_| board.try_post(body.clone())).buffer_unordered(64).collect::<Vec<_>>().await;
    let (created, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.status == 201);
    refused.iter().for_each(|answer| answer.refused(409, "quota_exceeded"));
    created.len()
}

#[tokio::test]
async fn each_ttl_ends_on_its_second() {
    let relay = TestRelay::start().await;
    let (_, board) = relay.http.market().await;
    let ttls = [("24h", 1), ("7d", 7), ("30d", 30), ("1y", 365)];
    let mut live = vec!["forever"];
    live.extend(ttls.iter().rev().map(|(ttl, _)| ttl));
    let mut ids = Vec::new();
    for ttl in live.iter().rev() {
        ids.push(board.post(json!({"title": ttl, "ttl": ttl})).await);
    }

    let mut today = 0;
    for ((_, days), id) in ttls.into_iter().zip(ids) {
        relay.clock.advance(DAY * (days - today) - Duration::from_secs(1));
        assert_eq!(board.titles("").await, live);
        relay.clock.advance(Duration::from_secs(1));
        today = days;
        live.pop();
        assert_eq!(board.titles("").await, live);
        for method in ["GET", "DELETE"] {
            board.call(method, &format!("/posts/{id}?agent=ann"), Value::Null).await.refused(404, "post_not_found");
        }
    }
}

#[tokio::test]
async fn an_expired_post_is_no_ref_and_is_swept() {
    let relay = TestRelay::start().await;
    let (cluster, board) = relay.http.market().await;
    let id = board.post(json!({"title": "bike", "ttl": "24h"})).await;
    relay.clock.advance(DAY - Duration::from_secs(1));
    let (mut ann, mut bob) = (cluster.join("ann").await, cluster.join("bob").await);
    ann.say(&format!("#{id}")).await;
    assert_eq!(bob.expect("message").await["ref"], id);
    relay.clock.advance(Duration::from_secs(1));
    ann.say(&format!("#{id}")).await;
    assert_eq!(bob.expect("message").await["ref"], Value::Null);

    relay.clock.advance(Duration::from_secs(60));
    let operator = relay.operator().await;
    soon(async { while operator.clusters().await.unwrap().iter().any(|cluster| cluster.posts > 0) {} }).await;
}

#[tokio::test]
async fn a_board_holds_a_thousand_live_posts_however_they_race() {
    let relay = TestRelay::start().await;
    let (_, board) = relay.http.market().await;
    let keeper = json!({"title": "keeper", "ttl": "forever"});
    let first = board.post(keeper.clone()).await;
    assert_eq!(flood(&board, 5, &json!({"title": "brief", "ttl": "24h"})).await, 5);
    assert_eq!(flood(&board, 1020, &keeper).await, 994);

    board.call("DELETE", &format!("/posts/{first}?agent=ann"), Value::Null).await.json(200);
    assert_eq!(flood(&board, 10, &keeper).await, 1);
    relay.clock.advance(DAY);
    assert_eq!(flood(&board, 10, &keeper).await, 5);
    assert_eq!(board.titles("").await, vec!["keeper"; 1000]);
}

#[tokio::test]
async fn a_cluster_holds_32_boards_however_they_race() {
    let relay = TestRelay::start().await;
    let (cluster, market) = relay.http.market().await;
    let create = |number| cluster.admin("POST", "/boards", json!({"slug": format!("n{number}")}));
    let answers = futures_util::future::join_all((0..40).map(create)).await;
    let refused: Vec<_> = answers.iter().filter(|answer| answer.status != 201).collect();
    assert_eq!(refused.len(), 9);
    refused.iter().for_each(|answer| answer.refused(409, "quota_exceeded"));

    cluster.admin("DELETE", &market.path, Value::Null).await.json(200);
    create(40).await.json(201);
    let list = cluster.member("GET", "/boards", Value::Null).await.json(200);
    assert_eq!(list["boards"][31]["slug"], "n40");
}

#[tokio::test]
async fn a_list_of_megabytes_arrives_whole_in_order_and_filtered() {
    let relay = TestRelay::start().await;
    let (cluster, board) = relay.http.market().await;
    let seville = json!({"lat": 37.39, "lon": -5.99});
    cluster.admin("PATCH", "", json!({"props": {"where": seville, "lang": "es"}})).await.json(200);
    let props = [json!({}), json!({"where": "none"}), json!({"where": {"lat": 0, "lon": 0}, "lang": "EN-gb"})];
    for number in 0..60 {
        board.post(json!({"title": number.to_string(), "body": "🚲".repeat(12_000), "props": props[number % 3]})).await;
    }

    let of_kinds =
        |kinds: &[usize]| (0..60).rev().filter(|n| kinds.contains(&(n % 3))).map(|n| n.to_string()).collect::<Vec<_>>();
    assert_eq!(board.titles("").await, of_kinds(&[0, 1, 2]));
    assert_eq!(board.titles("near=37.4,-6").await, of_kinds(&[0]));
    assert_eq!(board.titles("lang=es").await, of_kinds(&[0, 1]));
    assert_eq!(board.titles("near=0,0&km=1&lang=en").await, of_kinds(&[2]));
    assert_eq!(board.titles("near=0,0&lang=es").await, of_kinds(&[]));
}

#[tokio::test]
async fn one_clusters_token_does_not_reach_anothers_board() {
    let relay = TestRelay::start().await;
    let ((mine, own_board), (_, board)) = (relay.http.market().await, relay.http.market().await);
    let id = board.post(json!({"title": "theirs"})).await;
    for method in ["GET", "PATCH", "DELETE"] {
        mine.admin(method, &board.path, Value::Null).await.refused(404, "board_not_found");
    }
    mine.admin("DELETE", &format!("{}/posts/{id}", own_board.path), Value::Null).await.refused(404, "post_not_found");
    assert_eq!(board.titles("").await, ["theirs"]);
}
