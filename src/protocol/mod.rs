//! The messages between clients, the host and keepers, and the client that sends them.

pub mod client;
pub mod connection;
pub mod environment;
pub mod holder;
pub mod host;
pub mod job;
pub mod keeper;
pub mod vigil;

/// The version of the messages that carry the board's state and events, and of a keeper's job.
/// Raised whenever one changes in a way that the other side could misread.
pub const PROTOCOL: u32 = 3;

/// The version of all other messages: commands, one task's view, and a keeper's control and updates. These only
/// gain optional fields, so that an attempt and its host can be of different releases.
pub const COMMAND_PROTOCOL: u32 = 1;
