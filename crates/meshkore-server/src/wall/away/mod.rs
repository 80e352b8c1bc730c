//! A cluster whose members are on several relays.
//!
//! One relay at a time is its home, and runs its [`Host`](super::host::Host) in a task with no sockets ([`home`]). Each
//! relay with members, the home included, has an ordinary room whose [`Uplink`] stands in for the host: frames go up a
//! pipe, and what the host says comes down once for the relay, with the seats that it is for ([`edges`]).

mod edges;
mod followed;
mod home;
mod record;
mod uplink;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use meshkore_wire::{ApiError, ClusterId, ErrorCode};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::record::{Down, Record, Up};
pub(super) use self::uplink::Uplink;
use super::Shared;
use super::host::{Reply, Request};
use crate::fleet::{Fleet, Pipe, RelayId};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

/// The clusters that are at home on this relay.
pub(super) struct Homes {
    pub(super) fleet: Fleet,
    running: Mutex<HashMap<ClusterId, mpsc::UnboundedSender<Pipe>>>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

#[derive(Deserialize, Serialize)]
struct Greeting {
    cluster: ClusterId,
    /// Only a room that has sockets to seat makes a cluster live.
    is_room: bool,
}

pub(super) fn unreachable_home() -> ApiError {
    ApiError::new(ErrorCode::Unavailable, "the relay that runs this cluster does not answer")
}

impl Homes {
    pub(super) fn new(fleet: Fleet) -> Self {
        Self { fleet, running: Mutex::default(), tasks: TaskTracker::new(), stopping: CancellationToken::new() }
    }

    /// Takes a pipe that some relay has opened to this one.
    pub(super) fn accept(&self, greeting: &[u8], mut pipe: Pipe, shared: &Arc<Shared>) {
        let Ok(Greeting { cluster, is_room }) = serde_json::from_slice(greeting) else { return };
        let mut running = self.running.lock();
        if is_room && !running.contains_key(&cluster) && !self.stopping.is_cancelled() {
            let (door, pipes) = mpsc::unbounded_channel();
            running.insert(cluster, door);
            self.tasks.spawn(home::run(cluster, pipes, Arc::clone(shared)));
        }
        match running.get(&cluster) {
            Some(door) => drop(door.send(pipe)),
            None => pipe.send(record::batch_of(&Down::NotLive)),
        }
    }

    /// Asks the cluster's host on the relay `at`. The pipe is returned with the reply, unless the cluster is not live.
    async fn call(&self, at: RelayId, greeting: Greeting, request: Request) -> Result<Option<(Reply, Pipe)>, ApiError> {
        let mut pipe = self.fleet.open(at, serde_json::to_vec(&greeting).unwrap_or_default())?;
        pipe.send(record::batch_of(&Up::Ask(request)));
        let batch =
            tokio::time::timeout(ANSWER_TIMEOUT, pipe.receive()).await.ok().flatten().ok_or_else(unreachable_home)?;
        match record::read(&batch).next() {
            Some(Record::Control(Down::Reply(reply))) => Ok(Some((reply, pipe))),
            Some(Record::Control(Down::NotLive)) => Ok(None),
            _ => Err(unreachable_home()),
        }
    }

    pub(super) async fn ask(
        &self,
        at: RelayId,
        cluster: ClusterId,
        request: Request,
    ) -> Result<Option<Reply>, ApiError> {
        Ok(self.call(at, Greeting { cluster, is_room: false }, request).await?.map(|(reply, _)| reply))
    }

    /// Ends every cluster that is at home here, so that its members can meet again elsewhere.
    pub(super) async fn shutdown(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.fleet.flush().await;
    }
}
