//! One agent's socket. Nothing is queued for it in memory: when woken, it reads its inbox.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use hedgerow_serve::ClientAddress;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use meshkore_wire::hub::limits::MAX_BODY_BYTES;
use meshkore_wire::hub::{AgentId, RoomId, SocketNotice, SocketRequest};
use meshkore_wire::{ApiError, ErrorCode};
use serde::Deserialize;
use tokio::sync::Notify;
use tokio::time::{Instant, interval_at, timeout};
use tokio_tungstenite::WebSocketStream;
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use crate::routes::Refusal;
use crate::state::App;
use crate::store::StoreError;
use crate::store::hub::{Agent, Kind, Mail, PUSH_SECS, SocketId};

const WRITE_TIMEOUT: Duration = Duration::from_secs(PUSH_SECS - 5);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// Pings without any answer, after which a socket is dead.
const MISSED_PINGS: u32 = 2;
/// Past this the peers are forgotten, which costs each one more `room_created`.
const MAX_KNOWN_PEERS: usize = 4_096;

/// A socket that has been granted.
pub(crate) struct Connection {
    pub(crate) app: App,
    pub(crate) agent: Agent,
    pub(crate) client: ClientAddress,
}

struct Session {
    connection: Connection,
    id: SocketId,
    bell: Arc<Notify>,
    socket: WebSocketStream<TokioIo<Upgraded>>,
    /// Those for whom this socket has had `room_created`.
    known_peers: HashSet<AgentId>,
    silent_pings: u32,
}

