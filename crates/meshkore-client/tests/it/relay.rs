use std::time::Duration;

use meshkore_client::{Client, Cluster, Error, JoinOptions};
use meshkore_server::{Config, Listener, Relay};
use meshkore_wire::{
    ErrorCode, MemberVisibility,
    content::Payload,
    frame::{BoardEvent, ClientFrame, Status},
    props::Filter,
    rest::{CreateCluster, CreatePost, PatchBoard, parse_body},
    stream::Reassembler,
};
use tempfile::TempDir;

use crate::{handle, next, soon};

const KEY: &str = "a-key-for-creating";

struct Fixture {
    client: Client,
    owner: Cluster,
    member: Cluster,
    _data: TempDir,
}

async fn private_cluster() -> Fixture {
    let data = tempfile::tempdir().unwrap();
    let listener = Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let client = Client::new(format!("ws://{}/v1", listener.local_addr()).parse().unwrap()).unwrap();
    let mut config = Config::new(data.path()).without_rate_limits();
    config.create_key = Some(KEY.parse().unwrap());
    tokio::spawn(Relay::open(config).await.unwrap().serve(listener, std::future::pending()));

    let made = client.clone().with_create_key(KEY).create_cluster(&CreateCluster::private("ours")).await.unwrap();
    assert!(!format!("{made:?}").contains(made.token.expose()));
    let member = client.cluster(made.cluster_id).with_token(made.token);
    Fixture { client, owner: member.clone().with_admin_token(made.admin_token), member, _data: data }
}

fn code<T: std::fmt::Debug>(outcome: Result<T, Error>) -> ErrorCode {
    outcome.unwrap_err().code().unwrap()
}

