use std::time::Duration;

use serde_json::{Value, json};

/// Why a call gave no result. The caller reads its message, so it must hold no secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The input lacks these members. Callers turn this into a question.
    #[error("the input needs: {}", .0.join(", "))]
    Missing(Vec<String>),
    /// The request is wrong in another way.
    #[error("{0}")]
    BadInput(String),
    /// The caller may not use the skill.
    #[error("{0}")]
    Unauthorized(String),
    /// There is no such skill, task or route.
    #[error("{0}")]
    NotFound(String),
    /// The request has more than this many bytes.
    #[error("the request is over {0} bytes")]
    TooLarge(usize),
    /// The skill has all the calls that it can take.
    #[error("the skill is busy; try again shortly")]
    Busy,
    /// The skill ran out of time.
    #[error("the skill did not finish within {0:?}")]
    TimedOut(Duration),
    /// The skill gave more than this many bytes.
    #[error("the skill's output is over {0} bytes")]
    Flooded(usize),
    /// The skill broke.
    #[error("{0}")]
    Failed(String),
}

impl Failure {
    /// The word that programs decide on.
    pub fn code(&self) -> &'static str {
        self.kind().0
    }

    /// The HTTP status that goes with it.
    pub fn status(&self) -> u16 {
        self.kind().1
    }

    /// `{error, detail}`, and `need` for missing members.
    pub fn to_json(&self) -> Value {
        let mut body = json!({ "error": self.code(), "detail": self.to_string() });
        if let Self::Missing(names) = self {
            body["need"] = json!(names);
        }
        body
    }

    /// Reads what a command or an upstream wrote to refuse its input, in the shape of [`to_json`](Self::to_json).
    pub(crate) fn from_refusal(bytes: &[u8]) -> Option<Self> {
        let mut body: crate::Object = serde_json::from_slice(bytes).ok()?;
        match body.get("error")?.as_str()? {
            "missing_fields" => serde_json::from_value(body.remove("need")?).ok().map(Self::Missing),
            "bad_request" => Some(Self::BadInput(body.get("detail")?.as_str()?.into())),
            _ => None,
        }
    }

    fn kind(&self) -> (&'static str, u16) {
        match self {
            Self::Missing(_) => ("missing_fields", 400),
            Self::BadInput(_) => ("bad_request", 400),
            Self::Unauthorized(_) => ("unauthorized", 401),
            Self::NotFound(_) => ("not_found", 404),
            Self::TooLarge(_) => ("too_large", 413),
            Self::Busy => ("busy", 429),
            Self::TimedOut(_) => ("timeout", 504),
            Self::Flooded(_) => ("output_too_large", 502),
            Self::Failed(_) => ("skill_failed", 502),
        }
    }
}

/// Why an agent cannot be made as described. It names the setting, and never a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);
