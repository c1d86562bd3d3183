//! Which agent a task is with, where that is not the one that its definition names.

use super::{AnswerKind, Attempt, Task};
use crate::board::Actor;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub escalation: Option<Escalation>,
    /// It stands in while the task's own agent cannot work.
    pub fallback: Option<String>,
}

/// The agent that the task went to once its attempts were used up. It has as many of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escalation {
    pub agent: String,
    /// How many attempts the task had had.
    pub after: usize,
}

impl Task {
    /// The agent of its live attempt, or else of its next.
    pub fn agent(&self) -> Option<&str> {
        self.fallback().or(self.own_agent())
    }

    /// The same, if no fallback stood in.
    pub fn own_agent(&self) -> Option<&str> {
        self.escalation().map(|escalation| escalation.agent.as_str()).or(self.spec.agent())
    }

    /// Who does the work, in a word.
    pub fn worker(&self) -> &str {
        self.agent().unwrap_or(self.spec.worker())
    }

    pub fn fallback(&self) -> Option<&str> {
        self.handover.as_ref()?.fallback.as_deref()
    }

    pub fn escalation(&self) -> Option<&Escalation> {
        self.handover.as_ref()?.escalation.as_ref()
    }

    /// Whether a fallback has it, and has yet to start on it.
    pub fn awaits_fallback(&self) -> bool {
        self.fallback().is_some_and(|agent| self.attempts.last().and_then(|last| last.agent.as_deref()) != Some(agent))
    }

    /// Whether a person has retried it since its last attempt.
    pub fn is_urged(&self) -> bool {
        self.answers.last().is_some_and(|answer| {
            (answer.kind, answer.by, answer.after) == (AnswerKind::Retried, Actor::Person, self.attempts.len())
        })
    }

    pub fn attempts_since_answer(&self) -> &[Attempt] {
        &self.attempts[self.answers.last().map_or(0, |answer| answer.after).min(self.attempts.len())..]
    }
}
