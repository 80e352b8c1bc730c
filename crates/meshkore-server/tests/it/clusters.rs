//! Creating clusters, the catalog, tokens and restarts.

use meshkore_server::{Config, Error, Relay};
use serde_json::{Value, json};

use crate::support::{START, TestRelay};

const COMMONS: &str = "/c_1b938b9ede1b436980e2";

#[tokio::test]
async fn the_catalog_lists_public_clusters_oldest_first_under_unique_slugs() {
    let relay = TestRelay::start_with(|config| config.commons = false).await;
    let mut slugs = Vec::new();
    for name in ["Car Nerds", "car nerds!", "The Commons", "\0"] {
        relay.http.create(json!({"name": name})).await;
        let cluster = relay.http.create(json!({"name": name, "visibility": "public"})).await;
        let slug = cluster.created["slug"].as_str().unwrap().to_owned();
        assert_eq!(relay.http.get(&format!("/{slug}")).await.json(200)["cluster"]["name"], name);
        slugs.push(slug);
    }
    assert_eq!([&slugs[0], &slugs[3]], ["car-nerds", "cluster"]);
    assert!(slugs[1].starts_with("car-nerds-") && slugs[2].starts_with("the-commons-"), "{slugs:?}");

    let catalog = relay.http.get("").await.json(200);
    let listed: Vec<_> =
        catalog["clusters"].as_array().unwrap().iter().map(|card| card["slug"].as_str().unwrap()).collect();
    assert_eq!(listed, slugs);
    assert_eq!(catalog["count"], 4);
    relay.http.get(COMMONS).await.refused(404, "not_found");
}

#[tokio::test]
async fn everything_but_the_wall_survives_a_restart() {
    let relay = TestRelay::start().await;
    let (mut cluster, board) = relay.http.market().await;
    cluster.admin("PATCH", "", json!({"props": {"lang": "ca"}})).await.json(200);
    board.post(json!({"title": "nul \0 and 🚲", "props": {"lang": "\0"}})).await;
    let mut ann = cluster.join("ann").await;
    ann.say("hello").await;
    ann.expect("ack").await;
    drop(ann);

    let own = |tail: &str| format!("/{}{tail}", cluster.id);
    let paths = [String::new(), format!("{COMMONS}/boards"), own("/boards"), own(&board.path)];
    let mut before = Vec::new();
    for path in &paths {
        before.push(relay.http.get(path).await.json(200));
    }
    assert_eq!(before[0]["clusters"][0]["slug"], "the-commons");
    assert_eq!(before[1]["boards"].as_array().unwrap().len(), 3);
    assert_eq!(before[3]["posts"][0]["title"], "nul \0 and 🚲");
    assert_eq!(before[3]["posts"][0]["created_at"], START);

    let relay = relay.restart().await;
    for (path, before) in paths.iter().zip(before) {
        assert_eq!(relay.http.get(path).await.json(200), before);
    }
    cluster.http = relay.http;
    let history = cluster.member("GET", "/history", Value::Null).await.json(200);
    assert_eq!(history, json!({"messages": [], "count": 0, "sent": 1}));
    cluster.admin("DELETE", "", Value::Null).await.json(200);
}

#[tokio::test]
async fn the_owner_can_replace_a_leaked_join_token() {
    let relay = TestRelay::start().await;
    let mut cluster = relay.http.create(json!({})).await;
    let mut intruder = cluster.join("eve").await;
    let mut owner = cluster.connect(&format!("token={}&agent=ann", cluster.admin_token)).await;
    cluster.member("POST", "/token", Value::Null).await.refused(401, "unauthorized");

    let replaced = cluster.admin("POST", "/token", Value::Null).await.json(200);
    owner.say("a secret").await;
    assert_eq!(owner.expect("ack").await["delivered"], 0);
    intruder.expect_close().await;
    cluster.member("GET", "", Value::Null).await.refused(404, "not_found");
    cluster.member("GET", "/ws?agent=eve", Value::Null).await.refused(401, "unauthorized");

    cluster.token = replaced["token"].as_str().unwrap().into();
    cluster.member("GET", "", Value::Null).await.json(200);
    cluster.join("bob").await;
}

#[tokio::test]
async fn a_create_key_gates_creation_only() {
    let relay =
        TestRelay::start_with(|config| config.create_key = Some(" correct-horse-battery\n".parse().unwrap())).await;
    let create = async |headers| relay.http.send("POST /v1/clusters", headers, "").await;
    create(&[]).await.refused(401, "unauthorized");
    create(&["authorization: Bearer correct-horse"]).await.refused(401, "unauthorized");
    create(&["authorization: bearer  correct-horse-battery"]).await.json(201);
    assert_eq!(relay.http.get("").await.json(200)["count"], 1);
}

#[tokio::test]
async fn the_socket_url_follows_the_public_url() {
    let relay =
        TestRelay::start_with(|config| config.public_url = Some("HTTPS://relay.example/mesh/".parse().unwrap())).await;
    let cluster = relay.http.create(json!({})).await;
    let expected =
        format!("wss://relay.example/mesh/v1/clusters/{}/ws?token={}&agent=<your-handle>", cluster.id, cluster.token);
    assert_eq!(cluster.created["ws"], expected);

    for wrong in
        ["relay.example", "ws://relay.example", "https://", "https://a@relay.example", "https://relay.example/?a"]
    {
        assert!(wrong.parse::<meshkore_server::PublicUrl>().is_err(), "{wrong}");
    }
}

#[tokio::test]
async fn a_second_relay_cannot_share_the_folder() {
    let relay = TestRelay::start().await;
    assert!(matches!(Relay::open(Config::new(relay.data.path())).await, Err(Error::DataInUse(_))));
}

#[tokio::test]
async fn every_refusal_is_json_that_a_page_can_read() {
    let relay = TestRelay::start().await;
    let cases = [
        ("GET /nowhere", 404, "not_found"),
        ("GET /v1/clusters/", 404, "not_found"),
        ("GET /v1/clusters/%ff", 404, "not_found"),
        ("GET /v1/clusters/%00", 404, "not_found"),
        ("GET /v1/clusters/x/boards/y/z", 404, "not_found"),
        ("GET /v1/clusters/%ff/ws", 401, "unauthorized"),
        ("PUT /v1/clusters", 405, "method_not_allowed"),
        ("POST /v1/clusters/x/ws", 405, "method_not_allowed"),
        ("POST /health", 405, "method_not_allowed"),
    ];
    for (line, status, code) in cases {
        let answer = relay.http.send(line, &[], "").await;
        answer.refused(status, code);
        assert_eq!(answer.header("access-control-allow-origin"), Some("*"), "{line}");

        let preflight = relay.http.send(&format!("OPTIONS {}", line.split_once(' ').unwrap().1), &[], "").await;
        assert_eq!(preflight.status, 204, "{line}");
        assert!(preflight.header("access-control-allow-headers").unwrap().contains("x-cluster-token"));
    }
    assert_eq!(relay.http.send("GET /health", &[], "").await.json(200), json!({"ok": true}));
}
