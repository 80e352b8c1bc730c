use meadow_client::content::{Addressed, Body, Envelope, KeysOutcome, Payload};
use meadow_client::events::{Document, Hash, commitment};
use meadow_client::{AgentId, RoomId};
use proptest::prelude::*;
use serde_json::{Value, json};
use vodozemac::megolm::{GroupSession, InboundGroupSession};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_survives_franking_and_only_its_own_commitment_opens_it(text in "(?s).*", k_f: [u8; 32]) {
        let body = Body::new(&text, None, None);
        let (plaintext, committed) = body.frank(&k_f).unwrap();
        prop_assert_eq!(body.parts().0, text);
        prop_assert_eq!(Body::unfrank(plaintext.as_bytes(), committed), Some((body, k_f)));
        prop_assert_eq!(Body::unfrank(plaintext.as_bytes(), Hash::of(k_f)), None);
    }
}

#[test]
fn only_a_public_body_may_have_other_fields() {
    let body = r#"{"mood":1,"text":"hi"}"#;
    let committed = commitment(&[0; 32], Document::parse(body.as_bytes()).unwrap().root()).unwrap();
    let plaintext = format!(r#"{{"body":{body},"k_f":"{}"}}"#, Hash::from_bytes(&[0; 32]));
    assert!(Body::unfrank(plaintext.as_bytes(), committed).is_none() && Body::from_public(body).is_some());
    assert!(Body::from_public(r#"{"reply_to":null,"text":"hi"}"#).is_none());
}

#[test]
fn each_field_of_a_share_and_a_request_is_checked() {
    use KeysOutcome::*;
    let found = Addressed {
        room: RoomId::from_bytes(&[1; 32]),
        from: AgentId::from_bytes(&[2; 32]),
        to: AgentId::from_bytes(&[3; 32]),
    };
    // An Olm message that parses. What it decrypts to is given below.
    let (session, body) = (GroupSession::default(), "AwogAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQACIBAAAAAAAAAAAA");
    let open = |kind: &str, payload: &Value| {
        let to = json!([{ "agent": found.to, "body": body, "type": 1 }]);
        let content = json!({ "alg": "olm.v1", "kind": kind, "session": session.session_id(), "to": to }).to_string();
        assert_eq!(Envelope::read(&content, found.from).unwrap_err(), NotForMe);
        Envelope::read(&content, found.to).unwrap().open(payload.to_string().as_bytes(), found)
    };
    let share = json!({
        "t": "meadow.room_key", "room": found.room, "sender": found.from, "recipient": found.to, "form": "export",
        "key": InboundGroupSession::from(&session).export_at_first_known_index().to_base64(),
        "proof": session.session_key().to_base64(), "session": session.session_id(),
    });
    let request = json!({
        "t": "meadow.key_request", "room": found.room, "requester": found.from, "owner": found.to,
        "sessions": [{ "session": "s", "from": 0 }],
    });
    assert!(matches!(
        (open("share", &share), open("request", &request)),
        (Ok(Payload::Share(_)), Ok(Payload::Request(_)))
    ));
    assert_eq!([open("other", &share).unwrap_err(), open("share", &json!([])).unwrap_err()], [Unsupported, Olm]);
    let of_share = [
        ("t", Type),
        ("room", Room),
        ("sender", Sender),
        ("recipient", Recipient),
        ("form", Form),
        ("key", Proof),
        ("proof", Proof),
        ("session", Session),
    ];
    let of_request = [("t", Type), ("requester", Requester), ("owner", Owner), ("sessions", Sessions)];
    for (kind, payload, fields) in [("share", &share, &of_share[..]), ("request", &request, &of_request[..])] {
        for &(field, outcome) in fields {
            let mut wrong = payload.clone();
            wrong[field] = json!("wrong");
            assert_eq!(open(kind, &wrong).unwrap_err(), outcome, "{field}");
        }
    }
}
