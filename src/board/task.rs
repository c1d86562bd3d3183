//! A task: its state, its attempts and the answers it was given.

use super::budget::{Account, Usage};
use super::spec::TaskSpec;
use super::{MissionIx, TaskIx};
use crate::base::units::{Delay, Millis, Time};
use crate::base::{is_default, text};
use crate::output::product::{Claim, Product, Report};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use uuid::Uuid;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Todo,
    Ready,
    Running,
    Blocked,
    Failed,
    Done,
    Cancelled,
}

impl Status {
    pub const ALL: [Status; 7] =
        [Self::Todo, Self::Ready, Self::Running, Self::Blocked, Self::Failed, Self::Done, Self::Cancelled];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Todo,
    /// Waits for what it spawned; `completed` if its own part is finished.
    Awaiting {
        completed: bool,
    },
    Ready {
        delay: Option<Delay>,
    },
    Running(Box<LiveAttempt>),
    Blocked(Block),
    Failed {
        error: String,
    },
    Done,
    Cancelled {
        reason: Option<String>,
    },
}

impl State {
    pub fn status(&self) -> Status {
        match self {
            State::Todo | State::Awaiting { .. } => Status::Todo,
            State::Ready { .. } => Status::Ready,
            State::Running(_) => Status::Running,
            State::Blocked(_) => Status::Blocked,
            State::Failed { .. } => Status::Failed,
            State::Done => Status::Done,
            State::Cancelled { .. } => Status::Cancelled,
        }
    }
}

