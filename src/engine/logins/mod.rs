//! Waiting out what keeps an agent from working, and handing its tasks to another.

pub mod handovers;
pub mod outages;
