//! `meshkore-client`.

use futures_util::future::join_all;
use meshkore_client::wire::hub::{Register, Search, SendMessage};
use meshkore_client::wire::rest::CreatePost;
use meshkore_client::wire::{Handle, frame::ClientFrame};
use meshkore_client::{Client, Event, Events};
use props_merge::{Filter, Point};
use serde_json::json;

use super::{CALLS, QUERY, World};
use crate::table::{self, Column, typical_millis};

async fn hear(events: &mut Events, mut messages: usize) {
    while messages > 0 {
        match events.next().await.unwrap() {
            Event::Message(_) => messages -= 1,
            Event::Connected(_) | Event::Presence(_) | Event::Board(_) => {}
            other => panic!("{other:?}"),
        }
    }
}

async fn measure(scale: usize) -> Column {
    let World { relay, market, text, .. } = World::at(scale).await;
    let client = Client::new(relay.url().parse().unwrap()).unwrap();
    let (cluster, hub) = (client.cluster(market.cluster.parse().unwrap()), client.hub());
    let [ann, bob, eve] = ["ann", "bob", "eve"].map(|name| name.parse::<Handle>().unwrap());
    let ((wall, _unread), (_, mut events)) =
        (cluster.join(ann.clone()).await.unwrap(), cluster.join(bob.clone()).await.unwrap());
    let direct = typical_millis(CALLS, async || {
        assert_eq!(wall.direct(&bob, &text).await.unwrap().delivered, 1);
        hear(&mut events, 1).await;
    });
    let direct = direct.await;
    let flood = typical_millis(CALLS, async || {
        let mut acks = Vec::new();
        for _ in 0..100 {
            acks.push(wall.submit(ClientFrame::new(None, &text).unwrap()).await.unwrap());
        }
        assert!(join_all(acks).await.into_iter().all(|ack| ack.unwrap().delivered == 1));
        hear(&mut events, 100).await;
    });
    let flood = flood.await;

    let [bikes, notes] = [&market.bikes, &market.notes].map(|board| board.parse().unwrap());
    let near = Filter::default().near(Point::new(45.0, 5.0).unwrap(), 200.0).unwrap();
    let post = CreatePost { body: text.clone(), ..CreatePost::new("Vélo") };
    let made = hub.register(&Register::new("ann".parse().unwrap())).await.unwrap();
    let account = hub.account(made.agent_id, made.api_key);
    let other = hub.register(&Register::new("bob".parse().unwrap())).await.unwrap();
    let letter =
        SendMessage { to: other.agent_id.clone(), payload: json!({"text": text}).to_string().parse().unwrap() };
    let other = hub.account(other.agent_id, other.api_key);
    let mail = async || {
        account.send(&letter, None).await.unwrap();
        assert_eq!(other.consume().await.unwrap().messages.len(), 1);
    };
    let all = async || assert_eq!(cluster.posts(bikes, &Filter::default()).await.unwrap().len(), 100 * scale);
    vec![
        (
            "Join and leave",
            typical_millis(CALLS, async || cluster.join(eve.clone()).await.unwrap().0.leave().await).await,
        ),
        ("A direct message, until it is acked and heard", direct),
        ("100 broadcasts at once, until the same", flood),
        ("A board's posts", typical_millis(CALLS, all).await),
        (
            "Those near a place",
            typical_millis(CALLS, async || assert!(!cluster.posts(bikes, &near).await.unwrap().is_empty())).await,
        ),
        ("A new post", typical_millis(CALLS, async || cluster.create_post(notes, &ann, &post).await.unwrap()).await),
        (
            "The catalog",
            typical_millis(CALLS, async || assert!(client.catalog().await.unwrap().len() > 1000 * scale)).await,
        ),
        (
            "A search of the hub",
            typical_millis(CALLS, async || assert!(!hub.search(&Search::new(QUERY)).await.unwrap().agents.is_empty()))
                .await,
        ),
        ("Mail, sent and read", typical_millis(CALLS, mail).await),
    ]
}

pub(crate) async fn report() {
    table::at_both_sizes("ms", measure).await;
}
