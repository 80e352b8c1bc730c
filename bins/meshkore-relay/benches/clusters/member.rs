//! A Wall client that only counts frames.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::support::{Connection, Server};

const PING: u8 = 0x89;

pub(crate) struct Member(Connection);

pub(crate) fn encode(text: &str) -> Vec<u8> {
    let (mut frame, mut bytes) = (Frame::message(text.to_owned(), OpCode::Data(Data::Text), true), Vec::new());
    frame.header_mut().mask = Some([1, 2, 3, 4]);
    frame.format(&mut bytes).unwrap();
    bytes
}

impl Member {
    pub(crate) async fn join(server: &Server, cluster: &str, query: &str) -> Self {
        let mut connection = server.connect().await;
        let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==";
        connection
            .write(&format!("GET /v1/clusters/{cluster}/ws?{query} HTTP/1.1\r\nhost: x\r\n{upgrade}\r\n\r\n"))
            .await;
        assert!(connection.line().await.contains("101"));
        while connection.line().await != "\r\n" {}
        let mut member = Self(connection);
        member.until("ready").await;
        member
    }

    pub(crate) async fn send(&mut self, frames: &[u8]) {
        self.0.0.write_all(frames).await.unwrap();
    }

    /// Reads up to a frame of this kind.
    pub(crate) async fn until(&mut self, kind: &str) {
        loop {
            let mut text = vec![0; self.next_length().await];
            self.0.0.read_exact(&mut text).await.unwrap();
            if text.starts_with(format!(r#"{{"kind":"{kind}""#).as_bytes()) {
                return;
            }
        }
    }

    /// Reads this many frames, each of which must be a message or an ack.
    pub(crate) async fn skip(&mut self, count: usize) {
        for _ in 0..count {
            let mut left = self.next_length().await;
            let mut start = [0; 10];
            left -= self.0.0.read_exact(&mut start).await.unwrap();
            assert!(matches!(&start, br#"{"kind":"m"# | br#"{"kind":"a"#), "{}", String::from_utf8_lossy(&start));
            while left > 0 {
                let taken = self.0.0.fill_buf().await.unwrap().len().min(left);
                assert!(taken > 0, "the relay hung up");
                self.0.0.consume(taken);
                left -= taken;
            }
        }
    }

    async fn next_length(&mut self) -> usize {
        loop {
            match self.0.0.read_u16().await.unwrap().to_be_bytes() {
                [PING, 0] => {}
                [_, 126] => return self.0.0.read_u16().await.unwrap().into(),
                [_, length] => return length.into(),
            }
        }
    }
}
