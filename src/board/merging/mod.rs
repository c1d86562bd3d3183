//! Tasks' worktrees, and how far their work is on its way to a branch.

mod lineage;
pub mod merge;
pub mod observation;
pub mod proof;
pub mod pull;
mod stacks;
mod trials;
pub mod words;
pub mod worktree;

pub use merge::{Checkout, DETACHED, Landed, Mending, MergeProblem, MergeRequest, MergeState, Route, SaveCause, Saved};
pub use observation::{MergeFinding, Observation};
pub use worktree::Worktree;
