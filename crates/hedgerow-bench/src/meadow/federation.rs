//! Copying a node, and spreading a post, between processes.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use meadow_events::api::{EventsAnswer, EventsRequest, path};
use meadow_events::json::{ToJson, from_slice};
use tempfile::TempDir;
use tokio::time::sleep;

use super::calls::{Call, register, run};
use super::history::{History, agent};
use crate::connection::Connection;
use crate::server::{Server, binary, data_folder};
use crate::table::{self, Column, figure, millis, percentile};

const STORED: &str = "meadow_events_stored_total";

/// A node that may not have started yet.
struct Plan {
    data: TempDir,
    id: String,
    peer_address: String,
    metrics_address: String,
}

impl Plan {
    fn many<const N: usize>() -> [Self; N] {
        // All are held at once, so that no two are the same.
        let ports = [(); N].map(|()| [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        ports.map(|ports| {
            let [peer_address, metrics_address] = ports.map(|port| port.local_addr().unwrap().to_string());
            let data = data_folder();
            let id = binary("meadow-node").arg("--data").arg(data.path()).arg("id").output().unwrap().stdout;
            Self { data, id: str::from_utf8(&id).unwrap().trim().into(), peer_address, metrics_address }
        })
    }

    fn start(&self, all: &[Self], flags: &[&str]) -> Server {
        let peers =
            Vec::from_iter(all.iter().map(|plan| format!("{}@http://{}", plan.id, plan.peer_address))).join(",");
        let federated = ["--peer-listen", &self.peer_address, "--peer", &peers];
        let own = ["--no-write-limits", "--metrics-listen", &self.metrics_address];
        Server::node_in(self.data.path(), &[&own[..], if all.is_empty() { &[] } else { &federated }, flags].concat())
    }

    async fn metric(&self, name: &str) -> f64 {
        let text = Connection::to(&self.metrics_address).await.http("GET /metrics", "", "").await;
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0.0)
    }
}

async fn copy(scale: usize) -> Column {
    let (plans, rooms) = (Plan::many::<2>(), 100 * scale);
    let (source, events) = (plans[0].start(&[], &[]), (rooms * 110) as f64);
    let lane = |owner| Call::writes(&[agent(owner)], &History::long(100, &[agent(owner)]).events);
    let published =
        register(&source, rooms * 10).await.wall + run(&source, &Vec::from_iter((0..rooms).map(lane))).await.wall;
    assert_eq!(plans[0].metric(STORED).await, events);
    drop(source);

    let restart = Instant::now();
    let source = plans[0].start(&plans, &["--round-ms", "3600000"]);
    source.connect().await.http("GET /healthz", "", "").await;
    let (restart, start) = (restart.elapsed(), Instant::now());
    let copy = plans[1].start(&plans, &["--round-ms", "200"]);
    while plans[1].metric(STORED).await < events {
        sleep(Duration::from_millis(20)).await;
    }
    let copied = start.elapsed().as_secs_f64();

    let traffic = async || {
        sleep(Duration::from_millis(1100)).await;
        let calls = plans[1].metric(r#"meadow_peer_calls_total{outcome="answered"}"#).await;
        let sent = plans[1].metric("meadow_peer_bytes_sent_total").await;
        (calls, sent + plans[1].metric("meadow_peer_bytes_received_total").await)
    };
    let (before, after) = (traffic().await, traffic().await);
    vec![
        ("Events a second that clients publish", events / published),
        ("Events a second that an empty node copies from a peer", events / copied),
        ("Its peak memory in MiB", copy.peak_mib()),
        ("Bytes of bodies for each call between nodes in step", (after.1 - before.1) / (after.0 - before.0)),
        ("Milliseconds for a full node to start", restart.as_secs_f64() * 1e3),
    ]
}

async fn spread() {
    let (plans, owner) = (Plan::many::<10>(), [agent(0)]);
    let (nodes, mut connections, mut times) =
        (plans.each_ref().map(|plan| plan.start(&plans, &[])), Vec::new(), Vec::new());
    for node in &nodes {
        connections.push(node.connect().await);
    }
    for (number, event) in History::long(120, &owner).events.into_iter().enumerate() {
        let (wanted, write) = (EventsRequest { ids: vec![event.id()] }.to_json(), Call::write(&owner[0], &[event]));
        let everywhere = async {
            (write.check)(
                connections[number % 10].http(&format!("POST {}", write.path), "", &write.body).await.as_bytes(),
            );
            for connection in &mut connections {
                let mut read = async || connection.http(&format!("POST {}", path::EVENTS), "", &wanted).await;
                while from_slice::<EventsAnswer>(read().await.as_bytes()).unwrap().events.is_empty() {
                    sleep(Duration::from_millis(1)).await;
                }
            }
        };
        times.push(millis(everywhere).await);
        sleep(Duration::from_millis(20)).await;
    }
    // The first twenty open the connections.
    let [median, slow] = [50, 95].map(|percent| figure(percentile(times[20..].to_vec(), percent)));
    println!("\nA post reaches all of 10 nodes in {median} ms at the median, and {slow} ms at the 95th percentile.");
}

pub(crate) async fn report() {
    table::at_both_sizes("10,000 events in 100 rooms, and 1,000 agents", copy).await;
    spread().await;
}
