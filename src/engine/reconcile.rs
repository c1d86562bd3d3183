//! When two tasks changed the same files, nothing builds on them until someone has looked.

use super::Engine;
use crate::base::text::listed;
use crate::base::units::Time;
use crate::board::attempt::Attempt;
use crate::board::block::Block;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::spec::{TaskSpec, Work, Workspace};
use crate::board::task::{Definition, Origin};
use crate::board::{Board, State, TaskIx};
use std::collections::BTreeSet;

impl Engine {
    /// `ix` has just finished in the shared workspace.
    pub(super) fn reconcile_overlaps(&mut self, ix: TaskIx) {
        let board = &self.board;
        let task = &board[ix];
        if task.spec.in_worktree() {
            return;
        }
        let mut rivals = BTreeSet::new();
        let mut files = BTreeSet::new();
        for path in task.product.iter().flat_map(|product| &product.changed) {
            for other in board.changed_by(path).filter(|&other| other != ix && ran_at_once(board, ix, other, self.now))
            {
                rivals.insert(other);
                files.insert(path.clone());
            }
        }
        if rivals.is_empty() {
            return;
        }
        rivals.insert(ix);
        let rivals: Vec<TaskIx> = rivals.into_iter().collect();
        let goal = format!(
            "{} ran at the same time and changed the same files: {}. Check that neither undid the other's work, and mend what was lost.",
            self.names(&rivals),
            listed(&files, 50)
        );
        let work = self.board.setup.rules.reconciler.clone().map_or_else(|| Work::Ask(goal.clone()), Work::Agent);
        let spec = TaskSpec { goal: Some(goal), ..TaskSpec::new(work) };
        let waiting = unstarted_below(&self.board, &rivals, |_| true);
        self.interpose(ix, &rivals, spec, files.into_iter().collect(), waiting);
    }

    /// `ix` could not start, because the work of `rivals`, which it builds on, does not merge.
    pub(super) fn reconcile_worktrees(&mut self, ix: TaskIx, rivals: &[TaskIx], files: Vec<String>) {
        let board = &self.board;
        let wanted = BTreeSet::from_iter(rivals);
        let covers =
            |other: &TaskIx| board[*other].is_reconciliation() && BTreeSet::from_iter(&board[*other].parents) == wanted;
        let earlier = rivals.first().and_then(|&rival| board.children(rival).iter().rev().copied().find(covers));
        match earlier {
            Some(earlier) if earlier != ix && !board[ix].parents.contains(&earlier) => self.add_parent(ix, earlier),
            // The reconciliation is there and the conflict is too, so another would not help.
            Some(_) => {
                let cause = format!("the work of {} still conflicts in {}", self.names(rivals), listed(&files, 10));
                self.block(ix, Block::Launch(cause));
            }
            None => {
                let goal = format!(
                    "The work of {} conflicts in {}. Your worktree holds it merged, with conflict markers. Resolve them, keeping the intent of each side.",
                    self.names(rivals),
                    listed(&files, 50)
                );
                let work = board.setup.rules.reconciler.clone().map_or(Work::Manual, Work::Agent);
                let spec = TaskSpec { goal: Some(goal), workspace: Workspace::Worktree, ..TaskSpec::new(work) };
                let below: Vec<BTreeSet<TaskIx>> = rivals.iter().map(|&rival| board.descendants(rival)).collect();
                let mut waiting = unstarted_below(board, rivals, |task| below.iter().all(|set| set.contains(&task)));
                waiting.insert(ix);
                self.interpose(ix, rivals, spec, files, waiting);
            }
        }
    }

    fn names(&self, tasks: &[TaskIx]) -> String {
        listed(tasks.iter().map(|&ix| self.board.name(ix)), 10)
    }

    /// Adds the reconciliation to the mission of `ix`, and makes `waiting` wait for it.
    fn interpose(
        &mut self,
        ix: TaskIx,
        rivals: &[TaskIx],
        spec: TaskSpec,
        files: Vec<String>,
        waiting: BTreeSet<TaskIx>,
    ) {
        let mission = self.board[ix].mission;
        let spec = TaskSpec { title: Some(format!("Reconcile {}", self.names(rivals))), literal: true, ..spec };
        let parents = rivals.iter().copied().filter(|&rival| self.board[rival].mission == mission).collect();
        let reconciliation = self.create_own(mission, "reconcile", Origin::Reconciliation { files }, spec, parents);
        for task in waiting {
            if self.board[task].mission == mission {
                self.add_parent(task, reconciliation);
            }
        }
    }

    fn add_parent(&mut self, ix: TaskIx, parent: TaskIx) {
        let task = &self.board[ix];
        let parents = task.parents.iter().copied().chain([parent]).collect();
        self.task_event(ix, TaskEvent::Redefined(Definition { parents, ..task.definition() }));
        self.enqueue(ix);
    }
}

fn ran_at_once(board: &Board, a: TaskIx, b: TaskIx, now: Time) -> bool {
    let end = |attempt: &Attempt| attempt.end.as_ref().map_or(now, |end| end.at);
    let meets = |x: &Attempt| board[b].attempts.iter().any(|y| x.started < end(y) && y.started < end(x));
    let reconciliations =
        board.children(a).intersection(board.children(b)).map(|&ix| &board[ix]).filter(|task| task.is_reconciliation());
    let reconciled = reconciliations.map(|task| task.since).max().unwrap_or_default();
    // A spawner reports the changes of the work that it handed out.
    let spawned = |a, b| board.spawners(a).any(|spawner| spawner == b);
    board[a].attempts.iter().filter(|attempt| attempt.started >= reconciled).any(meets)
        && !spawned(a, b)
        && !spawned(b, a)
}

/// The nearest descendants of `tasks` that have not started and that `wanted` picks.
fn unstarted_below(board: &Board, tasks: &[TaskIx], wanted: impl Fn(TaskIx) -> bool) -> BTreeSet<TaskIx> {
    let is_unstarted = |ix: TaskIx| matches!(board[ix].state, State::Todo { .. } | State::Ready { .. });
    let is_frontier = |ix: TaskIx| is_unstarted(ix) && wanted(ix);
    let below = reach(tasks.iter().copied(), |ix| {
        (!is_frontier(ix)).then(|| board.children(ix)).into_iter().flatten().copied()
    });
    // One that a rival waits for, as its ancestor or its spawn, must not wait in turn.
    let upstream = reach(tasks.iter().copied(), |ix| board[ix].parents.iter().chain(board.spawned(ix)).copied());
    below.into_iter().filter(|&ix| is_frontier(ix) && !upstream.contains(&ix)).collect()
}
