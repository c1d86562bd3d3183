//! Holding a task still while a person goes on with its agent's conversation.

use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::board::task::{Block, BlockKind, Interruption, Stop};
use crate::board::{State, TaskIx};
use crate::engine::refusals::{check_open, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TakeOver {
    pub task: String,
}

impl CommandRule for TakeOver {
    const GIVEN_BY: Giver = Giver::Person("take over a conversation");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let name = &self.task;
        let ix = tx.find(name)?;
        let task = &tx.board[ix];
        check_open(&tx.board, task.mission)?;
        if task.session().is_none() {
            return Err(Error::refused(format!("{name} has no conversation to go on with"))
                .hint(format!("wait for its agent to begin, or use `dagboard shell {}`", shell_word(name)))
                .into());
        }
        let mut reply = Reply::saying(format!("{} is yours, and does not start again by itself", task.id));
        match &task.state {
            State::Running(live) if matches!(live.stop, Some(Stop::Cancel(_))) => {
                return Err(Error::refused(format!("{name} is being cancelled")).hint("retry it afterwards").into());
            }
            State::Running(_) if task.is_being_stopped_for(&Interruption::Redone) => {
                return Err(Error::refused(format!("{name} is being stopped for a redo"))
                    .hint("take it over once it runs again")
                    .into());
            }
            State::Running(_) => {
                tx.stop(ix, Stop::Interrupt(Interruption::TakenOver));
                reply.stopping.push(ix);
            }
            State::Blocked(block) if **block == Block::TakenOver => {}
            State::Blocked(block) if block.kind() == BlockKind::NewRubric => {
                return Err(wrong_status(&tx.board, ix, "waits for your word on a rubric").into());
            }
            State::Blocked(_) | State::Failed(_) | State::Ready { .. } if tx.board.parents_done(ix) => {
                tx.discard_product(ix);
                tx.block(ix, Block::TakenOver);
            }
            _ => {
                return Err(wrong_status(&tx.board, ix, "only a task whose work is under way can be taken over").into());
            }
        }
        Ok(reply)
    }
}

/// Runs the gates on what the person left. A message that is still unheard needs the agent first.
pub fn check_taken_over(tx: &mut Transaction, ix: TaskIx) -> Reply {
    tx.task_event(ix, TaskEvent::Answered(None));
    let is_left_to_check = !tx.board[ix].has_unheard();
    if is_left_to_check {
        tx.task_event(ix, TaskEvent::Rechecking);
    }
    tx.enqueue(ix);
    let id = &tx.board[ix].id;
    Reply::saying(if is_left_to_check {
        format!("running the gates of {id}")
    } else {
        format!("{id} goes on first, as a message waits for it")
    })
}
