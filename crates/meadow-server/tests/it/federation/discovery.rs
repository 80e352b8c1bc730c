//! The supplier list comes from a mock on loopback, or from a transport that connects to nothing.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, Uri};
use meadow_events::{NodeId, SigningKey};
use meadow_server::*;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::network::id_of;

const LIST: &str = "/pokt-network/poktroll/supplier/supplier?service_id=meadow&pagination.limit=50";

/// Answers by URL. Any other gets a 404.
#[derive(Debug, Default)]
struct Canned(Mutex<HashMap<String, String>>);

impl Canned {
    fn set(&self, url: &str, answer: &impl ToString) {
        self.0.lock().insert(url.into(), answer.to_string());
    }

    fn get(&self, url: &str) -> (u16, Vec<u8>) {
        self.0.lock().get(url).map_or((404, Vec::new()), |body| (200, body.clone().into()))
    }
}

impl Transport for Canned {
    fn send(&self, call: Call) -> Reply<'_> {
        assert_eq!(call.discovered, !call.url.contains(LIST));
        Box::pin(async move { Ok(self.get(&call.url)) })
    }
}

fn id(number: u8) -> NodeId {
    id_of(&SigningKey::from_seed(&[number; 32]))
}

fn supplier(url: &str) -> Json {
    let services = json!([
        {"service_id": "other", "endpoints": [{"url": "https://other.test"}]},
        {"service_id": "meadow", "endpoints": [{"url": url}, {"url": "not a URL"}]},
    ]);
    json!({"operator_address": "pokt1", "unstake_session_end_height": "0", "services": services})
}

fn page(suppliers: &[Json], next_key: Option<&str>) -> Json {
    json!({"supplier": suppliers, "pagination": {"next_key": next_key}})
}

fn config(folder: &TempDir, chain_api: &str) -> Config {
    let (mut config, mut network) = (Config::new(folder.path()), Discovery::beta());
    network.chain_api = chain_api.into();
    (config.federation.discovery, config.federation.round_interval) = (Some(network), None);
    config
}

fn hosts(node: &Node) -> Vec<String> {
    node.peers()
        .unwrap()
        .iter()
        .map(|peer| peer.url.replace("https://", "").replace(".test/meadow-peer-beta", ""))
        .collect()
}

#[tokio::test]
async fn peers_follow_the_list_and_a_broken_list_changes_nothing() {
    let (folder, web, list) =
        (tempfile::tempdir().unwrap(), Arc::new(Canned::default()), format!("https://api.test{LIST}"));
    let mut config = config(&folder, "https://api.test/");
    config.federation.transport = web.clone();
    config.federation.peers = vec![format!("{}@https://named.test/meadow-peer-beta", id(9)).parse().unwrap()];
    let node = Node::open(config.clone()).await.unwrap();
    let claims = [("a", id(1)), ("b", id(2)), ("copycat", id(1)), ("usurper", id(9)), ("us", node.id())];
    for (host, id) in claims.into_iter().chain([("leaving", id(3)), ("other", id(4))]) {
        web.set(&format!("https://{host}.test/meadow-peer-beta/v2/hello"), &json!({"node": id.as_str()}));
    }
    web.set("http://plain.test/meadow-peer-beta/v2/hello", &json!({"node": id(5).as_str()}));
    let mut first = Vec::from_iter(claims.map(|(host, _)| supplier(&format!("https://{host}.test/path"))));
    let mut second = vec![first.remove(1), supplier("https://leaving.test"), supplier("http://plain.test")];
    second[1]["unstake_session_end_height"] = 1200.into();
    second.push(supplier("https://silent.test"));
    web.set(&list, &page(&first, Some("a+b/c=")));
    web.set(&format!("{list}&pagination.key=a%2Bb%2Fc%3D"), &page(&second, None));
    node.discover().await.unwrap();
    assert_eq!(hosts(&node), ["named", "a", "b", "copycat"]);

    web.set(&format!("{list}&pagination.key=again"), &page(&[], Some("again")));
    let broken = ["<html>".into(), "{}".into(), r#"{"supplier":7}"#.into()];
    for answer in broken.into_iter().chain(["lost", "again"].map(|key| page(&[], Some(key)).to_string())) {
        web.set(&list, &answer);
        assert!(matches!(node.discover().await, Err(Error::Discovery(_))), "{answer}");
    }
    node.close().await;
    assert!(Operator::open(folder.path()).unwrap().peers().await.unwrap().1.unwrap().error.is_some());
    let node = Node::open(config).await.unwrap();
    assert_eq!(hosts(&node).len(), 4);

    web.set(&list, &page(&[], None));
    node.discover().await.unwrap();
    assert_eq!(hosts(&node), ["named"]);
}

#[tokio::test]
async fn a_supplier_on_a_private_address_is_not_called() {
    let (folder, web) = (tempfile::tempdir().unwrap(), Arc::new(Canned::default()));
    let private = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = private.local_addr().unwrap().port();
    web.set(LIST, &page(&["127.0.0.1", "localhost"].map(|host| supplier(&format!("https://{host}:{port}"))), None));
    let api = Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let node = Node::open(config(&folder, &format!("http://{}", api.local_addr()))).await.unwrap();
    let answer = async move |uri: Uri| {
        let (status, body) = web.get(&uri.to_string());
        (StatusCode::from_u16(status).unwrap(), body)
    };
    let discovery = async { node.discover().await.unwrap() };
    api.serve(Router::new().fallback(answer), Default::default(), Default::default(), discovery).await;
    private.set_nonblocking(true).unwrap();
    assert!(private.accept().is_err() && hosts(&node).is_empty());
}
