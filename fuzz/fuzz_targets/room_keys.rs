//! No `room.keys`, and no plaintext inside one, makes its reader panic.
#![no_main]

use meadow_client::content::{Addressed, Envelope, Payload};
use meadow_client::{AgentId, RoomId};

/// A normal Olm message that parses: version, ratchet key, index, ciphertext and MAC.
const OLM: &str = "AwogAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQACIBAAAAAAAAAAAA";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (room, from, to) = (RoomId::from_bytes(&[0; 32]), AgentId::from_bytes(&[1; 32]), AgentId::from_bytes(&[2; 32]));
    let content =
        |kind: &str, entry: &str| format!(r#"{{"alg":"olm.v1","kind":"{kind}","to":[{{"agent":"{to}",{entry}}}]}}"#);
    let _ = Envelope::read(text, to);
    for olm_type in [0, 1] {
        let _ = Envelope::read(&content("share", &format!(r#""type":{olm_type},"body":"{text}""#)), to);
    }
    // The fuzzer cannot guess ids, so it is also given the start of a payload that has them right.
    let ids = format!(r#""room":"{room}","sender":"{from}","requester":"{from}","recipient":"{to}","owner":"{to}""#);
    for (kind, rest) in [
        ("share", format!(r#""t":"meadow.room_key","form":"session","key":"{text}""#)),
        ("share", format!(r#""t":"meadow.room_key",{text}"#)),
        ("request", format!(r#""t":"meadow.key_request","sessions":[{{"session":"s","from":0}}{text}]"#)),
    ] {
        let envelope = Envelope::read(&content(kind, &format!(r#""type":1,"body":"{OLM}""#)), to).unwrap();
        for plaintext in [text, &format!("{{{ids},{rest}}}")] {
            match envelope.open(plaintext.as_bytes(), Addressed { room, from, to }) {
                Ok(Payload::Request(wanted)) => assert!((1..=50).contains(&wanted.len())),
                Ok(Payload::Share(_)) => panic!("accepted a share whose envelope names no session"),
                Err(_) => {}
            }
        }
    }
});
