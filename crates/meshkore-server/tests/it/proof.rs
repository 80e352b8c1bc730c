use std::time::Duration;

use futures_util::StreamExt;
use meshkore_wire::Did;
use meshkore_wire::frame::{Challenge, Claim};
use meshkore_wire::keys::SigningKey;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{Cluster, Socket, TestRelay, soon};

/// A socket for `ann` that has been challenged, and the proof that it would make for `authority`.
pub(crate) async fn challenged(cluster: &Cluster, seed: u8, authority: &str) -> (Socket, String) {
    let key = SigningKey::from_seed(&[seed; 32]);
    let did = Did::of(&key.verifying_key());
    let mut socket = cluster.dial(&format!("token={}&agent=ann&did={did}&auth=key", cluster.token)).await.unwrap();
    let challenge: Challenge = serde_json::from_value(socket.expect("challenge").await).unwrap();
    let claim = Claim { authority, cluster: cluster.id.parse().unwrap(), handle: &"ann".parse().unwrap(), did: &did };
    (socket, challenge.answer(claim, &key).to_string())
}

pub(crate) async fn refused(mut socket: Socket, error: &str, code: u16) {
    assert_eq!(socket.expect("error").await["error"], error);
    let closing = soon(socket.0.next()).await.unwrap().unwrap();
    assert!(matches!(&closing, Message::Close(Some(frame)) if u16::from(frame.code) == code), "{closing:?}");
}

#[tokio::test]
async fn a_proved_handle_is_kept_from_all_but_its_key() {
    let relay = TestRelay::start().await;
    let (cluster, here) = (relay.http.create(json!({})).await, relay.http.address.to_string());
    let mut bob = cluster.join("bob").await;
    let (mut ann, proof) = challenged(&cluster, 1, &here).await;
    bob.say("before the proof").await;
    assert_eq!(bob.expect("ack").await["delivered"], 0);
    ann.say(&proof).await;
    ann.say("after it").await;
    assert_eq!(ann.expect("ready").await["verified"], true);
    assert_eq!(bob.expect("message").await["from_verified"], true);

    assert_eq!(cluster.dial(&format!("token={}&agent=ann", cluster.token)).await.err(), Some(409));
    let (mut other, proof) = challenged(&cluster, 2, &here).await;
    other.say(&proof).await;
    refused(other, "handle_taken", 4409).await;
    let (mut second, proof) = challenged(&cluster, 1, &here.replace("127.0.0.1", "localhost")).await;
    second.say(&proof).await;
    second.expect("ready").await;
}

#[tokio::test]
async fn a_proof_that_is_foreign_replayed_late_or_missing_is_refused() {
    let relay = TestRelay::start_with(|config| {
        config.public_url = Some("https://Relay.Example:443/mesh".parse().unwrap());
        config.wall.ping_interval = Duration::from_millis(600);
    })
    .await;
    let cluster = relay.http.create(json!({})).await;
    let (mut good, proof) = challenged(&cluster, 1, "relay.example").await;
    good.say(&proof).await;
    good.expect("ready").await;

    for frame in [None, Some(&*proof), Some("hello")] {
        let (mut socket, foreign) = challenged(&cluster, 1, "other.example").await;
        socket.say(frame.unwrap_or(&foreign)).await;
        refused(socket, "bad_proof", 4401).await;
    }
    let ((mut late, proof), (silent, _)) =
        tokio::join!(challenged(&cluster, 1, "relay.example"), challenged(&cluster, 1, ""));
    relay.clock.advance(Duration::from_secs(11));
    late.say(&proof).await;
    refused(late, "bad_proof", 4401).await;
    refused(silent, "bad_proof", 4401).await;
    assert_eq!(
        cluster.dial(&format!("token={}&agent=cy&did=did:web:a&auth=key", cluster.token)).await.err(),
        Some(400)
    );
}
