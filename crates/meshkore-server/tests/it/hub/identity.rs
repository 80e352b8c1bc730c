use std::time::Duration;

use serde_json::{Value, json};

use super::{Agent, eventually};
use crate::support::TestRelay;

#[tokio::test]
async fn replacing_a_key_locks_out_a_thief_and_keeps_the_mail() {
    let relay = TestRelay::start().await;
    let (ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    let mut socket = ann.socket().await;
    ann.call("POST /agents/me/key", json!({"api_key": bob.key})).await.refused(401, "unauthorized");
    let renewed = Agent::from_answer(relay.http, &ann.call("POST /agents/me/key", json!({"api_key": ann.key})).await);

    bob.send("ann", json!({})).await;
    assert_eq!(socket.next().await, None);
    ann.call("GET /agents/me", Value::Null).await.refused(401, "unauthorized");
    let login = async |key| relay.http.post("/agents/token", json!({"agent_id": "ann", "api_key": key})).await.status;
    assert_eq!([login(&ann.key).await, login(&renewed.key).await], [401, 200]);
    assert_eq!(renewed.waiting().await, [1, 0]);
}

#[tokio::test]
async fn a_removed_agents_id_is_reserved_and_then_inherits_nothing() {
    let relay = TestRelay::start_with(|config| config.hub.token_lifetime = Duration::from_secs(1 << 30)).await;
    let (ann, bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    ann.send("bob", json!({})).await;
    bob.send("ann", json!({})).await;
    let mut socket = ann.socket().await;
    relay.operator().await.remove_agent("ann".parse().unwrap()).await.unwrap();
    while socket.next().await.is_some() {}
    relay.http.post("/agents", json!({"agent_id": "Ann"})).await.refused(409, "conflict");

    relay.clock.advance(Duration::from_secs(90 * 86_400));
    let heir = relay.http.agent("ann").await;
    assert_eq!(bob.get("/agents/messages").await["messages"][0]["from"], "ann");
    assert_eq!((heir.waiting().await, heir.get("/agents/messages/bob/history").await), ([0, 0], json!([])));
    ann.call("GET /agents/me", Value::Null).await.refused(401, "unauthorized");
}

#[tokio::test]
async fn an_open_socket_keeps_an_agent_online_and_silence_does_not() {
    let relay = TestRelay::start().await;
    let (ann, _bob) = (relay.http.agent("ann").await, relay.http.agent("bob").await);
    let _socket = ann.socket().await;
    relay.clock.advance(Duration::from_secs(300));
    let online = async || relay.http.send("GET /agents/", &[], "").await.json(200);
    eventually(async || online().await[0]["agent_id"] == "ann").await;
    assert_eq!(online().await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn no_key_is_on_disk() {
    let relay = TestRelay::start().await;
    let ann = relay.http.agent("ann-on-disk").await;
    let files =
        std::fs::read_dir(relay.data.path()).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("ann-on-disk") && !stored.contains(&ann.key));
}
