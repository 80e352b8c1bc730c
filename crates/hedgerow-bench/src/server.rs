//! Servers as processes, and what they use.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::connection::Connection;

/// Killed when dropped.
pub(crate) struct Server {
    child: Child,
    pub(crate) address: String,
    /// Each thread's nanoseconds when last seen, so that one that ends takes none away.
    threads: RefCell<HashMap<OsString, u64>>,
    _data: Option<TempDir>,
}

fn build_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

/// One of the workspace's binaries.
pub(crate) fn binary(name: &str) -> Command {
    Command::new(build_folder().join(name))
}

/// A file of the `peers` folder.
pub(crate) fn peer_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(name)
}

/// Beside the build, since the system's temporary folder may be in memory, where a sync is free.
pub(crate) fn data_folder() -> TempDir {
    TempDir::new_in(build_folder()).unwrap()
}

/// What `.ci/bench` says of something that it has installed or started.
pub(crate) fn provided(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run this through .ci/bench"))
}

/// A line of `/proc/PID/status`.
pub(crate) fn status_of(pid: u32, name: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)).unwrap().into()
}

impl Server {
    /// Runs a command whose first line of output has its URL.
    pub(crate) fn start(command: &mut Command, data: Option<TempDir>) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let output = child.stdout.take().unwrap();
        Self::announced(child, output, "http://", data)
    }

    fn announced(child: Child, output: impl std::io::Read + Send + 'static, sign: &str, data: Option<TempDir>) -> Self {
        let mut server = Self { child, address: String::new(), threads: RefCell::default(), _data: data };
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        let line = lines.find(|line| line.contains(sign)).expect("a server did not start");
        server.address = line.split(['/', ' ']).find(|word| word.starts_with("127.0.0.1:")).unwrap().into();
        std::thread::spawn(|| lines.count());
        server
    }

    pub(crate) fn relay(flags: &[&str]) -> Self {
        let (mut command, data) = (binary("meshkore-relay"), data_folder());
        command.args(["--listen", "127.0.0.1:0", "--log", "warn", "--max-storage-mib", "0"]).args(flags);
        Self::start(command.arg("--data").arg(data.path()), Some(data))
    }

    pub(crate) fn unlimited_relay() -> Self {
        Self::relay(&["--no-rate-limits"])
    }

    pub(crate) fn node(flags: &[&str]) -> Self {
        let data = data_folder();
        let mut node = Self::node_in(data.path(), flags);
        node._data = Some(data);
        node
    }

    pub(crate) fn unlimited_node() -> Self {
        Self::node(&["--no-write-limits"])
    }

    pub(crate) fn node_in(data: &Path, flags: &[&str]) -> Self {
        let mut command = binary("meadow-node");
        Self::start(command.args(["--listen", "127.0.0.1:0", "--log", "error", "--data"]).arg(data).args(flags), None)
    }

    /// `mesh-agent serve`, with its built-in skills.
    pub(crate) fn agent() -> Self {
        let (mut command, home) = (binary("mesh-agent"), data_folder());
        command.arg("--home").arg(home.path()).args(["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::null());
        Self::start(&mut command, Some(home))
    }

    /// `DATA` in `config` becomes a fresh folder. Its address is its WebSocket's, if it has one.
    pub(crate) fn nats(config: &str) -> Self {
        let data = data_folder();
        let file = data.path().join("nats.conf");
        std::fs::write(&file, config.replace("DATA", data.path().to_str().unwrap())).unwrap();
        let mut command = Command::new(provided("NATS_SERVER"));
        command.args(["-a", "127.0.0.1", "-p", "-1", "-c"]).arg(file).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let log = child.stderr.take().unwrap();
        let sign = if config.contains("websocket") { "Listening for websocket" } else { "Listening for client" };
        Self::announced(child, log, sign, Some(data))
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Seconds of user and system time, of all its threads.
    pub(crate) fn cpu(&self) -> f64 {
        let mut threads = self.threads.borrow_mut();
        for thread in std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().flatten() {
            if let Ok(stat) = std::fs::read_to_string(thread.path().join("schedstat")) {
                threads.insert(thread.file_name(), stat.split(' ').next().unwrap().parse().unwrap());
            }
        }
        threads.values().sum::<u64>() as f64 / 1e9
    }

    pub(crate) fn resident_kib(&self) -> f64 {
        status_of(self.child.id(), "VmRSS").parse().unwrap()
    }

    pub(crate) fn peak_mib(&self) -> f64 {
        status_of(self.child.id(), "VmHWM").parse::<f64>().unwrap() / 1024.0
    }

    pub(crate) async fn connect(&self) -> Connection {
        Connection::to(&self.address).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
