//! What passes between a person and an agent at work: messages one way, and requests the other.

use super::permission::Permission;
use crate::base::units::Time;
use crate::board::Actor;
use crate::board::task::Question;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The event that brought it, which names it.
    pub seq: u64,
    pub by: Actor,
    pub text: String,
    /// The worker is to stop what it is doing first.
    pub interrupts: bool,
    /// How many attempts the task had had, a live one included.
    pub after: usize,
    /// The number of the attempt that heard it, in its brief or as it worked.
    pub heard_in: Option<usize>,
}

/// What an agent waits for in the middle of its turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Asked {
    Permission(Permission),
    Question(Question),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Its keeper counts an attempt's requests from 1, and puts one at a time.
    pub number: u32,
    pub asked: Asked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenRequest {
    pub request: Request,
    pub since: Time,
    pub since_seq: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Granted,
    /// With any words for the agent.
    Refused(Option<String>),
    Answered(String),
    /// Nobody was there to decide, or nobody may be asked.
    Unattended,
}

/// Where an agent stands in its own plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub number: usize,
    pub of: usize,
    pub text: String,
}

/// What the board knows of a live attempt's conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The program's own name for it.
    pub session: Option<String>,
    pub step: Option<PlanStep>,
    pub requests_made: u32,
    /// The last of them, until it is decided.
    pub open: Option<OpenRequest>,
    /// The decision on the last, which its keeper may have yet to hear.
    pub decision: Option<Decision>,
}
