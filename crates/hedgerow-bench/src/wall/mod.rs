//! The Wall: beside other ways to fan messages out, on varied traffic, and in a fleet.

mod load;
mod member;
mod socket;

use std::process::Command;

use self::load::{Shape, Target, USUAL};
use self::member::Protocol;
use crate::cores::Pinned;
use crate::server::{Server, peer_file, provided};
use crate::table::{self, ROUNDS, figure, median, medians};
use crate::text::{AWKWARD, TAGGED};

const CONTENDERS: [fn() -> Target; 4] = [
    || {
        Target::peer(
            Server::start(Command::new(peer_file("node_modules/.bin/bun")).arg(peer_file("bun.js")), None),
            Protocol::Wall,
        )
    },
    || Target::peer(Server::start(Command::new("node").arg(peer_file("node.js")), None), Protocol::Wall),
    || Target::peer(Server::nats("websocket { host: 127.0.0.1, port: -1, no_tls: true }"), Protocol::Nats),
    || Target::relay(Server::unlimited_relay()),
];

const FLOODS: [(&str, Shape); 6] = [
    ("100 members, 10 senders, 200 bytes", USUAL),
    ("The same, one message in flight for each sender", Shape { window: 1, ..USUAL }),
    ("1,000 members", Shape { members: 1000, window: 8, ..USUAL }),
    ("100 pairs, direct messages", Shape { members: 200, senders: 200, direct: true, ..USUAL }),
    ("5 members, a stream of 40-byte pieces", Shape { members: 5, senders: 5, window: 32, bytes: 40, ..USUAL }),
    ("20 members, 32 KiB", Shape { members: 20, senders: 4, window: 2, bytes: 32 << 10, ..USUAL }),
];

#[derive(Clone, Copy)]
enum Better {
    More,
    Less,
}

/// Prints a row for each figure of `measure`, which gets a fresh server every time.
async fn compare<const N: usize>(rows: [(&str, Better); N], rounds: usize, measure: impl AsyncFn(&Target) -> [f64; N]) {
    let (pinned, mut runs) = (Pinned::new(), CONTENDERS.map(|_| Vec::new()));
    for _ in 0..rounds {
        for (start, runs) in CONTENDERS.iter().zip(&mut runs) {
            runs.push(measure(&pinned.apart(start)).await);
        }
    }
    for (at, (name, better)) in rows.into_iter().enumerate() {
        let [bun, node, nats, relay] = runs.each_ref().map(|runs| medians(runs)[at]);
        let ratio = match better {
            Better::More => relay / bun.max(node).max(nats),
            Better::Less => bun.min(node).min(nats) / relay,
        };
        table::row(name, [bun, node, nats, relay, ratio]);
    }
}

pub(crate) async fn beside_peers() {
    use Better::{Less, More};
    table::head(&["Thousand deliveries per CPU-second, unless stated", "Bun", "Node", "NATS", "Relay", "Ratio"]);
    for (name, shape) in FLOODS {
        compare([(name, More)], ROUNDS, async |target| [target.flood(shape).await]).await;
    }
    let paced = [("500 clusters of 4, paced", More), ("Its latency in µs, median", Less), ("99th percentile", Less)];
    compare(paced, ROUNDS, Target::paced).await;
    compare([("Thousand visits: connect, speak and leave", More)], ROUNDS, async |target| [target.churn().await]).await;
    compare(
        [("KiB for each of 10,000 idle connections", Less), ("After a 16 KiB message each", Less)],
        1,
        Target::idle,
    )
    .await;
}

pub(crate) async fn varied_traffic() {
    let pinned = Pinned::new();
    let measure = async |scale: usize| {
        let (one, many) = (
            Shape { members: 100 * scale, ..USUAL },
            Shape { clusters: 200 * scale, members: 4, senders: 1, window: 1, ..USUAL },
        );
        // The limits on one address are lifted, and those on each socket are not.
        let limited =
            ["--connections-per-address", "--sockets-per-minute", "--clusters-per-hour", "--requests-per-minute"]
                .map(|flag| [flag, "0"]);
        let (unlimited, mut column) = (&["--no-rate-limits"][..], Vec::new());
        for (name, shape, flags) in [
            ("100 members, awkward text", Shape { text: AWKWARD, ..one }, unlimited),
            (
                "100 members, hashtags, a board of 100 posts",
                Shape { text: TAGGED, posts: 100 * scale, ..one },
                unlimited,
            ),
            ("100 members, half of them ghosts", Shape { ghosts: true, ..one }, unlimited),
            ("200 clusters of 4, one message at a time", many, unlimited),
            ("The same, with rate limits on", many, limited.as_flattened()),
        ] {
            column.push((name, Target::relay(pinned.apart(|| Server::relay(flags))).flood(shape).await));
        }
        column
    };
    table::at_both_sizes("Thousand deliveries per CPU-second", measure).await;
}

pub(crate) async fn fleet() {
    let nats = Server::nats("");
    let flags =
        ["--no-rate-limits", "--database", &provided("BENCH_DATABASE"), "--nats", &format!("nats://{}", nats.address)];
    let mut fleet = Target::relay(Server::relay(&flags));
    fleet.servers.push(Server::relay(&flags));
    fleet.helpers.push(nats);
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        alone.push(Target::relay(Server::unlimited_relay()).flood(USUAL).await);
        together.push(fleet.flood(USUAL).await);
    }
    let (alone, together) = (median(alone), median(together));
    let (rate, share) = (figure(together), 100.0 * together / alone);
    println!(
        "\n100 members over two relays and NATS: {rate} thousand deliveries per CPU-second, {share:.0}% of one relay's."
    );
}
