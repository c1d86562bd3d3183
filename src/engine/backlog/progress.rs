//! Carrying over how far an item has come in its backlog.

use super::{Entry, Tally};
use crate::board::acceptance::Acceptance;
use crate::board::backlog::ItemState;
use crate::board::block::{Answer, AnswerKind, Block, BlockKind};
use crate::board::causes::CancelCause;
use crate::board::event::TaskEvent;
use crate::board::spec::Imported;
use crate::board::{State, Task, TaskIx};
use crate::engine::command::Reading;
use crate::engine::{Engine, spawner};
use crate::output::product::Product;

impl Engine {
    /// A change that is not followed is not remembered either, so the next sync meets it again.
    pub(super) fn follow_progress(&mut self, entry: &mut Entry, reading: &Reading, tally: &mut Tally) {
        let imported = entry.planned.imported.as_ref();
        let Some(before) = &entry.before else {
            return imported.into_iter().for_each(|imported| self.start_as(entry.ix, imported));
        };
        let is_reopened = reading.is_sync && before.state.is_closed() && !entry.item.state.is_closed();
        entry.item.reopened_seq = if is_reopened { self.board.seq() } else { before.reopened_seq };
        if before.state != entry.item.state && !(reading.is_sync && self.follow(entry.ix, imported, reading, tally)) {
            entry.item.state = before.state;
        }
    }

    fn start_as(&mut self, ix: TaskIx, imported: &Imported) {
        match imported {
            Imported::Done(result) => {
                self.produce(ix, Product::of_text(result));
                self.finish(ix, Acceptance::Imported);
            }
            Imported::Cancelled => self.task_event(ix, TaskEvent::Cancelled(CancelCause::BeforeImport)),
            Imported::Blocked(reason) => self.block(ix, Block::Deferred(reason.clone())),
        }
    }

    /// Returns whether the change has been dealt with.
    fn follow(&mut self, ix: TaskIx, imported: Option<&Imported>, reading: &Reading, tally: &mut Tally) -> bool {
        let task = &self.board[ix];
        let is_busy = task.live().is_some()
            || task.block_kind() == Some(BlockKind::TakenOver)
            || spawner::has_open_work(&self.board, ix);
        match imported {
            _ if task.is_done() => {}
            None if task.block_kind() == Some(BlockKind::Deferred) => {
                tally.taken_up += 1;
                self.task_event(ix, TaskEvent::Waiting);
                self.set_held(ix, reading.source.hold);
                self.enqueue(ix);
            }
            None => {}
            Some(_) if is_busy => return false,
            Some(Imported::Done(_)) if task.was_sent_back() => return false,
            Some(Imported::Done(result)) => {
                tally.resolved += 1;
                tally.fates.extend(self.resolve_closed(ix, result));
            }
            Some(_) if task.cancel_cause().is_some() => {}
            Some(Imported::Cancelled) => {
                tally.cancelled += 1;
                let note = Some("it was cancelled in its backlog".to_owned());
                self.cancel_each(&[ix], CancelCause::Asked { by: self.actor, note });
            }
            Some(Imported::Blocked(_)) if task.is_held() => return false,
            Some(Imported::Blocked(reason)) if task.can_be_held() => {
                tally.put_off += 1;
                self.block(ix, Block::Deferred(reason.clone()));
            }
            // It already waits for a person.
            Some(Imported::Blocked(_)) => {}
        }
        true
    }

    /// Returns what becomes of its change, if it has one.
    fn resolve_closed(&mut self, ix: TaskIx, result: &str) -> Option<String> {
        if self.board[ix].attempts.is_empty() {
            self.start_as(ix, &Imported::Done(result.to_owned()));
            return None;
        }
        let fate = self.resolve_work(ix);
        if self.board[ix].product.is_none() {
            self.produce(ix, Product::of_text(result));
        }
        self.finish(ix, Acceptance::Resolved);
        fate.map(|fate| format!("{}: {fate}", self.board[ix].id))
    }
}

/// How its item stood when an earlier release imported it.
pub(super) fn implied_state(task: &Task) -> ItemState {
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
