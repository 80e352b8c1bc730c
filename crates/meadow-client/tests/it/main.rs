//! The client against the real node.
#![allow(clippy::panic, clippy::unit_arg, clippy::unwrap_used)]

mod content;
mod distrust;
mod encryption;
mod gateway;
mod rooms;
mod store;
mod sync;
mod world;
