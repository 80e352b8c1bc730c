//! The Wall on varied traffic, alone and in a fleet, and the REST side. See docs/performance.md.
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a benchmark that fails should say where")]

mod member;
mod rest;
#[allow(dead_code, reason = "the benchmarks share it")]
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;

use crate::member::{Member, encode};
use crate::support::{Server, median};

const RUN: Duration = Duration::from_millis(1500);
const ROUNDS: usize = 3;
const PROSE: &str = "Is anyone driving north on Friday? One passenger and a bike. ";

#[derive(Clone, Copy)]
struct Shape {
    clusters: usize,
    members: usize,
    senders: usize,
    /// How many each sender sends before all wait for them.
    window: usize,
    text: &'static str,
    /// Whether every second member is a ghost.
    ghosts: bool,
    posts: usize,
}

const USUAL: Shape = Shape { clusters: 1, members: 100, senders: 10, window: 16, text: PROSE, ghosts: false, posts: 0 };
const SHAPES: [(&str, Shape); 7] = [
    ("100 members, 10 of them sending", USUAL),
    ("1,000 members", Shape { members: 1000, ..USUAL }),
    ("non-ASCII text full of escapes", Shape { text: "«Δέκα» \"ποδήλατα\"\n\t\\ 自転車 🚲 \"très\"\n", ..USUAL }),
    (
        "hashtags, with 1,000 posts",
        Shape { text: "Still there? #bikes #p_0123456789abcdef #nothing ok. ", posts: 1000, ..USUAL },
    ),
    ("half of the members ghosts", Shape { ghosts: true, ..USUAL }),
    ("200 clusters of 4, one message at a time", Shape { clusters: 200, members: 4, senders: 1, window: 1, ..USUAL }),
    ("2,000 such clusters", Shape { clusters: 2000, members: 4, senders: 1, window: 1, ..USUAL }),
];

/// Thousands of deliveries for each CPU-second of `relays` and `others`. Members are dealt out over the relays.
async fn measure(shape: Shape, relays: &[Server], others: &[&Server]) -> f64 {
    let (connection, mut rooms) = (&mut relays[0].connect().await, Vec::new());
    for _ in 0..shape.clusters {
        let cluster = match shape.posts {
            0 => rest::new_cluster(connection).await["cluster_id"].as_str().unwrap().into(),
            posts => rest::market(connection, posts).await.cluster,
        };
        let mut members = Vec::new();
        for index in 0..shape.members {
            let vis = if shape.ghosts && index % 2 == 1 { "ghost" } else { "public" };
            members.push(
                Member::join(&relays[index % relays.len()], &cluster, &format!("agent=agent-{index}&vis={vis}")).await,
            );
        }
        members[0].send(&encode("ready?")).await;
        join_all(
            members
                .iter_mut()
                .enumerate()
                .map(|(index, member)| member.until(if index == 0 { "ack" } else { "message" })),
        )
        .await;
        rooms.push(members);
    }

    let frames = encode(&json!({"payload": {"text": shape.text.repeat(3)}}).to_string()).repeat(shape.window);
    let cpu = || relays.iter().chain(others.iter().copied()).map(Server::cpu).sum::<Duration>();
    let mut rates = Vec::new();
    for _ in 0..ROUNDS {
        let (start, before, mut messages) = (Instant::now(), cpu(), 0);
        while start.elapsed() < RUN {
            for sender in rooms.iter_mut().flat_map(|members| &mut members[..shape.senders]) {
                sender.send(&frames).await;
            }
            // A sender gets an ack in place of each of its own messages.
            for member in rooms.iter_mut().flatten() {
                member.skip(shape.senders * shape.window).await;
            }
            messages += shape.clusters * shape.senders * shape.window;
        }
        rates.push((messages * (shape.members - 1)) as f64 / cpu().saturating_sub(before).as_secs_f64() / 1e3);
    }
    median(rates)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    hedgerow_serve::process::raise_file_limit().unwrap();
    let alone = async |shape| measure(shape, &[Server::relay(&["--no-rate-limits"])], &[]).await;
    if let Ok(database) = std::env::var("BENCH_DATABASE") {
        let nats = Server::nats("");
        let flags = ["--no-rate-limits", "--database", &database, "--nats", &format!("nats://{}", nats.address)];
        let (fleet, mut ones, mut twos) = ([Server::relay(&flags), Server::relay(&flags)], Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ones.push(alone(USUAL).await);
            twos.push(measure(USUAL, &fleet, &[&nats]).await);
        }
        let (one, two) = (median(ones), median(twos));
        println!(
            "100 members over two relays and NATS: {two:.0}, which is {:.0}% of one relay's {one:.0}.\n",
            100.0 * two / one
        );
    }
    println!("| Broadcasts of about 200 bytes | Thousand deliveries a CPU-second |\n|---|---:|");
    for (name, shape) in SHAPES {
        println!("| {name} | {:.0} |", alone(shape).await);
    }
    // The limits on one address are lifted, and those on each socket are not.
    let limited = Server::relay(&["--connections-per-address", "0", "--sockets-per-minute", "0"]);
    println!("| 200 clusters of 4, with rate limits on | {:.0} |", measure(SHAPES[5].1, &[limited], &[]).await);
    rest::report().await;
}
