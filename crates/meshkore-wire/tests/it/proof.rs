use meshkore_wire::frame::{Challenge, Claim, ClientFrame, Inbound, Proof, Recipients};
use meshkore_wire::keys::SigningKey;
use meshkore_wire::wall::{Exposure, Member, Occupant, Transcript, Wall};
use meshkore_wire::{ClusterId, Did, Visibility};
use serde_json::{Value, json};

fn did(seed: u8) -> Did {
    Did::of(&SigningKey::from_seed(&[seed; 32]).verifying_key())
}

#[test]
fn a_proof_holds_for_one_relay_cluster_handle_key_and_nonce() {
    let key = SigningKey::from_seed(&std::array::from_fn(|index| index as u8));
    let (handle, own) = ("alice".parse().unwrap(), Did::of(&key.verifying_key()));
    assert_eq!(own, "did:key:z6MkehRgf7yJbgaGfYsdoAsKdBPE3dj2CYhowQdcjqSJgvVd");
    let claim = Claim { authority: "relay.example", cluster: ClusterId::COMMONS, handle: &handle, did: &own };
    let challenge = Challenge::from_entropy([0; 32]);
    let frame = r#"{"kind":"proof","sig":"ITEIvP9s6PlJaRNpDU4xudo4-0I3LWUdx1YUKH5JaJKlnXu8xpLmf_YEzIkfrDGWNiEIvCr9wlF-bm85MaLdBw"}"#;
    assert_eq!(challenge.answer(claim, &key).to_string(), frame);

    let proof: Proof = frame.parse().unwrap();
    assert!(challenge.accepts(claim, &proof) && !Challenge::from_entropy([1; 32]).accepts(claim, &proof));
    for other in [
        Claim { authority: "relay.example:8443", ..claim },
        Claim { cluster: ClusterId::from_bytes([1; 10]), ..claim },
        Claim { handle: &"Alice".parse().unwrap(), ..claim },
        Claim { did: &did(1), ..claim },
    ] {
        assert!(!challenge.accepts(other, &proof), "{other:?}");
    }
    assert!(frame.replace("proof", "other").parse::<Proof>().is_err());
}

#[test]
fn both_spellings_of_a_did_hold_the_same_key() {
    let padded: Did = "did:key:iojj3XQJ8ZX9UtstPLpdcspnCb8dlBIb83SIAbQPb1w=".parse().unwrap();
    assert!(padded.key().is_some() && padded.key() == did(1).key());
    assert_eq!("did:web:example.org".parse::<Did>().unwrap().key(), None);
}

/// Bob watches from seat 0 and a spectator from seat 1, as sockets come and go under the handle `ann`.
struct Scene(Wall, Transcript);

fn member(handle: &str, seed: u8, verified: bool, exposure: Exposure) -> Member {
    Member { handle: handle.parse().unwrap(), did: Some(did(seed)), exposure, has_token: false, verified }
}

impl Scene {
    fn new() -> Self {
        let mut scene = Self(Wall::new(Visibility::Public, 0), Transcript::default());
        scene.join(0, member("bob", 9, false, Exposure::Public));
        scene.0.join(1, Occupant::Spectator, &mut scene.1);
        scene
    }

    fn join(&mut self, seat: usize, member: Member) {
        self.0.join(seat, Occupant::Member(member), &mut self.1);
    }

    fn say(&mut self, seat: usize, frame: &str) {
        let Ok(Inbound::Submission(submission)) = Inbound::parse(frame) else { panic!("refused {frame}") };
        self.0.submit(seat, &submission, 0, &mut self.1);
    }

    fn last(&mut self, seat: usize) -> Value {
        self.1.take(seat).last().map_or(Value::Null, |frame| serde_json::from_str(frame).unwrap())
    }
}

#[test]
fn a_proof_takes_a_handle_over_and_leaving_gives_it_back() {
    let mut scene = Scene::new();
    let (impostor, ann) = (member("ann", 1, false, Exposure::Public), member("ann", 1, true, Exposure::Public));
    scene.join(2, impostor.clone());
    assert!(scene.0.admits(&ann));
    scene.join(3, ann.clone());
    let proved = json!({"kind": "presence", "agent": "ann", "did": did(1), "status": "online", "verified": true});
    assert_eq!([scene.last(0), scene.last(1), scene.last(3)["verified"].take()], [proved.clone(), proved, json!(true)]);
    let newcomers = [impostor, member("ann", 2, true, Exposure::Public), member("ann", 1, false, Exposure::Ghost), ann];
    assert_eq!(newcomers.map(|newcomer| scene.0.admits(&newcomer)), [false, false, false, true]);

    scene.0.join(4, Occupant::Monitor, &mut scene.1);
    assert_eq!(scene.last(4)["proved"], json!({"ann": did(1)}));
    scene.last(2);
    scene.say(0, r#"{"to":"ann","payload":1}"#);
    assert_eq!([scene.last(2), scene.last(3)["payload"].take()], [json!(null), json!(1)]);
    for (seat, verified) in [(2, json!(null)), (3, json!(true))] {
        scene.say(seat, "hi");
        assert_eq!(scene.last(0)["from_verified"], verified);
    }

    scene.0.leave(3, &mut scene.1);
    assert_eq!(scene.last(0), json!({"kind": "presence", "agent": "ann", "did": did(1), "status": "online"}));
}

#[test]
fn a_message_for_a_key_reaches_nobody_else() {
    let mut scene = Scene::new();
    let frame = ClientFrame::new(Some(&Recipients::One("ann".into())), "psst").unwrap();
    let frame = frame.only_for(&[("ann".parse().unwrap(), did(1))].into()).unwrap();
    for (seed, verified, delivered) in [(1, false, 0), (2, true, 0), (1, true, 1)] {
        scene.join(2, member("ann", seed, verified, Exposure::Public));
        scene.say(0, frame.as_str());
        assert_eq!(
            (scene.last(0)["delivered"].take(), scene.last(2)["kind"] == "message"),
            (json!(delivered), delivered == 1)
        );
    }
    for mangled in [r#"{"to_did":{"ann":"did:web:a"},"to":"ann"}"#, &format!(r#"{{"to_did":{{"ann":"{}"}}}}"#, did(1))]
    {
        assert!(Inbound::parse(mangled).is_err(), "{mangled}");
    }
}

#[test]
fn a_proof_unmasks_no_ghost_and_no_private_member() {
    let mut scene = Scene::new();
    scene.join(2, member("ann", 1, true, Exposure::Ghost));
    assert!(scene.0.admits(&member("ann", 2, false, Exposure::Public)));
    scene.join(3, member("cy", 2, true, Exposure::Masked("anon-1".parse().unwrap())));
    assert_eq!(scene.last(1), json!({"kind": "presence", "agent": "anon-1", "did": null, "status": "online"}));
    scene.say(3, "hi");
    assert_eq!(scene.last(1)["from_verified"], json!(null));
    scene.0.join(4, Occupant::Spectator, &mut scene.1);
    scene.0.join(5, Occupant::Monitor, &mut scene.1);
    assert_eq!([scene.last(4)["proved"].take(), scene.last(5)["proved"].take()], [json!(null), json!({"cy": did(2)})]);
}
