//! The hub at two sizes, and its durable sends beside NATS JetStream.

use std::time::Duration;

use serde_json::json;

use crate::connection::{Connection, saturate};
use crate::population::{Agent, agents};
use crate::server::Server;
use crate::table::{self, ROUNDS, figure, medians};
use crate::text::words;

const IN_FLIGHT: usize = 64;
const RUN: Duration = Duration::from_millis(600);
const PAYLOAD: &str = r#"{"text":"Could you translate this paragraph for me? \"Café\" opens at nine, and the train leaves at a quarter past.","lang":"de","n":12345}"#;

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Health,
    Search,
    Heartbeat,
    Poll,
    SendAndPoll,
    Send,
}

/// Inboxes are empty until the last of these.
const REQUESTS: [(&str, Request); 6] = [
    ("Health, the cost of HTTP alone", Request::Health),
    ("Search", Request::Search),
    ("Heartbeat", Request::Heartbeat),
    ("Poll of an empty inbox", Request::Poll),
    ("Send, then poll", Request::SendAndPoll),
    ("Send, synced to disk", Request::Send),
];

async fn measure((relay, agents): &(Server, Vec<Agent>), request: Request) -> [f64; 2] {
    let once = async |connection: &mut Connection| {
        let [agent, peer] = [(); 2].map(|()| fastrand::choice(agents).unwrap());
        if matches!(request, Request::Send | Request::SendAndPoll) {
            let body = format!(r#"{{"to":"{}","payload":{PAYLOAD}}}"#, agent.id);
            connection.http("POST /agents/messages", &peer.authorization, &body).await;
        }
        match request {
            Request::Health => connection.http("GET /platform/health", "", "").await,
            Request::Search => {
                connection.http("POST /v1/search", "", &json!({"query": words(3).join(" ")}).to_string()).await
            }
            Request::Heartbeat => connection.http("POST /agents/token", "", &agent.login).await,
            Request::Poll | Request::SendAndPoll => {
                connection.http("GET /agents/messages", &agent.authorization, "").await
            }
            Request::Send => return,
        };
    };
    saturate(relay, &mut Connection::many(relay, IN_FLIGHT).await, RUN, once).await
}

async fn jetstream() -> [f64; 2] {
    let server = Server::nats("jetstream { store_dir: \"DATA\", sync_interval: always }");
    let inbox = |connection: &Connection| connection.0.get_ref().local_addr().unwrap().port();
    let request = async |connection: &mut Connection, subject: &str, body: &str| {
        connection.write(format!("PUB {subject} reply.{} {}\r\n{body}\r\n", inbox(connection), body.len())).await;
        while !connection.line().await.starts_with("MSG") {}
        let answer = connection.line().await;
        assert!(!answer.contains("\"error\""), "{answer}");
    };
    let mut connections = Connection::many(&server, IN_FLIGHT).await;
    for connection in &mut connections {
        connection.write(format!("CONNECT {{\"verbose\":false}}\r\nSUB reply.{} 1\r\n", inbox(connection))).await;
    }
    request(&mut connections[0], "$JS.API.STREAM.CREATE.mail", r#"{"name":"mail","subjects":["mail.*"]}"#).await;
    saturate(&server, &mut connections, RUN, async |connection| request(connection, "mail.bob", PAYLOAD).await).await
}

pub(crate) async fn report() {
    let hub = async |size| {
        let relay = Server::unlimited_relay();
        let agents = agents(&relay, size).await;
        (relay, agents)
    };
    let (small, large, mut peer) = (hub(690).await, hub(69_000).await, Vec::new());
    table::head(&["Request", "A second, 690 agents", "µs of CPU", "A second, 69,000 agents", "µs of CPU"]);
    for (name, request) in REQUESTS {
        let mut runs = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            runs[0].push(measure(&small, request).await);
            runs[1].push(measure(&large, request).await);
            if request == Request::Send {
                peer.push(jetstream().await);
            }
        }
        table::row(name, runs.iter().flat_map(|runs| medians(runs)));
    }
    table::row("NATS JetStream, syncing each message", medians(&peer));
    let [small, large] = [small, large].map(|(relay, _)| figure(relay.peak_mib()));
    println!("\nPeak memory is {small} MiB with 690 agents and {large} MiB with 69,000.");
}
