//! Everything that can happen to a board. The journal stores these, so they only ever grow.

use super::budget::{Budget, Gauge, Level, Usage};
use super::mission::{End, Pause};
use super::rubric::Verdict;
use super::spec::MissionSpec;
use super::task::{Activity, AttemptEnd, Block, Definition, Identity, Stop};
use super::{MissionIx, TaskIx};
use crate::base::units::{Delay, Time};
use crate::output::product::{Product, Report};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub at: Time,
    pub actor: Actor,
    pub event: Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Person,
    Board,
    Task(TaskIx),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Task(TaskIx, TaskEvent),
    Mission(MissionIx, MissionEvent),
    /// A rate limit holds back all of an agent's tasks, or with no delay lets them go again.
    Cooldown {
        agent: String,
        delay: Option<Delay>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskEvent {
    Added(Identity, Definition),
    Redefined(Definition),
    Waiting,
    Ready(Option<Delay>),
    Started,
    Progress(String),
    #[serde(rename = "phase")]
    Activity(Activity),
    Used {
        usage: Usage,
        metered: bool,
    },
    Reported(Report),
    Stopping(Stop),
    Lent(TaskIx),
    Reclaimed(TaskIx),
    /// Its spawner has been told how it stands.
    Seen,
    Ended(AttemptEnd),
    /// The attempt never ran a worker, so it is struck from the record.
    Withdrawn,
    Produced(Option<Arc<Product>>),
    Awaiting {
        completed: bool,
    },
    Woken,
    /// What it spawned has ended since it passed its gates, so its next attempt runs only those.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissionEvent {
    Created { name: String, plan: String, spec: MissionSpec },
    Redefined(MissionSpec),
    Paused(Pause),
    Resumed,
    Proposed,
    Approved,
    SentBack(String),
    Judged(Verdict),
    Ended(End),
    Reopened,
    Budget(BudgetEvent),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetEvent {
    Set(Budget),
    Reached(Level, Option<Gauge>),
}
