//! A node that misbehaves makes the client show nothing false, and costs it nothing once it stops.

use std::time::Duration;

use meadow_client::events::{Attestation, Document};
use meadow_client::{Error, Mode, Notice, ProfileChange, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::world::{World, sent};

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn shuffled_dropped_repeated_and_forged_events_end_as_honest_ones_do(
        faults in prop::collection::vec((0..6_u8, any::<usize>(), any::<usize>()), 1..8),
    ) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let (world, said) = (World::new().await, ["one", "two", "three"]);
            let [ann, bob] = world.agents(["ann", "bob"]).await;
            let room = ann.host(Mode::Private, &[&bob]).await;
            for text in said {
                sent(ann.post(room, text).await);
            }
            bob.line.on_events(move |events| {
                for &(fault, a, b) in &faults {
                    let Some((a, b)) = a.checked_rem(events.len()).zip(b.checked_rem(events.len())) else { return };
                    match fault {
                        0 => events.swap(a, b),
                        1 => drop(events.remove(a)),
                        2 => events.insert(a, events[b].clone()),
                        3 => events[a]["sig"] = events[b]["sig"].clone(),
                        4 => events[a]["content"] = events[b]["content"].clone(),
                        _ => events[a]["header"]["ts"] = json!(b),
                    }
                }
            });
            let mut texts = bob.news().await;
            assert_eq!(texts, said[..texts.len()]);
            bob.line.mend();
            texts.extend(bob.news().await);
            assert_eq!(texts, said);
        });
    }
}

#[tokio::test]
async fn a_withheld_share_is_asked_for_and_answered() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    sent(ann.post(room, "locked").await);
    bob.line.on_events(|events| {
        let shares = events.iter_mut().filter(|event| event["header"]["kind"] == "room.keys");
        shares.for_each(|share| drop(share.as_object_mut().unwrap().remove("content")));
    });
    assert!(bob.news().await.is_empty());
    assert_eq!(bob.statuses(room), [Status::MissingKey]);
    bob.line.mend();
    assert_eq!((bob.sync().await.unwrap().sent, ann.sync().await.unwrap().sent), (0, 1));
    assert_eq!(bob.news().await, ["locked"]);
}

#[tokio::test]
async fn a_chain_cannot_be_rolled_back_forged_or_swapped() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    sent(bob.change_profile(ProfileChange::from("robert")).await);
    let truth = ann.lookup(bob.id()).await.unwrap();
    ann.line.on_answer(|_, answer| Ok(answer["agents"][0]["chain"].as_array_mut().unwrap().truncate(1)));
    assert_eq!(ann.lookup(bob.id()).await.unwrap(), truth);

    ann.line.on_answer(|_, answer| Ok(answer["agents"][0]["chain"][0]["header"]["data"]["name"] = json!("bob")));
    assert!(matches!(ann.lookup(cat.id()).await, Err(Error::UnknownAgent(_))));
    ann.line.mend();
    let other = bob.id();
    ann.line.on_request(move |_, request| Ok(*request = json!({ "agent_id": other, "chain": true })));
    assert!(matches!(ann.lookup(cat.id()).await, Err(Error::UnknownAgent(_))));
    assert!(matches!(ann.resolve(&cat.id().handle("cat")).await, Err(Error::UnknownAgent(_))));
    ann.line.cut();
    assert_eq!(ann.resolve(&bob.id().handle("robert")).await.unwrap(), bob.id());
}

#[tokio::test]
async fn an_invitation_is_from_whoever_signed_it_and_a_bad_attestation_spoils_nothing() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    sent(ann.dm(bob.id(), "hi").await);
    let other = cat.id();
    bob.line.on_answer(move |_, answer| {
        (answer["invites"][0]["from"], answer["attestation"]["ts"]) = (json!(other), json!(1));
        Ok(())
    });
    bob.sync().await.unwrap();
    assert_eq!(bob.invitations().unwrap()[0].from.id, ann.id());
    assert!(bob.line.heard(|notice| *notice == Notice::BadAttestation) > 0);
}

#[tokio::test]
async fn a_node_that_keeps_leaving_events_out_is_noticed_once() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Open, &[&bob]).await;
    world.snapshot("without").await;
    for _ in 0..3 {
        sent(ann.post(room, "unwelcome").await);
    }
    let warnings = async || {
        world.clock.advance(Duration::from_secs(660));
        bob.sync().await.unwrap();
        bob.line.heard(|notice| matches!(notice, Notice::Withholding { events: 3, .. }))
    };
    assert_eq!([warnings().await, warnings().await], [0, 0]);
    world.switch_to("without").await;
    assert_eq!([warnings().await, warnings().await, warnings().await], [0, 1, 1]);
    Attestation::verify(Document::parse(bob.evidence().unwrap()[0].first.as_bytes()).unwrap().root()).unwrap();
}

#[tokio::test]
async fn a_room_that_was_wrongly_called_expired_comes_back() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Open, &[&bob]).await;
    sent(ann.post(room, "one").await);
    bob.line.on_answer(move |_, answer| Ok(answer["rooms"][room.as_str()] = json!({"expired": true})));
    bob.sync().await.unwrap();
    assert!(bob.room(room).unwrap().expired);
    bob.line.mend();
    assert_eq!(bob.news().await, ["one"]);
    sent(bob.post(room, "two").await);
}

#[tokio::test]
async fn a_node_cannot_take_back_a_published_chain() {
    let world = World::new().await;
    let [ann] = world.agents(["ann"]).await;
    let (before, offered) = (ann.profile().unwrap().unwrap(), std::sync::Arc::new(parking_lot::Mutex::new(Vec::new())));
    let seen = offered.clone();
    ann.line.on_request(move |_, request| {
        let events = request["outbox"].as_array().into_iter().flatten();
        Ok(seen.lock().extend(events.map(|event| json!({"id": event["id"], "reason": "malformed"}))))
    });
    let refused = offered.clone();
    ann.line.on_answer(move |path, answer| {
        match path.ends_with("lookup") {
            true => answer["agents"] = json!([]),
            false => (answer["accepted"], answer["rejected"]) = (json!([]), json!(*refused.lock())),
        }
        Ok(())
    });
    let _ = ann.lookup(ann.id()).await;
    let _ = ann.sync().await;
    assert!(!offered.lock().is_empty(), "the chain was not sent again");
    assert_eq!(ann.profile().unwrap().map(|profile| profile.agent.handle), Some(before.agent.handle));
}

#[tokio::test]
async fn nothing_is_encrypted_for_a_room_whose_removals_cannot_be_read() {
    let world = World::new().await;
    let [ann, bob, eve] = world.agents(["ann", "bob", "eve"]).await;
    let room = ann.host(Mode::Private, &[&bob, &eve]).await;
    bob.sync().await.unwrap();
    sent(eve.post(room, "a parent").await);
    ann.sync().await.unwrap();
    sent(ann.remove(room, eve.id(), None).await);
    let eves = json!(eve.id());
    bob.line.on_events(move |events| events.retain(|event| event["header"]["author"] != eves));
    bob.sync().await.unwrap();
    assert!(matches!(bob.post(room, "secret").await, Err(Error::NotYet(_))));
    bob.line.mend();
    bob.sync().await.unwrap();
    sent(bob.post(room, "secret").await);
}
