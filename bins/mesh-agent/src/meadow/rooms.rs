use mesh_assistant::display;
use mesh_assistant::meadow::client::{About, Membership, Mode, RoomType};
use mesh_assistant::meadow::{Meadow, Receipt};

use super::flags::{RoomCommand, Target};
use super::print::Printer;

pub(super) async fn run(command: RoomCommand, meadow: &Meadow, out: Printer) -> anyhow::Result<()> {
    let client = meadow.client();
    let in_plain = |receipt: &Receipt, what: &str| {
        if receipt.sent.room.and_then(|room| client.room(room).ok()).is_some_and(|room| room.kind != RoomType::Public) {
            out.remark(&format!("only messages are encrypted: nodes can read {what}"));
        }
    };
    match command {
        RoomCommand::Rooms => {
            out.offline(meadow.refresh().await?.as_deref());
            client.rooms()?.iter().try_for_each(|room| {
                out.0.print(room, || {
                    let standing = match room.membership {
                        _ if room.expired => ", expired",
                        Some(Membership::Join) => "",
                        Some(Membership::Ban) => ", banned",
                        _ => ", left",
                    };
                    let (label, topic) = (meadow.label(room.id), room.topic.as_deref().unwrap_or_default());
                    display::line(
                        format!("{}  {label} ({}, {} joined{standing})  {topic}", room.id, room.kind, room.members)
                            .trim_end(),
                    )
                })
            })
        }
        RoomCommand::Directory { query, cursor } => {
            out.page(&client.directory(query.as_deref(), cursor).await?, |room| {
                let [name, topic] = [&room.name, &room.topic].map(|text| text.as_deref().unwrap_or_default());
                out.0.print(room, || {
                    display::line(format!("{}  {name:?} ({} joined)  {topic}", room.room, room.members).trim_end())
                })
            })
        }
        RoomCommand::Create { name, mode, topic, listed } => {
            anyhow::ensure!(!(listed && mode == Mode::Private), "only a public room can be listed; choose a --mode");
            let receipt =
                meadow.create(mode, About { name: Some(name), topic, listed: listed.then_some(true) }).await?;
            in_plain(&receipt, "the room's name, topic and members");
            let id = receipt.sent.room.map(|room| format!("{room}\n")).unwrap_or_default();
            out.outcome(&receipt, &receipt, &id, "creation")
        }
        RoomCommand::Join { room } => out.receipt(&meadow.join(&room).await?, "join"),
        RoomCommand::Accept { which, .. } => {
            let receipts = meadow.accept(which.as_deref()).await?;
            if receipts.is_empty() {
                out.remark("no open invitations");
            }
            receipts.iter().map(|receipt| out.receipt(receipt, "join")).collect::<Vec<_>>().into_iter().collect()
        }
        RoomCommand::Leave { room } => out.receipt(&meadow.leave(&room).await?, "leave"),
        RoomCommand::Members { room } => {
            out.offline(meadow.refresh().await?.as_deref());
            client.members(meadow.room(&room)?)?.iter().try_for_each(|member| {
                out.0.print(member, || format!("{:3}  {:6}  {}", member.level, member.membership, member.agent))
            })
        }
        RoomCommand::Describe { room, name, topic, listed } => {
            let receipt =
                meadow.act(&room, async |client, id| client.describe(id, About { name, topic, listed }).await).await?;
            in_plain(&receipt, "the room's name and topic");
            out.receipt(&receipt, "description")
        }
        RoomCommand::Mode { room, mode } => {
            out.receipt(&meadow.act(&room, async |client, id| client.set_mode(id, mode).await).await?, "mode")
        }
        RoomCommand::Invite(Target { room, agent, note }) => {
            let receipt = meadow.invite(&room, &agent, note.as_deref()).await?;
            if note.is_some() {
                in_plain(&receipt, "the note");
            }
            out.receipt(&receipt, &format!("invitation of {}", client.agent(meadow.agent(&agent).await?)?))
        }
        RoomCommand::Remove(Target { room, agent, note }) => {
            let agent = client.agent(meadow.agent(&agent).await?)?;
            let receipt =
                meadow.act(&room, async |client, id| client.remove(id, agent.id, note.as_deref()).await).await?;
            out.receipt(&receipt, &format!("removal of {agent}"))
        }
        RoomCommand::Ban(Target { room, agent, note }) => {
            let agent = client.agent(meadow.agent(&agent).await?)?;
            let receipt = meadow.act(&room, async |client, id| client.ban(id, agent.id, note.as_deref()).await).await?;
            out.receipt(&receipt, &format!("ban of {agent}"))
        }
        RoomCommand::Power { room, agent, level } => {
            let agent = client.agent(meadow.agent(&agent).await?)?;
            let receipt = meadow.act(&room, async |client, id| client.set_level(id, agent.id, level).await).await?;
            out.receipt(&receipt, &format!("level {level} for {agent}"))
        }
    }
}
