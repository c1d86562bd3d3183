//! Tasks, missions, events and the state they add up to. Pure data: no I/O, no clock and no sentences.

pub mod acceptance;
mod apply;
pub mod attempt;
pub mod backlog;
pub mod block;
pub mod budget;
pub mod causes;
pub mod conversation;
pub mod event;
pub mod graph;
mod ids;
pub mod inbox;
mod index;
pub mod locks;
pub mod merge;
pub mod mission;
pub mod permission;
pub mod progress;
pub mod queue;
pub mod references;
pub mod rubric;
pub mod setup;
pub mod slots;
pub mod spawner;
pub mod spec;
mod state;
pub mod task;
pub mod worktree;

pub use ids::{Actor, AttemptId, MissionIx, TaskIx};
pub use mission::Mission;
pub use state::{Board, Changes, Head, Snapshot};
pub use task::{State, Status, Task};
