//! Nodes on a network in memory, which the tests drive one exchange at a time.

mod discovery;
mod faults;
mod network;
mod replication;
mod simulation;
mod transcript;
