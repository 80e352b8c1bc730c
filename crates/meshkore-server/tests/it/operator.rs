//! An operator's changes, made through a database connection of their own, reach the running relay.

use meshkore_server::{Error, Operator};
use serde_json::{Value, json};

use crate::support::TestRelay;

#[tokio::test]
async fn removing_a_post_then_its_cluster_tells_the_wall() {
    let relay = TestRelay::start().await;
    let (cluster, board) = relay.http.market().await;
    board.post(json!({"title": "fine"})).await;
    let spam = board.post(json!({"title": "spam"})).await;
    let mut ann = cluster.join("ann").await;
    let operator = relay.operator().await;

    operator.remove_post(spam.parse().unwrap()).await.unwrap();
    let frame = ann.expect("board").await;
    assert_eq!([&frame["event"], &frame["slug"], &frame["post"]], ["post_deleted", "market", &spam]);
    assert_eq!(board.titles("").await, ["fine"]);
    assert!(matches!(operator.remove_post(spam.parse().unwrap()).await, Err(Error::NoPost(_))));
    let sizes: Vec<_> =
        operator.clusters().await.unwrap().iter().map(|cluster| (cluster.boards, cluster.posts)).collect();
    assert_eq!(sizes, [(3, 0), (1, 1)]);

    operator.delete_cluster(cluster.id.parse().unwrap()).await.unwrap();
    ann.expect("closed").await;
    cluster.admin("GET", "", Value::Null).await.refused(404, "not_found");
    assert!(matches!(operator.delete_cluster(cluster.id.parse().unwrap()).await, Err(Error::NoCluster(_))));
}

#[tokio::test]
async fn resetting_tokens_locks_out_both_old_ones() {
    let relay = TestRelay::start().await;
    let mut cluster = relay.http.create(json!({})).await;
    let mut member = cluster.join("ann").await;
    let mut owner = cluster.connect(&format!("token={}&agent=bob", cluster.admin_token)).await;

    let tokens = relay.operator().await.reset_tokens(cluster.id.parse().unwrap()).await.unwrap();
    cluster.admin("GET", "", Value::Null).await.refused(404, "not_found");
    member.expect_close().await;
    owner.expect_close().await;

    cluster.token = tokens.token.expose().into();
    cluster.admin_token = tokens.admin_token.expose().into();
    cluster.join("ann").await;
    cluster.admin("DELETE", "", Value::Null).await.json(200);
}

#[tokio::test]
async fn a_backup_is_a_data_folder_and_a_typo_is_not() {
    let relay = TestRelay::start().await;
    let (_, board) = relay.http.market().await;
    board.post(json!({"title": "kept"})).await;
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(Operator::open(folder.path()), Err(Error::NoData(_))));

    relay.operator().await.backup(folder.path().join("relay.db")).await.unwrap();
    let mut restored = board.clone();
    let second = TestRelay::start_with(|config| config.data_dir = folder.path().into()).await;
    restored.cluster.http = second.http;
    assert_eq!(restored.titles("").await, ["kept"]);
}
