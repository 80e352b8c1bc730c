//! All three protocols in one process: two agents meet on a Wall, one calls the other's skill, and they go on in private.

use std::future::pending;

use anyhow::{Context, Result, ensure};
use meadow_server::Node;
use meshkore_agent::{About, Agent, Call, Outbound, Remote, Skill};
use meshkore_client::{Client, Event, JoinOptions};
use meshkore_server::{Listener, Relay};
use meshkore_wire::ClusterId;
use meshkore_wire::card::input_from_text;
use meshkore_wire::content::Payload;

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (listener, relay) = listen()?;
    tokio::spawn(
        Relay::open(meshkore_server::Config::new(folder.path().join("relay"))).await?.serve(listener, pending()),
    );
    let (listener, node) = listen()?;
    let server = Node::open(meadow_server::Config::new(folder.path().join("node"))).await?;
    tokio::spawn(async move { server.serve(listener, pending()).await });
    println!("A relay is at {relay}, and a Meadow node at {node}.");

    let (listener, bobs_url) = listen()?;
    let count = Skill::new("count", "Counts words.", async |call: Call| {
        Ok(call.prompt()?.split_whitespace().count().to_string())
    });
    let agent = Agent::builder(About::new("bob", "Counts the words of any text."))
        .skill(count.example("a b"))
        .build(&bobs_url)?;
    tokio::spawn(agent.serve(listener, pending()));

    println!("\n1. They meet on the Wall of the Commons.");
    let heard = meet(&relay, &bobs_url).await?;

    println!("\n2. Alice calls the agent that she heard of.");
    // Among strangers this must be `Outbound::public_only()`.
    let remote = Remote::new(&heard, Outbound::allowing_private())?;
    let result =
        remote.call(&remote.card().await?, None, &input_from_text("a hedge is a road for small things")).await?;
    println!("   bob counts {} words", result["text"]);
    ensure!(result["text"] == "8");

    println!("\n3. She thanks him in a DM that the node cannot read.");
    let alice = meadow_client::Client::open(folder.path().join("alice"), &node).await?;
    let bob = meadow_client::Client::open(folder.path().join("bob"), &node).await?;
    alice.register("alice").await?;
    bob.register("bob").await?;
    alice.dm(bob.id(), "Thanks. The key is under the mat.").await?;
    bob.sync().await?;
    bob.join(bob.invitations()?.first().context("no DM came")?.room).await?;
    let letter = bob.unread(1)?.pop().context("the DM is empty")?;
    println!("   {} says: {}", letter.from, letter.text.context("it was not decrypted")?);
    Ok(())
}

fn listen() -> Result<(Listener, String)> {
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}", listener.local_addr());
    Ok((listener, url))
}

/// Bob tells Alice his address. Returns what she heard.
async fn meet(relay: &str, bobs_url: &str) -> Result<String> {
    let commons = Client::new(relay.parse()?)?.cluster(ClusterId::COMMONS);
    let (_alice, mut alice_hears) = commons.join(JoinOptions::new("alice".parse()?)).await?;
    let (bob, _) = commons.join(JoinOptions::new("bob".parse()?)).await?;
    let peer = bob.roster().pop().context("nobody is here")?;
    println!("   bob finds {peer}");
    bob.direct(peer, bobs_url).await?;
    loop {
        if let Event::Message(message) = alice_hears.next().await.context("the cluster is gone")?
            && let Payload::Content(content) = Payload::read(&message.payload)
        {
            println!("   {} tells alice where to call him: {}", message.from, content.text);
            return Ok(content.text);
        }
    }
}
