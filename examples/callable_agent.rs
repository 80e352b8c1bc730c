//! An async function becomes an agent that MeshKore callers can use, and passes the protocol's checklist.

use anyhow::ensure;
use meshkore_agent::{About, Agent, Call, Failure, Listener, Outbound, Probe, Remote, Skill};
use serde_json::{Value, json};

async fn to_fahrenheit(call: Call) -> Result<Value, Failure> {
    let celsius = call.input()["celsius"].as_f64().ok_or(Failure::BadInput("celsius: must be a number".into()))?;
    Ok(json!({ "fahrenheit": celsius * 1.8 + 32.0 }))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let skill = Skill::new("to-fahrenheit", "Converts degrees Celsius to Fahrenheit.", to_fahrenheit)
        .requires("celsius")
        .example(r#"{"celsius": 20}"#);
    let listener = Listener::bind("127.0.0.1:0".parse()?)?;
    let url = format!("http://{}", listener.local_addr());
    let agent = Agent::builder(About::new("thermometer", "Converts temperatures.")).skill(skill).build(&url)?;
    tokio::spawn(agent.serve(listener, std::future::pending()));

    let agent = Remote::new(&url, Outbound::allowing_private())?;
    println!("{:#}", json!(agent.card().await?));
    for finding in (Probe { agent, hub: None, id: None }).run().await {
        println!("{}: {}", finding.item, finding.detail);
        ensure!(finding.ok, "the checklist failed");
    }
    Ok(())
}
