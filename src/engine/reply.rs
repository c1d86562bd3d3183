//! Who gives a command, and what they are told.

use crate::base::error::{Error, Result};
use crate::board::shelf::Refusal;
use crate::board::{AttemptId, Board, MissionIx, TaskIx};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Caller {
    #[default]
    Person,
    Attempt(AttemptName),
}

impl Caller {
    /// The mission in which its bare ids are looked for first.
    pub fn home(&self, board: &Board) -> Option<MissionIx> {
        match self {
            Caller::Attempt(attempt) => board.find(&attempt.task, None).ok().map(|ix| board[ix].mission),
            Caller::Person => None,
        }
    }
}

/// An attempt, as its keeper or its environment names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptName {
    pub task: String,
    pub number: usize,
}

impl AttemptName {
    /// For a process that is not the person's, and that no running attempt is known to have started.
    pub const NONE: AttemptName = AttemptName { task: String::new(), number: 0 };

    pub fn of(board: &Board, attempt: AttemptId) -> AttemptName {
        match board.live_attempt(attempt.task) == Some(attempt) {
            true => AttemptName { task: board.full_name(attempt.task), number: board[attempt.task].attempts.len() },
            false => AttemptName::NONE,
        }
    }

    /// Its task, if the attempt is still that task's live one.
    pub fn live_on(&self, board: &Board) -> Result<TaskIx, Refusal> {
        if *self == AttemptName::NONE {
            let error =
                Error::refused("the board started this process, and not for a running attempt, so it can only look");
            return Err(error.hint("leave that to a person").into());
        }
        let ix = board.find(&self.task, None)?;
        if board[ix].live().is_some() && board[ix].attempts.len() == self.number {
            return Ok(ix);
        }
        Err(Error::refused(format!(
            "attempt {} of {} is over, so it can no longer act on the board",
            self.number, board[ix].id
        ))
        .hint("stop this process")
        .into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub message: String,
    pub warnings: Vec<String>,
    /// The mission that was submitted.
    pub mission: Option<MissionIx>,
    /// The task that was added, with its id.
    pub added: Option<(TaskIx, String)>,
    /// Tasks whose processes are being ended.
    pub stopping: Vec<TaskIx>,
    /// Tasks whose merges it took out of the queue, which ends their checks.
    pub withdrawn: Vec<Uuid>,
    /// Whether the command made work ready to start.
    pub has_ready_work: bool,
    /// Whether it added a task with a worktree, which will lack what is uncommitted in the checkout.
    pub adds_worktree: bool,
    /// The tasks that the plan changed when their work was done or under way.
    pub outdated: Vec<TaskIx>,
}

impl Reply {
    pub fn saying(message: impl Into<String>) -> Reply {
        Reply { message: message.into(), ..Reply::default() }
    }
}

pub fn outside_attempt() -> Error {
    Error::bad_input("this works only inside an attempt")
        .hint("a task's worker runs it, with DAGBOARD_TASK and DAGBOARD_ATTEMPT set by the board")
}

/// The answer to a request, kept so that a client that asks again is not obeyed twice.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub request: Uuid,
    pub reply: Reply,
}
