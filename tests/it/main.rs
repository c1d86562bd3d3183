//! The binary as its users meet it: real processes, files and terminals.

mod support;

mod agents;
mod cluster;
mod commands;
mod formats;
mod hosting;
mod mcp;
mod missions;
mod plans;
mod running;
mod spawning;
mod supervising;
mod surviving;
mod worktrees;
