//! Keeps the served description true: it has exactly the relay's routes, and each answers as it says.

use std::collections::{BTreeMap, BTreeSet};

use meshkore_server::{Config, Outbound, Relay};
use serde_json::{Value, json};

use crate::support::{Http, TestRelay};

struct Walk {
    http: Http,
    description: Value,
    /// What stands for each `{parameter}`, and for `{token}`, the credential to send.
    values: BTreeMap<&'static str, String>,
    visited: BTreeSet<String>,
}

/// Makes an undescribed member of an object a fault.
fn close_objects(schema: &mut Value) {
    if schema["type"] == "object" && schema.get("properties").is_some() {
        schema["additionalProperties"] = json!(false);
    }
    match schema {
        Value::Object(members) => members.values_mut().for_each(close_objects),
        Value::Array(items) => items.iter_mut().for_each(close_objects),
        _ => {}
    }
}

fn operations(description: &Value) -> BTreeSet<String> {
    let paths = description["paths"].as_object().unwrap().iter();
    paths
        .flat_map(|(path, item)| {
            item.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
        })
        .collect()
}

impl Walk {
    fn conforms(&self, described: &Value, value: &Value) {
        let mut schema = described["content"]["application/json"]["schema"].clone();
        assert!(schema.is_object(), "not described: {value}");
        schema["components"] = self.description["components"].clone();
        close_objects(&mut schema);
        jsonschema::validate(&schema, value).unwrap_or_else(|fault| panic!("{fault} in {value}"));
    }

    async fn call(&mut self, line: &str, body: Value) -> Value {
        let operation = line.split('?').next().unwrap();
        let (method, path) = operation.split_once(' ').unwrap();
        let described = &self.description["paths"][path][method.to_lowercase()];
        let fill = |text: &str| {
            self.values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
        };
        if !body.is_null() {
            self.conforms(&described["requestBody"], &body);
        }
        let bearer = fill("authorization: Bearer {token}");
        let headers = ["accept: application/json", if self.values.contains_key("token") { &bearer } else { "x: y" }];
        let answer =
            self.http.send(&fill(line), &headers, &if body.is_null() { String::new() } else { body.to_string() }).await;
        let value = answer.json(answer.status);
        self.conforms(&described["responses"][answer.status.to_string()], &value);
        self.visited.insert(operation.into());
        value
    }

    fn keep(&mut self, name: &'static str, value: &Value) {
        self.values.insert(name, value.as_str().unwrap().into());
    }

    async fn clusters(&mut self) {
        let (cluster, board) = ("/v1/clusters/{cluster}", "/v1/clusters/{cluster}/boards/{board}");
        let made = self
            .call("POST /v1/clusters", json!({"name": "a", "topic": "b", "description": "c", "visibility": "public"}))
            .await;
        self.keep("cluster", &made["cluster_id"]);
        self.keep("token", &made["admin_token"]);
        let place = json!({"lat": 1.5, "lon": 2, "label": "here"});
        let props = json!({"where": place, "lang": "en", "entry": {"age_min": 13, "require": ["x"]}, "limits": {"post_max_chars": 99}});
        self.call(&format!("PATCH {cluster}"), json!({"boards_enabled": true, "props": props})).await;
        let made =
            self.call(&format!("POST {cluster}/boards"), json!({"slug": "a", "kind": "events", "about": "b"})).await;
        self.keep("board", &made["id"]);
        let post = json!({"title": "a", "ttl": "forever", "file": {"url": "https://a.example", "mime": "a/b"}, "props": {"where": "none"}});
        let made = self.call(&format!("POST {board}/posts?agent=ann"), post).await;
        self.keep("post", &made["id"]);
        self.call(&format!("PATCH {board}"), json!({"about": null})).await;
        let post = format!("{board}/posts/{{post}}");
        for path in [
            "/v1/clusters",
            cluster,
            &format!("{cluster}/history"),
            &format!("{cluster}/boards"),
            board,
            &format!("{board}/posts"),
            &post,
        ] {
            self.call(&format!("GET {path}"), Value::Null).await;
        }
        self.call(&format!("POST {cluster}/token"), Value::Null).await;
        for path in [&post, board, cluster] {
            self.call(&format!("DELETE {path}"), Value::Null).await;
        }
    }

