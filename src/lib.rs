//! A terminal kanban board that runs a graph of agents and long jobs.
//!
//! The library offers two things: [`main`], which is the command line, and [`replay`], which runs
//! a fixture through the real engine and screen on a virtual clock.

#![forbid(unsafe_code)]

mod base;
mod board;
mod change;
mod cli;
mod client;
mod document;
mod engine;
mod git;
mod github;
mod host;
mod keeper;
mod launcher;
mod mcp;
mod merger;
mod output;
mod plan;
mod present;
mod protocol;
pub mod replay;
mod sandbox;
mod settings;
mod store;
mod ui;

pub use cli::main;
