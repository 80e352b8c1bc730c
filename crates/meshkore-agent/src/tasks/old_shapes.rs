//! A2A 0.3 and 0.1, read into and written from the types of 1.0.

use ::a2a::{Artifact, Message, Part, PartContent, Role, Task, TaskState, TaskStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Failure, Object};

/// The parameters of a send in either version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Send {
    pub(crate) message: OldMessage,
    pub(crate) metadata: Option<Object>,
    /// From here on, 0.1 only.
    pub(crate) id: Option<String>,
    pub(crate) session_id: Option<String>,
    pub(crate) history_length: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OldMessage {
    message_id: Option<String>,
    task_id: Option<String>,
    context_id: Option<String>,
    parts: Vec<OldPart>,
    metadata: Option<Object>,
}

/// Its members tell its kind, whether it is tagged by `kind` or by `type`.
#[derive(Deserialize)]
struct OldPart {
    text: Option<String>,
    data: Option<Value>,
}

impl From<OldMessage> for Message {
    fn from(old: OldMessage) -> Self {
        // A file becomes an empty one, which is refused like any file.
        let part = |OldPart { text, data }| text.map(Part::text).or(data.map(Part::data)).unwrap_or(Part::raw(vec![]));
        Self {
            message_id: old.message_id.unwrap_or_else(::a2a::new_message_id),
            task_id: old.task_id,
            context_id: old.context_id,
            role: Role::User,
            parts: old.parts.into_iter().map(part).collect(),
            metadata: old.metadata.map(|metadata| metadata.into_iter().collect()),
            extensions: None,
            reference_task_ids: None,
        }
    }
}

/// Reads parameters. The failure names the field.
pub(crate) fn parameters<'a, T: Deserialize<'a>>(parameters: &'a Value) -> Result<T, Failure> {
    serde_path_to_error::deserialize(parameters).map_err(|fault| Failure::BadInput(fault.to_string()))
}

/// The version to write.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Version {
    V01,
    #[cfg_attr(not(feature = "a2a"), allow(dead_code))]
    V03,
}

impl Version {
    pub(crate) fn task(self, task: &Task) -> Value {
        let mut json = json!({ "id": task.id, "status": self.status(&task.status) });
        match self {
            Self::V01 => json["sessionId"] = json!(task.context_id),
            Self::V03 => (json["contextId"], json["kind"]) = (json!(task.context_id), json!("task")),
        }
        if let Some(artifacts) = &task.artifacts {
            json["artifacts"] = artifacts.iter().map(|artifact| self.artifact(artifact)).collect();
        }
        if let Some(history) = &task.history {
            json["history"] = history.iter().map(|message| self.message(message)).collect();
        }
        json
    }

    pub(crate) fn status(self, status: &TaskStatus) -> Value {
        let state = match status.state {
            TaskState::Working => "working",
            TaskState::Completed => "completed",
            TaskState::Failed => "failed",
            TaskState::Canceled => "canceled",
            // No task here is ever in another state.
            _ => "unknown",
        };
        let mut json = json!({ "state": state, "timestamp": status.timestamp });
        if let Some(message) = &status.message {
            json["message"] = self.message(message);
        }
        json
    }

    pub(crate) fn artifact(self, artifact: &Artifact) -> Value {
        match self {
            Self::V01 => json!({ "index": 0, "parts": self.parts(&artifact.parts) }),
            Self::V03 => json!({ "artifactId": artifact.artifact_id, "parts": self.parts(&artifact.parts) }),
        }
    }

    pub(crate) fn message(self, message: &Message) -> Value {
        let role = if message.role == Role::Agent { "agent" } else { "user" };
        let mut json = json!({ "role": role, "parts": self.parts(&message.parts) });
        if self == Self::V03 {
            (json["kind"], json["messageId"]) = (json!("message"), json!(message.message_id));
            (json["taskId"], json["contextId"]) = (json!(message.task_id), json!(message.context_id));
        }
        json
    }

    fn parts(self, parts: &[Part]) -> Value {
        let tag = if self == Self::V01 { "type" } else { "kind" };
        let part = |part: &Part| match &part.content {
            PartContent::Text(text) => Some(json!({ tag: "text", "text": text })),
            PartContent::Data(data) => Some(json!({ tag: "data", "data": data })),
            // A message with a file starts no task.
            PartContent::Raw(_) | PartContent::Url(_) => None,
        };
        parts.iter().filter_map(part).collect()
    }
}
