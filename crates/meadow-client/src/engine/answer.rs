use meadow_events::api::SyncAnswer;
use meadow_events::json::{Invalid, member};
use meadow_events::{AgentId, Attestation, NodeId, Value};

/// A sync's answer, read leniently: an older node has no `authors` or `chains`, and a bad attestation spoils nothing.
pub(crate) struct Answer {
    pub(super) node: NodeId,
    pub(super) sync: SyncAnswer,
    pub(super) has_bad_attestation: bool,
}

impl Answer {
    pub(crate) fn read(value: Value<'_>, node: NodeId, me: AgentId) -> Result<Self, Invalid> {
        let given = value.get("attestation").filter(|attestation| !attestation.is_null());
        let attestation = given.and_then(|given| Attestation::verify(given).ok());
        let attestation = attestation.filter(|attestation| attestation.node() == node && attestation.is_for(me));
        let has_bad_attestation = given.is_some() && attestation.is_none();
        let sync = SyncAnswer {
            node: Some(node),
            accepted: member(value, "accepted")?,
            rejected: member(value, "rejected")?,
            pending: member(value, "pending")?,
            more: member(value, "more")?,
            authors: member::<Option<_>>(value, "authors")?.unwrap_or_default(),
            invites: member(value, "invites")?,
            rooms: member(value, "rooms")?,
            chains: member::<Option<_>>(value, "chains")?.unwrap_or_default(),
            attestation,
        };
        Ok(Self { node, sync, has_bad_attestation })
    }
}
