//! What agents and people say to each other during an attempt.

pub mod conversation;
pub mod permission;
pub mod words;
