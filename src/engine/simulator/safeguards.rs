//! The promises about where agents work, what a person's defaults and edits are worth, and what lands unasked.

use super::World;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merging::MergeState;
use crate::board::plans::{TaskSpec, Workspace};
use crate::board::task::{AttemptKind, Block, Origin};
use crate::board::{Actor, AttemptId, Board, TaskIx};
use crate::engine::attempts::keepers::Ending;
use crate::engine::command::{Caller, Submit, SubmitMode};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct SafeguardWitness {
    /// Their files give cause for doubt, and no person has accepted that.
    doubted: BTreeSet<TaskIx>,
    /// A person accepted that since they were last retried.
    excused: BTreeSet<TaskIx>,
    /// Their review was put off, and no person has approved their latest work.
    unreviewed: BTreeSet<TaskIx>,
}

impl SafeguardWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record, endings: &BTreeMap<AttemptId, Ending>) {
        let Event::Task(ix, event) = &record.event else { return };
        let is_persons_decision =
            matches!(event, TaskEvent::Approved | TaskEvent::Resolved | TaskEvent::Merge(MergeState::Fixing(..)));
        assert!(!is_persons_decision || !matches!(record.actor, Actor::Task(_)), "an attempt decided for the person");
        match event {
            TaskEvent::Added(identity, definition) => {
                if let Origin::Spawned { by, delegated, .. } = identity.origin {
                    check_no_way_out(board, by, &definition.spec, delegated);
                }
                if let Origin::Spawned { delegated: false, .. } = identity.origin {
                    check_spawned(board, &definition.spec);
                }
            }
            TaskEvent::Started(AttemptKind::Work) => check_place(board, *ix),
            TaskEvent::Ended(_) => {
                match board.live_attempt(*ix).and_then(|attempt| endings.get(&attempt)?.doubts.as_deref()) {
                    Some([_, ..]) if !self.excused.contains(ix) => drop(self.doubted.insert(*ix)),
                    Some(_) => drop(self.doubted.remove(ix)),
                    None => {}
                }
                self.unreviewed.extend(board[*ix].spec.review_before_merge.then_some(*ix));
            }
            TaskEvent::Retried(_) | TaskEvent::Redone { .. } => drop(self.excused.remove(ix)),
            TaskEvent::Approved if record.actor == Actor::Person => match board[*ix].block() {
                Some(Block::Breach(breach)) if !breach.doubts.is_empty() => {
                    self.doubted.remove(ix);
                    self.excused.insert(*ix);
                }
                Some(_) => {}
                None => drop((self.doubted.remove(ix), self.unreviewed.remove(ix))),
            },
            TaskEvent::Done(acceptance) if acceptance.checks().is_some() => {
                assert!(!self.doubted.contains(ix), "{} is done over a doubt that nobody approved", board[*ix].id)
            }
            TaskEvent::Merge(MergeState::Queued(_)) if !board[*ix].merge().is_in_queue() => {
                for other in board.unmerged_ancestors(*ix).into_iter().chain([*ix]) {
                    let is_unapproved = self.doubted.contains(&other) || self.unreviewed.contains(&other);
                    let has_change = board[other].checkout.as_ref().is_some_and(|checkout| !checkout.is_empty);
                    let would_land = has_change && !board[other].is_merged();
                    assert!(
                        !(is_unapproved && would_land),
                        "the work of {} is to be merged unapproved",
                        board[other].id
                    );
                }
            }
            _ => {}
        }
    }
}

fn check_spawned(board: &Board, spec: &TaskSpec) {
    let defaults = &board.setup.rules.defaults;
    let are_for_it = !spec.is_ask() && (spec.agent().is_some() || !defaults.are_for_goals);
    let has_review = spec.review || spec.review_before_merge || !defaults.spec.review;
    let has_checks = defaults.spec.checks.iter().all(|name| spec.checks.contains(name));
    assert!(!are_for_it || has_review && has_checks, "a spawner dropped the person's checks or review");
}

fn check_no_way_out(board: &Board, spawner: TaskIx, spec: &TaskSpec, is_delegated: bool) {
    let above = Vec::from_iter([spawner].into_iter().chain(board.spawners(spawner)).map(|ix| &board[ix].spec));
    let is_from_agent = above.iter().any(|spec| spec.agent().is_some());
    let is_from_confined_worktree = !above[0].unconfined && above.iter().any(|spec| spec.in_worktree());
    assert!(!spec.unconfined || !is_from_agent && !is_from_confined_worktree, "a worker let a task out of the sandbox");
    let is_in_checkout = spec.command_line().is_some() && !spec.in_worktree() && !is_delegated;
    assert!(!is_in_checkout || !is_from_confined_worktree, "a confined worker reached the checkout");
}

fn check_place(board: &Board, ix: TaskIx) {
    let task = &board[ix];
    if task.spec.workspace != Workspace::Unstated || task.is_delegated() || !task.attempts.is_empty() {
        return;
    }
    let is_writer = task.spec.agent().is_some() && board.setup.rules.is_repository;
    assert!(!is_writer, "the agent of {} works in the person's checkout, and nobody said so", task.id);
    let is_blind = board.ancestors(ix).iter().any(|&other| board[other].has_worktree_work());
    assert!(!is_blind, "{} cannot see the work that it comes after", task.id);
}

impl World {
    /// A plan that has not changed undoes no edit.
    pub(super) fn run_the_last_plan_again(&mut self) {
        let Some(plan) = self.last_plan.clone() else { return };
        let board = self.engine.board();
        let is_edited = |ix: &TaskIx| board[*ix].spec.priority == super::inputs::EDITED_PRIORITY;
        let edited = Vec::from_iter(
            board.tasks_in_memory().filter(is_edited).filter(|&ix| board[ix].newer_revision().is_none()),
        );
        self.command(&Caller::Person, Submit { plan, mode: SubmitMode::Run }.into());
        for task in edited.into_iter().map(|ix| &self.engine.board()[ix]) {
            assert_eq!(
                task.spec.priority,
                super::inputs::EDITED_PRIORITY,
                "running the plan again undid an edit of {}",
                task.id
            );
        }
    }
}
