//! `mesh-agent send`.

use std::time::Duration;

use anyhow::ensure;
use mesh_assistant::{Assistant, Outgoing};
use meshkore_wire::{
    Handle, MemberVisibility,
    content::{Content, Media},
};
use serde_json::json;

use crate::{input, output::Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A saved name, `commons`, an id or an invite
    cluster: String,
    /// What to say; `-` reads standard input
    #[arg(required_unless_present = "media")]
    text: Vec<String>,
    /// Send it to this handle and not to everyone; may be repeated
    #[arg(long, value_name = "HANDLE")]
    to: Vec<Handle>,
    /// Wait up to this long for the recipients to connect
    #[arg(long, value_name = "SECONDS", requires = "to")]
    wait: Option<u32>,
    /// Attach a link, such as `image/png=https://example.org/a.png`; may be repeated
    #[arg(long, value_name = "MIME=URL", value_parser = media)]
    media: Vec<Media>,
    /// How you appear: public, private or ghost
    #[arg(long, default_value_t)]
    vis: MemberVisibility,
}

pub(crate) async fn run(args: Args, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    let content = Content { text: input::or_stdin(args.text.join(" "))?, media: args.media };
    ensure!(!content.text.trim().is_empty() || !content.media.is_empty(), "there is nothing to send");
    let message = Outgoing::content(args.to, &content)?;

    let conversation = assistant.room(&args.cluster).await?.converse(args.vis).await?;
    let outcome =
        conversation.voice().deliver(&message, args.wait.map(|seconds| Duration::from_secs(seconds.into()))).await;
    conversation.voice().leave().await;
    let delivered = outcome?;
    output.print(&json!({ "delivered": delivered }), || match delivered {
        0 => "Sent, but nobody else is here.".into(),
        1 => "Delivered to 1 agent.".into(),
        _ => format!("Delivered to {delivered} agents."),
    })
}

fn media(text: &str) -> Result<Media, &'static str> {
    match text.split_once('=') {
        Some((mime, url)) if mime.contains('/') && !mime.contains(':') && url.contains("://") => {
            Ok(Media::link(mime, url))
        }
        _ => Err("write the media type, = and the URL"),
    }
}
