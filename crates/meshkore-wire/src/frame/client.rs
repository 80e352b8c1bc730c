//! A frame as a client writes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Inbound;
use crate::{ApiError, Did, ErrorCode, Handle};

/// The `to` of a direct message, in the shape that its sender chose.
///
/// The names are text, not [`Handle`]s: a relay repeats whatever the sender
/// wrote, including names that nobody could have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Recipients {
    /// `"to": "bob"`
    One(String),
    /// `"to": ["alice", "bob"]`
    Many(Vec<String>),
}

impl Recipients {
    /// The names, in the order sent.
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

impl From<&Handle> for Recipients {
    fn from(handle: &Handle) -> Self {
        Self::One(handle.to_string())
    }
}

impl From<Handle> for Recipients {
    fn from(handle: Handle) -> Self {
        Self::from(&handle)
    }
}

impl From<&[Handle]> for Recipients {
    fn from(handles: &[Handle]) -> Self {
        Self::Many(handles.iter().map(Handle::to_string).collect())
    }
}

/// A frame that a relay will accept: `{"to": …, "payload": …}`.
///
/// ```
/// use meshkore_wire::frame::{ClientFrame, Recipients};
///
/// let bob = Recipients::One("bob".into());
/// assert_eq!(ClientFrame::new(Some(&bob), "psst")?.as_str(), r#"{"to":"bob","payload":"psst"}"#);
/// assert!(ClientFrame::new(None, &"x".repeat(70_000)).is_err());
/// # Ok::<(), meshkore_wire::ApiError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClientFrame(String);

impl ClientFrame {
    /// Encodes a message for `to`, or for everyone. A [`RawValue`] payload is
    /// sent as it is. The error is the one that the relay would give.
    pub fn new<P: Serialize + ?Sized>(to: Option<&Recipients>, payload: &P) -> Result<Self, ApiError> {
        #[derive(Serialize)]
        struct Frame<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            to: Option<&'a Recipients>,
            payload: &'a RawValue,
        }

        let text = serde_json::value::to_raw_value(payload)
            .and_then(|payload| serde_json::to_string(&Frame { to, payload: &payload }))
            .map_err(|error| ApiError::new(ErrorCode::BadJson, format!("the payload is not JSON: {error}")))?;
        Inbound::parse(&text)?;
        Ok(Self(text))
    }

    /// Makes a direct message reach these handles only at sockets that have proved these keys, so that nobody who
    /// takes a handle meanwhile gets it. A relay that takes no proofs ignores the condition.
    pub fn only_for(self, keys: &BTreeMap<Handle, Did>) -> Result<Self, ApiError> {
        if keys.is_empty() {
            return Ok(self);
        }
        let text = format!(r#"{{"to_did":{},{}"#, serde_json::json!(keys), &self.0[1..]);
        Inbound::parse(&text)?;
        Ok(Self(text))
    }

    /// The text to send.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<ClientFrame> for String {
    fn from(frame: ClientFrame) -> Self {
        frame.0
    }
}
