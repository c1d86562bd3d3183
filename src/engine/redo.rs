//! Taking an answer or a result back, and doing again what was built on it.

use super::Engine;
use super::command::Reply;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::text::counted;
use crate::board::acceptance::Acceptance;
use crate::board::attempt::Stop;
use crate::board::causes::{CancelCause, Interruption};
use crate::board::event::TaskEvent;
use crate::board::merge::MergeState;
use crate::board::{State, Status, TaskIx};
use crate::output::product::Product;

impl Engine {
    pub(super) fn redo(&mut self, name: &str, context: String) -> Result<Reply> {
        let root = self.find(name)?;
        let mission = self.board[root].mission;
        limits::check_text("the context", &context)?;
        if context.trim().is_empty() {
            return Err(Error::bad_input("the context is empty").hint("give the right answer, or say what to change"));
        }

        let plan = self.board.redo_plan(root)?;
        let reopened = [&plan.again[..], &plan.woken].concat();
        let in_queue =
            reopened.iter().chain(&plan.stale).map(|&ix| &self.board[ix]).filter(|task| task.merge().is_in_queue());
        let withdrawn = in_queue.map(|task| task.uuid).collect();

        self.reopen(mission);
        self.as_board(|engine| engine.dismiss_examiners(mission));
        let mut stopping = self.cancel_each(&plan.dropped, CancelCause::SpawnerRedone);
        for &ix in &reopened {
            self.forget_merge(ix);
        }
        for &ix in &plan.stale {
            self.forget_merge(ix);
            self.task_event(ix, TaskEvent::Dropped);
        }
        for &ix in &plan.again {
            self.task_event(ix, TaskEvent::Redone { root, text: (ix == root).then(|| context.clone()) });
            if self.board[ix].live().is_some() {
                self.stop(ix, Stop::Interrupt(Interruption::Redone));
                stopping.push(ix);
            } else {
                self.discard_product(ix);
                self.task_event(ix, TaskEvent::Waiting);
            }
        }
        for &ix in &plan.woken {
            self.as_board(|engine| engine.task_event(ix, TaskEvent::Retried(None)));
            self.discard_product(ix);
            self.task_event(ix, TaskEvent::Yielded);
        }
        // Only now is it known whose parents are still done.
        for &ix in &plan.waiting {
            self.restart_later(ix);
        }
        for &ix in &plan.again {
            if ix != root && self.board[ix].live().is_none() {
                self.enqueue(ix);
            }
        }
        self.restart_root(root, context);

        let id = &self.board[root].id;
        let after = match reopened.len() - 1 {
            0 => String::new(),
            count => format!(", and redoing {} after it", counted(count, "task")),
        };
        let what = if self.board[root].spec.is_ask() { "changed the answer to" } else { "redoing" };
        Ok(Reply { stopping, withdrawn, ..Reply::saying(format!("{what} {id}{after}")) })
    }

    /// A person asked for the old work to be merged, and has not seen the new.
    fn forget_merge(&mut self, ix: TaskIx) {
        if self.board[ix].merge() != &MergeState::Unmerged {
            self.task_event(ix, TaskEvent::Merge(MergeState::Unmerged));
        }
    }

    fn restart_root(&mut self, root: TaskIx, context: String) {
        if self.board[root].spec.is_ask() {
            self.produce(root, Product::of_text(context));
            self.finish(root, Acceptance::Answered);
        } else if self.board[root].live().is_none() {
            self.enqueue(root);
        }
    }

    /// Whether the caller spawned `ix` before it was redone, and may now have it run again under that id.
    pub(super) fn is_left_from_before_redo(&self, ix: TaskIx) -> bool {
        let task = &self.board[ix];
        let Some(caller) = self.caller().filter(|&caller| task.spawner() == Some(caller)) else { return false };
        let is_stale = task.cancel_cause() == Some(&CancelCause::SpawnerRedone)
            || task.is_done() && task.since_seq < self.board[caller].taken_back.redone;
        let is_unaffected = |later: &TaskIx| {
            let later = &self.board[*later];
            matches!(later.state, State::Todo { .. } | State::Cancelled { .. })
                || later.status() == Status::Done && later.spawner() == Some(caller)
        };
        let is_unmerged =
            matches!(task.merge(), MergeState::Unmerged | MergeState::Merged) && !task.has_merged_changes();
        is_stale && is_unmerged && self.board.descendants(ix).iter().all(is_unaffected)
    }

    pub(super) fn redo_spawned(&mut self, ix: TaskIx, spawner: TaskIx) {
        self.forget_merge(ix);
        self.task_event(ix, TaskEvent::Redone { root: spawner, text: None });
        self.discard_product(ix);
        self.enqueue(ix);
    }
}
