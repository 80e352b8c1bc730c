//! Servers as processes, and a client that costs next to nothing. Linux only, for `/proc`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// Killed when dropped.
pub(crate) struct Server {
    child: Child,
    pub(crate) address: String,
    _data: TempDir,
}

/// Beside the build, since the system's temporary folder may be in memory, where a sync is free.
fn data_folder() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

impl Server {
    pub(crate) fn relay(flags: &[&str]) -> Self {
        let (mut command, data) = (Command::new(env!("CARGO_BIN_EXE_meshkore-relay")), data_folder());
        command.args(["--listen", "127.0.0.1:0", "--log", "warn", "--max-storage-mib", "0"]).args(flags);
        let mut child = command.arg("--data").arg(data.path()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, address: line.rsplit('/').next().unwrap().into(), _data: data }
    }

    /// `NATS_SERVER` names the binary. `DATA` in `config` becomes a fresh folder.
    pub(crate) fn nats(config: &str) -> Self {
        let data = data_folder();
        let file = data.path().join("nats.conf");
        std::fs::write(&file, config.replace("DATA", data.path().to_str().unwrap())).unwrap();
        let mut command = Command::new(std::env::var_os("NATS_SERVER").unwrap_or("nats-server".into()));
        command.args(["-a", "127.0.0.1", "-p", "-1", "-c"]).arg(file).stderr(Stdio::piped());
        let mut child = command.spawn().expect("set NATS_SERVER to a nats-server of 2.10 or later");
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let line =
            log.find(|line| line.contains("Listening for client connections")).expect("nats-server did not start");
        std::thread::spawn(|| log.count());
        Self { child, address: line.rsplit(' ').next().unwrap().into(), _data: data }
    }

    /// User and system time of its live threads.
    pub(crate) fn cpu(&self) -> Duration {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let stats = threads.flatten().flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")));
        Duration::from_nanos(stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
    }

    pub(crate) fn resident_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
    }

    pub(crate) async fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Connection(tokio::io::BufReader::with_capacity(32 << 10, stream))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct Connection(pub(crate) tokio::io::BufReader<TcpStream>);

impl Connection {
    pub(crate) async fn write(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    pub(crate) async fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.0.read_line(&mut line).await.unwrap() > 0, "the server hung up");
        line
    }

    async fn read(&mut self, bytes: u64, into: &mut Vec<u8>) {
        (&mut self.0).take(bytes).read_to_end(into).await.unwrap();
    }

    /// The body of a successful answer. `line` is a method and a target.
    pub(crate) async fn http(&mut self, line: &str, token: &str, body: &str) -> String {
        let bearer = if token.is_empty() { String::new() } else { format!("authorization: Bearer {token}\r\n") };
        self.write(&format!("{line} HTTP/1.1\r\nhost: x\r\n{bearer}content-length: {}\r\n\r\n{body}", body.len()))
            .await;
        let (status, mut answer, mut length) = (self.line().await, Vec::new(), None);
        while let Some((name, value)) = self.line().await.split_once(": ") {
            if name == "content-length" {
                length = value.trim().parse().ok();
            }
        }
        if let Some(length) = length {
            self.read(length, &mut answer).await;
        }
        while length.is_none() {
            let chunk = u64::from_str_radix(self.line().await.trim(), 16).unwrap();
            self.read(chunk, &mut answer).await;
            self.line().await;
            length = (chunk == 0).then_some(0);
        }
        let answer = String::from_utf8(answer).unwrap();
        assert!(status.starts_with("HTTP/1.1 20"), "{line}: {status}{answer}");
        answer
    }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
