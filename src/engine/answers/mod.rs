//! What a person does to a task that waits for them.

pub mod approve;
pub mod asks;
pub mod assume;
pub mod resolve;
pub mod unblock;

use super::refusals::wrong_status;
use crate::base::error::{Error, Result};
use crate::base::text::gist;
use crate::board::task::BlockKind;
use crate::board::{Board, TaskIx};

pub fn current_block(board: &Board, ix: TaskIx, question: Option<u64>, done_to_it: &str) -> Result<BlockKind> {
    let task = &board[ix];
    let answered = task.latest_answer().map(|answer| format!(" (it was already answered: \"{}\")", gist(answer, 80)));
    match task.block_kind() {
        Some(_) if question.is_some_and(|seen| seen != task.since_seq) => {
            Err(Error::refused(format!("{} now asks something else{}", task.id, answered.unwrap_or_default()))
                .hint("read the new question"))
        }
        Some(kind) => Ok(kind),
        None => {
            let mut error = wrong_status(board, ix, &format!("only a blocked task can be {done_to_it}"));
            error.message.push_str(&answered.unwrap_or_default());
            Err(error)
        }
    }
}
