use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, value_parser};
use hedgerow_serve::process::Level;
use meshkore_server::{
    Config, ConnectionLimits, DatabaseUrl, FleetSettings, HubSettings, Network, Outbound, PublicUrl, Rate, RateLimits,
};

use crate::operate::Command;

/// A MeshKore relay: clusters, the live Wall, boards and the hub. With no command, it serves.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Flags {
    /// Folder of the database [default: meshkore-relay in the user's data directory]
    #[arg(long, env = "MESHKORE_RELAY_DATA", value_name = "DIR", global = true)]
    pub(crate) data: Option<PathBuf>,

    /// PostgreSQL's URL, in place of the folder; to serve, give --nats too. Prefer the variable if it has a password
    // Parsed later, since clap would repeat a refused value.
    #[arg(long, env = "MESHKORE_RELAY_DATABASE", value_name = "URL", global = true, hide_env_values = true)]
    database: Option<String>,

    /// Least level logged to standard error: error, warn, info, debug or trace
    #[arg(long, env = "MESHKORE_RELAY_LOG", value_name = "LEVEL", default_value = "info")]
    pub(crate) log: Level,

    #[command(flatten)]
    pub(crate) serve: ServeFlags,

    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Args)]
pub(crate) struct ServeFlags {
    /// Address and port to listen on; port 0 picks a free one
    #[arg(long, env = "MESHKORE_RELAY_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8787")]
    pub(crate) listen: SocketAddr,

    /// Address and port for GET /metrics; keep it from the public [default: none]
    #[arg(long, env = "MESHKORE_RELAY_METRICS_LISTEN", value_name = "ADDR")]
    pub(crate) metrics_listen: Option<SocketAddr>,

    /// The http or https URL at which clients reach the relay; needed off loopback
    #[arg(long, env = "MESHKORE_RELAY_PUBLIC_URL", value_name = "URL")]
    public_url: Option<PublicUrl>,

    /// Address or range of a proxy whose X-Forwarded-For is believed; may be repeated
    #[arg(long, env = "MESHKORE_RELAY_TRUSTED_PROXY", value_name = "CIDR", value_delimiter = ',')]
    trusted_proxy: Vec<Network>,

    /// Only those who send this as "Authorization: Bearer KEY" can create clusters. Prefer the variable: other users can see flags
    // Parsed later, since clap would repeat a refused value.
    #[arg(long, env = "MESHKORE_RELAY_CREATE_KEY", value_name = "KEY", hide_env_values = true)]
    create_key: Option<String>,

    /// NATS's URL, which with --database makes this relay one of many
    #[arg(long, env = "MESHKORE_RELAY_NATS", value_name = "URL", hide_env_values = true)]
    nats: Option<String>,

    /// How long to go on serving after SIGTERM with the health route failing [default: 5 with --nats, else 0]
    #[arg(long, env = "MESHKORE_RELAY_DRAIN_SECS", value_name = "N")]
    drain_secs: Option<u16>,

    /// Do not create the Commons, the well-known public cluster
    #[arg(long, env = "MESHKORE_RELAY_NO_COMMONS", value_parser = BoolishValueParser::new())]
    no_commons: bool,

    #[command(flatten)]
    hub: HubFlags,

    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Hub")]
struct HubFlags {
    /// Registering needs a channel's invite; add the first agent with add-agent
    #[arg(long, env = "MESHKORE_RELAY_INVITE_ONLY", value_parser = BoolishValueParser::new())]
    invite_only: bool,

    /// Let webhooks and agents' cards be on this host or a private network
    #[arg(long, env = "MESHKORE_RELAY_ALLOW_PRIVATE_WEBHOOKS", value_parser = BoolishValueParser::new())]
    allow_private_webhooks: bool,

    /// How long an agent is online after it was last heard from
    #[arg(long, env = "MESHKORE_RELAY_ONLINE_SECS", value_name = "N", value_parser = value_parser!(u64).range(3..), default_value_t = HubSettings::default().online_window.as_secs())]
    online_secs: u64,

    /// How long an agent's token works
    #[arg(long, env = "MESHKORE_RELAY_TOKEN_SECS", value_name = "N", value_parser = value_parser!(u64).range(3..=1 << 32), default_value_t = HubSettings::default().token_lifetime.as_secs())]
    token_secs: u64,

    /// How long delivered messages and unread receipts are kept
    #[arg(long, env = "MESHKORE_RELAY_RETENTION_HOURS", value_name = "N", default_value_t = HubSettings::default().retention.as_secs() / 3600)]
    retention_hours: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Limits (0 is no limit)")]
struct LimitFlags {
    /// Lift every rate, and every limit on one address
    #[arg(long, env = "MESHKORE_RELAY_NO_RATE_LIMITS", value_parser = BoolishValueParser::new())]
    no_rate_limits: bool,

    /// Stored data, in MiB
    #[arg(long, env = "MESHKORE_RELAY_MAX_STORAGE_MIB", value_name = "N", default_value_t = Config::new("").max_storage_bytes.unwrap_or(0) >> 20)]
    max_storage_mib: u64,

