//! Answering the requests that change nothing.

use crate::base::error::Result;
use crate::base::units::Time;
use crate::board::setup::Scope;
use crate::board::shelf::Refusal;
use crate::board::{Board, TaskIx};
use crate::engine::attempts::keepers::KeeperControl;
use crate::engine::command::{Caller, Command, SubmitMode};
use crate::present::view::{OwnView, TaskView};
use crate::present::why::Explainer;
use crate::protocol::host::{BoardState, Request, Response};

/// What a request needs to know of git, before it is seen to.
pub enum GitNeed {
    /// A person asks how things stand, which git may know better. It does without if git is slow.
    News,
    /// The hand edits in these worktrees.
    Edits(Vec<TaskIx>),
}

pub fn git_need(board: &Board, request: &Request) -> Option<GitNeed> {
    // Whether failed work is dropped depends on whether a person has edited it.
    let failed = |wanted: &dyn Fn(TaskIx) -> bool| {
        let tasks = board.worktree_tasks().iter().copied().filter(|&ix| board[ix].has_failed_work() && wanted(ix));
        Some(Vec::from_iter(tasks)).filter(|tasks| !tasks.is_empty()).map(GitNeed::Edits)
    };
    match request {
        Request::State | Request::Task { caller: Caller::Person, .. } => Some(GitNeed::News),
        Request::Collect(tasks) => {
            let is_at_rest = |ix: &TaskIx| board.worktree_tasks().contains(ix) && board[*ix].is_done();
            Some(GitNeed::Edits(tasks.iter().copied().filter(is_at_rest).collect()))
        }
        Request::Command(order) => match &order.command {
            Command::Resolve(resolve) => failed(&|ix| board.find(&resolve.task, None).is_ok_and(|found| found == ix)),
            Command::Submit(submit)
                if let SubmitMode::Backlog(reading) = &submit.mode
                    && reading.is_sync =>
            {
                failed(&|ix| reading.mission.as_ref() == Some(&board.mission_of(ix).name))
            }
            _ => None,
        },
        _ => None,
    }
}

/// When the request stops waiting, if it ever does.
pub fn deadline(request: &Request, asked: Time) -> Option<Time> {
    match request {
        Request::AwaitTask { seconds, .. } => Some(asked + crate::base::units::Millis::secs((*seconds).min(3600))),
        _ => None,
    }
}

/// The answer, or `None` if the request is to wait longer. It has waited since `asked`.
pub fn answer(board: &Board, request: &Request, asked: Time, now: Time) -> Result<Option<Response>, Refusal> {
    let view = |ix| Response::Task(Box::new(TaskView::new(board, ix, &mut Explainer::default(), now)));
    let known = |ix: TaskIx| board.task_at(ix).map(|_| ix);
    let is_stopping = |ix: &TaskIx| board.get(*ix).and_then(|task| task.live()).is_some_and(|live| live.stop.is_some());
    Ok(match request {
        Request::State | Request::Recorded | Request::Watch(_) => {
            Some(Response::State(Box::new(BoardState::of(board))))
        }
        Request::Collect(_) => Some(Response::Done),
        Request::Task { name, caller } => Some(view(board.find(name, caller.home(board))?)),
        Request::Own(attempt) => Some(Response::Own(Box::new(OwnView::new(board, attempt.live_on(board)?, now)))),
        Request::Control(ix) => Some(Response::Control(KeeperControl::of(board, known(*ix)?))),
        Request::AwaitStopped(tasks) => (!tasks.iter().any(is_stopping)).then_some(Response::Done),
        Request::AwaitTask { task, .. } => {
            let can_start = board.setup.scope.covers(board[known(*task)?].mission);
            let is_moving = |ix: &TaskIx| board.is_moving(*ix) && (can_start || board[*ix].live().is_some());
            // A stand-in for a host must not keep a real one out by waiting.
            let waits = board.setup.scope != Scope::Nothing
                && board.upstream(&[*task]).iter().any(is_moving)
                && deadline(request, asked).is_some_and(|end| now < end);
            (!waits).then(|| view(*task))
        }
        Request::Command(_) | Request::Stop { .. } => None,
    })
}
