//! Missions: steering them, their rounds, and their ends.

pub mod amend;
pub mod evidence;
pub mod rounds;
pub mod steer;

use super::stopping::cancel_each;
use super::transaction::Transaction;
use crate::board::event::MissionEvent;
use crate::board::mission::{End, MissionStatus};
use crate::board::task::CancelCause;
use crate::board::{MissionIx, State, Status, TaskIx};

pub fn end_if_finished(tx: &mut Transaction, ix: MissionIx) {
    let board = &tx.board;
    if board[ix].end.is_some() {
        return;
    }
    let (status, reason) = match tx.board.coordinator(ix).map(|coordinator| &board[coordinator]) {
        Some(coordinator) => match &coordinator.state {
            State::Done { .. } => (MissionStatus::Done, coordinator.result().map(str::to_owned)),
            State::Cancelled { .. } => (MissionStatus::Cancelled, Some("its coordinator was cancelled".to_owned())),
            _ => return,
        },
        None if board.unfinished(ix) > 0 || board.size(ix) == 0 || board.has_open_assumption(ix) => return,
        None if board.count(ix, Status::Done) == 0 => (MissionStatus::Cancelled, None),
        None => (MissionStatus::Done, None),
    };
    end_mission(tx, ix, status, reason);
}

/// Ends the mission and stops its work. Returns the tasks whose processes have yet to end.
pub fn end_mission(tx: &mut Transaction, ix: MissionIx, status: MissionStatus, reason: Option<String>) -> Vec<TaskIx> {
    // Under a coordinator a failure is part of the record; in a cancelled plan it is open work.
    let keeps_failures = tx.board[ix].spec.coordination.is_some();
    let is_open = |task: &TaskIx| !(keeps_failures && tx.board[*task].status() == Status::Failed);
    let open: Vec<TaskIx> = tx.board.open_members(ix).filter(is_open).collect();
    let stopping = cancel_each(tx, &open, CancelCause::WithMission(status));
    if tx.board[ix].end.is_none() {
        tx.mission_event(ix, MissionEvent::Ended(End { status, reason }));
    }
    stopping
}

pub fn dismiss_examiners(tx: &mut Transaction, mission: MissionIx) {
    let board = &tx.board;
    let open: Vec<TaskIx> = board.open_members(mission).filter(|&ix| board[ix].is_examiner()).collect();
    cancel_each(tx, &open, CancelCause::Superseded);
}
