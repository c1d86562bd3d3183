//! Carrying over how far an item has come in its backlog.

use super::{Entry, Reading, Tally};
use crate::board::event::TaskEvent;
use crate::board::plans::{Imported, ItemState};
use crate::board::task::{Acceptance, Answer, AnswerKind, Block, BlockKind, CancelCause};
use crate::board::{State, Task, TaskIx};
use crate::engine::answers::resolve::resolve_work;
use crate::engine::cards::hold::set_held;
use crate::engine::finishing::finish;
use crate::engine::spawning::phases::has_open_work;
use crate::engine::stopping::cancel_each;
use crate::engine::transaction::Transaction;
use crate::output::product::Product;

/// A change that is not followed is not remembered either, so the next sync meets it again.
pub fn follow_progress(tx: &mut Transaction, entry: &mut Entry, reading: &Reading, tally: &mut Tally) {
    let imported = entry.planned.imported.as_ref();
    let Some(before) = &entry.before else {
        return imported.into_iter().for_each(|imported| start_as(tx, entry.ix, imported));
    };
    let is_reopened = reading.is_sync && before.state.is_closed() && !entry.item.state.is_closed();
    entry.item.reopened_seq = if is_reopened { tx.board.seq() } else { before.reopened_seq };
    if before.state != entry.item.state && !(reading.is_sync && follow(tx, entry.ix, imported, reading, tally)) {
        entry.item.state = before.state;
    }
}

fn start_as(tx: &mut Transaction, ix: TaskIx, imported: &Imported) {
    match imported {
        Imported::Done(result) => {
            tx.produce(ix, Product::of_text(result));
            finish(tx, ix, Acceptance::Imported);
        }
        Imported::Cancelled => tx.task_event(ix, TaskEvent::Cancelled(CancelCause::BeforeImport)),
        Imported::Blocked(reason) => tx.block(ix, Block::Deferred(reason.clone())),
    }
}

/// Returns whether the change has been dealt with.
fn follow(tx: &mut Transaction, ix: TaskIx, imported: Option<&Imported>, reading: &Reading, tally: &mut Tally) -> bool {
    let task = &tx.board[ix];
    let is_busy =
        task.live().is_some() || task.block_kind() == Some(BlockKind::TakenOver) || has_open_work(&tx.board, ix);
    match imported {
        _ if task.is_done() => {}
        None if task.block_kind() == Some(BlockKind::Deferred) => {
            tally.taken_up += 1;
            tx.task_event(ix, TaskEvent::Waiting);
            set_held(tx, ix, reading.source.hold);
            tx.enqueue(ix);
        }
        None => {}
        Some(_) if is_busy => return false,
        Some(Imported::Done(_)) if task.was_sent_back() => return false,
        Some(Imported::Done(result)) => {
            tally.resolved += 1;
            tally.fates.extend(resolve_closed(tx, ix, result));
        }
        Some(_) if task.cancel_cause().is_some() => {}
        Some(Imported::Cancelled) => {
            tally.cancelled += 1;
            let note = Some("it was cancelled in its backlog".to_owned());
            cancel_each(tx, &[ix], CancelCause::Asked { by: tx.actor, note });
        }
        Some(Imported::Blocked(_)) if task.is_held() => return false,
        Some(Imported::Blocked(reason)) if task.can_be_held() => {
            tally.put_off += 1;
            tx.block(ix, Block::Deferred(reason.clone()));
        }
        // It already waits for a person.
        Some(Imported::Blocked(_)) => {}
    }
    true
}

/// Returns what becomes of its change, if it has one.
fn resolve_closed(tx: &mut Transaction, ix: TaskIx, result: &str) -> Option<String> {
    if tx.board[ix].attempts.is_empty() {
        start_as(tx, ix, &Imported::Done(result.to_owned()));
        return None;
    }
    let fate = resolve_work(tx, ix);
    if tx.board[ix].product.is_none() {
        tx.produce(ix, Product::of_text(result));
    }
    finish(tx, ix, Acceptance::Resolved);
    fate.map(|fate| format!("{}: {fate}", tx.board[ix].id))
}

/// How its item stood when an earlier release imported it.
pub fn implied_state(task: &Task) -> ItemState {
    let was_put_off =
        |answer: &Answer| answer.kind == AnswerKind::Unblocked && matches!(answer.block, Some(Block::Deferred(_)));
    match &task.state {
        State::Done { acceptance: Acceptance::Imported, .. } => ItemState::Done,
        State::Cancelled { cause: CancelCause::BeforeImport, .. } => ItemState::Cancelled,
        _ if task.block_kind() == Some(BlockKind::Deferred) || task.answers.iter().any(was_put_off) => {
            ItemState::PutOff
        }
        _ => ItemState::Open,
    }
}
