//! The five views.

mod board;
mod card;
pub mod graph;
mod inbox;
mod missions;
pub mod timeline;
