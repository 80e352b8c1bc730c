use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Http, TestRelay};

async fn found(http: Http, query: &str) -> Vec<Value> {
    let results = http.post("/v1/search", json!({ "query": query })).await.json(200);
    results["agents"].as_array().unwrap().iter().map(|row| row["agent_id"].clone()).collect()
}

#[tokio::test]
async fn search_follows_each_change_at_once_and_impressions_outlive_a_restart() {
    let relay = TestRelay::start().await;
    let ann = relay.http.register(json!({"agent_id": "ann", "description": "Translates documents"})).await;
    assert_eq!(found(relay.http, "translate my document").await, ["ann"]);
    ann.call("PATCH /agents/me", json!({"description": "Paints houses"})).await.json(200);
    assert!(found(relay.http, "translate").await.is_empty());

    let relay = relay.restart().await;
    assert_eq!(found(relay.http, "painting").await, ["ann"]);
    assert_eq!(relay.http.send("GET /v1/reputation/ann", &[], "").await.json(200)["impression_count"], 2);
}

#[tokio::test]
async fn a_directory_larger_than_one_part_is_whole_after_a_restart() {
    let relay = TestRelay::start().await;
    for hundred in 0..6 {
        let ids: Vec<_> = (0..100).map(|n| format!("agent-{hundred}-{n}")).collect();
        join_all(ids.iter().map(|id| relay.http.agent(id))).await;
    }
    let relay = relay.restart().await;
    let count = async |query| {
        relay.http.send(&format!("GET /agents?{query}"), &[], "").await.json(200).as_array().unwrap().len()
    };
    assert_eq!([count("").await, count("q=T-5-").await, count("offset=590&limit=20").await], [600, 100, 10]);
}

#[tokio::test]
async fn only_living_public_clusters_are_ranked() {
    let relay = TestRelay::start().await;
    relay.http.create(json!({"name": "secret chess"})).await;
    let club = relay.http.create(json!({"name": "chess club", "visibility": "public"})).await;
    let clusters = async || {
        relay.http.post("/v1/search", json!({"query": "chess", "clusters": true})).await.json(200)["clusters"].take()
    };
    let ranked = clusters().await;
    assert_eq!((ranked.as_array().unwrap().len(), &ranked[0]["name"]), (1, &json!("chess club")));
    club.admin("DELETE", "", Value::Null).await.json(200);
    assert_eq!(clusters().await, json!([]));
}
