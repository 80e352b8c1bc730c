//! The relay inside someone else's server.

use axum::Router;
use axum::routing::get;
use meshkore_server::{Config, Relay};
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::Http;

#[tokio::test]
async fn it_works_merged_or_nested_with_no_peer_addresses() {
    for prefix in ["", "/mesh"] {
        let data = tempfile::tempdir().unwrap();
        let relay = Relay::open(Config::new(data.path())).await.unwrap();
        let host = Router::new().route("/health", get(async || "the host's")).fallback(async || "elsewhere");
        let app = if prefix.is_empty() { host.merge(relay.router()) } else { host.nest(prefix, relay.router()) };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let http = Http { address: listener.local_addr().unwrap(), prefix };
        tokio::spawn(axum::serve(listener, app).into_future());

        assert_eq!(http.send("GET /health", &[], "").await.body, "the host's");
        assert_eq!(http.send("GET /other", &[], "").await.body, "elsewhere");
        let (cluster, board) = http.market().await;
        let url = format!("ws://{}{prefix}/v1/clusters/{}/ws?agent=<your-handle>&vis=public", http.address, cluster.id);
        assert_eq!(cluster.created["ws"], url);

        let mut ann = cluster.join("ann").await;
        board.post(json!({"title": "bike"})).await;
        assert_eq!(ann.expect("board").await["title"], "bike");
        drop(ann);
        relay.shutdown().await;
    }
}
