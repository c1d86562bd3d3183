//! `unblock --assume`: a person's provisional answer, which they confirm or correct later.

use super::asks::{answer_ahead, go_on_with, is_ask_ahead};
use super::current_block;
use crate::base::error::Error;
use crate::base::limits;
use crate::base::text::shell_word;
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::board::steering::Asked;
use crate::board::task::{Block, Guess};
use crate::engine::reply::Reply;
use crate::engine::steering::requests::answer_request;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assume {
    pub task: String,
    pub answer: String,
    /// As in [`Unblock`](super::unblock::Unblock).
    pub question: Option<u64>,
}

impl CommandRule for Assume {
    const GIVEN_BY: Giver = Giver::Person("give a provisional answer");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let Assume { task: ref name, answer, question: seen } = self;
        let ix = tx.find(name)?;
        limits::check_text("the answer", &answer)?;
        if answer.trim().is_empty() {
            return Err(Error::bad_input("the answer is empty").hint("give the likely one with --context").into());
        }
        if seen.is_none() && is_ask_ahead(&tx.board, ix) {
            return Ok(answer_ahead(tx, ix, Some(answer), true)?);
        }
        let task = &tx.board[ix];
        let refusal = |cause: &str| {
            Error::refused(format!("no answer can be assumed for {name}: {cause}"))
                .hint(format!("use `dagboard unblock {}` without --assume", shell_word(name)))
        };
        let question = match (task.request().map(|open| &open.request.asked), task.block()) {
            (Some(Asked::Question(question)), _) | (_, Some(Block::Question(question))) => question.text.clone(),
            (_, Some(Block::Ask(question))) => question.clone(),
            _ => return Err(refusal("it has no question that waits").into()),
        };
        if !task.can_assume() || !tx.board.can_be_taken_back(ix) {
            return Err(refusal("what it then does could not be taken back").into());
        }
        let guess = Guess { question, answer: answer.clone(), options: task.options().to_vec() };
        if task.request().is_some() {
            answer_request(tx, ix, Some(answer), seen)?;
            tx.task_event(ix, TaskEvent::Assumed(guess.into()));
        } else if current_block(&tx.board, ix, seen, "answered").map(|_| task.spec.is_ask())? {
            go_on_with(tx, ix, guess);
        } else {
            tx.task_event(ix, TaskEvent::Assumed(guess.into()));
            tx.task_event(ix, TaskEvent::Answered(Some(answer)));
            tx.enqueue(ix);
        }
        Ok(Reply::saying(format!("{} goes on under that assumption, which stays in the inbox", tx.board[ix].id)))
    }
}
