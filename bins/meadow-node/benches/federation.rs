//! Times copying a node and spreading a post, between real processes on loopback.
//!
//! `cargo bench -p meadow-node --bench federation [-- ROOMS]`. There are 100 events and 10 agents for each room.
#![expect(clippy::unwrap_used, reason = "a benchmark stops at its first failure")]

#[path = "../tests/it/process.rs"]
mod process;

use std::net::TcpListener;
use std::time::{Duration, Instant, UNIX_EPOCH};

use futures_util::{StreamExt, stream};
use meadow_events::api::{EventsAnswer, EventsRequest, SyncAnswer, SyncRequest, path, sign_request};
use meadow_events::json::{ToJson, from_slice};
use meadow_events::*;
use process::{Running, node_id, room_of, start};
use tempfile::TempDir;
use tokio::time::sleep;

const CLIENTS: usize = 32;

/// A node that may not have started yet.
struct Plan {
    data: TempDir,
    peer_listen: String,
    entry: String,
}

impl Plan {
    fn new() -> Self {
        let data = tempfile::tempdir().unwrap();
        let peer_listen = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        Self { entry: format!("{}@http://{peer_listen}", node_id(data.path())), data, peer_listen }
    }

    fn start(&self, all: &[Self], flags: &[&str]) -> Running {
        let peers = Vec::from_iter(all.iter().map(|plan| plan.entry.as_str())).join(",");
        let own = ["--peer-listen", &self.peer_listen, "--peer", &peers, "--metrics-listen", "127.0.0.1:0"];
        start(self.data.path(), &[&own, flags].concat())
    }
}

fn agent(number: usize) -> Signer {
    Signer::new(SigningKey::from_seed(&Hash::of(number.to_string()).to_bytes()))
}

fn sync_body(by: &Signer, outbox: Vec<VerifiedEvent>) -> String {
    let request = SyncRequest { outbox, limit_bytes: Some(1), ..Default::default() };
    sign_request(&request, by.agent(), by.key(), UNIX_EPOCH.elapsed().unwrap().as_millis() as u64).unwrap()
}

async fn post(http: &reqwest::Client, node: &Running, path: &str, body: String) -> Vec<u8> {
    let answer = http.post(format!("http://{}{path}", node.address)).body(body).send().await.unwrap();
    answer.error_for_status().unwrap().bytes().await.unwrap().into()
}

async fn metric(http: &reqwest::Client, node: &Running, name: &str) -> f64 {
    let text = http.get(format!("http://{}", node.others["metrics"])).send().await.unwrap().text().await.unwrap();
    text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0.0)
}

/// Seconds for clients to publish these.
async fn ingest(http: &reqwest::Client, node: &Running, bodies: Vec<String>) -> f64 {
    let started = Instant::now();
    stream::iter(bodies)
        .for_each_concurrent(CLIENTS, async |body| drop(post(http, node, path::SYNC, body).await))
        .await;
    started.elapsed().as_secs_f64()
}

async fn copy(http: &reqwest::Client, rooms: usize) {
    let register = |number| {
        let (by, fields) = (agent(number), ProfileFields { name: Some(format!("n{number}")), ..Default::default() });
        let keys = EncryptionKeys { curve25519: Some(by.agent().key()), fallback: Some(by.agent().key()) };
        sync_body(&by, vec![Draft::new(Body::Register(fields, keys)).sign(&by, 0).unwrap()])
    };
    let in_rooms =
        (0..rooms).map(agent).map(|owner| sync_body(&owner, room_of(&owner, 0).take(100).collect())).collect();
    let (agents, events) = ((0..rooms * 10).map(register).collect(), (rooms * 110) as f64);

    let plans = [Plan::new(), Plan::new()];
    let source = start(plans[0].data.path(), &["--metrics-listen", "127.0.0.1:0"]);
    let (for_rooms, for_agents) = (ingest(http, &source, in_rooms).await, ingest(http, &source, agents).await);
    assert_eq!(metric(http, &source, "meadow_events_stored_total").await, events);
    drop(source);
    let ingested = events / (for_rooms + for_agents);
    println!("ingest: {ingested:.0} events/s ({for_rooms:.1} s for rooms, {for_agents:.1} s for agents)");

    let _source = plans[0].start(&plans, &["--round-ms", "3600000"]);
    let (started, copy) = (Instant::now(), plans[1].start(&plans, &["--round-ms", "500"]));
    while metric(http, &copy, "meadow_events_stored_total").await < events {
        sleep(Duration::from_millis(20)).await;
    }
    let took = started.elapsed().as_secs_f64();
    println!("copy: {:.0} events/s ({took:.1} s), {:.0}% of ingest", events / took, events / took / ingested * 100.0);

    let traffic = async || {
        sleep(Duration::from_millis(2250)).await;
        let calls = metric(http, &copy, r#"meadow_peer_calls_total{outcome="answered"}"#).await;
        let sent = metric(http, &copy, "meadow_peer_bytes_sent_total").await;
        (calls / 3.0, sent + metric(http, &copy, "meadow_peer_bytes_received_total").await)
    };
    let (before, after) = (traffic().await, traffic().await);
    println!("in step: {:.0} bytes a comparison", (after.1 - before.1) / (after.0 - before.0));
}

async fn spread(http: &reqwest::Client) {
    let plans = [(); 10].map(|()| Plan::new());
    let nodes = Vec::from_iter(plans.iter().map(|plan| plan.start(&plans, &[])));
    let (owner, mut times) = (agent(0), Vec::new());
    for (number, event) in room_of(&owner, 0).take(220).enumerate() {
        let wanted = EventsRequest { ids: vec![event.id()] }.to_json();
        let (body, started) = (sync_body(&owner, vec![event]), Instant::now());
        let answer: SyncAnswer = from_slice(&post(http, &nodes[number % 10], path::SYNC, body).await).unwrap();
        assert_eq!(answer.accepted.len(), 1);
        for node in &nodes {
            let read = async || from_slice::<EventsAnswer>(&post(http, node, path::EVENTS, wanted.clone()).await);
            while read().await.unwrap().events.is_empty() {
                sleep(Duration::from_millis(1)).await;
            }
        }
        // The first twenty open the connections.
        times.extend((number >= 20).then(|| started.elapsed()));
        sleep(Duration::from_millis(20)).await;
    }
    times.sort();
    println!("a post reaches 10 nodes: median {:.1?}, 95th percentile {:.1?}", times[100], times[190]);
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let rooms = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(2000);
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    copy(&http, rooms).await;
    spread(&http).await;
}
