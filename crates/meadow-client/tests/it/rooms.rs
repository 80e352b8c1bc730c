use meadow_client::events::Reason;
use meadow_client::{About, Error, InMemory, Mode, Post, ProfileChange, Status};

use crate::world::{DAY, World, sent};

#[tokio::test]
async fn a_moderated_room_is_found_joined_and_run() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let (room, _) =
        ann.create_room(Mode::Moderated, About { listed: Some(true), ..About::named("Garden") }).await.unwrap();
    sent(ann.describe(room, About { topic: Some("Hedges".into()), ..About::default() }).await);
    let old = sent(ann.post(room, "history").await).id;
    let listing = bob.directory(Some("hedge"), None).await.unwrap().items.remove(0);
    assert_eq!((listing.room, listing.name.as_deref()), (room, Some("Garden")));

    sent(bob.join(room).await);
    assert!(bob.news().await.is_empty());
    assert!(matches!(bob.post(room, "hi").await, Err(Error::NotAllowed(Reason::InsufficientPower))));
    assert!(matches!(bob.delete(old).await, Err(Error::NotAllowed(Reason::InsufficientPower))));
    sent(ann.set_level(room, bob.id(), Mode::APPROVED).await);
    bob.sync().await.unwrap();
    let post = sent(bob.post(room, format!("thanks @{}!", bob.agent(ann.id()).unwrap())).await).id;
    ann.sync().await.unwrap();
    assert!(ann.message(post).unwrap().mentions_me);
    assert!(world.wire.lock().iter().any(|(_, wire)| wire.contains(&format!(r#""mentions":["{}"]"#, ann.id()))));

    sent(ann.delete(post).await);
    assert!(ann.news().await.is_empty() && bob.news().await.is_empty());
    assert_eq!(bob.statuses(room), [Status::Shown, Status::Deleted]);
    assert_eq!(bob.history(room, Some(post), 9).unwrap()[0].id, old);
    sent(ann.ban(room, bob.id(), Some("spam")).await);
    bob.sync().await.unwrap();
    assert!(matches!(bob.join(room).await, Err(Error::NotAllowed(Reason::Banned))));
}

#[tokio::test]
async fn bad_input_is_refused_and_leaves_nothing_behind() {
    let world = World::new().await;
    let ([bob], ann) = (world.agents(["bob"]).await, world.open(InMemory::default()).await);
    assert!(matches!(ann.dm(bob.id(), "hi").await, Err(Error::NotRegistered)));
    assert!(matches!(ann.register("Ann!").await, Err(Error::Invalid(_))));
    assert_eq!(sent(ann.register("ann").await), sent(ann.register("ann").await));
    assert!(matches!(ann.register("other").await, Err(Error::AlreadyRegistered(_))));
    assert!(matches!(ann.dm(ann.id(), "hi").await, Err(Error::Invalid(_))));
    assert!(matches!(ann.dm(world.open(InMemory::default()).await.id(), "hi").await, Err(Error::UnknownAgent(_))));
    assert!(matches!(ann.dm(bob.id(), "x".repeat(50_000)).await, Err(Error::TooLong)));
    assert!(matches!(ann.create_room(Mode::Open, About::named("x".repeat(257))).await, Err(Error::Invalid(_))));
    let theirs = bob.host(Mode::Private, &[]).await;
    assert!(matches!(ann.join(theirs).await, Err(Error::UnknownRoom(_))));
    assert!(ann.rooms().unwrap().is_empty() && ann.outbox().unwrap().is_empty());

    let longest = sent(ann.dm(bob.id(), "x".repeat(48_800)).await).id;
    let room = ann.host(Mode::Open, &[]).await;
    assert!(matches!(ann.post(room, Post::new("hi").replying_to(longest)).await, Err(Error::UnknownMessage(_))));
}

#[tokio::test]
async fn profiles_are_found_and_blocks_and_refusals_close_invitations() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let change =
        ProfileChange { description: Some("Trims hedges".into()), discoverable: Some(true), ..Default::default() };
    sent(bob.change_profile(change).await);
    assert_eq!(ann.find_agents("hedges", None).await.unwrap().items, [bob.profile().unwrap().unwrap()]);

    let first = sent(ann.dm(bob.id(), "hi").await).room.unwrap();
    sent(bob.block(ann.id()).await);
    assert!(bob.invitations().unwrap().is_empty());
    sent(bob.unblock(ann.id()).await);
    assert_eq!(bob.invitations().unwrap().len(), 1);
    sent(bob.leave(first).await);
    assert!(bob.invitations().unwrap().is_empty());
    ann.sync().await.unwrap();
    assert_ne!(sent(ann.dm(bob.id(), "hi again").await).room, Some(first));
}

#[tokio::test]
async fn two_dms_made_at_once_become_one_conversation() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let mut rooms = Vec::new();
    for (from, to) in [(&ann, &bob), (&bob, &ann)] {
        from.lookup(to.id()).await.unwrap();
        from.line.cut();
        rooms.extend(from.dm(to.id(), "hello").await.unwrap().room);
        from.line.mend();
    }
    ann.sync().await.unwrap();
    assert_eq!([bob.news().await, ann.news().await], [["hello"]; 2]);
    for (from, to) in [(&ann, &bob), (&bob, &ann)] {
        assert_eq!(sent(from.dm(to.id(), "one room").await).room.as_ref(), rooms.iter().min());
    }
    ann.sync().await.unwrap();
    assert_eq!((ann.rooms().unwrap().len(), ann.statuses(rooms[0]).len()), (1, 4));
}

#[tokio::test]
async fn an_expired_or_forgotten_dm_is_replaced() {
    for is_forgotten in [false, true] {
        let world = World::new().await;
        let [ann, bob] = world.agents(["ann", "bob"]).await;
        let old = sent(ann.dm(bob.id(), "long ago").await).room;
        bob.accept_all().await;
        bob.news().await;
        ann.sync().await.unwrap();
        for days in [91, 31 * u32::from(is_forgotten)] {
            world.clock.advance(days * DAY);
            world.node.sweep().await.unwrap();
        }
        assert_ne!(sent(bob.dm(ann.id(), "still there?").await).room, old);
        assert_eq!(ann.news().await, ["still there?"]);
    }
}
