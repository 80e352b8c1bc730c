use std::collections::HashSet;

use meadow_events::json::ToJson;
use meadow_events::*;
use meadow_server::{Origin, Outcome};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::histories::{generate, shuffled, signer};
use crate::support::{Rig, read};

async fn reloads_agree_with_the_model(script: &[u8]) {
    let (events, model) = generate(script);
    let (mut rig, order, mut mirror) = (Rig::empty(|_| {}).await, shuffled(&events, script), MemoryStore::default());
    for part in order.chunks(1 + usize::from(script[0] % 12)) {
        let expected: Vec<_> =
            part.iter().map(|event| Outcome::Stored(mirror.admit(event).unwrap().verdict().unwrap())).collect();
        assert_eq!(rig.feed(part).await, expected);
        rig = rig.restart().await;
    }
    let room = model.room(rig.room).unwrap();
    for who in 0..4 {
        let answer: api::SyncAnswer =
            rig.call(who, api::path::SYNC, &api::SyncRequest::<VerifiedEvent>::default()).await;
        let membership = room.state(&model).membership(signer(who).agent()).unwrap();
        let attested = answer.attestation.unwrap().rooms().get(&rig.room).cloned();
        assert_eq!(attested, (membership == Some(Membership::Join)).then(|| room.heads().take(20).collect()));
        assert_eq!(
            answer.invites.first().map(|invite| invite.members),
            (membership == Some(Membership::Invite)).then_some(room.members())
        );
    }
    // A reader gets exactly what is not behind the heads that it names.
    for picks in script.chunks(3).take(8) {
        let heads: Vec<_> = picks.iter().map(|&pick| events[usize::from(pick) % events.len()].id()).collect();
        let mut known = HashSet::<_>::from_iter(heads.clone());
        for event in events.iter().rev() {
            known.extend(if known.contains(&event.id()) { event.parents() } else { &[] });
        }
        let expected: Vec<_> = order.iter().map(|event| event.id()).filter(|id| !known.contains(id)).collect();
        assert_eq!(read(&rig.sync(9, &[], &heads).await), expected);
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn any_order_with_reloads_at_any_point_gives_the_same_room(script in prop::collection::vec(any::<u8>(), 40..200)) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(reloads_agree_with_the_model(&script));
    }
}

#[tokio::test]
async fn a_failed_write_leaves_nothing_in_memory() {
    let mut rig = Rig::new(|_| {}).await;
    let before = rig.heads();
    let events = [rig.write(3, Draft::member(signer(3).agent(), Membership::Join)), rig.write(3, Draft::post("hello"))];
    let database = hedgerow_store::rusqlite::Connection::open(rig.folder().join("meadow.db")).unwrap();
    database
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON contents BEGIN SELECT RAISE(ABORT, 'disk full'); END")
        .unwrap();
    assert!(
        rig.node.intake(Origin::Peer(rig.node.id()), events.iter().cloned().map(Into::into).collect()).await.is_err()
    );
    database.execute_batch("DROP TRIGGER full").unwrap();

    assert_eq!(rig.sync(3, &events[1..], &before).await.pending[0].missing, [events[0].id()]);
    assert_eq!(read(&rig.sync(3, &events, &before).await), events.map(|event| event.id()));
}

#[tokio::test]
#[ignore = "needs about a minute in a debug build"]
async fn a_room_100_000_events_deep_goes_on_after_a_restart() {
    let mut rig = Rig::new(|_| {}).await;
    let (first, author) = (rig.write(0, Draft::post("first")), signer(0));
    let mut batch = vec![first.clone()];
    for _ in 0..100 {
        for _ in 0..1000 {
            let draft = Draft::post("").citing(rig.room, vec![batch[batch.len() - 1].id()], first.auth().to_vec());
            batch.push(draft.sign(&author, 2).unwrap());
        }
        assert!(rig.feed(&batch).await.iter().all(|outcome| *outcome == Outcome::Stored(Verdict::Accepted)));
        batch.drain(..1000);
    }
    let rig = rig.restart().await;
    let merge = Draft::post("last")
        .citing(rig.room, vec![batch[0].id(), first.id()], first.auth().to_vec())
        .sign(&author, 3)
        .unwrap();
    let answer = rig.sync(0, std::slice::from_ref(&merge), &[batch[0].id()]).await;
    assert_eq!((read(&answer), answer.accepted), (vec![merge.id()], vec![merge.id()]), "{}", merge.to_json());
    assert!(rig.sync(0, &[], &[]).await.more);
}
