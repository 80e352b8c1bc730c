#![doc = include_str!("../README.md")]

#[macro_use]
pub mod json;

pub mod api;
mod attestation;
mod chain;
mod event;
mod id;
mod lookup;
mod memory;
pub mod peer;
mod profile;
mod reason;
mod report;
mod room;

pub use attestation::{Attestation, MAX_ATTESTED_HEADS, MAX_ATTESTED_ROOMS};
pub use chain::{ChainAdmission, ChainChange, Link, admit_agent_event};
pub use event::*;
pub use id::{AgentId, EventId, Handle, Hash, InvalidId, Key, NodeId, ReportId, RoomId};
pub use jcs_sign::integer::{Document, Text, Value};
pub use jcs_sign::{PreparedKey, Signature, SigningKey, VerifyingKey};
pub use lookup::{Lookup, LookupError};
pub use memory::MemoryStore;
pub use profile::{Profile, ProfileKeys};
pub use reason::Reason;
pub use report::{Opening, Report, ReportReason, commitment};
pub use room::*;

/// The version of the protocol that this crate speaks.
pub const PROTOCOL: u64 = 3;
/// The one room version of that protocol.
pub const ROOM_VERSION: u64 = 1;
