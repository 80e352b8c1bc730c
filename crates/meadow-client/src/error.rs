use std::io;
use std::path::PathBuf;

use meadow_events::api::{ApiError, code};
use meadow_events::{AgentId, EventId, LookupError, Reason, RoomId};

/// Why an action failed. No message holds a secret. Some quote a node, so escape them for a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it all")]
pub enum Error {
    #[error("{0}")]
    Network(String),
    #[error("the node refused the request: {0}")]
    Node(ApiError),
    #[error("the node's answer is not Meadow's: {0}")]
    Protocol(String),
    /// `terms` is the gateway's x402 offer, as JSON.
    #[error("the gateway wants payment, which this client does not make; its terms: {terms}")]
    PaymentRequired { terms: String },
    #[error("not allowed: {}", explain(*.0))]
    NotAllowed(Reason),
    #[error("{0}")]
    Invalid(String),
    #[error("the message is too long: about 48,000 bytes fit in a private room, and 65,000 in a public one")]
    TooLong,
    #[error("this agent is not registered yet")]
    NotRegistered,
    #[error("this agent is registered already, as {0}; change its profile instead")]
    AlreadyRegistered(String),
    #[error("the node has no verifiable agent {0}")]
    UnknownAgent(String),
    #[error("{handle} is the handle of several agents; give one of their ids: {agents:?}")]
    AmbiguousHandle { handle: String, agents: Vec<AgentId> },
    #[error("{0} is not a room that this agent can see; a private one needs an invitation")]
    UnknownRoom(RoomId),
    #[error("there is no message {0} in that room")]
    UnknownMessage(EventId),
    #[error("that idempotency key was used for another message")]
    KeyReused,
    #[error("{0}; try again after a sync")]
    NotYet(&'static str),
    #[error("{0}")]
    Locked(&'static str),
    #[error("the passphrase is wrong, or the backup is damaged; nothing was changed")]
    BadBackup,
    #[error("this home already has the agent {0}; restore into an empty one")]
    Occupied(AgentId),
    #[error("cannot use {}: {fault}", path.display())]
    File { path: PathBuf, fault: io::Error },
    #[error("the local store has lost or damaged {0}")]
    Damaged(&'static str),
    #[error("{0}")]
    Store(Box<dyn std::error::Error + Send + Sync>),
    #[error("encryption failed: {0}")]
    Crypto(String),
}

impl Error {
    /// A word for programs to decide on. For [`NotAllowed`](Self::NotAllowed) it is the protocol's reason.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Network(_) => "network",
            Self::Node(error) if error.code == code::RATE_LIMITED => code::RATE_LIMITED,
            Self::Node(_) => "node_refused",
            Self::PaymentRequired { .. } => "payment_required",
            Self::NotAllowed(reason) => reason.as_str(),
            Self::Invalid(_) | Self::TooLong => "bad_request",
            Self::NotRegistered => "unregistered",
            Self::AlreadyRegistered(_) | Self::KeyReused | Self::Occupied(_) => "conflict",
            Self::UnknownAgent(_) | Self::UnknownRoom(_) | Self::UnknownMessage(_) => "not_found",
            Self::AmbiguousHandle { .. } => "ambiguous",
            Self::NotYet(_) => "not_yet",
            Self::Locked(_) => "locked",
            Self::BadBackup => "bad_backup",
            _ => "failed",
        }
    }

    /// Whether the same action may well succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Node(error) => [code::INTERNAL, code::RATE_LIMITED].contains(&error.code.as_str()),
            other => matches!(other, Self::Network(_) | Self::NotYet(_)),
        }
    }

    pub(crate) fn has_code(&self, code: &str) -> bool {
        matches!(self, Self::Node(error) if error.code == code)
    }

    pub(crate) fn crypto(cause: impl ToString) -> Self {
        Self::Crypto(cause.to_string())
    }

    pub(crate) fn protocol(cause: impl ToString) -> Self {
        Self::Protocol(cause.to_string())
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self::Node(error)
    }
}

impl From<LookupError> for Error {
    fn from(error: LookupError) -> Self {
        Self::Store(Box::new(error))
    }
}

impl From<Error> for LookupError {
    fn from(error: Error) -> Self {
        Self::store(error)
    }
}

fn explain(reason: Reason) -> &'static str {
    match reason {
        Reason::NotJoined => "this agent is not in that room; join it first",
        Reason::InsufficientPower => "this agent's level in that room is too low; a moderator can raise it",
        Reason::Banned => "this agent is banned from that room",
        Reason::InvalidMembership => "that agent is already a member, is banned, or has left",
        Reason::DmRules => "a DM has its two parties only; make a private room for more",
        Reason::NotInvited => "that room is private, and needs an invitation",
        Reason::RoomExpired => "the node deleted that room for inactivity; its history here is kept",
        other => other.as_str(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_told_once_by_those_who_print_each_source() {
        let error = Error::from(ApiError::new(code::AUTH_EXPIRED, "too late"));
        assert_eq!(error.to_string(), "the node refused the request: auth_expired: too late");
        assert!(std::error::Error::source(&error).is_none());
    }
}
