//! A task that waits for what it spawned: when it is woken, and when it is done.

use super::Engine;
use crate::board::event::TaskEvent;
use crate::board::progress::Progress;
use crate::board::task::{Block, BlockKind};
use crate::board::{Board, MissionIx, State, Status, TaskIx};
use crate::output::product::Product;
use std::sync::Arc;

/// Whether something that `ix` spawned can still move, or waits for an answer or a retry.
pub(super) fn has_open_work(board: &Board, ix: TaskIx) -> bool {
    let open: Vec<TaskIx> = board.handed_out(ix).filter(|&child| !board[child].status().is_finished()).collect();
    let is_live = |other: &TaskIx| !matches!(board[*other].status(), Status::Todo | Status::Cancelled);
    open.iter().any(is_live) || board.upstream(&open).iter().any(is_live)
}

pub(super) fn would_yield(board: &Board, ix: TaskIx) -> bool {
    board.spawned(ix).iter().any(|&child| board[child].is_untold) || has_open_work(board, ix)
}

/// What `ix` completed with before it was woken to hear of a block. It stands unless it plans more.
pub(super) fn standing_product(board: &Board, ix: TaskIx) -> Option<&Arc<Product>> {
    let task = &board[ix];
    task.product.as_ref().filter(|_| task.live().is_some() && !board.is_under_rubric(ix))
}

/// Whether something that `ix` spawned will move with no word from `ix`.
fn has_moving_work(board: &Board, ix: TaskIx) -> bool {
    let is_active = |other: &TaskIx| matches!(board[*other].status(), Status::Running | Status::Ready);
    board.handed_out(ix).any(|other| is_active(&other))
        || board.upstream(&Vec::from_iter(board.handed_out(ix))).iter().any(is_active)
}

/// A block or a failure that its spawner has not heard of. Only a person can give a review.
fn is_alarm(board: &Board, child: TaskIx) -> bool {
    let task = &board[child];
    task.is_untold
        && matches!(task.status(), Status::Blocked | Status::Failed)
        && task.block_kind() != Some(BlockKind::Review)
}

impl Engine {
    pub(super) fn yield_to_spawned(&mut self, ix: TaskIx, product: Product) {
        let completed = standing_product(&self.board, ix).is_some();
        if completed || self.board.is_under_rubric(ix) {
            self.produce(ix, product);
        } else {
            self.discard_product(ix);
        }
        self.task_event(ix, TaskEvent::Awaiting { completed });
    }

    pub(super) fn await_or_conclude(&mut self, ix: TaskIx) {
        if has_open_work(&self.board, ix) {
            self.task_event(ix, TaskEvent::Awaiting { completed: true });
        } else {
            self.conclude(ix);
        }
    }

    /// The work is finished and has passed its gates.
    fn conclude(&mut self, ix: TaskIx) {
        if self.board[ix].spec.review {
            let question = "Review the result: approve it, or send it back with feedback.";
            self.task_event(ix, TaskEvent::Blocked(Block::new(BlockKind::Review, question)));
        } else {
            self.finish(ix);
        }
    }

    pub(super) fn tend_spawners(&mut self, mission: MissionIx) {
        let waiting = self.board.awaiting().iter().rev().copied().filter(|&ix| self.board[ix].mission == mission);
        // Innermost first: waking one of them means that its own spawner has work moving.
        for ix in waiting.collect::<Vec<_>>() {
            if let State::Awaiting { completed } = self.board[ix].state {
                self.tend(ix, completed);
            }
        }
    }

    fn tend(&mut self, ix: TaskIx, completed: bool) {
        let board = &self.board;
        let spawned = board.spawned(ix);
        if spawned.iter().any(|&child| is_alarm(board, child)) {
            return self.wake(ix);
        }
        if self.propose_plan(ix) || has_moving_work(&self.board, ix) {
            return;
        }
        let board = &self.board;
        let has_news =
            board.spawned(ix).iter().any(|&child| board[child].is_untold && board[child].status().is_finished());
        if self.board.is_under_rubric(ix) {
            if board.progress(&Vec::from_iter(board.handed_out(ix))) != Progress::Held {
                self.close_round(ix);
            }
        } else if !completed && (has_news || !has_open_work(board, ix)) {
            self.wake(ix);
        } else if completed && !has_open_work(board, ix) {
            self.recheck_or_conclude(ix);
        }
    }

    /// What it spawned may have broken what its `verify` found sound.
    fn recheck_or_conclude(&mut self, ix: TaskIx) {
        let spec = &self.board[ix].spec;
        if spec.verify.is_empty() || spec.in_worktree() {
            return self.conclude(ix);
        }
        self.task_event(ix, TaskEvent::Rechecking);
        self.enqueue(ix);
    }

    pub(super) fn wake(&mut self, ix: TaskIx) {
        match self.idle_question(ix) {
            Some(question) => self.task_event(ix, TaskEvent::Blocked(Block::new(BlockKind::Question, question))),
            None => {
                self.task_event(ix, TaskEvent::Woken);
                self.enqueue(ix);
            }
        }
    }
}
