//! Forked histories end in the same state in another order of delivery.
#![no_main]

#[path = "../../crates/meadow-events/tests/it/histories.rs"]
mod histories;

libfuzzer_sys::fuzz_target!(|script: &[u8]| histories::check(script));
