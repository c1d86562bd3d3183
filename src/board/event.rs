//! Everything that can happen to a board. `store::format` has the forms in which they are stored.

use super::logins::{Outage, Quota};
use super::merging::proof::{Probing, Proof, Rehearsal};
use super::merging::pull::Pull;
use super::merging::{Checkout, Landed, MergeState};
use super::mission::{Budget, End, Gauge, Level, Pause, Usage, Verdict};
use super::plans::{BacklogSource, Coordination, Item, MissionSpec};
use super::steering::{Decision, PlanStep, Request, Rule};
use super::task::{
    Acceptance, Activity, AttemptEnd, AttemptKind, Block, CancelCause, Definition, EarlyAnswer, Fault, Identity, Quiet,
    Stop,
};
use super::task::{Guess, Remark};
use super::{Actor, MissionIx, TaskIx};
use crate::base::units::{Cost, Delay, Skew, Time};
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Task(TaskIx, TaskEvent),
    Mission(MissionIx, MissionEvent),
    /// Holds back the tasks of all agents with the login `agent`, or with no delay lets them go again.
    Cooldown {
        agent: String,
        delay: Option<Delay>,
    },
    /// It begins or goes on, or with `None` is over.
    Outage {
        login: String,
        outage: Option<Outage>,
    },
    /// A person is told of the login's outage.
    OutageReported(String),
    Quota {
        login: String,
        quota: Quota,
    },
    /// A person allows this to all of an agent's tasks.
    Granted {
        agent: String,
        rule: Rule,
    },
    Revoked(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TaskEvent {
    Added(Identity, Definition),
    Redefined(Definition),
    /// Its item in a backlog has been read, and is new or has changed.
    Linked(Arc<Item>),
    /// It waits for a parent, or for its release.
    Waiting,
    Held,
    Released,
    Archived,
    Unarchived,
    Ready(Option<Delay>),
    Started(AttemptKind),
    Progress(String),
    Activity(Activity),
    Used {
        usage: Usage,
        metered: bool,
    },
    Reported(Report),
    ReportRefused(String),
    Stopping(Stop),
    Told {
        text: String,
        interrupts: bool,
    },
    /// Its agent has heard the message that came with this event.
    Heard(u64),
    /// Its agent's program has named the conversation.
    Conversing(String),
    Stepped(PlanStep),
    Requested(Request),
    /// With no decision, the agent or its keeper stopped waiting.
    Decided(Option<Decision>),
    /// A person allows its later attempts what it was denied.
    Permitted(Vec<Rule>),
    /// Its attempt waits for this task, and lends it its slot and locks.
    Lent(TaskIx),
    Reclaimed(TaskIx),
    /// Its spawner has been told how it stands.
    Seen,
    Ended(Arc<AttemptEnd>),
    /// The attempt never ran a worker, so it is struck from the record.
    Withdrawn,
    Produced(Option<Arc<Product>>),
    /// It waits for what it spawned, with no claim to be finished.
    Yielded,
    /// It waits for what it spawned, and its own part is finished.
    Completed,
    Woken,
    /// What it spawned has ended since it passed its gates, so its next attempt runs only those.
    Rechecking,
    Blocked(Box<Block>),
    Answered(Option<String>),
    Retried(Option<String>),
    AnsweredAhead(EarlyAnswer),
    /// It is to be done again, because `root` was taken back. Only the root has a text.
    Redone {
        root: TaskIx,
        text: Option<String>,
    },
    /// It is marked as quiet, or the mark is cleared.
    Quiet(Option<Quiet>),
    Approved,
    /// A person gives its result.
    Resolved,
    Failed(Fault),
    Done(Acceptance),
    Cancelled(CancelCause),
    Checkout(Arc<Checkout>),
    /// Any step of a merge but its last.
    Merge(MergeState),
    Merged(Arc<Landed>),
    Budget(BudgetEvent),
    /// What it has done in its worktree so far is no part of its work.
    Dropped,
    /// Its worker gives the message for its commit.
    CommitMessage(String),
    /// What the attempt that has just started may spend.
    Allotted(Budget),
    /// This agent stands in for its own, or with `None` no longer does.
    FellBack(Option<String>),
    /// This agent is its own from now on, or with `None` the one of its definition is again.
    Escalated(Option<String>),
    Pull(Arc<Pull>),
    Remarked(Box<Remark>),
    Proved(Arc<Proof>),
    /// With `None`, that has ended or been cancelled.
    Probing(Option<Probing>),
    Rehearsed(Option<Arc<Rehearsal>>),
    Assumed(Box<Guess>),
    /// A person confirms the assumption that this event made, or gives another answer.
    Settled {
        assumption: u64,
        correction: Option<String>,
    },
    /// It could start, but rests on an open assumption, and what it does could not be taken back.
    Withheld,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissionEvent {
    Created {
        name: String,
        plan: String,
        spec: MissionSpec,
    },
    Redefined(MissionSpec),
    Imported(BacklogSource),
    /// A person changed its standard, and wants the work judged by that.
    Amended(Coordination),
    Paused(Pause),
    PauseExplained(String),
    Resumed,
    Proposed,
    Approved,
    SentBack(String),
    Judged(Verdict),
    Ended(End),
    Reopened,
    Budget(BudgetEvent),
    /// Its spawned work has cost this much unasked, and stops.
    SpendingQueried(Cost),
    SpendingAllowed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetEvent {
    Set(Budget),
    Reached(Level, Option<Gauge>),
    /// The clock was set, or the machine slept, while work ran. That time is not spent.
    ClockJumped(Skew),
    /// The totals that were set by hand no longer hold.
    Cleared,
}
