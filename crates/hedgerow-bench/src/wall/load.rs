//! The Wall's workloads, for any server.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::member::{Member, Protocol, Speech};
use crate::population::{self, Market};
use crate::server::Server;
use crate::table::percentile;
use crate::text::PROSE;

const WARM_UP: Duration = Duration::from_millis(300);
const RUN: Duration = Duration::from_millis(700);
const PACE: Duration = Duration::from_micros(200);

/// What is measured: members are dealt out over `servers`, and the CPU time of `helpers` counts too.
pub(super) struct Target {
    pub(super) servers: Vec<Server>,
    pub(super) helpers: Vec<Server>,
    pub(super) protocol: Protocol,
    /// Whether clusters must be made before they are joined.
    pub(super) is_relay: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) clusters: usize,
    pub(super) members: usize,
    pub(super) senders: usize,
    /// How many each sender sends before all wait for them.
    pub(super) window: usize,
    pub(super) text: &'static str,
    pub(super) bytes: usize,
    /// Whether each sender writes to its partner alone.
    pub(super) direct: bool,
    /// Whether every second listener is a ghost.
    pub(super) ghosts: bool,
    pub(super) posts: usize,
}

pub(super) const USUAL: Shape = Shape {
    clusters: 1,
    members: 100,
    senders: 10,
    window: 16,
    text: PROSE,
    bytes: 200,
    direct: false,
    ghosts: false,
    posts: 0,
};

impl Target {
    pub(super) fn relay(relay: Server) -> Self {
        Self { is_relay: true, ..Self::peer(relay, Protocol::Wall) }
    }

    pub(super) fn peer(server: Server, protocol: Protocol) -> Self {
        Self { servers: vec![server], helpers: Vec::new(), protocol, is_relay: false }
    }

    fn cpu(&self) -> f64 {
        self.servers.iter().chain(&self.helpers).map(Server::cpu).sum()
    }

    async fn clusters(&self, shape: Shape) -> Vec<String> {
        match (self.is_relay, shape.posts) {
            (false, _) => (0..shape.clusters).map(|number| format!("c{number}")).collect(),
            (true, 0) => population::clusters(&self.servers[0], shape.clusters).await,
            (true, posts) => vec![Market::of(&self.servers[0], posts).await.cluster],
        }
    }

    async fn fill(&self, clusters: &[String], shape: Shape) -> Vec<Vec<Member>> {
        let mut rooms = Vec::new();
        for cluster in clusters {
            let mut members = Vec::new();
            for number in 0..shape.members {
                let (server, is_ghost) = (
                    &self.servers[number % self.servers.len()],
                    shape.ghosts && number >= shape.senders && number % 2 == 1,
                );
                members.push(Member::join(server, self.protocol, cluster, number, is_ghost).await);
            }
            rooms.push(members);
        }
        rooms
    }

    /// Thousands of what `round` counts for each CPU-second, once the server is warm.
    async fn rate(&self, mut round: impl AsyncFnMut() -> usize) -> f64 {
        let mut rate = 0.0;
        for time in [WARM_UP, RUN] {
            let (start, cpu, mut done) = (Instant::now(), self.cpu(), 0);
            while start.elapsed() < time {
                done += round().await;
            }
            rate = done as f64 / (self.cpu() - cpu) / 1e3;
        }
        rate
    }

    /// Thousands of deliveries for each CPU-second. A delivery is one message reaching one other member.
    pub(super) async fn flood(&self, shape: Shape) -> f64 {
        let Shape { members, senders, window, direct, .. } = shape;
        let (mut rooms, speech) =
            (self.fill(&self.clusters(shape).await, shape).await, Speech::new(shape.text, shape.bytes));
        self.rate(async || {
            for (number, sender) in rooms.iter_mut().flat_map(|room| room[..senders].iter_mut().enumerate()) {
                sender.say(&speech, direct.then_some(number ^ 1), window).await;
            }
            for (number, member) in rooms.iter_mut().flat_map(|room| room.iter_mut().enumerate()) {
                let acks = if number < senders { window } else { 0 };
                member.hear(&speech, if direct { window } else { senders * window - acks }, acks).await;
            }
            shape.clusters * senders * window * if direct { 1 } else { members - 1 }
        })
        .await
    }

    /// Single messages, evenly spaced, in 500 clusters of 4: thousands of deliveries for each CPU-second, and the
    /// median and 99th percentile of their latency in µs.
    pub(super) async fn paced(&self) -> [f64; 3] {
        let (shape, speech) = (Shape { clusters: 500, members: 4, ..USUAL }, Speech::new(PROSE, 200));
        let (mut rooms, mut latencies) = (self.fill(&self.clusters(shape).await, shape).await, Vec::new());
        let round = async || {
            latencies.clear();
            for room in &mut rooms {
                let (start, (sender, others)) = (Instant::now(), room.split_first_mut().unwrap());
                sender.say(&speech, None, 1).await;
                for member in others {
                    member.hear(&speech, 1, 0).await;
                    latencies.push(start.elapsed().as_secs_f64() * 1e6);
                }
                sender.hear(&speech, 0, 1).await;
                // A timer is too coarse, and the load has a core to itself.
                while start.elapsed() < PACE {}
            }
            latencies.len()
        };
        [self.rate(round).await, percentile(latencies.clone(), 50), percentile(latencies, 99)]
    }

    /// The KiB that each of 10,000 connections takes: fresh, and after it has sent and received 16 KiB.
    pub(super) async fn idle(&self) -> [f64; 2] {
        let (shape, speech) = (Shape { clusters: 1000, members: 10, ..USUAL }, Speech::new(PROSE, 16 << 10));
        let (clusters, server) = (self.clusters(shape).await, &self.servers[0]);
        let empty = server.resident_kib();
        let mut rooms = self.fill(&clusters, shape).await;
        let fresh = server.resident_kib();
        for room in &mut rooms {
            for (number, member) in room.iter_mut().enumerate() {
                member.say(&speech, Some(number ^ 1), 1).await;
            }
            for member in room {
                member.hear(&speech, 1, 1).await;
            }
        }
        [fresh, server.resident_kib()].map(|kib| (kib - empty) / 10_000.0)
    }

    /// Thousands of visits for each CPU-second: connect, speak to a resident, and close.
    pub(super) async fn churn(&self) -> f64 {
        let (shape, speech) = (Shape { clusters: 32, members: 1, ..USUAL }, Speech::new(PROSE, 200));
        let clusters = self.clusters(shape).await;
        let mut rooms = self.fill(&clusters, shape).await;
        let visit = async |(cluster, room): (&String, &mut Vec<Member>)| {
            let mut visitor = Member::join(&self.servers[0], self.protocol, cluster, 1, false).await;
            visitor.say(&speech, None, 1).await;
            visitor.hear(&speech, 0, 1).await;
            visitor.leave().await;
            room[0].hear(&speech, 1, 0).await;
            room[0].forget(1);
        };
        self.rate(async || join_all(clusters.iter().zip(&mut rooms).map(visit)).await.len()).await
    }
}
