use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;

use serde_json::Value;
use tempfile::tempdir;

use crate::finish;
use crate::support::{Running, command, request, text};

#[test]
fn queued_messages_and_tokens_survive_kill_9() {
    let data = tempdir().unwrap();
    let start = || Running::start(command(data.path()).arg("--no-rate-limits"));
    let relay = start();
    let agent = request(&relay.address, "POST /join/open", "", r#"{"agent_id":"ann"}"#).unwrap();
    let token = text(&agent, "token").to_owned();
    let (answered, answers) = mpsc::channel();
    for _ in 0..8 {
        let (address, token, answered) = (relay.address.clone(), token.clone(), answered.clone());
        thread::spawn(move || {
            let send = || request(&address, "POST /agents/messages", &token, r#"{"to":"ann","payload":{}}"#);
            while let Some(id) = send().and_then(|queued| Some(queued["message_id"].as_str()?.to_owned())) {
                answered.send(id).unwrap();
            }
        });
    }
    drop(answered);
    let mut promised: BTreeSet<_> = answers.iter().take(100).collect();
    drop(relay);
    promised.extend(answers);
    assert!(promised.len() >= 100);

    let relay = start();
    while !promised.is_empty() {
        let inbox = request(&relay.address, "GET /agents/messages", &token, "").unwrap();
        let messages = inbox["messages"].as_array().unwrap();
        assert!(!messages.is_empty(), "lost: {promised:?}");
        messages.iter().for_each(|message| _ = promised.remove(text(&message["payload"], "_message_id")));
    }
}

#[test]
fn the_operator_presets_lists_and_removes_agents() {
    let data = tempdir().unwrap();
    let relay = Running::start(command(data.path()).arg("--invite-only"));
    let post = |path: &str, body: &str| request(&relay.address, &format!("POST {path}"), "", body).unwrap();
    assert_eq!(post("/join/open", r#"{"agent_id":"ann"}"#)["error"], "forbidden");

    let login = finish(command(data.path()).args(["add-agent", "ann"]).env("MESHKORE_RELAY_API_KEY", "key-a\n"), 0);
    assert_eq!(serde_json::from_str::<Value>(&login).unwrap()["api_key"], "key-a");
    assert!(post("/agents/token", &login)["token"].is_string());
    assert!(finish(command(data.path()).args(["add-agent", "ANN"]), 1).contains("taken"));
    assert!(finish(command(data.path()).arg("agents"), 0).ends_with("0  ann\n"));

    finish(command(data.path()).args(["remove-agent", "ann"]), 0);
    assert_eq!(post("/agents/token", &login)["error"], "unauthorized");
}
