use meadow_events::json::{ToJson, from_slice};
use meadow_events::*;

use crate::histories::{generate, signer};

fn register(by: &Signer) -> VerifiedEvent {
    let (fields, key) = (ProfileFields { name: Some("ann".into()), ..Default::default() }, Some(by.agent().key()));
    Draft::new(Body::Register(fields, EncryptionKeys { curve25519: key, fallback: key })).sign(by, 0).unwrap()
}

#[test]
fn a_damaged_event_gets_the_first_reason_that_applies() {
    let json = generate(&[0, 9, 0, 0]).0.last().unwrap().to_json();
    let reason = |from, to| Unverified::parse(json.replace(from, to).as_bytes()).and_then(Unverified::verify).err();
    assert_eq!(reason(r#""v":2"#, r#""v":9,"v":20e-1"#), None);
    assert_eq!(reason(r#""v":2"#, r#""v":4,"x":1"#), Some(Reason::UnsupportedVersion));
    assert_eq!(reason("msg.post", "msg.shout"), Some(Reason::UnknownKind));
    assert_eq!(reason(r#""content":""#, r#""content":"x"#), Some(Reason::Malformed));
    assert_eq!(reason(r#""v":2"#, r#""v":3"#), Some(Reason::BadId));
    assert_eq!(reason(r#""sig":""#, r#""sig":"A"#), Some(Reason::BadSignature));
}

#[test]
fn a_rotation_beats_a_longer_branch_and_any_ancestor_is_found() {
    let (ann, mut store) = (signer(1), MemoryStore::default());
    let mut chain = vec![register(&ann)];
    for ts in 0..40 {
        chain.push(Draft::new(Body::Block(Vec::new())).after(chain[chain.len() - 1].id()).sign(&ann, ts).unwrap());
    }
    chain.iter().for_each(|event| drop(store.admit_agent_event(event).unwrap()));
    let long = store.head(ann.agent()).unwrap().unwrap();
    for (depth, event) in (1..).zip(&chain) {
        assert_eq!(long.ancestor_at(depth, &store).unwrap(), Some(event.id()));
    }
    let key = signer(2).agent().key();
    store.admit_agent_event(&Draft::new(Body::Rotate(key)).after(chain[0].id()).sign(&ann, 0).unwrap()).unwrap();
    let head = store.head(ann.agent()).unwrap().unwrap();
    assert_eq!(Profile::at(&head, &store).unwrap().keys.ed25519, key);
    assert!(!long.includes(&head, &store).unwrap());
}

#[test]
fn a_report_opens_only_what_was_committed_to() {
    let (events, store) = generate(&[]);
    let opening = Opening { body: r#"{"text": "buy"}"#.into(), k_f: [7; 32] };
    let sealed = commitment(&opening.k_f, Document::parse(opening.body.as_bytes()).unwrap().root()).unwrap();
    let draft = Draft::post_with("ciphertext", Some(sealed), Vec::new());
    let post = draft
        .in_room(store.room(events[0].room().unwrap()).unwrap(), signer(1).agent(), &store)
        .unwrap()
        .sign(&signer(1), 1)
        .unwrap();
    let report = |opening| Report::new(&post, ReportReason::Spam, None, opening);
    assert_eq!(report(Some(&opening)).unwrap().body(), Some(r#"{"text":"buy"}"#));
    assert_eq!(report(None), Err(Reason::Malformed));
    assert_eq!(report(Some(&Opening { k_f: [8; 32], ..opening.clone() })), Err(Reason::BadOpening));
}

#[test]
fn an_attestation_verifies_until_it_is_changed() {
    let events = generate(&[]).0;
    let rooms = vec![(events[0].room().unwrap(), events.iter().map(|event| event.id()).collect())];
    let node = NodeId::from_bytes(&signer(9).agent().to_bytes());
    let signed = Attestation::sign(node, signer(1).agent(), 5, rooms, |bytes| signer(9).key().sign(bytes));
    assert_eq!(from_slice::<Attestation>(signed.as_json().as_bytes()).unwrap().rooms(), signed.rooms());
    assert!(from_slice::<Attestation>(signed.as_json().replace(r#""ts":5"#, r#""ts":6"#).as_bytes()).is_err());
}
