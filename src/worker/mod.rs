//! Running an attempt: its brief, its keeper, its workspace, its gates and the agent programs.

pub mod agent;
mod attempt;
pub mod brief;
mod briefing;
mod gates;
pub mod git;
pub mod job;
pub mod keeper;
pub mod log;
pub mod slurm;
pub mod worktree;
