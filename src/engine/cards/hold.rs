//! Keeping a task on the board without letting it start.

use crate::base::error::{Error, Result};
use crate::board::event::TaskEvent;
use crate::board::shelf::Refusal;
use crate::board::{Board, State, TaskIx};
use crate::engine::refusals::{ids, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub tasks: Vec<String>,
}

impl CommandRule for Hold {
    const GIVEN_BY: Giver = Giver::Person("hold or release a task");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let names = &self.tasks;
        let tasks = tx.find_all(names)?;
        tasks.iter().try_for_each(|&ix| check_can_hold(&tx.board, ix))?;
        for &ix in &tasks {
            set_held(tx, ix, true);
        }
        Ok(Reply::saying(format!("holding {}", ids(&tx.board, &tasks))))
    }
}

pub fn check_can_hold(board: &Board, ix: TaskIx) -> Result<()> {
    let task = &board[ix];
    if task.can_be_held() {
        return Ok(());
    }
    if !task.does_the_work() || task.is_delegated() || task.state == State::Awaiting {
        return Err(Error::refused(format!("{} is part of work that is under way, and cannot be held", task.id))
            .hint("pause its mission instead"));
    }
    Err(wrong_status(board, ix, "only a task that waits to start can be held"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub tasks: Vec<String>,
    pub with_parents: bool,
}

impl CommandRule for Release {
    const GIVEN_BY: Giver = Giver::Person("hold or release a task");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let (names, with_parents) = (&self.tasks, self.with_parents);
        let named = tx.find_all(names)?;
        let board = &tx.board;
        let upstream = board.upstream(&named).into_iter().filter(|&ix| board[ix].is_held());
        let (tasks, still_held): (Vec<TaskIx>, Vec<TaskIx>) =
            upstream.partition(|ix| with_parents || named.contains(ix));
        let warning = (!still_held.is_empty()).then(|| {
            format!("it waits for {}, still on hold; --with-parents releases that too", ids(&tx.board, &still_held))
        });
        for &ix in &tasks {
            set_held(tx, ix, false);
        }
        let message = if tasks.is_empty() {
            format!("no hold is on {}", ids(&tx.board, &named))
        } else {
            format!("released {}", ids(&tx.board, &tasks))
        };
        Ok(Reply { warnings: Vec::from_iter(warning), ..Reply::saying(message) })
    }
}

pub fn set_held(tx: &mut Transaction, ix: TaskIx, is_held: bool) {
    if tx.board[ix].is_held() != is_held {
        if !tx.board[ix].is_todo() {
            tx.task_event(ix, TaskEvent::Waiting);
        }
        tx.task_event(ix, if is_held { TaskEvent::Held } else { TaskEvent::Released });
        tx.enqueue(ix);
    }
}
