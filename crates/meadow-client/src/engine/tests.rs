//! The outside vectors. They bring ratchets and no signing key, so their state is put straight into the tables.

use std::collections::BTreeSet;
use std::path::Path;

use meadow_events::json::from_slice;
use meadow_events::{AgentId, EventId, Key, NodeId, RoomId};
use serde_json::{Value, json};
use vodozemac::megolm::{
    ExportedSessionKey, GroupSession, GroupSessionPickle, InboundGroupSession, InboundGroupSessionPickle,
    MegolmMessage, SessionConfig, SessionKey,
};
use vodozemac::olm::{AccountPickle, OlmMessage, SessionPickle};

use super::Tx;
use super::olm::Opened;
use super::tables::*;
use crate::content::KeysOutcome;
use crate::{InMemory, Status, Store};

const PICKLE_KEY: &[u8; 32] = &[0; 32];

#[test]
#[ignore = "needs the folder of encryption vectors in MEADOW_E2E_VECTORS"]
fn every_encryption_vector_passes() {
    let mut passed = 0;
    for file in Path::new(&std::env::var("MEADOW_E2E_VECTORS").unwrap()).read_dir().unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "json") {
            println!("{}", path.display());
            let vector: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            match text(&vector["type"]) {
                "olm" => olm(&vector),
                "megolm" => megolm(&vector),
                _ => room(&vector),
            }
            passed += 1;
        }
    }
    assert!(passed >= 15, "only {passed} vectors");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn key(base64: &Value) -> Key {
    Key::from_bytes(&vodozemac::base64_decode(text(base64)).unwrap().try_into().unwrap())
}

