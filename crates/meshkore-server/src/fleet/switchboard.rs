//! Makes pipes out of datagrams that can be lost.
//!
//! Nothing is ever sent again. Each pair of relays numbers its datagrams and keeps up a beat, so a loss shows within a
//! beat, and then every pipe between the two breaks. That is how a socket that stays open has missed nothing.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, interval};

use super::nats::{Received, Transport};
use super::pipe::{Inlet, Packet, Pipe};
use super::{Call, Fleet, RelayId};

const BEAT: Duration = Duration::from_millis(500);
const SILENCE: Duration = Duration::from_secs(5);
/// The sender, the datagram's number, the pipe or agent, and the kind.
const HEADER_BYTES: usize = 25;

const NOTHING: u8 = 0;
const OPEN: u8 = 1;
/// The start of a batch that is larger than NATS allows.
const PART: u8 = 2;
const BATCH: u8 = 3;
const TAKEN: u8 = 4;
const CLOSE: u8 = 5;
const WAKE: u8 = 6;

pub(super) enum Order {
    Open { to: RelayId, id: u64, greeting: Vec<u8>, inlet: Inlet },
    Send { to: RelayId, id: u64, packet: Packet },
    Close { to: RelayId, id: u64 },
    Wake { to: RelayId, agent: u64 },
    Flush(oneshot::Sender<()>),
}

pub(super) struct Switchboard {
    fleet: Fleet,
    transport: Transport,
    peers: HashMap<RelayId, Peer>,
}

struct Peer {
    /// It starts anywhere, so that starting again looks like a loss.
    next_sent: u64,
    next_expected: Option<u64>,
    heard_at: Instant,
    /// Each with the parts of a batch that is not whole yet.
    pipes: HashMap<u64, (Inlet, Vec<u8>)>,
}

impl Switchboard {
    pub(super) fn new(fleet: Fleet, transport: Transport) -> Self {
        Self { fleet, transport, peers: HashMap::new() }
    }

    pub(super) async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        let (mut beats, mut connected_at) = (interval(BEAT), Instant::now());
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(order) = orders.recv() => self.obey(order).await,
                Some(received) = self.transport.receive() => match received {
                    Received::Datagram(datagram) => drop(self.receive(datagram).await),
                    Received::Absent(relay) => drop(self.peers.remove(&relay)),
                },
                _ = beats.tick() => {
                    if (self.fleet.nats_is_up)() {
                        connected_at = Instant::now();
                    }
                    let cut_off = connected_at.elapsed() >= SILENCE;
                    let changed = self.fleet.cut_off.send_if_modified(|was| std::mem::replace(was, cut_off) != cut_off);
                    match (changed, cut_off) {
                        (true, true) => tracing::error!("cannot reach NATS"),
                        (true, false) => tracing::info!("NATS answers again"),
                        (false, _) => {}
                    }
                    self.peers.retain(|_, peer| peer.heard_at.elapsed() < SILENCE);
                    for relay in self.peers.keys().copied().collect::<Vec<_>>() {
                        self.send(relay, NOTHING, 0, &[]).await;
                    }
                }
            }
        }
    }

    fn peer(&mut self, relay: RelayId) -> &mut Peer {
        self.peers.entry(relay).or_insert_with(|| {
            let next_sent = crate::random::number().unwrap_or_default();
            Peer { next_sent, next_expected: None, heard_at: Instant::now(), pipes: HashMap::new() }
        })
    }

    fn is_open(&self, to: RelayId, id: u64) -> bool {
        self.peers.get(&to).is_some_and(|peer| peer.pipes.contains_key(&id))
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Open { to, id, greeting, inlet } => {
                self.peer(to).pipes.insert(id, (inlet, Vec::new()));
                self.send(to, OPEN, id, &greeting).await;
            }
            Order::Send { to, id, packet: Packet::Batch(batch) } => {
                let mut parts = batch.chunks(self.transport.max_bytes().saturating_sub(HEADER_BYTES).max(1));
                while let Some(part) = parts.next().filter(|_| self.is_open(to, id)) {
                    self.send(to, if parts.len() == 0 { BATCH } else { PART }, id, part).await;
                }
            }
            Order::Send { to, id, packet: Packet::Taken(bytes) } if self.is_open(to, id) => {
                self.send(to, TAKEN, id, &(bytes as u64).to_le_bytes()).await;
            }
            Order::Send { .. } => {}
            Order::Close { to, id } => {
                if self.peers.get_mut(&to).and_then(|peer| peer.pipes.remove(&id)).is_some() {
                    self.send(to, CLOSE, id, &[]).await;
                }
            }
            Order::Wake { to, agent } => self.send(to, WAKE, agent, &[]).await,
            Order::Flush(done) => {
                self.transport.flush().await;
                let _ = done.send(());
            }
        }
    }

    async fn send(&mut self, to: RelayId, kind: u8, id: u64, body: &[u8]) {
        let (me, peer) = (self.fleet.me, self.peer(to));
        let datagram =
            [&me.to_le_bytes()[..], &peer.next_sent.to_le_bytes(), &id.to_le_bytes(), &[kind], body].concat();
        peer.next_sent += 1;
        if !self.transport.send(to, datagram.into()).await {
            self.peers.remove(&to);
        }
    }

    /// `None` if it is no datagram of ours.
    async fn receive(&mut self, datagram: Bytes) -> Option<()> {
        let word = |index: usize| Some(u64::from_le_bytes(*datagram.get(8 * index..)?.first_chunk()?));
        let (from, number, id, kind) = (word(0)?, word(1)?, word(2)?, *datagram.get(HEADER_BYTES - 1)?);
        let (body, peer) = (datagram.slice(HEADER_BYTES..), self.peer(from));
        peer.heard_at = Instant::now();
        if peer.next_expected.replace(number.wrapping_add(1)).is_some_and(|expected| expected != number) {
            let broken = std::mem::take(&mut peer.pipes);
            for id in broken.into_keys() {
                self.send(from, CLOSE, id, &[]).await;
            }
        }
        let Self { fleet, peers, .. } = self;
        let pipes = &mut peers.get_mut(&from)?.pipes;
        match (kind, pipes.get_mut(&id)) {
            (OPEN, _) => {
                let (pipe, inlet) = Pipe::through(fleet.orders.clone(), from, id);
                pipes.insert(id, (inlet, Vec::new()));
                fleet.calls.send(Call::Pipe(body.into(), pipe)).ok()
            }
            (WAKE, _) => fleet.calls.send(Call::Wake(id)).ok(),
            (CLOSE, _) => pipes.remove(&id).map(drop),
            (PART, Some((_, parts))) => {
                parts.extend_from_slice(&body);
                Some(())
            }
            (BATCH, Some((inlet, parts))) => {
                let whole = if parts.is_empty() { body } else { [&std::mem::take(parts)[..], &body].concat().into() };
                inlet.send(Packet::Batch(whole)).ok()
            }
            (TAKEN, Some((inlet, _))) => {
                inlet.send(Packet::Taken(u64::from_le_bytes(*body.first_chunk()?) as usize)).ok()
            }
            // Its opening was lost, or this relay has forgotten the other.
            (BATCH, None) => {
                self.send(from, CLOSE, id, &[]).await;
                None
            }
            _ => None,
        }
    }
}
