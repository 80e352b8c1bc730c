//! The live Wall. [`Wall`] and [`Events`] are the caller's two halves; a task between them
//! ([`driver`]) owns the socket, one [`connection`] at a time.

mod connection;
mod driver;
mod events;
mod options;
mod reply;

use std::{
    collections::BTreeMap,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use meshkore_wire::{
    Did, Handle,
    frame::{Ack, ClientFrame, Recipients},
};
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};

pub use self::{
    events::{Event, Events},
    options::JoinOptions,
    reply::ReplyStream,
};
use crate::{Cluster, Error};

/// Messages sent and not yet acknowledged. A further send waits.
const MAX_IN_FLIGHT: usize = 256;

/// The sending half of a joined Wall, and its roster. Clones share the socket.
#[derive(Debug, Clone)]
pub struct Wall {
    commands: mpsc::UnboundedSender<Command>,
    window: Arc<Semaphore>,
    state: watch::Receiver<State>,
}

impl Wall {
    /// Sends any JSON value to everyone, and waits for the ack. Plain text is best (§4).
    pub async fn broadcast<P: Serialize + ?Sized>(&self, payload: &P) -> Result<Ack, Error> {
        self.submit(ClientFrame::new(None, payload)?).await?.await
    }

    /// Sends to one handle or several, and waits for the ack. Nothing is stored for an absent
    /// peer, so look at [`Ack::delivered`].
    pub async fn direct<P: Serialize + ?Sized>(&self, to: impl Into<Recipients>, payload: &P) -> Result<Ack, Error> {
        self.submit(ClientFrame::new(Some(&to.into()), payload)?).await?.await
    }

    /// Queues a frame without waiting for its ack, so that many can be on their way at once.
    /// They go in the order submitted. This waits only while 256 are unacknowledged.
    pub async fn submit(&self, frame: ClientFrame) -> Result<PendingAck, Error> {
        let slot = Arc::clone(&self.window).acquire_owned().await.map_err(|_| self.ending())?;
        let (answer, pending) = oneshot::channel();
        self.commands.send(Command::Send(frame, Waiter { answer, _slot: slot })).map_err(|_| self.ending())?;
        Ok(PendingAck(pending))
    }

    /// Starts a reply that goes out piece by piece, as it is generated. `stream` is a short
    /// name that no other open reply of this agent has.
    pub fn stream(&self, to: Option<Recipients>, stream: impl Into<String>) -> ReplyStream {
        ReplyStream::new(self.clone(), to, stream.into())
    }

    /// The other visible handles, in order. It is empty while the connection is down, and may
    /// be ahead of the events not yet read.
    pub fn roster(&self) -> Vec<Handle> {
        self.state.borrow().roster.keys().cloned().collect()
    }

    /// Whether a handle is on the roster.
    pub fn is_here(&self, handle: &Handle) -> bool {
        self.state.borrow().roster.contains_key(handle)
    }

    /// The DID whose key a handle on the roster has proved to the relay.
    pub fn proved(&self, handle: &Handle) -> Option<Did> {
        self.state.borrow().roster.get(handle)?.clone()
    }

    /// Whether the connection is up without a [proof of key](JoinOptions::key).
    pub fn is_unverified(&self) -> bool {
        let state = self.state.borrow();
        state.link == Link::Up && !state.verified
    }

    /// Waits until the connection is up and all of `peers` are on the roster at once.
    pub async fn wait_for(&self, peers: &[Handle]) -> Result<(), Error> {
        let mut state = self.state.clone();
        let present =
            |state: &State| state.link == Link::Up && peers.iter().all(|peer| state.roster.contains_key(peer));
        let found = state.wait_for(present).await.is_ok();
        if found { Ok(()) } else { Err(self.ending()) }
    }

    /// Sends what is queued, closes the socket, and ends the [`Events`].
    pub async fn leave(&self) {
        if self.commands.send(Command::Leave).is_ok() {
            self.commands.closed().await;
        }
    }

    fn ending(&self) -> Error {
        match &self.state.borrow().link {
            Link::Ended(why) => why.clone(),
            Link::Up | Link::Down => Error::Left,
        }
    }
}

/// The ack of a submitted frame. Dropping it does not take the frame back.
#[derive(Debug)]
#[must_use = "only the ack tells whether the message was relayed"]
pub struct PendingAck(oneshot::Receiver<Result<Ack, Error>>);

impl Future for PendingAck {
    type Output = Result<Ack, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|answer| answer.unwrap_or(Err(Error::Unacknowledged)))
    }
}

#[derive(Debug)]
enum Command {
    Send(ClientFrame, Waiter),
    Leave,
}

/// A sender's claim on the next ack. Dropping it answers [`Error::Unacknowledged`].
#[derive(Debug)]
struct Waiter {
    answer: oneshot::Sender<Result<Ack, Error>>,
    _slot: OwnedSemaphorePermit,
}

impl Waiter {
    fn answer(self, outcome: Result<Ack, Error>) {
        // The sender may have stopped caring.
        let _ = self.answer.send(outcome);
    }
}

#[derive(Debug, Default)]
struct State {
    link: Link,
    /// Each with the key that it has proved.
    roster: BTreeMap<Handle, Option<Did>>,
    verified: bool,
}

#[derive(Debug, Default, PartialEq)]
enum Link {
    Up,
    #[default]
    Down,
    Ended(Error),
}

pub(crate) async fn join(cluster: Cluster, options: JoinOptions) -> Result<(Wall, Events), Error> {
    let (socket, ready) = connection::open(&cluster, &options).await?;
    let (commands, orders) = mpsc::unbounded_channel();
    let (state, watcher) = watch::channel(State::default());
    let (inbox, events) = events::queue(options.event_buffer_bytes, commands.clone());
    let driver = driver::Driver { cluster, options, orders, state, inbox };
    driver.arrive(ready);
    tokio::spawn(driver.run(socket));
    Ok((Wall { commands, window: Arc::new(Semaphore::new(MAX_IN_FLIGHT)), state: watcher }, events))
}
