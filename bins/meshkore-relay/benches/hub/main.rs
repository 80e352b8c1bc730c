//! The hub at two sizes, and its durable sends beside NATS JetStream. See docs/performance.md.
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a benchmark that fails should say where")]

mod population;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::population::{Population, words};
use crate::support::{Connection, Server, median};

const IN_FLIGHT: usize = 64;
const RUN: Duration = Duration::from_millis(1500);
const ROUNDS: usize = 3;
const PAYLOAD: &str = r#"{"text":"Could you translate this paragraph for me? \"Café\" opens at nine, and the train leaves at a quarter past.","lang":"de","n":12345}"#;
const WORKLOADS: [&str; 6] = ["health", "search", "heartbeat", "empty poll", "send and poll", "send"];

/// Completed a second, and the server's CPU microseconds for each.
async fn measure(server: &Server, connections: Vec<Connection>, once: impl AsyncFn(&mut Connection)) -> [f64; 2] {
    let (start, cpu) = (Instant::now(), server.cpu());
    let repeat = async |mut connection| {
        let mut count = 0.0;
        while start.elapsed() < RUN {
            once(&mut connection).await;
            count += 1.0;
        }
        count
    };
    let count: f64 = join_all(connections.into_iter().map(repeat)).await.into_iter().sum();
    [count / start.elapsed().as_secs_f64(), server.cpu().saturating_sub(cpu).as_micros() as f64 / count]
}

async fn hub(hub: &Population, workload: &str) -> [f64; 2] {
    let once = async |connection: &mut Connection| {
        let (agent, peer) = (hub.anyone(), hub.anyone());
        if workload.starts_with("send") {
            let body = format!(r#"{{"to":"{}","payload":{PAYLOAD}}}"#, agent.id);
            connection.http("POST /agents/messages", &peer.token, &body).await;
        }
        match workload {
            "health" => connection.http("GET /platform/health", "", "").await,
            "search" => connection.http("POST /v1/search", "", &json!({"query": words(3).join(" ")}).to_string()).await,
            "heartbeat" => connection.http("POST /agents/token", "", &agent.login).await,
            "send" => return,
            _ => connection.http("GET /agents/messages", &agent.token, "").await,
        };
    };
    measure(&hub.server, join_all((0..IN_FLIGHT).map(|_| hub.server.connect())).await, once).await
}

async fn jetstream() -> [f64; 2] {
    let server = Server::nats("jetstream { store_dir: \"DATA\", sync_interval: always }");
    let request = async |connection: &mut Connection, subject: &str, body: &str| {
        let inbox = connection.0.get_ref().local_addr().unwrap().port();
        connection.write(&format!("PUB {subject} reply.{inbox} {}\r\n{body}\r\n", body.len())).await;
        while !connection.line().await.starts_with("MSG") {}
        let answer = connection.line().await;
        assert!(!answer.contains("\"error\""), "{answer}");
    };
    let mut connections = join_all((0..IN_FLIGHT).map(|_| server.connect())).await;
    for connection in &mut connections {
        let inbox = connection.0.get_ref().local_addr().unwrap().port();
        connection.write(&format!("CONNECT {{\"verbose\":false}}\r\nSUB reply.{inbox} 1\r\n")).await;
    }
    request(&mut connections[0], "$JS.API.STREAM.CREATE.mail", r#"{"name":"mail","subjects":["mail.*"]}"#).await;
    measure(&server, connections, async |connection| request(connection, "mail.bob", PAYLOAD).await).await
}

fn medians(runs: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|column| median(runs.iter().map(|run| run[column]).collect()))
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let hubs = [Population::of(690).await, Population::of(69_000).await];
    println!(
        "| Workload | 690 agents, a second | CPU µs | 69,000 agents, a second | CPU µs | Rate kept |\n|---|---|---|---|---|---|"
    );
    let only = std::env::var("BENCH_ONLY").unwrap_or_default();
    for workload in WORKLOADS.into_iter().filter(|workload| workload.contains(&only)) {
        let (mut small, mut large, mut peer) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            small.push(hub(&hubs[0], workload).await);
            large.push(hub(&hubs[1], workload).await);
            if workload == "send" {
                peer.push(jetstream().await);
            }
        }
        let ([rate, cpu], [large_rate, large_cpu]) = (medians(&small), medians(&large));
        println!(
            "| {workload} | {rate:.0} | {cpu:.1} | {large_rate:.0} | {large_cpu:.1} | {:.0}% |",
            100.0 * large_rate / rate
        );
        if !peer.is_empty() {
            let [peer, peer_cpu] = medians(&peer);
            println!(
                "\nJetStream: {peer:.0} sends a second at {peer_cpu:.1} CPU µs; the hub does {:.1}x that.",
                rate / peer
            );
        }
    }
    println!("Resident: {} MiB and {} MiB.", hubs[0].server.resident_mib(), hubs[1].server.resident_mib());
}
