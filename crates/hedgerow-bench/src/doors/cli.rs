//! The `mesh-agent` command line: a process for each command.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{CALLS, QUERY, World};
use crate::server::{binary, data_folder};
use crate::table::{self, Column, millis, typical_millis};

/// Someone with a home, who has joined the market as `market`, the hub, and the Meadow network.
pub(super) struct User<'a> {
    world: &'a World,
    home: TempDir,
    name: &'a str,
    pub(super) meadow_handle: String,
}

impl<'a> User<'a> {
    pub(super) fn new(world: &'a World, name: &'a str) -> Self {
        let mut user = Self { world, home: data_folder(), name, meadow_handle: String::new() };
        user.run(&["cluster", "join", &world.market.cluster, "--name", "market"], "");
        user.run(&["hub", "register", name], "");
        let profile: Value = serde_json::from_str(&user.run(&["--json", "meadow", "register", name], "")).unwrap();
        user.meadow_handle = profile["handle"].as_str().unwrap().into();
        user
    }

    pub(super) fn command(&self) -> Command {
        let (mut command, node) = (binary("mesh-agent"), self.world.node.url());
        command.arg("--home").arg(self.home.path()).args(["--relay", &self.world.relay.url(), "--as", self.name]);
        command.env("MESH_AGENT_MEADOW_NODE", &node).env("MESH_AGENT_MCP_NODE", node);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    /// The output of a command that must succeed.
    pub(super) fn run(&self, arguments: &[&str], input: &str) -> String {
        let mut child = self.command().args(arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(input.as_bytes()).unwrap());
            child.wait_with_output().unwrap()
        });
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

async fn measure(scale: usize) -> Column {
    let world = &World::at(scale).await;
    let (ann, bob) = (User::new(world, "ann"), User::new(world, "bob"));
    let (text, room, agent) = (&*world.text, world.room.as_str(), world.agent.url());
    let lines = format!("{}\n", json!({"payload": text})).repeat(1000);
    let chat = async || assert_eq!(ann.run(&["--json", "chat", "market"], &lines).matches(r#""ack""#).count(), 1000);
    let mut column = vec![
        ("`chat --json`, 1,000 lines on a pipe", typical_millis(5, chat).await),
        ("`meadow join`, which reads the room", millis(async { ann.run(&["meadow", "join", room], "") }).await),
    ];
    for (name, arguments, sign) in [
        ("`handle`, the cost of starting", &["handle"][..], "ann"),
        ("`send`", &["send", "market", text], "Sent"),
        ("`cluster catalog`", &["cluster", "catalog"], "Marché"),
        ("`board read`", &["board", "read", "market", "bikes"], "Vélo"),
        ("`board read --near`", &["board", "read", "market", "bikes", "--near", "45,5", "--km", "200"], "Vélo"),
        ("`board post`", &["board", "post", "market", "notes", "Vélo", "--body", text], "p_"),
        ("`hub search`", &["hub", "search", QUERY], "agent-"),
        ("`hub send`", &["hub", "send", "bob", text], "bob"),
        ("`hub call`", &["hub", "call", &agent, "--allow-private", "--skill", "echo", text], "自転車"),
        ("`meadow post`", &["meadow", "post", room, text], "sent"),
        ("`meadow read`", &["meadow", "read", room], "自転車"),
        ("`meadow dm`, encrypted", &["meadow", "dm", &bob.meadow_handle, text], "sent"),
    ] {
        let once = async || {
            let output = ann.run(arguments, "");
            assert!(output.contains(sign), "{name}: {output}");
        };
        column.push((name, typical_millis(CALLS, once).await));
    }
    bob.run(&["meadow", "accept", "--all"], "");
    for (name, arguments) in
        [("`hub read`, of 21 letters", ["hub", "read"]), ("`meadow inbox`, of 21 DMs", ["meadow", "inbox"])]
    {
        column.push((name, millis(async { assert!(bob.run(&arguments, "").matches("Δέκα").count() >= CALLS) }).await));
    }
    column
}

pub(crate) async fn report() {
    table::at_both_sizes("ms, from start to exit", measure).await;
}
