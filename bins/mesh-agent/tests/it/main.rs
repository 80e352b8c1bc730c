//! The binary, run as a user would, against the real relay.
#![allow(clippy::panic, clippy::unwrap_used)]

mod agents;
mod boards;
mod clusters;
mod harness;
mod meadow;
mod stored;
mod talk;
