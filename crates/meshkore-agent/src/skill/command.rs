//! A program as a skill.

use std::{ffi::OsString, fmt, io, path::PathBuf, process::Stdio, sync::Arc};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

use super::{Call, read_output};
use crate::Failure;

/// What programs need to run at all. The rest of the environment may hold the agent's secrets.
const INHERITED: [&str; 8] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT"];
const KEY_VARIABLE: &str = "MESH_CALLER_KEY";
/// How much of the end of standard error is logged.
const COMPLAINT_BYTES: usize = 2048;

/// A program that gets a call's input as one line of JSON on standard input, and writes the result to standard output.
///
/// No shell is involved, and nothing from a caller reaches its arguments. It inherits only `PATH`, `HOME` and the
/// variables for language, time zone and temporary files. A caller's own key comes as `MESH_CALLER_KEY`. On Unix,
/// the processes that it starts end with the call.
#[derive(Clone)]
#[must_use]
pub struct Command {
    program: PathBuf,
    arguments: Vec<OsString>,
    dir: Option<PathBuf>,
    env: Vec<(OsString, OsString)>,
    streams: bool,
}

impl Command {
    /// A program and its fixed arguments.
    pub fn new(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let env = INHERITED.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect();
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { program: program.into(), arguments, dir: None, env, streams: false }
    }

    /// Sets the folder that it runs in.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Sets a variable for it.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sets whether each line is [streamed](Call::stream) as it is written.
    pub fn streams(mut self, streams: bool) -> Self {
        self.streams = streams;
        self
    }

    pub(super) async fn run(self: Arc<Self>, call: Call) -> Result<Value, Failure> {
        let mut child = self.prepare(&call).spawn().map_err(|fault| self.broke(&fault))?;
        let group = Group(child.id());
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(self.broke(&io::ErrorKind::BrokenPipe.into()));
        };
        let input = call.input_line();
        let feed = async move {
            // A program need not read its input.
            let _ = stdin.write_all(&input).await;
            Ok(())
        };
        let end = async {
            let status = child.wait().await.map_err(|fault| self.broke(&fault));
            // What it left running would hold the pipes open.
            drop(group);
            status
        };
        let complaint = async { Ok(tail(stderr).await) };
        let ((), output, complaint, status) = tokio::try_join!(feed, self.read(stdout, &call), complaint, end)?;
        if status.success() {
            return read_output(&output);
        }
        Err(Failure::from_refusal(&output).unwrap_or_else(|| {
            let complaint = call.key().map_or_else(|| complaint.clone(), |key| complaint.replace(key, "<hidden>"));
            tracing::warn!("{} wrote to standard error: {:?}", self.program.display(), complaint.trim_end());
            Failure::Failed(format!("the skill's command ended with {status}"))
        }))
    }

    fn prepare(&self, call: &Call) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(self.env.iter().cloned());
        command.envs(call.key().map(|key| (KEY_VARIABLE, key)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        #[cfg(unix)]
        command.process_group(0);
        command
    }

    async fn read(&self, stdout: impl AsyncRead + Unpin, call: &Call) -> Result<Vec<u8>, Failure> {
        let mut lines = BufReader::new(stdout.take((call.max_output_bytes as u64).saturating_add(1)));
        let mut output = Vec::new();
        loop {
            let start = output.len();
            match lines.read_until(b'\n', &mut output).await.map_err(|fault| self.broke(&fault))? {
                0 => return Ok(output),
                _ if output.len() > call.max_output_bytes => return Err(Failure::Flooded(call.max_output_bytes)),
                _ if self.streams => call.stream(&String::from_utf8_lossy(&output[start..]))?,
                _ => {}
            }
        }
    }

    /// The cause is for the owner's log: it names files.
    fn broke(&self, fault: &io::Error) -> Failure {
        tracing::warn!("cannot run {}: {fault}", self.program.display());
        Failure::Failed("the skill's command could not be run".into())
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("program", &self.program).finish_non_exhaustive()
    }
}

/// Reads to the end, so that the writer never blocks, and keeps the last of it.
async fn tail(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut kept = Vec::with_capacity(4 * COMPLAINT_BYTES);
    while pipe.read_buf(&mut kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(COMPLAINT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// The process group that a command leads, which is killed when this is dropped.
struct Group(#[cfg_attr(not(unix), allow(dead_code))] Option<u32>);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(leader) = self.0.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            // Usually nobody is left in it.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
