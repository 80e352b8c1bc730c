//! Olm sessions: one set for each peer, which carries only keys and requests for keys.

use meadow_events::{AgentId, Key};
use vodozemac::Curve25519PublicKey;
use vodozemac::olm::{Account, OlmMessage, Session, SessionConfig, SessionPickle};
use zeroize::Zeroizing;

use super::tables::{IDENTITY, Identity, OLM, OlmSession, PEERS, Pickle, WANTED_CHAINS};
use super::{Result, Tx};
use crate::content::OlmEntry;

/// The most sessions kept for one peer.
const MAX_SESSIONS: usize = 64;

pub(super) enum Opened {
    Plaintext(Zeroizing<Vec<u8>>),
    /// It starts a session, and its sender's keys are still to come.
    NeedsChain,
    Failed,
}

fn curve(key: Key) -> Curve25519PublicKey {
    Curve25519PublicKey::from_bytes(key.to_bytes())
}

impl Tx<'_> {
    fn sessions(&self, peer: AgentId) -> Result<Vec<(Session, bool)>> {
        let load = |row: OlmSession| Ok((row.pickle.load::<SessionPickle, _>()?, row.retired));
        self.get(OLM, &peer)?.unwrap_or_default().into_iter().map(load).collect()
    }

    fn save_sessions(&self, peer: AgentId, sessions: &[(Session, bool)]) -> Result<()> {
        let newest = sessions.iter().skip(sessions.len().saturating_sub(MAX_SESSIONS));
        let rows = newest
            .map(|(session, retired)| Ok(OlmSession { pickle: Pickle::of(session.pickle())?, retired: *retired }));
        self.put(OLM, &peer, &rows.collect::<Result<_>>()?)
    }

    pub(super) fn can_send_olm(&self, peer: AgentId) -> Result<bool> {
        Ok(self.get(OLM, &peer)?.is_some_and(|rows| rows.iter().any(|row| !row.retired)))
    }

    pub(super) fn retire_olm(&self, peer: AgentId) -> Result<()> {
        let Some(mut rows) = self.get(OLM, &peer)? else { return Ok(()) };
        rows.iter_mut().for_each(|row| row.retired = true);
        self.put(OLM, &peer, &rows)
    }

    /// Encrypts for `peer`, unless there is neither a session nor a usable bundle.
    pub(super) fn olm_encrypt(&self, account: &Account, peer: AgentId, plaintext: &str) -> Result<Option<OlmEntry>> {
        let mut sessions = self.sessions(peer)?;
        let proven = sessions.iter().rposition(|(session, retired)| !retired && session.has_received_message());
        let at = match proven.or_else(|| sessions.iter().rposition(|(_, retired)| !retired)) {
            Some(at) => at,
            None => {
                let Some(keys) = self.get(PEERS, &peer)? else { return Ok(None) };
                let (identity, fallback) = (curve(keys.curve25519), curve(keys.fallback));
                let Ok(session) = account.create_outbound_session(SessionConfig::version_1(), identity, fallback)
                else {
                    return Ok(None);
                };
                sessions.push((session, false));
                sessions.len() - 1
            }
        };
        let Ok(message) = sessions[at].0.encrypt(plaintext) else { return Ok(None) };
        self.save_sessions(peer, &sessions).map(|()| Some(OlmEntry::new(peer, &message)))
    }

    pub(super) fn olm_decrypt(&self, peer: AgentId, message: &OlmMessage) -> Result<Opened> {
        let mut sessions = self.sessions(peer)?;
        for at in (0..sessions.len()).rev() {
            if let Ok(plaintext) = sessions[at].0.decrypt(message) {
                sessions[at..].rotate_left(1);
                return self.save_sessions(peer, &sessions).map(|()| Opened::Plaintext(plaintext.into()));
            }
        }
        let OlmMessage::PreKey(pre_key) = message else { return Ok(Opened::Failed) };
        // A fallback key is not used up, so a repeated message would open again, as a rewound twin of its session.
        if sessions.iter().any(|(session, _)| session.session_id() == pre_key.session_id()) {
            return Ok(Opened::Failed);
        }
        let Some(keys) = self.get(PEERS, &peer)? else { return Ok(Opened::NeedsChain) };
        let identity = self.identity()?;
        let config = SessionConfig::version_1();
        let Ok(created) = identity.account()?.create_inbound_session(config, curve(keys.curve25519), pre_key) else {
            let is_stale = self.get(WANTED_CHAINS, &peer)?.is_some();
            return Ok(if is_stale { Opened::NeedsChain } else { Opened::Failed });
        };
        if !identity.fallback_used {
            self.put(IDENTITY, &(), &Identity { fallback_used: true, ..identity })?;
        }
        sessions.push((created.session, false));
        self.save_sessions(peer, &sessions).map(|()| Opened::Plaintext(created.plaintext.into()))
    }
}
