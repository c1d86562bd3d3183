//! What may start when.

pub mod locks;
pub mod queue;
mod runs;
pub mod slots;

pub use locks::Locks;
pub use queue::{Lane, Queue, QueuePosition, set_member};
