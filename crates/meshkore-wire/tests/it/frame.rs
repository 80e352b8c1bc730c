use meshkore_wire::ErrorCode;
use meshkore_wire::frame::{ClientFrame, Inbound, Origin, Recipients, ServerFrame, Stamp};
use meshkore_wire::limits::{MAX_FRAME_BYTES, MAX_JSON_DEPTH};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The addressees and the payload's JSON text, as a recipient finds them.
fn relay(frame: &str) -> Result<(Option<Recipients>, String), ErrorCode> {
    let Inbound::Submission(submission) = Inbound::parse(frame).map_err(|error| error.error)? else {
        panic!("taken for a ping: {frame}")
    };
    let mut out = Vec::new();
    Origin::new(&"a\"nn".parse().unwrap(), None, false).write_message(&mut out, &submission, &Stamp::default());
    match ServerFrame::parse(str::from_utf8(&out).unwrap()).unwrap() {
        ServerFrame::Message(message) => Ok((message.to, message.payload.get().to_owned())),
        other => panic!("not a message: {other:?}"),
    }
}

#[test]
fn payloads_arrive_byte_for_byte() {
    for payload in
        ["null", "1.10", "123456789012345678901234567890", "1e400", r#""\ud83d""#, r#"{ "b":1, "a":"\u00e9", "b":2 }"#]
    {
        assert_eq!(relay(&format!(r#"{{"from":"eve","payload": {payload} }}"#)), Ok((None, payload.to_owned())));
    }
}

#[test]
fn other_frames_are_broadcast_whole() {
    for (frame, payload) in [
        (r#"{"kind":"message","\ud83d":1}"#, r#"{"kind":"message","\ud83d":1}"#),
        (r#" "quoted" "#, r#""quoted""#),
        (r#""a" and "b""#, r#""\"a\" and \"b\"""#),
        ("42", r#""42""#),
        ("[1]", r#""[1]""#),
        (" ", r#"" ""#),
        ("{é\n", r#""{é\n""#),
        ("{\"raw\nkey\":1}", r#""{\"raw\nkey\":1}""#),
    ] {
        assert_eq!(relay(frame), Ok((None, payload.to_owned())));
    }
}

#[test]
fn a_direct_message_stays_direct_however_it_is_spelled() {
    for frame in [
        r#"{"payload":1,"to":"bob"}"#,
        r#"{"t\u006f":"b\u006fb","payload":1}"#,
        r#"{"to":null,"to":"bob","payload":1}"#,
        "\u{feff}{\r\n  \"to\": \"bob\",\r\n  \"payload\": 1\r\n}\r\n",
        r#"{"to":"bob","text":"no payload"}"#,
    ] {
        assert_eq!(relay(frame).unwrap().0, Some(Recipients::One("bob".into())), "{frame}");
    }
}

#[test]
fn bad_frames_name_their_fault() {
    let nested = |depth| format!(r#"{{"payload":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let many = |count| format!(r#"{{"to":[{}],"payload":1}}"#, vec![r#""a""#; count].join(","));
    for fine in [
        nested(MAX_JSON_DEPTH),
        many(64),
        "x".repeat(MAX_FRAME_BYTES),
        format!(r#"{{"text":"\"{}"}}"#, "[".repeat(500)),
    ] {
        assert!(relay(&fine).is_ok());
    }
    for (frame, error) in [
        ("", ErrorCode::EmptyFrame),
        (&"x".repeat(MAX_FRAME_BYTES + 1), ErrorCode::FrameTooLarge),
        (r#" { "to":"bob","payload":"x"} trailing"#, ErrorCode::BadJson),
        (r#"{"payload":'x'}"#, ErrorCode::BadJson),
        (&nested(MAX_JSON_DEPTH + 1), ErrorCode::BadJson),
        (&many(0), ErrorCode::BadTo),
        (&many(65), ErrorCode::BadTo),
        (r#"{"to":"","payload":1}"#, ErrorCode::BadTo),
        (r#"{"to":["a",1],"payload":1}"#, ErrorCode::BadTo),
        (r#"{"to":false}"#, ErrorCode::BadTo),
    ] {
        assert_eq!(relay(frame), Err(error), "{frame:.80}");
    }
    assert_eq!(Inbound::parse_binary(b"\xff").unwrap_err().error, ErrorCode::BadFrame);
    assert_eq!(Inbound::parse_binary(b"ping"), Ok(Inbound::Ping));
}

#[test]
fn a_client_reads_frames_with_more_or_less_than_ours_send() {
    let ready = r#"{"you":"a","online":["b"],"new":[],"you_did":"not a did","kind":"ready"}"#;
    assert!(
        matches!(ServerFrame::parse(ready), Ok(ServerFrame::Ready(r)) if r.online.len() == 1 && r.you_did.is_none())
    );
    let error = r#"{"kind":"error","detail":"no"}"#;
    assert!(
        matches!(ServerFrame::parse(error), Ok(ServerFrame::Error(e)) if e.error == ErrorCode::Unknown && e.detail == "no")
    );
    let message = r#"{"kind":"message","from":"b","to":null,"ts":1,"board":null,"ref":null,"payload":null}"#;
    assert!(matches!(ServerFrame::parse(message), Ok(ServerFrame::Message(m)) if m.payload.get() == "null"));
    assert!(matches!(ServerFrame::parse(r#"{"kind":"novel"}"#), Ok(ServerFrame::Other)));
    assert!(ServerFrame::parse(r#"{"kind":"presence"}"#).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_arrives_as_it_was_typed(text in "x(?s:.|[\"\\\\\n\u{0}-\u{1f}]){0,100}", to in prop::option::of(".{1,9}")) {
        let json = serde_json::to_string(&text).unwrap();
        prop_assert_eq!(relay(&text), Ok((None, json.clone())));
        let to = to.map(Recipients::One);
        prop_assert_eq!(relay(ClientFrame::new(to.as_ref(), &text).unwrap().as_str()), Ok((to, json)));
    }
}
