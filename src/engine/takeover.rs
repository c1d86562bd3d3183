//! Holding a task still while a person goes on with its agent's conversation.

use super::Engine;
use super::command::Reply;
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::attempt::Stop;
use crate::board::block::{Block, BlockKind};
use crate::board::causes::Interruption;
use crate::board::event::TaskEvent;
use crate::board::{State, TaskIx};

impl Engine {
    pub(super) fn take_over(&mut self, name: &str) -> Result<Reply> {
        let ix = self.find(name)?;
        let task = &self.board[ix];
        self.check_open(task.mission)?;
        if task.session().is_none() {
            return Err(Error::refused(format!("{name} has no conversation to go on with"))
                .hint(format!("wait for its agent to begin, or use `dagboard shell {}`", shell_word(name))));
        }
        let mut reply = Reply::saying(format!("{} is yours, and does not start again by itself", task.id));
        match &task.state {
            State::Running(live) if matches!(live.stop, Some(Stop::Cancel(_))) => {
                return Err(Error::refused(format!("{name} is being cancelled")).hint("retry it afterwards"));
            }
            State::Running(_) if task.is_being_stopped_for(&Interruption::Redone) => {
                return Err(Error::refused(format!("{name} is being stopped for a redo"))
                    .hint("take it over once it runs again"));
            }
            State::Running(_) => {
                self.stop(ix, Stop::Interrupt(Interruption::TakenOver));
                reply.stopping.push(ix);
            }
            State::Blocked(block) if **block == Block::TakenOver => {}
            State::Blocked(block) if block.kind() == BlockKind::NewRubric => {
                return Err(self.wrong_status(ix, "waits for your word on a rubric"));
            }
            State::Blocked(_) | State::Failed(_) | State::Ready { .. } if self.board.parents_done(ix) => {
                self.discard_product(ix);
                self.block(ix, Block::TakenOver);
            }
            _ => return Err(self.wrong_status(ix, "only a task whose work is under way can be taken over")),
        }
        Ok(reply)
    }

    /// Runs the gates on what the person left. A message that is still unheard needs the agent first.
    pub(super) fn check_taken_over(&mut self, ix: TaskIx) -> Reply {
        self.task_event(ix, TaskEvent::Answered(None));
        let is_left_to_check = !self.board[ix].has_unheard();
        if is_left_to_check {
            self.task_event(ix, TaskEvent::Rechecking);
        }
        self.enqueue(ix);
        let id = &self.board[ix].id;
        Reply::saying(if is_left_to_check {
            format!("running the gates of {id}")
        } else {
            format!("{id} goes on first, as a message waits for it")
        })
    }
}
