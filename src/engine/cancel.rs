//! Stopping work: for good with a cancel, or for now with an interruption.

use super::Engine;
use super::command::Reply;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::text::{counted, listed};
use crate::board::attempt::Stop;
use crate::board::causes::{CancelCause, Interruption};
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::{State, Status, TaskIx};
use uuid::Uuid;

impl Engine {
    pub(super) fn cancel(&mut self, names: &[String], cascade: bool, reason: Option<String>) -> Result<Reply> {
        limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
        let named = self.find_all(names)?;
        for &ix in &named {
            self.check_owned(ix, "cancel")?;
            let has_merge_to_withdraw = self.caller().is_none() && self.board[ix].merge().can_be_withdrawn();
            if self.board[ix].is_done() && !has_merge_to_withdraw {
                return Err(self.wrong_status(ix, "a done task cannot be cancelled"));
            }
        }
        let (withdrawn, named): (Vec<TaskIx>, Vec<TaskIx>) = named.into_iter().partition(|&ix| self.withdraw_merge(ix));
        let withdrawal =
            format!("took {} out of the merge queue", listed(withdrawn.iter().map(|&ix| &self.board[ix].id), 20));
        let withdrawn: Vec<Uuid> = withdrawn.into_iter().map(|ix| self.board[ix].uuid).collect();
        if named.is_empty() {
            return Ok(Reply { withdrawn, ..Reply::saying(withdrawal) });
        }
        let board = &self.board;
        let follows = |ix: TaskIx| {
            let children = (cascade && !board[ix].is_done()).then(|| board.children(ix)).into_iter().flatten();
            board.spawned(ix).iter().chain(children).copied().filter(|&next| self.check_owned(next, "cancel").is_ok())
        };
        let mut cancelled = reach(named.iter().copied(), follows);
        cancelled.extend(&named);
        let cancelled: Vec<TaskIx> = cancelled.into_iter().filter(|&ix| !board[ix].status().is_finished()).collect();

        let goes_with_spawner = |ix: &TaskIx| {
            named.binary_search(ix).is_err()
                && board[*ix].spawner().is_some_and(|by| cancelled.binary_search(&by).is_ok())
        };
        let (spawned, mut chosen): (Vec<TaskIx>, Vec<TaskIx>) = cancelled.iter().copied().partition(goes_with_spawner);
        // In this order, the same cancels given one by one have the same effect, as a replay needs.
        chosen.sort_by_key(|&ix| std::cmp::Reverse(board.spawners(ix).count()));
        let mut stopping = self.cancel_each(&chosen, CancelCause::Asked { by: self.actor, note: reason });
        stopping.extend(self.cancel_each(&spawned, CancelCause::WithSpawner));
        self.instruct_caller();
        let ids = |tasks: &[TaskIx], most| listed(tasks.iter().map(|&ix| &self.board[ix].id), most);
        let left = self.board.dependents(&cancelled);
        let message = match (cancelled.is_empty(), left.is_empty()) {
            (true, _) => format!("{} was already cancelled", ids(&named, 5)),
            (false, true) => format!("cancelled {}", ids(&cancelled, 20)),
            (false, false) => format!(
                "cancelled {}; {} left waiting: {}",
                ids(&cancelled, 20),
                counted(left.len(), "task"),
                ids(&left, 20)
            ),
        };
        let message = if withdrawn.is_empty() { message } else { format!("{message}; {withdrawal}") };
        Ok(Reply { stopping, withdrawn, ..Reply::saying(message) })
    }

    /// Cancels the unfinished ones of `tasks`, and returns those whose processes have yet to end.
    pub(super) fn cancel_each(&mut self, tasks: &[TaskIx], cause: CancelCause) -> Vec<TaskIx> {
        for &ix in tasks {
            match &self.board[ix].state {
                State::Done { .. } | State::Cancelled { .. } => {}
                State::Running(live) if matches!(live.stop, Some(Stop::Cancel(_))) => {}
                State::Running(_) => self.stop(ix, Stop::Cancel(cause.clone())),
                _ => self.task_event(ix, TaskEvent::Cancelled(cause.clone())),
            }
        }
        tasks.iter().copied().filter(|&ix| self.board[ix].live().is_some()).collect()
    }

    pub(super) fn interrupt_all(&mut self) -> Reply {
        self.interrupt_merges();
        let stopping = self.interrupt_where(Interruption::HostStopped, |_, _| true);
        Reply { message: format!("interrupted {}", counted(stopping.len(), "attempt")), stopping, ..Reply::default() }
    }

    /// Interrupts the running tasks that `chosen` picks, and returns them.
    pub(super) fn interrupt_where(
        &mut self,
        cause: Interruption,
        chosen: impl Fn(TaskIx, &crate::board::Task) -> bool,
    ) -> Vec<TaskIx> {
        let running = self.board.with_status(Status::Running).iter().copied();
        let picked: Vec<TaskIx> = running.filter(|&ix| chosen(ix, &self.board[ix])).collect();
        for &ix in &picked {
            if self.board[ix].live().is_some_and(|live| live.stop.is_none()) {
                self.stop(ix, Stop::Interrupt(cause.clone()));
            }
        }
        picked
    }

    pub(super) fn stop(&mut self, ix: TaskIx, stop: Stop) {
        self.task_event(ix, TaskEvent::Stopping(stop));
        self.instruct(ix);
    }
}
