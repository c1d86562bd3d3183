//! What a task gets whether or not it asks: a worktree where it needs one, and the person's checks and review.

use crate::board::plans::{TaskSpec, Workspace};
use crate::board::task::Origin;
use crate::board::{Board, TaskIx};
use crate::engine::transaction::Transaction;

/// Gives `spec` the checks and the review of the settings' defaults, if those are for it. Returns the fields that lacked them.
pub fn add_default_gates(board: &Board, spec: &mut TaskSpec) -> Vec<&'static str> {
    let rules = &board.setup.rules;
    let defaults = &rules.defaults.spec;
    let mut restored = Vec::new();
    if spec.is_ask() || rules.defaults.are_for_goals && !rules.changes_files(spec) {
        return restored;
    }
    let lists = [("verify", &mut spec.verify, &defaults.verify), ("checks", &mut spec.checks, &defaults.checks)];
    for (field, own, by_default) in lists {
        let missing = Vec::from_iter(by_default.iter().filter(|check| !own.contains(check)).cloned());
        restored.extend((!missing.is_empty()).then_some(field));
        own.extend(missing);
    }
    if defaults.review && !spec.review && !spec.review_before_merge {
        spec.review = true;
        restored.push("review");
    }
    restored
}

/// Holds what an agent adds to the person's defaults. Returns the fields in which that overrules it. Rounds under a
/// rubric run unattended, and a delegate's caller waits for it, so those `cannot_wait` for a review.
pub fn hold_to_defaults(board: &Board, spec: &mut TaskSpec, cannot_wait: bool) -> Vec<&'static str> {
    let rules = &board.setup.rules;
    let mut restored = add_default_gates(board, spec);
    let defaults = &rules.defaults.spec;
    let defers_review = cannot_wait && defaults.review && spec.review;
    // Only work in a worktree has a merge for its review to wait for.
    let review_needs_one = defers_review && rules.is_repository && defaults.workspace != Workspace::Shared;
    if (defaults.in_worktree() || review_needs_one) && rules.changes_files(spec) && !spec.in_worktree() {
        restored.extend((spec.workspace == Workspace::Shared).then_some("workspace"));
        spec.workspace = Workspace::Worktree;
    }
    if defers_review {
        (spec.review, spec.review_before_merge) = (false, true);
    }
    restored
}

/// Whether a delegate would change the person's checkout for a caller that may not.
pub fn would_write_for_caller(board: &Board, caller: TaskIx, spec: &TaskSpec) -> bool {
    let (rules, own) = (&board.setup.rules, &board[caller]);
    let is_read_only =
        own.origin == Origin::Coordinator || own.agent().is_some_and(|agent| !rules.agent_changes_files(agent));
    let is_in_checkout = !own.spec.in_worktree() && board.spawner_in_worktree(caller).is_none();
    is_read_only && is_in_checkout && rules.changes_files(spec)
}

/// Sees to `spec`, which is to be the new definition of `ix`, with these `parents`.
pub fn protect_changed(board: &Board, ix: TaskIx, spec: &mut TaskSpec, parents: &[TaskIx]) {
    let (rules, task) = (&board.setup.rules, &board[ix]);
    if task.is_done()
        || !task.does_the_work()
        || task.is_reconciliation()
        || task.is_delegated()
        || task.subject().is_some()
    {
        return;
    }
    let has_new_writer = rules.changes_files(spec) && !rules.changes_files(&task.spec);
    if has_new_writer && (rules.defaults.are_for_goals || task.spec.is_ask()) {
        add_default_gates(board, spec);
    }
    let may_move = has_new_writer || task.attempts.is_empty();
    if may_move {
        spec.workspace = spec.placed(rules, || board.follows_worktree(parents));
    }
}

pub fn place_before_start(tx: &mut Transaction, ix: TaskIx) {
    let workspace = tx.board.workspace_at_start(ix);
    if workspace != tx.board[ix].spec.workspace {
        tx.change_spec(ix, TaskSpec { workspace, ..TaskSpec::clone(&tx.board[ix].spec) });
    }
}
