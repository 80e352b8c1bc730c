#![doc = include_str!("../README.md")]

pub mod builtin;

#[cfg(feature = "a2a")]
mod a2a;
mod access;
mod agent;
mod card;
mod config;
mod error;
mod http;
mod listing;
mod messages;
mod probe;
mod remote;
mod skill;
mod tasks;

pub use access::{Access, Allow, Caller};
pub use agent::{Agent, Builder};
pub use card::About;
pub use config::Config;
pub use error::{Failure, SetupError};
pub use hedgerow_serve::{Listener, Outbound, OutboundError, TrustedProxies};
pub use meshkore_client as client;
pub use meshkore_wire as wire;
pub use messages::Ask;
pub use probe::{Finding, Probe};
pub use remote::{Remote, RemoteError};
pub use skill::{Call, Command, Skill, Upstream};
pub use tasks::TaskLimits;

/// A JSON object: a skill's input, or its result.
pub type Object = serde_json::Map<String, serde_json::Value>;
