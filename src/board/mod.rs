//! Tasks, missions, events and the state they add up to. Pure data: no I/O, no clock and no sentences.

mod apply;
pub mod budget;
pub mod event;
pub mod graph;
mod ids;
pub mod inbox;
mod index;
pub mod locks;
pub mod mission;
pub mod progress;
pub mod queue;
pub mod references;
pub mod rubric;
pub mod setup;
pub mod slots;
pub mod spec;
mod state;
pub mod task;
pub mod worktree;

pub use ids::{AttemptId, MissionIx, TaskIx};
pub use mission::Mission;
pub use state::{Board, Changes, Head, Snapshot};
pub use task::{State, Status, Task};
