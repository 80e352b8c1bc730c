//! Keeps a server and its load from taking turns on one core.

use std::process::{Command, Stdio};

use crate::server::status_of;

/// While it lives, this thread runs on core 0.
pub(crate) struct Pinned {
    before: String,
}

impl Pinned {
    pub(crate) fn new() -> Self {
        let before = status_of(std::process::id(), "Cpus_allowed_list");
        move_to("0");
        Self { before }
    }

    /// Processes that `start` starts see core 1 alone, and size their thread pools for it.
    pub(crate) fn apart<T>(&self, start: impl FnOnce() -> T) -> T {
        move_to("1");
        let started = start();
        move_to("0");
        started
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        move_to(&self.before);
    }
}

fn move_to(cores: &str) {
    let status =
        Command::new("taskset").args(["-cp", cores, &std::process::id().to_string()]).stdout(Stdio::null()).status();
    assert!(status.expect("taskset is needed").success(), "cores 0 and 1 are needed");
}
