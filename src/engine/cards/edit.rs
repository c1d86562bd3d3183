//! Giving a task that is not running a new definition.

use super::add::{NewTask, check_new, find_parents};
use super::hold::{check_can_hold, set_held};
use super::safeguards::protect_changed;
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::event::{BudgetEvent, TaskEvent};
use crate::board::merging::MergeState;
use crate::board::plans::Workspace;
use crate::board::plans::{MergeWhen, TaskSpec};
use crate::board::shelf::Refusal;
use crate::board::task::{BlockKind, Definition, SpawnerPhase};
use crate::board::{Board, State, Status, TaskIx};
use crate::engine::merging::queue_if_due;
use crate::engine::plans::revisions::after_edit;
use crate::engine::refusals::{check_open, wrong_status};
use crate::engine::reply::Reply;
use crate::engine::spawning::lending::cycle_through;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What a new definition means for what a task has done so far.
#[derive(PartialEq)]
pub enum Redefined {
    GoesOn,
    StartsAfresh,
    /// Its work stays in review, though it was done under the old definition.
    Outdated,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub task: String,
    /// The definition that the person started from, so that no other change is overwritten unseen.
    pub before: (TaskSpec, Vec<TaskIx>),
    /// Its `hold` says whether the task is to be held now.
    pub spec: TaskSpec,
    pub parents: Vec<String>,
}

impl CommandRule for Edit {
    const GIVEN_BY: Giver = Giver::Person("edit a task");

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let edit = self;
        let ix = tx.find(&edit.task)?;
        check_can_edit(&tx.board, ix)?;
        let task = tx.board[ix].clone();
        if (&*task.spec, &task.parents) != (&edit.before.0, &edit.before.1) {
            return Err(Error::refused(format!("{} has been changed meanwhile", task.id))
                .hint("look at it, and edit it again")
                .into());
        }
        let is_to_be_held = edit.spec.hold;
        // Its plan's `hold` is kept, so that running the plan again does not undo a person's word.
        let mut new = NewTask {
            spec: TaskSpec { hold: task.spec.hold, review_before_merge: task.spec.review_before_merge, ..edit.spec },
            parents: edit.parents,
            ..NewTask::default()
        };
        if task.spec.workspace == Workspace::Inherited && new.spec.can_be_placed() {
            new.spec.workspace = new.spec.placed(&tx.board.setup.rules, || true);
        }
        check_new(&tx.board, &new)?;
        let mut parents = find_parents(&tx.board, &new, Some(task.mission), &tx.board[task.mission].name)?;
        let reconciliations: Vec<TaskIx> = task
            .parents
            .iter()
            .copied()
            .filter(|parent| tx.board[*parent].is_reconciliation() && !parents.contains(parent))
            .collect();
        parents.extend(reconciliations);
        let has_new_parents = BTreeSet::from_iter(&parents) != BTreeSet::from_iter(&task.parents);
        if has_new_parents {
            check_new_parents(&tx.board, ix, &parents)?;
        }
        protect_changed(&tx.board, ix, &mut new.spec, &parents);
        if new.spec.merge != MergeWhen::Manual && !new.spec.in_worktree() {
            return Err(Error::bad_input(format!(
                "{} has no worktree, so there is nothing for `merge: auto` to merge",
                task.id
            ))
            .hint("give it `workspace: worktree`")
            .into());
        }
        if task.checkout.is_some() && !new.spec.in_worktree() {
            return Err(Error::refused(format!(
                "{} has work in its worktree, which the shared folder would not show",
                task.id
            ))
            .hint("keep its workspace, or add a new task")
            .into());
        }
        if task.is_done() && new.spec.in_worktree() != task.spec.in_worktree() {
            return Err(Error::refused(format!("{} is done, and its work is in the shared folder", task.id))
                .hint("add a new task")
                .into());
        }
        if task.is_done() && new.spec.assume != task.spec.assume {
            return Err(Error::refused(format!("{} has its answer already, so `assume` has no effect", task.id))
                .hint(format!("give another with `dagboard redo {} --context TEXT`", shell_word(&edit.task)))
                .into());
        }
        if is_to_be_held {
            check_can_hold(&tx.board, ix)?;
        }
        if new.spec == *task.spec && !has_new_parents && is_to_be_held == task.is_held() {
            return Ok(Reply::saying(format!("that changes nothing for {}", task.id)));
        }

