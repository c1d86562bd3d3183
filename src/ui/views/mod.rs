//! The five views.

mod board;
pub mod graph;
mod inbox;
mod missions;
pub mod timeline;
