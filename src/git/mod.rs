//! Every call of git. The rules for changes are in `change`, and this gives them a real repository.

pub mod changes;
pub mod checkout;
pub mod cleanup;
pub mod collect;
mod command;
pub mod commits;
mod contents;
mod doubts;
mod error;
pub mod folder;
pub mod guard;
mod history;
mod include;
pub mod landing;
pub mod leash;
mod leftovers;
mod markers;
mod nested;
mod objects;
mod private;
pub mod publish;
mod record;
pub mod remote;
mod repository;
mod saving;
mod specs;
pub mod staging;
pub mod start;
mod submodules;
pub mod survey;
mod upgrade;
pub mod variants;

pub use command::Git;
pub use error::{GitError, GitResult};
pub use repository::{Branch, Repository, branch_ref, target_ref};
