//! An attempt that waits for other tasks lends them its slot and its locks, so that it cannot starve them.

use crate::base::error::{Error, Result};
use crate::board::event::TaskEvent;
use crate::board::graph::path_to;
use crate::board::{Board, TaskIx};
use crate::engine::Refusal;
use crate::engine::transaction::Transaction;

pub fn lend(tx: &mut Transaction, lender: TaskIx, tasks: &[TaskIx]) -> Result<(), Refusal> {
    let board = &tx.board;
    for &ix in tasks {
        board.task_at(ix)?;
    }
    if let Some(cycle) = cycle_through(board, lender, None, tasks) {
        return Err(Error::refused(format!(
            "that would never end: {0} would wait for work that waits for {0} ({cycle})",
            board[lender].id
        ))
        .hint("wait only for tasks that can finish first, such as those that it spawned")
        .into());
    }
    for &ix in tasks {
        if !tx.board[ix].status().is_finished() {
            tx.task_event(lender, TaskEvent::Lent(ix));
        }
    }
    Ok(())
}

pub fn reclaim(tx: &mut Transaction, lender: TaskIx, child: TaskIx, seen: bool) {
    if tx.board[lender].live().is_some_and(|live| live.lends_to.contains(&child)) {
        tx.task_event(lender, TaskEvent::Reclaimed(child));
        if seen && tx.board[child].is_untold {
            tx.task_event(child, TaskEvent::Seen);
        }
        tx.instruct(lender);
    }
}

/// Whether waiting for `tasks` could mean waiting for `target`.
pub fn leads_to(board: &Board, tasks: &[TaskIx], target: TaskIx) -> bool {
    chain_of_waits(board, tasks, target).is_some()
}

/// The cycle that `waiter` would close by waiting for `tasks`, as `a -> b -> a`. If it would wait for them through a
/// task that is yet to be added, `newcomer` names that.
pub fn cycle_through(board: &Board, waiter: TaskIx, newcomer: Option<&str>, tasks: &[TaskIx]) -> Option<String> {
    let name = |ix: TaskIx| match board[ix].mission == board[waiter].mission {
        true => board[ix].id.clone(),
        false => board.full_name(ix),
    };
    let mut names = vec![name(waiter)];
    names.extend(newcomer.map(str::to_owned));
    names.extend(chain_of_waits(board, tasks, waiter)?.into_iter().map(name));
    Some(names.join(" -> "))
}

fn chain_of_waits(board: &Board, tasks: &[TaskIx], target: TaskIx) -> Option<Vec<TaskIx>> {
    path_to(tasks, target, |ix| {
        let lent_to = board[ix].live().into_iter().flat_map(|live| &live.lends_to);
        board[ix].parents.iter().chain(lent_to).copied().chain(board.handed_out(ix))
    })
}
