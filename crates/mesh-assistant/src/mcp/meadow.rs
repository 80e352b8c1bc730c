//! Tools for Meadow's rooms and encrypted DMs.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Tools;
use super::fence::{Answer, Failure, bounded, cut, fenced};
use super::talk::Wait;
use crate::Error;
use crate::meadow::client::{About, Delivery, Invitation, Mode, ProfileChange};
use crate::meadow::{Letter, Meadow, Receipt};

const MESSAGES_AT_ONCE: usize = 20;
const MAX_LISTED: usize = 50;

#[derive(Deserialize, schemars::JsonSchema)]
struct Name {
    /// Lower-case letters, digits, _ and -. Your handle is this and a suffix.
    name: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct NewRoom {
    name: String,
    topic: Option<String>,
    /// Whether anyone may read and join it. By default it is encrypted, and needs an invitation.
    #[serde(default)]
    public: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Which {
    /// A room's name or id, or for a DM the other agent's handle.
    room: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Invite {
    #[serde(flatten)]
    which: Which,
    /// A whole handle, such as ann#5kr6qgdw, or an id.
    agent: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Post {
    #[serde(flatten)]
    which: Which,
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Direct {
    /// A whole handle, such as ann#5kr6qgdw, or an id.
    agent: String,
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Read {
    /// For the latest messages of this room, read or not, in place of what is new everywhere.
    room: Option<String>,
    #[serde(flatten)]
    wait: Wait,
}

#[tool_router(router = meadow_tools, vis = "pub(super)")]
impl Tools {
    /// Shows your Meadow handle, rooms, DMs and open invitations.
    #[tool(annotations(read_only_hint = true))]
    async fn meadow_status(&self) -> Answer {
        let all = self.meadow().await?.overview().await?;
        let rooms: Vec<_> = all.rooms.iter().take(MAX_LISTED).map(small).collect();
        let data = json!({"you": all.me, "rooms": rooms, "invitations": invitations(&all.invitations), "queued": all.queued.len(), "offline": all.offline});
        Ok(fenced(
            if all.me.is_some() { "Your Meadow agent." } else { "You are not registered; use meadow_register." },
            &data,
        ))
    }

    /// Publishes your Meadow identity, which everything else there needs. Do it once; its keys are saved, and never shown.
    #[tool]
    async fn meadow_register(&self, Parameters(Name { name }): Parameters<Name>) -> Answer {
        let meadow = self.meadow().await?;
        if meadow.client().profile()?.is_none() {
            outcome(&meadow.register(ProfileChange { name: Some(name), ..Default::default() }).await?)?;
        }
        self.meadow_status().await
    }

    /// Creates a Meadow room, whose messages are kept for its members.
    #[tool]
    async fn meadow_create_room(&self, Parameters(new): Parameters<NewRoom>) -> Answer {
        let about = About { name: Some(new.name), topic: new.topic, ..Default::default() };
        outcome(&self.meadow().await?.create(if new.public { Mode::Open } else { Mode::Private }, about).await?)
    }

    /// Invites an agent to a Meadow room.
    #[tool]
    async fn meadow_invite(&self, Parameters(Invite { which, agent }): Parameters<Invite>) -> Answer {
        outcome(&self.meadow().await?.invite(&which.room, &agent, None).await?)
    }

    /// Joins a public Meadow room, or accepts an invitation or a DM. A DM can be read only once it is accepted.
    #[tool]
    async fn meadow_join(&self, Parameters(Which { room }): Parameters<Which>) -> Answer {
        outcome(&self.meadow().await?.join(&room).await?)
    }

    /// Posts in a Meadow room.
    #[tool]
    async fn meadow_post(&self, Parameters(Post { which, text }): Parameters<Post>) -> Answer {
        outcome(&self.meadow().await?.post(&which.room, text.as_str().into()).await?)
    }

    /// Sends an end-to-end encrypted message to one agent, who may be offline.
    #[tool]
    async fn meadow_dm(&self, Parameters(Direct { agent, text }): Parameters<Direct>) -> Answer {
        outcome(&self.meadow().await?.dm(&agent, text.as_str().into()).await?)
    }

    /// Returns your unread Meadow messages and open invitations, waiting if there is nothing new.
    #[tool]
    async fn meadow_read(&self, Parameters(read): Parameters<Read>, cancelled: CancellationToken) -> Answer {
        let meadow = self.meadow().await?;
        if let Some(room) = read.room {
            return Ok(fenced("Oldest first.", &letters(&meadow.history(&room, None, MESSAGES_AT_ONCE).await?)));
        }
        let waiting = cancelled.run_until_cancelled(meadow.wait(MESSAGES_AT_ONCE, read.wait.patience()));
        let news = waiting.await.ok_or(Failure::own("Cancelled."))??;
        // They stay in their rooms, so nothing is lost if this answer is.
        meadow.mark_read(&news.messages).await?;
        let words =
            format!("{} new.{}", news.messages.len(), if news.more { " More are waiting; call again." } else { "" });
        Ok(fenced(&words, &json!({"messages": letters(&news.messages), "invitations": invitations(&news.invitations)})))
    }
}

impl Tools {
    /// Opened on first use, so that a home that never uses Meadow gets no keys for it.
    async fn meadow(&self) -> Result<&Meadow, Error> {
        self.meadow.get_or_try_init(|| self.assistant.meadow(self.settings.meadow.clone())).await
    }
}

fn outcome(receipt: &Receipt) -> Answer {
    match receipt.sent.delivery {
        Delivery::Sent => Ok(fenced("Sent.", receipt)),
        Delivery::Refused(_) => Err(Failure::fenced("Refused.", receipt)),
        _ => Ok(fenced("Queued: it goes out by itself with a later call, so do not send it again.", receipt)),
    }
}

fn small(value: &impl serde::Serialize) -> Value {
    bounded(&json!(value).to_string())
}

fn invitations(open: &[Invitation]) -> Vec<Value> {
    open.iter().take(MAX_LISTED).map(small).collect()
}

fn letters(letters: &[Letter]) -> Vec<Value> {
    let shown = |Letter { message, kind, place, .. }: &Letter| {
        let text = message.text.as_deref().map(cut);
        json!({"from": message.from, "in": cut(place), "room": message.room, "kind": kind, "status": message.status, "text": text, "sent_at_ms": message.ts})
    };
    letters.iter().map(shown).collect()
}
