//! Any bytes as a frame in either direction. What a relay accepts, it relays
//! as one well-formed frame that cannot forge its envelope.
#![no_main]

use meshkore_wire::frame::{Inbound, Origin, ServerFrame, Stamp};
use meshkore_wire::hashtag::hashtags;
use serde_json::Value;
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = ServerFrame::parse(text);
        // The crate's own scanner and serde_json must agree on what is JSON.
        let frame = format!(r#"{{"payload":{text}}}"#);
        let refused = Inbound::parse(&frame).is_err_and(|error| error.detail.contains("not valid JSON"));
        assert_eq!(refused, serde_json::from_str::<&RawValue>(&frame).is_err());
    }
    let Ok(Inbound::Submission(submission)) = Inbound::parse_binary(bytes) else { return };
    if let Some(text) = submission.tagged_text() {
        assert!(hashtags(&text).all(|tag| !tag.is_empty() && tag.is_ascii()));
    }

    let mut out = Vec::new();
    let stamp = Stamp { seq: 5, ..Stamp::default() };
    Origin::new(&"ann".parse().unwrap(), None, false).write_message(&mut out, &submission, &stamp);
    let Ok(ServerFrame::Message(message)) = ServerFrame::parse(str::from_utf8(&out).unwrap()) else {
        panic!("a recipient cannot read the message")
    };
    assert_eq!((message.from.as_str(), message.seq, message.board), ("ann", 5, None));

    if let Ok(Value::Object(sent)) = serde_json::from_slice(bytes) {
        assert_eq!(serde_json::to_value(message.to).unwrap(), *sent.get("to").unwrap_or(&Value::Null));
        let payload = sent.get("payload").cloned().unwrap_or(Value::Object(sent));
        assert_eq!(serde_json::from_str::<Value>(message.payload.get()).unwrap(), payload);
    }
});
