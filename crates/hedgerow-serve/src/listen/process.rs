//! What a server binary does once, at its start. A library leaves these to it.

use std::io;

use tokio::runtime::{Builder, Runtime};
pub use tracing::Level;

/// Descriptors left for the database, the listener and the runtime.
const RESERVED_FILES: u64 = 96;

/// Writes events of `level` and above to standard error.
pub fn log_to_stderr(level: Level) {
    use tracing_subscriber::filter::Targets;
    use tracing_subscriber::prelude::*;

    // These trace whole requests and frames, tokens included, or report each attempt to connect.
    let filter = Targets::new()
        .with_default(level)
        .with_targets(["async_nats", "axum", "hyper", "tungstenite"].map(|name| (name, Level::WARN)));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
    // Fails only if the process already has a logger, which is then kept.
    let _ = tracing_subscriber::registry().with(lines).with(filter).try_init();
}

/// Raises the limit on open files as far as allowed, and says how many connections that leaves room for.
pub fn raise_file_limit() -> io::Result<usize> {
    rlimit::increase_nofile_limit(u64::MAX).map(|_| room_for_connections())
}

pub(super) fn room_for_connections() -> usize {
    #[cfg(unix)]
    let files = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    #[cfg(not(unix))]
    let files = u64::MAX;
    usize::try_from(files - RESERVED_FILES.min(files / 2)).unwrap_or(usize::MAX)
}

/// A runtime with a thread for each core. On one core it is the single-threaded kind, which costs less.
pub fn runtime() -> io::Result<Runtime> {
    let one_core = std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    if one_core { Builder::new_current_thread() } else { Builder::new_multi_thread() }.enable_all().build()
}

/// A future that is ready after SIGTERM or Ctrl-C. They are caught from this call on, so make it before announcing
/// the server.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (tokio::signal::windows::ctrl_close()?, tokio::signal::windows::ctrl_c()?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
