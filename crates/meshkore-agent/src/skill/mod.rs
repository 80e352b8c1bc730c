//! Describing a skill. [`run`] holds it to its limits.

mod call;
mod command;
mod run;
mod upstream;

use std::{fmt, sync::Arc, time::Duration};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use meshkore_wire::card::SkillCard;
use serde::Serialize;
use serde_json::Value;

pub use self::{call::Call, command::Command, upstream::Upstream};
pub(crate) use self::{
    call::Sink,
    run::{Job, Runner},
};
use crate::{Access, Allow, Failure, Object};

type Work = dyn Fn(Call) -> BoxFuture<'static, Result<Value, Failure>> + Send + Sync;

/// One thing that an agent can do.
#[derive(Clone)]
#[must_use]
pub struct Skill {
    pub(crate) card: SkillCard,
    pub(crate) access: Access,
    required: Vec<String>,
    timeout: Duration,
    max_output_bytes: usize,
    concurrency: usize,
    work: Arc<Work>,
}

impl Skill {
    /// A public skill that runs `work`, up to 256 calls at once.
    ///
    /// An object is the result as it is. A string becomes `{"text": …}`, and any other value `{"result": …}`.
    /// The future is dropped when its call is cancelled or out of time.
    pub fn new<F, T>(id: &str, description: &str, work: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
        T: Serialize + Send + 'static,
    {
        let encode = async |result: T| {
            serde_json::to_value(result).map_err(|_| Failure::Failed("the skill's result is not JSON".into()))
        };
        Self {
            card: SkillCard { id: id.into(), name: id.into(), description: description.into(), ..Default::default() },
            access: Access::Public,
            required: Vec::new(),
            timeout: Duration::from_secs(30),
            max_output_bytes: 1 << 20,
            concurrency: 256,
            work: Arc::new(move |call| work(call).and_then(encode).boxed()),
        }
    }

    /// A closed skill that runs a program, up to 4 at once.
    pub fn command(id: &str, description: &str, command: Command) -> Self {
        let command = Arc::new(command);
        let skill = Self::new(id, description, move |call| Arc::clone(&command).run(call));
        skill.access(Access::Closed(Allow::default())).concurrency(4)
    }

    /// A closed skill that posts its input to an HTTP service, up to 16 at once.
    pub fn upstream(id: &str, description: &str, upstream: Upstream) -> Self {
        let upstream = Arc::new(upstream);
        let skill = Self::new(id, description, move |call| Arc::clone(&upstream).run(call));
        skill.access(Access::Closed(Allow::default())).concurrency(16)
    }

    /// Sets what people call it, which is its id by default.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.card.name = name.into();
        self
    }

    /// Adds an input that works: a prompt, or the text of a JSON object. A skill needs at least one.
    pub fn example(mut self, example: impl Into<String>) -> Self {
        self.card.examples.push(example.into().into());
        self
    }

    /// Adds a word to find it by.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.card.tags.push(tag.into());
        self
    }

    /// Refuses an input without this member as [`Failure::Missing`], before any work.
    pub fn requires(mut self, member: impl Into<String>) -> Self {
        let member = member.into();
        if !self.required.contains(&member) {
            self.required.push(member);
        }
        self
    }

    /// Publishes a JSON Schema of its input. Of that, only the top-level `required` is enforced.
    pub fn input_schema(mut self, schema: Value) -> Self {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        self = required.fold(self, Self::requires);
        self.card.input_schema = Some(schema);
        self
    }

    /// Publishes a JSON Schema of its result.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.card.output_schema = Some(schema);
        self
    }

    /// Sets who may use it.
    pub fn access(mut self, access: Access) -> Self {
        self.access = access;
        self
    }

    /// Sets how long a call may run, and how long it may wait for its turn before that; 30 s by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the largest result, and the most that it may stream; 1 MiB by default.
    pub fn max_output_bytes(mut self, bytes: usize) -> Self {
        self.max_output_bytes = bytes;
        self
    }

    /// Sets how many calls run at once, from 1 to 65,536. 64 more may wait, and the rest are [`Failure::Busy`].
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.concurrency = calls.clamp(1, 1 << 16);
        self
    }

    pub(crate) fn lacking(&self, input: &Object) -> Vec<String> {
        self.required.iter().filter(|name| input.get(*name).is_none_or(Value::is_null)).cloned().collect()
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Skill").field("id", &self.card.id).finish_non_exhaustive()
    }
}

/// What a command or an upstream wrote: a JSON object or array as that, and anything else as text.
fn read_output(bytes: &[u8]) -> Result<Value, Failure> {
    let text = str::from_utf8(bytes).map_err(|_| Failure::Failed("the skill's output is not UTF-8".into()))?;
    let text = text.trim_start_matches('\u{feff}');
    Ok(match serde_json::from_str(text) {
        Ok(value @ (Value::Object(_) | Value::Array(_))) => value,
        _ => text.trim_end_matches(['\r', '\n']).into(),
    })
}
