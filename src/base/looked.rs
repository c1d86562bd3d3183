//! When a person last looked at the board, which is where a digest begins.

use super::paths::BoardPaths;
use super::units::Time;

const FILE: &str = "looked";

pub fn read(paths: &BoardPaths) -> Option<Time> {
    std::fs::read_to_string(paths.dir.join(FILE)).ok()?.trim().parse().ok().map(Time)
}

/// Failing to write it only makes the next digest longer.
pub fn write(paths: &BoardPaths, time: Time) {
    let _ = std::fs::write(paths.dir.join(FILE), format!("{}\n", time.0));
}
