//! Tests of a node on real files, through its router, with a clock that the test moves.
#![cfg(test)]

mod durability;
mod erasure;
mod federation;
#[expect(dead_code, reason = "the rules' own tests use the rest")]
#[path = "../../../meadow-events/tests/it/histories.rs"]
mod histories;
mod policy;
mod support;
