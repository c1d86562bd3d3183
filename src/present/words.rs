//! The board's typed state as sentences.

use crate::base::text::{self, counted, gist, listed};
use crate::board::Task;
use crate::board::attempt::{Attempt, AttemptResult};
use crate::board::block::{Answer, Block, Breach, Findings, Question, RubricProposal, Stall};
use crate::board::causes::{CancelCause, Fault, Interruption};
use crate::board::mission::MissionStatus;
use crate::board::slots::Crowding;
use crate::output::product::Product;
use std::fmt::{self, Display, Formatter};

const POINT_LENGTH: usize = 200;

/// The whole question.
impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Block::Question(Question { text, .. }) | Block::Ask(text) | Block::Launch(text) | Block::Deferred(text) => {
                f.write_str(text)
            }
            Block::Stalled(stall) => stall.fmt(f),
            Block::Review => f.write_str("Review the result: approve it, or send it back with feedback."),
            Block::NeedsWork(findings) => match findings.gate_failure() {
                Some(failure) => write!(f, "{}\n\n{failure}", findings.review),
                None => f.write_str(&findings.review),
            },
            Block::Breach(breach) => breach.fmt(f),
            Block::Denied(permission) => write!(
                f,
                "The agent stopped, as it was denied permission to {permission}\n\nApprove to grant that, or say how to do without. `tools` in the agent's settings allows more for good."
            ),
            Block::TakenOver => {
                f.write_str("You have taken it over. Let its agent go on, or run its gates on the work as it stands.")
            }
            Block::NewRubric(RubricProposal { text, reasons }) => {
                write!(f, "The judge proposes a new rubric: {text}\n\nIts verdict by the present one: {reasons}")
            }
        }
    }
}

impl Block {
    /// What it is about in one line, without an envelope's other fields.
    pub fn point(&self) -> String {
        match self {
            Block::Question(Question { objections, .. }) | Block::NeedsWork(Findings { objections, .. })
                if !objections.is_empty() =>
            {
                gist(&objections.join("; "), POINT_LENGTH)
            }
            Block::Denied(permission) => format!("was denied permission to {}", permission.act.gist()),
            _ => gist(&self.to_string(), POINT_LENGTH),
        }
    }
}

impl Findings {
    pub fn gate_failure(&self) -> Option<String> {
        self.failed_gates.as_ref().map(|errors| format!("The review's own checks failed too: {errors}"))
    }
}

impl Display for Stall {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Stall::RateLimited { times } => write!(f, "It was rate limited {times} times in a row. Try again?"),
            Stall::JudgeFailed { times, fault } => {
                write!(f, "The judge gave no readable verdict {times} times in a row ({fault}). Try again?")
            }
            Stall::IdleCoordinator { wakes } => write!(
                f,
                "The coordinator was woken {wakes} times in a row and changed nothing. What should it do next?"
            ),
            Stall::NoVerdict { judge } => write!(f, "{judge} ended without a verdict. How should the mission go on?"),
            Stall::JudgeAsks { reasons } => write!(f, "The judge needs a person: {reasons}"),
        }
    }
}

impl Display for Breach {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if !self.outside_edits.is_empty() {
            parts.push(format!("{}, outside its edits ({})", listed(&self.outside_edits, 20), self.edits.join(", ")));
        }
        if !self.out_of_scope.is_empty() {
            parts.push(format!("{}, which is out of scope", listed(&self.out_of_scope, 20)));
        }
        write!(f, "changed {}", parts.join(", and "))
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Crashed(error) | Fault::TimedOut(error) | Fault::GateFailed(error) | Fault::GaveUp(error) => {
                f.write_str(error)
            }
            Fault::MissingEnvelope(kind) => write!(
                f,
                "the result is not the expected envelope: it needs a line `{}`, with one of them",
                kind.status_line()
            ),
            Fault::ReportRefused(cause) => write!(f, "its report was refused, and it made no other: {cause}"),
            Fault::UnreadableVerdict => {
                f.write_str("the answer is not JSON with one `result` of satisfied, needs_revision, blocked or failed")
            }
        }
    }
}

