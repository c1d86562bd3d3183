//! What starts when, and what stops it.

pub mod budgets;
pub mod start;
