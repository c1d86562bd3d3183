//! Tasks, missions, events and the state they add up to. Pure data: no I/O, no clock and no sentences.

mod apply;
pub mod away;
pub mod event;
pub mod event_kind;
pub mod graph;
mod ids;
mod index;
pub mod logins;
pub mod merging;
pub mod mission;
pub mod plans;
pub mod scheduling;
pub mod setup;
pub mod shelf;
mod state;
pub mod steering;
pub mod task;

pub use ids::{Actor, AttemptId, MissionIx, TaskIx};
pub use mission::Mission;
pub use state::{Board, Changes, Head, Snapshot};
pub use task::{State, Status, Task};
