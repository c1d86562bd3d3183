//! The promises about time away: a mark changes nothing, the past is as it was, and a redo reaches just what it should.

use super::{Planted, World};
use crate::base::units::Time;
use crate::board::away::{Absence, History};
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::task::AttemptKind;
use crate::board::{Actor, Board, Status, TaskIx};
use crate::engine::forecast::Forecaster;
use std::collections::BTreeSet;

impl World {
    pub(super) fn look_for_silence(&mut self) {
        let before = self.engine.pending().len();
        self.engine.look_for_silence(self.now, |_| None);
        let is_mark = |record: &Record| matches!(record.event, Event::Task(_, TaskEvent::Quiet(_)));
        assert!(self.engine.pending()[before..].iter().all(is_mark), "looking for silence did more than mark");
    }

    pub(super) fn look_back_and_ahead(&mut self) {
        if self.planted != Planted::Nothing || !self.one_in(30) {
            return;
        }
        let board = self.engine.board();
        let forecast = Forecaster::of(board, self.now).outlook().forecast;
        let open: usize = board.missions().map(|ix| board.unfinished(ix)).sum();
        assert!(forecast.finishes <= open + forecast.runs, "a forecast finishes tasks that there are not");
        let absence = Absence::of(board, &self.journal, Time::default(), self.now);
        assert_eq!(
            absence.finished.len(),
            board.with_status(Status::Done).len(),
            "a digest of all time lacks a done task"
        );
        let spent: u64 = board.missions().map(|ix| board[ix].account.usage.tokens).sum();
        assert_eq!(absence.usage.tokens, spent, "a digest of all time has another usage than the missions");

        let mut history = History::new(self.journal.clone());
        let mut past = Board::default();
        for seq in [board.seq(), self.checkpoint.head.seq] {
            history.place(&mut past, seq);
        }
        assert_eq!(past.stored(), &self.checkpoint, "the past is not as it was");
        past.return_to(board.stored());
        assert!(past.is_consistent(), "a board that was moved in time is out of step");
    }
}

/// Keeps its own notes of which tasks owe a new run.
#[derive(Default)]
pub struct RedoWitness {
    /// The tasks that were redone, and whose workers have not started since.
    owing: BTreeSet<TaskIx>,
}

impl RedoWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let Event::Task(ix, event) = &record.event else { return };
        match event {
            // The board itself does this when it notices a reset.
            TaskEvent::Merge(MergeState::Unmerged) if record.actor != Actor::Board => {
                assert!(!board[*ix].has_merged_changes(), "merged work was taken back")
            }
            TaskEvent::Redone { root, .. } => {
                assert!(!board[*ix].is_merged(), "merged work was redone");
                let is_reached = || built_on(board, *root).contains(ix);
                assert!(
                    ix == root || record.actor != Actor::Person || is_reached(),
                    "a redo reached a task that did not build on it"
                );
                self.owing.insert(*ix);
            }
            TaskEvent::Started(AttemptKind::Work) => {
                self.owing.remove(ix);
            }
            TaskEvent::Blocked(block) if **block == crate::board::task::block::Block::TakenOver => {
                self.owing.remove(ix);
            }
            TaskEvent::Done(acceptance) if acceptance.checks().is_some() => {
                assert!(!self.owing.contains(ix), "{} is done on work from before its redo", board[*ix].id);
            }
            _ => {}
        }
    }
}

fn built_on(board: &Board, root: TaskIx) -> BTreeSet<TaskIx> {
    reach([root], |ix| board.children(ix).iter().copied().chain(board.spawners(ix)))
}
