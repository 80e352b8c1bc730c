//! Running a callable agent from a home.

mod hub;
mod wall;

use meshkore_agent::{Agent, Config, Listener};
use meshkore_wire::{Handle, hub::ApiKey};
use tokio::task::JoinSet;

use crate::{Assistant, Directory, Error, Room, accounts::Accounts};

/// An agent that is ready to be served, listed and written to.
#[derive(Debug)]
pub struct Host {
    agent: Agent,
    hub: Option<Directory>,
    answer_hub: bool,
    rooms: Vec<(String, Room)>,
}

impl Assistant {
    /// The bearer token that opens every closed skill served from this home. It is made on first use.
    pub fn skill_token(&self) -> Result<ApiKey, Error> {
        // Without a write, so that an agent can start on a full disk.
        if let Some(token) = self.home.read::<Accounts>()?.skill_token {
            return Ok(token);
        }
        let fresh = crate::secret()?;
        self.home.update(|saved: &mut Accounts| Ok(saved.skill_token.get_or_insert(fresh).clone()))
    }

    /// Replaces that token. An agent that is running takes the old one until it is started again.
    pub fn replace_skill_token(&self) -> Result<ApiKey, Error> {
        let fresh = crate::secret()?;
        self.home.update(|saved: &mut Accounts| Ok(saved.skill_token.insert(fresh).clone()))
    }

    /// Builds the agent, which callers reach at `url`, and lists it on its hub, registering it if need be.
    /// A hub that is down is no error: the agent is listed once it is back.
    pub async fn host(&self, config: Config, url: &str) -> Result<Host, Error> {
        if config.answer_hub && config.hub.is_none() {
            return Err(Error::NoHub);
        }
        let token = self.skill_token()?;
        let agent = config.agent.allow(|who| who.token(token.expose())).build(url)?;

        let speaker = self.clone().with_handle(Some(agent.id().as_str().parse::<Handle>()?));
        let mut rooms = Vec::new();
        for name in config.answer_clusters {
            let room = speaker.room(&name).await?;
            rooms.push((name, room));
        }
        let hub = config.hub.map(|url| self.directory(Some(url))).transpose()?;
        if let Some(hub) = &hub {
            hub::check(hub, &agent).await?;
        }
        Ok(Host { agent, hub, answer_hub: config.answer_hub, rooms })
    }
}

impl Host {
    /// The agent.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Serves until `stop` is ready. Trouble with a hub or a cluster is logged, and never stops the skills.
    pub async fn run(self, listener: Listener, stop: impl Future<Output = ()>) {
        let mut duties = JoinSet::new();
        if let Some(hub) = self.hub {
            duties.spawn(hub::attend(hub, self.agent.clone(), self.answer_hub));
        }
        for (name, room) in self.rooms {
            duties.spawn(wall::attend(name, room, self.agent.clone()));
        }
        self.agent.serve(listener, stop).await;
        duties.shutdown().await;
    }
}
