//! Waking a spawner, unless that leads nowhere.

use crate::board::event::TaskEvent;
use crate::board::task::{Block, Origin, Outcome, Stall};
use crate::board::{Board, TaskIx};
use crate::engine::transaction::Transaction;

const IDLE_WAKES_BEFORE_ASKING: u32 = 3;

pub fn idle_stall(board: &Board, ix: TaskIx) -> Option<Stall> {
    let task = &board[ix];
    let idle = task.streak(|attempt| {
        attempt.outcome() == Some(Outcome::Yielded) && !attempt.acted && !task.was_told_during(attempt)
    });
    (task.origin == Origin::Coordinator && idle >= IDLE_WAKES_BEFORE_ASKING)
        .then_some(Stall::IdleCoordinator { wakes: idle })
}

pub fn wake(tx: &mut Transaction, ix: TaskIx) {
    match idle_stall(&tx.board, ix) {
        Some(stall) => tx.block(ix, Block::Stalled(stall)),
        None => {
            tx.task_event(ix, TaskEvent::Woken);
            tx.enqueue(ix);
        }
    }
}
