use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use axum::http::Uri;
use hedgerow_serve::{Clock, ConnectionLimits, Rate, TrustedProxies};

use crate::store::TokenHash;
use crate::{FleetSettings, HubSettings, WallLimits};

/// Everything that can be set about a relay. Start from [`Config::new`] and change fields.
///
/// ```
/// let mut config = meshkore_server::Config::new("/var/lib/relay");
/// config.public_url = Some("https://relay.example".parse()?);
/// config.trusted_proxies = ["127.0.0.1".parse()?].into_iter().collect();
/// config.max_storage_bytes = Some(10 << 30);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The folder of the database. It is created if missing.
    pub data_dir: PathBuf,
    /// With these the relay is one of many, and uses no folder.
    pub fleet: Option<FleetSettings>,
    /// How long [`Relay::serve`](crate::Relay::serve) goes on after it is told to stop, with its health routes
    /// failing, so that a load balancer can turn away first. Zero by default.
    pub drain: Duration,
    /// Where clients reach the relay. Without it, the socket URL of a new cluster is made from the request's `Host`,
    /// and a relay that is mounted in another server takes no proofs of key.
    pub public_url: Option<PublicUrl>,
    /// Whether to create the Commons, the well-known public cluster, when it is missing at the start. On by default.
    pub commons: bool,
    /// If set, only those who present it can create clusters.
    pub create_key: Option<CreateKey>,
    /// Once this much is stored, nothing is added until something is deleted or expires. 1 GiB by default.
    pub max_storage_bytes: Option<u64>,
    /// The time to send a request's whole body. 15 s by default.
    pub body_timeout: Duration,
    /// What one address may do.
    pub rates: RateLimits,
    /// Bounds on connections, applied by [`Relay::serve`](crate::Relay::serve).
    pub connections: ConnectionLimits,
    /// Bounds on the Wall's sockets.
    pub wall: WallLimits,
    /// The hub's windows, and whom it admits and calls.
    pub hub: HubSettings,
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: TrustedProxies,
    /// Where the time comes from.
    pub clock: Clock,
}

impl Config {
    /// The defaults, with the data in `data_dir`.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            fleet: None,
            drain: Duration::ZERO,
            public_url: None,
            commons: true,
            create_key: None,
            max_storage_bytes: Some(1 << 30),
            body_timeout: Duration::from_secs(15),
            rates: RateLimits::default(),
            connections: ConnectionLimits::default(),
            wall: WallLimits::default(),
            hub: HubSettings::default(),
            trusted_proxies: TrustedProxies::default(),
            clock: Clock::system(),
        }
    }

    /// Lifts every rate and every limit on one address. Sizes, quotas and totals stay.
    #[must_use]
    pub fn without_rate_limits(mut self) -> Self {
        self.rates =
            RateLimits { requests: None, writes: None, clusters: None, sockets: None, agents: None, hub_kib: None };
        self.connections.per_address = None;
        self.wall = self.wall.without_rate_limits();
        self
    }
}

/// What one client address may do. `None` is no limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RateLimits {
    /// REST requests of any kind, and frames on the hub's socket. 3,000 a minute by default.
    pub requests: Option<Rate>,
    /// `POST` and `PATCH` requests to clusters. 5,000 an hour by default.
    pub writes: Option<Rate>,
    /// Attempts to create a cluster. 500 an hour by default.
    pub clusters: Option<Rate>,
    /// Attempts to open a socket. 2,000 a minute by default.
    pub sockets: Option<Rate>,
    /// Attempts to register an agent. 500 an hour by default.
    pub agents: Option<Rate>,
    /// KiB given to the hub to store, each request and each copy counting as at least one. 65,536 an hour by default.
    pub hub_kib: Option<Rate>,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self {
            requests: Rate::per_minute(3000),
            writes: Rate::per_hour(5000),
            clusters: Rate::per_hour(500),
            sockets: Rate::per_minute(2000),
            agents: Rate::per_hour(500),
            hub_kib: Rate::per_hour(65_536),
        }
    }
}

/// Text that is not a valid setting. The message never repeats it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSetting {
    /// Not a [`PublicUrl`].
    #[error("a public URL is http:// or https://, a host and perhaps a path, such as https://relay.example")]
    PublicUrl,
    /// Not a [`CreateKey`].
    #[error("a key for creating clusters has 16 or more ASCII characters and no spaces")]
    CreateKey,
    /// Not a [`DatabaseUrl`](crate::DatabaseUrl).
    #[error("a database's URL starts with postgres://")]
    DatabaseUrl,
    /// Not a [`NatsUrl`](crate::NatsUrl).
    #[error("a NATS URL starts with nats:// or tls://")]
    NatsUrl,
}

/// The address that `/v1/clusters` is appended to, such as `https://relay.example` or `https://example.org/mesh`.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct PublicUrl(String);

impl PublicUrl {
    /// That of a relay that is reached directly.
    pub(crate) fn direct(authority: &str, path: &str) -> Self {
        Self(format!("http://{authority}{}", path.trim_end_matches('/')))
    }

    /// As a client that dials it writes it in a proof of key.
    pub(crate) fn authority(&self) -> String {
        let (scheme, rest) = self.0[..self.0.len() - self.path().len()].split_once("://").unwrap_or_default();
        rest.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(rest).to_ascii_lowercase()
    }

    /// Empty, or it starts with a slash.
    pub(crate) fn path(&self) -> &str {
        self.0.match_indices('/').nth(2).map_or("", |(start, _)| &self.0[start..])
    }

    /// The same address with `ws` or `wss`.
    pub(crate) fn for_sockets(&self) -> String {
        self.0.replacen("http", "ws", 1)
    }
}

impl FromStr for PublicUrl {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let uri: Uri = text.trim().parse().map_err(|_| InvalidSetting::PublicUrl)?;
        match (uri.scheme_str(), uri.authority()) {
            (Some(scheme @ ("http" | "https")), Some(authority))
                if !authority.host().is_empty() && !text.contains(['@', '?', '#']) =>
            {
                Ok(Self(format!("{scheme}://{authority}{}", uri.path().trim_end_matches('/'))))
            }
            _ => Err(InvalidSetting::PublicUrl),
        }
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The operator's key for creating clusters. Only its hash is kept.
#[derive(Clone, Debug)]
pub struct CreateKey(TokenHash);

impl CreateKey {
    pub(crate) fn admits(&self, presented: Option<TokenHash>) -> bool {
        presented == Some(self.0)
    }
}

impl FromStr for CreateKey {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let key = text.trim();
        if key.len() < 16 || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(InvalidSetting::CreateKey);
        }
        Ok(Self(TokenHash::of(key)))
    }
}
