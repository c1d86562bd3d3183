//! What must not lose work: killed processes, damaged files, a full disk and bad clients.

mod clients;
mod damage;
mod disk;
mod kills;

/// A number from the environment, for a longer run than the default.
fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}
