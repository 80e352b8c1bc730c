//! One socket, from its opening to its end.

use std::{collections::VecDeque, time::Duration};

use futures_util::{
    SinkExt, Stream, StreamExt,
    stream::{SplitSink, SplitStream},
};
use http::Method;
use meshkore_wire::{
    Did, Handle,
    frame::{Ack, Claim, Presence, Ready, ServerFrame, Status},
};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{
    sync::{Notify, mpsc, watch},
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message, Utf8Bytes,
        protocol::{Role, WebSocketConfig},
    },
};

use super::{Command, Event, JoinOptions, MAX_IN_FLIGHT, State, Waiter, events::Inbox};
use crate::{Cluster, Error};

pub(super) type Socket = WebSocketStream<reqwest::Upgraded>;

/// The largest frame is a `ready` that lists a full roster.
const MAX_INCOMING_BYTES: usize = 8 << 20;
const MAX_ROSTER: usize = 200_000;
/// How long a leaving agent waits for the last acks, and then for the relay to hang up.
const FAREWELL: Duration = Duration::from_secs(2);

/// Opens a socket and reads its `ready`.
pub(super) async fn open(cluster: &Cluster, options: &JoinOptions) -> Result<(Socket, Ready), Error> {
    let member = options.handle.as_ref();
    let request = cluster
        .request(Method::GET, &["ws"])
        .token_in_query(cluster.member_token())
        .param("agent", member.map(Handle::as_str))
        .param("vis", member.map(|_| options.visibility.as_str()))
        .param("did", options.did.as_ref().map(Did::as_str))
        .param("auth", options.key.as_ref().map(|_| "key"))
        .param("role", member.is_none().then_some("monitor"));
    let config = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        // Or pongs would pile up for a relay that pings and never reads.
        .max_write_buffer_size(1 << 20)
        .max_frame_size(Some(MAX_INCOMING_BYTES))
        .max_message_size(Some(MAX_INCOMING_BYTES));
    let mut socket = Socket::from_raw_socket(request.upgrade().await?, Role::Client, Some(config)).await;

    let greeting = async {
        let mut frame = ServerFrame::parse(&next_text(&mut socket, || ()).await?);
        if let (Ok(ServerFrame::Challenge(challenge)), Some(handle), Some(did), Some(key)) =
            (&frame, member, &options.did, &options.key)
        {
            let claim = Claim { authority: cluster.client.relay().authority(), cluster: cluster.id(), handle, did };
            socket
                .send(Message::text(challenge.answer(claim, key).to_string()))
                .await
                .map_err(|fault| broken(&fault))?;
            frame = ServerFrame::parse(&next_text(&mut socket, || ()).await?);
        }
        match frame {
            Ok(ServerFrame::Ready(ready)) if ready.online.len() <= MAX_ROSTER => Ok(ready),
            Ok(ServerFrame::Error(refusal)) => Err(refusal.into()),
            Ok(ServerFrame::Closed(closed)) => Err(Error::Closed(closed.reason)),
            _ => Err(Error::Protocol("its first frame is not a usable `ready`".into())),
        }
    };
    let ready = timeout(cluster.client.timeout, greeting).await;
    let ready = ready.unwrap_or_else(|_| Err(Error::Network("the relay opened the socket and sent nothing".into())));
    Ok((socket, ready.map_err(|error| error.without(cluster.member_token()))?))
}

/// Reading, writing and the watchdog run side by side, so a full socket in one direction never
/// stops the other.
pub(super) struct Connection<'a> {
    state: &'a watch::Sender<State>,
    inbox: &'a Inbox,
    /// What must not appear in an error.
    token: Option<&'a str>,
    keepalive: Duration,
    ping_due: Notify,
    all_acked: Notify,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// A relay answers each frame, in order.
    waiters: VecDeque<Waiter>,
    /// Nothing has come since the last ping.
    silent: bool,
    /// Pings since the last ack, while one is owed.
    pings_without_ack: u8,
    leaving: bool,
}

impl<'a> Connection<'a> {
    pub(super) fn new(
        state: &'a watch::Sender<State>,
        inbox: &'a Inbox,
        token: Option<&'a str>,
        keepalive: Duration,
    ) -> Self {
        Self {
            state,
            inbox,
            token,
            keepalive,
            ping_due: Notify::new(),
            all_acked: Notify::new(),
            progress: Mutex::default(),
        }
    }

    /// Serves the socket, and returns why it ended.
    pub(super) async fn run(self, socket: Socket, orders: &mut mpsc::UnboundedReceiver<Command>) -> Error {
        let (sink, stream) = socket.split();
        let why = tokio::select! {
            // Reading first, so that a `closed` frame is seen before a failed write.
            biased;
            Err(why) = self.read(stream) => why,
            outcome = self.write(sink, orders) => outcome.map_or_else(|fault| broken(&fault), |()| Error::Left),
            why = self.watch() => why,
        };
        if self.progress.into_inner().leaving { Error::Left } else { why.without(self.token) }
    }

