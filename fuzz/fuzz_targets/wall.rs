//! Join, send and leave sequences, against a plain model of the rules.
#![no_main]

#[path = "../../crates/meshkore-wire/tests/it/wall_model.rs"]
mod wall_model;

libfuzzer_sys::fuzz_target!(|input: (bool, &[u8])| wall_model::check(input.0, input.1));
