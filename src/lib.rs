//! A terminal kanban board that runs a graph of agents and long jobs.
//!
//! The library offers two things: [`main`], which is the command line, and [`replay`], which runs
//! a fixture through the real engine and screen on a virtual clock.

#![forbid(unsafe_code)]

mod board;
mod cli;
mod document;
mod engine;
mod error;
mod host;
mod mcp;
mod panic;
mod place;
mod plan;
pub mod replay;
mod schema;
mod settings;
mod store;
mod sys;
mod ui;
mod wire;
mod worker;

pub use cli::main;
