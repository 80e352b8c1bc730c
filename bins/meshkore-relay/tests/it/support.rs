use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tungstenite::WebSocket;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_meshkore-relay");

/// The binary with its data in `data`, a free port, and none of the caller's environment.
pub(crate) fn command(data: &Path) -> Command {
    configured(Command::new(BINARY), data)
}

pub(crate) fn configured(mut command: Command, data: &Path) -> Command {
    command.env_clear().env("MESHKORE_RELAY_DATA", data).env("MESHKORE_RELAY_LISTEN", "127.0.0.1:0");
    command
}

/// A relay's process, killed when dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    pub(crate) log: BufReader<ChildStderr>,
    pub(crate) address: String,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let log = BufReader::new(child.stderr.take().unwrap());
        Self { child, log, address: line.trim_end().strip_prefix("listening on http://").unwrap().into() }
    }

    /// Sends a signal, checks for a clean exit, and returns the log.
    pub(crate) fn stop(mut self, signal: &str) -> String {
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{log}");
        log
    }

    pub(crate) fn call(&self, method: &str, tail: &str, body: &str) -> Value {
        call(&self.address, method, tail, body).unwrap()
    }

    /// Opens a socket, or returns `None` if that is refused.
    pub(crate) fn socket(&self, tail: &str) -> Option<WebSocket<TcpStream>> {
        let url = format!("ws://{}/v1/clusters{tail}", self.address);
        Some(tungstenite::client(url, connect(&self.address)?).ok()?.0)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn connect(address: &str) -> Option<TcpStream> {
    let stream = TcpStream::connect(address).ok()?;
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    Some(stream)
}

/// The answer's body, or `None` if no whole answer came. `tail` follows `/v1/clusters`.
pub(crate) fn call(address: &str, method: &str, tail: &str, body: &str) -> Option<Value> {
    request(address, &format!("{method} /v1/clusters{tail}"), "", body)
}

/// `line` is a method and a target.
pub(crate) fn request(address: &str, line: &str, token: &str, body: &str) -> Option<Value> {
    let mut stream = connect(address)?;
    let bearer = if token.is_empty() { String::new() } else { format!("authorization: Bearer {token}\r\n") };
    let request = format!("{line} HTTP/1.0\r\n{bearer}content-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).ok()?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok()?;
    serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()
}

pub(crate) fn frame(socket: &mut WebSocket<TcpStream>) -> Value {
    serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap()
}

pub(crate) fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_else(|| panic!("no {key} in {object}"))
}
