//! The merge queue in the simulator: a person who asks, a process that works it off and may be killed, and the
//! promises that the queue keeps, stated from the events alone.

use super::World;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::merge::{Checkout, Landed, MergeProblem, MergeRequest, MergeState};
use crate::board::{Board, Task, TaskIx};
use crate::engine::command::{Caller, Command, MergeCommand, MergeStep};
use crate::present::merge::fix_command;
use std::collections::{BTreeMap, BTreeSet};

pub fn checkout(task: &Task) -> Option<Checkout> {
    let head = task.attempts.len().to_string();
    task.spec.in_worktree().then(|| Checkout {
        is_empty: false,
        path: None,
        branch: task.id.clone(),
        head,
        target: Some("main".to_owned()),
    })
}

/// What the merging process remembers. The board may have moved on without its knowing.
#[derive(Clone, Copy)]
pub struct Merging {
    task: TaskIx,
    batch: u64,
    may_land: bool,
}

impl World {
    pub(super) fn ask_for_merge(&mut self) {
        let board = self.engine.board();
        let Some(&ix) = self.random.choice(board.worktree_tasks()) else { return };
        let tasks = vec![board.full_name(ix)];
        let command = match self.random.u8(..4) {
            _ if board[ix].merge.fault_in_the_work().is_some() && self.random.bool() => fix_command(board, ix),
            0 => Command::Cancel { tasks, cascade: false, reason: None },
            _ => Command::Merge(MergeCommand::Queue { tasks, request: MergeRequest::plain("main".to_owned()) }),
        };
        self.command(&Caller::Person, command);
    }

    pub(super) fn take_merge_step(&mut self) {
        if self.one_in(10) {
            self.merging = None;
        }
        let board = self.engine.board();
        let begun = || {
            let task = board.next_merge()?;
            Some(Merging { task, batch: board[task].merge.queued_request()?.batch, may_land: false })
        };
        let Some(merging) = self.merging.or_else(begun) else { return };
        let Merging { task, batch, may_land } = merging;
        let landed = Landed { commit: format!("{batch}"), head: String::new(), batch: Some(batch) };
        let (is_stopped, has_target_moved) = (self.one_in(3), self.one_in(6));
        let (step, next) = match self.merging {
            None => (MergeStep::Check, Some(merging)),
            Some(_) if is_stopped => (MergeStep::Stop(MergeProblem::Conflict(vec!["a".to_owned()])), None),
            Some(_) if has_target_moved => (MergeStep::Check, Some(Merging { may_land: false, ..merging })),
            Some(_) if may_land => (MergeStep::Finish { landed, carried: Vec::new() }, None),
            Some(_) => (MergeStep::Land(landed), Some(Merging { may_land: true, ..merging })),
        };
        let told =
            self.engine.command(self.now, &Caller::Person, Command::Merge(MergeCommand::Step { task, batch, step }));
        self.merging = next.filter(|_| told.is_ok());
    }
}

#[derive(Default)]
pub struct MergeWitness {
    /// How many attempts a task had had when its merge was checked, until that merge is over.
    checked: BTreeMap<TaskIx, usize>,
    landing: BTreeSet<TaskIx>,
}

impl MergeWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record) {
        let Event::Task(ix, event) = &record.event else { return };
        let Some(task) = board.get(*ix) else { return };
        match event {
            TaskEvent::Merge(MergeState::Checking(_)) => {
                assert!(task.is_done(), "{} is being merged, and is not done", task.id);
                self.checked.insert(*ix, task.attempts.len());
                self.landing.remove(ix);
                assert_eq!(self.checked.len(), 1, "two merges are under way");
            }
            TaskEvent::Merge(MergeState::Landing(..)) => {
                assert!(
                    task.is_done() && self.checked.get(ix) == Some(&task.attempts.len()),
                    "{} lands work that was not checked",
                    task.id
                );
                self.landing.insert(*ix);
            }
            TaskEvent::Merge(_) | TaskEvent::Merged(_) => {
                assert!(
                    *event != TaskEvent::Merge(MergeState::Unmerged) || !self.landing.contains(ix),
                    "a merge was withdrawn as it landed"
                );
                self.checked.remove(ix);
                self.landing.remove(ix);
            }
            TaskEvent::Retried(_) | TaskEvent::Started(_) | TaskEvent::Waiting => {
                self.checked.remove(ix);
                self.landing.remove(ix);
            }
            _ => {}
        }
    }
}

pub fn check(board: &Board) {
    for ix in board.tasks() {
        let task = &board[ix];
        let is_on_its_way =
            task.merge.is_in_queue() || matches!(task.merge, MergeState::Merged | MergeState::Stopped(..));
        assert!(!is_on_its_way || task.is_done(), "{} is not done, and its merge is {:?}", task.id, task.merge);
        assert!(
            !(task.is_done() && matches!(task.merge, MergeState::Fixing(..))),
            "{} was mended, and did not rejoin the queue",
            task.id
        );
    }
}
