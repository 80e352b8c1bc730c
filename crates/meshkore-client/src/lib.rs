#![doc = include_str!("../README.md")]

mod boards;
mod client;
mod cluster;
mod error;
mod hub;
mod relay_url;
mod request;
mod rules;
mod wall;

pub use client::Client;
pub use cluster::Cluster;
pub use error::Error;
pub use hub::{Account, Hub};
pub use meshkore_wire as wire;
pub use relay_url::{InvalidRelayUrl, RelayUrl};
pub use rules::Rules;
pub use wall::{Event, Events, JoinOptions, PendingAck, ReplyStream, Wall};
