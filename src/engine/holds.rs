//! Keeping a task on the board without letting it start.

use super::Engine;
use super::command::Reply;
use crate::base::error::{Error, Result};
use crate::base::text::listed;
use crate::board::event::TaskEvent;
use crate::board::{State, TaskIx};

impl Engine {
    pub(super) fn hold(&mut self, names: &[String]) -> Result<Reply> {
        let tasks = self.find_all(names)?;
        tasks.iter().try_for_each(|&ix| self.check_can_hold(ix))?;
        for &ix in &tasks {
            self.set_held(ix, true);
        }
        Ok(Reply::saying(format!("holding {}", self.ids(&tasks))))
    }

    pub(super) fn check_can_hold(&self, ix: TaskIx) -> Result<()> {
        let task = &self.board[ix];
        if task.can_be_held() {
            return Ok(());
        }
        if !task.does_the_work() || task.is_delegated() || task.state == State::Awaiting {
            return Err(Error::refused(format!("{} is part of work that is under way, and cannot be held", task.id))
                .hint("pause its mission instead"));
        }
        Err(self.wrong_status(ix, "only a task that waits to start can be held"))
    }

    pub(super) fn release(&mut self, names: &[String], with_parents: bool) -> Result<Reply> {
        let named = self.find_all(names)?;
        let board = &self.board;
        let upstream = board.upstream(&named).into_iter().filter(|&ix| board[ix].is_held());
        let (tasks, still_held): (Vec<TaskIx>, Vec<TaskIx>) =
            upstream.partition(|ix| with_parents || named.contains(ix));
        let warning = (!still_held.is_empty()).then(|| {
            format!("it waits for {}, still on hold; --with-parents releases that too", self.ids(&still_held))
        });
        for &ix in &tasks {
            self.set_held(ix, false);
        }
        let message = if tasks.is_empty() {
            format!("no hold is on {}", self.ids(&named))
        } else {
            format!("released {}", self.ids(&tasks))
        };
        Ok(Reply { warnings: Vec::from_iter(warning), ..Reply::saying(message) })
    }

    pub(super) fn set_held(&mut self, ix: TaskIx, is_held: bool) {
        if self.board[ix].is_held() != is_held {
            if !self.board[ix].is_todo() {
                self.task_event(ix, TaskEvent::Waiting);
            }
            self.task_event(ix, if is_held { TaskEvent::Held } else { TaskEvent::Released });
            self.enqueue(ix);
        }
    }

    pub(super) fn ids(&self, tasks: &[TaskIx]) -> String {
        listed(tasks.iter().map(|&ix| &self.board[ix].id), 5)
    }
}
