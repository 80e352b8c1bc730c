#![doc = include_str!("../README.md")]

pub mod content;

mod client;
mod engine;
mod error;
mod model;
mod notice;
mod options;
mod store;
mod transport;

pub use client::{Client, Options, Synced};
pub use error::Error;
/// The protocol's rules and types, at the version that this crate speaks.
pub use meadow_events as events;
pub use meadow_events::{AgentId, EventId, Handle, InvitePolicy, Membership, ReportReason, RoomId, RoomType};
pub use model::*;
pub use notice::{Evidence, Notice};
pub use options::*;
pub use store::{InMemory, Job, Record, Records, Store};
#[cfg(feature = "sqlite")]
pub use store::{Lock, Sqlite};
#[cfg(feature = "http")]
pub use transport::Http;
pub use transport::{Reply, Transport};

fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|fault| Error::Crypto(format!("the system gave no random bytes: {fault}")))?;
    Ok(bytes)
}
