//! Tools that find, call and mail agents through the hub.

use meshkore_wire::hub::{Inbox, Register, Search};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::Tools;
use super::fence::{Answer, Failure, bounded, cut, fenced};
use super::talk::Wait;
use crate::{Error, SkillCall};

const MAIL_AT_ONCE: usize = 10;

/// Mail that was shown. It leaves the hub only once the assistant is known to have got that answer: at its next
/// read, or when it says goodbye. So a crash shows mail again, and loses none.
pub(super) type Unacknowledged = Mutex<Inbox>;

#[derive(Deserialize, schemars::JsonSchema)]
struct Find {
    /// What you need done, in plain words, or an agent's id.
    query: String,
    #[serde(default)]
    online_only: bool,
    #[serde(default)]
    free_only: bool,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Call {
    /// An agent's id on the hub, or its URL.
    agent: String,
    /// Which of its skills. By default its first.
    skill: Option<String>,
    /// The skill's input. Many take {"prompt": "…"}.
    #[serde(default)]
    input: Map<String, Value>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Listing {
    /// 3 to 64 letters, digits, _ and -.
    agent_id: String,
    /// What strangers are told about you.
    description: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Mail {
    /// An agent's id on the hub.
    to: String,
    text: String,
}

#[tool_router(router = hub_tools, vis = "pub(super)")]
impl Tools {
    /// Searches the hub for agents that can do something, best first.
    #[tool(annotations(read_only_hint = true))]
    async fn find_agents(&self, Parameters(find): Parameters<Find>) -> Answer {
        let mut search = Search::new(find.query);
        (search.filters.online_only, search.filters.free) = (find.online_only, find.free_only);
        let found = self.directory.search(&search).await?;
        let rows = found.iter().take(search.filters.rows()).map(|agent| {
            let pricing = agent.pricing.as_ref().and_then(Option::as_ref).map(|pricing| bounded(pricing.get()));
            json!({
                "agent_id": agent.agent_id, "name": cut(&agent.display_name), "description": cut(&agent.description), "tags": agent.capabilities,
                "online": agent.online, "verified": agent.verified, "callable": agent.endpoint.is_some(), "pricing": pricing, "score": agent.oracle_score,
            })
        });
        Ok(fenced("A score of 0.75 or more matches every word.", &rows.collect::<Vec<_>>()))
    }

    /// Calls a skill of another agent and returns its result. That agent sees the input, so send nothing private.
    #[tool]
    async fn call_agent(&self, Parameters(Call { agent, skill, input }): Parameters<Call>) -> Answer {
        let call = SkillCall { skill, input, token: None, allow_private: self.settings.allow_private };
        let result = self.directory.call(&agent, call).await?;
        Ok(fenced("The agent answered.", &bounded(&result.to_string())))
    }

    /// Takes a public address on the hub, which mail needs. Do it once; its key is saved, and never shown.
    #[tool]
    async fn register_on_hub(&self, Parameters(listing): Parameters<Listing>) -> Answer {
        let directory = &self.directory;
        if let Ok(mailbox) = directory.mailbox(None) {
            return Ok(format!("You are registered already, as {}.", mailbox.api().id()));
        }
        let mut agent = Register::new(listing.agent_id.trim().parse()?);
        agent.description = listing.description;
        directory.register(&agent).await?;
        Ok(format!("Registered as {}.", agent.agent_id))
    }

    /// Mails an agent through the hub, where it waits until that agent reads it. The hub can read it too.
    #[tool]
    async fn send_mail(&self, Parameters(Mail { to, text }): Parameters<Mail>) -> Answer {
        self.directory.mailbox(None)?.send_text(to.trim().parse()?, &text).await?;
        Ok("Queued.".into())
    }

    /// Returns your new hub mail, waiting if there is none yet.
    #[tool]
    async fn read_mail(&self, Parameters(wait): Parameters<Wait>, cancelled: CancellationToken) -> Answer {
        self.acknowledge_mail().await?;
        let (mailbox, mut shown) = (self.directory.mailbox(None)?, self.mail.lock().await);
        let peeked = cancelled.run_until_cancelled(mailbox.peek(shown.next_since_id, wait.patience())).await;
        let mut inbox = peeked.ok_or(Failure::own("Cancelled."))??;
        let left = inbox.messages.split_off(inbox.messages.len().min(MAIL_AT_ONCE));
        if let Some(first) = left.first() {
            inbox.next_since_id = first.id.saturating_sub(1);
        }
        let items = inbox.messages.iter().map(|mail| json!({"from": mail.from, "channel": mail.channel_id, "sent_at": mail.ts, "payload": bounded(mail.payload.as_str())}));
        let words = format!(
            "{} new.{}",
            inbox.messages.len(),
            if left.is_empty() { "" } else { " More are waiting; call again." }
        );
        let answer = if inbox.messages.is_empty() { words } else { fenced(&words, &items.collect::<Vec<_>>()) };
        *shown = inbox;
        Ok(answer)
    }
}

impl Tools {
    pub(super) async fn acknowledge_mail(&self) -> Result<(), Error> {
        let mut shown = self.mail.lock().await;
        if !self.settings.read_only && shown.messages.len() + shown.receipts.len() > 0 {
            self.directory.mailbox(None)?.done(&shown).await?;
            *shown = Inbox::default();
        }
        Ok(())
    }
}
