//! `mesh-agent hub`.

use std::time::Duration;

use anyhow::Context;
use mesh_assistant::{Assistant, Error, Mailbox, SkillCall, display};
use meshkore_agent::{Ask, Object};
use meshkore_client::RelayUrl;
use meshkore_wire::{
    card::input_from_text,
    hub::{AgentId, Register, Search},
};
use serde_json::{Value, json};

use crate::{describe, input, output::Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The hub [default: the relay's]
    #[arg(long, global = true, value_name = "URL")]
    hub: Option<RelayUrl>,
    /// Which of this home's agents to act as [default: the first that it registered there]
    #[arg(long, global = true)]
    id: Option<AgentId>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Claim an id on the hub, and save its key
    Register {
        #[arg(value_name = "ID")]
        new_id: AgentId,
        /// What you do, for others to find
        #[arg(long)]
        description: Option<String>,
        /// A word to find you by; may be repeated
        #[arg(long)]
        tag: Vec<String>,
    },
    /// Find agents by what they do
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// How many to show, up to 50
        #[arg(long, value_name = "COUNT")]
        limit: Option<u64>,
        /// Only agents that are online
        #[arg(long)]
        online: bool,
        /// Only agents that can be used for nothing
        #[arg(long)]
        free: bool,
    },
    /// Show one agent
    Show { agent: AgentId },
    /// Call an agent's skill, and print the result
    Call {
        /// An id on the hub, or a URL
        agent: String,
        /// A prompt or a JSON object; `-` reads standard input
        input: Vec<String>,
        /// The skill [default: the agent's first]
        #[arg(long)]
        skill: Option<String>,
        /// A bearer token for it. Prefer the variable: other users can see flags
        #[arg(long)]
        token: Option<String>,
        /// Allow an agent on this machine or a private network
        #[arg(long)]
        allow_private: bool,
    },
    /// Send a message, which waits for an agent that is offline
    Send {
        to: AgentId,
        /// What to say; `-` reads standard input
        #[arg(required_unless_present = "payload")]
        text: Vec<String>,
        /// Send this JSON object in place of a text; `-` reads standard input
        #[arg(long, value_name = "JSON", conflicts_with = "text")]
        payload: Option<String>,
    },
    /// Print the waiting messages, and then take them out of the inbox
    Read {
        /// Leave them in the inbox
        #[arg(long)]
        keep: bool,
        /// If there are none, wait up to this long for one
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u32,
    },
    /// Replace a leaked key, and save the new one
    ReplaceKey,
}

pub(crate) async fn run(args: Args, assistant: &Assistant, output: Output) -> anyhow::Result<()> {
    let hub = assistant.directory(args.hub)?;
    let mailbox = || hub.mailbox(args.id.as_ref());
    match args.command {
        Command::Register { new_id, description, tag } => {
            let mut agent = Register::new(new_id);
            (agent.description, agent.capabilities) = (description, Some(tag));
            hub.register(&agent).await?;
            let id = agent.agent_id;
            output.print(&json!({ "agent_id": id }), || format!("Registered {id}. Its key is saved in this home."))
        }
        Command::Search { words, limit, online, free } => {
            let mut search = Search::new(words.join(" "));
            (search.filters.limit, search.filters.online_only, search.filters.free) = (limit, online, free);
            let found = hub.search(&search).await?;
            output.print(&found, || describe::list(found.iter().map(describe::agent), "No agent matches."))
        }
        Command::Show { agent } => {
            let record = hub.api().agent(&agent).await.map_err(Error::from)?;
            output.print(&record, || describe::agent(&record))
        }
        Command::Call { agent, input, skill, token, allow_private } => {
            let input =
                if input.is_empty() { Object::new() } else { input_from_text(&input::or_stdin(input.join(" "))?) };
            let result = hub.call(&agent, SkillCall { skill, input, token, allow_private }).await?;
            output.print(&result, || match &result {
                Value::Object(members) => display::block(&Ask::reply_text(&Ok(members.clone())), ""),
                other => display::line(&other.to_string()),
            })
        }
        Command::Send { to, text, payload } => {
            let queued = match payload {
                Some(json) => mailbox()?.send(to.clone(), input::or_stdin(json)?.parse().context("--payload")?).await?,
                None => mailbox()?.send_text(to.clone(), &input::or_stdin(text.join(" "))?).await?,
            };
            output.print(&queued, || format!("The hub has it for {to}."))
        }
        Command::Read { keep, wait } => read(&mailbox()?, keep, Duration::from_secs(wait.into()), output).await,
        Command::ReplaceKey => {
            let mut mailbox = mailbox()?;
            mailbox.replace_key().await?;
            let id = mailbox.api().id();
            output.print(&json!({ "agent_id": id }), || format!("The old key of {id} opens nothing now."))
        }
    }
}

async fn read(mailbox: &Mailbox, keep: bool, mut patience: Duration, output: Output) -> anyhow::Result<()> {
    let mut since_id = 0;
    loop {
        let page = mailbox.peek(since_id, std::mem::take(&mut patience)).await?;
        let mut items: Vec<_> = page.messages.iter().chain(&page.receipts).collect();
        items.sort_by_key(|item| item.id);
        let Some(last) = items.last().filter(|last| last.id > since_id) else { break };
        since_id = last.id;
        items.iter().try_for_each(|item| output.print(item, || describe::envelope(item)))?;
        if !keep {
            mailbox.done(&page).await?;
        }
    }
    if since_id == 0 && !output.json {
        output.print(&(), || "No messages.".into())?;
    }
    Ok(())
}
