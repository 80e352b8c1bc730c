//! Meadow: one node, many nodes, and the client.

mod calls;
pub(crate) mod client;
pub(crate) mod federation;
pub(crate) mod history;
pub(crate) mod node;
mod workloads;

pub(crate) use calls::publish;
