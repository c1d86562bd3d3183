//! Tasks, missions, events and the state they add up to. Pure data: no I/O and no clock.

mod apply;
pub mod budget;
pub mod envelope;
pub mod event;
pub mod feed;
pub mod glob;
pub mod graph;
pub mod inbox;
mod index;
pub mod limits;
pub mod locks;
pub mod mission;
pub mod outlook;
pub mod product;
pub mod queue;
pub mod reference;
pub mod rubric;
pub mod setup;
mod slots;
pub mod spec;
mod state;
pub mod task;
pub mod text;
pub mod units;
pub mod view;
pub mod why;

pub use mission::{Mission, MissionIx};
pub use state::{Board, Changes, Head, Snapshot};
pub use task::{AttemptId, State, Status, Task, TaskIx};
pub use units::{Span, Time};

/// For `skip_serializing_if`: stored records leave out what is unset.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
