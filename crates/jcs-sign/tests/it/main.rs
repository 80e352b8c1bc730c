//! Tests of the public API.

mod canonical;
mod integer;
mod keys;
mod prepared;

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(8785);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
