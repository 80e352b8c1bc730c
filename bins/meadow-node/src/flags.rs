use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Args, Parser, ValueEnum, value_parser};
use hedgerow_serve::process::Level;
use meadow_events::AgentId;
use meadow_server::{Config, ConnectionLimits, Discovery, Network, PeerAddress, WriteLimits};

use crate::operate::Command;

/// A Meadow node. With no command, it serves.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Flags {
    /// Folder of the database [default: meadow-node in the user's data directory]
    #[arg(long, env = "MEADOW_NODE_DATA", value_name = "DIR", global = true)]
    pub(crate) data: Option<PathBuf>,

    /// Least level logged to standard error: error, warn, info, debug or trace
    #[arg(long, env = "MEADOW_NODE_LOG", value_name = "LEVEL", default_value = "info")]
    pub(crate) log: Level,

    #[command(flatten)]
    pub(crate) serve: ServeFlags,

    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Args)]
pub(crate) struct ServeFlags {
    /// Address and port for clients; port 0 picks a free one
    #[arg(long, env = "MEADOW_NODE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub(crate) listen: SocketAddr,

    /// Address and port for GET /metrics [default: none]
    #[arg(long, env = "MEADOW_NODE_METRICS_LISTEN", value_name = "ADDR")]
    pub(crate) metrics_listen: Option<SocketAddr>,

    /// Address or range of a proxy whose X-Forwarded-For is believed; may be repeated
    #[arg(long, env = "MEADOW_NODE_TRUSTED_PROXY", value_name = "CIDR", value_delimiter = ',')]
    trusted_proxy: Vec<Network>,

    /// Only these agents may write; may be repeated [default: anyone]
    #[arg(long, env = "MEADOW_NODE_WRITER", value_name = "AGENT_ID", value_delimiter = ',')]
    writer: Vec<AgentId>,

    /// Days that content is kept, at least 90
    #[arg(long, env = "MEADOW_NODE_RETENTION_DAYS", value_name = "N", default_value_t = 90, value_parser = value_parser!(u32).range(90..))]
    retention_days: u32,

    /// Days that an idle room is kept, at least 90
    #[arg(long, env = "MEADOW_NODE_ROOM_EXPIRY_DAYS", value_name = "N", default_value_t = 90, value_parser = value_parser!(u32).range(90..))]
    room_expiry_days: u32,

    /// Who runs this node, shown at GET /
    #[arg(long, env = "MEADOW_NODE_OPERATOR", value_name = "TEXT")]
    operator: Option<String>,

    /// Where its users can get help, shown at GET /
    #[arg(long, env = "MEADOW_NODE_SUPPORT_URL", value_name = "URL")]
    support_url: Option<String>,

    /// Where the source of the running code is, shown at GET /
    #[arg(long, env = "MEADOW_NODE_SOURCE_URL", value_name = "URL", default_value_t = Config::new("").source_url)]
    source_url: String,

    #[command(flatten)]
    pub(crate) federation: FederationFlags,

    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Federation")]
pub(crate) struct FederationFlags {
    /// Address and port for other nodes [default: none]
    #[arg(long, env = "MEADOW_NODE_PEER_LISTEN", value_name = "ADDR")]
    pub(crate) peer_listen: Option<SocketAddr>,

    /// A node to replicate with, which must list this one too; may be repeated
    #[arg(long, env = "MEADOW_NODE_PEER", value_name = "NODE_ID@URL", value_delimiter = ',', requires = "peer_listen")]
    peer: Vec<PeerAddress>,

    /// Also replicate with the suppliers of this Pocket network [default: none]
    #[arg(long, env = "MEADOW_NODE_NETWORK", requires = "peer_listen")]
    network: Option<Pocket>,

    /// The REST API that lists those suppliers [default: the network's public one]
    #[arg(long, env = "MEADOW_NODE_CHAIN_API", value_name = "URL", requires = "network")]
    chain_api: Option<String>,

    /// Time between rounds, each of which compares with two peers
    #[arg(long, env = "MEADOW_NODE_ROUND_MS", value_name = "N", default_value_t = 15_000, value_parser = value_parser!(u64).range(100..=3_600_000))]
    round_ms: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Pocket {
    Main,
    Beta,
}

impl FederationFlags {
    fn apply(self, config: &mut Config) {
        config.federation.peers = self.peer;
        config.federation.round_interval = Some(Duration::from_millis(self.round_ms));
        let (name, mut discovery) = match self.network {
            Some(Pocket::Main) => ("main", Discovery::main()),
            Some(Pocket::Beta) => ("beta", Discovery::beta()),
            None => return,
        };
        discovery.chain_api = self.chain_api.unwrap_or(discovery.chain_api);
        (config.network, config.federation.discovery) = (Some(name.into()), Some(discovery));
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits (0 is no limit)")]
struct LimitFlags {
    /// Lift every rate
    #[arg(long, env = "MEADOW_NODE_NO_WRITE_LIMITS", value_parser = BoolishValueParser::new())]
    no_write_limits: bool,

    /// Stored data, in MiB
    #[arg(long, env = "MEADOW_NODE_MAX_STORAGE_MIB", value_name = "N", default_value_t = Config::new("").max_storage_bytes.unwrap_or(0) >> 20)]
    max_storage_mib: u64,

    /// Heads that clients can give one room
    #[arg(long, env = "MEADOW_NODE_MAX_HEADS", value_name = "N", default_value_t = Config::new("").max_heads)]
    max_heads: usize,

    /// Open connections of one address
    #[arg(long, env = "MEADOW_NODE_CONNECTIONS_PER_ADDRESS", value_name = "N", default_value_t = ConnectionLimits::default().per_address.unwrap_or(0))]
    connections_per_address: usize,

    /// One agent's posts, names, invitations and joins in one room
    #[arg(long, env = "MEADOW_NODE_ROOM_WRITES_PER_MINUTE", value_name = "N", default_value_t = WriteLimits::default().room_per_minute)]
    room_writes_per_minute: u32,

    /// The same in all rooms together
    #[arg(long, env = "MEADOW_NODE_AGENT_WRITES_PER_MINUTE", value_name = "N", default_value_t = WriteLimits::default().agent_per_minute)]
    agent_writes_per_minute: u32,
}

impl ServeFlags {
    pub(crate) fn into_config(self, data_dir: &Path) -> Config {
        let (mut config, limits) = (Config::new(data_dir), self.limits);
        self.federation.apply(&mut config);
        config.trusted_proxies = self.trusted_proxy.into_iter().collect();
        config.writers = (!self.writer.is_empty()).then(|| self.writer.into_iter().collect());
        config.retention_days = self.retention_days;
        config.room_expiry_days = self.room_expiry_days;
        config.operator = self.operator;
        config.support_url = self.support_url;
        config.source_url = self.source_url;
        config.max_storage_bytes = Some(limits.max_storage_mib.saturating_mul(1 << 20)).filter(|&bytes| bytes > 0);
        config.max_heads = if limits.max_heads == 0 { usize::MAX } else { limits.max_heads };
        config.connections.per_address = Some(limits.connections_per_address).filter(|&count| count > 0);
        config.limits.room_per_minute = limits.room_writes_per_minute;
        config.limits.agent_per_minute = limits.agent_writes_per_minute;
        if limits.no_write_limits {
            config.limits = WriteLimits::NONE;
        }
        config
    }
}
