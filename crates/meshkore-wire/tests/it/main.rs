//! The tests of this crate, in one binary.
#![allow(clippy::panic, clippy::unwrap_used)]

mod frame;
mod hub;
mod names;
mod proof;
mod rest;
mod stream;
mod wall;
mod wall_model;