impl Display for Interruption {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Interruption::HostStopped => "the host was stopped",
            Interruption::CtrlC => "interrupted by Ctrl-C",
            Interruption::TaskBudgetSpent => "its budget is spent",
            Interruption::MissionBudgetSpent => "the mission's budget is spent",
            Interruption::HandOffStopped => "its background processes were stopped",
            Interruption::GatesNotRun => "it ended before its gates were run",
            Interruption::ToHear => "it starts again with a message",
            Interruption::UnheardMessage => "it finished before it heard a message",
            Interruption::TakenOver => "a person took it over",
            Interruption::Redone => "it is to be redone",
            Interruption::Described(cause) => cause,
        })
    }
}

impl CancelCause {
    /// `None` if whoever cancelled the task gave no reason.
    pub fn reason(&self) -> Option<String> {
        let reason = match self {
            CancelCause::Asked { note, .. } => return note.clone(),
            CancelCause::WithSpawner => "its spawner was cancelled",
            CancelCause::WithMission(MissionStatus::Cancelled) => "its mission was cancelled",
            CancelCause::WithMission(status) => return Some(format!("the mission ended: {}", status.name())),
            CancelCause::SpawnerRedone => "its spawner was redone",
            CancelCause::LeftPlan => "it left the plan",
            CancelCause::PlanRevised => "the plan was sent back",
            CancelCause::Superseded => "the round went on",
            CancelCause::BeforeImport => "cancelled before it was imported",
        };
        Some(reason.to_owned())
    }
}

impl AttemptResult {
    /// The question if it blocked, else what went wrong.
    pub fn detail(&self) -> Option<String> {
        match self {
            AttemptResult::Done | AttemptResult::Yielded | AttemptResult::RateLimited => None,
            AttemptResult::UsageLimited => Some("its usage limit was reached".to_owned()),
            AttemptResult::Blocked(block) => Some(block.to_string()),
            AttemptResult::Failed(fault) => Some(fault.to_string()),
            AttemptResult::Interrupted { cause, .. } => Some(cause.to_string()),
            AttemptResult::Cancelled(cause) => cause.reason(),
        }
    }
}

impl Attempt {
    pub fn detail(&self) -> Option<String> {
        self.result()?.detail()
    }
}

impl Answer {
    pub fn question(&self) -> Option<String> {
        self.block.as_ref().map(Block::to_string)
    }
}

impl Task {
    /// A line for each gate that its present result has passed.
    pub fn check_lines(&self) -> Vec<String> {
        let Some(checks) = self.passed_checks() else { return Vec::new() };
        let artifacts = checks.artifacts.iter().map(|path| format!("{path} exists"));
        let schema = checks.has_schema.then(|| "the output matches its schema".to_owned());
        artifacts.chain(schema).chain(checks.verify.iter().map(|command| format!("`{command}` passed"))).collect()
    }
}

impl Product {
    /// What someone about to review it should know first.
    pub fn gist(&self) -> String {
        match (self.items("CONCERNS"), &self.changed[..]) {
            ([], []) => text::gist(&self.result, 200),
            ([], changed) => format!("changed {}", text::listed(changed, 4)),
            (concerns, _) => format!("concerns: {}", concerns.join("; ")),
        }
    }
}

impl Display for Crowding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Crowding::Agent { name, most } => {
                write!(f, "waits for a slot: agent {name} runs {} at a time", counted(*most, "task"))
            }
            Crowding::Launcher { name, most } => {
                write!(f, "waits for a slot: launcher {name} runs {} at a time", counted(*most, "task"))
            }
            Crowding::Redo => f.write_str("waits for the work that is taken back to stop"),
            Crowding::Slots(size) => write!(f, "waits for a slot ({size} of {size} in use)"),
        }
    }
}
