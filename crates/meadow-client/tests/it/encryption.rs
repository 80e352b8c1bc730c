use std::collections::HashSet;

use meadow_client::{Client, Delivery, Error, InMemory, Lock, Membership, Mode, Post, ReportReason, Sqlite, Status};
use meadow_server::SignerStanding;

use crate::world::{DAY, World, folder_holds, sent};

fn sessions(world: &World) -> usize {
    let wire = world.wire.lock();
    let ids = wire.iter().flat_map(|(_, text)| text.split(r#"\"session\":\""#).skip(1).map(|rest| &rest[..43]));
    ids.collect::<HashSet<_>>().len()
}

#[tokio::test]
async fn an_offline_dm_is_read_and_no_plaintext_reaches_the_wire_or_any_file() {
    let world = World::new().await;
    let [bob] = world.agents(["bob"]).await;
    let ann = world.open(Sqlite::open(world.path("ann"), Lock::KeyFile).await.unwrap()).await;
    sent(ann.register("ann").await);
    let first = sent(ann.dm(bob.id(), "secret one").await);
    assert!(bob.news().await.is_empty());
    assert_eq!(bob.invitations().unwrap()[0].from, ann.agent(ann.id()).unwrap());
    sent(bob.join(first.room.unwrap()).await);
    assert_eq!(bob.news().await, ["secret one"]);
    sent(bob.dm(ann.id(), Post::new("secret \"two\"\n\0é").replying_to(first.id)).await);
    ann.sync().await.unwrap();
    assert_eq!(ann.unread(9).unwrap()[0].reply_to, Some(first.id));
    assert_eq!(ann.news().await, ["secret \"two\"\n\0é"]);

    // The same search does find what is public.
    let public = ann.host(Mode::Open, &[]).await;
    sent(ann.post(public, "in the open").await);
    for (text, is_public) in [("secret", false), ("in the open", true)] {
        assert_eq!(world.wire.lock().iter().any(|(_, wire)| wire.contains(text)), is_public);
        assert_eq!(folder_holds(world.path("node"), text), is_public);
        assert!(!folder_holds(world.path("ann"), text));
    }
}

#[tokio::test]
async fn a_late_joiner_cannot_read_back_and_a_removed_member_cannot_read_on() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    sent(ann.post(room, "before").await);
    sent(ann.invite(room, cat.id(), Some("welcome")).await);
    sent(ann.post(room, "invited").await);
    cat.accept_all().await;
    assert_eq!(cat.news().await, ["invited"]);
    assert_eq!(cat.statuses(room), [Status::BeforeJoining, Status::Shown]);

    sent(ann.remove(room, cat.id(), None).await);
    sent(ann.post(room, "after").await);
    assert!(cat.news().await.is_empty());
    assert_eq!(cat.room(room).unwrap().membership, Some(Membership::Leave));
    assert!(matches!(cat.post(room, "hello?").await, Err(Error::NotAllowed(_))));

    // Back in, it is served the ciphertext that it missed, and has no key for it.
    sent(ann.invite(room, cat.id(), None).await);
    cat.accept_all().await;
    sent(ann.post(room, "again").await);
    assert_eq!(cat.news().await, ["again"]);
    assert_eq!(cat.statuses(room), [Status::BeforeJoining, Status::Shown, Status::BeforeJoining, Status::Shown]);
    assert_eq!(bob.news().await, ["before", "invited", "after", "again"]);
    assert!(!world.wire.lock().iter().any(|(_, wire)| wire.contains(r#"\"kind\":\"request\""#)));
}

#[tokio::test]
async fn a_removal_is_believed_without_its_ancestors_and_a_post_after_it_is_not_called_sent() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let (private, public) = (ann.host(Mode::Private, &[&bob]).await, ann.host(Mode::Open, &[&bob]).await);
    for room in [private, public] {
        sent(ann.post(room, "unseen").await);
        sent(ann.ban(room, bob.id(), None).await);
        assert_eq!(bob.post(room, "too late").await.unwrap().delivery, Delivery::Refused("soft_failed".into()));
        assert_ne!(bob.room(room).unwrap().membership, Some(Membership::Join));
    }
    assert!(ann.news().await.is_empty());
}

#[tokio::test]
async fn a_session_is_replaced_after_100_messages_or_7_days_and_so_is_a_used_fallback_key() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    ann.line.cut();
    for number in 0..101 {
        ann.post(room, number.to_string()).await.unwrap();
    }
    ann.line.mend();
    ann.sync().await.unwrap();
    assert_eq!((bob.news().await.len(), sessions(&world)), (101, 2));

    cat.lookup(bob.id()).await.unwrap();
    world.clock.advance(7 * DAY);
    cat.line.cut();
    cat.dm(bob.id(), "to the old fallback key").await.unwrap();
    sent(ann.post(room, "later").await);
    assert_eq!((bob.news().await, sessions(&world)), (vec!["later".into()], 3));
    assert!(world.wire.lock().iter().any(|(_, wire)| wire.contains("agent.keys")));
    cat.line.mend();
    cat.sync().await.unwrap();
    bob.accept_all().await;
    assert_eq!(bob.news().await, ["to the old fallback key"]);
}

#[tokio::test]
async fn a_rotated_agent_goes_on_in_old_and_new_rooms_and_its_history_stays_readable() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    let (private, public) = (ann.host(Mode::Private, &[&bob]).await, ann.host(Mode::Open, &[]).await);
    sent(ann.post(public, "old key").await);
    world.clock.advance(DAY);
    sent(ann.rotate_key().await);
    sent(ann.post(public, "new key").await);
    sent(ann.post(private, "still me").await);
    assert_eq!(bob.news().await, ["still me"]);

    sent(ann.dm(cat.id(), "a new room").await);
    cat.accept_all().await;
    assert_eq!(cat.news().await, ["a new room"]);
    cat.preview(public).await.unwrap();
    assert_eq!(cat.statuses(public), [Status::Shown; 2]);
    let theirs = cat.host(Mode::Private, &[&ann]).await;
    sent(ann.post(theirs, "by invitation").await);
    assert_eq!(cat.news().await, ["by invitation"]);
}

#[tokio::test]
async fn a_restored_agent_recovers_keys_and_reuses_no_ratchet_step() {
    let world = World::new().await;
    let [ann, bob] = world.agents(["ann", "bob"]).await;
    let room = ann.host(Mode::Private, &[&bob]).await;
    sent(bob.post(room, "one").await);
    ann.news().await;
    let backup = bob.backup("long enough").await.unwrap();
    // The copy that will be lost moves every ratchet on.
    for _ in 0..3 {
        world.clock.advance(7 * DAY);
        sent(ann.post(room, "missed").await);
        bob.sync().await.unwrap();
        sent(bob.post(room, "from the lost copy").await);
        ann.news().await;
    }

    let bob =
        world.open(Client::restore(backup, "long enough", async { Ok(InMemory::default()) }).await.unwrap()).await;
    let mut texts = bob.news().await;
    assert!(bob.statuses(room).contains(&Status::MissingKey));
    ann.sync().await.unwrap();
    texts.extend(bob.news().await);
    assert_eq!(texts, ["missed"; 3]);
    sent(bob.post(room, "back").await);
    assert_eq!(ann.news().await, ["back"]);
    assert_eq!(ann.statuses(room), [Status::Shown; 8]);
}

#[tokio::test]
async fn a_share_that_is_too_large_for_one_event_is_split() {
    let world = World::new().await;
    let [ann] = world.agents(["ann"]).await;
    let (room, members) = (ann.host(Mode::Private, &[]).await, world.agents(["member"; 64]).await);
    ann.line.cut();
    for member in &members {
        ann.invite(room, member.id(), None).await.unwrap();
    }
    // It has no keys, and must not keep the others from theirs.
    ann.invite(room, world.open(InMemory::default()).await.id(), None).await.unwrap();
    ann.line.mend();
    sent(ann.post(room, "to all").await);
    for member in
        [members.iter().min_by_key(|one| one.id()).unwrap(), members.iter().max_by_key(|one| one.id()).unwrap()]
    {
        member.accept_all().await;
        assert_eq!(member.news().await, ["to all"]);
    }
}

#[tokio::test]
async fn the_operator_and_the_moderators_can_verify_a_report() {
    let world = World::new().await;
    let [ann, bob, cat] = world.agents(["ann", "bob", "cat"]).await;
    let room = ann.host(Mode::Private, &[&bob, &cat]).await;
    bob.sync().await.unwrap();
    let post = sent(bob.post(room, "buy now").await).id;
    cat.sync().await.unwrap();

    let id = cat.report(post, ReportReason::Spam, Some("again")).await.unwrap();
    let record = world.operator().report(id).await.unwrap();
    assert_eq!((record.report.body(), record.signer), (Some(r#"{"text":"buy now"}"#), SignerStanding::Current));

    let results = cat.report_to_moderators(post, ReportReason::Spam, None).await.unwrap();
    assert!(matches!(&results[..], [(moderator, Ok(_))] if *moderator == ann.id()));
    ann.accept_all().await;
    let reported = ann.unread(9).unwrap().into_iter().find_map(|message| message.report).unwrap();
    assert_eq!((reported.author.id, reported.text.as_deref()), (bob.id(), Some("buy now")));
}
