use serde::{Deserialize, Serialize};
use tungstenite::protocol::frame::coding::CloseCode;

/// Why the relay closes a socket that has broken no rule of WebSocket.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) enum Farewell {
    Deleted,
    Stopping,
    NoStore,
    HomeLost,
    TokenReplaced,
    BadProof,
    HandleTaken,
}

impl Farewell {
    pub(super) fn close_frame(self) -> (CloseCode, &'static str) {
        match self {
            Self::Deleted => (CloseCode::Normal, "the cluster was deleted"),
            Self::Stopping => (CloseCode::Away, "the relay is stopping"),
            Self::NoStore => (CloseCode::Again, "the relay cannot read its store"),
            Self::HomeLost => (CloseCode::Restart, "the relay that ran this cluster is gone; connect again"),
            Self::TokenReplaced => (CloseCode::Policy, "the token was replaced"),
            Self::BadProof => (CloseCode::Library(4401), "the proof of key was refused"),
            Self::HandleTaken => (CloseCode::Library(4409), "the handle is held by another key"),
        }
    }
}
