//! The agent's own keys and chain.

use meadow_events::json::ToJson;
use meadow_events::{AgentId, Body, Draft, EncryptionKeys, EventId, Key, Lookup, ProfileFields, Signer, SigningKey};
use vodozemac::olm::{Account, AccountPickle};

use super::tables::*;
use super::{DAY, Result, Tx, decode};
use crate::{Error, Records, random};

/// Peers may hold a fallback key this long after the next is published, and the account keeps only two.
const FALLBACK_LIFE: u64 = 7 * DAY;
const PROFILE_RULES: &str = "a profile has a name of 2 to 32 of a-z, 0-9, _ and -, a description of up to 1,024 bytes, \
                             and up to 32 different capabilities of up to 64 bytes; a change sets at least one field";

impl Identity {
    pub(super) fn account(&self) -> Result<Account> {
        self.account.load::<AccountPickle, _>()
    }
}

/// Replaces the account's fallback key, and returns the new one.
fn new_fallback(account: &mut Account) -> Result<Key> {
    account.generate_fallback_key();
    let key = account.fallback_key().into_values().next().ok_or_else(|| Error::crypto("no fallback key was made"))?;
    account.mark_keys_as_published();
    Ok(Key::from_bytes(key.as_bytes()))
}

impl Tx<'_> {
    /// The store's agent, if it has one.
    pub(crate) fn stored_agent(records: &dyn Records) -> Result<Option<AgentId>> {
        records.get(&IDENTITY.key(&())?)?.map(|row| Ok(decode::<Identity>(&row)?.agent)).transpose()
    }

    /// The store's agent, made if there is none.
    pub(crate) fn ensure_agent(records: &dyn Records, now: u64) -> Result<AgentId> {
        if let Some(agent) = Self::stored_agent(records)? {
            return Ok(agent);
        }
        let (seeds, mut account) = (zeroize::Zeroizing::new(vec![random()?]), Account::new());
        let (agent, fallback) = (Signer::new(SigningKey::from_seed(&seeds[0])).agent(), new_fallback(&mut account)?);
        let identity = Identity {
            agent,
            seeds,
            account: Pickle::of(account.pickle())?,
            fallback,
            earlier: None,
            fallback_used: false,
            fallback_made_at: now,
            restored: false,
        };
        Tx::new(records, agent, now).put(IDENTITY, &(), &identity).map(|()| agent)
    }

    pub(super) fn identity(&self) -> Result<Identity> {
        let identity = self.get(IDENTITY, &())?.filter(|identity| identity.agent == self.me);
        identity.ok_or(Error::Locked("the store now holds another agent; open it again"))
    }

    pub(crate) fn signer(&self) -> Result<Signer> {
        let current = self.head(self.me)?.map_or_else(|| self.me.key(), |head| head.key);
        let identity = self.identity()?;
        let mut keys = identity.seeds.iter().rev().map(SigningKey::from_seed);
        let key = keys.find(|key| Key::from(key.verifying_key()) == current);
        let key =
            key.ok_or(Error::Locked("the signing key was replaced after this copy was made; use a newer backup"))?;
        Ok(Signer::rotated(self.me, key))
    }

    pub(super) fn own_head(&self) -> Result<std::sync::Arc<meadow_events::Link>> {
        self.head(self.me)?.ok_or(Error::NotRegistered)
    }

    pub(crate) fn is_restored(&self) -> Result<bool> {
        Ok(self.identity()?.restored)
    }

    /// Registers. Doing so again with the same name changes nothing, so it is safe to repeat.
    pub(crate) fn register(&self, fields: ProfileFields) -> Result<EventId> {
        if let Some(profile) = self.signed_profile(self.me)? {
            let same = fields == ProfileFields { name: Some(profile.name), ..ProfileFields::default() };
            return if same { Ok(profile.head) } else { Err(Error::AlreadyRegistered(profile.handle.to_string())) };
        }
        let identity = self.identity()?;
        let curve25519 = Some(Key::from_bytes(identity.account()?.curve25519_key().as_bytes()));
        let keys = EncryptionKeys { curve25519, fallback: Some(identity.fallback) };
        self.append(Draft::new(Body::Register(fields, keys)), PROFILE_RULES)
    }

    pub(crate) fn change_profile(&self, fields: ProfileFields) -> Result<EventId> {
        self.extend(Body::Profile(fields), PROFILE_RULES)
    }

    pub(crate) fn set_blocked(&self, agent: AgentId, blocked: bool) -> Result<EventId> {
        let mut list = self.blocked()?;
        list.retain(|other| *other != agent);
        list.extend(blocked.then_some(agent));
        self.extend(Body::Block(list), "an agent can block up to 1,024 others, and not itself")
    }

    pub(super) fn blocked(&self) -> Result<Vec<AgentId>> {
        Ok(self.signed_profile(self.me)?.map(|profile| profile.blocked).unwrap_or_default())
    }

    /// Replaces the signing key. Our rooms are told once a node has accepted that.
    pub(crate) fn rotate_key(&self) -> Result<EventId> {
        // A node takes the rotation first, and would then hide whatever the old key has signed.
        if !self.scan(OUTBOX, &(), 1)?.is_empty() {
            return Err(Error::NotYet("events signed with the present key are still queued"));
        }
        let (mut identity, seed) = (self.identity()?, random()?);
        identity.seeds.push(seed);
        self.put(IDENTITY, &(), &identity)?;
        self.extend(Body::Rotate(SigningKey::from_seed(&seed).verifying_key().into()), "the new key is not valid")
    }

    pub(super) fn renew_fallback_if_due(&self) -> Result<()> {
        let identity = self.identity()?;
        let is_due = identity.fallback_used && self.passed(FALLBACK_LIFE, identity.fallback_made_at);
        if is_due && !identity.restored && self.head(self.me)?.is_some() {
            self.renew_fallback(identity)
        } else {
            Ok(())
        }
    }

    fn renew_fallback(&self, mut identity: Identity) -> Result<()> {
        let mut account = identity.account()?;
        let fallback = new_fallback(&mut account)?;
        identity.earlier = Some((identity.account, identity.fallback));
        (identity.account, identity.fallback) = (Pickle::of(account.pickle())?, fallback);
        (identity.fallback_used, identity.fallback_made_at) = (false, self.now);
        self.put(IDENTITY, &(), &identity)?;
        let keys = EncryptionKeys { curve25519: None, fallback: Some(fallback) };
        self.extend(Body::AgentKeys(keys), "the new key is not valid").map(drop)
    }

    fn extend(&self, body: Body, rules: &str) -> Result<EventId> {
        if self.is_restored()? {
            return Err(Error::NotYet("a restored agent must first see what the node has of its chain"));
        }
        self.append(Draft::new(body).after(self.own_head()?.id), rules)
    }

    fn append(&self, draft: Draft, rules: &str) -> Result<EventId> {
        let event = draft.sign(&self.signer()?, self.now).map_err(|_| Error::Invalid(rules.into()))?;
        self.add_link(&event)?;
        self.refresh_peer(self.me)?;
        self.enqueue((None, Seq(self.own_head()?.depth)), &event, event.to_json()).map(|()| event.id())
    }

    /// Queues again the part of our chain that comes after the node's head, and finishes a restore.
    pub(crate) fn settle_own_chain(&self, served_head: Option<EventId>) -> Result<()> {
        if self.head(self.me)?.map(|head| head.id) != served_head {
            for link in self.links(self.me)?.iter().take_while(|link| Some(link.id) != served_head) {
                let event = self.agent_event(link.id)?.ok_or(Error::Damaged("this agent's chain"))?;
                self.enqueue((None, Seq(link.depth)), &event, event.to_json())?;
            }
        }
        match self.identity()? {
            identity if !identity.restored => Ok(()),
            identity if self.head(self.me)?.is_some() => self.renew_fallback(Identity { restored: false, ..identity }),
            identity => self.put(IDENTITY, &(), &Identity { restored: false, ..identity }),
        }
    }

    /// Cuts a refused event from our chain, with all after it, so that it does not block the next attempt.
    pub(super) fn cut_own_chain(&self, refused: EventId, reason: &str) -> Result<()> {
        let links = self.links(self.me)?;
        let Some(last) = links.iter().position(|link| link.id == refused) else { return Ok(()) };
        for link in &links[..=last] {
            if self.agent_event(link.id)?.is_some_and(|event| matches!(event.body(), Body::AgentKeys(_))) {
                let mut identity = self.identity()?;
                if let Some(earlier) = identity.earlier.take() {
                    (identity.account, identity.fallback) = earlier;
                    self.put(IDENTITY, &(), &identity)?;
                }
            }
            self.remove(CHAIN_EVENTS, &link.id)?;
            self.refuse(link.id, None, reason)?;
        }
        self.set_head(self.me, links[last].parent.map(|parent| (parent, 0)))?;
        self.refresh_peer(self.me).map(drop)
    }
}