/// What is known only while an attempt lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveAttempt {
    pub serial: u64,
    pub report: Option<Report>,
    pub stop: Option<Stop>,
    pub progress: Option<String>,
    #[serde(rename = "phase")]
    pub activity: Activity,
    /// The part of its usage that was read from an agent's stream.
    pub metered: Usage,
    /// Delegated tasks that it waits for, and lends its slot and locks to.
    pub lends_to: Vec<TaskIx>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Cancel { reason: Option<String> },
    Interrupt { reason: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Working,
    Queued {
        job: Option<String>,
        reason: String,
    },
    OnNode {
        job: String,
        node: String,
    },
    /// The main process is gone, and its descendants may still make the artifacts.
    HandOff,
    Verifying {
        command: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    pub question: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Vec<String>,
}

/// Follows the findings in the question of a review that did not pass its gates.
pub const CHECKS_FAILED: &str = "The review's own checks failed too";

impl Block {
    pub fn new(kind: BlockKind, question: impl Into<String>) -> Self {
        Self { kind, question: question.into(), options: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    /// A worker lacks something; the answer goes to its next attempt.
    Question,
    /// An `ask` task; the answer is its result.
    Ask,
    /// It could not be launched.
    Launch,
    Review,
    NeedsWork,
    /// It changed paths outside its boundaries.
    Breach,
    /// It was deferred or blocked in the tracker that it came from.
    Deferred,
}

impl BlockKind {
    /// Whether there is finished work for `approve` to accept.
    pub fn is_approvable(self) -> bool {
        matches!(self, Self::Review | Self::NeedsWork | Self::Breach)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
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

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it counts toward `max_attempts`.
    pub fn is_strike(self) -> bool {
        matches!(self, Self::Crashed | Self::TimedOut | Self::Rejected)
    }

    /// Whether the worker never reached an end of its own choosing.
    pub fn is_cut_short(self) -> bool {
        !matches!(self, Self::Done | Self::Blocked | Self::Yielded)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub started: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub end: Option<AttemptEnd>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// Spawned tasks whose news was in its brief.
    #[serde(default, skip_serializing_if = "is_default")]
    pub news: Vec<TaskIx>,
    /// Whether it spawned, answered or cancelled anything.
    #[serde(default, skip_serializing_if = "is_default")]
    pub acted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptEnd {
    pub at: Time,
    pub outcome: Outcome,
    /// The question if it blocked, else what went wrong.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<Session>,
    /// Its work is finished but not verified as it stands, so the next attempt need only do that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unchecked: Option<Box<Claim>>,
}

/// An agent's own conversation, which a later attempt can resume.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub agent: String,
    pub id: String,
    /// The program's running totals, which it reports again on resuming.
    pub totals: Usage,
}

impl Attempt {
    pub fn outcome(&self) -> Option<Outcome> {
        self.end.as_ref().map(|end| end.outcome)
    }

    pub fn detail(&self) -> Option<&str> {
        self.end.as_ref()?.detail.as_deref()
    }

    pub fn elapsed(&self, now: Time) -> Millis {
        self.end.as_ref().map_or(now, |end| end.at).since(self.started)
    }
}

/// One time that a task waited for someone, and what they said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// How many attempts the task had had.
    pub after: usize,
    pub question: Option<String>,
    pub text: Option<String>,
    pub waited_from: Time,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Plan,
    Added,
    Spawned {
        by: TaskIx,
        round: u32,
        delegated: bool,
    },
    Coordinator,
    Judge {
        round: u32,
        verifier: Option<TaskIx>,
    },
    Reconciliation {
        files: Vec<String>,
    },
}

/// Everything about a task that is fixed when it is added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub uuid: Uuid,
    pub mission: MissionIx,
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
}

/// Everything about a task that running its plan again can replace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub spec: Arc<TaskSpec>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<TaskIx>,
    /// The time it is expected to take.
    pub weight: Millis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub uuid: Uuid,
    pub mission: MissionIx,
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    pub spec: Arc<TaskSpec>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parents: Vec<TaskIx>,
    pub weight: Millis,
    pub state: State,
    /// When it entered its state, and by which event.
    pub since: Time,
    pub since_seq: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answers: Vec<Answer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub product: Option<Arc<Product>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub account: Account,
    #[serde(default, skip_serializing_if = "is_default")]
    pub wakes: u32,
    /// It blocked or ended, and its spawner has not been told.
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(rename = "unseen")]
    pub is_untold: bool,
}

impl Task {
    pub fn status(&self) -> Status {
        self.state.status()
    }

    pub fn title(&self) -> &str {
        let goal = self.spec.goal.as_deref().map(text::first_line).filter(|line| !line.is_empty());
        self.spec.title.as_deref().or(goal).unwrap_or(&self.id)
    }

    pub fn live(&self) -> Option<&LiveAttempt> {
        match &self.state {
            State::Running(live) => Some(live),
            _ => None,
        }
    }

    pub fn block(&self) -> Option<&Block> {
        match &self.state {
            State::Blocked(block) => Some(block),
            _ => None,
        }
    }

    pub fn is_reconciliation(&self) -> bool {
        matches!(self.origin, Origin::Reconciliation { .. })
    }

    /// Whether it failed or could not be launched.
    pub fn is_stuck(&self) -> bool {
        self.status() == Status::Failed || self.block_kind() == Some(BlockKind::Launch)
    }

    /// Nobody chose to cancel such a task, so it runs if the plan has it again.
    pub fn has_left_plan(&self) -> bool {
        self.cancel_reason() == Some(crate::board::progress::LEFT_PLAN)
    }

    pub fn cancel_reason(&self) -> Option<&str> {
        match &self.state {
            State::Cancelled { reason } => reason.as_deref(),
            _ => None,
        }
    }

    pub fn block_kind(&self) -> Option<BlockKind> {
        self.block().map(|block| block.kind)
    }

    pub fn spawner(&self) -> Option<TaskIx> {
        match self.origin {
            Origin::Spawned { by, .. } => Some(by),
            _ => None,
        }
    }

    pub fn round(&self) -> Option<u32> {
        match self.origin {
            Origin::Spawned { round, .. } | Origin::Judge { round, .. } => Some(round),
            _ => None,
        }
    }

    pub fn is_delegated(&self) -> bool {
        matches!(self.origin, Origin::Spawned { delegated: true, .. })
    }

    pub fn result(&self) -> Option<&str> {
        self.product.as_ref().map(|product| product.result.as_str())
    }

    /// The time that its attempts have run.
    pub fn worked(&self, now: Time) -> Millis {
        self.attempts.iter().fold(Millis::ZERO, |sum, attempt| sum + attempt.elapsed(now))
    }

    /// How many of its latest attempts `counts`. A person's word starts the count afresh, and
    /// an interruption or a rate limit, being nobody's fault, does not break it.
    pub fn streak(&self, counts: impl Fn(&Attempt) -> bool) -> u32 {
        let fresh = &self.attempts[self.answers.last().map_or(0, |answer| answer.after).min(self.attempts.len())..];
        let is_pause = |a: &Attempt| matches!(a.outcome(), None | Some(Outcome::Interrupted | Outcome::RateLimited));
        fresh.iter().rev().filter(|a| counts(a) || !is_pause(a)).take_while(|a| counts(a)).count() as u32
    }

    pub fn strikes(&self) -> u32 {
        self.streak(|attempt| attempt.outcome().is_some_and(Outcome::is_strike))
    }

    /// The gates that its last attempt passed. A task that a person resolved has passed none.
    pub fn passed_checks(&self) -> Vec<String> {
        let was_resolved =
            self.answers.last().is_some_and(|answer| answer.after == self.attempts.len() && answer.question.is_none());
        if self.product.is_none()
            || was_resolved
            || self.attempts.last().and_then(Attempt::outcome) != Some(Outcome::Done)
        {
            return Vec::new();
        }
        let artifacts = self.spec.artifacts.iter().map(|path| format!("{path} exists"));
        let schema = self.spec.schema.iter().map(|_| "the output matches its schema".to_owned());
        artifacts.chain(schema).chain(self.spec.verify.iter().map(|command| format!("`{command}` passed"))).collect()
    }

    /// Finished work that its latest ended attempt left unchecked.
    pub fn unchecked(&self) -> Option<&Claim> {
        self.attempts.iter().rev().find_map(|attempt| attempt.end.as_ref())?.unchecked.as_deref()
    }

    /// An answer to one question never stands for an empty answer to the next.
    pub fn latest_answer(&self) -> Option<&str> {
        let was_asked = |answer: &Answer| {
            answer.question.is_some()
                && self.attempts.iter().take(answer.after).next_back().and_then(Attempt::outcome)
                    == Some(Outcome::Blocked)
        };
        self.answers.iter().rfind(|answer| answer.text.is_some() || was_asked(answer))?.text.as_deref()
    }
}
