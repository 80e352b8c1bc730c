//! Tests of the public API. The network's own verdicts are in `tests/vectors.rs`.
#![cfg(test)]

mod histories;
mod rules;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_delivery_order_gives_the_same_room(script in prop::collection::vec(any::<u8>(), 40..240)) {
        histories::check(&script);
    }
}
