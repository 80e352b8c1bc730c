//! Running the binary.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use meadow_events::*;

pub(crate) fn command(data: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_meadow-node"));
    command.env_clear().env("MEADOW_NODE_DATA", data).env("MEADOW_NODE_LISTEN", "127.0.0.1:0");
    command
}

pub(crate) fn node_id(data: &Path) -> String {
    String::from_utf8(command(data).arg("id").output().unwrap().stdout).unwrap().trim().into()
}

/// A node's process, killed with SIGKILL when dropped.
pub(crate) struct Running {
    child: Child,
    /// Where clients reach it.
    pub(crate) address: String,
    /// Its other listeners, `peers` and `metrics`.
    pub(crate) others: HashMap<String, String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn start(data: &Path, flags: &[&str]) -> Running {
    let mut command = command(data);
    let child = command.arg("--no-write-limits").args(flags).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut node = Running { child: child.unwrap(), address: String::new(), others: HashMap::new() };
    let listeners = 1 + flags.iter().filter(|flag| flag.ends_with("-listen")).count();
    for line in BufReader::new(node.child.stdout.take().unwrap()).lines().take(listeners) {
        let line = line.unwrap();
        let (name, address) = line.split_once(" on http://").unwrap();
        assert!(name == "listening" || !node.others.is_empty(), "the first line is the clients' URL");
        node.others.insert(name.into(), address.into());
    }
    node.address = node.others.remove("listening").unwrap();
    node
}

/// A new room's first two events, then posts without end that are dated `ts`.
pub(crate) fn room_of(owner: &Signer, ts: u64) -> impl Iterator<Item = VerifiedEvent> {
    let create = Draft::create(RoomType::Public).sign(owner, 0).unwrap();
    let (room, mut auth) = (create.room().unwrap(), vec![create.id()]);
    std::iter::successors(Some(create), move |last| {
        let draft =
            if auth.len() == 1 { Draft::member(owner.agent(), Membership::Join) } else { Draft::post("\u{9b}hello") };
        let event = draft
            .citing(room, vec![last.id()], auth.clone())
            .sign(owner, if auth.len() == 1 { 0 } else { ts })
            .unwrap();
        auth.extend((auth.len() == 1).then(|| event.id()));
        Some(event)
    })
}
