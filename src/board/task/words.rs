//! How a block, a fault and an interruption name themselves.

use super::block::{Block, Findings, Question, RubricProposal, Stall};
use super::breach::{Breach, Doubt};
use super::causes::{Fault, Interruption};
use crate::base::text::listed;
use crate::board::logins::{Bar, BarKind};
use std::fmt::{self, Display, Formatter};
use std::mem::discriminant;

/// The whole question.
impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Block::Question(Question { text, .. })
            | Block::Ask(text)
            | Block::Launch(text)
            | Block::NoSandbox(text)
            | Block::Deferred(text) => f.write_str(text),
            Block::Barred(bar) => write!(f, "{bar}\n\nTo mend that, {}.", bar.cure()),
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

/// The cause, and then the program's words.
impl Display for Bar {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.cause(), self.words)
    }
}

impl Bar {
    pub fn cause(&self) -> String {
        let login = &self.login;
        match &self.kind {
            BarKind::NoCredit => format!("{login} has no credit"),
            BarKind::SpendingCap => format!("{login} has reached its spending cap"),
            BarKind::BadLogin { .. } => format!("{login} is not logged in, or its key is refused"),
            BarKind::UnknownModel { model: Some(model) } => format!("{login} has no model `{model}`"),
            BarKind::UnknownModel { model: None } => format!("{login} cannot use its default model"),
        }
    }

    pub fn cure(&self) -> &str {
        match &self.kind {
            BarKind::NoCredit => "add credit to the account",
            BarKind::SpendingCap => "raise the cap with the provider",
            BarKind::BadLogin { cure } => cure,
            BarKind::UnknownModel { .. } => "correct the agent's `model` in the settings",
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
            Stall::Refused(words) => write!(f, "The agent's turn was refused: {words}"),
            Stall::Unreported { last_words } if last_words.is_empty() => {
                f.write_str("The agent said nothing, and made no report when it was reminded.")
            }
            Stall::Unreported { last_words } => {
                write!(f, "The agent changed nothing and made no report. It said: {last_words}")
            }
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
        let mut parts = Vec::from_iter((!parts.is_empty()).then(|| format!("changed {}", parts.join(", and "))));
        parts.extend((!self.doubts.is_empty()).then(|| Doubt::summary(&self.doubts)));
        f.write_str(&parts.join("; "))?;
        match self.shared_with.as_deref() {
            None => Ok(()),
            Some([]) => f.write_str(" (in the shared folder, so the change may also be yours)"),
            Some(others) => {
                write!(f, " (in the shared folder, so the change may also be yours or that of {})", listed(others, 5))
            }
        }
    }
}

impl Doubt {
    /// `added .env, id_rsa, which may hold secrets; changed test.sh, which a check executes`
    pub fn summary(doubts: &[Doubt]) -> String {
        let of_kind = |doubts: &[Doubt]| {
            let (before, _, after) = doubts[0].words();
            format!("{before} {}, {after}", listed(doubts.iter().map(|doubt| doubt.words().1), 20))
        };
        doubts.chunk_by(Doubt::is_like).map(of_kind).collect::<Vec<_>>().join("; ")
    }

    pub fn is_like(&self, other: &Doubt) -> bool {
        discriminant(self) == discriminant(other)
    }

    fn words(&self) -> (&'static str, &str, &'static str) {
        match self {
            Doubt::ChangedCheck(path) => ("changed", path, "which a check executes"),
            Doubt::ChangedSettings(path) => ("changed", path, "the board's settings"),
            Doubt::NewSecret(path) => ("added", path, "which may hold secrets"),
            Doubt::HugeFile(path) => ("added", path, "of over 50 MB"),
            Doubt::DependencyFolder(path) => ("added", path, "which an installer or a build fills"),
            Doubt::KilledJob(command) => {
                ("left", command, "which the board had to kill (`wait` for it in the command, or set `linger`)")
            }
        }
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
            Interruption::ShareSpent => "it has used its share of the budget",
            Interruption::Described(cause) => cause,
        })
    }
}
