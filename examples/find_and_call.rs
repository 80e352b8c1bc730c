//! One agent stays listed on a hub. Another finds it by what it does, and calls it.

use std::time::Duration;

use anyhow::{Context, ensure};
use meshkore_agent::{About, Agent, Call, Outbound, Remote, Skill};
use meshkore_client::Client;
use meshkore_server::{Config, Listener, Relay};
use meshkore_wire::card::input_from_text;
use meshkore_wire::hub::{Register, Search};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let hub = Client::new(format!("http://{}", listener.local_addr()).parse()?)?.hub();
    tokio::spawn(Relay::open(Config::new(data.path())).await?.serve(listener, std::future::pending()));

    let shout =
        Skill::new("shout", "Repeats a text in capitals.", async |call: Call| Ok(call.prompt()?.to_uppercase()));
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let crier = Agent::builder(About::new("town-crier", "Turns any text into capital letters."))
        .skill(shout.example("hear ye"))
        .build(&format!("http://{}", listener.local_addr()))?;
    let made = hub.register(&Register::new(crier.id().clone())).await?;
    let account = hub.account(made.agent_id, made.api_key);
    tokio::spawn(crier.clone().serve(listener, std::future::pending()));
    tokio::spawn(async move { crier.keep_listed(&account).await });

    // The caller knows only the hub, and what it wants done.
    let found = loop {
        match hub.search(&Search::new("capital letters")).await?.agents.into_iter().next() {
            Some(best) => break best,
            None => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    };
    // With a hub that strangers use, this must be `Outbound::public_only()`.
    let remote = Remote::new(&found.endpoint.context("it lists no address")?, Outbound::allowing_private())?;
    let result = remote.call(&remote.card().await?, None, &input_from_text("the bridge is open")).await?;
    println!("{} says {}", found.agent_id, result["text"]);
    ensure!(result["text"] == "THE BRIDGE IS OPEN");
    Ok(())
}
