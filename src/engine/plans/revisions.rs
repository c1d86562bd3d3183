//! Laying a new reading of a task's file over the task, so that a person's edits stay unless the file changed that field.

use super::with_reconciliations;
use crate::board::event::TaskEvent;
use crate::board::plans::{TaskSpec, Workspace};
use crate::board::task::planned::PARENTS;
use crate::board::task::{Definition, Origin, Planned, Revision};
use crate::board::{Board, Task, TaskIx};
use crate::engine::spawning::lending::cycle_through;
use crate::engine::transaction::Transaction;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A task as it would be under a new reading.
pub struct Revised {
    pub spec: Arc<TaskSpec>,
    pub parents: Vec<TaskIx>,
    pub planned: Option<Arc<Planned>>,
    /// The fields in which the file has replaced a person's edit.
    pub replaced: Vec<String>,
}

/// The workspace of a task that has begun, and so has work there.
pub fn settled_workspace(task: &Task) -> Option<Workspace> {
    let has_begun = !task.attempts.is_empty() || task.checkout.is_some();
    has_begun.then_some(task.spec.workspace)
}

fn same_tasks(board: &Board, a: &[TaskIx], b: &[TaskIx]) -> bool {
    let is_planned = |ix: &&TaskIx| !board.get(**ix).is_some_and(Task::is_reconciliation);
    a == b || BTreeSet::from_iter(a.iter().filter(is_planned)) == BTreeSet::from_iter(b.iter().filter(is_planned))
}

fn fields_changed_by_file(board: &Board, task: &Task, read: &Revision) -> Vec<String> {
    let parents = task.planned.as_ref().map_or(&task.parents, |planned| &planned.parents);
    let mut fields = read.written.differences(task.written_spec());
    fields.extend((!same_tasks(board, &read.parents, parents)).then(|| PARENTS.to_owned()));
    fields
}

pub fn revise(board: &Board, ix: TaskIx, read: &Revision) -> Revised {
    let task = board.get(ix);
    let (mut spec, mut parents) = (read.spec.clone(), read.parents.clone());
    let (mut replaced, mut edited) = (Vec::new(), Vec::new());
    if let Some(task) = task.filter(|task| !task.edited_fields().is_empty()) {
        let changed = fields_changed_by_file(board, task, read);
        (replaced, edited) = task.edited_fields().iter().cloned().partition(|field| changed.contains(field));
        spec = spec.with_fields_of(&task.spec, &edited).into();
        if edited.iter().any(|field| field == PARENTS) {
            parents = task.parents.clone();
        }
    }
    if task.is_some_and(|task| task.checkout.is_some()) && !spec.in_worktree() && !spec.is_ask() {
        let is_command = spec.agent().is_none();
        Arc::make_mut(&mut spec).workspace = if is_command { Workspace::Inherited } else { Workspace::Worktree };
    }
    let parents = with_reconciliations(board, ix, parents);
    let planned = Planned { written: Some(read.written.clone()), parents: read.parents.clone(), edited, newer: None };
    Revised { planned: planned.kept_for(&spec, &parents), spec, parents, replaced }
}

/// Whether the file now asks for other work than `ix` was given. New settings and defaults do not count.
pub fn asks_for_other_work(board: &Board, ix: TaskIx, read: &Revision) -> bool {
    let task = &board[ix];
    let changed = fields_changed_by_file(board, task, read);
    // Format 2 stored a named check as its command. Work that is in review has had what a `review` asks for.
    let is_in_review = task.block().is_some();
    let with_commands = |spec: &TaskSpec| TaskSpec {
        verify: board.setup.rules.defaults.shown_commands(spec),
        checks: Vec::new(),
        review: spec.review || is_in_review,
        ..spec.clone()
    };
    let has_new_parents =
        changed.iter().any(|field| field == PARENTS) && !same_tasks(board, &read.parents, &task.parents);
    let assumes_otherwise = task.open_assumptions().next().is_some() && read.spec.assume != task.spec.assume;
    has_new_parents
        || assumes_otherwise
        || !changed.is_empty()
            && !with_commands(&task.spec.with_fields_of(&read.spec, &changed))
                .asks_the_same_as(&with_commands(&task.spec))
}

/// Has `ix` take `newer` if it ever runs again. With `None`, its file is again what it was.
pub fn keep_for_later(tx: &mut Transaction, ix: TaskIx, newer: Option<Revision>) {
    let task = &tx.board[ix];
    if task.newer_revision() != newer.as_ref() {
        let planned = Planned { newer, ..task.as_planned() }.kept_for(&task.spec, &task.parents);
        let definition = Definition { planned, ..task.definition() };
        tx.as_board(|tx| tx.task_event(ix, TaskEvent::Redefined(definition)));
    }
}

/// `ix` is about to be done again. Returns whether it had a newer definition to take.
pub fn take_newer(tx: &mut Transaction, ix: TaskIx) -> bool {
    let (board, task) = (&tx.board, &tx.board[ix]);
    let Some(mut newer) = task.newer_revision().cloned() else { return false };
    let are_all_here = newer.parents.iter().all(|&parent| board.get(parent).is_some());
    if !are_all_here || cycle_through(board, ix, None, &newer.parents).is_some() {
        newer.parents = task.parents.clone();
    }
    let Revised { spec, parents, planned, .. } = revise(board, ix, &newer);
    let definition = Definition { spec, parents, planned, ..task.definition() };
    tx.as_board(|tx| tx.task_event(ix, TaskEvent::Redefined(definition)));
    true
}

/// What `task` has to remember once a person has given it `spec` and `parents`.
pub fn after_edit(task: &Task, spec: &TaskSpec, parents: &[TaskIx]) -> Option<Arc<Planned>> {
    if task.origin != Origin::Plan {
        return None;
    }
    let mut planned = task.as_planned();
    let has_new_parents = BTreeSet::from_iter(parents) != BTreeSet::from_iter(&task.parents);
    planned.edited.extend(spec.differences(&task.spec).into_iter().chain(has_new_parents.then(|| PARENTS.to_owned())));
    planned.edited.sort();
    planned.edited.dedup();
    planned.kept_for(spec, parents)
}
