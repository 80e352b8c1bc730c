#![doc = include_str!("../README.md")]

mod attestor;
mod config;
mod error;
mod federation;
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
pub use federation::{Call, Discovery, Federation, InvalidPeer, PeerAddress, PeerError, Reply, Transport};
pub use hedgerow_serve::{Clock, ConnectionLimits, Listener, ManualClock, Network, OutboundError, TrustedProxies};
pub use intake::{Intake, NewEvent, Offer, Origin, Outcome};
pub use node::{Node, RoomState};
pub use operator::{Operator, ReportRecord, Resolution, SignerStanding, Takedown};
pub use store::peers::{DiscoveryRecord, PeerRecord};