/// The close frame to send, if the socket can still take one.
struct Closed(Option<(CloseCode, &'static str)>);

impl From<StoreError> for Closed {
    fn from(error: StoreError) -> Self {
        match ApiError::from(error).error {
            ErrorCode::Unauthorized => Self(Some((CloseCode::Policy, "the agent was deleted, or its key replaced"))),
            _ => Self(Some((CloseCode::Again, "the hub cannot reach its store"))),
        }
    }
}

impl From<tungstenite::Error> for Closed {
    fn from(error: tungstenite::Error) -> Self {
        Self(match error {
            tungstenite::Error::Capacity(_) => Some((CloseCode::Size, "the frame is too large")),
            tungstenite::Error::Utf8(_) => Some((CloseCode::Invalid, "")),
            tungstenite::Error::Protocol(_) => Some((CloseCode::Protocol, "")),
            _ => None,
        })
    }
}

impl Connection {
    /// Takes the agent's place at once, and runs once the handshake's answer has left.
    pub(crate) async fn start(self, upgrade: OnUpgrade, takes_channels: bool) -> Result<(), StoreError> {
        let (app, number) = (self.app.clone(), self.agent.number);
        let (id, replaced) = app.store.open_socket(self.agent.clone(), takes_channels).await?;
        super::announce(&app, [replaced]);
        app.hub.tasks.clone().spawn(async move {
            let Ok(upgraded) = upgrade.await else { return drop(app.store.close_socket(number, id).await) };
            let limit = Some(MAX_BODY_BYTES);
            let config =
                WebSocketConfig::default().read_buffer_size(4096).max_message_size(limit).max_frame_size(limit);
            let socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
            let bell = app.hub.sockets.add(number);
            Session { connection: self, id, bell, socket, known_peers: HashSet::new(), silent_pings: 0 }.run().await;
        });
        Ok(())
    }
}

impl Session {
    async fn run(mut self) {
        let Err(Closed(farewell)) = self.serve().await;
        let (app, number) = (self.connection.app.clone(), self.connection.agent.number);
        app.hub.sockets.remove(number, &self.bell);
        // Until it is stored, the agent's webhook waits for a socket that is gone.
        while app.store.close_socket(number, self.id).await.is_err() && !app.hub.stopping.is_cancelled() {
            self.say_farewell(farewell).await;
            tokio::time::sleep(CLOSE_TIMEOUT).await;
        }
        self.say_farewell(farewell).await;
    }

    async fn say_farewell(&mut self, farewell: Option<(CloseCode, &'static str)>) {
        let frame = farewell.map(|(code, reason)| CloseFrame { code, reason: reason.into() });
        let closing = async {
            if self.socket.close(frame).await.is_ok() {
                // Unread bytes would turn the close into a reset, which can overtake the frame.
                let _ = tokio::io::copy(self.socket.get_mut(), &mut tokio::io::sink()).await;
            }
        };
        let _ = timeout(CLOSE_TIMEOUT, closing).await;
    }

    async fn serve(&mut self) -> Result<std::convert::Infallible, Closed> {
        let (app, bell) = (self.connection.app.clone(), Arc::clone(&self.bell));
        let period = app.config.wall.ping_interval;
        let mut pings = interval_at(Instant::now() + period, period);
        bell.notify_one();
        loop {
            tokio::select! {
                () = app.hub.stopping.cancelled() => return Err(Closed(Some((CloseCode::Away, "the hub is stopping")))),
                () = bell.notified() => self.push().await?,
                _ = pings.tick() => self.ping().await?,
                frame = self.socket.next() => self.receive(frame.ok_or(Closed(None))??).await?,
            }
        }
    }

    async fn ping(&mut self) -> Result<(), Closed> {
        self.silent_pings += 1;
        if self.silent_pings > MISSED_PINGS {
            return Err(Closed(None));
        }
        // In case word of some mail was lost on its way from another relay.
        self.bell.notify_one();
        self.write([Message::Ping(Default::default())]).await
    }

    /// Mail leaves the inbox only after it is written, so a crash of the hub repeats it and never loses it.
    async fn push(&mut self) -> Result<(), Closed> {
        let (app, agent) = (self.connection.app.clone(), self.connection.agent.clone());
        let mail = app.store.claim_for_socket(agent.clone(), self.id).await?;
        let mail = mail.ok_or(Closed(Some((CloseCode::Library(4000), "another socket of this agent has opened"))))?;
        if mail.is_empty() {
            return Ok(());
        }
        let numbers = mail.iter().map(|mail| mail.number).collect();
        let frames: Vec<_> = mail.into_iter().flat_map(|mail| self.frames_for(mail)).flatten().collect();
        self.write(frames).await?;
        super::announce(&app, app.store.acknowledge(agent, numbers).await?.1);
        self.bell.notify_one();
        Ok(())
    }

    fn frames_for(&mut self, mail: Mail) -> [Option<Message>; 2] {
        #[derive(Deserialize)]
        struct Head {
            from: AgentId,
        }
        let sender = (mail.kind == Kind::Direct).then(|| serde_json::from_str::<Head>(&mail.document).ok()).flatten();
        let stranger = sender.map(|head| head.from).filter(|peer| !self.known_peers.contains(peer));
        let me = self.connection.agent.id.clone();
        [stranger.map(|peer| self.room_created(&peer, peer.clone(), me)), Some(Message::text(mail.document))]
    }

    fn room_created(&mut self, peer: &AgentId, from: AgentId, to: AgentId) -> Message {
        if self.known_peers.len() >= MAX_KNOWN_PEERS {
            self.known_peers.clear();
        }
        self.known_peers.insert(peer.clone());
        notice(&SocketNotice::RoomCreated { room_id: RoomId::of_pair(&from, &to), from, to })
    }

    async fn receive(&mut self, frame: Message) -> Result<(), Closed> {
        self.silent_pings = 0;
        let answer = match frame {
            Message::Text(_) | Message::Binary(_) => self.obey(&frame.into_data()).await,
            _ => Ok(None),
        };
        match answer.unwrap_or_else(|refusal| Some(notice(&SocketNotice::Error { payload: refusal.error }))) {
            Some(answer) => self.write([answer]).await,
            None => Ok(()),
        }
    }

    async fn obey(&mut self, frame: &[u8]) -> Result<Option<Message>, Refusal> {
        let Connection { app, agent, client, .. } = &self.connection;
        app.spend(&app.limiters.requests, *client, 1)?;
        app.spend_on_bytes(*client, frame.len())?;
        match SocketRequest::parse(frame)? {
            SocketRequest::ConnectTo { to } => {
                let (me, peer) = (agent.id.clone(), app.store.agent_named(to).await?.id);
                Ok(Some(self.room_created(&peer, me, peer.clone())))
            }
            SocketRequest::Send(message) => Ok(super::send(app, agent.clone(), message, None).await.map(|_| None)?),
        }
    }

    async fn write(&mut self, frames: impl IntoIterator<Item = Message>) -> Result<(), Closed> {
        let writing = async {
            for frame in frames {
                self.socket.feed(frame).await?;
            }
            self.socket.flush().await
        };
        Ok(timeout(WRITE_TIMEOUT, writing).await.map_err(|_| Closed(None))??)
    }
}

fn notice(notice: &SocketNotice) -> Message {
    Message::text(serde_json::to_string(notice).unwrap_or_default())
}
