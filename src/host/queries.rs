//! Answering the requests that change nothing.

use crate::base::error::{Error, Result};
use crate::base::units::Time;
use crate::board::bundle::Bundles;
use crate::board::setup::Scope;
use crate::board::{Board, TaskIx};

use crate::engine::keepers::KeeperControl;
use crate::present::view::{OwnView, TaskView};
use crate::present::why::Explainer;
use crate::protocol::host::{BoardState, Request, Response};

/// The answer, or `None` if the request is to wait longer. It has waited since `asked`.
pub fn answer(board: &Board, request: &Request, asked: Time, now: Time) -> Option<Response> {
    try_answer(board, request, asked, now).unwrap_or_else(|error| Some(Response::Failed(error)))
}

pub fn shelved_reach(board: &Board, request: &Request) -> Bundles {
    match request {
        Request::Task { name, caller } => board.shelved_named(name, caller.home(board)),
        Request::Own(attempt) => board.shelved_named(&attempt.task, None),
        Request::Control(task) | Request::AwaitTask { task, .. } => board.shelved_among([*task]),
        Request::State | Request::Watch(_) | Request::AwaitStopped(_) | Request::Command(_) | Request::Stop { .. } => {
            Vec::new()
        }
    }
}

/// When the request stops waiting, if it ever does.
pub fn deadline(request: &Request, asked: Time) -> Option<Time> {
    match request {
        Request::AwaitTask { seconds, .. } => Some(asked + crate::base::units::Millis::secs((*seconds).min(3600))),
        _ => None,
    }
}

fn try_answer(board: &Board, request: &Request, asked: Time, now: Time) -> Result<Option<Response>> {
    let view = |ix| Response::Task(Box::new(TaskView::new(board, ix, &mut Explainer::default(), now)));
    let known = |ix: TaskIx| board.get(ix).map(|_| ix).ok_or_else(|| Error::refused("no such task"));
    let is_stopping = |ix: &TaskIx| board.get(*ix).and_then(|task| task.live()).is_some_and(|live| live.stop.is_some());
    Ok(match request {
        Request::State | Request::Watch(_) => Some(Response::State(Box::new(BoardState::of(board)))),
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
