//! What the board knows of tasks' work in git, and when that joins the merge queue.

pub mod queue;

use super::Lookup;
use super::transaction::Transaction;
use crate::board::TaskIx;
use crate::board::event::TaskEvent;
use crate::board::merging::{Checkout, MergeFinding, MergeProblem, MergeRequest, MergeState, Observation};
use crate::board::plans::MergeWhen;
use crate::board::task::Acceptance;
use std::sync::Arc;

/// `ix` has just become done.
pub fn queue_if_due(tx: &mut Transaction, ix: TaskIx) {
    let task = &tx.board[ix];
    let is_auto = task.spec.merge == MergeWhen::Auto && tx.board.has_work_to_merge(ix);
    let next = match (task.merge(), &task.checkout) {
        // Its work has passed no gate, so only a person's own command may land it.
        (MergeState::Fixing(..), _) if task.acceptance() == Some(&Acceptance::Resolved) => MergeState::Unmerged,
        _ if task.acceptance() == Some(&Acceptance::Resolved) => return,
        (MergeState::Fixing(request, _), _) => MergeState::Queued(request.clone()),
        (_, Some(checkout)) if is_auto => {
            let request = MergeRequest::plain(checkout.target_or_head());
            let request = Arc::new(MergeRequest { batch: tx.board.seq() + 1, ..request });
            match request.branch() {
                Some(_) => MergeState::Queued(request),
                None => MergeState::Stopped(request, MergeProblem::Detached.into()),
            }
        }
        _ => return,
    };
    tx.task_event(ix, TaskEvent::Merge(next));
}

/// Returns whether it did.
pub fn withdraw_merge(tx: &mut Transaction, ix: TaskIx) -> bool {
    let can = tx.board.get(ix).is_some_and(|task| task.merge().can_be_withdrawn());
    if can {
        tx.task_event(ix, TaskEvent::Merge(MergeState::Unmerged));
    }
    can
}

/// Puts the merge that is being checked back in the queue, which ends its checks.
pub fn interrupt_merges(tx: &mut Transaction) {
    for ix in tx.board.merge_queue().collect::<Vec<_>>() {
        if let MergeState::Checking(request) = tx.board[ix].merge() {
            tx.task_event(ix, TaskEvent::Merge(MergeState::Queued(request.clone())));
        }
    }
}

pub fn note_checkout(tx: &mut Transaction, ix: TaskIx, checkout: Checkout) {
    if tx.board[ix].checkout.as_deref() != Some(&checkout) {
        tx.task_event(ix, TaskEvent::Checkout(checkout.into()));
    }
}

pub fn observe(tx: &mut Transaction, observations: &[Observation]) -> Lookup<()> {
    tx.board.has_tasks(observations.iter().map(|seen| seen.ix))?;
    for Observation { ix, task, checkout, finding } in observations.iter().cloned() {
        if tx.board.get(ix) != Some(&*task) {
            continue;
        }
        note_checkout(tx, ix, checkout);
        match finding {
            Some(MergeFinding::Merged(landed)) => tx.task_event(ix, TaskEvent::Merged(landed.into())),
            Some(MergeFinding::Unmerged) => tx.task_event(ix, TaskEvent::Merge(MergeState::Unmerged)),
            None => {}
        }
    }
    Ok(())
}
