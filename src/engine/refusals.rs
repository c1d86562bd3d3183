//! The refusals that several commands share.

use crate::base::error::{Error, Result};
use crate::base::text::{listed, shell_word};
use crate::board::{Board, MissionIx, Status, TaskIx};

pub fn ids(board: &Board, tasks: &[TaskIx]) -> String {
    listed(tasks.iter().map(|&ix| &board[ix].id), 5)
}

/// A plain mission can always take more work; one with a coordinator ends for good.
pub fn check_open(board: &Board, ix: MissionIx) -> Result<()> {
    match (&board[ix].end, &board[ix].spec.coordination) {
        (Some(end), Some(_)) => {
            let name = &board[ix].name;
            Err(Error::refused(format!("mission {name} has ended: {}", end.status.name())).hint(
                match board.can_send_back(ix) {
                    true => {
                        format!("send its work back with `dagboard mission revise {} --context TEXT`", shell_word(name))
                    }
                    false => "start a new one with `--fresh` or `dagboard mission start`".to_owned(),
                },
            ))
        }
        _ => Ok(()),
    }
}

pub fn wrong_status(board: &Board, ix: TaskIx, rule: &str) -> Error {
    let name = board.name(ix);
    let word = shell_word(&name);
    let status = board[ix].status();
    Error::refused(format!("{name} is {status}, and {rule}")).hint(match status {
        Status::Blocked => format!("answer it with `dagboard unblock {word} --context TEXT`"),
        Status::Failed | Status::Cancelled => format!("run it again with `dagboard retry {word}`"),
        Status::Done => format!("reopen it with `dagboard retry {word} --context TEXT`"),
        Status::Running => format!("let it finish, or stop it with `dagboard cancel {word}`"),
        Status::Todo | Status::Ready => format!("`dagboard show {word}` says what it waits for"),
    })
}
