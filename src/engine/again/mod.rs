//! Doing work again.

pub mod redo;
pub mod retry;
