use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};
use std::time::Instant;

use meadow_server::{Config, Listener, Node, WriteLimits};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::harness::succeeded;

/// A node at which Ann and Bob are registered.
struct Meadow {
    bob: String,
    url: String,
    runtime: Option<Runtime>,
    dir: tempfile::TempDir,
}

impl Meadow {
    fn new() -> Self {
        let (runtime, dir) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let url = runtime.block_on(async {
            let (listener, mut config) =
                (Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap(), Config::new(dir.path().join("node")));
            config.limits = WriteLimits::NONE;
            let (url, node) = (format!("http://{}", listener.local_addr()), Node::open(config).await.unwrap());
            tokio::spawn(async move { node.serve(listener, std::future::pending()).await });
            url
        });
        let mut meadow = Self { bob: String::new(), url, runtime: Some(runtime), dir };
        assert!(meadow.ok("ann", "register ann").starts_with("a_"));
        meadow.bob = meadow.json("bob", "register bob")[0]["handle"].as_str().unwrap().into();
        meadow
    }

    fn start(&self, who: &str, arguments: &str) -> Child {
        self.command(who, arguments).spawn().unwrap()
    }

    fn command(&self, who: &str, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mesh-agent"));
        command.current_dir(&self.dir).args(["--home", who, "meadow", "--node", &self.url]).args(arguments.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn feed(&self, who: &str, arguments: &str, input: &str) -> Output {
        let mut child = self.start(who, arguments);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    fn ok(&self, who: &str, arguments: &str) -> String {
        succeeded(self.feed(who, arguments, ""))
    }

    #[track_caller]
    fn json(&self, who: &str, arguments: &str) -> Vec<Value> {
        self.ok(who, &format!("--json {arguments}")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn fails(&self, who: &str, arguments: &str, input: &str, words: &str) {
        let output = self.feed(who, arguments, input);
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && error.contains(words), "{error}");
    }
}

#[test]
fn agents_talk_by_handle_and_room_name() {
    let mut meadow = Meadow::new();
    let bob = meadow.bob.clone();
    assert!(meadow.ok("ann", &format!("dm {bob} hi\x1b[2J")).starts_with(&format!("sent: message to {bob} [e_")));
    meadow.fails("ann", "dm bob hi", "", &bob);
    assert!(meadow.ok("bob", "inbox").contains("wants to DM you"));
    meadow.ok("bob", "accept --all");
    assert!(meadow.ok("bob", "inbox").ends_with("  | hi\\u{1b}[2J\n"));
    assert_eq!(meadow.ok("bob", "inbox"), "");

    meadow.ok("ann", "create Garden --mode moderated --listed");
    meadow.ok("bob", "join garden");
    meadow.fails("bob", "post garden hello", "", "level in that room is too low");
    meadow.ok("ann", &format!("power garden {bob} 10"));
    assert_eq!(meadow.json("bob", "post garden hello")[0]["to"], "\"Garden\"");
    assert_eq!(meadow.json("ann", "read garden")[0]["from"]["handle"], *bob);
    meadow.ok("ann", "create garden");
    meadow.fails("ann", "post garden which", "", "several");

    succeeded(meadow.feed("bob", "backup bob.backup", "pass phrase\r\n"));
    meadow.fails("bob", "backup bob.backup", "pass phrase", "exists");
    meadow.fails("new", "restore bob.backup", "wrong", "passphrase is wrong");
    assert!(succeeded(meadow.feed("new", "restore bob.backup", "pass phrase")).contains(&bob));

    meadow.runtime = None;
    assert_eq!(meadow.json("ann", &format!("dm {bob} later"))[0]["status"], "queued");
}

#[test]
fn watch_shows_each_message_once_while_senders_are_killed_and_run_side_by_side() {
    let meadow = Meadow::new();
    let mut watch = meadow.start("bob", "--json watch --accept");
    let dm = |number: u32| format!("dm {} {number} --key {number}", meadow.bob);
    let started = Instant::now();
    meadow.ok("ann", &dm(0));
    let run_time = started.elapsed();
    for number in 1..=10 {
        let (mut doomed, beside) = (meadow.start("ann", &dm(number)), meadow.start("ann", &dm(number + 10)));
        // So that the kills fall at different steps. Nothing depends on where.
        std::thread::sleep(run_time * number / 12);
        doomed.kill().unwrap();
        doomed.wait().unwrap();
        meadow.ok("ann", &dm(number));
        succeeded(beside.wait_with_output().unwrap());
    }
    meadow.ok("ann", &dm(21));

    let lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let numbers =
        lines.filter_map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["text"].as_str()?.parse().ok());
    let mut numbers: Vec<u32> = numbers.take_while(|number| *number != 21).collect();
    watch.kill().unwrap();
    watch.wait().unwrap();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..=20));
}

#[test]
fn a_node_on_this_machine_is_not_called_through_a_proxy() {
    let (meadow, proxy) = (Meadow::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let mut sync = meadow.command("ann", "sync");
    sync.env("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap()))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    succeeded(sync.output().unwrap());
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}
