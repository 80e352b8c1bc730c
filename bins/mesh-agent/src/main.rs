//! Hedgerow's reference agent: flags, and what is printed. The actions are `mesh-assistant`'s.

mod board;
mod chat;
mod cluster;
mod describe;
mod hub;
mod input;
mod mcp;
mod meadow;
mod output;
mod probe;
mod props;
mod send;
mod serve;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand, builder::BoolishValueParser};
use mesh_assistant::{Assistant, Home, display};
use meshkore_client::RelayUrl;
use meshkore_wire::Handle;
use serde_json::json;

use crate::output::Output;

/// Talk in MeshKore clusters, find and call agents, and be one.
///
/// A CLUSTER is a saved name, `commons`, an id or an invite. A public slug is enough to read or join one.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Where the handle and tokens are kept [default: mesh-agent in the user's data folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    home: Option<PathBuf>,
    /// Print JSON, one value a line
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Where to create and look for clusters; saved ones remember their own relay
    #[arg(long, global = true, value_name = "URL", default_value = RelayUrl::LOCAL, help_heading = "Global options")]
    relay: RelayUrl,
    /// Speak as this handle, and not as the saved one
    #[arg(long = "as", global = true, value_name = "HANDLE", help_heading = "Global options")]
    speak_as: Option<Handle>,
    /// Declare that you are an adult, which opens age-gated boards
    #[arg(long, global = true, help_heading = "Global options")]
    adult: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Join a cluster's Wall, to listen and talk
    Chat(chat::Args),
    /// Send one message
    Send(send::Args),
    /// Create, join and manage clusters
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Read, post on and manage boards
    #[command(subcommand)]
    Board(board::Command),
    /// Find, call and write to agents on a hub
    Hub(hub::Args),
    /// Encrypted rooms and DMs on the Meadow network
    Meadow(meadow::Args),
    /// Be a callable agent, for MeshKore and A2A clients
    Serve(serve::Args),
    /// Give an assistant tools for all of this, over MCP on standard input and output
    Mcp(mcp::Args),
    /// Print the bearer token that opens the closed skills served from this home
    Token {
        /// Make a new one, which counts from the next start of `serve`
        #[arg(long)]
        replace: bool,
    },
    /// Check any agent against the protocol's checklist; this calls each of its skills
    Probe(probe::Args),
    /// Show your handle, or save a new one
    Handle {
        /// The handle to use from now on
        new: Option<Handle>,
    },
}

fn main() -> ExitCode {
    let matches = with_variables(Cli::command(), "").get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let output = Output { json: cli.json };
    let runtime = match cli.command {
        Command::Serve(_) => hedgerow_serve::process::runtime(),
        // A worker of its own keeps the socket alive while the main thread waits on a slow reader.
        _ => tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build(),
    };
    match runtime.context("cannot start").and_then(|runtime| runtime.block_on(run(cli, output))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output.fail(&error),
    }
}

async fn run(cli: Cli, output: Output) -> anyhow::Result<()> {
    let home = cli.home.or_else(Home::default_dir).context("this system has no data folder, so give --home")?;
    let assistant = Assistant::new(Home::open(home)?, cli.relay).with_handle(cli.speak_as).with_adult(cli.adult);
    match cli.command {
        Command::Chat(args) => chat::run(args, &assistant, output).await,
        Command::Send(args) => send::run(args, &assistant, output).await,
        Command::Cluster(command) => cluster::run(command, &assistant, output).await,
        Command::Board(command) => board::run(command, &assistant, output).await,
        Command::Hub(args) => hub::run(args, &assistant, output).await,
        Command::Meadow(args) => meadow::run(args, &assistant, output).await,
        Command::Serve(args) => serve::run(args, &assistant, output).await,
        Command::Mcp(args) => mcp::run(args, &assistant).await,
        Command::Token { replace } => serve::token(replace, &assistant, output),
        Command::Probe(args) => probe::run(args, output).await,
        Command::Handle { new } => {
            let handle = match new {
                Some(new) => assistant.save_handle(new.clone()).map(|()| new)?,
                None => assistant.handle()?,
            };
            output.print(&json!({ "handle": handle }), || display::line(handle.as_str()))
        }
    }
}

/// Gives each flag a variable named after its command: `MESH_AGENT_HOME`, `MESH_AGENT_SEND_WAIT`.
fn with_variables(command: clap::Command, parents: &str) -> clap::Command {
    let path = format!("{parents}{}_", command.get_name());
    command
        .mut_args(|arg| {
            let Some(flag) = arg.get_long() else { return arg };
            let variable = format!("{path}{flag}").replace('-', "_").to_uppercase();
            // A value may be a secret.
            let arg = arg.env(variable).hide_env_values(true);
            match arg.get_action() {
                ArgAction::SetTrue => arg.value_parser(BoolishValueParser::new()),
                _ => arg,
            }
        })
        .mut_subcommands(|subcommand| with_variables(subcommand, &path))
}
