//! Slurm's arguments and its queue.

pub mod args;
pub mod queue;
