//! The messages between clients, the host and keepers, and the client that sends them.

pub mod client;
pub mod connection;
pub mod environment;
pub mod holder;
pub mod host;
pub mod job;
pub mod keeper;
pub mod vigil;
