//! Tasks that add tasks, and those that the board adds.

pub mod lending;
pub mod phases;
pub mod reconcile;
pub mod wake;
