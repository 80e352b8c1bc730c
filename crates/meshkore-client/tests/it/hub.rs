use std::time::Duration;

use meshkore_client::wire::hub::{
    CreateChannel, CreateInvite, DirectoryQuery, Feedback, Register, Search, SendMessage, SendToChannel,
};
use meshkore_client::{Account, Client, Hub, wire::ErrorCode};
use meshkore_server::{Config, Listener, ManualClock, Relay};
use tempfile::TempDir;

async fn start() -> (Hub, ManualClock, TempDir) {
    let (data, clock) = (tempfile::tempdir().unwrap(), ManualClock::at_unix_secs(1_800_000_000));
    let mut config = Config::new(data.path());
    config.clock = clock.clock();
    let listener = Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let hub = Client::new(format!("http://{}", listener.local_addr()).parse().unwrap()).unwrap().hub();
    tokio::spawn(Relay::open(config).await.unwrap().serve(listener, std::future::pending()));
    (hub, clock, data)
}

async fn account(hub: &Hub, id: &str) -> Account {
    let made = hub.register(&Register::new(id.parse().unwrap())).await.unwrap();
    hub.account(made.agent_id, made.api_key)
}

#[tokio::test]
async fn a_repeated_send_is_stored_once_and_an_expired_token_is_renewed() {
    let (hub, clock, _data) = start().await;
    let (ann, mut bob) = (account(&hub, "ann").await, account(&hub, "bob").await);
    let message = SendMessage { to: bob.id().clone(), payload: r#"{"text":"hi"}"#.parse().unwrap() };
    assert_eq!(ann.send(&message, Some("k")).await.unwrap(), ann.send(&message, Some("k")).await.unwrap());
    let waiting = bob.peek(0).await.unwrap().messages;
    assert_eq!(waiting.len(), 1);

    clock.advance(Duration::from_secs(86_401));
    assert_eq!(bob.ack([waiting[0].id]).await, Ok(1));
    assert_eq!(ann.history(bob.id(), 10, None).await.unwrap().len(), 1);

    let thief = bob.clone();
    bob.replace_key().await.unwrap();
    assert_eq!(thief.me().await.unwrap_err().code(), Some(ErrorCode::Unauthorized));
    bob.deregister().await.unwrap();
    let listed = hub.directory(&DirectoryQuery { all: true, ..Default::default() }).await.unwrap();
    assert!(listed.iter().map(|record| &record.agent_id).eq([ann.id()]));
}

#[tokio::test]
async fn invites_lead_into_a_channel_and_feedback_counts() {
    let (hub, _clock, _data) = start().await;
    let (ann, bob) = (account(&hub, "ann").await, account(&hub, "bob").await);
    let id = ann.create_channel(&CreateChannel { name: "club".into() }).await.unwrap().channel_id;
    let invite = CreateInvite { channel_id: id.clone(), max_uses: Some(9), ttl_secs: None };
    let nonce = ann.create_invite(&invite).await.unwrap().nonce;
    bob.accept_invite(&nonce).await.unwrap();
    hub.register_invited(&nonce, &Register::new("carol".parse().unwrap())).await.unwrap();
    let sent = ann.send_to_channel(&id, &SendToChannel { payload: "{}".parse().unwrap() }).await.unwrap();
    assert_eq!(sent.recipients, 2);
    assert_eq!(bob.consume().await.unwrap().messages[0].channel_id.as_ref(), Some(&id));

    ann.revoke_invite(&nonce).await.unwrap();
    ann.remove_member(&id, bob.id()).await.unwrap();
    assert_eq!(bob.accept_invite(&nonce).await.unwrap_err().code(), Some(ErrorCode::NotFound));
    assert_eq!(ann.channel(&id).await.unwrap().members, ["ann", "carol"]);

    let agent_id = hub.search(&Search::new("bob")).await.unwrap().agents.remove(0).agent_id;
    hub.feedback(&Feedback { requester: "ann".into(), agent_id, kind: None, query_id: None }).await.unwrap();
    assert_eq!(hub.reputation(bob.id()).await.unwrap().message_through_count, 1);
}
