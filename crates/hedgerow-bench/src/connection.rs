//! A TCP and HTTP client that costs next to nothing, since it shares a small machine with what it measures.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::server::Server;

pub(crate) struct Connection(pub(crate) BufReader<TcpStream>);

impl Connection {
    pub(crate) async fn to(address: &str) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::with_capacity(32 << 10, stream))
    }

    pub(crate) async fn many(server: &Server, count: usize) -> Vec<Self> {
        join_all((0..count).map(|_| server.connect())).await
    }

    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    pub(crate) async fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.0.read_line(&mut line).await.unwrap() > 0, "the server hung up");
        line
    }

    /// Appends this many bytes to `into`.
    pub(crate) async fn read(&mut self, bytes: usize, into: &mut Vec<u8>) {
        let start = into.len();
        into.resize(start + bytes, 0);
        self.0.read_exact(&mut into[start..]).await.unwrap();
    }

    /// The body of a successful answer. `line` is a method and a target, and each of `headers` ends its line.
    pub(crate) async fn http(&mut self, line: &str, headers: &str, body: &str) -> String {
        let host = self.0.get_ref().peer_addr().unwrap();
        self.write(format!("{line} HTTP/1.1\r\nhost: {host}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()))
            .await;
        let (status, mut answer, mut length) = (self.line().await, Vec::new(), None);
        while let Some((name, value)) = self.line().await.split_once(": ") {
            if name == "content-length" {
                length = value.trim().parse().ok();
            }
        }
        if let Some(length) = length {
            self.read(length, &mut answer).await;
        }
        while length.is_none() {
            let chunk = usize::from_str_radix(self.line().await.trim(), 16).unwrap();
            self.read(chunk, &mut answer).await;
            self.line().await;
            length = (chunk == 0).then_some(0);
        }
        let answer = String::from_utf8(answer).unwrap();
        assert!(status.starts_with("HTTP/1.1 20"), "{line}: {status}{answer}");
        answer
    }

    pub(crate) async fn json(&mut self, line: &str, headers: &str, body: &Value) -> Value {
        serde_json::from_str(&self.http(line, headers, &body.to_string()).await).unwrap()
    }
}

/// The header that presents `token`.
pub(crate) fn bearer(token: &Value) -> String {
    format!("authorization: Bearer {}\r\n", token.as_str().unwrap())
}

/// Repeats `once` on each connection for a time. Returns how many were done a second, and the server's CPU µs for each.
pub(crate) async fn saturate(
    server: &Server,
    connections: &mut [Connection],
    time: Duration,
    once: impl AsyncFn(&mut Connection),
) -> [f64; 2] {
    let (start, cpu) = (Instant::now(), server.cpu());
    let repeat = async |connection: &mut Connection| {
        let mut count = 0.0;
        while start.elapsed() < time {
            once(connection).await;
            count += 1.0;
        }
        count
    };
    let count: f64 = join_all(connections.iter_mut().map(repeat)).await.into_iter().sum();
    [count / start.elapsed().as_secs_f64(), (server.cpu() - cpu) * 1e6 / count]
}
