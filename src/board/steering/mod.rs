//! What agents and people say to each other during an attempt.

pub mod conversation;
pub mod permission;
pub mod words;

pub use conversation::{Asked, Conversation, Decision, Message, OpenRequest, PlanStep, Request};
pub use permission::{Act, Grant, Permission, Rule};
pub use words::LEAVES_SANDBOX;
