use std::path::{Path, PathBuf};

use hedgerow_serve::Clock;
use meshkore_wire::hub::{AgentId, ApiKey, Profile};
use meshkore_wire::rest::ClusterCard;
use meshkore_wire::{AdminToken, ClusterId, JoinToken, PostId};
use serde::Serialize;

use crate::store::hub::NewAgent;
use crate::store::{Store, StoreError};
use crate::{DatabaseUrl, Error, Progress, random};

/// What the host's operator can do to a relay's data, with no token and whether or not the relay runs.
///
/// A running relay acts on a change within a second: it closes the sockets or sends the `board` frame.
#[derive(Clone, Debug)]
pub struct Operator {
    store: Store,
}

/// A cluster and how much it holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClusterSummary {
    /// Its id, name and visibility.
    #[serde(flatten)]
    pub card: ClusterCard,
    /// Its boards, hidden ones included.
    pub boards: u64,
    /// The stored posts of all its boards.
    pub posts: u64,
}

/// An agent of the hub.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AgentSummary {
    /// Its id.
    pub agent_id: AgentId,
    /// When it was last heard from, in Unix seconds. A running relay may know of a time up to 15 s later.
    pub last_seen: u64,
    /// The messages in its inbox.
    pub waiting: u64,
}

/// A cluster's two credentials. They exist in full only here: the relay keeps their hashes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tokens {
    /// For members.
    pub token: JoinToken,
    /// For the owner.
    pub admin_token: AdminToken,
}

impl Tokens {
    pub(crate) fn generate() -> Result<Self, StoreError> {
        Ok(Self {
            token: JoinToken::from_entropy(random::bytes()?),
            admin_token: AdminToken::from_entropy(random::bytes()?),
        })
    }
}

impl Operator {
    /// Opens the data of a relay that has run before. A mistyped folder is an error, not a new database.
    pub fn open(data_dir: impl AsRef<Path>) -> Result<Self, Error> {
        let data_dir = data_dir.as_ref();
        if matches!(Store::file_in(data_dir).try_exists(), Ok(false)) {
            return Err(Error::NoData(data_dir.to_owned()));
        }
        Ok(Self { store: Store::open(data_dir, Clock::system(), None)? })
    }

    /// The same for the database of a fleet.
    pub async fn connect(database: &DatabaseUrl) -> Result<Self, Error> {
        Ok(Self { store: Store::connect(database, Clock::system(), None).await? })
    }

    /// Copies a data folder, whose relay must be stopped, into a database that no relay has used. It is all or
    /// nothing, each table's count is checked, and the folder keeps its data.
    pub async fn migrate(
        data_dir: impl AsRef<Path>,
        database: &DatabaseUrl,
        report: impl FnMut(Progress<'_>) + Send + 'static,
    ) -> Result<(), Error> {
        let source = Self::open(&data_dir)?;
        let _no_relay = crate::relay::lock(data_dir.as_ref())?;
        Ok(Self::connect(database).await?.store.fill_from(&source.store, report).await?)
    }

    /// Every cluster, private ones included, oldest first.
    pub async fn clusters(&self) -> Result<Vec<ClusterSummary>, Error> {
        Ok(self.store.summaries().await?)
    }

    /// Deletes a cluster with its boards and posts.
    pub async fn delete_cluster(&self, id: ClusterId) -> Result<(), Error> {
        self.store.evict_cluster(id).await?.then_some(()).ok_or(Error::NoCluster(id))
    }

    /// Removes a post, on whichever board it is.
    pub async fn remove_post(&self, id: PostId) -> Result<(), Error> {
        self.store.take_down_post(id).await?.then_some(()).ok_or(Error::NoPost(id))
    }

    /// Replaces both tokens of a cluster. Sockets opened with an old one are closed.
    pub async fn reset_tokens(&self, id: ClusterId) -> Result<Tokens, Error> {
        let tokens = Tokens::generate()?;
        self.store.reset_tokens(id, &tokens).await?.then_some(tokens).ok_or(Error::NoCluster(id))
    }

    /// Every agent of the hub, oldest first.
    pub async fn agents(&self) -> Result<Vec<AgentSummary>, Error> {
        Ok(self.store.agent_summaries().await?)
    }

    /// Registers an agent, even on an invite-only hub, with `key` or else a new one. Returns its key.
    pub async fn add_agent(&self, id: AgentId, key: Option<ApiKey>) -> Result<ApiKey, Error> {
        let key = key.map_or_else(|| random::bytes().map(ApiKey::from_entropy), Ok)?;
        self.store.register(NewAgent { id, key: key.clone(), profile: Profile::default(), invite: None }).await?;
        Ok(key)
    }

    /// Deletes an agent as if it had asked: its key, inbox and socket end, and its id stays reserved.
    pub async fn remove_agent(&self, id: AgentId) -> Result<(), Error> {
        Ok(self.store.evict_agent(id).await?)
    }

    /// Writes a consistent copy of the database to `file`, which must not exist yet.
    pub async fn backup(&self, file: impl Into<PathBuf>) -> Result<(), Error> {
        Ok(self.store.backup(file.into()).await?)
    }
}
