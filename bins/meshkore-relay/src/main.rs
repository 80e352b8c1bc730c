//! A MeshKore relay that you run yourself, and its operator's commands.

mod flags;
mod operate;

use std::future::pending;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use hedgerow_serve::process;
use meshkore_server::{DatabaseUrl, Listener, Relay};

use crate::flags::{Flags, ServeFlags};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run(Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("meshkore-relay: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(flags: Flags) -> Result<()> {
    process::log_to_stderr(flags.log);
    let database = flags.database().unwrap_or_else(|usage| usage.exit());
    let data_dir = flags.data.or_else(|| Some(dirs::data_local_dir()?.join("meshkore-relay")));
    let data_dir = data_dir.context("this user has no data directory; name a folder with --data")?;
    let runtime = process::runtime().context("cannot start")?;
    match flags.command {
        Some(command) => runtime.block_on(operate::run(command, &data_dir, database)),
        None => runtime.block_on(serve(flags.serve, data_dir, database)),
    }
}

async fn serve(flags: ServeFlags, data_dir: std::path::PathBuf, database: Option<DatabaseUrl>) -> Result<()> {
    let (address, metrics_address) = (flags.listen, flags.metrics_listen);
    let config = flags.into_config(&data_dir, database).unwrap_or_else(|usage| usage.exit());
    let room = process::raise_file_limit().context("cannot raise the limit on open files")?;
    let connections = config.connections.total.min(room);
    let place = config.fleet.as_ref().map_or(data_dir.display().to_string(), |_| "PostgreSQL".into());

    let (listener, metrics) = (Listener::bind(address)?, metrics_address.map(Listener::bind).transpose()?);
    let relay = Relay::open(config).await?;
    let stop = process::stop_signal().context("cannot catch signals")?;
    // A supervisor that closed standard output still wants a relay.
    let _ = writeln!(std::io::stdout(), "listening on http://{}", listener.local_addr());
    if let Some(metrics) = metrics {
        let _ = writeln!(std::io::stdout(), "metrics on http://{}/metrics", metrics.local_addr());
        tokio::spawn(metrics.serve(relay.metrics_router(), Default::default(), Default::default(), pending()));
    }
    tracing::info!("data in {place}, room for {connections} connections");
    relay.serve(listener, stop).await;
    tracing::info!("stopped");
    Ok(())
}
