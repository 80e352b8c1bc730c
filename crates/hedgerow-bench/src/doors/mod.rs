//! The same servers and data, reached through each interface that users call.

pub(crate) mod cli;
pub(crate) mod client;
pub(crate) mod mcp;
pub(crate) mod rest;

use meadow_events::RoomId;

use crate::meadow::history::{History, agents};
use crate::meadow::publish;
use crate::population::{self, Market};
use crate::server::Server;
use crate::text::{AWKWARD, fill};

/// How many calls a median is taken of.
const CALLS: usize = 21;

/// At the usual size: 1,000 public clusters, a board of 100 posts, 690 agents on the hub, a Meadow room of 1,000
/// events by 10 authors, and texts of 500 bytes.
struct World {
    relay: Server,
    market: Market,
    node: Server,
    room: RoomId,
    agent: Server,
    text: String,
}

impl World {
    async fn at(scale: usize) -> Self {
        let (relay, node, authors) = (Server::unlimited_relay(), Server::unlimited_node(), agents(10 * scale));
        population::clusters(&relay, 1000 * scale).await;
        population::agents(&relay, 690 * scale).await;
        let (market, history) = (Market::of(&relay, 100 * scale).await, History::long(1000 * scale, &authors));
        publish(&node, &authors, &history.events).await;
        Self { relay, market, node, room: history.id, agent: Server::agent(), text: fill(AWKWARD, 500 * scale) + "." }
    }
}

/// What [`World`]'s hub finds some agents for.
const QUERY: &str = "wörd51 wörd60 wörd75";
