//! Proof in the simulator: work that fails the old tests, found at any moment, lands only on a person's word.

use super::{Planted, World};
use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::merging::MergeState;
use crate::board::merging::proof::{Proof, Trial};
use crate::board::{Actor, Board, TaskIx};
use crate::engine::command::{Approve, Caller, TrialOrder};
use crate::output::judgement::Ruling;
use std::collections::BTreeMap;

impl World {
    pub(super) fn prove_or_accept(&mut self) {
        let board = self.engine.board();
        let Some(ix) = self.random.choice(Vec::from_iter(board.finished_changes())) else { return };
        let task = &board[ix];
        let checkout = task.checkout.as_deref().cloned().unwrap();
        let proof = Proof {
            head: checkout.head.clone(),
            old_tests: Some(Trial::TimedOut { check: "test".to_owned() }),
            test_edits: board.seq() as u32,
            ..Proof::default()
        };
        if task.fails_old_tests() && (!self.is_faulty || self.random.bool()) {
            self.command(&Caller::Person, Approve { task: board.full_name(ix), question: None }.into());
        } else if self.is_faulty && task.proof().is_none() && self.planted == Planted::AcceptsFailedTests {
            self.engine.0.task_event(ix, TaskEvent::Proved(Proof { is_accepted: true, ..proof }.into()));
        } else if self.is_faulty && task.proof().is_none() {
            let order =
                TrialOrder::Proved { task: ix, seen: board.seq(), checkout, proof: proof.into(), ends_probing: false };
            self.command(&Caller::Person, order.into());
        }
    }
}

#[derive(Default)]
pub struct ProofWitness {
    /// The tip of each change that fails the old tests, until a person accepts that.
    failing: BTreeMap<TaskIx, String>,
}

impl ProofWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let fails = |ix: &TaskIx| {
            let head = board[*ix].checkout.as_ref().filter(|it| !it.is_empty).map(|checkout| &checkout.head);
            board[*ix].is_done() && !board[*ix].is_merged() && head.is_some() && self.failing.get(ix) == head
        };
        match &record.event {
            Event::Task(ix, TaskEvent::Proved(_)) if record.actor == Actor::Person => drop(self.failing.remove(ix)),
            Event::Task(ix, TaskEvent::Proved(proof)) => drop(self.failing.insert(*ix, proof.head.clone())),
            Event::Task(ix, TaskEvent::Dropped) => drop(self.failing.remove(ix)),
            Event::Task(ix, TaskEvent::Redone { root, .. }) if ix != root => drop(self.failing.remove(ix)),
            Event::Task(ix, TaskEvent::Merge(MergeState::Queued(_))) if !board[*ix].merge().is_in_queue() => {
                let mut brought = board.unmerged_ancestors(*ix).into_iter().chain([*ix]);
                assert!(!brought.any(|other| fails(&other)), "work that fails the old tests is merged unasked");
            }
            Event::Mission(mission, MissionEvent::Judged(verdict)) if verdict.judgement.result == Ruling::Satisfied => {
                let is_boards = board[*mission].rubric().is_some_and(|rubric| rubric.judged.is_none());
                let mut work = board.members_in_memory(*mission).iter().filter(|ix| board[**ix].archived().is_none());
                assert!(!is_boards || !work.any(fails), "work that fails the old tests satisfies a mission");
            }
            _ => {}
        }
    }
}
