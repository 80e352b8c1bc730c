//! The corners of RFC 6455, with frames written by hand.

use futures_util::StreamExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tungstenite::Message;

use crate::support::{Socket, TestRelay, soon};

const CONTINUE: u8 = 0x0;
const TEXT: u8 = 0x1;
const BINARY: u8 = 0x2;
const CLOSE: u8 = 0x8;
const PING: u8 = 0x9;
const FINAL: u8 = 0x80;

pub(crate) fn frame(first_byte: u8, body: &[u8]) -> Vec<u8> {
    const MASK: [u8; 4] = [0x37, 0xfa, 0x21, 0x3d];
    let mut frame = vec![first_byte];
    match body.len() {
        short @ ..126 => frame.push(0x80 | short as u8),
        medium @ ..65_536 => frame.extend([&[0x80 | 126][..], &(medium as u16).to_be_bytes()].concat()),
        long => frame.extend([&[0x80 | 127][..], &(long as u64).to_be_bytes()].concat()),
    }
    frame.extend(MASK);
    frame.extend(body.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    frame
}

pub(crate) fn text(body: &str) -> Vec<u8> {
    frame(FINAL | TEXT, body.as_bytes())
}

pub(crate) async fn write(socket: &mut Socket, bytes: &[u8]) {
    socket.0.get_mut().write_all(bytes).await.unwrap();
}

/// Reads up to the close frame, and checks that the relay then hangs up.
pub(crate) async fn close_code(socket: &mut Socket) -> Option<u16> {
    loop {
        if let Message::Close(close) = soon(socket.0.next()).await.expect("no close frame").unwrap() {
            assert!(!matches!(soon(socket.0.next()).await, Some(Ok(_))), "a frame after the close");
            return close.map(|close| close.code.into());
        }
    }
}

#[tokio::test]
async fn fragments_join_across_a_character_and_around_a_ping() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({})).await;
    let (mut bob, mut ann) = (cluster.join("bob").await, cluster.join("ann").await);

    let (head, tail) = "a 🌳 b".as_bytes().split_at(4);
    write(&mut ann, &[frame(TEXT, head), frame(CONTINUE, b""), frame(FINAL | PING, b"there?")].concat()).await;
    assert_eq!(soon(ann.0.next()).await.unwrap().unwrap(), Message::Pong(b"there?"[..].into()));
    for byte in frame(FINAL | CONTINUE, tail) {
        write(&mut ann, &[byte]).await;
    }
    assert_eq!(bob.expect("message").await["payload"], "a 🌳 b");
    assert_eq!(ann.expect("ack").await["delivered"], 1);
}

#[tokio::test]
async fn a_violation_closes_with_its_code_after_what_came_before() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({})).await;
    let mut bob = cluster.join("bob").await;
    let half = vec![b'x'; 600_000];
    for (name, bytes, code) in [
        ("unmasked", vec![FINAL | TEXT, 2, b'h', b'i'], 1002),
        ("reserved bit", frame(FINAL | 0x40 | TEXT, b"hi"), 1002),
        ("reserved opcode", frame(FINAL | 0x3, b"hi"), 1002),
        ("continuation of nothing", frame(FINAL | CONTINUE, b"hi"), 1002),
        ("text inside text", [frame(TEXT, b"a"), text("b")].concat(), 1002),
        ("fragmented ping", frame(PING, b""), 1002),
        ("long ping", frame(FINAL | PING, &[0; 126]), 1002),
        ("half a close code", frame(FINAL | CLOSE, &[3]), 1002),
        ("invalid UTF-8", frame(FINAL | TEXT, b"\xc3\x28"), 1007),
        ("UTF-8 cut short", [frame(TEXT, b"\xf0\x9f"), frame(FINAL | CONTINUE, b"\x8c")].concat(), 1007),
        ("announced as huge", [&[FINAL | TEXT, 0xff][..], &(1_u64 << 62).to_be_bytes(), &[0; 4]].concat(), 1009),
        ("huge in fragments", [frame(TEXT, &half), frame(CONTINUE, &half), frame(CONTINUE, &half)].concat(), 1009),
    ] {
        let mut ann = cluster.join("ann").await;
        write(&mut ann, &[text(name), bytes, text("too late")].concat()).await;
        ann.expect("ack").await;
        assert_eq!(close_code(&mut ann).await, Some(code), "{name}");
        assert_eq!(bob.expect("message").await["payload"], name);
    }
}

#[tokio::test]
async fn a_close_is_answered_in_kind() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({})).await;
    for (sent, answer) in [(Some(1000), Some(1000)), (Some(4321), Some(4321)), (Some(1005), Some(1002)), (None, None)] {
        let mut ann = cluster.join("ann").await;
        let body: Vec<u8> = sent.into_iter().flat_map(u16::to_be_bytes).collect();
        write(&mut ann, &frame(FINAL | CLOSE, &body)).await;
        assert_eq!(close_code(&mut ann).await, answer);
    }
}

#[tokio::test]
async fn a_refused_frame_leaves_the_socket_open() {
    let relay = TestRelay::start().await;
    let mut ann = relay.http.create(json!({})).await.join("ann").await;
    let refused = [
        (frame(FINAL | BINARY, b"\xff"), "bad_frame"),
        (frame(FINAL | TEXT, &vec![b'x'; 1 << 20]), "frame_too_large"),
        ([frame(TEXT, &[b'x'; 40_000]), frame(FINAL | CONTINUE, &[b'x'; 40_000])].concat(), "frame_too_large"),
        (text(&format!(r#"{{"payload":{}{}}}"#, "[".repeat(30_000), "]".repeat(30_000))), "bad_json"),
    ];
    for (bytes, error) in refused {
        write(&mut ann, &bytes).await;
        assert_eq!(ann.expect("error").await["error"], error);
    }
    write(&mut ann, &frame(FINAL | BINARY, b"fine")).await;
    ann.expect("ack").await;
}

#[tokio::test]
async fn a_frame_sent_with_the_handshake_counts() {
    let relay = TestRelay::start().await;
    let cluster = relay.http.create(json!({})).await;
    let mut bob = cluster.join("bob").await;
    let handshake = format!(
        "GET /v1/clusters/{}/ws?token={}&agent=ann HTTP/1.1\r\nhost: relay\r\nconnection: upgrade\r\n\
         upgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
        cluster.id, cluster.token
    );
    relay.http.raw(&[handshake.as_bytes(), &text("eager"), &frame(FINAL | CLOSE, b"")].concat()).await;
    assert_eq!(bob.expect("message").await["payload"], "eager");
}