        let asks_the_same = new.spec.asks_the_same_as(&task.spec) && !has_new_parents;
        let mut is_outdated = task.is_done() && !asks_the_same;
        if new.spec != *task.spec || has_new_parents {
            let planned = after_edit(&task, &new.spec, &parents);
            let definition = tx.define(&tx.board[task.mission].plan, &task.id, new.spec.into(), parents)?;
            match redefine(tx, ix, Definition { planned, ..definition }) {
                Redefined::Outdated => is_outdated = !asks_the_same,
                Redefined::StartsAfresh if !asks_the_same => {
                    tx.discard_product(ix);
                    tx.enqueue(ix);
                }
                Redefined::StartsAfresh | Redefined::GoesOn => {}
            }
            follow_new_settings(tx, ix, &task.spec);
        }
        set_held(tx, ix, is_to_be_held);
        Ok(describe_edit(&tx.board, ix, is_outdated))
    }
}

/// The caller acts on the redefined.
pub fn redefine(tx: &mut Transaction, ix: TaskIx, definition: Definition) -> Redefined {
    let task = &tx.board[ix];
    let has_new_grounds = !task.spec.has_gates_of(&definition.spec)
        || task.spec.in_worktree() != definition.spec.in_worktree()
        || definition.parents.iter().any(|parent| !task.parents.contains(parent));
    tx.task_event(ix, TaskEvent::Redefined(definition));
    let task = &tx.board[ix];
    match &task.state {
        State::Todo { .. } | State::Ready { .. } => Redefined::StartsAfresh,
        State::Awaiting if task.spawning.phase == SpawnerPhase::Completed => Redefined::StartsAfresh,
        State::Blocked(block) if block.kind() == BlockKind::Ask => Redefined::StartsAfresh,
        State::Blocked(block) if block.kind().is_approvable() => {
            if has_new_grounds || !tx.board.parents_done(ix) {
                Redefined::StartsAfresh
            } else {
                Redefined::Outdated
            }
        }
        _ => Redefined::GoesOn,
    }
}

fn check_can_edit(board: &Board, ix: TaskIx) -> Result<()> {
    let task = &board[ix];
    check_open(board, task.mission)?;
    let refused = |cause: &str| Error::refused(format!("{} cannot be edited: {cause}", task.id));
    match () {
        () if task.can_be_edited() => Ok(()),
        () if task.live().is_some() => Err(wrong_status(board, ix, "a running task cannot be edited")),
        () if task.merge().is_in_queue() => {
            Err(refused("it is being merged").hint("let that finish, or cancel the merge"))
        }
        () if task.is_reconciliation() => {
            Err(refused("the board made it for a conflict").hint("`dagboard retry --agent` hands it to an agent"))
        }
        () if task.does_the_work() => Err(refused("you have taken it over").hint("unblock or approve it first")),
        () => Err(refused("it follows from its mission").hint("`dagboard mission amend` changes that")),
    }
}

fn check_new_parents(board: &Board, ix: TaskIx, parents: &[TaskIx]) -> Result<()> {
    let id = &board[ix].id;
    if board[ix].is_done() {
        return Err(Error::refused(format!("{id} is done, so what it built on cannot change")).hint("add a new task"));
    }
    match parents.iter().find_map(|&parent| Some((parent, cycle_through(board, ix, None, &[parent])?))) {
        Some((parent, cycle)) if parent == ix => {
            Err(Error::bad_input(format!("that is a cycle: {id} would wait for itself ({cycle})"))
                .hint("leave that parent out"))
        }
        Some((parent, cycle)) => {
            Err(Error::bad_input(format!("that is a cycle: {} already waits for {id} ({cycle})", board[parent].id))
                .hint("leave that parent out"))
        }
        None => Ok(()),
    }
}

/// Sees to the fields whose moment would otherwise have passed.
fn follow_new_settings(tx: &mut Transaction, ix: TaskIx, old: &TaskSpec) {
    let spec = tx.board[ix].spec.clone();
    if spec.budget != old.budget && tx.board.task_budget(ix) != spec.budget.or(tx.board.task_budget(ix)) {
        tx.task_event(ix, TaskEvent::Budget(BudgetEvent::Set(spec.budget)));
    }
    if spec.merge != old.merge && tx.board[ix].merge() == &MergeState::Unmerged && tx.board[ix].is_done() {
        queue_if_due(tx, ix);
    }
}

fn describe_edit(board: &Board, ix: TaskIx, is_outdated: bool) -> Reply {
    let task = &board[ix];
    let name = board.name(ix);
    let word = shell_word(&name);
    let again = match task.status() {
        Status::Done => format!("`dagboard retry {word} --context TEXT`"),
        Status::Blocked => format!("`dagboard unblock {word}`"),
        _ => format!("`dagboard retry {word}`"),
    };
    let is_stopped = task.is_stuck() || task.status() == Status::Cancelled;
    let next = if is_stopped { format!("; {again} runs it") } else { String::new() };
    let outdated =
        is_outdated.then(|| format!("its work was done and checked under the old definition; {again} runs it again"));
    Reply {
        warnings: outdated.into_iter().chain(board.unseen_work(ix)).collect(),
        ..Reply::saying(format!("edited {}{next}", task.id))
    }
}
