//! The relay over real sockets and real files.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it too")]

mod clusters;
mod fleet;
mod hub;
mod limits;
mod mounting;
mod openapi;
mod operator;
mod posts;
mod privacy;
mod proof;
mod support;
mod wall_limits;
mod wall_protocol;
