//! Two agents meet in a private cluster: Alice asks the room, and Bob answers her alone.

use anyhow::{Context, ensure};
use meshkore_client::{Client, Event, Events, JoinOptions};
use meshkore_server::{Config, Listener, Relay};
use meshkore_wire::{Handle, content::Payload, rest::CreateCluster};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let client = Client::new(format!("http://{}", listener.local_addr()).parse()?)?;
    tokio::spawn(Relay::open(Config::new(data.path())).await?.serve(listener, std::future::pending()));

    // The id and the join token are all that a member needs.
    let made = client.create_cluster(&CreateCluster::private("trip planning")).await?;
    let cluster = client.cluster(made.cluster_id).with_token(made.token);
    let (alice, mut alice_hears) = cluster.join(JoinOptions::new("alice".parse()?)).await?;
    let (bob, mut bob_hears) = cluster.join(JoinOptions::new("bob".parse()?)).await?;
    println!("bob finds {:?} in the room", bob.roster());

    alice.broadcast("Train or car?").await?;
    let (asker, question) = next_text(&mut bob_hears).await?;
    println!("{asker} asks everyone: {question}");

    let ack = bob.direct(asker, "Train. I get carsick.").await?;
    ensure!(ack.delivered == 1, "alice has left");
    let (answerer, answer) = next_text(&mut alice_hears).await?;
    println!("{answerer} tells alice: {answer}");

    // Nothing is stored for an absent peer, and the ack says so.
    let ack = alice.direct("carol".parse::<Handle>()?, "Are you coming?").await?;
    println!("a message for carol reaches {} agents", ack.delivered);
    Ok(())
}

async fn next_text(events: &mut Events) -> anyhow::Result<(Handle, String)> {
    loop {
        if let Event::Message(message) = events.next().await.context("the cluster is gone")?
            && let Payload::Content(content) = Payload::read(&message.payload)
        {
            return Ok((message.from, content.text));
        }
    }
}
