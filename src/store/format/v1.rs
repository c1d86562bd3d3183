//! Format 1, frozen: the shapes in which it differs from format 2, which only added to the others.
//! Only its journal is read, as that alone restores a board.

mod meaning;

pub use meaning::load_commit;

use super::v2::{
    Activity, Actor, BudgetEvent, Claim, Definition, Delay, Identity, MissionEvent, Product, Receipt, Report, Session,
    Usage,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    #[serde(rename = "crc")]
    _crc: String,
    #[serde(rename = "first")]
    _first: u64,
    #[serde(rename = "last")]
    _last: u64,
    records: Vec<Record>,
    #[serde(default)]
    receipts: Vec<Receipt>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    seq: u64,
    at: u64,
    actor: Actor,
    event: Event,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Event {
    Task(u32, Box<TaskEvent>),
    Mission(u32, Box<MissionEvent>),
    Cooldown { agent: String, delay: Option<Delay> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
#[cfg_attr(test, derive(strum::VariantNames), strum(serialize_all = "snake_case"))]
pub enum TaskEvent {
    Added(Identity, Definition),
    Redefined(Definition),
    Waiting,
    Ready(Option<Delay>),
    Started,
    Progress(String),
    Phase(Activity),
    Used { usage: Usage, metered: bool },
    Reported(Report),
    Stopping(Stop),
    Lent(u32),
    Reclaimed(u32),
    Seen,
    Ended(AttemptEnd),
    Withdrawn,
    Produced(Option<Product>),
    Awaiting { completed: bool },
    Woken,
    Rechecking,
    Blocked(Block),
    Answered(Option<String>),
    Retried(Option<String>),
    Approved,
    Failed(String),
    Done,
    Cancelled(Option<String>),
    Budget(BudgetEvent),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Stop {
    Cancel { reason: Option<String> },
    Interrupt { reason: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttemptEnd {
    at: u64,
    outcome: Outcome,
    detail: Option<String>,
    session: Option<Session>,
    unchecked: Option<Claim>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Done,
    Blocked,
    Crashed,
    TimedOut,
    Rejected,
    RateLimited,
    Yielded,
    Interrupted,
    Cancelled,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    kind: BlockKind,
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BlockKind {
    Question,
    Ask,
    Launch,
    Review,
    NeedsWork,
    Breach,
    Deferred,
}
