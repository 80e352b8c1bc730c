//! One run of a skill that callers can wait for, follow and cancel.

use std::sync::Arc;

use ::a2a::{Artifact, Message, Part, Role, TaskState, TaskStatus};
use chrono::Utc;
use serde_json::Value;
use tokio::sync::watch;

use crate::skill::{Job, Sink};
use crate::{Failure, Object};

#[derive(Debug)]
pub(crate) struct Task {
    pub(crate) id: String,
    pub(crate) context_id: String,
    request: Message,
    /// Followers keep their own place in this, so a slow one costs no queue.
    pub(crate) progress: watch::Sender<Progress>,
}

#[derive(Debug)]
pub(crate) struct Progress {
    pub(crate) status: TaskStatus,
    /// What was streamed, until the result replaces it.
    pub(crate) streamed: String,
    pub(crate) result: Option<Object>,
}

impl Task {
    pub(super) fn new(id: String, new_context: String, mut request: Message) -> Arc<Self> {
        let context_id = request.context_id.get_or_insert(new_context).clone();
        request.task_id = Some(id.clone());
        let progress = Progress { status: status(TaskState::Working, None), streamed: String::new(), result: None };
        Arc::new(Self { id, context_id, request, progress: watch::Sender::new(progress) })
    }

    pub(super) async fn run(self: &Arc<Self>, job: Job) {
        let outcome = tokio::select! {
            biased;
            () = self.finished() => return,
            outcome = job.run(Some(Arc::clone(self) as Arc<dyn Sink>)) => outcome,
        };
        match outcome {
            Ok(result) => self.finish(status(TaskState::Completed, None), Some(result)),
            Err(failure) => self.finish(status(TaskState::Failed, Some(self.explain(&failure))), None),
        };
    }

    pub(crate) async fn finished(&self) {
        // The sender is `self`'s, so the wait cannot fail.
        let _ = self.progress.subscribe().wait_for(|progress| progress.status.state.is_terminal()).await;
    }

    /// Stops it, unless it has finished.
    #[cfg(feature = "a2a")]
    pub(crate) fn cancel(&self) -> bool {
        self.finish(status(TaskState::Canceled, None), None)
    }

    /// The task as it stands. A `history_length` of 0 leaves the request out.
    pub(crate) fn view(&self, history_length: Option<i32>) -> ::a2a::Task {
        self.view_of(&self.progress.borrow(), history_length)
    }

    pub(crate) fn view_of(&self, progress: &Progress, history_length: Option<i32>) -> ::a2a::Task {
        ::a2a::Task {
            id: self.id.clone(),
            context_id: self.context_id.clone(),
            status: progress.status.clone(),
            artifacts: progress.artifact_from(0).map(|artifact| vec![artifact]),
            history: (history_length != Some(0)).then(|| vec![self.request.clone()]),
            metadata: None,
        }
    }

    /// About how much memory it holds.
    pub(super) fn bytes(&self) -> usize {
        let progress = self.progress.borrow();
        let messages = [Some(&self.request), progress.status.message.as_ref()].into_iter().flatten();
        let messages = messages.map(|message| serde_json::to_value(message).map_or(0, |json| weight(&json)));
        messages.sum::<usize>() + progress.streamed.capacity() + progress.result.as_ref().map_or(0, object_weight)
    }

    fn finish(&self, status: TaskStatus, result: Option<Object>) -> bool {
        self.progress.send_if_modified(|progress| {
            let running = !progress.status.state.is_terminal();
            if running {
                if result.is_some() {
                    progress.streamed = String::new();
                }
                (progress.status, progress.result) = (status, result);
            }
            running
        })
    }

    fn explain(&self, failure: &Failure) -> Message {
        let parts = vec![Part::text(failure.to_string()), Part::data(failure.to_json())];
        let (task_id, context_id) = (Some(self.id.clone()), Some(self.context_id.clone()));
        Message { task_id, context_id, ..Message::new(Role::Agent, parts) }
    }
}

impl Sink for Task {
    fn append(&self, text: &str) {
        self.progress.send_if_modified(|progress| {
            let running = !progress.status.state.is_terminal();
            progress.streamed.push_str(if running { text } else { "" });
            running
        });
    }
}

impl Progress {
    /// The result, or else what was streamed past `offset`.
    pub(crate) fn artifact_from(&self, offset: usize) -> Option<Artifact> {
        let parts = match &self.result {
            Some(result) => {
                let text = result.get("text").and_then(Value::as_str).map(Part::text);
                let data = (text.is_none() || result.len() > 1).then(|| data_part(result.clone().into()));
                text.into_iter().chain(data).collect()
            }
            None => vec![Part::text(self.streamed.get(offset..).filter(|rest| !rest.is_empty())?)],
        };
        let (name, description, metadata, extensions) = Default::default();
        Some(Artifact { artifact_id: "result".into(), parts, name, description, metadata, extensions })
    }
}

/// A2A's data holds every number as a double, so a result with a larger integer goes as JSON text.
fn data_part(data: Value) -> Part {
    fn is_exact(value: &Value) -> bool {
        match value {
            Value::Number(number) => number.as_i128().is_none_or(|integer| integer.abs() < 1 << 53),
            Value::Array(items) => items.iter().all(is_exact),
            Value::Object(members) => members.values().all(is_exact),
            _ => true,
        }
    }
    if is_exact(&data) { Part::data(data) } else { Part::text(data.to_string()).with_media_type("application/json") }
}

fn status(state: TaskState, message: Option<Message>) -> TaskStatus {
    TaskStatus { state, message, timestamp: Some(Utc::now()) }
}

/// A tree of small values takes many times the size of its text.
fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(members) => object_weight(members),
            _ => 0,
        }
}

fn object_weight(members: &Object) -> usize {
    const FIRST_NODE: usize = 640;
    FIRST_NODE + members.iter().map(|(name, value)| size_of::<String>() + name.len() + weight(value)).sum::<usize>()
}
