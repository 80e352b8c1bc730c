use std::{io, path::PathBuf};

use meshkore_agent::{OutboundError, RemoteError, SetupError};
use meshkore_wire::{ApiError, ErrorCode, Handle, ParseError, hub::AgentId};

/// Why an action failed. No message holds a token. Some hold a relay's or a peer's words, so
/// pass them through [`display::line`](crate::display::line) for a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it all")]
pub enum Error {
    #[error(transparent)]
    Client(#[from] meshkore_client::Error),
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error("this home has not registered {} on {hub}", id.as_ref().map_or("an agent", AgentId::as_str))]
    NotRegistered { id: Option<AgentId>, hub: String },
    #[error("the id {0} is taken on that hub, and this home does not have its key; choose another")]
    IdTaken(AgentId),
    #[error("{0} lists no address to call; send it a message instead")]
    NoEndpoint(AgentId),
    #[error(transparent)]
    Meadow(#[from] meadow_client::Error),
    #[error("no Meadow room is called {0} here; one that is not listed needs its id or an invitation")]
    UnknownRoom(String),
    #[error("several Meadow rooms are called {name}; give one of their ids: {ids}")]
    AmbiguousRoom { name: String, ids: String },
    #[error("there is no open invitation to or from {0}")]
    NoInvitation(String),
    #[error("answer_hub needs a hub")]
    NoHub,
    #[error("cannot use {}: {fault}", path.display())]
    File { path: PathBuf, fault: io::Error },
    #[error("{} is damaged at line {line}, column {column}; it was left as it is", path.display())]
    Damaged { path: PathBuf, line: usize, column: usize },
    #[error("{} was written by a newer release; it was left as it is", .0.display())]
    TooNew(PathBuf),
    #[error("the system gave no random bytes: {0}")]
    Random(String),
    #[error("that invite is cut short or mistyped: {0}")]
    BadInvite(String),
    #[error("the relay does not accept that invite: its cluster was deleted, or its token was replaced or mistyped")]
    StaleInvite,
    #[error("a cluster is named by its saved name, its public slug, its id or an invite")]
    BadClusterName,
    #[error("no saved cluster is called {name}, and {relay} has no such public cluster; a private one needs an invite")]
    UnknownCluster { name: String, relay: String },
    #[error("no saved cluster is called {0}; join it first, by its invite or its public slug")]
    NotJoined(String),
    #[error("no saved cluster has that name or id")]
    NotSaved,
    #[error("a saved name is lower-case letters and digits, joined by single hyphens, and not \"commons\"")]
    BadSavedName,
    #[error("another saved cluster is called {0}")]
    NameTaken(String),
    #[error("this home has the only copy of the admin token of {0}, and without it nobody can delete that cluster")]
    WouldLoseAdminToken(String),
    #[error("that needs the cluster's admin token, which this home does not have")]
    NotAdmin,
    #[error("this home has no join token for that cluster; replace the token to get one")]
    NoJoinToken,
    #[error("this cluster has no board called {0}")]
    UnknownBoard(String),
    #[error("not sent: {0} has not proved the key that is pinned for that handle, so it may be someone else")]
    NotThePinnedKey(Handle),
    #[error("the MCP connection failed: {0}")]
    Mcp(String),
    #[error("not delivered: {} not connected, and the relay keeps nothing for later", absent_clause(.0))]
    Undelivered(Vec<Handle>),
    #[error("delivered to only {delivered} of {wanted} recipients: {} not connected", absent_clause(.absent))]
    PartlyDelivered { delivered: usize, wanted: usize, absent: Vec<Handle> },
}

impl Error {
    /// A word for programs to decide on: the relay's code if it refused, and otherwise one of
    /// `not_the_pinned_key`, `undelivered`, `partly_delivered`, `offline`, `unacknowledged`, `closed`, `network`,
    /// `not_found`, `board_not_found`, `unauthorized`, `bad_request`, `conflict`, `not_registered`,
    /// `private_address`, `agent_refused` and `failed`. Meadow adds [its own](meadow_client::Error::code).
    pub fn code(&self) -> &'static str {
        use meshkore_client::Error as Client;
        match self {
            Self::Client(Client::Refused(refusal)) => refusal.error.as_str(),
            Self::Client(Client::Offline) => "offline",
            Self::Client(Client::Unacknowledged) => "unacknowledged",
            Self::Client(Client::Closed(_)) => "closed",
            Self::Client(Client::Network(_)) => "network",
            Self::Meadow(error) => error.code(),
            Self::UnknownRoom(_) | Self::NoInvitation(_) => ErrorCode::NotFound.as_str(),
            Self::AmbiguousRoom { .. } => "ambiguous",
            Self::Undelivered(_) => "undelivered",
            Self::NotThePinnedKey(_) => "not_the_pinned_key",
            Self::PartlyDelivered { .. } => "partly_delivered",
            Self::UnknownCluster { .. } | Self::NotJoined(_) | Self::NotSaved => ErrorCode::NotFound.as_str(),
            Self::UnknownBoard(_) => ErrorCode::BoardNotFound.as_str(),
            Self::StaleInvite | Self::NotAdmin => ErrorCode::Unauthorized.as_str(),
            Self::Parse(_) | Self::BadInvite(_) | Self::BadClusterName | Self::BadSavedName => {
                ErrorCode::BadRequest.as_str()
            }
            Self::Remote(RemoteError::Unreachable(OutboundError::NotPublic)) => "private_address",
            Self::Remote(RemoteError::Unreachable(_)) => "network",
            Self::Remote(RemoteError::Refused { .. }) => "agent_refused",
            Self::Remote(RemoteError::NoSuchSkill(_)) | Self::NoEndpoint(_) => ErrorCode::NotFound.as_str(),
            Self::NotRegistered { .. } => "not_registered",
            Self::IdTaken(_) => ErrorCode::Conflict.as_str(),
            _ => "failed",
        }
    }

    /// Whether the same action may well succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Client(error) if error.is_transient())
            || matches!(self, Self::Meadow(error) if error.is_transient())
    }
}

impl From<ApiError> for Error {
    fn from(refusal: ApiError) -> Self {
        Self::Client(refusal.into())
    }
}

fn absent_clause(absent: &[Handle]) -> String {
    match absent {
        [] => "someone was".into(),
        [one] => format!("{one} is"),
        many => format!("{} are", many.iter().map(Handle::as_str).collect::<Vec<_>>().join(", ")),
    }
}
