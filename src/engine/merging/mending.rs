//! Handing done work back to its agent, to mend what keeps it from being merged.

use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::event::TaskEvent;
use crate::board::merging::words::fix_instructions;
use crate::board::merging::{MergeProblem, MergeRequest, MergeState, Route};
use crate::board::task::Block;
use crate::board::{Board, State, TaskIx};
use crate::engine::refusals::check_open;
use crate::engine::transaction::Transaction;
use std::sync::Arc;

pub(super) fn check_can_hand_back(board: &Board, ix: TaskIx) -> Result<()> {
    let (task, name) = (&board[ix], board.name(ix));
    let by_hand = |cause: String| {
        let place = task.checkout.as_ref().and_then(|checkout| checkout.path.as_deref()).unwrap_or("its worktree");
        let (word, request) = (shell_word(&name), task.merge().request());
        let (target, verb) = match request.map(|request| (request.target.as_str(), request.route)) {
            Some((target, Route::Local)) => (target.to_owned(), "merge"),
            other => (format!("{}/{}", task.remote().unwrap_or("origin"), other.unwrap_or_default().0), "pr"),
        };
        Error::refused(cause).hint(format!(
            "mend it in {place} (`dagboard shell {word}`): run `git merge {}` there and put it right, then `dagboard {verb} {word}`",
            shell_word(&target)
        ))
    };
    if task.spec.agent().is_none() {
        return Err(by_hand(format!("{name} has no agent to hand it to")));
    }
    check_open(board, task.mission).map_err(|error| by_hand(error.message))?;
    let is_under_way = |&other: &TaskIx| {
        matches!(board[other].state, State::Running(_) | State::Awaiting)
            || board[other].block() == Some(&Block::TakenOver)
    };
    match board.dependents(&[ix]).into_iter().find(is_under_way) {
        Some(later) => Err(Error::refused(format!("{} is building on the work of {name}", board[later].id))
            .hint("let it finish, and merge that")),
        None => Ok(()),
    }
}

pub(super) fn hand_back(tx: &mut Transaction, ix: TaskIx, request: Arc<MergeRequest>, problem: Arc<MergeProblem>) {
    let context = fix_instructions(&request, &problem);
    tx.task_event(ix, TaskEvent::Merge(MergeState::Fixing(request, problem)));
    tx.reopen(tx.board[ix].mission);
    tx.run_again(ix, Some(context));
    for later in tx.board.dependents(&[ix]) {
        if !tx.board.parents_done(later) {
            tx.restart_later(later);
        }
    }
}
