//! The one store of tasks, which every binding shares.

mod input;
pub(crate) mod old_shapes;
mod task;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use ::a2a::Message;
use hedgerow_serve::{ClientAddress, Clock};
use meshkore_wire::hub::AgentKey;
use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::task::Task;
use crate::access::TokenHash;
use crate::{Agent, Caller, Failure};

const MAX_PICKED_ID_BYTES: usize = 256;

/// How much is kept of finished tasks; past any bound the oldest go. Running tasks are bounded by their skills.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TaskLimits {
    /// 10,000 by default.
    pub count: usize,
    /// Their estimated memory; 64 MiB by default.
    pub bytes: usize,
    /// An hour by default.
    pub age: Duration,
}

impl Default for TaskLimits {
    fn default() -> Self {
        Self { count: 10_000, bytes: 64 << 20, age: Duration::from_secs(3600) }
    }
}

/// Who made a request.
#[derive(Debug, Clone)]
pub(crate) struct Visitor {
    pub(crate) caller: Caller,
    pub(crate) address: ClientAddress,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    /// The task's id is its only secret.
    Anyone,
    Address(ClientAddress),
    Token(TokenHash),
    Key(AgentKey),
}

impl Visitor {
    fn owner(&self) -> Owner {
        match &self.caller {
            Caller::Bearer(token) => Owner::Token(TokenHash::of(token)),
            Caller::Key(key) => Owner::Key(*key),
            _ => Owner::Anyone,
        }
    }

    /// An id that a caller picks can be guessed, so strangers are at least kept apart by address.
    fn picked(&self, id: &str) -> Key {
        let owner = Some(self.owner()).filter(|owner| *owner != Owner::Anyone);
        Key { owner: owner.unwrap_or(Owner::Address(self.address)), picked: true, id: id.into() }
    }
}

/// A task is found only together with its owner, so another's is the same as none.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Key {
    owner: Owner,
    picked: bool,
    id: String,
}

#[derive(Debug)]
pub(crate) struct Tasks {
    limits: TaskLimits,
    clock: Clock,
    held: Mutex<Held>,
}

#[derive(Debug, Default)]
struct Held {
    all: HashMap<Key, Arc<Task>>,
    /// Oldest first, each with its time and its size.
    finished: VecDeque<(Key, Duration, usize)>,
    bytes: usize,
}

impl Tasks {
    pub(crate) fn new(limits: TaskLimits, clock: Clock) -> Self {
        Self { limits, clock, held: Mutex::default() }
    }

    /// A task whose id this agent made.
    pub(crate) fn get(&self, visitor: &Visitor, id: &str) -> Option<Arc<Task>> {
        let keys = [visitor.owner(), Owner::Anyone].map(|owner| Key { owner, picked: false, id: id.into() });
        let held = self.lock();
        keys.iter().find_map(|key| held.all.get(key)).cloned()
    }

    /// A task whose id the visitor picked.
    pub(crate) fn get_picked(&self, visitor: &Visitor, id: &str) -> Option<Arc<Task>> {
        let key = visitor.picked(id);
        self.lock().all.get(&key).cloned()
    }

    /// An authenticated visitor's tasks, in no order.
    #[cfg(feature = "a2a")]
    pub(crate) fn owned_by(&self, visitor: &Visitor) -> Vec<Arc<Task>> {
        match visitor.owner() {
            Owner::Anyone => Vec::new(),
            owner => {
                let is_own = |key: &Key| key.owner == owner && !key.picked;
                self.lock().all.iter().filter(|(key, _)| is_own(key)).map(|(_, task)| Arc::clone(task)).collect()
            }
        }
    }

    fn retire(&self, key: Key, bytes: usize) {
        let mut held = self.lock();
        held.bytes += bytes;
        held.finished.push_back((key, self.clock.monotonic(), bytes));
    }

    /// Whoever looks first drops what is past the limits.
    fn lock(&self) -> MutexGuard<'_, Held> {
        let (mut held, now) = (self.held.lock(), self.clock.monotonic());
        loop {
            let over = held.finished.len() > self.limits.count || held.bytes > self.limits.bytes;
            let is_due = |(_, at, _): &mut (Key, Duration, usize)| over || now.saturating_sub(*at) > self.limits.age;
            let Some((key, _, bytes)) = held.finished.pop_front_if(is_due) else { return held };
            held.all.remove(&key);
            held.bytes -= bytes;
        }
    }
}

impl Agent {
    /// Starts a task, which runs on whether or not anyone waits. A `picked` id that is known gives that task instead.
    pub(crate) fn start_task(
        &self,
        visitor: &Visitor,
        picked: Option<&str>,
        message: Message,
        skill: Option<&serde_json::Value>,
    ) -> Result<Arc<Task>, Failure> {
        let tasks = Arc::clone(&self.0.tasks);
        if picked.is_some_and(|id| !(1..=MAX_PICKED_ID_BYTES).contains(&id.len())) {
            return Err(Failure::BadInput(format!("id: must have 1 to {MAX_PICKED_ID_BYTES} bytes")));
        }
        if let Some(known) = picked.and_then(|id| tasks.get_picked(visitor, id)) {
            return Ok(known);
        }
        let job = self.admit(&visitor.caller, input::skill_of(&message, skill)?, input::of(&message)?)?;

        let [id, context] = random_ids()?;
        let key = picked.map_or(Key { owner: visitor.owner(), picked: false, id }, |id| visitor.picked(id));
        let fresh = Task::new(key.id.clone(), context, message);
        let task = Arc::clone(tasks.lock().all.entry(key.clone()).or_insert_with(|| Arc::clone(&fresh)));
        if Arc::ptr_eq(&task, &fresh) {
            tokio::spawn(async move {
                fresh.run(job).await;
                tasks.retire(key, fresh.bytes());
            });
        }
        Ok(task)
    }
}

fn random_ids() -> Result<[String; 2], Failure> {
    let mut entropy = [[0; 16]; 2];
    getrandom::fill(entropy.as_flattened_mut()).map_err(|_| Failure::Failed("there are no random bytes".into()))?;
    Ok(entropy.map(|bytes| uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()))
}
