use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use meshkore_client::{Client, Cluster, Error, Event, Events, JoinOptions, Wall};
use meshkore_wire::{ClusterId, ErrorCode, JoinToken, frame::ClientFrame};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

use crate::{handle, next, soon};

const TOKEN: &str = "ck_not-for-any-log";
const ACK: &str = r#"{"kind":"ack","to":null,"delivered":1}"#;

type Socket = WebSocketStream<TcpStream>;

/// A relay that does only what a test tells it to.
struct Mock {
    listener: TcpListener,
    cluster: Cluster,
}

impl Mock {
    async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap()).unwrap();
        Self { listener, cluster: client.cluster(ClusterId::COMMONS).with_token(TOKEN.parse::<JoinToken>().unwrap()) }
    }

    async fn admit(&self, online: &str) -> Socket {
        let mut socket = tokio_tungstenite::accept_async(soon(self.listener.accept()).await.unwrap().0).await.unwrap();
        say(&mut socket, &format!(r#"{{"kind":"ready","you":"ann","online":["{online}"]}}"#)).await;
        socket
    }

    /// Answers one request with `head`, which may have headers after the status.
    async fn answer(&self, head: &str, body: &str) {
        let mut stream = BufReader::new(soon(self.listener.accept()).await.unwrap().0);
        while stream.read_line(&mut String::new()).await.unwrap() > 2 {}
        let answer = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(answer.as_bytes()).await.unwrap();
    }

    async fn join(&self, tune: impl FnOnce(JoinOptions) -> JoinOptions) -> (Wall, Events, Socket) {
        let options = JoinOptions::new(handle("ann")).backoff(Duration::from_millis(1), Duration::from_millis(4));
        let (joined, socket) = tokio::join!(self.cluster.join(tune(options)), self.admit("bob"));
        let (wall, events) = joined.unwrap();
        (wall, events, socket)
    }
}

async fn say(socket: &mut Socket, frame: &str) {
    socket.send(Message::text(frame)).await.unwrap();
}

async fn hear(socket: &mut Socket) -> String {
    soon(socket.next()).await.unwrap().unwrap().to_string()
}

#[tokio::test]
async fn it_rides_out_an_outage_and_sends_nothing_twice() {
    let mock = Mock::new().await;
    let (wall, mut events, mut socket) = mock.join(|options| options).await;
    let unanswered = wall.submit(ClientFrame::new(None, "first").unwrap()).await.unwrap();
    hear(&mut socket).await;
    drop(socket);
    assert_eq!(unanswered.await, Err(Error::Unacknowledged));
    next!(events, Disconnected);
    assert_eq!((wall.broadcast("second").await, wall.roster()), (Err(Error::Offline), vec![]));

    for status in ["502 Bad Gateway", "404 Not Found", "429 Too Many Requests"] {
        mock.answer(status, "<html>").await;
    }
    let mut socket = mock.admit("carol").await;
    next!(events, Connected);
    assert_eq!(wall.roster(), [handle("carol")]);
    let _ack = wall.submit(ClientFrame::new(None, "third").unwrap()).await.unwrap();
    assert_eq!(hear(&mut socket).await, r#"{"payload":"third"}"#);

    drop(socket);
    mock.answer("401 Unauthorized", "").await;
    assert_eq!(next!(events, Ended).code(), Some(ErrorCode::Unauthorized));
}

#[tokio::test]
async fn a_silent_relay_is_noticed() {
    let mock = Mock::new().await;
    let (_wall, mut events, _unread) = mock.join(|options| options.keepalive(Duration::from_millis(5))).await;
    assert_eq!(next!(events, Disconnected), Error::Network("the relay stopped answering".into()));
}

#[tokio::test]
async fn a_relay_that_pongs_and_never_acks_is_given_up() {
    let mock = Mock::new().await;
    let (wall, _events, socket) = mock.join(|options| options.keepalive(Duration::from_millis(50))).await;
    tokio::spawn(socket.for_each(async |_| ()));
    assert_eq!(soon(wall.broadcast("hi")).await, Err(Error::Unacknowledged));
}

#[tokio::test]
async fn unread_events_are_bounded_and_counted_and_acks_still_come() {
    let mock = Mock::new().await;
    let (wall, mut events, mut socket) = mock.join(|options| options.event_buffer_bytes(2000)).await;
    let ack = wall.submit(ClientFrame::new(None, "hi").unwrap()).await.unwrap();
    hear(&mut socket).await;
    for _ in 0..100 {
        say(&mut socket, r#"{"kind":"message","from":"bob","to":null,"payload":"flood"}"#).await;
    }
    for frame in [r#"{"kind":"novelty"}"#, "not json", ACK, r#"{"kind":"closed","reason":"bye"}"#] {
        say(&mut socket, frame).await;
    }
    assert_eq!(soon(ack).await.unwrap().delivered, 1);
    assert_eq!(soon(wall.wait_for(&[handle("nobody")])).await, Err(Error::Closed("bye".into())));

    let events: Vec<_> = events.by_ref().collect().await;
    let [Event::Connected(_), kept @ .., Event::Missed(missed), Event::Ended(_)] = events.as_slice() else {
        panic!("{events:?}")
    };
    assert!((1..20).contains(&kept.len()));
    assert_eq!(kept.len() as u64 + missed, 101);
}

#[tokio::test]
async fn a_malformed_ack_never_shifts_the_later_ones() {
    let mock = Mock::new().await;
    let (wall, _events, mut socket) = mock.join(|options| options).await;
    let ack = wall.submit(ClientFrame::new(None, "hi").unwrap()).await.unwrap();
    hear(&mut socket).await;
    socket.feed(Message::text(r#"{"kind":"ack","delivered":"many"}"#)).await.unwrap();
    say(&mut socket, ACK).await;
    assert_eq!(soon(ack).await, Err(Error::Unacknowledged));
}

#[tokio::test]
async fn an_oversized_frame_is_refused_by_its_header() {
    let mock = Mock::new().await;
    let (_wall, mut events, mut socket) = mock.join(|options| options).await;
    socket.get_mut().write_all(&[&[0x81, 127][..], &(9u64 << 20).to_be_bytes()].concat()).await.unwrap();
    assert!(next!(events, Disconnected).to_string().contains("too long"));
}

#[tokio::test]
async fn no_error_holds_the_token_and_no_redirect_is_followed() {
    let mock = Mock::new().await;
    let mut errors = Vec::new();
    let echo = format!(r#"{{"error":"bad_request","detail":"what is {TOKEN}?"}}"#);
    for (head, body) in
        [("400 Bad Request", &*echo), ("302 Found\r\nlocation: /elsewhere", ""), ("200 OK", &echo), ("junk", "")]
    {
        errors.push(tokio::join!(mock.cluster.join(handle("ann")), mock.answer(head, body)).0.unwrap_err());
        errors.push(tokio::join!(mock.cluster.card(), mock.answer(head, body)).0.unwrap_err());
    }
    assert_eq!(errors[3], Error::Protocol("it answered HTTP 302 Found".into()));
    let shown = format!("{errors:?} {:?}", mock.cluster);
    assert!(!shown.contains(TOKEN), "{shown}");
}

#[tokio::test]
async fn a_call_has_a_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap()).unwrap();
    let error = soon(client.with_timeout(Duration::from_millis(5)).catalog()).await.unwrap_err();
    assert!(error.to_string().starts_with("no answer from"), "{error}");
}
