//! What a blocked task waits for, and the answers that it was given.

use super::breach::Breach;
use super::causes::Fault;
use crate::base::units::Time;
use crate::board::Actor;
use crate::board::logins::Bar;
use crate::board::steering::Permission;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    /// A worker lacks something. The answer goes to its next attempt.
    Question(Question),
    /// An `ask` task's question. The answer is its result.
    Ask(String),
    /// The board cannot get further by itself. Any answer makes it try again.
    Stalled(Stall),
    /// No worker could be started, for this cause.
    Launch(String),
    /// The same, where the cause is that the sandbox cannot be had. All such tasks are one need, and one answer frees them.
    NoSandbox(String),
    /// Its agent cannot work until a person acts. All tasks with the same cause are one need too.
    Barred(Bar),
    /// The work has passed its gates, and awaits a person's approval.
    Review,
    NeedsWork(Findings),
    Breach(Breach),
    /// It was put off in the tracker that it came from, for this reason.
    Deferred(String),
    /// A judge would change the rubric of this coordinator's mission.
    NewRubric(RubricProposal),
    /// Its agent stopped for want of this. Approval grants it, and an answer says how to do without.
    Denied(Permission),
    /// A person has its conversation. Approval runs its gates, and an answer lets it go on.
    TakenOver,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RubricProposal {
    pub text: String,
    pub reasons: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// Answers that one key picks.
    pub options: Vec<String>,
    /// What is lacking, if the worker asked with an envelope.
    pub objections: Vec<String>,
    /// The agent on the roster that the envelope's `NEXT_OWNER` names.
    pub next_owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stall {
    RateLimited {
        times: u32,
    },
    /// A judge's attempts failed this many times in a row, the last with `fault`.
    JudgeFailed {
        times: u32,
        fault: Fault,
    },
    /// A coordinator was woken this many times in a row, and changed nothing.
    IdleCoordinator {
        wakes: u32,
    },
    /// The judge with this id was cancelled or resolved, and left no verdict.
    NoVerdict {
        judge: String,
    },
    /// The judge ruled that only a person can decide.
    JudgeAsks {
        reasons: String,
    },
    /// The model or a hook would not go on, with these words.
    Refused(String),
    /// Its agent made no report, even when reminded, and its work does not stand for one.
    Unreported {
        last_words: String,
    },
}

/// A review that asks for changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// As the reviewer wrote it.
    pub review: String,
    pub objections: Vec<String>,
    /// What the review's own gates found, if they failed.
    pub failed_gates: Option<String>,
}

/// A block without its data. A stall is answered as a question is, so it counts as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Question,
    Ask,
    Launch,
    Review,
    NeedsWork,
    Breach,
    Deferred,
    NewRubric,
    TakenOver,
}

impl BlockKind {
    /// Whether there is finished work for `approve` to accept.
    pub fn is_approvable(self) -> bool {
        matches!(self, Self::Review | Self::NeedsWork | Self::Breach)
    }
}

impl Block {
    pub fn kind(&self) -> BlockKind {
        match self {
            Block::TakenOver => BlockKind::TakenOver,
            Block::Question(_) | Block::Stalled(_) | Block::Denied(_) => BlockKind::Question,
            Block::Ask(_) => BlockKind::Ask,
            Block::Launch(_) | Block::NoSandbox(_) | Block::Barred(_) => BlockKind::Launch,
            Block::Review => BlockKind::Review,
            Block::NeedsWork(_) => BlockKind::NeedsWork,
            Block::Breach(_) => BlockKind::Breach,
            Block::Deferred(_) => BlockKind::Deferred,
            Block::NewRubric(_) => BlockKind::NewRubric,
        }
    }

    /// Whether one answer would lift both.
    pub fn has_cause_of(&self, other: &Block) -> bool {
        match (self, other) {
            (Block::NoSandbox(_), Block::NoSandbox(_)) => true,
            (Block::Barred(own), Block::Barred(other)) => own.has_cause_of(other),
            _ => false,
        }
    }

    pub fn can_be_shared(&self) -> bool {
        self.has_cause_of(self)
    }

    pub fn options(&self) -> &[String] {
        match self {
            Block::Question(question) => &question.options,
            _ => &[],
        }
    }
}

/// One time that someone moved a task on, and what they said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// How many attempts the task had had.
    pub after: usize,
    pub kind: AnswerKind,
    pub by: Actor,
    /// What the task was blocked on, if it was.
    pub block: Option<Block>,
    pub text: Option<String>,
    pub waited_from: Time,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AnswerKind {
    Unblocked,
    Retried,
    /// Retried after it was done, or after someone chose to cancel it.
    Reopened,
    Approved,
    Resolved,
}

/// The answer to an `ask` that the work has yet to reach. It holds only if the question is still this one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlyAnswer {
    pub question: String,
    pub answer: String,
    /// The person has yet to confirm it.
    #[serde(default)]
    pub is_assumed: bool,
}
