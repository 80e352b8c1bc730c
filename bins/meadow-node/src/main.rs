//! A Meadow node that you run yourself, and its operator's commands.

mod flags;
mod operate;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use futures_util::FutureExt;
use hedgerow_serve::process;
use meadow_server::{ConnectionLimits, Listener, Node, TrustedProxies};

use crate::flags::{Flags, ServeFlags};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let flags = Flags::parse();
    let is_command = flags.command.is_some();
    let Err(error) = run(flags) else { return ExitCode::SUCCESS };
    if is_command {
        let _ = operate::print(&serde_json::json!({"error": format!("{error:#}")}));
    } else {
        eprintln!("meadow-node: {error:#}");
    }
    ExitCode::FAILURE
}

fn run(flags: Flags) -> Result<()> {
    process::log_to_stderr(flags.log);
    let data_dir = flags.data.or_else(|| Some(dirs::data_local_dir()?.join("meadow-node")));
    let data_dir = data_dir.context("this user has no data directory; name a folder with --data")?;
    let runtime = process::runtime().context("cannot start")?;
    match flags.command {
        Some(command) => runtime.block_on(operate::run(command, &data_dir)),
        None => runtime.block_on(serve(flags.serve, &data_dir)),
    }
}

async fn serve(flags: ServeFlags, data_dir: &Path) -> Result<()> {
    let (listener, metrics) = (Listener::bind(flags.listen)?, flags.metrics_listen.map(Listener::bind).transpose()?);
    let peers = flags.federation.peer_listen.map(Listener::bind).transpose()?;
    let config = flags.into_config(data_dir);
    process::raise_file_limit().context("cannot raise the limit on open files")?;

    let node = Node::open(config).await?;
    let stop = process::stop_signal().context("cannot catch signals")?;
    // A supervisor that closed standard output still wants a node.
    let _ = writeln!(std::io::stdout(), "listening on http://{}", listener.local_addr());
    tracing::info!("node {}, data in {}", node.id(), data_dir.display());
    let stop = stop.shared();
    let serve_peers = async {
        let Some(peers) = peers else { return };
        let _ = writeln!(std::io::stdout(), "peers on http://{}", peers.local_addr());
        node.serve_peers(peers, stop.clone()).await;
    };
    let serve_metrics = async {
        let Some(metrics) = metrics else { return };
        let _ = writeln!(std::io::stdout(), "metrics on http://{}/metrics", metrics.local_addr());
        metrics
            .serve(node.metrics_router(), ConnectionLimits::default(), TrustedProxies::default(), stop.clone())
            .await;
    };
    tokio::join!(biased; node.serve(listener, stop.clone()), serve_peers, serve_metrics);
    node.close().await;
    tracing::info!("stopped");
    Ok(())
}
