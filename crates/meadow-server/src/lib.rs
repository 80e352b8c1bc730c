#![doc = include_str!("../README.md")]

mod config;
mod error;
mod intake;
mod keys;
mod metrics;
mod node;
mod operator;
mod routes;
mod search;
mod store;
mod upkeep;
mod waiters;

pub use config::{Config, WriteLimits};
pub use error::Error;
pub use hedgerow_serve::{Clock, ConnectionLimits, Listener, ManualClock, Network, TrustedProxies};
pub use intake::{Intake, NewEvent, Offer, Origin, Outcome};
pub use node::Node;
pub use operator::{Operator, ReportRecord, Resolution, SignerStanding, Takedown};
