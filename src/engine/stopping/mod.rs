//! Stopping work: for good with a cancel, or for now with an interruption.

pub mod cancel;
pub mod interrupt;

use super::transaction::Transaction;
use crate::board::event::TaskEvent;
use crate::board::task::{CancelCause, Interruption, Stop};
use crate::board::{State, Status, TaskIx};

/// Cancels the unfinished ones of `tasks`, and returns those whose processes have yet to end.
pub fn cancel_each(tx: &mut Transaction, tasks: &[TaskIx], cause: CancelCause) -> Vec<TaskIx> {
    for &ix in tasks {
        match &tx.board[ix].state {
            State::Done { .. } | State::Cancelled { .. } => {}
            State::Running(live) if matches!(live.stop, Some(Stop::Cancel(_))) => {}
            State::Running(_) => tx.stop(ix, Stop::Cancel(cause.clone())),
            _ => tx.task_event(ix, TaskEvent::Cancelled(cause.clone())),
        }
    }
    tasks.iter().copied().filter(|&ix| tx.board[ix].live().is_some()).collect()
}

/// Interrupts the running tasks that `chosen` picks, and returns them.
pub fn interrupt_where(
    tx: &mut Transaction,
    cause: Interruption,
    chosen: impl Fn(TaskIx, &crate::board::Task) -> bool,
) -> Vec<TaskIx> {
    let running = tx.board.with_status(Status::Running).iter().copied();
    let picked: Vec<TaskIx> = running.filter(|&ix| chosen(ix, &tx.board[ix])).collect();
    for &ix in &picked {
        if tx.board[ix].live().is_some_and(|live| live.stop.is_none()) {
            tx.stop(ix, Stop::Interrupt(cause.clone()));
        }
    }
    picked
}
