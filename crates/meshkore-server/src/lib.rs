#![doc = include_str!("../README.md")]

mod config;
mod error;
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
pub use hedgerow_serve::{Clock, ConnectionLimits, Listener, ManualClock, Network, Rate, TrustedProxies};
pub use operator::{ClusterSummary, Operator, Tokens};
pub use relay::Relay;
pub use wall::WallLimits;
