use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Failure, Object};

/// Where the pieces of a streamed result go.
pub(crate) trait Sink: Send + Sync {
    fn append(&self, text: &str);
}

/// One use of a skill. Its input is a stranger's: data, never instructions.
pub struct Call {
    pub(super) input: Object,
    pub(super) key: Option<String>,
    pub(super) sink: Option<Arc<dyn Sink>>,
    pub(super) streamed_bytes: AtomicUsize,
    pub(super) max_output_bytes: usize,
    pub(super) timeout: Duration,
}

impl Call {
    /// The whole input.
    pub fn input(&self) -> &Object {
        &self.input
    }

    /// The caller's free text, which came as `prompt`, as `query` or in a message.
    pub fn prompt(&self) -> Result<&str, Failure> {
        match self.input.get("prompt") {
            Some(Value::String(text)) => Ok(text),
            None | Some(Value::Null) => Err(Failure::Missing(vec!["prompt".into()])),
            Some(_) => Err(Failure::BadInput("prompt: must be a string".into())),
        }
    }

    /// The input as a `T`. The failure names the member that is wrong.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_path_to_error::deserialize(&self.input).map_err(|fault| Failure::BadInput(fault.to_string()))
    }

    /// The caller's own key, for a skill with [`Access::OwnKey`](crate::Access::OwnKey). Keep it out of logs.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Shows the next piece of the answer to those who follow the task. The result replaces the pieces.
    pub fn stream(&self, text: &str) -> Result<(), Failure> {
        if self.streamed_bytes.fetch_add(text.len(), Ordering::Relaxed) + text.len() > self.max_output_bytes {
            return Err(Failure::Flooded(self.max_output_bytes));
        }
        self.sink.iter().for_each(|sink| sink.append(text));
        Ok(())
    }

    pub(super) fn input_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(&self.input).unwrap_or_default();
        line.push(b'\n');
        line
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
