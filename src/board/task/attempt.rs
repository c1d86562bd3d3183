//! One attempt at a task: while it lives, and how it ended.

use super::acceptance::Checks;
use super::block::{Block, BlockKind};
use super::breach::Doubt;
use super::causes::{CancelCause, Fault, Interruption};
use super::quiet::Quiet;
use crate::base::is_default;
use crate::base::units::{Millis, Skew, Time};
use crate::board::TaskIx;
use crate::board::mission::{Budget, Usage};
use crate::board::steering::Conversation;
use crate::output::product::{Claim, Report};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub kind: AttemptKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Box<str>>,
    pub started: Time,
    /// The events that started and ended it. A clock can jump, so only these tell what came first.
    pub started_seq: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_seq: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub end: Option<Arc<AttemptEnd>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// The spawned tasks that its worker was told of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub news: Vec<TaskIx>,
    /// Whether it spawned, answered or cancelled anything.
    #[serde(default, skip_serializing_if = "is_default")]
    pub acted: bool,
    /// How far the clock jumped while it ran, which is no part of its time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: Skew,
    /// For how long its requests waited for a person, less one that is still open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked_for: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AttemptKind {
    /// It runs the worker, and then the gates.
    Work,
    /// It runs only the gates, on work that an earlier attempt finished.
    Checks,
}

/// What is known only while an attempt lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveAttempt {
    pub serial: u64,
    pub report: Option<Report>,
    /// The sequence number of the report. The gates see whatever was done before it.
    pub reported_seq: Option<u64>,
    /// Why the last report that it tried was refused.
    pub refusal: Option<String>,
    pub stop: Option<Stop>,
    pub progress: Option<String>,
    pub activity: Activity,
    /// The part of its usage that was read from an agent's stream.
    pub metered: Usage,
    /// The tokens and the cost that its keeper holds it to.
    #[serde(default)]
    pub allowance: Budget,
    /// The tasks that it waits for, and lends its slot and locks to.
    pub lends_to: Vec<TaskIx>,
    pub conversation: Conversation,
    pub quiet: Option<Quiet>,
    /// When the board last heard of it.
    pub active_at: Time,
    /// For how long it had waited by then, as opposed to worked.
    pub waited: Millis,
}

impl LiveAttempt {
    /// Whether it waits for a decision, for other tasks or for a node.
    pub fn is_waiting(&self) -> bool {
        self.conversation.open.is_some()
            || !self.lends_to.is_empty()
            || matches!(self.activity, Activity::Queued { .. })
    }

    pub fn waited_until(&self, now: Time) -> Millis {
        self.waited + if self.is_waiting() { now.since(self.active_at) } else { Millis::ZERO }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    Cancel(CancelCause),
    Interrupt(Interruption),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptEnd {
    pub at: Time,
    pub result: AttemptResult,
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: Option<Session>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub checks: Arc<Checks>,
    /// The paths outside the task's boundaries that this attempt or an earlier one changed, and none put back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strays: Vec<String>,
    /// Those that no person had approved by then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubts: Vec<Doubt>,
    /// Where an agent that stopped short had got to, for another that may take over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handover_note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AttemptResult {
    Done,
    Yielded,
    Blocked(Block),
    Failed(Fault),
    RateLimited,
    /// A rate limit that named when it ends.
    UsageLimited,
    /// Its agent could not get an answer from the model, as these words of its program say.
    Outage(String),
    Interrupted {
        cause: Interruption,
        /// Set if the worker had finished, so that the next attempt need only run the gates.
        unchecked: Option<Arc<Claim>>,
    },
    Cancelled(CancelCause),
}

impl AttemptResult {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Done => Outcome::Done,
            Self::Yielded => Outcome::Yielded,
            Self::Blocked(_) => Outcome::Blocked,
            Self::Failed(Fault::Crashed(_)) => Outcome::Crashed,
            Self::Failed(Fault::TimedOut(_)) => Outcome::TimedOut,
            Self::Failed(
                Fault::GateFailed(_) | Fault::MissingEnvelope(_) | Fault::UnreadableVerdict | Fault::ReportRefused(_),
            ) => Outcome::Rejected,
            Self::Failed(Fault::GaveUp(_)) => Outcome::Failed,
            Self::RateLimited | Self::UsageLimited | Self::Outage(_) => Outcome::RateLimited,
            Self::Interrupted { .. } => Outcome::Interrupted,
            Self::Cancelled(_) => Outcome::Cancelled,
        }
    }

    /// Whether its work came before its gates, or before a person for review.
    pub fn has_met_gates(&self) -> bool {
        matches!(self.outcome(), Outcome::Done | Outcome::Rejected)
            || matches!(self, Self::Blocked(block) if block.kind().is_approvable())
    }

    pub fn failed_to_start(&self) -> bool {
        matches!(self, Self::Blocked(block) if block.kind() == BlockKind::Launch)
    }

    /// Whether a worker ran to an end of its own choosing, and so has dealt with what its brief told it.
    pub fn took_its_turn(&self) -> bool {
        match self {
            Self::Done | Self::Yielded => true,
            Self::Blocked(_) => !self.failed_to_start(),
            Self::Interrupted { unchecked, .. } => unchecked.is_some(),
            Self::Failed(_) | Self::RateLimited | Self::UsageLimited | Self::Outage(_) | Self::Cancelled(_) => false,
        }
    }
}

impl Attempt {
    pub fn result(&self) -> Option<&AttemptResult> {
        self.end.as_ref().map(|end| &end.result)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.result().map(AttemptResult::outcome)
    }

    /// When it would have started, had the clock always been as it was at its end, or is now.
    pub fn counted_from(&self) -> Time {
        self.started + self.skipped
    }

    pub fn elapsed(&self, now: Time) -> Millis {
        self.end.as_ref().map_or(now, |end| end.at).since(self.counted_from())
    }

    pub fn worked(&self, now: Time) -> Millis {
        Millis(self.elapsed(now).0.saturating_sub(self.asked_for.0))
    }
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
    /// A command of the `setup` for a new worktree is running.
    SettingUp {
        command: String,
    },
    /// The main process is gone, and its descendants may still make the artifacts.
    HandOff,
    Verifying {
        command: String,
    },
}

/// An attempt's result without its data, as scripts see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Done,
    Blocked,
    Crashed,
    TimedOut,
    Rejected,
    Failed,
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
        matches!(self, Self::Crashed | Self::TimedOut | Self::Rejected | Self::Failed)
    }
}

/// An agent's own conversation, which a later attempt can resume.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub agent: String,
    pub id: String,
    /// The program's running totals, which it reports again on resuming.
    pub totals: Usage,
}

/// What one attempt that did the work to the end took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub time: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
}
