#![doc = include_str!("../README.md")]

mod config;
mod error;
mod fleet;
mod handshake;
mod hub;
mod metrics;
mod operator;
mod random;
mod relay;
mod routes;
mod state;
mod store;
mod upkeep;
mod wall;

pub use config::{Config, CreateKey, InvalidSetting, PublicUrl, RateLimits};
pub use error::Error;
pub use fleet::{DatabaseUrl, FleetSettings, NatsUrl};
pub use hedgerow_serve::{Clock, ConnectionLimits, Listener, ManualClock, Network, Outbound, Rate, TrustedProxies};
pub use hedgerow_store::Progress;
pub use hub::HubSettings;
pub use operator::{AgentSummary, ClusterSummary, Operator, Tokens};
pub use relay::Relay;
pub use wall::WallLimits;
