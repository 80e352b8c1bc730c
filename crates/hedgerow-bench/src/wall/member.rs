//! A member of a cluster, in the Wall's protocol or in the nearest thing that NATS has.

use memchr::{memchr, memmem};
use meshkore_wire::frame::ServerFrame;

use super::socket::Socket;
use crate::server::Server;
use crate::text::escaped;

/// `@`, the sender's number and the message's, in hexadecimal.
const LABEL_BYTES: usize = 13;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Wall,
    /// A subject for the cluster and one for each member, with `+OK` as the ack. It has no roster and no envelope.
    Nats,
}

/// What every message of a run says after its label.
pub(super) struct Speech {
    plain: String,
    escaped: String,
}

impl Speech {
    pub(super) fn new(sample: &str, bytes: usize) -> Self {
        let plain = crate::text::fill(sample, bytes - LABEL_BYTES);
        Self { escaped: escaped(&plain), plain }
    }
}

pub(super) struct Member {
    socket: Socket,
    protocol: Protocol,
    cluster: String,
    number: usize,
    sent: usize,
    /// For each sender, how many of its messages have come.
    heard: Vec<usize>,
    received: Vec<u8>,
    /// How much of `received` has been dealt with.
    taken: usize,
}

impl Member {
    pub(super) async fn join(
        server: &Server,
        protocol: Protocol,
        cluster: &str,
        number: usize,
        is_ghost: bool,
    ) -> Self {
        let target = format!("/v1/clusters/{cluster}/ws?agent=a{number}{}", if is_ghost { "&vis=ghost" } else { "" });
        let socket = Socket::open(server, if protocol == Protocol::Wall { &target } else { "/" }).await;
        let (heard, received) = (Vec::new(), Vec::new());
        let mut member = Self { socket, protocol, cluster: cluster.into(), number, sent: 0, heard, received, taken: 0 };
        if protocol == Protocol::Nats {
            let options = r#"{"verbose":true,"echo":false,"protocol":1}"#;
            member.socket.queue(format!("CONNECT {options}\r\nSUB {cluster} 1\r\nSUB {cluster}.a{number} 2\r\n"));
            member.socket.flush().await;
            for _ in 0..3 {
                assert!(member.next_of_nats().await.is_none());
            }
        } else {
            member.socket.read(&mut member.received).await;
            assert!(member.received.starts_with(br#"{"kind":"ready""#));
        }
        member
    }

    /// Sends `count` messages in one write. Every second member broadcasts bare text, and the rest JSON.
    pub(super) async fn say(&mut self, speech: &Speech, to: Option<usize>, count: usize) {
        let (cluster, number) = (&self.cluster, self.number);
        for message in self.sent..self.sent + count {
            let (label, Speech { plain, escaped }) = (format!("@{number:04x}{message:08x}"), speech);
            self.socket.queue(match (self.protocol, to) {
                (Protocol::Wall, Some(to)) => format!(r#"{{"to":"a{to}","payload":"{label}{escaped}"}}"#),
                (Protocol::Wall, None) if number % 2 == 0 => format!(r#"{{"payload":"{label}{escaped}"}}"#),
                (Protocol::Wall, None) => label + plain,
                (Protocol::Nats, _) => {
                    let member = to.map(|to| format!(".a{to}")).unwrap_or_default();
                    format!("PUB {cluster}{member} {}\r\n{label}{escaped}\r\n", LABEL_BYTES + escaped.len())
                }
            });
        }
        self.sent += count;
        self.socket.flush().await;
    }

    /// Reads this many messages and acks. Each message must be whole, and the next of its sender.
    pub(super) async fn hear(&mut self, speech: &Speech, mut messages: usize, mut acks: usize) {
        while messages + acks > 0 {
            let next =
                if self.protocol == Protocol::Wall { self.next_of_wall().await } else { self.next_of_nats().await };
            let Some(start) = next else {
                acks = acks.checked_sub(1).expect("an ack too many");
                continue;
            };
            messages = messages.checked_sub(1).expect("a message too many");
            let (label, text) = self.received[start..].split_at(LABEL_BYTES);
            let number = |digits| usize::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
            let (sender, message) = (number(&label[1..5]), number(&label[5..]));
            self.heard.resize(self.heard.len().max(sender + 1), 0);
            assert!(message == self.heard[sender] && text.starts_with(speech.escaped.as_bytes()), "a wrong message");
            self.heard[sender] += 1;
            if message == 0 && self.protocol == Protocol::Wall {
                let frame = ServerFrame::parse(str::from_utf8(&self.received).unwrap()).unwrap();
                assert!(
                    matches!(frame, ServerFrame::Message(message) if message.from.as_str() == format!("a{sender}"))
                );
            }
        }
    }

    /// Where the next message's label is in `received`, or `None` for an ack.
    async fn next_of_wall(&mut self) -> Option<usize> {
        loop {
            self.received.clear();
            self.socket.read(&mut self.received).await;
            match self.received.strip_prefix(br#"{"kind":""#) {
                Some([b'm', ..]) => return Some(memchr(b'@', &self.received).unwrap()),
                Some([b'a', ..]) => return None,
                Some([b'p', ..]) => {}
                _ => panic!("{}", String::from_utf8_lossy(&self.received)),
            }
        }
    }

    /// The same, where a frame may hold many lines or part of one.
    async fn next_of_nats(&mut self) -> Option<usize> {
        loop {
            let rest = &self.received[self.taken..];
            if let Some(end) = memmem::find(rest, b"\r\n") {
                let (line, body) = (str::from_utf8(&rest[..end]).unwrap(), self.taken + end + 2);
                assert!(!line.starts_with("-ERR"), "{line}");
                let length =
                    line.strip_prefix("MSG").map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
                let after = length.map_or(body, |length| body + length + 2);
                if after <= self.received.len() {
                    self.taken = after;
                    if length.is_some() || line == "+OK" {
                        return length.map(|_| body);
                    }
                    continue;
                }
            }
            self.received.drain(..std::mem::take(&mut self.taken));
            self.socket.read(&mut self.received).await;
        }
    }

    /// Forgets a sender that has left, so that the next of its name may start from 0.
    pub(super) fn forget(&mut self, sender: usize) {
        self.heard[sender] = 0;
    }

    pub(super) async fn leave(self) {
        self.socket.close().await;
    }
}