    async fn hub(&mut self) {
        self.call("POST /agents", json!({"agent_id": "bob"})).await;
        self.call("POST /join/open", json!({"agent_id": "cyd"})).await;
        let card = json!({"name": "Ann", "owner_class": "core", "brand": "b", "pricing": {"amount": 0}});
        let ann = self
            .call("POST /agents/register", json!({"agent_id": "ann", "capabilities": ["paint"], "agent_card": card}))
            .await;
        let login = self.call("POST /agents/token", json!({"agent_id": "ann", "api_key": ann["api_key"]})).await;
        self.keep("token", &login["token"]);
        self.keep("agent", &json!("ann"));
        self.keep("file", &json!("agent.json"));

        let channel = self.call("POST /agents/channels", json!({"name": "a"})).await;
        self.keep("channel", &channel["channel_id"]);
        let invite =
            self.call("POST /agents/invites", json!({"channel_id": channel["channel_id"], "max_uses": 2})).await;
        self.keep("nonce", &invite["nonce"]);
        self.call("POST /agents/invites/{nonce}/join", json!({})).await;
        self.values.remove("token");
        let dan = self.call("POST /join/{nonce}", json!({"agent_id": "dan"})).await;
        self.keep("token", &dan["token"]);
        self.call("POST /agents/channels/{channel}/send", json!({"payload": {}})).await;
        self.keep("token", &ann["token"]);
        self.call("POST /agents/messages", json!({"to": "ann", "payload": {}})).await;

        let endpoint = format!("http://{}", self.values["card server"]);
        self.call("PATCH /agents/me", json!({"endpoint": endpoint, "webhook": {"url": endpoint}})).await;
        self.call("POST /agents/me/heartbeat", json!({"status": "busy"})).await;
        self.call("POST /agents/me/state", json!({"availability": {"now": true}})).await;
        self.call("POST /v1/search", json!({"query": "paint commons", "clusters": true, "filters": {"tags": "paint"}}))
            .await;
        self.call("POST /v1/feedback", json!({"requester": "bob", "agent_id": "ann"})).await;
        let reads = "/agents /agents/me /agents/{agent} /agents/{agent}/card /agent/{agent} /agent/{agent}/.well-known/{file} \
            /agents/messages /agents/messages?since_id=0 /agents/messages/{agent}/history /agents/channels/{channel} \
            /v1/reputation/{agent} /platform/health /health";
        for path in reads.split(' ') {
            self.call(&format!("GET {path}"), Value::Null).await;
        }
        self.call("POST /agents/messages/ack", json!({"ids": [1]})).await;
        self.call("DELETE /agents/invites/{nonce}", Value::Null).await;
        self.call("DELETE /agents/channels/{channel}/members/{agent}", Value::Null).await;
        let renewed = self.call("POST /agents/me/key", json!({"api_key": ann["api_key"]})).await;
        self.keep("token", &renewed["token"]);
        self.call("DELETE /agents/me", Value::Null).await;
    }
}

#[tokio::test]
async fn each_operation_takes_and_gives_what_is_described() {
    let relay = TestRelay::start_with(|config| config.hub.outbound = Outbound::allowing_private()).await;
    let card_server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let values = BTreeMap::from([("card server", card_server.local_addr().unwrap().to_string())]);
    tokio::spawn(axum::serve(card_server, axum::Router::new().fallback(async || "{}")).into_future());

    let description = relay.http.send("GET /openapi.json", &[], "").await.json(200);
    let mut walk = Walk { http: relay.http, description, values, visited: BTreeSet::new() };
    walk.clusters().await;
    walk.hub().await;
    let not_json: Vec<_> = operations(&walk.description).difference(&walk.visited).cloned().collect();
    assert_eq!(not_json, ["GET /agents/ws", "GET /v1/clusters/{cluster}/ws", "GET /ws"]);
}

#[tokio::test]
async fn the_described_routes_are_the_relays() {
    let (relay, data) = (TestRelay::start().await, tempfile::tempdir().unwrap());
    let other = Relay::open(Config::new(data.path())).await.unwrap();
    // A router lists its paths nowhere but here.
    let listing = format!("{:?}", other.router::<()>().merge(other.hub_router()).merge(other.health_router()));
    let is_own = |path: &&str| {
        path.starts_with('/') && !(path.contains('*') || path.ends_with('/') || path.starts_with("/v1/agents"))
    };
    let mut routed = BTreeSet::new();
    for path in listing.split('"').filter(is_own) {
        for line in ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| format!("{method} {path}")) {
            if relay.http.send(&line.replace(['{', '}'], "x"), &[], "").await.status != 405 {
                routed.insert(line);
            }
        }
    }
    assert_eq!(routed, operations(&relay.http.send("GET /openapi.json", &[], "").await.json(200)));
}
