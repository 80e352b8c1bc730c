//! The live side of clusters: their WebSockets.
//!
//! The rules are [`meshkore_wire::wall`]'s. This module gives each cluster that
//! has sockets one task, its [`room`], which reads frames ([`reader`]), applies
//! the rules and writes the result ([`fanout`]). The registry here is locked
//! to find a room, never to relay a message.

mod admission;
mod budget;
mod fanout;
mod limits;
mod link;
mod mailbox;
mod metrics;
mod numbering;
mod reader;
mod room;
mod socket;
mod sockets;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::response::Response;
use hedgerow_serve::{Clock, SpeaksFirst};
use meshkore_wire::frame::BoardFrame;
use meshkore_wire::rest::Query;
use meshkore_wire::{ApiError, ClusterId, ErrorCode};
use parking_lot::RwLock;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;

pub use self::limits::WallLimits;

use self::admission::{Gate, unauthorized};
use self::budget::Budget;
use self::mailbox::Mailbox;
use self::metrics::Metrics;
use self::room::{Command, Request, Room};
use crate::store::{ClusterRecord, Store, TokenHash};

/// Every live cluster of a relay.
#[derive(Clone)]
pub(crate) struct Walls(Arc<Shared>);

struct Shared {
    store: Store,
    clock: Clock,
    limits: WallLimits,
    budget: Budget,
    metrics: Metrics,
    live: RwLock<Live>,
}

#[derive(Default)]
struct Live {
    rooms: HashMap<ClusterId, Door>,
    shut_down: bool,
}

/// Commands are posted under the registry's lock, so none is left with a room that has retired.
struct Door {
    mailbox: Arc<Mailbox>,
    /// Saves a query for each connection. `None` while the store must be asked.
    gate: Option<Gate>,
}

impl std::fmt::Debug for Walls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Walls").finish_non_exhaustive()
    }
}

impl Walls {
    pub(crate) fn new(store: Store, clock: Clock, limits: WallLimits, metrics: &mut Registry) -> Self {
        let (budget, metrics) = (Budget::new(limits.total_queue_bytes), Metrics::register(metrics));
        Self(Arc::new(Shared { store, clock, limits, budget, metrics, live: RwLock::default() }))
    }

    /// Answers a request for a cluster's socket. The socket has its place in
    /// the room's order before the answer leaves.
    pub(crate) async fn connect(
        &self,
        id: &str,
        token: Option<&str>,
        request: &mut HttpRequest,
    ) -> Result<Response, ApiError> {
        let id: ClusterId = id.parse().map_err(|_| unauthorized())?;
        let token = token.map(TokenHash::of);
        {
            let live = self.0.live.read();
            if let Some(Door { mailbox, gate: Some(gate) }) = live.rooms.get(&id) {
                let (join, response) = handshake(gate, token, request)?;
                mailbox.post(join);
                return Ok(response);
            }
        }
        let record = self.0.store.cluster(id).await?.ok_or_else(unauthorized)?;
        let (join, response) = handshake(&Gate::new(&record), token, request)?;
        let mut live = self.0.live.write();
        if live.shut_down {
            return Err(ApiError::new(ErrorCode::Unavailable, "the relay is stopping"));
        }
        live.rooms.entry(id).or_insert_with(|| self.open_room(id, &record)).mailbox.post(join);
        Ok(response)
    }

    fn open_room(&self, id: ClusterId, record: &ClusterRecord) -> Door {
        let mailbox = Arc::new(Mailbox::default());
        let mut room = Room::new(id, record, Arc::clone(&mailbox), Arc::clone(&self.0));
        // The room yields by itself; tokio's budget would cut a turn short at a socket that is ready.
        tokio::spawn(tokio::task::coop::unconstrained(async move { room.run().await }));
        Door { mailbox, gate: None }
    }

    /// Sends a `board` frame. `expires_at` is that of a new post.
    pub(crate) async fn board_changed(&self, id: ClusterId, change: BoardFrame, expires_at: Option<u64>) {
        self.ask(id, Request::BoardChanged(change, expires_at)).await;
    }

    /// Follows a change to the cluster's tokens, or its boards being switched on or off.
    pub(crate) async fn refresh(&self, id: ClusterId) {
        self.ask(id, Request::Refresh).await;
    }

    /// Sends `closed` to the sockets of a cluster that was deleted, and closes them.
    pub(crate) async fn close(&self, id: ClusterId, reason: &str) {
        self.ask(id, Request::Close(reason.to_owned())).await;
    }

    /// The latest `seq`, if the cluster is live.
    pub(crate) async fn sent(&self, id: ClusterId) -> Option<u64> {
        self.ask(id, Request::Nothing).await
    }

    /// Closes every socket and stores each cluster's true `seq`.
    pub(crate) async fn shutdown(&self) {
        let answers: Vec<_> = {
            let mut live = self.0.live.write();
            live.shut_down = true;
            live.rooms.values().map(|door| door.ask(Request::ShutDown)).collect()
        };
        for answer in answers {
            let _ = answer.await;
        }
    }

    async fn ask(&self, id: ClusterId, request: Request) -> Option<u64> {
        let answer = self.0.live.read().rooms.get(&id)?.ask(request);
        answer.await.ok()
    }
}

impl Door {
    fn ask(&self, request: Request) -> oneshot::Receiver<u64> {
        let (done, answer) = oneshot::channel();
        self.mailbox.post(Command::Request(Box::new(request), done));
        answer
    }
}

impl Shared {
    fn set_gate(&self, id: ClusterId, gate: Option<Gate>) {
        if let Some(door) = self.live.write().rooms.get_mut(&id) {
            door.gate = gate;
        }
    }

    /// Takes a room off the registry, unless something has just been posted to it.
    fn retire(&self, id: ClusterId) -> bool {
        let rooms = &mut self.live.write().rooms;
        rooms.get(&id).is_some_and(|door| !door.mailbox.has_commands()) && rooms.remove(&id).is_some()
    }
}

/// The token is checked before anything else, so that no other error tells a private cluster from an unknown one.
fn handshake(
    gate: &Gate,
    token: Option<TokenHash>,
    request: &mut HttpRequest,
) -> Result<(Command, Response), ApiError> {
    if !gate.admits(token) {
        return Err(unauthorized());
    }
    let occupant = gate.occupant(Query::new(request.uri().query().unwrap_or_default()), token.is_some())?;
    let (mut response, upgrade) = crate::handshake::accept(request)?;
    // `ready` follows at once.
    response.extensions_mut().insert(SpeaksFirst);
    Ok((Command::Join { upgrade, occupant, token }, response))
}
