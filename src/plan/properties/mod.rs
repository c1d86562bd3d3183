//! Seeded properties of all that reads what people and models write.

mod globs;
mod mutations;
mod round_trips;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    // PROPTEST_CASES asks for a longer search.
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(cases);
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
