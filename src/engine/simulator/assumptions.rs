//! Assumptions in the simulator, and the promise that nothing lands, ends or does lasting things on an open one.

use super::{Planted, World};
use crate::board::event::{Event, MissionEvent, Record, TaskEvent};
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::mission::MissionStatus;
use crate::board::plans::Workspace;
use crate::board::task::{Guess, Origin};
use crate::board::{Actor, Board, Status, TaskIx};
use crate::engine::command::{Approve, Assume, Caller, Command, OwnAction, Unblock};
use crate::output::judgement::Ruling;
use std::collections::{BTreeMap, BTreeSet};

impl World {
    pub(super) fn guess(&mut self) -> Command {
        let (question, answer) = (format!("Which of {}?", self.random.u8(..2)), format!("{}", self.random.u8(..2)));
        OwnAction::Assume(Guess { question, answer, options: Vec::new() }).into()
    }

    pub(super) fn assume_or_settle(&mut self) {
        let board = self.engine.board();
        let asking = board.tasks_in_memory().filter(|&ix| {
            board[ix].block().is_some() || board[ix].request().is_some() || board.known_question(ix).is_some()
        });
        let (asking, open) = (self.random.choice(Vec::from_iter(asking)), self.random.choice(board.open_assumptions()));
        let command = match (self.random.u8(..4), asking, open) {
            (0, Some(ix), _) if self.is_faulty => {
                Assume { task: board.full_name(ix), answer: "perhaps".to_owned(), question: None }.into()
            }
            (1 | 2, _, Some(id)) if self.is_faulty => {
                let context = Some(format!("rather, at {}", board.seq()));
                Unblock { task: board.full_name(id.task), context, question: Some(id.seq) }.into()
            }
            (_, _, Some(id)) if self.planted == Planted::ConfirmsUnasked => {
                return self.engine.0.task_event(id.task, TaskEvent::Settled { assumption: id.seq, correction: None });
            }
            (_, _, Some(id)) => Approve { task: board.full_name(id.task), question: Some(id.seq) }.into(),
            _ => return,
        };
        self.command(&Caller::Person, command);
    }
}

#[derive(Default)]
pub struct AssumptionWitness {
    /// By the event that made each, its task and its question.
    open: BTreeMap<u64, (TaskIx, String)>,
    /// The tasks that worked on a wrong answer, and have not been redone or told since.
    misled: BTreeSet<TaskIx>,
}

impl AssumptionWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        match &record.event {
            Event::Task(ix, event) => self.of_task(board, *ix, event, record),
            Event::Mission(ix, event) => {
                let succeeds = match event {
                    MissionEvent::Judged(verdict) => verdict.judgement.result == Ruling::Satisfied,
                    MissionEvent::Ended(end) => end.status == MissionStatus::Done,
                    _ => false,
                };
                let mut makers = self.open.values().map(|(maker, _)| &board[*maker]);
                let is_open =
                    makers.any(|it| it.mission == *ix && it.status() != Status::Cancelled && it.archived().is_none());
                assert!(!(succeeds && is_open), "a mission succeeds on an open assumption");
            }
            _ => {}
        }
    }

    fn of_task(&mut self, board: &Board, ix: TaskIx, event: &TaskEvent, record: &Record) {
        match event {
            TaskEvent::Assumed(guess) => {
                self.open.retain(|_, (maker, question)| *maker != ix || *question != guess.question);
                self.open.insert(record.seq, (ix, guess.question.clone()));
            }
            TaskEvent::Settled { assumption, correction } if record.actor == Actor::Person => {
                self.open.remove(assumption);
                let has_worked = |other: &TaskIx| {
                    let task = &board[*other];
                    let is_kept = task.has_merged_changes() || *other != ix && task.spawner().is_some();
                    task.passed_checks().is_some() && task.does_the_work() && !task.is_reconciliation() && !is_kept
                };
                let users = board.children(ix).iter().copied().chain([ix]).filter(has_worked);
                self.misled.extend(users.filter(|_| correction.is_some()));
            }
            TaskEvent::Redone { root, .. } => {
                self.open.retain(|_, (maker, _)| *maker != ix || *root == ix);
                self.misled.remove(&ix);
            }
            TaskEvent::Dropped => {
                self.open.retain(|_, (maker, _)| *maker != ix);
                self.misled.remove(&ix);
            }
            TaskEvent::Retried(_) if board[ix].spec.is_ask() => self.open.retain(|_, (maker, _)| *maker != ix),
            TaskEvent::Told { .. } => drop(self.misled.remove(&ix)),
            TaskEvent::Merge(MergeState::Queued(_) | MergeState::Landing(..)) => {
                let brought = Vec::from_iter(board.unmerged_ancestors(ix).into_iter().chain([ix]));
                let is_new = !matches!(board[ix].merge(), MergeState::Landing(..));
                let rests = brought.iter().any(|&task| self.is_behind(board, task));
                assert!(!(is_new && rests), "work lands on an open assumption");
                assert!(!brought.iter().any(|task| self.misled.contains(task)), "work lands on a wrong assumption");
            }
            TaskEvent::Started(_) => {
                let task = &board[ix];
                let only_plans = task.origin == Origin::Coordinator || task.is_delegated() || task.subject().is_some();
                let is_lasting = task.spec.unconfined || task.spec.workspace != Workspace::Worktree;
                assert!(
                    only_plans || !is_lasting || !self.is_behind(board, ix),
                    "lasting work starts on an open assumption"
                );
            }
            _ => {}
        }
    }

    /// It walks up from the task, where the engine walks down from the assumption.
    fn is_behind(&self, board: &Board, ix: TaskIx) -> bool {
        if self.open.is_empty() {
            return false;
        }
        let above = reach([ix], |task| board[task].parents.iter().copied().chain(board[task].spawner()));
        let parents = above.iter().chain([&ix]).flat_map(|&task| &board[task].parents).copied();
        let done_for_them = reach(parents.chain([ix]), |task| board.spawned(task).iter().copied());
        self.open.values().any(|(maker, _)| {
            *maker == ix
                || above.contains(maker)
                || done_for_them.contains(maker) && board[*maker].status() != Status::Cancelled
        })
    }
}
