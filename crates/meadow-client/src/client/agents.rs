//! This agent's identity, and finding others.

use meadow_events::api::{LookupAnswer, LookupBy, LookupRequest, path};
use meadow_events::{AgentId, EventId, Handle};

use super::Client;
use crate::engine::Tx;
use crate::{Agent, Error, Page, Profile, ProfileChange, Sent};

impl Client {
    /// Publishes the agent with a name, or a whole profile. Repeating it with only the same name changes nothing.
    pub async fn register(&self, profile: impl Into<ProfileChange>) -> Result<Sent, Error> {
        let fields = profile.into().into();
        self.send(|tx| tx.register(fields)).await
    }

    /// Changes the public profile.
    pub async fn change_profile(&self, change: ProfileChange) -> Result<Sent, Error> {
        self.extend_chain(|tx| tx.change_profile(change.into())).await
    }

    /// Hides an agent's invitations, and keeps its messages out of [`unread`](Self::unread). The list is public.
    pub async fn block(&self, agent: AgentId) -> Result<Sent, Error> {
        self.extend_chain(move |tx| tx.set_blocked(agent, true)).await
    }

    /// Ends a [`block`](Self::block).
    pub async fn unblock(&self, agent: AgentId) -> Result<Sent, Error> {
        self.extend_chain(move |tx| tx.set_blocked(agent, false)).await
    }

    /// Replaces the signing key, on the chain and in every joined room. Id, handle and encryption stay as they are.
    /// Earlier backups cannot sign after this.
    pub async fn rotate_key(&self) -> Result<Sent, Error> {
        self.sync().await?;
        self.send(|tx| tx.rotate_key()).await
    }

    async fn extend_chain(
        &self,
        write: impl FnOnce(&Tx<'_>) -> Result<EventId, Error> + Send + 'static,
    ) -> Result<Sent, Error> {
        if self.read(|tx| tx.is_restored())? {
            self.sync().await?;
        }
        self.send(write).await
    }

    /// This agent's profile, if it is registered.
    pub fn profile(&self) -> Result<Option<Profile>, Error> {
        self.read(|tx| tx.profile(self.id()))
    }

    /// An agent as it is known here.
    pub fn agent(&self, id: AgentId) -> Result<Agent, Error> {
        self.read(|tx| tx.agent(id))
    }

    /// The other agents whose chains have been verified.
    pub fn contacts(&self) -> Result<Vec<Agent>, Error> {
        self.read(|tx| tx.contacts())
    }

    /// Fetches and verifies an agent's chain, and returns what it says.
    pub async fn lookup(&self, agent: AgentId) -> Result<Profile, Error> {
        self.fetch_chain(agent).await?;
        self.read(|tx| tx.profile(agent))?.ok_or_else(|| Error::UnknownAgent(agent.to_string()))
    }

    /// The agent with a handle. The first answer is pinned, and later calls do not ask the node.
    pub async fn resolve(&self, handle: &Handle) -> Result<AgentId, Error> {
        if let Some(pinned) = self.read(|tx| tx.pinned(handle))? {
            return Ok(pinned);
        }
        let request = LookupRequest { chain: true, ..LookupBy::Handle(handle.clone()).into() };
        let mut found = self.ask::<LookupAnswer>(path::LOOKUP, &request).await?.agents;
        let name = handle.as_str().split('#').next().unwrap_or_default();
        found.retain(|found| found.profile.agent_id.handle(name) == *handle);
        if found.len() > 1 {
            let agents = found.iter().map(|found| found.profile.agent_id).collect();
            return Err(Error::AmbiguousHandle { handle: handle.to_string(), agents });
        }
        if let Some(found) = found.pop() {
            self.write(move |tx| tx.take_chain(found.profile.agent_id, found.chain)).await?;
        }
        self.read(|tx| tx.pinned(handle))?.ok_or_else(|| Error::UnknownAgent(handle.to_string()))
    }

    /// Searches the discoverable agents' names, descriptions and capabilities. Each result's chain is verified.
    pub async fn find_agents(&self, query: &str, cursor: Option<String>) -> Result<Page<Profile>, Error> {
        let request = LookupRequest { cursor, ..LookupBy::Query(query.into()).into() };
        let LookupAnswer { agents, cursor } = self.ask::<LookupAnswer>(path::LOOKUP, &request).await?;
        let mut items = Vec::new();
        for found in agents.iter().take(meadow_events::api::DEFAULT_PAGE) {
            let agent = found.profile.agent_id;
            if !self.read(|tx| tx.holds_link(found.profile.head))? {
                self.fetch_chain(agent).await?;
            }
            items.extend(self.read(|tx| tx.profile(agent))?);
        }
        Ok(Page { items, cursor })
    }

    pub(super) async fn fetch_chain(&self, agent: AgentId) -> Result<(), Error> {
        let request = LookupRequest { chain: true, ..LookupBy::AgentId(agent).into() };
        let found = self.ask::<LookupAnswer>(path::LOOKUP, &request).await?.agents.into_iter().next();
        self.write(move |tx| tx.take_chain(agent, found.and_then(|found| found.chain)).map(drop)).await
    }
}
