//! One node, with every commit synced, against the cost of a bare signature check.

use super::history::agent;
use super::workloads::{big_room, chat, forks, ingest, lookup, poll, read};
use crate::cores::Pinned;
use crate::library::micros;
use crate::server::Server;
use crate::table::{self, SCALES, figure};

/// Ed25519 verifications a second, with the key already decoded.
pub(super) fn bare_verifications() -> f64 {
    let signer = agent(0);
    let (key, signature) = (signer.key().verifying_key(), signer.key().sign(&[1; 32]));
    1e6 / micros(|| key.verify_cofactorless(&[1; 32], &signature).unwrap())
}

const ROWS: [&str; 12] = [
    "`ingest`: events, 100 to a call, into 32 rooms",
    "`chat`: calls that post one event and read ten, in 20 rooms of 10",
    "The same, with write limits on",
    "`poll`: syncs with nothing new in 20 rooms",
    "The same, eight to a batch",
    "Pages of a directory of 20 rooms",
    "`catchup`: events read from a room of 10,000",
    "`tail`: syncs that are ten events behind there",
    "Events fetched from there by id",
    "`bigroom`: 1,000 joins and 500 posts, one at a time",
    "`forks`: events on 16 branches, merged, among 500 members",
    "`lookup`: searches of 5,000 agents",
];

pub(crate) async fn report() {
    let (pinned, mut columns, mut peak) = (Pinned::new(), Vec::new(), 0.0f64);
    let bare = bare_verifications();
    for scale in SCALES {
        let nodes = [(); 7].map(|()| pinned.apart(Server::unlimited_node));
        let mut rates = vec![
            ingest(&nodes[0], 32 * scale).await,
            chat(&nodes[1], 20 * scale, 40 / scale).await,
            chat(&pinned.apart(|| Server::node(&[])), 20 * scale, (40 / scale).min(18)).await,
        ];
        rates.extend(poll(&nodes[2], 20 * scale).await);
        rates.extend(read(&nodes[3], 10_000 * scale).await);
        rates.push(big_room(&nodes[4], 1000 * scale).await);
        rates.push(forks(&nodes[5], 500 * scale).await);
        rates.push(lookup(&nodes[6], 5000 * scale).await);
        columns.push(rates);
        peak = nodes.iter().map(Server::peak_mib).fold(peak, f64::max);
    }
    table::head(&["Per CPU-second", "Usual", "Ten times", "Usual, over bare verifications"]);
    for (at, name) in ROWS.into_iter().enumerate() {
        table::row(name, [columns[0][at], columns[1][at], columns[0][at] / bare]);
    }
    println!("\nBare verifications ran at {} a second. No node took more than {} MiB.", figure(bare), figure(peak));
}
