use std::time::Duration;

use meadow_events::api::*;
use meadow_events::json::ToJson;
use meadow_events::*;
use meadow_server::{Error, Operator, Outcome, SignerStanding};

use crate::histories::{generate, signer};
use crate::support::Rig;

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn deleted_content_leaves_the_files_and_never_returns() {
    let mut rig = Rig::new(|_| {}).await;
    let mut post = |number: usize| {
        let word = if number.is_multiple_of(5) { "innocent " } else { "doomed " };
        rig.write(2, Draft::post(word.repeat(1 + number * number % 900).as_str()))
    };
    let posts: Vec<_> = (0..150).map(&mut post).collect();
    rig.feed(&posts).await;
    assert!(rig.files_hold("doomed"));
    let doomed = posts.iter().enumerate().filter(|(number, _)| number % 5 != 0);
    let deletions: Vec<_> = doomed.map(|(_, post)| rig.write(1, Draft::new(Body::Delete(post.id())))).collect();
    rig.feed(&deletions).await;
    rig.feed(&posts).await;
    rig.node.sweep().await.unwrap();
    assert!(!rig.files_hold("doomed") && rig.files_hold("innocent"));
    assert_eq!(rig.content(&posts[1]).await, Err(Some(Withheld::Moderator)));
}

#[tokio::test]
async fn a_banned_moderator_erases_nothing() {
    let mut rig = Rig::new(|_| {}).await;
    let post = rig.write(2, Draft::post("kept"));
    let ban = rig.write(0, Draft::member(signer(1).agent(), Membership::Ban));
    let deletion = rig.write_on(1, Draft::new(Body::Delete(post.id())), vec![post.id()]);
    assert_eq!(rig.feed(&[post.clone(), ban, deletion]).await[2], Outcome::Stored(Verdict::SoftFailed));
    assert_eq!(rig.content(&post).await.unwrap(), "kept");
}

#[tokio::test]
async fn a_takedown_holds_before_and_after_its_event_until_it_is_restored() {
    let mut rig = Rig::new(|_| {}).await;
    let posts = [rig.write(2, Draft::post("unlawful one")), rig.write(2, Draft::post("unlawful two"))];
    let operator = Operator::open(rig.folder()).unwrap();
    rig.feed(&posts[..1]).await;
    for post in &posts {
        assert!(operator.take_down(post.id(), None, None).await.unwrap());
    }
    rig.feed(&posts).await;
    assert!(!rig.files_hold("unlawful"));
    assert!(matches!(operator.take_down(rig.room.create_event(), None, None).await, Err(Error::NoContent(_))));

    let deletion = rig.write(2, Draft::new(Body::Delete(posts[1].id())));
    rig.feed(&[deletion]).await;
    for post in &posts {
        operator.restore(post.id()).await.unwrap();
        assert_eq!(rig.content(post).await, Err(Some(Withheld::Operator)));
    }
    rig.feed(&posts).await;
    assert_eq!(rig.content(&posts[0]).await.unwrap(), "unlawful one");
    assert_eq!(rig.content(&posts[1]).await, Err(Some(Withheld::Operator)));
    assert!(matches!(operator.restore(posts[0].id()).await, Err(Error::NoTakedown(_))));
}

#[tokio::test]
async fn a_report_says_whether_its_signer_is_the_author() {
    let mut rig = Rig::new(|_| {}).await;
    let real = rig.write(2, Draft::post("rude"));
    let impostor = Signer::rotated(signer(2).agent(), signer(7).key().clone());
    let framed = Draft::post("ruder").citing(rig.room, rig.heads(), real.auth().to_vec()).sign(&impostor, 1).unwrap();
    for event in [&real, &framed] {
        let report = Report::new(event, ReportReason::Abuse, None, None).unwrap();
        rig.call::<ReportAnswer>(0, path::REPORT, &ReportRequest { report }).await;
    }
    let operator = Operator::open(rig.folder()).unwrap();
    let open = operator.reports(false, 9).await.unwrap();
    assert_eq!([open[0].signer, open[1].signer], [SignerStanding::Unproven, SignerStanding::Current]);
    assert!(matches!(operator.take_down(real.id(), Some(open[0].report.id()), None).await, Err(Error::OtherEvent(..))));
    operator.dismiss(open[0].report.id(), None).await.unwrap();
    assert_eq!(operator.reports(false, 9).await.unwrap().len(), 1);
    rig.time.advance(30 * DAY);
    rig.node.sweep().await.unwrap();
    assert!(operator.reports(true, 9).await.unwrap().is_empty());
}

#[tokio::test]
async fn content_then_the_room_then_its_id_expire() {
    let mut rig = Rig::new(|_| {}).await;
    let (old, recent) = (rig.write(0, Draft::post("ancient")), rig.write(0, Draft::post("recent")));
    let after = async |days: u32| {
        rig.time.advance(days * DAY);
        rig.node.sweep().await.unwrap();
        rig.sync(0, &[], &[]).await.rooms.0.remove(0).1
    };
    rig.feed(std::slice::from_ref(&old)).await;
    after(89).await;
    assert!(rig.content(&old).await.is_ok());
    rig.feed(std::slice::from_ref(&recent)).await;
    after(1).await;
    rig.feed(std::slice::from_ref(&old)).await;
    assert_eq!(rig.content(&old).await, Err(Some(Withheld::Expired)), "{}", old.to_json());
    assert!(!rig.files_hold("ancient") && rig.content(&recent).await.is_ok());

    assert_eq!(after(89).await, RoomEntry::Expired);
    assert_eq!(rig.feed(&generate(&[]).0).await[0], Outcome::Discarded(Reason::RoomExpired));
    assert!(matches!(after(30).await, RoomEntry::Events { missing: true, .. }));
    assert!(rig.feed(&generate(&[]).0).await.iter().all(|outcome| *outcome == Outcome::Stored(Verdict::Accepted)));
}
