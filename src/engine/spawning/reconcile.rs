//! When two tasks changed the same files, nothing builds on them until someone has looked.

use crate::base::text::listed;
use crate::base::units::Time;
use crate::board::event::TaskEvent;
use crate::board::graph::reach;
use crate::board::plans::{TaskSpec, Work, Workspace};
use crate::board::task::{Attempt, Block, Definition, Origin};
use crate::board::{Board, State, TaskIx};
use crate::engine::transaction::Transaction;
use std::collections::BTreeSet;

/// `ix` has just finished in the shared workspace.
pub fn reconcile_overlaps(tx: &mut Transaction, ix: TaskIx) {
    let board = &tx.board;
    let task = &board[ix];
    if task.spec.in_worktree() {
        return;
    }
    let mut rivals = BTreeSet::new();
    let mut files = BTreeSet::new();
    for path in task.product.iter().flat_map(|product| &product.changed) {
        for other in board.changed_by(path).filter(|&other| other != ix && ran_at_once(board, ix, other, tx.now)) {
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
        names(&tx.board, &rivals),
        listed(&files, 50)
    );
    let work = tx.board.setup.rules.reconciler.clone().map_or_else(|| Work::Ask(goal.clone()), Work::Agent);
    let spec = TaskSpec { goal: Some(goal), ..TaskSpec::new(work) };
    let waiting = unstarted_below(&tx.board, &rivals, |_| true);
    interpose(tx, ix, &rivals, spec, files.into_iter().collect(), waiting);
}

/// `ix` could not start, because the work of `rivals`, which it builds on, does not merge.
pub fn reconcile_worktrees(tx: &mut Transaction, ix: TaskIx, rivals: &[TaskIx], files: Vec<String>) {
    let board = &tx.board;
    let wanted = BTreeSet::from_iter(rivals);
    let covers =
        |other: &TaskIx| board[*other].is_reconciliation() && BTreeSet::from_iter(&board[*other].parents) == wanted;
    let earlier = rivals.first().and_then(|&rival| board.children(rival).iter().rev().copied().find(covers));
    match earlier {
        Some(earlier) if earlier != ix && !board[ix].parents.contains(&earlier) => add_parent(tx, ix, earlier),
        // The reconciliation is there and the conflict is too, so another would not help.
        Some(_) => {
            let cause = format!("the work of {} still conflicts in {}", names(&tx.board, rivals), listed(&files, 10));
            tx.block(ix, Block::Launch(cause));
        }
        None => {
            let goal = format!(
                "The work of {} conflicts in {}. Your worktree holds it merged, with conflict markers. Resolve them, keeping the intent of each side.",
                names(&tx.board, rivals),
                listed(&files, 50)
            );
            let work = board.setup.rules.reconciler.clone().map_or(Work::Manual, Work::Agent);
            let mut spec = TaskSpec { goal: Some(goal), workspace: Workspace::Worktree, ..TaskSpec::new(work) };
            take_gates(board, rivals, &mut spec);
            let below: Vec<BTreeSet<TaskIx>> = rivals.iter().map(|&rival| board.descendants(rival)).collect();
            let mut waiting = unstarted_below(board, rivals, |task| below.iter().all(|set| set.contains(&task)));
            waiting.insert(ix);
            interpose(tx, ix, rivals, spec, files, waiting);
        }
    }
}

/// An agent's reconciliation has to pass what the work that it mends passed, and is reviewed if that was.
pub fn take_gates(board: &Board, rivals: &[TaskIx], spec: &mut TaskSpec) {
    if spec.agent().is_none() {
        return;
    }
    for rival in rivals.iter().map(|&ix| board.filled_spec(ix).unwrap_or_else(|_| board[ix].spec.clone())) {
        spec.review |= rival.review;
        spec.review_before_merge |= rival.review_before_merge;
        // Any other command means something only with its own task's folder and variables.
        let is_portable =
            |check: &&String| rival.cwd.is_none() && rival.env.is_empty() && !check.contains("DAGBOARD_TASK");
        for (own, theirs) in [(&mut spec.verify, &rival.verify), (&mut spec.checks, &rival.checks)] {
            let new = Vec::from_iter(theirs.iter().filter(is_portable).filter(|it| !own.contains(it)).cloned());
            own.extend(new);
        }
    }
}

fn names(board: &Board, tasks: &[TaskIx]) -> String {
    listed(tasks.iter().map(|&ix| board.name(ix)), 10)
}

/// Adds the reconciliation to the mission of `ix`, and makes `waiting` wait for it.
fn interpose(
    tx: &mut Transaction,
    ix: TaskIx,
    rivals: &[TaskIx],
    spec: TaskSpec,
    files: Vec<String>,
    waiting: BTreeSet<TaskIx>,
) {
    let mission = tx.board[ix].mission;
    let spec = TaskSpec { title: Some(format!("Reconcile {}", names(&tx.board, rivals))), literal: true, ..spec };
    let parents = rivals.iter().copied().filter(|&rival| tx.board[rival].mission == mission).collect();
    let reconciliation = tx.create_own(mission, "reconcile", Origin::Reconciliation { files }, spec, parents);
    for task in waiting {
        if tx.board[task].mission == mission {
            add_parent(tx, task, reconciliation);
        }
    }
}

fn add_parent(tx: &mut Transaction, ix: TaskIx, parent: TaskIx) {
    let task = &tx.board[ix];
    let parents = task.parents.iter().copied().chain([parent]).collect();
    tx.task_event(ix, TaskEvent::Redefined(Definition { parents, ..task.definition() }));
    tx.enqueue(ix);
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
