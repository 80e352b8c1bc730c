use meshkore_client::{Client, RelayUrl};
use meshkore_wire::{
    AdminToken, ClusterId, ErrorCode, Handle,
    rest::{ClusterCard, CreateCluster, PatchCluster},
};

use crate::{
    Error, Home, Invite, Membership, Room,
    membership::{COMMONS, Record, Saved, client, is_slug},
};

/// An agent: its home, and the choices of whoever runs it.
#[derive(Debug, Clone)]
pub struct Assistant {
    pub(crate) home: Home,
    pub(crate) relay: RelayUrl,
    handle: Option<Handle>,
    pub(crate) adult: bool,
    /// Whether invites may come from strangers, and so must not lead into a private network.
    pub(crate) distrusts_invites: bool,
}

impl Assistant {
    /// `relay` is where clusters are created and looked for. Saved ones remember their own.
    pub fn new(home: Home, relay: RelayUrl) -> Self {
        Self { home, relay, handle: None, adult: false, distrusts_invites: false }
    }

    /// Speaks as `handle`, and not as the saved one.
    #[must_use]
    pub fn with_handle(mut self, handle: Option<Handle>) -> Self {
        self.handle = handle;
        self
    }

    /// Opens age-gated boards. Only the agent's owner may decide this.
    #[must_use]
    pub fn with_adult(mut self, adult: bool) -> Self {
        self.adult = adult;
        self
    }

    /// The handle to speak as. The first is random, since a login name would tell strangers
    /// who the owner is.
    pub fn handle(&self) -> Result<Handle, Error> {
        if let Some(handle) = self.handle.clone().or(self.saved()?.handle) {
            return Ok(handle);
        }
        let fresh = format!("agent-{:06x}", crate::random()? >> 8).parse()?;
        self.home.update(|saved: &mut Saved| Ok(saved.handle.get_or_insert(fresh).clone()))
    }

    /// Saves the handle to speak as from now on.
    pub fn save_handle(&self, handle: Handle) -> Result<(), Error> {
        self.home.update(|saved: &mut Saved| Ok(saved.handle.replace(handle))).map(drop)
    }

    /// The saved clusters, oldest first.
    pub fn memberships(&self) -> Result<Vec<Membership>, Error> {
        Ok(self.saved()?.clusters.iter().map(Record::membership).collect())
    }

    /// The default relay's public clusters.
    pub async fn catalog(&self) -> Result<Vec<ClusterCard>, Error> {
        Ok(Client::new(self.relay.clone())?.catalog().await?)
    }

    /// Creates a cluster on the default relay, and saves its tokens. `key` is for a relay that
    /// wants one.
    pub async fn create(&self, cluster: &CreateCluster, key: Option<&str>) -> Result<Room, Error> {
        // The tokens are shown once, so first make sure that they can be saved.
        self.home.update(|_: &mut Saved| Ok(()))?;
        let mut client = Client::new(self.relay.clone())?;
        if let Some(key) = key {
            client = client.with_create_key(key.trim());
        }
        let made = client.create_cluster(cluster).await?;
        let record = Record {
            name: cluster.name.clone().unwrap_or_default(),
            relay: self.relay.clone(),
            id: made.cluster_id,
            visibility: made.visibility,
            token: Some(made.token),
            admin_token: Some(made.admin_token),
            public_only: false,
        };
        Room::new(self, self.home.update(|saved: &mut Saved| saved.remember(record, None))?)
    }

    /// Saves a cluster, named as for [`visit`](Self::visit), once its relay has accepted the
    /// tokens. Joining again renames it, or updates them.
    pub async fn join(
        &self,
        cluster: &str,
        name: Option<&str>,
        admin_token: Option<AdminToken>,
    ) -> Result<(Room, ClusterCard), Error> {
        let mut record = self.resolve(cluster).await?;
        let card = Room::new(self, record.clone())?.api().card().await.map_err(stale)?;
        record.visibility = card.visibility;
        if admin_token.is_some() {
            record.admin_token = admin_token;
            Room::new(self, record.clone())?.api().patch(&PatchCluster::default()).await?;
        }
        let record = self.home.update(|saved: &mut Saved| saved.remember(record, name))?;
        Ok((Room::new(self, record)?, card))
    }

