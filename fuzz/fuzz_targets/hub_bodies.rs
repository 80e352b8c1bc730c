//! Any bytes as each of the hub's bodies, frames and headers. A refusal is the client's fault, and what is accepted
//! means the same when it is written and read again.
#![no_main]

use meshkore_wire::JsonObject;
use meshkore_wire::hub::*;

macro_rules! check {
    ($bytes:expr, $($body:ty),+) => {$(
        match parse_body::<$body>($bytes) {
            Ok(body) => assert_eq!(parse_body(&serde_json::to_vec(&body).unwrap()), Ok(body)),
            Err(refusal) => assert!(matches!(refusal.error.status(), 400 | 413) && !refusal.detail.is_empty()),
        }
    )+};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The second form has the required fields, which gets the fuzzer into the free-form ones.
    let completed = [br#"{"agent_id":"ann","to":"bob","payload":"#, bytes, br#","agent_card":"#, bytes, b"}"].concat();
    for bytes in [bytes, &completed] {
        check!(bytes, Register, ProfileChange, SendMessage, Acknowledge, CreateInvite, Search, Feedback, JsonObject);
        let _ = SocketRequest::parse(bytes);
    }
    if let Ok(register) = parse_body::<Register>(&completed) {
        let profile = register.profile();
        Filters::default().admit(&Offer::of(&profile), || true);
        let record = serde_json::to_string(&Record::new(register.agent_id, profile.clone(), None, 0, true)).unwrap();
        assert_eq!(serde_json::from_str::<Record>(&record).unwrap().agent_card, profile.agent_card);
    }
    if let Ok(SendMessage { payload, .. }) = parse_body(&completed) {
        let id = MessageId::from_entropy([1; 12]);
        assert_eq!(Envelope::stamped(&payload, &id).unwrap().get("_message_id"), Some(id));
    }
    if let Ok(signature) = String::from_utf8_lossy(bytes).parse::<RequestSignature>() {
        assert_eq!(signature.to_string().parse(), Ok(signature));
    }
});
