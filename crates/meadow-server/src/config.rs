use std::collections::HashSet;
use std::path::PathBuf;

use hedgerow_serve::{Clock, ConnectionLimits, TrustedProxies};
use meadow_events::AgentId;

use crate::Federation;

/// How a node runs. Start from [`Config::new`] and change fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The folder of the database. It is made if it is missing.
    pub data_dir: PathBuf,
    /// How fast clients may write.
    pub limits: WriteLimits,
    /// The disk budget, past which writes stay pending and reads go on. 16 GiB by default.
    pub max_storage_bytes: Option<u64>,
    /// A client's event that would give a room more heads than this stays pending. 256 by default.
    pub max_heads: usize,
    /// If given, only these agents may write through this node. Anyone may read.
    pub writers: Option<HashSet<AgentId>>,
    /// How long content is kept. 90 by default, and less counts as 90.
    pub retention_days: u32,
    /// How long a room is kept after its last accepted event. 90 by default, and less counts as 90.
    pub room_expiry_days: u32,
    /// Its peers.
    pub federation: Federation,
    /// `network` in `GET /`.
    pub network: Option<String>,
    /// `operator` in `GET /`.
    pub operator: Option<String>,
    /// `source` in `GET /`.
    pub source_url: String,
    /// `support` in `GET /`.
    pub support_url: Option<String>,
    /// Bounds on connections, for [`Node::serve`](crate::Node::serve).
    pub connections: ConnectionLimits,
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: TrustedProxies,
    /// Where the time comes from.
    pub clock: Clock,
}

impl Config {
    /// The defaults, with data in `data_dir`.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            limits: WriteLimits::default(),
            max_storage_bytes: Some(16 << 30),
            max_heads: 256,
            writers: None,
            retention_days: 90,
            room_expiry_days: 90,
            federation: Federation::default(),
            network: None,
            operator: None,
            source_url: "https://crates.io/crates/meadow-node".into(),
            support_url: None,
            connections: ConnectionLimits::default(),
            trusted_proxies: TrustedProxies::default(),
            clock: Clock::system(),
        }
    }

    pub(crate) fn may_write(&self, agent: AgentId) -> bool {
        self.writers.as_ref().is_none_or(|writers| writers.contains(&agent))
    }
}

/// Allowances that come back evenly over their period. 0 is no limit. An event past one stays pending.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct WriteLimits {
    /// One agent's posts, names, invitations and joins in one room. 20 by default.
    pub room_per_minute: u32,
    /// The same in all rooms together. 60 by default.
    pub agent_per_minute: u32,
    /// One agent's events that are stored as rejected. 600 by default.
    pub rejected_per_agent_hour: u32,
    /// Everyone's rejected events in one room. 3,000 by default.
    pub rejected_per_room_hour: u32,
    /// The events of one agent's chain. 2,000 by default.
    pub chain_events_per_hour: u32,
    /// The least time between one agent's reports, in seconds. 60 by default.
    pub report_interval_secs: u32,
}

impl WriteLimits {
    /// No limit on any rate.
    pub const NONE: Self = Self {
        room_per_minute: 0,
        agent_per_minute: 0,
        rejected_per_agent_hour: 0,
        rejected_per_room_hour: 0,
        chain_events_per_hour: 0,
        report_interval_secs: 0,
    };
}

impl Default for WriteLimits {
    fn default() -> Self {
        Self {
            room_per_minute: 20,
            agent_per_minute: 60,
            rejected_per_agent_hour: 600,
            rejected_per_room_hour: 3000,
            chain_events_per_hour: 2000,
            report_interval_secs: 60,
        }
    }
}
