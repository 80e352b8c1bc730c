//! The real binary: how it starts, stops, dies and is operated.
#![cfg(unix)]
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it too")]

mod hub;
mod support;

use std::io::BufRead;
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::{fs, thread};

use tempfile::tempdir;

use crate::support::{BINARY, Running, call, command, configured, connect, frame, text};

const COMMONS: &str = "/c_1b938b9ede1b436980e2";

/// Runs to the end, checks the exit code, and returns standard output on success and standard error otherwise.
fn finish(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    String::from_utf8(if code == 0 { output.stdout } else { output.stderr }).unwrap()
}

#[test]
fn kill_9_loses_nothing_that_was_answered() {
    let data = tempdir().unwrap();
    let start = || Running::start(command(data.path()).arg("--no-rate-limits"));
    let relay = start();
    let cluster = relay.call("POST", "", "");
    let socket = format!("/{}/ws?agent=ann&token={}", text(&cluster, "cluster_id"), text(&cluster, "token"));
    let mut ann = relay.socket(&socket).unwrap();
    ann.send("hello".into()).unwrap();
    assert_eq!([&frame(&mut ann)["kind"], &frame(&mut ann)["kind"]], ["ready", "ack"]);

    let boards = relay.call("GET", &format!("{COMMONS}/boards"), "");
    let posts = format!("{COMMONS}/boards/{}/posts?agent=ann", text(&boards["boards"][0], "id"));
    let (answered, answers) = mpsc::channel();
    for _ in 0..8 {
        let (address, posts, answered) = (relay.address.clone(), posts.clone(), answered.clone());
        thread::spawn(move || {
            while let Some(post) =
                call(&address, "POST", &posts, r#"{"title":"bike"}"#).filter(|post| post["id"].is_string())
            {
                answered.send(post).unwrap();
            }
        });
    }
    drop(answered);
    let mut promised: Vec<_> = answers.iter().take(100).collect();
    drop(relay);
    promised.extend(answers);

    let relay = start();
    let kept = relay.call("GET", &posts, "");
    assert!(promised.len() >= 100 && promised.iter().all(|post| kept["posts"].as_array().unwrap().contains(post)));
    assert!(frame(&mut relay.socket(&socket).unwrap())["sent"].as_u64() >= Some(1), "seq went back");
}

#[test]
fn both_signals_stop_it_cleanly_and_no_secret_reaches_the_log() {
    for signal in ["TERM", "INT"] {
        let data = tempdir().unwrap();
        let key = "the-operators-own-key";
        let relay = Running::start(command(data.path()).args(["--log", "trace", "--create-key", key]));
        let cluster = relay.call("POST", &format!("?token={key}"), "");
        let [id, token, admin] = ["cluster_id", "token", "admin_token"].map(|key| text(&cluster, key));
        let mut ann = relay.socket(&format!("/{id}/ws?agent=ann&token={token}")).unwrap();
        ann.send("whispered".into()).unwrap();
        assert_eq!([&frame(&mut ann)["kind"], &frame(&mut ann)["kind"]], ["ready", "ack"]);
        assert!(relay.socket(&format!("/{id}/ws?token={token}x")).is_none());
        assert_eq!(relay.call("PATCH", &format!("/{id}?token={admin}"), "{")["error"], "bad_json");
        let closed = thread::spawn(move || ann.read().unwrap().is_close());

        let log = relay.stop(signal);
        assert!(closed.join().unwrap() && log.contains("stopped"), "{log}");
        for secret in [key, "ck_", "ak_", &token[3..], &admin[3..], "whispered"] {
            assert!(!log.contains(secret), "{log}");
        }
    }
}

#[test]
fn a_failed_start_is_one_clear_line() {
    let data = tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().to_string();
    // Below a file, since permissions would not stop root.
    fs::write(data.path().join("file"), "").unwrap();
    let unwritable = data.path().join("file/data");
    let foreign = tempdir().unwrap();
    fs::write(foreign.path().join("relay.db"), "a shopping list\n".repeat(20)).unwrap();
    let _running = Running::start(&mut command(data.path()));

    let cases = [
        (finish(command(data.path()).args(["--listen", &port]), 1), format!("cannot listen on {port}: Address")),
        (finish(&mut command(&unwritable), 1), format!("cannot write to {}: ", unwritable.display())),
        (finish(&mut command(foreign.path()), 1), "is not a database of this program".into()),
        (finish(&mut command(data.path()), 1), "another relay is running".into()),
        (finish(command(&data.path().join("typo")).arg("clusters"), 1), "there is no relay database".into()),
    ];
    for (message, cause) in cases {
        assert!(message.contains(&cause) && message.lines().count() == 1, "{message}");
    }
}

#[test]
fn wrong_usage_exits_with_2_and_creates_nothing() {
    let data = tempdir().unwrap();
    let cases = [
        (["--listen", "0.0.0.0:0"], "needs --public-url"),
        (["--public-url", "relay.example"], "http:// or https://"),
        (["--trusted-proxy", "10.0.0.0/33"], "10.0.0.0/8"),
        (["--create-key", "hunter2"], "16 or more"),
        (["delete-cluster", "the-commons"], "a cluster id is"),
    ];
    for (arguments, cause) in cases {
        let message = finish(command(data.path()).args(arguments), 2);
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
    assert_eq!(fs::read_dir(data.path()).unwrap().count(), 0);
}

#[test]
fn the_operators_commands_act_on_a_running_relay() {
    let data = tempdir().unwrap();
    let relay = Running::start(&mut command(data.path()));
    let operate = |arguments: &[&str]| finish(command(data.path()).args(arguments), 0);
    let cluster = relay.call("POST", "", r#"{"name":"\u001b[2J\nrow"}"#);
    let id = text(&cluster, "cluster_id");
    let table = operate(&["clusters"]);
    assert!(table.contains(id) && table.lines().count() == 3 && !table.contains('\u{1b}'), "{table}");
    assert_eq!(operate(&["clusters", "--json"]).lines().count(), 2);

    let tokens = serde_json::from_str(&operate(&["reset-tokens", id])).unwrap();
    let mut ann = relay.socket(&format!("/{id}/ws?agent=ann&token={}", text(&tokens, "token"))).unwrap();
    assert_eq!(frame(&mut ann)["kind"], "ready");
    let backup = data.path().join("backup.db");
    operate(&["backup", backup.to_str().unwrap()]);
    assert!(backup.metadata().unwrap().len() > 0);
    assert!(finish(command(data.path()).args(["remove-post", "p_0000000000000000"]), 1).contains("there is no post"));
    operate(&["delete-cluster", id]);
    assert_eq!(frame(&mut ann)["kind"], "closed");
}

#[test]
fn it_rides_out_running_out_of_descriptors() {
    let data = tempdir().unwrap();
    let mut shell = configured(Command::new("/bin/sh"), data.path());
    // So few that the relay's own files leave less room than it allows connections.
    let mut relay = Running::start(shell.args(["-c", "ulimit -n 24 && exec \"$0\"", BINARY]));
    let crowd: Vec<_> = (0..24).map(|_| connect(&relay.address).unwrap()).collect();
    let (warned, warning) = mpsc::channel();
    thread::scope(|scope| {
        let log = &mut relay.log;
        scope.spawn(move || warned.send(log.lines().any(|line| line.unwrap().contains("cannot accept"))));
        if warning.recv_timeout(std::time::Duration::from_secs(30)) != Ok(true) {
            relay.child.kill().unwrap();
            panic!("it never ran out");
        }
    });
    drop(crowd);
    let mut answers = (0..1000).filter_map(|_| call(&relay.address, "GET", "", ""));
    assert!(answers.any(|catalog| catalog["count"] == 1));
}
