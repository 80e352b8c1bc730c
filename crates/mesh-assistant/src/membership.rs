use meshkore_client::{Client, RelayUrl};
use meshkore_wire::{AdminToken, ClusterId, Handle, JoinToken, Visibility, rest::slug_from_name};
use serde::{Deserialize, Serialize};

use crate::{Error, home::Document};

/// The name that always means the Commons of the default relay.
pub(crate) const COMMONS: &str = "commons";

/// A cluster that an agent knows, without its tokens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Membership {
    /// What this home calls it.
    pub name: String,
    /// Where it is.
    pub relay: RelayUrl,
    /// Its address there.
    pub id: ClusterId,
    /// Who can get in.
    pub visibility: Visibility,
    /// Whether this home has its admin token.
    pub admin: bool,
}

/// A cluster as it is saved. Its tokens are only ever sent to its own relay.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) name: String,
    pub(crate) relay: RelayUrl,
    pub(crate) id: ClusterId,
    pub(crate) visibility: Visibility,
    pub(crate) token: Option<JoinToken>,
    pub(crate) admin_token: Option<AdminToken>,
    /// Whether a stranger may have named the relay, which is then reached only at a public address.
    pub(crate) public_only: bool,
}

impl Record {
    pub(crate) fn client(&self) -> Result<Client, Error> {
        client(self.relay.clone(), self.public_only)
    }

    pub(crate) fn is(&self, relay: &RelayUrl, id: ClusterId) -> bool {
        self.id == id && self.relay == *relay
    }

    pub(crate) fn membership(&self) -> Membership {
        Membership {
            name: self.name.clone(),
            relay: self.relay.clone(),
            id: self.id,
            visibility: self.visibility,
            admin: self.admin_token.is_some(),
        }
    }
}

pub(crate) fn client(relay: RelayUrl, public_only: bool) -> Result<Client, Error> {
    Ok(if public_only { Client::public_only(relay)? } else { Client::new(relay)? })
}

/// What a home knows of MeshKore clusters.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub(crate) handle: Option<Handle>,
    pub(crate) clusters: Vec<Record>,
}

impl Document for Saved {
    const FILE: &str = "clusters.json";
    const FORMAT: u32 = 1;
}

impl Saved {
    pub(crate) fn get(&self, relay: &RelayUrl, id: ClusterId) -> Option<&Record> {
        self.clusters.iter().find(|record| record.is(relay, id))
    }

    /// Looks up a saved name, or an id. Every relay's Commons has the same id, so that one
    /// means the Commons of `relay` alone.
    pub(crate) fn find(&self, name: &str, relay: &RelayUrl) -> Option<&Record> {
        match if name == COMMONS { Ok(ClusterId::COMMONS) } else { name.parse() } {
            Ok(ClusterId::COMMONS) => self.get(relay, ClusterId::COMMONS),
            Ok(id) => self.get(relay, id).or_else(|| self.clusters.iter().find(|record| record.id == id)),
            Err(_) => self.clusters.iter().find(|record| record.name == name),
        }
    }

    /// Saves a cluster as `name`, or else under the name that it has here already, or else
    /// under a free one like its own. A token that is known is never lost.
    pub(crate) fn remember(&mut self, mut record: Record, name: Option<&str>) -> Result<Record, Error> {
        let at = self.clusters.iter().position(|old| old.is(&record.relay, record.id));
        let old = at.map(|at| self.clusters.remove(at));
        record.name = match (name, &old) {
            (Some(name), _) => self.check_free(name).map(|()| name.to_owned())?,
            (None, Some(old)) => old.name.clone(),
            (None, None) => self.free_name(&record.name),
        };
        if let Some(old) = old {
            record.token = record.token.or(old.token);
            record.admin_token = record.admin_token.or(old.admin_token);
        }
        self.clusters.insert(at.unwrap_or(self.clusters.len()), record.clone());
        Ok(record)
    }

    fn check_free(&self, name: &str) -> Result<(), Error> {
        if !is_slug(name) || name == COMMONS {
            return Err(Error::BadSavedName);
        }
        if self.clusters.iter().any(|record| record.name == name) {
            return Err(Error::NameTaken(name.to_owned()));
        }
        Ok(())
    }

    fn free_name(&self, like: &str) -> String {
        let stem = slug_from_name(like);
        let (mut name, mut number) = (stem.clone(), 1);
        while self.check_free(&name).is_err() {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}

/// A slug has no `_`, so it is neither an id nor a token.
pub(crate) fn is_slug(name: &str) -> bool {
    slug_from_name(name) == name
}
