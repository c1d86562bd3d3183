//! Stopping work: for good with a cancel, or for now with an interruption.

use super::Engine;
use super::command::Reply;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::text::{counted, listed};
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::task::Stop;
use crate::board::{State, Status, TaskIx};

// The reasons given for tasks that nobody picked out to be cancelled. Stored boards hold these words.
pub const SPAWNER_CANCELLED: &str = "its spawner was cancelled";
pub const MISSION_CANCELLED: &str = "its mission was cancelled";
pub const SENT_BACK: &str = "the plan was sent back";

impl Engine {
    pub(super) fn cancel(&mut self, names: &[String], cascade: bool, reason: Option<String>) -> Result<Reply> {
        limits::check_text("the reason", reason.as_deref().unwrap_or(""))?;
        let named = self.find_all(names)?;
        for &ix in &named {
            self.check_owned(ix, "cancel")?;
            if self.board[ix].state == State::Done {
                return Err(self.wrong_status(ix, "a done task cannot be cancelled"));
            }
        }
        let board = &self.board;
        let follows = |ix: TaskIx| {
            let children = board.children(ix).iter().filter(move |_| cascade && board[ix].state != State::Done);
            board.spawned(ix).iter().chain(children).copied().filter(|&next| self.check_owned(next, "cancel").is_ok())
        };
        let mut doomed = reach(named.iter().copied(), follows);
        doomed.extend(&named);
        let doomed: Vec<TaskIx> = doomed.into_iter().filter(|&ix| !board[ix].status().is_finished()).collect();

        let goes_with_spawner = |ix: &TaskIx| {
            named.binary_search(ix).is_err() && board[*ix].spawner().is_some_and(|by| doomed.binary_search(&by).is_ok())
        };
        let (spawned, mut chosen): (Vec<TaskIx>, Vec<TaskIx>) = doomed.iter().copied().partition(goes_with_spawner);
        // In this order, the same cancels given one by one have the same effect, as a replay needs.
        chosen.sort_by_key(|&ix| std::cmp::Reverse(board.spawners(ix).count()));
        let mut stopping = self.cancel_each(&chosen, reason);
        stopping.extend(self.cancel_each(&spawned, Some(SPAWNER_CANCELLED.to_owned())));
        self.instruct_caller();
        let ids = |tasks: &[TaskIx], most| listed(tasks.iter().map(|&ix| &self.board[ix].id), most);
        let left = self.board.dependents(&doomed);
        let message = match (doomed.is_empty(), left.is_empty()) {
            (true, _) => format!("{} was already cancelled", ids(&named, 5)),
            (false, true) => format!("cancelled {}", ids(&doomed, 20)),
            (false, false) => format!(
                "cancelled {}; {} left waiting: {}",
                ids(&doomed, 20),
                counted(left.len(), "task"),
                ids(&left, 20)
            ),
        };
        Ok(Reply { stopping, ..Reply::saying(message) })
    }

    /// Cancels the unfinished ones of `tasks`, and returns those whose processes have yet to end.
    pub(super) fn cancel_each(&mut self, tasks: &[TaskIx], reason: Option<String>) -> Vec<TaskIx> {
        for &ix in tasks {
            match &self.board[ix].state {
                State::Done | State::Cancelled { .. } => {}
                State::Running(live) if matches!(live.stop, Some(Stop::Cancel { .. })) => {}
                State::Running(_) => self.stop(ix, Stop::Cancel { reason: reason.clone() }),
                _ => self.task_event(ix, TaskEvent::Cancelled(reason.clone())),
            }
        }
        tasks.iter().copied().filter(|&ix| self.board[ix].live().is_some()).collect()
    }

    pub(super) fn interrupt_all(&mut self) -> Reply {
        let stopping = self.interrupt_where("the host was stopped", |_, _| true);
        Reply { message: format!("interrupted {}", counted(stopping.len(), "attempt")), stopping, ..Reply::default() }
    }

    /// Interrupts the running tasks that `chosen` picks, and returns them.
    pub(super) fn interrupt_where(
        &mut self,
        reason: &str,
        chosen: impl Fn(TaskIx, &crate::board::Task) -> bool,
    ) -> Vec<TaskIx> {
        let running = self.board.with_status(Status::Running).iter().copied();
        let picked: Vec<TaskIx> = running.filter(|&ix| chosen(ix, &self.board[ix])).collect();
        for &ix in &picked {
            if self.board[ix].live().is_some_and(|live| live.stop.is_none()) {
                self.stop(ix, Stop::Interrupt { reason: reason.to_owned() });
            }
        }
        picked
    }

    fn stop(&mut self, ix: TaskIx, stop: Stop) {
        self.task_event(ix, TaskEvent::Stopping(stop));
        self.instruct(ix);
    }
}
