//! What must not lose work: killed processes, damaged files, a full disk, a clock that jumps and bad clients.

mod clients;
mod clock;
mod damage;
mod disk;
mod kills;
mod silence;
mod strays;

/// A number from the environment, for a longer run than the default.
fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}
