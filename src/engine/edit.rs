//! Giving a task that is not running a new definition.

use super::Engine;
use super::command::{Edit, NewTask, Reply};
use super::lending::cycle_through;
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::block::BlockKind;
use crate::board::event::{BudgetEvent, TaskEvent};
use crate::board::merge::MergeState;
use crate::board::spawner::SpawnerPhase;
use crate::board::spec::TaskSpec;
use crate::board::task::Definition;
use crate::board::{State, Status, TaskIx};
use std::collections::BTreeSet;

/// What a new definition means for what a task has done so far.
#[derive(PartialEq)]
pub(super) enum Aftermath {
    GoesOn,
    StartsAfresh,
    /// Its work stays in review, though it was done under the old definition.
    Outdated,
}

impl Engine {
    pub(super) fn edit(&mut self, edit: Edit) -> Result<Reply> {
        let ix = self.find(&edit.task)?;
        self.check_can_edit(ix)?;
        let task = self.board[ix].clone();
        if (&*task.spec, &task.parents) != (&edit.before.0, &edit.before.1) {
            return Err(
                Error::refused(format!("{} has been changed meanwhile", task.id)).hint("look at it, and edit it again")
            );
        }
        let is_to_be_held = edit.spec.hold;
        // Its plan's `hold` is kept, so that running the plan again does not undo a person's word.
        let new = NewTask {
            spec: TaskSpec { hold: task.spec.hold, ..edit.spec },
            parents: edit.parents,
            ..NewTask::default()
        };
        self.check_new(&new)?;
        let mut parents = self.find_parents(&new, Some(task.mission), &self.board[task.mission].name)?;
        let reconciliations: Vec<TaskIx> = task
            .parents
            .iter()
            .copied()
            .filter(|parent| self.board[*parent].is_reconciliation() && !parents.contains(parent))
            .collect();
        parents.extend(reconciliations);
        let has_new_parents = BTreeSet::from_iter(&parents) != BTreeSet::from_iter(&task.parents);
        if has_new_parents {
            self.check_new_parents(ix, &parents)?;
        }
        if task.checkout.is_some() && !new.spec.in_worktree() {
            return Err(Error::refused(format!(
                "{} has work in its worktree, which the shared folder would not show",
                task.id
            ))
            .hint("keep its workspace, or add a new task"));
        }
        if task.is_done() && new.spec.workspace != task.spec.workspace {
            return Err(Error::refused(format!("{} is done, and its work is in the shared folder", task.id))
                .hint("add a new task"));
        }
        if is_to_be_held {
            self.check_can_hold(ix)?;
        }
        if new.spec == *task.spec && !has_new_parents && is_to_be_held == task.is_held() {
            return Ok(Reply::saying(format!("that changes nothing for {}", task.id)));
        }

        let asks_the_same = new.spec.asks_the_same_as(&task.spec) && !has_new_parents;
        let mut is_outdated = task.is_done() && !asks_the_same;
        if new.spec != *task.spec || has_new_parents {
            let definition = self.define(&self.board[task.mission].plan, &task.id, new.spec.into(), parents);
            match self.redefine(ix, definition) {
                Aftermath::Outdated => is_outdated = !asks_the_same,
                Aftermath::StartsAfresh if !asks_the_same => {
                    self.discard_product(ix);
                    self.enqueue(ix);
                }
                Aftermath::StartsAfresh | Aftermath::GoesOn => {}
            }
            self.follow_new_settings(ix, &task.spec);
        }
        self.set_held(ix, is_to_be_held);
        Ok(self.describe_edit(ix, is_outdated))
    }

    /// The caller acts on the aftermath.
    pub(super) fn redefine(&mut self, ix: TaskIx, definition: Definition) -> Aftermath {
        let task = &self.board[ix];
        let has_new_grounds = !task.spec.has_gates_of(&definition.spec)
            || task.spec.workspace != definition.spec.workspace
            || definition.parents.iter().any(|parent| !task.parents.contains(parent));
        self.task_event(ix, TaskEvent::Redefined(definition));
        let task = &self.board[ix];
        match &task.state {
            State::Todo { .. } | State::Ready { .. } => Aftermath::StartsAfresh,
            State::Awaiting if task.spawning.phase == SpawnerPhase::Completed => Aftermath::StartsAfresh,
            State::Blocked(block) if block.kind() == BlockKind::Ask => Aftermath::StartsAfresh,
            State::Blocked(block) if block.kind().is_approvable() => {
                if has_new_grounds || !self.board.parents_done(ix) {
                    Aftermath::StartsAfresh
                } else {
                    Aftermath::Outdated
                }
            }
            _ => Aftermath::GoesOn,
        }
    }

    fn check_can_edit(&self, ix: TaskIx) -> Result<()> {
        let task = &self.board[ix];
        self.check_open(task.mission)?;
        let refused = |cause: &str| Error::refused(format!("{} cannot be edited: {cause}", task.id));
        match () {
            () if task.can_be_edited() => Ok(()),
            () if task.live().is_some() => Err(self.wrong_status(ix, "a running task cannot be edited")),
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

    fn check_new_parents(&self, ix: TaskIx, parents: &[TaskIx]) -> Result<()> {
        let board = &self.board;
        let id = &board[ix].id;
        if board[ix].is_done() {
            return Err(
                Error::refused(format!("{id} is done, so what it built on cannot change")).hint("add a new task")
            );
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
    fn follow_new_settings(&mut self, ix: TaskIx, old: &TaskSpec) {
        let spec = self.board[ix].spec.clone();
        if spec.budget != old.budget && self.board.task_budget(ix) != spec.budget.or(self.board.task_budget(ix)) {
            self.task_event(ix, TaskEvent::Budget(BudgetEvent::Set(spec.budget)));
        }
        if spec.merge != old.merge && self.board[ix].merge() == &MergeState::Unmerged && self.board[ix].is_done() {
            self.queue_if_due(ix);
        }
    }

    fn describe_edit(&self, ix: TaskIx, is_outdated: bool) -> Reply {
        let task = &self.board[ix];
        let name = self.board.name(ix);
        let word = shell_word(&name);
        let again = match task.status() {
            Status::Done => format!("`dagboard retry {word} --context TEXT`"),
            Status::Blocked => format!("`dagboard unblock {word}`"),
            _ => format!("`dagboard retry {word}`"),
        };
        let is_stopped = task.is_stuck() || task.status() == Status::Cancelled;
        let next = if is_stopped { format!("; {again} runs it") } else { String::new() };
        let outdated = is_outdated
            .then(|| format!("its work was done and checked under the old definition; {again} runs it again"));
        Reply {
            warnings: outdated.into_iter().chain(self.board.unseen_work(ix)).collect(),
            ..Reply::saying(format!("edited {}{next}", task.id))
        }
    }
}
