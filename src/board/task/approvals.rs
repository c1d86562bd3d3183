//! What a person has approved of a task, and what they have yet to.

use super::Task;
use super::block::{Answer, AnswerKind, Block};
use super::breach::{Breach, Doubt};

impl Task {
    /// The blocks that a person has approved since the task was last retried.
    pub fn approved_blocks(&self) -> impl Iterator<Item = &Block> {
        let is_retry = |answer: &Answer| matches!(answer.kind, AnswerKind::Retried | AnswerKind::Reopened);
        let since_retry = self.answers.iter().rev().take_while(move |answer| !is_retry(answer));
        since_retry.filter(|answer| answer.kind == AnswerKind::Approved).filter_map(|answer| answer.block.as_ref())
    }

    /// Its changes outside its boundaries that have been neither put back nor approved.
    pub fn strays(&self) -> Vec<String> {
        let mut strays = self.last_end().map(|end| end.strays.clone()).unwrap_or_default();
        strays.retain(|path| self.approved_since_last_end().flat_map(Breach::paths).all(|approved| approved != path));
        strays
    }

    /// Those that still hold of its work, and that have not been approved.
    pub fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = self.last_end().map(|end| end.doubts.clone()).unwrap_or_default();
        doubts.retain(|doubt| self.approved_since_last_end().all(|approved| !approved.doubts.contains(doubt)));
        doubts
    }

    fn approved_since_last_end(&self) -> impl Iterator<Item = &Breach> {
        self.answers.iter().filter_map(|answer| {
            let is_since_last_end = self.attempts.iter().skip(answer.after).all(|attempt| attempt.end.is_none());
            match (answer.kind, &answer.block) {
                (AnswerKind::Approved, Some(Block::Breach(breach))) if is_since_last_end => Some(breach),
                _ => None,
            }
        })
    }
}
