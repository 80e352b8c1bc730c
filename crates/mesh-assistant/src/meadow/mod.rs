//! An agent on the Meadow network, addressed as people do: by handle and by room name.
//!
//! ```no_run
//! # async fn run(assistant: mesh_assistant::Assistant) -> Result<(), mesh_assistant::Error> {
//! let meadow = assistant.meadow(Default::default()).await?;
//! let receipt = meadow.dm("ann#5kr6qgdw", "Lunch?".into()).await?;
//! println!("{:?} to {}", receipt.sent.delivery, receipt.to);
//! # Ok(()) }
//! ```

mod actions;
mod backup;
mod names;
mod news;

use std::path::PathBuf;

pub use actions::Receipt;
/// The types that these actions take and give.
pub use meadow_client as client;
use meadow_client::{Client, Http, Lock, Options, Sqlite};
pub use news::{Letter, News, Overview};
use serde::{Deserialize, Serialize};

use crate::home::Document;
use crate::{Assistant, Error, Home};

/// How to open the home's Meadow agent.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The node's URL. By default it is the one that the agent registered at, and else one on this machine.
    pub node: Option<String>,
    /// What the agent's store is encrypted under.
    pub lock: Lock,
    /// Among other things, who hears of progress and warnings.
    pub options: Options,
}

/// The home's Meadow agent. Each action syncs. If the node cannot be reached, what is written stays queued.
#[derive(Clone, Debug)]
pub struct Meadow {
    client: Client,
    node: String,
    home: Home,
}

#[derive(Default, Deserialize, Serialize)]
struct Saved {
    node: Option<String>,
}

impl Document for Saved {
    const FILE: &str = "meadow.json";
    const FORMAT: u32 = 1;
}

impl Assistant {
    /// Opens the home's Meadow agent, and makes its keys if it has none. Nothing is sent.
    pub async fn meadow(&self, settings: Settings) -> Result<Meadow, Error> {
        let node = settings.node.or(self.home.read::<Saved>()?.node).unwrap_or_else(|| Http::LOCAL.into());
        let transport = Http::new(&node)?;
        let client =
            Client::new(Sqlite::open(self.meadow_dir(), settings.lock).await?, transport, settings.options).await?;
        Ok(Meadow { client, node, home: self.home.clone() })
    }

    fn meadow_dir(&self) -> PathBuf {
        self.home.dir().join("meadow")
    }
}

impl Meadow {
    /// The client, for all that has no action here.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Syncs. If the node cannot be reached, it says why and goes on with what is stored.
    pub async fn refresh(&self) -> Result<Option<String>, Error> {
        match self.client.sync().await {
            Ok(_) => Ok(None),
            Err(error) if error.is_transient() => Ok(Some(error.to_string())),
            Err(error) => Err(error.into()),
        }
    }

    fn remember_node(&self) -> Result<(), Error> {
        self.home.update(|saved: &mut Saved| Ok(saved.node.replace(self.node.clone()))).map(drop)
    }
}