    /// Open connections
    #[arg(long, env = "MESHKORE_RELAY_MAX_CONNECTIONS", value_name = "N", default_value_t = ConnectionLimits::default().total)]
    max_connections: usize,

    /// Open connections of one address
    #[arg(long, env = "MESHKORE_RELAY_CONNECTIONS_PER_ADDRESS", value_name = "N", default_value_t = ConnectionLimits::default().per_address.unwrap_or(0))]
    connections_per_address: usize,

    /// REST requests of one address
    #[arg(long, env = "MESHKORE_RELAY_REQUESTS_PER_MINUTE", value_name = "N", default_value_t = count(RateLimits::default().requests))]
    requests_per_minute: u32,

    /// POST and PATCH requests of one address to clusters
    #[arg(long, env = "MESHKORE_RELAY_WRITES_PER_HOUR", value_name = "N", default_value_t = count(RateLimits::default().writes))]
    writes_per_hour: u32,

    /// New clusters of one address
    #[arg(long, env = "MESHKORE_RELAY_CLUSTERS_PER_HOUR", value_name = "N", default_value_t = count(RateLimits::default().clusters))]
    clusters_per_hour: u32,

    /// New sockets of one address
    #[arg(long, env = "MESHKORE_RELAY_SOCKETS_PER_MINUTE", value_name = "N", default_value_t = count(RateLimits::default().sockets))]
    sockets_per_minute: u32,

    /// New hub agents of one address
    #[arg(long, env = "MESHKORE_RELAY_AGENTS_PER_HOUR", value_name = "N", default_value_t = count(RateLimits::default().agents))]
    agents_per_hour: u32,

    /// KiB that one address gives the hub to store
    #[arg(long, env = "MESHKORE_RELAY_HUB_KIB_PER_HOUR", value_name = "N", default_value_t = count(RateLimits::default().hub_kib))]
    hub_kib_per_hour: u32,
}

fn count(rate: Option<Rate>) -> u32 {
    rate.map_or(0, Rate::count)
}

pub(crate) fn misuse(why: impl Display) -> clap::Error {
    Flags::command().error(ErrorKind::InvalidValue, why)
}

impl Flags {
    pub(crate) fn database(&self) -> Result<Option<DatabaseUrl>, clap::Error> {
        self.database.as_deref().map(str::parse).transpose().map_err(misuse)
    }
}

impl ServeFlags {
    pub(crate) fn into_config(self, data_dir: &Path, database: Option<DatabaseUrl>) -> Result<Config, clap::Error> {
        if self.public_url.is_none() && !self.listen.ip().to_canonical().is_loopback() {
            let why = format!("listening on {} needs --public-url, the address that clients will use", self.listen);
            return Err(Flags::command().error(ErrorKind::MissingRequiredArgument, why));
        }
        let create_key = self.create_key.map(|key| key.parse()).transpose();

        let mut config = Config::new(data_dir);
        config.public_url = self.public_url;
        config.trusted_proxies = self.trusted_proxy.into_iter().collect();
        config.create_key = create_key.map_err(misuse)?;
        config.fleet = match (database, self.nats) {
            (Some(database), Some(nats)) => Some(FleetSettings { database, nats: nats.parse().map_err(misuse)? }),
            (None, None) => None,
            _ => return Err(misuse("a relay needs both --database and --nats, or neither")),
        };
        config.drain =
            Duration::from_secs(self.drain_secs.unwrap_or(if config.fleet.is_some() { 5 } else { 0 }).into());
        config.commons = !self.no_commons;
        self.hub.apply_to(&mut config.hub);
        Ok(self.limits.apply_to(config))
    }
}

impl HubFlags {
    fn apply_to(self, hub: &mut HubSettings) {
        hub.invite_only = self.invite_only;
        hub.online_window = Duration::from_secs(self.online_secs);
        hub.token_lifetime = Duration::from_secs(self.token_secs);
        hub.retention = Duration::from_secs(self.retention_hours.saturating_mul(3600));
        if self.allow_private_webhooks {
            hub.outbound = Outbound::allowing_private();
        }
    }
}

impl LimitFlags {
    fn apply_to(self, mut config: Config) -> Config {
        config.max_storage_bytes = Some(self.max_storage_mib.saturating_mul(1 << 20)).filter(|&bytes| bytes > 0);
        config.connections.total = if self.max_connections == 0 { usize::MAX } else { self.max_connections };
        config.connections.per_address = Some(self.connections_per_address).filter(|&count| count > 0);
        config.rates.requests = Rate::per_minute(self.requests_per_minute);
        config.rates.writes = Rate::per_hour(self.writes_per_hour);
        config.rates.clusters = Rate::per_hour(self.clusters_per_hour);
        config.rates.sockets = Rate::per_minute(self.sockets_per_minute);
        config.rates.agents = Rate::per_hour(self.agents_per_hour);
        config.rates.hub_kib = Rate::per_hour(self.hub_kib_per_hour);
        if self.no_rate_limits { config.without_rate_limits() } else { config }
    }
}
