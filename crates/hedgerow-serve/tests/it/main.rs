//! The listener over real sockets.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail it too")]

mod outbound;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::routing::get;
use hedgerow_serve::{ConnectionLimits, Listener, TrustedProxies};
use hyper_util::rt::TokioIo;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(30);

fn bind() -> (Listener, SocketAddr) {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = listener.local_addr();
    (listener, address)
}

/// Upgrades every request and reads it to its end, or for `/flood` writes without end. Reports how each ended,
/// once its socket is dropped.
fn upgrading_server(
    limits: ConnectionLimits,
    proxies: TrustedProxies,
) -> (SocketAddr, mpsc::UnboundedReceiver<io::Result<u64>>) {
    let (ended, endings) = mpsc::unbounded_channel();
    let router = Router::new().fallback(async move |request: Request| {
        tokio::spawn(async move {
            let flood = request.uri() == "/flood";
            let mut socket = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
            let end = if flood {
                io::copy(&mut io::repeat(0), &mut socket).await
            } else {
                io::copy(&mut socket, &mut io::sink()).await
            };
            drop(socket);
            let _ = ended.send(end);
        });
        StatusCode::SWITCHING_PROTOCOLS
    });
    let (listener, address) = bind();
    tokio::spawn(listener.serve(router, limits, proxies, std::future::pending()));
    (address, endings)
}

/// The status, or `None` if the connection was closed without one.
async fn upgrade(address: SocketAddr, path: &str, header: &str) -> (Option<u16>, TcpStream) {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nconnection: upgrade\r\nupgrade: test\r\n{header}\r\n");
    let _ = stream.write_all(request.as_bytes()).await;
    let mut line = [0; 12];
    let read = timeout(PATIENCE, stream.read_exact(&mut line)).await.unwrap();
    (read.ok().map(|_| str::from_utf8(&line[9..]).unwrap().parse().unwrap()), stream)
}

#[tokio::test]
async fn an_upgraded_socket_counts_until_it_closes() {
    for (total, per_address) in [(1, None), (9, Some(1))] {
        let mut limits = ConnectionLimits::default();
        (limits.total, limits.per_address) = (total, per_address);
        let (address, mut endings) = upgrading_server(limits, TrustedProxies::default());
        let first = upgrade(address, "/", "").await;
        assert_eq!(first.0, Some(101));
        assert_eq!(upgrade(address, "/", "x-forwarded-for: 192.0.2.1\r\n").await.0, None);
        drop(first);
        let _ = timeout(PATIENCE, endings.recv()).await.unwrap();
        assert_eq!(upgrade(address, "/", "").await.0, Some(101));
    }
}

#[tokio::test]
async fn a_proxys_connections_count_against_its_clients() {
    let mut limits = ConnectionLimits::default();
    limits.per_address = Some(1);
    let (address, _endings) = upgrading_server(limits, ["127.0.0.1".parse().unwrap()].into_iter().collect());
    let mut open = Vec::new();
    for (client, status) in [(1, 101), (2, 101), (1, 429)] {
        let (answered, stream) = upgrade(address, "/", &format!("x-forwarded-for: 192.0.2.{client}\r\n")).await;
        assert_eq!(answered, Some(status));
        open.push(stream);
    }
}

#[tokio::test]
async fn writing_to_a_client_that_stopped_reading_fails() {
    let mut limits = ConnectionLimits::default();
    limits.write_timeout = Duration::from_millis(50);
    let (address, mut endings) = upgrading_server(limits, TrustedProxies::default());
    let _stalled = upgrade(address, "/flood", "").await;
    let end = timeout(PATIENCE, endings.recv()).await.unwrap().unwrap();
    assert_eq!(end.unwrap_err().kind(), io::ErrorKind::TimedOut);
}

#[tokio::test]
async fn oversized_headers_are_refused() {
    let (address, _endings) = upgrading_server(ConnectionLimits::default(), TrustedProxies::default());
    assert_eq!(upgrade(address, "/", &format!("x: {}\r\n", "y".repeat(33_000))).await.0, Some(431));
}

#[tokio::test]
async fn a_stop_closes_idle_connections_and_finishes_busy_ones() {
    let (stop, finish) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let signals = (stop.clone(), finish.clone());
    let slow = async move || {
        signals.0.notify_one();
        signals.1.notified().await;
        "finished"
    };
    let (listener, address) = bind();
    let router = Router::new().route("/", get(slow));
    let serving = tokio::spawn(listener.serve(
        router,
        ConnectionLimits::default(),
        TrustedProxies::default(),
        stop.notified_owned(),
    ));

    let mut idle = TcpStream::connect(address).await.unwrap();
    let mut busy = TcpStream::connect(address).await.unwrap();
    busy.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    let mut answer = String::new();
    assert_eq!(timeout(PATIENCE, idle.read_to_string(&mut answer)).await.unwrap().unwrap(), 0);
    finish.notify_one();
    timeout(PATIENCE, busy.read_to_string(&mut answer)).await.unwrap().unwrap();
    assert!(answer.ends_with("finished"), "{answer}");
    timeout(PATIENCE, serving).await.unwrap().unwrap();
}

#[tokio::test]
async fn an_address_sends_only_so_many_large_bodies_at_once() {
    let mut limits = ConnectionLimits::default();
    limits.header_timeout = Duration::from_millis(500);
    let (reading, mut begun) = mpsc::unbounded_channel();
    let router = Router::new().fallback(async move |request: Request| {
        reading.send(()).unwrap();
        let _ = hedgerow_serve::read_body(request.into_body(), usize::MAX, PATIENCE).await;
    });
    let (listener, address) = bind();
    let proxies = std::iter::once("127.0.0.1".parse().unwrap()).collect();
    tokio::spawn(listener.serve(router, limits, proxies, std::future::pending()));

    let mut unfinished = Vec::new();
    for _ in 0..4 {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(b"POST / HTTP/1.1\r\ncontent-length: 8388608\r\n\r\n").await.unwrap();
        timeout(PATIENCE, begun.recv()).await.unwrap();
        unfinished.push(stream);
    }
    let chunked = "transfer-encoding: chunked\r\n\r\n0\r\n";
    assert_eq!(upgrade(address, "/", chunked).await.0, Some(429));
    assert_eq!(upgrade(address, "/", "content-length: 2\r\n\r\n").await.0, Some(200));
    assert_eq!(upgrade(address, "/", &format!("x-forwarded-for: 192.0.2.1\r\n{chunked}")).await.0, Some(200));
    unfinished.pop();
    assert_eq!(upgrade(address, "/", chunked).await.0, Some(200));
}
