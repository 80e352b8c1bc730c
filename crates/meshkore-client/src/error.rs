use meshkore_wire::{ApiError, ErrorCode};

/// Why a call failed. It never holds a token, but may hold a relay's words: treat them as data.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The relay refused the request, or would have; nothing changed.
    #[error(transparent)]
    Refused(#[from] ApiError),
    /// The relay could not be reached, or stopped answering.
    #[error("{0}")]
    Network(String),
    /// The server's answer is not the protocol's.
    #[error("the server does not answer as a MeshKore relay: {0}")]
    Protocol(String),
    /// The Wall is reconnecting, so the message was not sent.
    #[error("not sent: the connection to the relay is down")]
    Offline,
    /// The connection ended before the message's ack, so it may or may not have been relayed.
    #[error("the connection ended before the relay confirmed the message")]
    Unacknowledged,
    /// The cluster was deleted. This holds the relay's reason.
    #[error("the cluster was closed: {0}")]
    Closed(String),
    /// [`Wall::leave`](crate::Wall::leave) was called.
    #[error("this agent has left the cluster")]
    Left,
}

impl Error {
    /// The code of a refusal.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(refusal) => Some(refusal.error),
            _ => None,
        }
    }

    /// Whether the same call may well succeed later.
    pub fn is_transient(&self) -> bool {
        use ErrorCode::{Internal, RateLimited, Timeout, Unavailable, Unknown};
        matches!(self, Self::Network(_) | Self::Offline)
            || matches!(self.code(), Some(Internal | RateLimited | Timeout | Unavailable | Unknown))
    }

    /// Says what failed and its root cause. The layers between repeat each other, and may
    /// quote the URL.
    pub(crate) fn network(what: impl std::fmt::Display, fault: &(dyn std::error::Error + 'static)) -> Self {
        Self::Network(format!("{what}: {}", hedgerow_serve::http_client::root_cause(fault)))
    }

    /// Hides a secret that a server has quoted back.
    pub(crate) fn without(mut self, secret: Option<&str>) -> Self {
        if let Some(secret) = secret.filter(|secret| !secret.is_empty())
            && let Self::Refused(ApiError { detail: text, .. })
            | Self::Network(text)
            | Self::Protocol(text)
            | Self::Closed(text) = &mut self
        {
            *text = text.replace(secret, "<hidden>");
        }
        self
    }
}
