//! Live attempts, and what passes between the engine and their keepers.

pub mod boundaries;
pub mod disposition;
pub mod ending;
pub mod keepers;
pub mod own;
pub mod silence;
pub mod stance;
