//! When things happen. Each peer has a task of its own, so that none can hold up another.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::peers::EARLY_DISCOVERY;
use super::{Exchange, Peer, PeerError};
use crate::node::Shared;

const COMPARED_PER_ROUND: usize = 2;
const FULL_COMPARISON_INTERVAL: Duration = Duration::from_secs(3600);
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(1800);
/// The least time between two attempts that fail.
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) async fn run(node: Arc<Shared>, round_interval: Duration) {
    tokio::join!(keep_a_task_per_peer(&node), hold_rounds(&node, round_interval), keep_discovering(&node));
}

async fn keep_a_task_per_peer(node: &Arc<Shared>) {
    let (mut set, mut tasks) = (node.peers.set.subscribe(), JoinSet::new());
    let mut running: Vec<(Arc<Peer>, AbortHandle)> = Vec::new();
    loop {
        let peers = set.borrow_and_update().clone();
        let is_gone = |(old, _): &mut (Arc<Peer>, _)| !peers.iter().any(|peer| Arc::ptr_eq(peer, old));
        running.extract_if(.., is_gone).for_each(|(_, task)| task.abort());
        for peer in peers.iter() {
            if !running.iter().any(|(old, _)| Arc::ptr_eq(peer, old)) {
                running.push((Arc::clone(peer), tasks.spawn(attend(Arc::clone(node), Arc::clone(peer)))));
            }
        }
        while tasks.try_join_next().is_some() {}
        if set.changed().await.is_err() {
            return;
        }
    }
}

async fn attend(node: Arc<Shared>, peer: Arc<Peer>) {
    let (exchange, peer) = (Exchange { node: &node, peer: &peer }, &*peer);
    let log = |what, outcome: Result<(), PeerError>| match outcome {
        Ok(()) => {}
        Err(PeerError::Local(error)) => tracing::error!("{what} peer {} failed: {error}", peer.id),
        Err(error) => tracing::debug!("{what} peer {}: {error}", peer.id),
    };
    let push = async {
        loop {
            let rest = peer.rest(&node);
            if !rest.is_zero() {
                // A sign of life ends the wait early.
                let _ = timeout(rest, peer.push_due.notified()).await;
            } else if let Err(error) = exchange.push().await {
                log("pushing to", Err(error));
                sleep(PAUSE).await;
            } else {
                peer.push_due.notified().await;
            }
        }
    };
    let fill = async {
        loop {
            peer.fill_due.notified().await;
            log("pulling from", exchange.fill_holes().await);
        }
    };
    let compare = async {
        loop {
            peer.compare_due.notified().await;
            log("comparing with", exchange.compare(node.peers.full_due.swap(false, Ordering::Relaxed)).await);
        }
    };
    tokio::join!(push, fill, compare);
}

/// Compares with the peers in turn, passing over those that rest or are still being compared with.
async fn hold_rounds(node: &Arc<Shared>, interval: Duration) {
    // Nodes start at different places in the list, which is in the same order everywhere.
    let (mut turn, mut full_at) = (usize::from(node.id.to_bytes()[0]), Instant::now());
    let mut set = node.peers.set.subscribe();
    while set.wait_for(|peers| !peers.is_empty()).await.is_ok() {
        if full_at.elapsed() >= FULL_COMPARISON_INTERVAL {
            full_at = Instant::now();
            node.peers.full_due.store(true, Ordering::Relaxed);
        }
        let (peers, first) = (node.peers.all(), turn);
        let in_turn = (first..first + peers.len()).map(|place| (place, &peers[place % peers.len()]));
        let ready = in_turn.filter(|(_, peer)| peer.rest(node).is_zero() && peer.listings.try_lock().is_ok());
        for (place, peer) in ready.take(COMPARED_PER_ROUND) {
            peer.compare_due.notify_one();
            turn = place + 1;
        }
        sleep(interval).await;
        if let Err(error) = node.save_peers().await {
            tracing::error!("cannot save the peers: {error}");
        }
    }
}

async fn keep_discovering(node: &Arc<Shared>) {
    let Some(network) = &node.config.federation.discovery else { return };
    loop {
        let done = node.discover(network).await.inspect_err(|error| tracing::warn!("{error}"));
        let wait = if done.is_ok() { DISCOVERY_INTERVAL } else { EARLY_DISCOVERY };
        let _ = timeout(wait, node.peers.stranger_called.notified()).await;
    }
}