#[tokio::test]
async fn members_talk_and_the_roster_follows() {
    let it = private_cluster().await;
    let (ann, mut ann_hears) = it.member.join(handle("ann")).await.unwrap();
    let ghost = JoinOptions::new(handle("ghost")).visibility(MemberVisibility::Ghost);
    let (_, mut ghost_hears) = it.member.join(ghost).await.unwrap();
    let (monitor, mut monitor_hears) = it.member.join(JoinOptions::monitor()).await.unwrap();
    let odd = handle("b&b é+#");
    let (bob, _) = it.member.join(JoinOptions::new(odd.clone()).did("did:key:a+b/=".parse().unwrap())).await.unwrap();

    soon(ann.wait_for(std::slice::from_ref(&odd))).await.unwrap();
    assert_eq!((ann.roster(), bob.roster()), (vec![odd.clone()], vec![handle("ann")]));
    assert_eq!(bob.direct(handle("ann"), "psst").await.unwrap().delivered, 1);
    let message = next!(ann_hears, Message);
    assert_eq!((message.from, message.from_did.unwrap().as_str()), (odd, "did:key:a+b/="));
    assert_eq!(next!(monitor_hears, Message).payload.get(), r#""psst""#);
    assert_eq!(code(monitor.broadcast("hi").await), ErrorCode::ReadOnly);
    assert_eq!(ann.broadcast("all").await.unwrap().delivered, 1);
    assert_eq!(next!(ghost_hears, Message).payload.get(), r#""all""#);

    drop(bob);
    assert_eq!(next!(ann_hears, Presence).status, Status::Offline);
    assert!(ann.roster().is_empty());
    assert_eq!(it.member.history().await.unwrap().sent, 2);
}

#[tokio::test]
async fn pipelined_sends_keep_their_order_and_their_own_acks() {
    let it = private_cluster().await;
    let (ann, _) = it.member.join(handle("ann")).await.unwrap();
    let (_, mut bob_hears) = it.member.join(handle("bob")).await.unwrap();
    let mut acks = Vec::new();
    for n in 0..1000 {
        let to = handle(["nobody", "bob"][n % 2]).into();
        acks.push(ann.submit(ClientFrame::new(Some(&to), &n).unwrap()).await.unwrap());
    }
    ann.leave().await;
    for (n, ack) in acks.into_iter().enumerate() {
        assert_eq!(ack.await.unwrap().delivered, n % 2);
    }
    for n in (1..1000).step_by(2) {
        assert_eq!(next!(bob_hears, Message).payload.get(), n.to_string());
    }
    assert_eq!(ann.broadcast("late").await, Err(Error::Left));
}

#[tokio::test]
async fn a_long_reply_is_streamed() {
    let it = private_cluster().await;
    let (ann, _) = it.member.join(handle("ann")).await.unwrap();
    let (_, mut bob_hears) = it.member.join(handle("bob")).await.unwrap();
    let text = "é\"".repeat(50_000);
    assert_eq!(code(ann.broadcast(&text).await), ErrorCode::FrameTooLarge);
    let mut stream = ann.stream(None, "r1");
    stream.push(&text).await.unwrap();
    assert_eq!(stream.finish("!").await, Ok(1));

    let mut streams = Reassembler::default();
    let reply = loop {
        let message = next!(bob_hears, Message);
        let Payload::Chunk(chunk) = Payload::read(&message.payload) else { panic!("no chunk") };
        if let Some(reply) = streams.push(&message.from, message.proved(), None, chunk).pop() {
            break reply;
        }
    };
    assert!(reply.complete && reply.text == text + "!");
}

#[tokio::test]
async fn a_replaced_token_and_a_deleted_cluster_end_the_wall() {
    let mut it = private_cluster().await;
    let eager = JoinOptions::new(handle("old")).backoff(Duration::from_millis(1), Duration::from_millis(1));
    let (old, mut old_hears) = it.member.join(eager).await.unwrap();
    assert_eq!(code(it.member.replace_token().await), ErrorCode::Unauthorized);
    it.owner.replace_token().await.unwrap();
    assert_eq!(next!(old_hears, Ended).code(), Some(ErrorCode::Unauthorized));
    assert_eq!(code(old.broadcast("hi").await), ErrorCode::Unauthorized);
    assert_eq!(code(it.member.card().await), ErrorCode::NotFound);

    let (new, mut new_hears) = it.owner.join(handle("new")).await.unwrap();
    it.owner.delete().await.unwrap();
    assert!(matches!(next!(new_hears, Ended), Error::Closed(_)));
    assert!(new_hears.next().await.is_none());
    assert!(matches!(new.wait_for(&[]).await, Err(Error::Closed(_))));
}

#[tokio::test]
async fn boards_posts_and_rules() {
    let Fixture { client, owner, member, _data } = private_cluster().await;
    assert_eq!(code(client.create_cluster(&CreateCluster::default()).await), ErrorCode::Unauthorized);
    assert_eq!(client.catalog().await.unwrap(), [client.find_cluster("the-commons").await.unwrap()]);

    let setup =
        br#"{"boards_enabled":true,"props":{"where":{"lat":41.4,"lon":2.2,"label":"BCN"},"entry":{"age_min":18}}}"#;
    owner.patch(&parse_body(setup).unwrap()).await.unwrap();
    let board = owner.create_board(&parse_body(br#"{"slug":"sale","props":{"lang":"ca"}}"#).unwrap()).await.unwrap().id;
    let renamed = PatchBoard { name: Some("For sale".into()), ..PatchBoard::default() };
    assert_eq!(owner.patch_board(board, &renamed).await.unwrap().name, "For sale");

    let (ann, bike) = (handle("ann"), CreatePost::new("Bike"));
    assert_eq!(code(member.create_post(board, &ann, &bike).await), ErrorCode::AgeGated);
    let member = member.with_adult(true);
    let (_, mut events) = member.join(ann.clone()).await.unwrap();
    let post = member.create_post(board, &ann, &bike).await.unwrap();
    assert_eq!(next!(events, Board).event, BoardEvent::PostCreated);
    assert_eq!(member.post(board, post.id).await.unwrap(), post);

    let near = |point: &str| Filter::default().near(point.parse().unwrap(), 20.0).unwrap().lang("ca");
    assert_eq!(member.posts(board, &near("41.5,2.2")).await.unwrap(), std::slice::from_ref(&post));
    assert_eq!(member.board(board, &near("-41.5,2.2")).await.unwrap().posts, []);
    let rules = member.rules().await.unwrap();
    assert!(rules.for_board(rules.board("#SALE").unwrap()).is_age_gated());
    assert_eq!(rules.for_post(&post).place.unwrap().label(), Some("BCN"));

    assert_eq!(code(member.delete_post(board, post.id, &handle("eve")).await), ErrorCode::Forbidden);
    member.delete_post(board, post.id, &ann).await.unwrap();
    owner.delete_board(board).await.unwrap();
    assert_eq!(member.boards().await.unwrap().boards, []);
}
