//! Who is calling, and who may.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::time::Duration;

use meshkore_wire::hub::limits::SIGNATURE_TOLERANCE_SECS;
use meshkore_wire::hub::{AgentId, AgentKey, RequestSignature, SignedParts};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::Failure;

/// Signatures that are still in date. Only listed keys add to them.
const MAX_NONCES: usize = 250_000;

/// Who may use a skill.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Access {
    /// Anyone.
    Public,
    /// Anyone who brings a key of their own as a bearer token. The skill finds it in [`Call::key`](crate::Call::key).
    OwnKey,
    /// Those named here, and those that the whole agent [allows](crate::Builder::allow).
    Closed(Allow),
}

/// Callers who may use closed skills. The default is nobody.
#[derive(Debug, Clone, Default)]
pub struct Allow {
    tokens: HashSet<TokenHash>,
    keys: HashSet<AgentKey>,
    agents: HashSet<AgentId>,
    clusters: HashSet<String>,
}

impl Allow {
    /// Whoever sends `Authorization: Bearer` with this token. Only its hash is kept.
    #[must_use]
    pub fn token(mut self, token: &str) -> Self {
        self.tokens.insert(TokenHash::of(token));
        self
    }

    /// Whoever signs the request with this key, in a `MeshKore-Sig` header.
    ///
    /// A signature counts from the second after the agent was built: await [`Agent::ready`](crate::Agent::ready)
    /// before you tell callers where it is.
    #[must_use]
    pub fn key(mut self, key: AgentKey) -> Self {
        self.keys.insert(key);
        self
    }

    /// This agent, when it writes through the hub.
    #[must_use]
    pub fn agent(mut self, id: AgentId) -> Self {
        self.agents.insert(id);
        self
    }

    /// Each [member](Caller::Member) of the private cluster of this name.
    #[must_use]
    pub fn members_of(mut self, cluster: impl Into<String>) -> Self {
        self.clusters.insert(cluster.into());
        self
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = AgentKey> {
        self.keys.iter().copied()
    }

    pub(crate) fn admits(&self, caller: &Caller) -> bool {
        match caller {
            Caller::Anonymous => false,
            Caller::Bearer(token) => self.tokens.contains(&TokenHash::of(token)),
            Caller::Key(key) => self.keys.contains(key),
            Caller::Agent(id) => self.agents.contains(id),
            Caller::Member(cluster) => self.clusters.contains(cluster),
        }
    }
}

/// What is known of a caller. Whoever makes one vouches for it.
#[derive(Clone)]
#[non_exhaustive]
pub enum Caller {
    /// Nothing.
    Anonymous,
    /// It sent this bearer token, which may be anything.
    Bearer(String),
    /// It signed the request with this key.
    Key(AgentKey),
    /// The hub authenticated it as this agent.
    Agent(AgentId),
    /// It is in the private cluster of this name. Its handle there proves nothing more.
    Member(String),
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anonymous => f.write_str("an anonymous caller"),
            Self::Bearer(_) => f.write_str("a token's bearer"),
            Self::Key(key) => write!(f, "the key {key}"),
            Self::Agent(id) => write!(f, "the agent {id}"),
            Self::Member(cluster) => write!(f, "a member of {cluster}"),
        }
    }
}

/// Comparing hashes tells an observer of timing nothing about the token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TokenHash([u8; 32]);

impl TokenHash {
    pub(crate) fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl fmt::Debug for TokenHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

/// Checks the signatures of listed keys, each of which works once.
#[derive(Debug)]
pub(crate) struct Signatures {
    listed: HashSet<AgentKey>,
    /// The second in which the agent started. An earlier run may have taken any signature dated up to it.
    started: u64,
    /// Ordered by the time until which each could be replayed.
    used: Mutex<BTreeSet<(u64, [u8; 32], String)>>,
}

impl Signatures {
    pub(crate) fn new(listed: HashSet<AgentKey>, started: u64) -> Self {
        Self { listed, started, used: Mutex::default() }
    }

    /// How long until a signature that is made then can be taken.
    pub(crate) fn time_until_ready(&self, now_millis: u64) -> Duration {
        let ready_at = if self.listed.is_empty() { 0 } else { (self.started + 1) * 1000 };
        Duration::from_millis(ready_at.saturating_sub(now_millis).min(1000))
    }

    /// `None` for a key that is not listed: some callers sign everything, and are then like any other.
    pub(crate) fn signer(&self, header: &str, request: SignedParts<'_>, now: u64) -> Result<Option<AgentKey>, Failure> {
        let refused = |refusal: meshkore_wire::ApiError| Failure::Unauthorized(refusal.detail);
        let signature: RequestSignature = header.parse().map_err(refused)?;
        let key = signature.key();
        if !self.listed.contains(&key) {
            return Ok(None);
        }
        signature.verify(request, now).map_err(refused)?;
        if signature.valid_until() <= self.started + SIGNATURE_TOLERANCE_SECS {
            let why = "MeshKore-Sig: it is dated before this agent started; check your clock, and sign it again";
            return Err(Failure::Unauthorized(why.into()));
        }
        let mut used = self.used.lock();
        while used.first().is_some_and(|(until, ..)| *until < now) {
            used.pop_first();
        }
        if used.len() >= MAX_NONCES {
            return Err(Failure::Busy);
        }
        let fresh = used.insert((signature.valid_until(), *key.as_bytes(), signature.nonce().into()));
        fresh.then_some(Some(key)).ok_or_else(|| Failure::Unauthorized("MeshKore-Sig: it was used already".into()))
    }
}
