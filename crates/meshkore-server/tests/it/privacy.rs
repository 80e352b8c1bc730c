//! What a stranger, or someone who reads the disk, cannot learn.

use serde_json::{Value, json};

use crate::support::TestRelay;

#[tokio::test]
async fn a_private_cluster_answers_a_stranger_as_an_unknown_one_does() {
    let relay = TestRelay::start().await;
    let other = relay.http.create(json!({})).await;
    let cluster = relay.http.create(json!({"name": "hideout"})).await;
    cluster.admin("PATCH", "", json!({"boards_enabled": true})).await.json(200);
    let board = cluster.board(json!({"slug": "plans"})).await;
    let post = board.post(json!({"title": "plan"})).await;
    let _ann = cluster.join("ann").await;

    let posts = format!("{}/posts", board.path);
    let tails = [
        "",
        "/token",
        "/history",
        "/ws",
        "/boards",
        "/boards/plans",
        "/other",
        &board.path,
        &posts,
        &format!("{posts}/{post}"),
    ];
    for tail in tails {
        for method in ["GET", "POST", "PATCH", "DELETE", "PUT", "OPTIONS"] {
            // The protocol demands that this one differs.
            if (method, tail) == ("DELETE", "") {
                continue;
            }
            for (query, body) in
                [("agent=ann", r#"{"title":"t","slug":"s"}"#), (&format!("near=x&token={}", other.admin_token), "{")]
            {
                let ask = async |id: &str| {
                    let answer = relay.http.send(&format!("{method} /v1/clusters/{id}{tail}?{query}"), &[], body).await;
                    (answer.status, answer.body)
                };
                assert_eq!(ask(&cluster.id).await, ask("c_00000000000000000000").await, "{method} {tail}");
            }
        }
    }
    relay.http.get("/hideout").await.refused(404, "not_found");
    assert_eq!(board.titles("").await, ["plan"]);
}

#[tokio::test]
async fn metrics_and_files_hold_no_secret() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({"name": "hideout"})).await;
    let mut ann = cluster.join("annabel").await;
    ann.say("whispered words").await;
    ann.expect("ack").await;
    cluster.member("GET", "", Value::Null).await.json(200);

    // Even totals would show a stranger when a private cluster talks.
    relay.http.send("GET /metrics", &[], "").await.refused(404, "not_found");
    let metrics = relay.metrics().await;
    assert!(metrics.contains("meshkore_clusters_created_total 1\n"), "{metrics}");
    assert!(metrics.contains("meshkore_rest_answers_total{status=\"201\"} 1\n"), "{metrics}");
    for name in [&cluster.id, "hideout", "annabel"] {
        assert!(!metrics.contains(name), "{name}");
    }

    let files =
        std::fs::read_dir(relay.data.path()).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains("hideout"));
    for secret in [&cluster.token[3..], &cluster.admin_token[3..], "whispered", "annabel"] {
        assert!(!stored.contains(secret), "{secret}");
    }
}
