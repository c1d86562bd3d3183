//! What people ask for: the definitions of tasks and missions, and the backlogs that they came from.

pub mod backlog;
mod confinement;
mod fields;
pub mod placement;
pub mod references;
pub mod spec;

pub use backlog::{BacklogSource, Digest, Format, Item, ItemState};
pub use spec::{Coordination, Imported, MergeWhen, MissionSpec, Plan, PlannedTask, TaskSpec, Work, Workspace};
