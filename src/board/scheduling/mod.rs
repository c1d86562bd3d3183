//! What may start when.

pub mod locks;
pub mod queue;
mod runs;
pub mod slots;
