//! Agents' chains and profiles.

use hedgerow_store::UserText;
use meadow_events::api::{Chain, MAX_CHAIN_BYTES, MAX_CHAIN_EVENTS, searchable};
use meadow_events::json::{Raw, ToJson};
use meadow_events::{AgentId, ChainChange, Link, Lookup, LookupError, Profile, Text, VerifiedEvent};

use super::{Topic, View, Writing, decoded};
use crate::Error;

impl Writing<'_> {
    /// Stores a new agent event, and returns its receipt number.
    pub(crate) fn add_agent_event(&mut self, event: &VerifiedEvent, change: &ChainChange) -> Result<u64, Error> {
        let (agent, link, json) = (event.author(), change.link.to_json(), event.to_gateway_safe());
        let receipt = self.next_receipt(2 * (json.as_str().len() + link.len()));
        self.touch(Topic::Chain(agent));
        self.sql.execute(
            "INSERT INTO agent_events VALUES ($1, $2, $3, $4)",
            &[&receipt, &event.id().as_str(), &link, &json.as_str()],
        )?;
        if !change.is_head {
            self.sql.execute("UPDATE agents SET receipt = $2 WHERE id = $1", &[&agent.as_str(), &receipt])?;
            return Ok(receipt);
        }
        self.caches.heads.remove(&agent);
        let profile = Profile::at(&change.link, &self.tables())?;
        let name = Text::from(profile.name.as_str());
        let search = profile
            .discoverable
            .then(|| searchable([&name, &profile.description].into_iter().chain(&profile.capabilities)));
        self.sql.execute(
            "INSERT OR REPLACE INTO agents VALUES ($1, $2, $3, $4, $5, $6, $7)",
            &[
                &agent.as_str(),
                &receipt,
                &profile.name,
                &profile.handle.as_str(),
                &link,
                &search.as_deref().map(UserText),
                &profile.to_gateway_safe().as_str(),
            ],
        )?;
        Ok(receipt)
    }
}

impl View<'_> {
    /// An agent's profile as it is served.
    pub(crate) fn profile_json(&self, agent: AgentId) -> Result<Option<Raw>, Error> {
        Ok(self.sql.first("SELECT profile FROM agents WHERE id = $1", &[&agent.as_str()], |row| {
            row.get(0).map(Raw::from_safe)
        })?)
    }

    pub(crate) fn profile(&self, agent: AgentId) -> Result<Option<Profile>, Error> {
        Ok(self
            .sql
            .first("SELECT profile FROM agents WHERE id = $1", &[&agent.as_str()], |row| row.decode(0, decoded))?)
    }

    /// The path from an agent's `agent.register` to its head.
    pub(crate) fn chain(&self, agent: AgentId) -> Result<Option<Chain<Raw>>, Error> {
        let Some(head) = self.tables().head(agent)? else { return Ok(None) };
        if head.depth > MAX_CHAIN_EVENTS {
            return Ok(Some(Chain::TooLarge));
        }
        let (mut events, mut bytes, mut next) = (Vec::new(), 1, Some(head.id));
        while let Some(id) = next {
            let read = |row: &hedgerow_store::Row<'_>| Ok((row.decode::<_, Link>(0, decoded)?, row.get::<String>(1)?));
            let found = self.sql.first("SELECT link, json FROM agent_events WHERE id = $1", &[&id.as_str()], read)?;
            let (link, json) = found.ok_or(LookupError::Damaged("an agent's chain"))?;
            bytes += json.len() + 1;
            if bytes > MAX_CHAIN_BYTES {
                return Ok(Some(Chain::TooLarge));
            }
            events.push(json);
            next = link.parent;
        }
        events.reverse();
        Ok(Some(Chain::Events(Raw::from_safe(format!("[{}]", events.join(","))))))
    }
}
