//! Every call of git.

pub mod changes;
pub mod cleanup;
pub mod collect;
mod command;
pub mod folder;
pub mod guard;
mod include;
pub mod landing;
mod markers;
pub mod merging;
pub mod publish;
mod repository;
mod specs;
pub mod start;
mod submodules;
pub mod survey;

pub use command::{Git, GitResult};
pub use repository::{Branch, Repository, branch_ref, target_ref};
