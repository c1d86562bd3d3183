//! Marking a task done, and what follows from that.

use super::TaskEvent;
use super::merging::queue_if_due;
use super::spawning::reconcile::reconcile_overlaps;
use super::steering::inquiry::pass_on_answer;
use super::transaction::Transaction;
use crate::board::TaskIx;
use crate::board::task::{Acceptance, Block, Checks};
use std::sync::Arc;

/// The work is finished and has passed its gates.
pub fn conclude(tx: &mut Transaction, ix: TaskIx) {
    if tx.board[ix].spec.review {
        tx.block(ix, Block::Review);
    } else {
        finish_work(tx, ix, Acceptance::Checked);
    }
}

/// Marks `ix` done on the work of its last attempt, accepted as `how` unless a person overrode an objection to it.
pub fn finish_work(tx: &mut Transaction, ix: TaskIx, how: fn(Arc<Checks>) -> Acceptance) {
    let task = &tx.board[ix];
    let checks = task.last_end().map(|end| end.checks.clone()).unwrap_or_default();
    let was_overridden = task.approved_blocks().any(|block| *block != Block::Review);
    finish(tx, ix, if was_overridden { Acceptance::Overridden(checks) } else { how(checks) });
}

/// Marks `ix` done and releases its children.
pub fn finish(tx: &mut Transaction, ix: TaskIx, acceptance: Acceptance) {
    tx.task_event(ix, TaskEvent::Done(acceptance));
    tx.as_board(|tx| {
        reconcile_overlaps(tx, ix);
        queue_if_due(tx, ix);
        pass_on_answer(tx, ix);
        let board = &tx.board;
        let released = |child: &TaskIx| board[*child].is_todo() && board.parents_done(*child);
        for child in board.children(ix).iter().copied().filter(released).collect::<Vec<_>>() {
            tx.enqueue(child);
        }
    });
}
