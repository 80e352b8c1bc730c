//! The live side of clusters: their WebSockets.
//!
//! The rules are [`meshkore_wire::wall`]'s. This module gives each cluster that
//! has sockets one task, its [`room`], which reads frames ([`reader`]), has its
//! [`host`] apply the rules, and writes the result ([`fanout`]). In a fleet the host is [`away`].
//! The registry here is locked to find a room, never to relay a message.

mod admission;
mod away;
mod budget;
mod fanout;
mod farewell;
mod host;
mod limits;
mod link;
mod mailbox;
mod metrics;
mod numbering;
mod proof;
mod reader;
mod room;
mod socket;
mod sockets;
mod stage;
mod ticker;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::Request as HttpRequest;
use axum::response::Response;
use hedgerow_serve::{Clock, SpeaksFirst};
use meshkore_wire::frame::Challenge;
use meshkore_wire::rest::Query;
use meshkore_wire::wall::Occupant;
use meshkore_wire::{ApiError, ClusterId, ErrorCode};
use parking_lot::RwLock;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;

pub use self::limits::WallLimits;

use self::admission::{Gate, handle_taken, unauthorized};
use self::away::Homes;
use self::budget::Budget;
use self::host::{Entrant, Reply, Request};
use self::mailbox::Mailbox;
use self::metrics::Metrics;
use self::room::{Command, Join, Room};
use crate::fleet::{Fleet, Pipe, RelayId};
use crate::random;
use crate::store::{Change, News, Store, TokenHash};

/// Every live cluster of a relay.
#[derive(Clone)]
pub(crate) struct Walls(Arc<Shared>);

struct Shared {
    store: Store,
    clock: Clock,
    limits: WallLimits,
    budget: Budget,
    metrics: Metrics,
    /// The names under which clients may prove a key to this relay. With none, it takes no proofs.
    authorities: RwLock<Vec<String>>,
    live: RwLock<Live>,
    /// Only in a fleet.
    homes: Option<Homes>,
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
    /// Whether a socket has offered a proof, so that a handle may be taken.
    has_proofs: bool,
}

impl std::fmt::Debug for Walls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Walls").finish_non_exhaustive()
    }
}

impl Walls {
    pub(crate) fn new(
        store: Store,
        clock: Clock,
        limits: WallLimits,
        fleet: Option<Fleet>,
        metrics: &mut Registry,
    ) -> Self {
        let (budget, metrics) = (Budget::new(limits.total_queue_bytes), Metrics::register(metrics));
        Self(Arc::new(Shared {
            store,
            clock,
            limits,
            budget,
            metrics,
            authorities: RwLock::default(),
            live: RwLock::default(),
            homes: fleet.map(Homes::new),
        }))
    }

    pub(crate) fn answer_to(&self, authorities: impl IntoIterator<Item = String>) {
        self.0.authorities.write().extend(authorities);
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
        let cached = {
            let live = self.0.live.read();
            let door = live.rooms.get(&id);
            if let Some(Door { mailbox, gate: Some(gate), has_proofs: false }) = door
                && !request.uri().query().is_some_and(|query| query.contains("auth"))
            {
                let (join, response) = self.handshake(gate, token, request)?;
                mailbox.post(Command::Join(join));
                return Ok(response);
            }
            door.and_then(|door| door.gate.clone())
        };
        let gate = match cached {
            Some(gate) => gate,
            None => Gate::new(&self.0.store.cluster(id).await?.ok_or_else(unauthorized)?),
        };
        let (mut join, response) = self.handshake(&gate, token, request)?;
        self.0.homes.iter().try_for_each(|homes| homes.fleet.require_health())?;
        join.home = self.home(id).await?;
        if let (Occupant::Member(member), None) = (&join.entrant.occupant, &join.challenge)
            && let Ok(Some(Reply { is_proved: true, .. })) =
                self.ask_at(join.home, id, Request::IsProved(member.handle.clone())).await
        {
            return Err(handle_taken());
        }
        let mut live = self.0.live.write();
        if live.shut_down {
            return Err(ApiError::new(ErrorCode::Unavailable, "the relay is stopping"));
        }
        let door = live.rooms.entry(id).or_insert_with(|| self.open_room(id, &gate));
        door.has_proofs |= join.challenge.is_some();
        door.mailbox.post(Command::Join(join));
        Ok(response)
    }

