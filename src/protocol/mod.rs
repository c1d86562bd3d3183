//! The messages between clients, the host and keepers.

pub mod environment;
pub mod holder;
pub mod host;
pub mod job;
pub mod keeper;
pub mod turn;
