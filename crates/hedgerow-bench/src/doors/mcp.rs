//! The tools of `mesh-agent mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::cli::User;
use super::{CALLS, QUERY, World};
use crate::table::{self, Column, typical_millis};

/// Killed when dropped.
struct Session {
    child: Child,
    answers: BufReader<ChildStdout>,
    requests: u64,
}

impl Session {
    fn of(user: &User<'_>) -> Self {
        let mut child = user.command().args(["mcp", "--allow-private"]).spawn().unwrap();
        let mut session = Self { answers: BufReader::new(child.stdout.take().unwrap()), child, requests: 0 };
        let client = json!({"name": "bench", "version": "0"});
        session
            .request("initialize", &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        session.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&mut self, message: &Value) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.requests += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
        serde_json::from_str(&(&mut self.answers).lines().next().unwrap().unwrap()).unwrap()
    }

    /// Calls a tool, which must succeed with `sign` in its answer.
    fn call(&mut self, (tool, arguments, sign): &Call<'_>) {
        let answer = self.request("tools/call", &json!({"name": tool, "arguments": arguments}));
        let text = answer["result"]["content"][0]["text"].as_str();
        assert!(
            answer["result"]["isError"] != true && text.is_some_and(|text| text.contains(sign)),
            "{tool}: {answer}"
        );
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

type Call<'a> = (&'a str, Value, &'a str);

async fn measure(scale: usize) -> Column {
    let world = &World::at(scale).await;
    let users = [User::new(world, "ann"), User::new(world, "bob")];
    let (text, room, bobs_handle) = (&world.text, world.room.as_str(), &users[1].meadow_handle);
    users[0].run(&["meadow", "join", room], "");
    users[0].run(&["meadow", "dm", bobs_handle, "hello"], "");
    users[1].run(&["meadow", "accept", "--all"], "");
    users[1].run(&["meadow", "inbox"], "");
    let ([mut ann, mut bob], mut column) = (users.each_ref().map(Session::of), Vec::new());
    bob.call(&("join_cluster", json!({"cluster": "market"}), ""));

    let heard = |tool| Some((tool, json!({}), "自転車"));
    let near = json!({"cluster": "market", "board": "bikes", "near": "45,5", "km": 200});
    let post = json!({"cluster": "market", "board": "notes", "title": "Vélo", "body": text});
    let echo = json!({"agent": world.agent.url(), "skill": "echo", "input": {"prompt": text}});
    let (say, direct) =
        (json!({"cluster": "market", "text": text}), json!({"cluster": "market", "to": "bob", "text": text}));
    for (name, call, reply) in [
        ("`say`, then another's `wait_for_messages`", ("say", say, "1 agent"), heard("wait_for_messages")),
        ("`send_dm`, then the same", ("send_dm", direct, ""), heard("wait_for_messages")),
        ("`who_is_here`", ("who_is_here", json!({"cluster": "market"}), "bob"), None),
        ("`list_clusters`", ("list_clusters", json!({"containing": "vélos"}), "Marché"), None),
        ("`read_board`", ("read_board", json!({"cluster": "market", "board": "bikes"}), "Vélo"), None),
        ("`read_board`, near a place", ("read_board", near, "Vélo"), None),
        ("`post_to_board`", ("post_to_board", post, "Posted"), None),
        ("`find_agents`", ("find_agents", json!({"query": QUERY}), "agent-"), None),
        ("`call_agent`", ("call_agent", echo, "自転車"), None),
        (
            "`send_mail`, then another's `read_mail`",
            ("send_mail", json!({"to": "bob", "text": text}), ""),
            heard("read_mail"),
        ),
        ("`meadow_status`", ("meadow_status", json!({}), room), None),
        ("`meadow_post`", ("meadow_post", json!({"room": room, "text": text}), "Sent"), None),
        ("`meadow_read` of a room", ("meadow_read", json!({"room": room}), "自転車"), None),
        (
            "`meadow_dm`, then another's `meadow_read`",
            ("meadow_dm", json!({"agent": bobs_handle, "text": text}), "Sent"),
            heard("meadow_read"),
        ),
    ] {
        let once = async || {
            ann.call(&call);
            reply.iter().for_each(|reply| bob.call(reply));
        };
        column.push((name, typical_millis(CALLS, once).await));
    }
    column
}

pub(crate) async fn report() {
    table::at_both_sizes("ms, from request to answer", measure).await;
}