    /// The token is checked before anything else, so that no other error tells a private cluster from an unknown one.
    fn handshake(
        &self,
        gate: &Gate,
        token: Option<TokenHash>,
        request: &mut HttpRequest,
    ) -> Result<(Join, Response), ApiError> {
        if !gate.admits(token) {
            return Err(unauthorized());
        }
        let query = Query::new(request.uri().query().unwrap_or_default());
        let occupant = gate.occupant(query, token.is_some())?;
        let proves =
            matches!(occupant, Occupant::Member(_)) && query.proves_key()? && !self.0.authorities.read().is_empty();
        let challenge = proves.then(random::bytes).transpose()?.map(Challenge::from_entropy);
        let (mut response, upgrade) = crate::handshake::accept(request)?;
        // `ready` or the challenge follows at once.
        response.extensions_mut().insert(SpeaksFirst);
        Ok((Join { upgrade, entrant: Entrant { occupant, token }, challenge, home: None }, response))
    }

    fn open_room(&self, id: ClusterId, gate: &Gate) -> Door {
        let mailbox = Arc::new(Mailbox::default());
        let mut room = Room::new(id, gate.visibility, Arc::clone(&mailbox), Arc::clone(&self.0));
        // The room yields by itself; tokio's budget would cut a turn short at a socket that is ready.
        tokio::spawn(tokio::task::coop::unconstrained(async move { room.run().await }));
        Door { mailbox, gate: None, has_proofs: false }
    }

    /// Has the cluster's Wall, if it is live, follow a change that has been stored.
    /// A home that cannot be reached just now finds it among the store's notices.
    pub(crate) async fn tell(&self, news: News) {
        let _ = self.ask(news.cluster, Request::Follow(news.change, None)).await;
    }

    /// The same for a change that every relay hears of, so only if the cluster is at home here.
    pub(crate) async fn tell_here(&self, id: ClusterId, change: Change, notice: u64) {
        let _ = self.ask_at(Some(self.0.store.relay()), id, Request::Follow(change, Some(notice))).await;
    }

    /// The latest `seq`, if the cluster is live.
    pub(crate) async fn sent(&self, id: ClusterId) -> Result<Option<u64>, ApiError> {
        Ok(self.ask(id, Request::Nothing).await?.map(|reply| reply.sent))
    }

    /// How many handles are visible there.
    pub(crate) async fn online(&self, id: ClusterId) -> usize {
        self.ask(id, Request::Nothing).await.ok().flatten().map_or(0, |reply| reply.online)
    }

    /// Takes a pipe that some relay of the fleet has opened.
    pub(crate) fn accept(&self, greeting: &[u8], pipe: Pipe) {
        if let Some(homes) = &self.0.homes {
            homes.accept(greeting, pipe, &self.0);
        }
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
        if let Some(homes) = &self.0.homes {
            homes.shutdown().await;
        }
    }

    /// `None` outside a fleet.
    async fn home(&self, id: ClusterId) -> Result<Option<RelayId>, ApiError> {
        Ok(if self.0.homes.is_some() { self.0.store.home(id).await? } else { None })
    }

    /// `None` if the cluster is not live.
    async fn ask(&self, id: ClusterId, request: Request) -> Result<Option<Reply>, ApiError> {
        self.ask_at(self.home(id).await?, id, request).await
    }

    async fn ask_at(&self, home: Option<RelayId>, id: ClusterId, request: Request) -> Result<Option<Reply>, ApiError> {
        match (&self.0.homes, home) {
            (Some(homes), Some(home)) => homes.ask(home, id, request).await,
            (Some(_), None) => Ok(None),
            (None, _) => {
                let Some(answer) = self.0.live.read().rooms.get(&id).map(|door| door.ask(request)) else {
                    return Ok(None);
                };
                Ok(answer.await.ok())
            }
        }
    }
}

impl Door {
    fn ask(&self, request: Request) -> oneshot::Receiver<Reply> {
        let (done, answer) = oneshot::channel();
        self.mailbox.post(Command::Request(Box::new(request), done));
        answer
    }
}

impl Shared {
    fn set_gate(&self, id: ClusterId, gate: Option<Gate>) {
        // In a fleet only the home hears of changes, so no door may remember.
        if self.homes.is_none()
            && let Some(door) = self.live.write().rooms.get_mut(&id)
        {
            door.gate = gate;
        }
    }

    /// Takes a room off the registry, unless something has just been posted to it.
    fn retire(&self, id: ClusterId) -> bool {
        let rooms = &mut self.live.write().rooms;
        rooms.get(&id).is_some_and(|door| !door.mailbox.has_commands()) && rooms.remove(&id).is_some()
    }
}
