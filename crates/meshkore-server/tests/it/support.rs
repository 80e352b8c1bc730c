//! A relay on a free port with a data folder and a clock of its own, and plain clients for it.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use meshkore_server::{Config, FleetSettings, Listener, ManualClock, Operator, Relay};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};

/// Where every test's clock starts.
pub(crate) const START: u64 = 1_800_000_000;

/// Fails a test that would otherwise hang.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("it did not happen")
}

/// With `HEDGEROW_TEST_POSTGRES` (a URL without a database) and `HEDGEROW_TEST_NATS`, every test runs on those.
async fn fleet_for_this_run() -> Option<FleetSettings> {
    static DATABASES: AtomicUsize = AtomicUsize::new(0);
    let server = std::env::var("HEDGEROW_TEST_POSTGRES").ok()?;
    let (client, driver) = tokio_postgres::connect(&format!("{server}/postgres"), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    let name = format!("relay_{}_{}", std::process::id(), DATABASES.fetch_add(1, Ordering::Relaxed));
    client.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    let nats = std::env::var("HEDGEROW_TEST_NATS").unwrap();
    Some(FleetSettings { database: format!("{server}/{name}").parse().unwrap(), nats: nats.parse().unwrap() })
}

pub(crate) struct TestRelay {
    pub(crate) http: Http,
    pub(crate) clock: ManualClock,
    metrics: Http,
    _metrics: tokio::task::JoinSet<()>,
    config: Config,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
    pub(crate) data: TempDir,
}

impl TestRelay {
    /// With no rate limits.
    pub(crate) async fn start() -> Self {
        Self::start_with(|config| *config = config.clone().without_rate_limits()).await
    }

    /// With the default limits, as `adjust` leaves them.
    pub(crate) async fn start_with(adjust: impl FnOnce(&mut Config)) -> Self {
        let data = TempDir::new().unwrap();
        let clock = ManualClock::at_unix_secs(START);
        let mut config = Config::new(data.path());
        config.clock = clock.clock();
        config.fleet = fleet_for_this_run().await;
        adjust(&mut config);
        Self::launch(config, clock, data).await
    }

    /// Stops cleanly, and starts again on the same data and another port.
    pub(crate) async fn restart(self) -> Self {
        drop((self.stop, self._metrics));
        soon(self.serving).await.unwrap();
        Self::launch(self.config, self.clock, self.data).await
    }

    async fn launch(config: Config, clock: ManualClock, data: TempDir) -> Self {
        let relay = Relay::open(config.clone()).await.unwrap();
        let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let http = Http { address: listener.local_addr(), prefix: "" };
        let (stop, stopped) = oneshot::channel();
        let (metrics_listener, mut _metrics) =
            (Listener::bind(([127, 0, 0, 1], 0).into()).unwrap(), tokio::task::JoinSet::new());
        let metrics = Http { address: metrics_listener.local_addr(), prefix: "" };
        let never = std::future::pending();
        _metrics.spawn(metrics_listener.serve(relay.metrics_router(), Default::default(), Default::default(), never));
        let serving = tokio::spawn(relay.serve(listener, async { drop(stopped.await) }));
        Self { http, clock, metrics, _metrics, config, stop, serving, data }
    }

    pub(crate) async fn metrics(&self) -> String {
        self.metrics.send("GET /metrics", &[], "").await.body
    }

    /// Another relay of the same fleet.
    pub(crate) async fn twin(&self) -> Self {
        assert!(self.config.fleet.is_some(), "set HEDGEROW_TEST_POSTGRES and HEDGEROW_TEST_NATS");
        Self::launch(self.config.clone(), self.clock.clone(), TempDir::new().unwrap()).await
    }

    /// One that shares the database, and that the others cannot hear.
    pub(crate) async fn twin_on_another_nats(&self) -> Self {
        let mut config = self.config.clone();
        config.fleet.as_mut().unwrap().nats = std::env::var("HEDGEROW_TEST_OTHER_NATS").unwrap().parse().unwrap();
        Self::launch(config, self.clock.clone(), TempDir::new().unwrap()).await
    }

    pub(crate) async fn operator(&self) -> Operator {
        match &self.config.fleet {
            Some(fleet) => Operator::connect(&fleet.database).await.unwrap(),
            None => Operator::open(self.data.path()).unwrap(),
        }
    }
}

/// Makes each request on a connection of its own.
#[derive(Clone, Copy)]
pub(crate) struct Http {
    pub(crate) address: SocketAddr,
    /// What comes before `/v1/clusters`.
    pub(crate) prefix: &'static str,
}

impl Http {
    /// Sends these bytes and reads until the relay closes the connection.
    pub(crate) async fn raw(&self, request: &[u8]) -> Vec<u8> {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(request).await.unwrap();
        let mut answer = Vec::new();
        // A refusal that leaves part of the request unread ends in a reset.
        let _ = soon(stream.read_to_end(&mut answer)).await;
        answer
    }

    /// `line` is a method and a target. HTTP/1.0 keeps the answer free of chunks.
    pub(crate) async fn send(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
        let request = format!(
            "{line} HTTP/1.0\r\nhost: {}\r\ncontent-length: {}\r\n{headers}\r\n{body}",
            self.address,
            body.len()
        );
        Answer::parse(self.raw(request.as_bytes()).await)
    }

    /// `tail` follows `/v1/clusters`. A `null` body is sent as none.
    pub(crate) async fn call(&self, method: &str, tail: &str, token: Option<&str>, body: Value) -> Answer {
        let header = token.map(|token| format!("x-cluster-token: {token}"));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(&format!("{method} {}/v1/clusters{tail}", self.prefix), header.as_deref().as_slice(), &body).await
    }

    pub(crate) async fn get(&self, tail: &str) -> Answer {
        self.call("GET", tail, None, Value::Null).await
    }

    pub(crate) async fn create(&self, body: Value) -> Cluster {
        let created = self.call("POST", "", None, body).await.json(201);
        let text = |key: &str| created[key].as_str().unwrap().to_owned();
        Cluster { http: *self, id: text("cluster_id"), token: text("token"), admin_token: text("admin_token"), created }
    }

    /// A public cluster with the board `market`.
    pub(crate) async fn market(&self) -> (Cluster, Board) {
        let cluster = self.create(json!({"visibility": "public"})).await;
        cluster.admin("PATCH", "", json!({"boards_enabled": true})).await.json(200);
        let board = cluster.board(json!({"slug": "market"})).await;
        (cluster, board)
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: String,
}

impl Answer {
    pub(crate) fn parse(bytes: Vec<u8>) -> Self {
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("no answer");
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn refused(&self, status: u16, code: &str) {
        assert_eq!(self.json(status)["error"], code, "{}", self.body);
    }
}

#[derive(Clone)]
pub(crate) struct Cluster {
    pub(crate) http: Http,
    pub(crate) id: String,
    pub(crate) token: String,
    pub(crate) admin_token: String,
    /// The whole answer to its creation.
    pub(crate) created: Value,
}

impl Cluster {
    pub(crate) async fn admin(&self, method: &str, tail: &str, body: Value) -> Answer {
        self.http.call(method, &format!("/{}{tail}", self.id), Some(&self.admin_token), body).await
    }

    pub(crate) async fn member(&self, method: &str, tail: &str, body: Value) -> Answer {
        self.http.call(method, &format!("/{}{tail}", self.id), Some(&self.token), body).await
    }

    pub(crate) async fn board(&self, body: Value) -> Board {
        let board = self.admin("POST", "/boards", body).await.json(201);
        Board { cluster: self.clone(), path: format!("/boards/{}", board["id"].as_str().unwrap()) }
    }

    /// Opens a socket with this query, or returns the status that refused it.
    pub(crate) async fn dial(&self, query: &str) -> Result<Socket, u16> {
        let Http { address, prefix } = self.http;
        let url = format!("ws://{address}{prefix}/v1/clusters/{}/ws?{query}", self.id);
        match soon(client_async(url, TcpStream::connect(address).await.unwrap())).await {
            Err(tokio_tungstenite::tungstenite::Error::Http(refusal)) => Err(refusal.status().as_u16()),
            other => Ok(Socket(other.unwrap().0)),
        }
    }

    /// Opens a socket with this query, and reads its `ready`.
    pub(crate) async fn connect(&self, query: &str) -> Socket {
        let mut socket = self.dial(query).await.unwrap();
        socket.expect("ready").await;
        socket
    }

    pub(crate) async fn join(&self, agent: &str) -> Socket {
        self.connect(&format!("token={}&agent={agent}", self.token)).await
    }
}

#[derive(Clone)]
pub(crate) struct Board {
    pub(crate) cluster: Cluster,
    /// From `/boards` on.
    pub(crate) path: String,
}

impl Board {
    pub(crate) async fn call(&self, method: &str, tail: &str, body: Value) -> Answer {
        self.cluster.member(method, &format!("{}{tail}", self.path), body).await
    }

    pub(crate) async fn try_post(&self, body: Value) -> Answer {
        self.call("POST", "/posts?agent=ann", body).await
    }

    /// Posts as `ann`, and returns the post's id.
    pub(crate) async fn post(&self, body: Value) -> String {
        self.try_post(body).await.json(201)["id"].as_str().unwrap().into()
    }

    pub(crate) async fn titles(&self, query: &str) -> Vec<String> {
        let list = self.call("GET", &format!("/posts?{query}"), Value::Null).await.json(200);
        let posts = list["posts"].as_array().unwrap();
        assert_eq!(list["count"], posts.len());
        posts.iter().map(|post| post["title"].as_str().unwrap().into()).collect()
    }
}

pub(crate) struct Socket(pub(crate) WebSocketStream<TcpStream>);

impl Socket {
    pub(crate) async fn say(&mut self, text: &str) {
        self.0.send(Message::text(text)).await.unwrap();
    }

    /// The next JSON frame that is not presence, or `None` once the socket has closed.
    pub(crate) async fn next(&mut self) -> Option<Value> {
        soon(async {
            loop {
                if let Message::Text(text) = self.0.next().await?.ok()? {
                    let frame: Value = serde_json::from_str(&text).unwrap();
                    if frame["kind"] != "presence" {
                        return Some(frame);
                    }
                }
            }
        })
        .await
    }

    pub(crate) async fn expect(&mut self, kind: &str) -> Value {
        let frame = self.next().await.expect("the socket closed");
        assert_eq!(frame["kind"], kind, "{frame}");
        frame
    }

    /// Waits for the close, and fails if any traffic comes first.
    pub(crate) async fn expect_close(&mut self) {
        while let Some(frame) = self.next().await {
            assert!(frame["kind"] == "closed" || frame["kind"] == "error", "{frame}");
        }
    }
}
