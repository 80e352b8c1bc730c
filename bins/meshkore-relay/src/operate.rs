//! The operator's commands. They work on the data folder or the database, so they need no token and no running relay.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use meshkore_server::{AgentSummary, Clock, ClusterSummary, DatabaseUrl, Operator};
use meshkore_wire::hub::{AgentId, Heartbeat};
use meshkore_wire::{ClusterId, PostId};

use crate::flags::misuse;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List every cluster, private ones included
    Clusters {
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Delete a cluster with its boards and posts, and close its sockets
    DeleteCluster { cluster_id: ClusterId },
    /// Remove one post
    RemovePost { post_id: PostId },
    /// Replace both tokens of a cluster and print the new ones as JSON
    ResetTokens { cluster_id: ClusterId },
    /// List every agent of the hub
    Agents {
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Register an agent and print its key as JSON
    AddAgent {
        agent_id: AgentId,
        /// The key to give it, instead of a new one. Prefer the variable: other users can see flags
        // Parsed later, since clap would repeat a refused value.
        #[arg(long, env = "MESHKORE_RELAY_API_KEY", value_name = "KEY", hide_env_values = true)]
        api_key: Option<String>,
    },
    /// Delete an agent with its inbox, and close its socket
    RemoveAgent { agent_id: AgentId },
    /// Copy the database to a new file
    Backup { file: PathBuf },
    /// Copy the data folder of a stopped relay to the new, empty PostgreSQL database that --database names
    Migrate,
}

pub(crate) async fn run(command: Command, data_dir: &Path, database: Option<DatabaseUrl>) -> Result<()> {
    let operator = match &database {
        Some(url) if !matches!(command, Command::Migrate) => Operator::connect(url).await?,
        _ => Operator::open(data_dir)?,
    };
    let lines = match command {
        Command::Migrate => {
            let database = database.unwrap_or_else(|| misuse("migrate needs --database").exit());
            Operator::migrate(data_dir, &database, |at| eprintln!("{}: {} of {} rows", at.table, at.copied, at.total))
                .await?;
            vec![format!("copied {}; every table's count matches", data_dir.display())]
        }
        Command::Clusters { json: true } => {
            operator.clusters().await?.iter().map(serde_json::to_string).collect::<Result<_, _>>()?
        }
        Command::Clusters { json: false } => cluster_table(&operator.clusters().await?),
        Command::DeleteCluster { cluster_id } => {
            operator.delete_cluster(cluster_id).await?;
            vec![format!("deleted {cluster_id}")]
        }
        Command::RemovePost { post_id } => {
            operator.remove_post(post_id).await?;
            vec![format!("removed {post_id}")]
        }
        Command::ResetTokens { cluster_id } => vec![serde_json::to_string(&operator.reset_tokens(cluster_id).await?)?],
        Command::Agents { json: true } => {
            operator.agents().await?.iter().map(serde_json::to_string).collect::<Result<_, _>>()?
        }
        Command::Agents { json: false } => agent_table(&operator.agents().await?),
        Command::AddAgent { agent_id, api_key } => {
            let api_key =
                operator.add_agent(agent_id.clone(), api_key.map(|key| key.trim().parse()).transpose()?).await?;
            vec![serde_json::to_string(&Heartbeat { agent_id, api_key })?]
        }
        Command::RemoveAgent { agent_id } => {
            operator.remove_agent(agent_id.clone()).await?;
            vec![format!("removed {agent_id}")]
        }
        Command::Backup { file } => {
            operator.backup(&file).await?;
            vec![format!("wrote {}", file.display())]
        }
    };
    match lines.iter().try_for_each(|line| writeln!(io::stdout(), "{line}")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn agent_table(agents: &[AgentSummary]) -> Vec<String> {
    let now = Clock::system().unix_secs();
    let rows = agents.iter().map(|AgentSummary { agent_id, last_seen, waiting, .. }| {
        format!("{:>10} s  {waiting:>7}  {agent_id}", now.saturating_sub(*last_seen))
    });
    std::iter::once(format!("{:>12}  WAITING  ID", "SILENT FOR")).chain(rows).collect()
}

fn cluster_table(clusters: &[ClusterSummary]) -> Vec<String> {
    let heading = format!("{:22}  {:10}  {:>6}  {:>6}  NAME", "ID", "VISIBILITY", "BOARDS", "POSTS");
    let rows = clusters.iter().map(|ClusterSummary { card, boards, posts, .. }| {
        // Strangers chose the name: quoted and escaped, it cannot drive the terminal or forge a row.
        let name = card.name.as_ref().map_or("-".into(), |name| format!("{name:?}"));
        format!("{}  {:10}  {boards:>6}  {posts:>6}  {name}", card.id, card.visibility.to_string())
    });
    std::iter::once(heading).chain(rows).collect()
}
