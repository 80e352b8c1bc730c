use std::{
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    time::Duration,
};

use meshkore_server::{Config, Listener, Relay};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

/// A relay, and Ann and Bob in its private cluster `club`, which Ann owns.
pub(crate) struct World {
    pub(crate) invite: String,
    pub(crate) url: String,
    _runtime: Runtime,
    dir: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let (runtime, dir) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let url = runtime.block_on(async {
            let listener = Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap();
            let url = format!("http://{}", listener.local_addr());
            let relay = Relay::open(Config::new(dir.path().join("relay"))).await.unwrap();
            tokio::spawn(relay.serve(listener, std::future::pending()));
            url
        });
        let mut world = Self { invite: String::new(), url, _runtime: runtime, dir };
        world.invite = world.json("ann", "cluster create Club")["invite"].as_str().unwrap().into();
        world.ok("bob", &format!("cluster join {}", world.invite));
        world
    }

    pub(crate) fn home(&self, who: &str) -> PathBuf {
        self.dir.path().join(who)
    }

    /// `arguments` are split at spaces.
    pub(crate) fn start(&self, who: &str, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mesh-agent"));
        command
            .env("MESH_AGENT_HOME", self.home(who))
            .env("MESH_AGENT_AS", who)
            .args(["--relay", &self.url])
            .args(arguments.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub(crate) fn feed(&self, who: &str, arguments: &str, input: &[u8]) -> Output {
        let mut child = self.start(who, arguments);
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub(crate) fn ok(&self, who: &str, arguments: &str) -> String {
        succeeded(self.feed(who, arguments, b""))
    }

    #[track_caller]
    pub(crate) fn json(&self, who: &str, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(who, &format!("--json {arguments}"))).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(&self, who: &str, arguments: &str, words: &str) {
        let output = self.feed(who, arguments, b"");
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && error.contains(words), "{}: {error}", output.status);
        assert!(!error.contains(&self.invite[self.invite.len() - 20..]), "a token in: {error}");
    }

    /// A `chat` that has connected.
    pub(crate) fn chat(&self, who: &str, arguments: &str) -> Chat {
        let chat = self.follow(who, arguments);
        chat.until(if arguments.contains("--json") { "ready" } else { "here" });
        chat
    }

    /// A `serve` that is listening, and its URL.
    pub(crate) fn serve(&self, who: &str, arguments: &str) -> (Chat, String) {
        let agent = self.follow(who, &format!("--json serve --listen 127.0.0.1:0 {arguments}"));
        let url = serde_json::from_str::<Value>(&agent.line()).unwrap()["url"].as_str().unwrap().into();
        (agent, url)
    }

    fn follow(&self, who: &str, arguments: &str) -> Chat {
        let mut child = self.start(who, arguments);
        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || stdout.lines().all(|line| sender.send(line.unwrap()).is_ok()));
        Chat { child, lines }
    }
}

#[track_caller]
pub(crate) fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub(crate) struct Chat {
    pub(crate) child: Child,
    lines: mpsc::Receiver<String>,
}

impl Chat {
    #[track_caller]
    pub(crate) fn line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(30)).unwrap()
    }

    /// The next line with `words` in it.
    #[track_caller]
    pub(crate) fn until(&self, words: &str) -> String {
        loop {
            let line = self.line();
            if line.contains(words) {
                return line;
            }
        }
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
