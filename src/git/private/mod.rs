//! Lending a worktree a git directory of its own, so that a confined process has a working git and cannot reach the
//! real one. It has a copy of the refs, and borrows the objects.
//!
//! The process may have written anything there. So no git is ever run on it: its files are read as data, and its
//! objects are hashed anew on their way in.

mod files;
mod lending;
pub mod loan;
mod own_refs;
mod returning;
