//! Answering an `ask` before the work has reached it.

use super::Engine;
use super::command::Reply;
use crate::base::error::{Error, Result};
use crate::board::Status;
use crate::board::TaskIx;
use crate::board::acceptance::Acceptance;
use crate::board::block::EarlyAnswer;
use crate::board::event::TaskEvent;
use crate::output::product::Product;

impl Engine {
    pub(super) fn is_ask_ahead(&self, ix: TaskIx) -> bool {
        self.board[ix].spec.is_ask() && matches!(self.board[ix].status(), Status::Todo | Status::Ready)
    }

    pub(super) fn answer_ahead(&mut self, ix: TaskIx, answer: Option<String>) -> Result<Reply> {
        let name = self.board.name(ix);
        let refusal = |cause: &str| Error::refused(format!("{name} is {}, and {cause}", self.board[ix].status()));
        let question = self.board.known_question(ix).ok_or_else(|| {
            refusal("its question quotes a result that is not there yet").hint("answer it once it is asked")
        })?;
        let answer = answer.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
            refusal("only a blocked task can be unblocked with no answer")
                .hint("give --context TEXT to answer it ahead")
        })?;
        self.task_event(ix, TaskEvent::AnsweredAhead(EarlyAnswer { question, answer }));
        Ok(Reply::saying(format!("answered {} ahead; the work will not stop there", self.board[ix].id)))
    }

    /// Finishes `ix`, which is due to ask `question`, if that very question has been answered. Returns whether it did.
    pub(super) fn use_early_answer(&mut self, ix: TaskIx, question: &str) -> bool {
        let Some(early) = self.board[ix].early_answer.clone().filter(|early| early.question == question) else {
            return false;
        };
        self.task_event(ix, TaskEvent::Answered(Some(early.answer.clone())));
        self.produce(ix, Product::of_text(&early.answer));
        self.finish(ix, Acceptance::Answered);
        true
    }
}
