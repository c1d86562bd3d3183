//! Every sentence about the board's state, and every public JSON shape. Nothing reads these back.

pub mod failure;
pub mod feed;
pub mod handover;
pub mod inbox;
pub mod merge;
pub mod report;
pub mod request;
pub mod view;
pub mod why;
mod words;