    async fn read(&self, mut stream: SplitStream<Socket>) -> Result<std::convert::Infallible, Error> {
        loop {
            let text = next_text(&mut stream, || self.progress.lock().silent = false).await?;
            let event = match ServerFrame::parse(&text) {
                Ok(ServerFrame::Message(message)) => Some(Event::Message(message)),
                Ok(ServerFrame::Ack(ack)) => {
                    self.answer(Ok(ack));
                    None
                }
                Ok(ServerFrame::Error(refusal)) => {
                    let refusal = Error::from(refusal).without(self.token);
                    (!self.answer(Err(refusal.clone()))).then_some(Event::Complaint(refusal))
                }
                Ok(ServerFrame::Presence(presence)) => {
                    self.note(&presence)?;
                    Some(Event::Presence(presence))
                }
                Ok(ServerFrame::Board(change)) => Some(Event::Board(change)),
                Ok(ServerFrame::Closed(closed)) => return Err(Error::Closed(closed.reason)),
                Ok(_) => None,
                // Skipping an answer would hand each later ack to the wrong sender.
                Err(_) if is_answer(&text) => return Err(Error::Protocol("it sent a malformed ack".into())),
                Err(_) => Some(Event::Missed(1)),
            };
            if let Some(event) = event {
                self.inbox.push(event, text.len());
            }
        }
    }

    /// Returns once the agent has left.
    async fn write(
        &self,
        mut sink: SplitSink<Socket, Message>,
        orders: &mut mpsc::UnboundedReceiver<Command>,
    ) -> tungstenite::Result<()> {
        let mut batch = Vec::new();
        let mut leaving = false;
        while !leaving {
            tokio::select! {
                count = orders.recv_many(&mut batch, MAX_IN_FLIGHT) => leaving = count == 0,
                () = self.ping_due.notified() => sink.feed(Message::Ping(Default::default())).await?,
            }
            leaving |= batch.iter().any(|order| matches!(order, Command::Leave));
            self.progress.lock().leaving = leaving;
            for order in batch.drain(..) {
                if let Command::Send(frame, waiter) = order {
                    self.progress.lock().waiters.push_back(waiter);
                    sink.feed(Message::text(String::from(frame))).await?;
                }
            }
            sink.flush().await?;
        }
        // A relay may discard what it has queued when it reads a close, so the acks come first.
        let acked = async {
            while !self.progress.lock().waiters.is_empty() {
                self.all_acked.notified().await;
            }
        };
        let _ = timeout(FAREWELL, acked).await;
        sink.send(Message::Close(None)).await?;
        // The relay's own close normally ends `read` long before this.
        sleep(FAREWELL).await;
        Ok(())
    }

    async fn watch(&self) -> Error {
        loop {
            sleep(self.keepalive).await;
            let mut progress = self.progress.lock();
            if std::mem::replace(&mut progress.silent, true) {
                return Error::Network("the relay stopped answering".into());
            }
            progress.pings_without_ack += u8::from(!progress.waiters.is_empty());
            if progress.pings_without_ack > 2 {
                return Error::Network("the relay stopped acknowledging messages".into());
            }
            self.ping_due.notify_one();
        }
    }

    /// Answers the oldest sender, and tells whether there was one.
    fn answer(&self, outcome: Result<Ack, Error>) -> bool {
        let mut progress = self.progress.lock();
        progress.pings_without_ack = 0;
        let waiter = progress.waiters.pop_front();
        if progress.leaving && progress.waiters.is_empty() {
            self.all_acked.notify_one();
        }
        waiter.map(|waiter| waiter.answer(outcome)).is_some()
    }

    fn note(&self, presence: &Presence) -> Result<(), Error> {
        self.state.send_if_modified(|state| match presence.status {
            Status::Online => state.roster.insert(presence.agent.clone(), presence.proved().cloned()).is_none(),
            Status::Offline => state.roster.remove(&presence.agent).is_some(),
        });
        if self.state.borrow().roster.len() > MAX_ROSTER {
            return Err(Error::Protocol(format!("its roster is over {MAX_ROSTER} handles")));
        }
        Ok(())
    }
}

/// The next text frame. `heard` is called for every frame, pongs included.
async fn next_text(
    stream: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
    heard: impl Fn(),
) -> Result<Utf8Bytes, Error> {
    loop {
        match stream.next().await {
            Some(Ok(message)) => {
                heard();
                match message {
                    Message::Text(text) => return Ok(text),
                    Message::Close(Some(close)) if !close.reason.is_empty() => {
                        return Err(Error::Network(format!("the relay closed the socket: {}", close.reason)));
                    }
                    Message::Close(_) => break,
                    _ => {}
                }
            }
            Some(Err(fault)) => return Err(broken(&fault)),
            None => break,
        }
    }
    Err(Error::Network("the relay closed the socket".into()))
}

fn broken(fault: &tungstenite::Error) -> Error {
    Error::network("the connection to the relay broke", fault)
}

fn is_answer(frame: &str) -> bool {
    #[derive(Deserialize)]
    struct Tagged {
        kind: String,
    }
    serde_json::from_str(frame).is_ok_and(|Tagged { kind }| kind == "ack" || kind == "error")
}
