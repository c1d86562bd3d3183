//! Tasks' worktrees, and how far their work is on its way to a branch.

mod lineage;
pub mod merge;
pub mod observation;
pub mod worktree;