fn as_agent(agent: AgentId, account: &Value, test: impl FnOnce(&Tx<'_>) + Send) {
    let job = Box::new(|records: &dyn crate::Records| {
        let made = Tx::new(records, Tx::ensure_agent(records, 0)?, 0).identity()?;
        let account = Pickle::of(AccountPickle::from_encrypted(text(account), PICKLE_KEY).unwrap())?;
        let tx = Tx::new(records, agent, 0);
        tx.put(IDENTITY, &(), &Identity { agent, account, ..made }).map(|()| test(&tx))
    });
    InMemory::default().read(job).unwrap();
}

fn know(tx: &Tx<'_>, agent: AgentId, curve25519: &Value, fallback: &Value) {
    let peer = Peer { handle: None, curve25519: key(curve25519), fallback: key(fallback), checked_at: 0 };
    tx.put(PEERS, &agent, &peer).unwrap();
}

fn olm(vector: &Value) {
    let sender = AgentId::from_bytes(&[1; 32]);
    as_agent(AgentId::from_bytes(&[2; 32]), &vector["receiver_account"], |tx| {
        let own = tx.identity().unwrap().account().unwrap().curve25519_key();
        assert_eq!(own.to_base64(), text(&vector["receiver_bundle"]["curve25519"]));
        know(tx, sender, &vector["sender_curve25519"], &vector["sender_curve25519"]);
        for sent in items(&vector["messages"]) {
            let body = vodozemac::base64_decode(text(&sent["body"])).unwrap();
            let message = OlmMessage::from_parts(sent["type"].as_u64().unwrap() as usize, &body).unwrap();
            let Opened::Plaintext(plaintext) = tx.olm_decrypt(sender, &message).unwrap() else { panic!("not opened") };
            assert_eq!(*plaintext, text(&sent["plaintext"]).as_bytes());
            assert!(matches!(tx.olm_decrypt(sender, &message).unwrap(), Opened::Failed), "opened twice");
        }
    });
}

/// Its plaintexts are no message bodies, so it can check only the library and the configuration.
fn megolm(vector: &Value) {
    let config = SessionConfig::version_1();
    for (name, first) in [("exported_0", 0), ("exported_1", 1)] {
        let mut session =
            InboundGroupSession::import(&ExportedSessionKey::from_base64(text(&vector[name])).unwrap(), config);
        for sent in items(&vector["messages"]) {
            let opened = session.decrypt(&MegolmMessage::from_base64(text(&sent["body"])).unwrap()).ok();
            let index = sent["index"].as_u64().unwrap() as u32;
            let expected = (index >= first).then(|| (index, text(&sent["plaintext"]).as_bytes().to_vec()));
            assert_eq!(opened.map(|opened| (opened.message_index, opened.plaintext)), expected);
        }
    }
    let signed = InboundGroupSession::new(&SessionKey::from_base64(text(&vector["session_key"])).unwrap(), config);
    assert_eq!((&*signed.session_id(), signed.first_known_index()), (text(&vector["session_id"]), 3));
    assert!(SessionKey::from_base64(text(&vector["exported_0"])).is_err());
}

fn load_ratchets(tx: &Tx<'_>, state: &Value) {
    for (peer, sessions) in members(&state["olm"]) {
        let load = |pickle| Pickle::of(SessionPickle::from_encrypted(text(pickle), PICKLE_KEY).unwrap()).unwrap();
        let sessions = items(sessions).iter().map(|pickle| OlmSession { pickle: load(pickle), retired: false });
        tx.put(OLM, &peer.parse().unwrap(), &sessions.collect()).unwrap();
    }
    for (room, sessions) in members(&state["own"]) {
        for own in items(sessions) {
            let session = GroupSession::from(GroupSessionPickle::from_encrypted(text(&own["gs"]), PICKLE_KEY).unwrap());
            let copy = Pickle::of(InboundGroupSessionPickle::from_encrypted(text(&own["copy"]), PICKLE_KEY).unwrap());
            let post = |post: &Value| (post["index"].as_u64().unwrap() as u32, text(&post["id"]).parse().unwrap());
            let (key, posts) =
                ((room.parse().unwrap(), session.session_id()), items(&own["messages"]).iter().map(post).collect());
            tx.put(OWN_SESSIONS, &key, &OwnSession { proof: session.session_key().to_base64().into(), posts }).unwrap();
            tx.put(INBOUND, &key, &(tx.me, copy.unwrap())).unwrap();
        }
    }
}

fn room(vector: &Value) {
    as_agent(text(&vector["receiver"]["agent"]).parse().unwrap(), &vector["state"]["account"], |tx| {
        load_ratchets(tx, &vector["state"]);
        for (agent, bundle) in members(&vector["bundles"]) {
            know(tx, agent.parse().unwrap(), &bundle["curve25519"], &bundle["fallback"]);
        }
        let steps = items(&vector["steps"]);
        let id = |step: &Value| text(&step["event"]["id"]).parse::<EventId>().unwrap();
        let mut room = RoomRow::new(RoomId::from_bytes(&id(&steps[0]).to_bytes()));
        let served = from_slice(&serde_json::to_vec(&Vec::from_iter(steps.iter().map(|step| &step["event"]))).unwrap());
        assert_eq!(tx.receive(&mut room, NodeId::from_bytes(&[0; 32]), served.unwrap()).unwrap().new, steps.len());

        let entry =
            |label: &str| tx.entry(id(steps.iter().find(|step| step["label"] == label).unwrap())).unwrap().unwrap();
        for (label, expected) in members(&vector["expect"]["statuses"]) {
            assert_eq!(word(entry(label).1.reading), text(expected), "{label}");
        }
        let mut expected_requests = BTreeSet::new();
        for (label, expected) in members(&vector["expect"]["answers"]) {
            let (requester, wanted) = tx.get(TO_ANSWER, &entry(label).0).unwrap().unwrap();
            let answers = Vec::from_iter(wanted.iter().map(|wanted| tx.entitlement(&room, requester, wanted).unwrap()));
            assert_eq!(json!(answers), *expected, "{label}");
            expected_requests.insert(entry(label).0);
        }
        assert_eq!(expected_requests, tx.all(TO_ANSWER).unwrap().into_iter().map(|(place, _)| place).collect());
    });
}

fn word(reading: Reading) -> String {
    match reading {
        Reading::Shown(body, _) => format!("shown:{}", body.parts().0),
        Reading::Hidden(Status::BeforeJoining) => "missing_key".into(),
        Reading::Hidden(status) => text(&json!(status)).into(),
        Reading::Keys(KeysOutcome::Accepted) => "accepted".into(),
        Reading::Keys(KeysOutcome::Request) => "request".into(),
        Reading::Keys(KeysOutcome::NoContent) => "ignored:no_content".into(),
        Reading::Keys(KeysOutcome::NotForMe) => "ignored:not_for_me".into(),
        Reading::Keys(discarded) => format!("discarded:{discarded:?}").to_lowercase(),
        Reading::Nothing => "nothing".into(),
    }
}
