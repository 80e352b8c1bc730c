//! What a home knows of hubs.

use meshkore_client::RelayUrl;
use meshkore_wire::hub::{AgentId, ApiKey};
use serde::{Deserialize, Serialize};

use crate::home::Document;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Accounts {
    /// Opens the closed skills that are served from this home.
    pub(crate) skill_token: Option<ApiKey>,
    accounts: Vec<Saved>,
}

/// A key is only ever sent to its own hub.
#[derive(Debug, Serialize, Deserialize)]
struct Saved {
    hub: RelayUrl,
    id: AgentId,
    key: ApiKey,
}

impl Document for Accounts {
    const FILE: &str = "agents.json";
    const FORMAT: u32 = 1;
}

impl Accounts {
    /// The account `id` on `hub`, or else the first that was made there.
    pub(crate) fn find(&self, hub: &RelayUrl, id: Option<&AgentId>) -> Option<(AgentId, ApiKey)> {
        let found = self.accounts.iter().find(|saved| saved.hub == *hub && id.is_none_or(|id| *id == saved.id));
        found.map(|saved| (saved.id.clone(), saved.key.clone()))
    }

    pub(crate) fn remember(&mut self, hub: &RelayUrl, id: &AgentId, key: ApiKey) {
        match self.accounts.iter_mut().find(|saved| saved.hub == *hub && saved.id == *id) {
            Some(saved) => saved.key = key,
            None => self.accounts.push(Saved { hub: hub.clone(), id: id.clone(), key }),
        }
    }
}
