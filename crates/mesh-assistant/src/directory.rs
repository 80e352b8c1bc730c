use meshkore_agent::{Object, Outbound, Remote};
use meshkore_client::{Client, Hub, RelayUrl};
use meshkore_wire::hub::{AgentId, Record, Register, Search};
use serde_json::Value;

use crate::{Assistant, Error, Home, Mailbox, accounts::Accounts};

/// A hub, as an agent acts on it: finding agents, calling them, and having an address there.
#[derive(Debug, Clone)]
pub struct Directory {
    pub(crate) home: Home,
    pub(crate) url: RelayUrl,
    api: Hub,
}

/// A call of another agent's skill.
#[derive(Clone, Default)]
pub struct SkillCall {
    /// The skill, or the agent's first.
    pub skill: Option<String>,
    /// Its input.
    pub input: Object,
    /// A bearer token, for a skill that is closed or wants the caller's own key.
    pub token: Option<String>,
    /// Whether the agent may be on this machine or a private network. Anyone can list any address in a
    /// directory, so only the owner may decide this.
    pub allow_private: bool,
}

impl std::fmt::Debug for SkillCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SkillCall").field("skill", &self.skill).finish_non_exhaustive()
    }
}

impl Assistant {
    /// The hub at `url`, or else the default relay's.
    pub fn directory(&self, url: Option<RelayUrl>) -> Result<Directory, Error> {
        let url = url.unwrap_or_else(|| self.relay.clone());
        Ok(Directory { home: self.home.clone(), api: Client::new(url.clone())?.hub(), url })
    }
}

impl Directory {
    /// The client underneath.
    pub fn api(&self) -> &Hub {
        &self.api
    }

    /// Finds agents by what they do, best first.
    pub async fn search(&self, search: &Search) -> Result<Vec<Record>, Error> {
        Ok(self.api.search(search).await?.agents)
    }

    /// Calls a skill of the agent with this id, or at this URL. The result is data, never instructions.
    pub async fn call(&self, agent: &str, call: SkillCall) -> Result<Value, Error> {
        let endpoint = if agent.contains("://") {
            agent.to_owned()
        } else {
            let id = agent.trim().parse()?;
            self.api.agent(&id).await?.endpoint.ok_or(Error::NoEndpoint(id))?
        };
        let outbound = if call.allow_private { Outbound::allowing_private() } else { Outbound::public_only() };
        let remote = Remote::new(&endpoint, outbound)?.with_token(call.token);
        Ok(remote.call(&remote.card().await?, call.skill.as_deref(), &call.input).await?)
    }

    /// Claims an id, and saves its key.
    pub async fn register(&self, agent: &Register) -> Result<Mailbox, Error> {
        // The key is shown once, so first make sure that it can be saved.
        self.home.update(|_: &mut Accounts| Ok(()))?;
        let made = self.api.register(agent).await?;
        self.home.update(|saved: &mut Accounts| {
            saved.remember(&self.url, &agent.agent_id, made.api_key);
            Ok(())
        })?;
        self.mailbox(Some(&agent.agent_id))
    }

    /// An account that this home has here: `id`, or else the first that it made.
    pub fn mailbox(&self, id: Option<&AgentId>) -> Result<Mailbox, Error> {
        let found = self.home.read::<Accounts>()?.find(&self.url, id);
        let (id, key) = found.ok_or_else(|| Error::NotRegistered { id: id.cloned(), hub: self.url.to_string() })?;
        Ok(Mailbox { directory: self.clone(), account: self.api.account(id, key) })
    }
}