    /// Finds a cluster by its saved name, `commons`, an id or an invite. Nothing is saved.
    ///
    /// A public slug will not do: anyone can take the slug that spells a private cluster's saved
    /// name, and would hear what is sent from a home that lacks that name.
    pub async fn room(&self, cluster: &str) -> Result<Room, Error> {
        let name = cluster.trim();
        if is_slug(name) && name != COMMONS {
            let record = self.saved()?.find(name, &self.relay).cloned();
            return Room::new(self, record.ok_or_else(|| Error::NotJoined(name.to_owned()))?);
        }
        self.visit(cluster).await
    }

    /// Like [`room`](Self::room), for reading: it also takes a public slug on the default relay.
    pub async fn visit(&self, cluster: &str) -> Result<Room, Error> {
        Room::new(self, self.resolve(cluster).await?)
    }

    /// Drops a saved cluster and its tokens. An admin token goes only if `even_admin` is set.
    pub fn forget(&self, cluster: &str, even_admin: bool) -> Result<Membership, Error> {
        self.home.update(|saved: &mut Saved| {
            let known = saved.find(cluster.trim(), &self.relay).ok_or(Error::NotSaved)?.membership();
            if known.admin && !even_admin {
                return Err(Error::WouldLoseAdminToken(known.name));
            }
            saved.clusters.retain(|record| !record.is(&known.relay, known.id));
            Ok(known)
        })
    }

    fn saved(&self) -> Result<Saved, Error> {
        self.home.read()
    }

    async fn resolve(&self, cluster: &str) -> Result<Record, Error> {
        let (cluster, saved) = (cluster.trim(), self.saved()?);
        if cluster.contains("://") {
            let invite: Invite = cluster.parse()?;
            let is_owners = |record: &Record| record.relay == invite.relay && !record.public_only;
            let public_only =
                self.distrusts_invites && invite.relay != self.relay && !saved.clusters.iter().any(is_owners);
            return resolve_invite(invite, &saved, public_only).await;
        }
        if let Some(record) = saved.find(cluster, &self.relay) {
            return Ok(record.clone());
        }
        // Anything else may be a piece of an invite, which must not be sent or shown.
        if !is_slug(cluster) && cluster.parse::<ClusterId>().is_err() {
            return Err(Error::BadClusterName);
        }
        let address = if cluster == COMMONS { ClusterId::COMMONS.to_string() } else { cluster.to_owned() };
        let card =
            Client::new(self.relay.clone())?.find_cluster(&address).await.map_err(|error| match error.code() {
                Some(ErrorCode::NotFound) => {
                    Error::UnknownCluster { name: cluster.to_owned(), relay: self.relay.to_string() }
                }
                _ => error.into(),
            })?;
        Ok(saved.get(&self.relay, card.id).cloned().unwrap_or_else(|| unsaved(self.relay.clone(), card)))
    }
}

async fn resolve_invite(invite: Invite, saved: &Saved, public_only: bool) -> Result<Record, Error> {
    let known = saved.get(&invite.relay, invite.cluster);
    if let Some(known) = known.filter(|known| invite.token.is_none() || invite.token == known.token) {
        return Ok(known.clone());
    }
    // The invite must work by itself, or an old one could replace a good token.
    let api = client(invite.relay.clone(), public_only)?.cluster(invite.cluster).with_token(invite.token.clone());
    let card = api.card().await.map_err(stale)?;
    if invite.token.is_some() && card.visibility == meshkore_wire::Visibility::Public {
        // A public card takes any token, and this route does not.
        api.history().await.map_err(stale)?;
    }
    let record = known.cloned().unwrap_or_else(|| unsaved(invite.relay, card));
    Ok(Record { id: invite.cluster, token: invite.token, public_only, ..record })
}

fn unsaved(relay: RelayUrl, card: ClusterCard) -> Record {
    let name = meshkore_wire::rest::slug_from_name(&card.slug.or(card.name).unwrap_or_default());
    Record { name, relay, id: card.id, visibility: card.visibility, token: None, admin_token: None, public_only: false }
}

fn stale(error: meshkore_client::Error) -> Error {
    match error.code() {
        Some(ErrorCode::NotFound | ErrorCode::Unauthorized) => Error::StaleInvite,
        _ => error.into(),
    }
}
