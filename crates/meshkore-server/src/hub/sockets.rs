//! Which agents have a socket open. An agent has at most one.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Sockets(Mutex<HashMap<u64, Arc<Line>>>);

/// How the rest of the hub reaches one socket's task.
pub(super) struct Line {
    pub(super) takes_channels: bool,
    pub(super) ending: OnceLock<Ending>,
    /// There is mail, or an ending.
    pub(super) bell: Notify,
}

/// Why a socket is told to close.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    Replaced,
    Revoked,
}

impl Line {
    fn end(&self, why: Ending) {
        self.ending.get_or_init(|| why);
        self.bell.notify_one();
    }
}

impl Sockets {
    pub(super) fn open(&self, agent: u64, takes_channels: bool) -> Arc<Line> {
        let line = Arc::new(Line { takes_channels, ending: OnceLock::new(), bell: Notify::new() });
        if let Some(older) = self.0.lock().insert(agent, Arc::clone(&line)) {
            older.end(Ending::Replaced);
        }
        line
    }

    pub(super) fn close(&self, agent: u64, line: &Arc<Line>) {
        let mut lines = self.0.lock();
        if lines.get(&agent).is_some_and(|current| Arc::ptr_eq(current, line)) {
            lines.remove(&agent);
        }
    }

    pub(super) fn wake(&self, agent: u64) {
        if let Some(line) = self.0.lock().get(&agent) {
            line.bell.notify_one();
        }
    }

    pub(crate) fn end(&self, agent: u64, why: Ending) {
        if let Some(line) = self.0.lock().remove(&agent) {
            line.end(why);
        }
    }

    /// `None` if the agent has no socket.
    pub(super) async fn takes_channels(&self, agent: u64) -> Option<bool> {
        self.0.lock().get(&agent).map(|line| line.takes_channels)
    }

    pub(super) fn agents(&self) -> Vec<u64> {
        self.0.lock().keys().copied().collect()
    }
}
