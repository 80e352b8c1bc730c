//! A WebSocket client that reads frames straight from its buffer.

use tokio::io::AsyncReadExt;
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use crate::connection::Connection;
use crate::server::Server;

const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==";
const CLOSE: u8 = 0x88;
const PING: u8 = 0x89;

pub(super) struct Socket {
    connection: Connection,
    unsent: Vec<u8>,
}

impl Socket {
    pub(super) async fn open(server: &Server, target: &str) -> Self {
        let mut connection = server.connect().await;
        connection.write(format!("GET {target} HTTP/1.1\r\nhost: x\r\n{UPGRADE}\r\n\r\n")).await;
        let status = connection.line().await;
        assert!(status.contains("101"), "{status}");
        while connection.line().await != "\r\n" {}
        Self { connection, unsent: Vec::new() }
    }

    pub(super) fn queue(&mut self, text: String) {
        self.queue_frame(Frame::message(text, OpCode::Data(Data::Text), true));
    }

    fn queue_frame(&mut self, mut frame: Frame) {
        frame.header_mut().mask = Some([1, 2, 3, 4]);
        frame.format(&mut self.unsent).unwrap();
    }

    pub(super) async fn flush(&mut self) {
        self.connection.write(std::mem::take(&mut self.unsent)).await;
    }

    /// Appends the data of the next frame to `into`.
    pub(super) async fn read(&mut self, into: &mut Vec<u8>) {
        loop {
            let (start, kind) = (into.len(), self.read_any(into).await);
            assert!(kind != CLOSE, "the server closed the socket");
            if kind != PING {
                return;
            }
            into.truncate(start);
        }
    }

    async fn read_any(&mut self, into: &mut Vec<u8>) -> u8 {
        let stream = &mut self.connection.0;
        let [kind, length] = stream.read_u16().await.unwrap().to_be_bytes();
        let length = match length {
            126 => stream.read_u16().await.unwrap().into(),
            127 => stream.read_u64().await.unwrap() as usize,
            short => short.into(),
        };
        self.connection.read(length, into).await;
        kind
    }

    pub(super) async fn close(mut self) {
        self.queue_frame(Frame::close(None));
        self.flush().await;
        while self.read_any(&mut Vec::new()).await != CLOSE {}
    }
}
