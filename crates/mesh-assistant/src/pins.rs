//! This agent's keys, and the keys that it knows others' handles by.

use std::collections::BTreeMap;
use std::sync::Arc;

use meshkore_wire::hub::ApiKey;
use meshkore_wire::keys::SigningKey;
use meshkore_wire::{Did, Handle};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::home::Document;
use crate::{Error, Home, Membership};

/// Past this, only writing to a handle pins it, so that strangers cannot fill a home.
const MAX_UNSOUGHT_PINS: usize = 1_000;

/// What is known of who is behind a handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It has proved no key, and none is pinned: it could be anyone.
    Unverified,
    /// It has proved a key, which is the pinned one if there is one.
    Verified,
    /// A key is pinned for this handle, and it has not proved that key.
    NotThePinnedKey,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Keys {
    /// What this agent's keys are derived from.
    secret: Option<ApiKey>,
    /// By the cluster's URL.
    pins: BTreeMap<String, BTreeMap<Handle, Did>>,
}

impl Document for Keys {
    const FILE: &str = "keys.json";
    const FORMAT: u32 = 1;
}

/// Each handle of a home has its own key, so that speaking under another does not show whose it is.
pub(crate) fn own_key(home: &Home, handle: &Handle) -> Result<SigningKey, Error> {
    let secret = match home.read::<Keys>()?.secret {
        Some(secret) => secret,
        None => home.update(|keys: &mut Keys| Ok(keys.secret.get_or_insert(crate::secret()?).clone()))?,
    };
    let seed = Sha256::new().chain_update(secret.expose()).chain_update("\n").chain_update(handle.as_str());
    Ok(SigningKey::from_seed(&seed.finalize().into()))
}

/// The pins of one cluster. Clones share what they have read.
#[derive(Debug, Clone)]
pub(crate) struct Pins {
    home: Home,
    cluster: String,
    known: Arc<Mutex<BTreeMap<Handle, Did>>>,
}

impl Pins {
    pub(crate) fn open(home: &Home, cluster: &Membership) -> Result<Self, Error> {
        let pins =
            Self { home: home.clone(), cluster: format!("{}/{}", cluster.relay, cluster.id), known: Arc::default() };
        pins.reload()?;
        Ok(pins)
    }

    /// Takes in what other processes have pinned and unpinned.
    pub(crate) fn reload(&self) -> Result<(), Error> {
        *self.known.lock() = self.home.read::<Keys>()?.pins.remove(&self.cluster).unwrap_or_default();
        Ok(())
    }

    pub(crate) fn get(&self, handle: &Handle) -> Option<Did> {
        self.known.lock().get(handle).cloned()
    }

    pub(crate) fn standing(&self, handle: &Handle, proved: Option<&Did>) -> Standing {
        match (self.known.lock().get(handle), proved) {
            (None, None) => Standing::Unverified,
            (None, Some(_)) => Standing::Verified,
            (Some(pinned), Some(proved)) if pinned == proved || pinned.key() == proved.key() => Standing::Verified,
            (Some(_), _) => Standing::NotThePinnedKey,
        }
    }

    /// Pins those that have no pin yet. `sought` is whether this agent is writing to them.
    pub(crate) fn pin<'a>(
        &self,
        proved: impl IntoIterator<Item = (&'a Handle, &'a Did)>,
        sought: bool,
    ) -> Result<(), Error> {
        let room = if sought { usize::MAX } else { MAX_UNSOUGHT_PINS.saturating_sub(self.known.lock().len()) };
        let fresh: Vec<_> = proved.into_iter().filter(|(handle, _)| self.get(handle).is_none()).take(room).collect();
        if fresh.is_empty() {
            return Ok(());
        }
        self.change(|pins| {
            fresh.into_iter().for_each(|(handle, did)| _ = pins.entry(handle.clone()).or_insert(did.clone()))
        })
    }

    /// Says whether it was pinned.
    pub(crate) fn unpin(&self, handle: &Handle) -> Result<bool, Error> {
        self.change(|pins| pins.remove(handle).is_some())
    }

    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<Handle, Did>) -> T) -> Result<T, Error> {
        let outcome =
            self.home.update(|keys: &mut Keys| Ok(change(keys.pins.entry(self.cluster.clone()).or_default())))?;
        self.reload().map(|()| outcome)
    }
}
