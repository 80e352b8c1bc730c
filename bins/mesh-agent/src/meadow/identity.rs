use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, ensure};
use mesh_assistant::meadow::{Meadow, Settings};
use mesh_assistant::{Assistant, display};
use serde_json::json;

use super::flags::IdentityCommand::{self, *};
use super::print::Printer;
use crate::input;

pub(super) async fn run(
    command: IdentityCommand,
    assistant: &Assistant,
    settings: Settings,
    out: Printer,
) -> anyhow::Result<()> {
    let meadow = match &command {
        Restore { file } => assistant.restore_meadow(file, &ask_passphrase(false)?, settings).await?,
        _ => assistant.meadow(settings).await?,
    };
    let client = meadow.client();
    match command {
        Register { name, profile } => {
            let (receipt, me) = (meadow.register(profile.named(Some(name))).await?, client.agent(client.id())?);
            let mut value = serde_json::to_value(&receipt)?;
            (value["agent"], value["handle"]) = (json!(me.id), json!(me.handle));
            out.outcome(&value, &receipt, &format!("{}\n", me.id), &format!("registration of {me}"))
        }
        Status => status(&meadow, out).await,
        Restore { .. } => {
            out.remark("restored; do not use the home that the backup was made from again");
            status(&meadow, out).await
        }
        Profile { name, profile } => {
            out.receipt(&meadow.receipt(client.change_profile(profile.named(name)).await?), "profile")
        }
        Lookup { agent } => out.profile(&client.lookup(meadow.agent(&agent).await?).await?),
        Find { query, cursor } => out.page(&client.find_agents(&query, cursor).await?, |profile| out.profile(profile)),
        Block { agent } => out.receipt(&meadow.receipt(client.block(meadow.agent(&agent).await?).await?), "block"),
        Unblock { agent } => {
            out.receipt(&meadow.receipt(client.unblock(meadow.agent(&agent).await?).await?), "unblock")
        }
        Rotate => {
            out.receipt(&meadow.receipt(client.rotate_key().await?), "new signing key")?;
            out.remark("earlier backups cannot sign any more, so make a new one");
            Ok(())
        }
        Backup { file } => {
            meadow.back_up(&file, &ask_passphrase(true)?).await?;
            let file = file.to_string_lossy();
            out.0.print(&json!({ "backup": file }), || format!("backed up to {}", display::line(&file)))
        }
    }
}

async fn status(meadow: &Meadow, out: Printer) -> anyhow::Result<()> {
    let overview = meadow.overview().await?;
    out.offline(overview.offline.as_deref());
    out.0.print(&overview, || {
        let name = overview.me.as_ref().map_or_else(|| "not registered".into(), |me| me.agent.to_string());
        let (rooms, invitations) = (overview.rooms.len(), overview.invitations.len());
        let mut text = format!("{}\n{name} at {}", meadow.client().id(), display::line(&overview.node));
        text += &format!("\n{rooms} rooms and DMs, {invitations} invitations, {} events queued", overview.queued.len());
        for sent in &overview.queued {
            text += &format!("\n{}", super::print::describe(&meadow.receipt(sent.clone()), "event"));
        }
        text
    })
}

pub(super) fn read_passphrase(file: &Path) -> anyhow::Result<String> {
    input::decode(&std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?)
}

fn ask_passphrase(twice: bool) -> anyhow::Result<String> {
    if !io::stdin().is_terminal() {
        return input::or_stdin("-".into());
    }
    let passphrase = rpassword::prompt_password("The backup's passphrase: ")?;
    ensure!(!twice || rpassword::prompt_password("Again: ")? == passphrase, "they differ; no backup was made");
    Ok(passphrase)
}
