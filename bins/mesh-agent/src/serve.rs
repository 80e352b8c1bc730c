//! `mesh-agent serve` and `mesh-agent token`.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, ensure};
use hedgerow_serve::{Network, process};
use mesh_assistant::Assistant;
use meshkore_agent::{Config, Listener, builtin};
use meshkore_client::RelayUrl;
use serde_json::json;

use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Address and port to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8788")]
    listen: SocketAddr,
    /// A TOML file with the agent's skills [default: echo, count, sha256 and time, under your handle]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where callers reach the agent, in place of the file's `url`; one of them is needed off loopback
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The hub to stay listed on, in place of the file's `hub`
    #[arg(long, value_name = "URL")]
    hub: Option<RelayUrl>,
    /// Address or range of a proxy whose X-Forwarded-For is believed; may be repeated
    #[arg(long, value_name = "CIDR")]
    trusted_proxy: Vec<Network>,
    /// Least level logged to standard error: error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: process::Level,
}

pub(crate) async fn run(args: Args, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    process::log_to_stderr(args.log);
    process::raise_file_limit().context("cannot raise the limit on open files")?;
    let mut config = match &args.config {
        Some(path) => Config::load(path)?,
        None => builtin::agent(assistant.handle()?.as_str()).into(),
    };
    config.hub = args.hub.or(config.hub);
    config.agent = config.agent.trusted_proxies(args.trusted_proxy.into_iter().collect());
    let public_url = args.public_url.or(config.url.take());
    let (is_local, hub_is_local) =
        (args.listen.ip().is_loopback(), config.hub.as_ref().is_none_or(RelayUrl::is_loopback));
    ensure!(
        public_url.is_some() || is_local && (hub_is_local || config.answer_hub),
        "callers on other machines need to know where the agent is: give --public-url, or `url` in the config"
    );

    let listener = Listener::bind(args.listen)?;
    let address = format!("http://{}", listener.local_addr());
    let host = assistant.host(config, public_url.as_ref().unwrap_or(&address)).await?;
    host.agent().ready().await;
    let stop = process::stop_signal().context("cannot catch signals")?;
    let (id, card) = (host.agent().id(), host.agent().card());
    let skills: Vec<_> = card.skills.iter().map(|skill| skill.id.as_str()).collect();
    // A supervisor that closed standard output still wants an agent.
    let _ = output.print(&json!({ "listening": address, "url": card.url, "agent_id": id, "skills": skills }), || {
        format!("listening on {address} as {id}, with the skills {}", skills.join(", "))
    });
    host.run(listener, stop).await;
    Ok(())
}

pub(crate) fn token(replace: bool, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    let token = if replace { assistant.replace_skill_token() } else { assistant.skill_token() }?;
    output.print(&json!({ "token": token }), || token.expose().into())
}
