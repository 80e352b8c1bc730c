//! `mesh-agent probe`.

use std::time::Duration;

use anyhow::ensure;
use mesh_assistant::display::line;
use meshkore_agent::{Outbound, Probe, Remote};
use meshkore_client::{Client, RelayUrl};
use meshkore_wire::hub::AgentId;

use crate::{input, output::Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent's base URL
    url: String,
    /// Also check that it is online on this hub
    #[arg(long, value_name = "URL")]
    hub: Option<RelayUrl>,
    /// Its id there, if its /health does not say
    #[arg(long, requires = "hub")]
    id: Option<AgentId>,
    /// A bearer token for its closed skills; `-` reads standard input
    #[arg(long)]
    token: Option<String>,
    /// How long each request may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u32,
}

pub(crate) async fn run(args: Args, output: Output) -> anyhow::Result<()> {
    // The user typed this address, so it may be a private one.
    let agent = Remote::new(&args.url, Outbound::allowing_private())?
        .with_token(args.token.map(input::or_stdin).transpose()?)
        .with_timeout(Duration::from_secs(args.timeout.into()));
    let hub = args.hub.map(Client::new).transpose()?.map(|client| client.hub());
    let findings = Probe { agent, hub, id: args.id }.run().await;
    let printed = findings.iter().try_for_each(|finding| {
        output.print(finding, || {
            let fix = finding.fix.as_ref().map(|fix| format!(". To fix it: {fix}")).unwrap_or_default();
            line(&format!("{}  {}: {}{fix}", if finding.ok { "ok  " } else { "FAIL" }, finding.item, finding.detail))
        })
    });
    let failed = findings.iter().filter(|finding| !finding.ok).count();
    ensure!(failed == 0, "{failed} of {} checks failed", findings.len());
    printed
}
