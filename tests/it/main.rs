//! The binary as its users meet it: real processes, files and terminals.

mod support;

mod agents;
mod away;
mod backlogs;
mod cards;
mod cluster;
mod commands;
mod daily_loop;
mod docs;
mod evidence;
mod formats;
mod hosting;
mod layers;
mod mcp;
mod missions;
mod nights;
mod plans;
mod projects;
mod replay;
mod running;
mod safety;
mod sandbox;
mod screen;
mod shelf;
mod spawning;
mod steering;
mod supervising;
mod surviving;
mod upgrades;
mod worktrees;
