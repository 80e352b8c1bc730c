use serde::{Deserialize, Serialize};
use tungstenite::protocol::frame::coding::CloseCode;

/// Why the relay closes a socket.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) enum Farewell {
    Deleted,
    Stopping,
    NoStore,
    HomeLost,
    TokenReplaced,
    BadProof,
    HandleTaken,
    /// It broke a rule of WebSocket, which has this code.
    Violation(u16),
    /// The peer closed first, with this code.
    Answer(Option<u16>),
}

impl Farewell {
    /// The code and the reason.
    pub(super) fn close_frame(self) -> (Option<u16>, &'static str) {
        let (code, reason) = match self {
            Self::Deleted => (CloseCode::Normal, "the cluster was deleted"),
            Self::Stopping => (CloseCode::Away, "the relay is stopping"),
            Self::NoStore => (CloseCode::Again, "the relay cannot read its store"),
            Self::HomeLost => (CloseCode::Restart, "the relay that ran this cluster is gone; connect again"),
            Self::TokenReplaced => (CloseCode::Policy, "the token was replaced"),
            Self::BadProof => (CloseCode::Library(4401), "the proof of key was refused"),
            Self::HandleTaken => (CloseCode::Library(4409), "the handle is held by another key"),
            Self::Violation(code) => return (Some(code), ""),
            Self::Answer(code) => return (code, ""),
        };
        (Some(code.into()), reason)
    }
}
