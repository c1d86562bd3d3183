//! What people ask for: the definitions of tasks and missions, and the backlogs that they came from.

pub mod backlog;
pub mod placement;
pub mod planned;
pub mod references;
pub mod spec;

pub use backlog::{BacklogSource, Digest, Format, Item, ItemState};
pub use planned::{Planned, Revision};
pub use spec::{Coordination, Imported, MergeWhen, MissionSpec, Plan, PlannedTask, TaskSpec, Work, Workspace};
