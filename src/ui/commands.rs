//! Building and sending commands, for the actions and the overlays alike.

use super::component::Request;
use crate::board::{Board, MissionIx, TaskIx};
use crate::engine::command::{Command, MissionAction, Steer};

pub fn steer(board: &Board, ix: MissionIx, action: MissionAction) -> Command {
    Steer { name: board[ix].name.clone(), action }.into()
}

pub fn names(board: &Board, tasks: &[TaskIx]) -> Vec<String> {
    tasks.iter().map(|&ix| board.full_name(ix)).collect()
}

/// For commands that deal with the target. They use up the marks.
pub fn send_and_move_on(commands: impl IntoIterator<Item = Command>) -> Vec<Request> {
    commands.into_iter().map(Request::Send).chain([Request::MoveOn, Request::ClearMarks]).collect()
}
