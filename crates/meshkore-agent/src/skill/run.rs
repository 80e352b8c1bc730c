//! Admitting a call and holding it to its limits, whichever way it came in.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use serde_json::Value;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{Call, Sink, Skill};
use crate::{Access, Allow, Caller, Failure, Object};

/// Calls that may wait for their turn at one skill.
const MAX_WAITING: usize = 64;

#[derive(Debug)]
pub(crate) struct Runner {
    pub(crate) skill: Skill,
    places: Arc<Semaphore>,
    turns: Semaphore,
}

/// A call that was admitted and has not run.
pub(crate) struct Job {
    runner: Arc<Runner>,
    input: Object,
    key: Option<String>,
    _place: OwnedSemaphorePermit,
}

impl Runner {
    pub(crate) fn new(skill: Skill) -> Arc<Self> {
        let places = Arc::new(Semaphore::new(skill.concurrency + MAX_WAITING));
        Arc::new(Self { places, turns: Semaphore::new(skill.concurrency), skill })
    }

    /// `trusted` may use every closed skill.
    pub(crate) fn admit(self: &Arc<Self>, caller: &Caller, trusted: &Allow, mut input: Object) -> Result<Job, Failure> {
        let key = match (&self.skill.access, caller) {
            (Access::Public, _) => None,
            // The agent's own tokens must never travel on to an upstream.
            (Access::OwnKey, Caller::Bearer(key)) if !trusted.admits(caller) => Some(key.clone()),
            (Access::OwnKey, _) => {
                let detail = "this skill needs your own key for the service behind it, as Authorization: Bearer";
                return Err(Failure::Unauthorized(detail.into()));
            }
            (Access::Closed(own), _) if own.admits(caller) || trusted.admits(caller) => None,
            (Access::Closed(_), _) => {
                let detail = "this skill is closed: it needs a bearer token, or a caller that its owner has listed";
                return Err(Failure::Unauthorized(detail.into()));
            }
        };
        if let Some(query) = input.get("query").filter(|query| query.is_string() && !input.contains_key("prompt")) {
            input.insert("prompt".into(), query.clone());
        }
        let lacking = self.skill.lacking(&input);
        if !lacking.is_empty() {
            return Err(Failure::Missing(lacking));
        }
        let place = Arc::clone(&self.places).try_acquire_owned().map_err(|_| Failure::Busy)?;
        Ok(Job { runner: Arc::clone(self), input, key, _place: place })
    }
}

impl Job {
    pub(crate) async fn run(self, sink: Option<Arc<dyn Sink>>) -> Result<Object, Failure> {
        let Self { runner, input, key, _place } = self;
        let Skill { timeout: limit, max_output_bytes, ref work, ref card, .. } = runner.skill;
        let _turn = timeout(limit, runner.turns.acquire()).await.map_err(|_| Failure::Busy)?;

        let call = Call { input, key, sink, streamed_bytes: 0.into(), max_output_bytes, timeout: limit };
        let outcome = match timeout(limit, AssertUnwindSafe(async { work(call).await }).catch_unwind()).await {
            Ok(Ok(outcome)) => outcome.and_then(|result| into_object(result, max_output_bytes)),
            Ok(Err(_panic)) => Err(Failure::Failed("the skill crashed".into())),
            Err(_) => Err(Failure::TimedOut(limit)),
        };
        if let Some(failure) = outcome.as_ref().err().filter(|failure| failure.status() >= 500) {
            tracing::warn!("skill {} failed: {:?}", card.id, failure.to_string());
        }
        outcome
    }
}

fn into_object(result: Value, max_bytes: usize) -> Result<Object, Failure> {
    let bytes = result.as_str().map_or_else(|| serde_json::to_vec(&result).map_or(0, |json| json.len()), str::len);
    match result {
        _ if bytes > max_bytes => Err(Failure::Flooded(max_bytes)),
        Value::Object(object) => Ok(object),
        text @ Value::String(_) => Ok(Object::from_iter([("text".into(), text)])),
        other => Ok(Object::from_iter([("result".into(), other)])),
    }
}
