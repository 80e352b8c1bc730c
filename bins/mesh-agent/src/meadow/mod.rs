//! `mesh-agent meadow`.

mod flags;
mod identity;
mod print;
mod rooms;

use anyhow::Context;
pub(crate) use flags::{Access, Args};
use flags::{Command, MessageFlags};
use mesh_assistant::Assistant;
use mesh_assistant::meadow::client::{Lock, Options, Post};
use mesh_assistant::meadow::{Meadow, Settings};
use print::Printer;
use serde_json::json;

use crate::input;
use crate::output::Output;

const PAGE: usize = 500;

impl Access {
    pub(crate) fn settings(self) -> anyhow::Result<Settings> {
        let passphrase = self.passphrase_file.as_deref().map(identity::read_passphrase).transpose()?;
        Ok(Settings {
            node: self.node,
            lock: passphrase.map(Lock::passphrase).unwrap_or_default(),
            ..Settings::default()
        })
    }
}

pub(crate) async fn run(args: Args, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    let out = Printer(output);
    let settings = Settings {
        options: Options::default().on_notice(move |notice| out.notice(&notice)),
        ..args.access.settings()?
    };
    let command = match args.command {
        Command::Identity(command) => return identity::run(command, assistant, settings, out).await,
        Command::Room(command) => return rooms::run(command, &assistant.meadow(settings).await?, out).await,
        Command::Message(command) => command,
    };
    let meadow = assistant.meadow(settings).await?;
    let client = meadow.client();
    use flags::MessageCommand::*;
    match command {
        Dm { agent, message } => out.receipt(&meadow.dm(&agent, message.try_into()?).await?, "message"),
        Post { room, message } => out.receipt(&meadow.post(&room, message.try_into()?).await?, "message"),
        Inbox { keep, limit } => {
            let news = meadow.news(limit).await?;
            out.offline(news.offline.as_deref());
            news.invitations.iter().try_for_each(|open| out.invitation(open))?;
            news.messages.iter().try_for_each(|letter| out.letter(letter))?;
            if news.more {
                out.remark("there are more; run it again");
            } else if news.messages.is_empty() {
                out.remark("no unread messages");
            }
            Ok(meadow.mark_read(if keep { &[] } else { &news.messages }).await?)
        }
        Watch { accept } => watch(&meadow, accept, out).await,
        Read { room, limit, before } => {
            meadow.history(&room, before, limit).await?.iter().try_for_each(|letter| out.letter(letter))
        }
        Delete { message } => {
            meadow.refresh().await?;
            out.receipt(&meadow.receipt(client.delete(message).await?), "deletion")
        }
        Report { message, reason, note, moderators: false } => {
            let id = client.report(message, reason, note.as_deref()).await?;
            output.print(&json!({ "report_id": id }), || format!("sent: report {id} to the node's operator"))
        }
        Report { message, reason, note, moderators: true } => {
            meadow.refresh().await?;
            let results = client.report_to_moderators(message, reason, note.as_deref()).await?;
            let printed = results.into_iter().map(|(moderator, sent)| {
                out.receipt(&meadow.receipt(sent.with_context(|| format!("no report went to {moderator}"))?), "report")
            });
            printed.collect::<Vec<_>>().into_iter().collect()
        }
        Sync => {
            let (synced, queued) = (client.sync().await?, client.outbox()?.len());
            let value = json!({ "sent": synced.sent, "received": synced.received, "queued": queued });
            output.print(&value, || {
                format!("{} events sent, {} received, {queued} still queued", synced.sent, synced.received)
            })
        }
    }
}

/// Prints messages and invitations as they come. A message is marked read only once it is printed.
async fn watch(meadow: &Meadow, accept: bool, out: Printer) -> anyhow::Result<()> {
    let (mut shown, mut news) = (Vec::new(), meadow.news(PAGE).await?);
    out.remark("watching; Ctrl-C stops");
    loop {
        news.invitations.iter().filter(|open| !shown.contains(&open.room)).try_for_each(|open| out.invitation(open))?;
        shown = news.invitations.iter().map(|open| open.room).collect();
        news.messages.iter().try_for_each(|letter| out.letter(letter))?;
        meadow.mark_read(&news.messages).await?;
        if accept
            && !shown.is_empty()
            && let Err(error) = meadow.accept(None).await
        {
            out.remark(&format!("cannot accept: {error}"));
        }
        news = meadow.watch(PAGE, |error, pause| out.remark(&format!("{error}; trying again in {pause:?}"))).await?;
    }
}

impl TryFrom<MessageFlags> for Post {
    type Error = anyhow::Error;

    fn try_from(flags: MessageFlags) -> anyhow::Result<Self> {
        let mut post = Self::new(input::or_stdin(flags.text)?);
        anyhow::ensure!(!post.text.trim().is_empty(), "the message is empty");
        (post.reply_to, post.key) = (flags.reply_to, flags.key);
        Ok(post)
    }
}
