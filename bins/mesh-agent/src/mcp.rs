//! `mesh-agent mcp`.

use mesh_assistant::{Assistant, McpSettings};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Offer no tool that sends, posts, creates, invites or calls, and listen as a ghost
    #[arg(long)]
    read_only: bool,
    /// Let tools call agents, and follow invites, on this machine or a private network
    #[arg(long)]
    allow_private: bool,
    #[command(flatten)]
    meadow: crate::meadow::Access,
}

pub(crate) async fn run(args: Args, assistant: &Assistant) -> anyhow::Result<()> {
    let mut settings = McpSettings::default();
    (settings.read_only, settings.allow_private) = (args.read_only, args.allow_private);
    settings.meadow = args.meadow.settings()?;
    Ok(assistant.serve_mcp(settings, tokio::io::stdin(), tokio::io::stdout()).await?)
}
