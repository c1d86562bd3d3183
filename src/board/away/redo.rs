//! What has to be done again if one task's answer or work is taken back.

use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::setup::Hearing;
use crate::board::task::{Acceptance, BlockKind, Origin, Stop};
use crate::board::{Board, Status, Task, TaskIx};
use crate::output::reference;
use std::collections::BTreeSet;

pub struct RedoPlan {
    pub root: TaskIx,
    /// The root and the tasks that built on it, which start again.
    pub again: Vec<TaskIx>,
    /// Agents at work that are told the right answer to an assumption, and go on.
    pub told: Vec<TaskIx>,
    /// Done spawners of the tasks that start again, which are woken once that work has ended again.
    pub woken: Vec<TaskIx>,
    /// Tasks below the root that have not begun, and now wait for the new work.
    pub waiting: Vec<TaskIx>,
    /// Unfinished tasks that those in `again` spawned. They are cancelled, as their spawner plans anew.
    pub dropped: Vec<TaskIx>,
    /// The tasks that do not run again for now, and whose worktrees hold work that rests on the root.
    pub stale: Vec<TaskIx>,
    /// Work that built on the root, and stays as it is.
    pub left: Vec<(TaskIx, Left)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Left {
    Merged,
    /// A person or a tracker said that it is done.
    DoneElsewhere,
    /// It built on the root only through work that is left for one of those reasons.
    Downstream,
    /// A task that is redone spawned it, and may ask for it again.
    Spawned,
}

impl Task {
    fn is_cancelled_or_about_to_be(&self) -> bool {
        self.status() == Status::Cancelled || self.live().is_some_and(|live| matches!(live.stop, Some(Stop::Cancel(_))))
    }

    /// The merge of a task that changed nothing brings only the work that it builds on.
    pub fn has_merged_changes(&self) -> bool {
        self.is_merged() && !self.is_empty()
    }

    fn reason_to_leave(&self) -> Option<Left> {
        match self.acceptance() {
            _ if self.has_merged_changes() => Some(Left::Merged),
            Some(Acceptance::Resolved | Acceptance::Imported) => Some(Left::DoneElsewhere),
            _ => None,
        }
    }

    fn has_begun(&self) -> bool {
        self.is_done() || !self.attempts.is_empty()
    }

    /// Whether there is work or an answer of its own to take back.
    pub fn can_be_redone(&self) -> bool {
        let is_open_question = self.spec.is_ask() && !self.is_done();
        self.has_begun() && !is_open_question && !self.is_cancelled_or_about_to_be()
    }
}

impl Board {
    pub fn redo_plan(&self, root: TaskIx) -> Result<RedoPlan> {
        let is_assumed = self[root].spec.is_ask() && self[root].open_assumptions().next().is_some();
        if is_assumed { self.correction_plan(root) } else { self.plan_from(root) }
    }

    /// For another answer to an assumption of `root`.
    pub fn correction_plan(&self, root: TaskIx) -> Result<RedoPlan> {
        let mut plan = self.plan_from(root)?;
        let reopened = BTreeSet::from_iter(plan.again.iter().chain(&plan.woken).copied());
        let needs_only_the_answer = |ix: TaskIx| match self[root].spec.is_ask() {
            true => self[ix].parents.iter().all(|parent| *parent == root || !reopened.contains(parent)),
            false => reopened.len() == 1,
        };
        let can_be_told = |ix: &TaskIx| self.can_change_course(*ix) && needs_only_the_answer(*ix);
        (plan.told, plan.again) = plan.again.iter().copied().partition(can_be_told);
        Ok(plan)
    }

    /// Whether it is an agent at work that can hear, and has put no old answer into other tasks or its variables.
    fn can_change_course(&self, ix: TaskIx) -> bool {
        let task = &self[ix];
        task.live().is_some_and(|live| live.stop.is_none())
            && self.setup.rules.agent_of(task).is_some_and(|agent| agent.hearing != Hearing::Never)
            && self.spawned(ix).is_empty()
            && task.spec.env.values().all(|value| reference::scan(value).is_empty())
    }

    fn plan_from(&self, root: TaskIx) -> Result<RedoPlan> {
        self.check_redo_root(root)?;
        let passes_it_on = |ix: TaskIx| {
            let task = &self[ix];
            ix == root
                || task.reason_to_leave().is_none() && task.does_the_work() && !task.is_cancelled_or_about_to_be()
        };
        let done_spawners = |ix: TaskIx| self.spawners(ix).filter(|&by| self[by].is_done());
        let affected = reach([root], |ix| {
            let next = self.children(ix).iter().copied().chain(done_spawners(ix));
            passes_it_on(ix).then_some(next).into_iter().flatten()
        });
        let sources = || affected.iter().copied().chain([root]).filter(|&ix| passes_it_on(ix));
        let with_new_parent: BTreeSet<TaskIx> = sources().flat_map(|ix| self.children(ix)).copied().collect();

        let mut plan = RedoPlan {
            root,
            again: vec![root],
            told: Vec::new(),
            woken: Vec::new(),
            waiting: Vec::new(),
            dropped: Vec::new(),
            stale: Vec::new(),
            left: Vec::new(),
        };
        for ix in affected.iter().copied().filter(|&ix| ix != root) {
            let task = &self[ix];
            // It looked at how two tasks overlapped in time, which stays as it was.
            let is_settled_overlap = task.is_reconciliation() && task.is_done() && !task.spec.in_worktree();
            match task.reason_to_leave() {
                Some(reason) => plan.left.push((ix, reason)),
                None if task.is_cancelled_or_about_to_be() => plan.stale.push(ix),
                None if !passes_it_on(ix) || is_settled_overlap => {}
                None if !with_new_parent.contains(&ix) => plan.woken.push(ix),
                None if task.has_begun() => plan.again.push(ix),
                None => plan.waiting.push(ix),
            }
        }
        let downstream = reach(plan.left.iter().map(|&(ix, _)| ix), |ix| self.children(ix).iter().copied());
        let kept = downstream.into_iter().filter(|ix| !affected.contains(ix) && self[*ix].has_begun());
        plan.left.extend(kept.map(|ix| (ix, self[ix].reason_to_leave().unwrap_or(Left::Downstream))));
        self.set_aside_spawned(&mut plan);
        plan.stale.retain(|&ix| self[ix].has_worktree_work() || self[ix].checkout.is_some());
        let touched = [&plan.again, &plan.woken, &plan.dropped, &plan.stale];
        touched.into_iter().flatten().try_for_each(|&ix| self.check_is_free(ix))?;
        Ok(plan)
    }

    /// What a redone task spawned rests on its old work, and only that task can say what is still wanted.
    fn set_aside_spawned(&self, plan: &mut RedoPlan) {
        let spawned = reach(plan.again.iter().copied(), |ix| self.spawned(ix).iter().copied());
        for tasks in [&mut plan.again, &mut plan.woken, &mut plan.waiting, &mut plan.stale] {
            tasks.retain(|ix| *ix == plan.root || !spawned.contains(ix));
        }
        plan.left.retain(|(ix, _)| !spawned.contains(ix));
        for ix in spawned.into_iter().filter(|&ix| ix != plan.root) {
            let reason = self[ix].reason_to_leave();
            plan.stale.extend((reason != Some(Left::Merged)).then_some(ix));
            match self[ix].is_done() {
                true => plan.left.push((ix, reason.unwrap_or(Left::Spawned))),
                false if self[ix].is_cancelled_or_about_to_be() => {}
                false => plan.dropped.push(ix),
            }
        }
    }

    fn check_redo_root(&self, root: TaskIx) -> Result<()> {
        let task = &self[root];
        let name = self.name(root);
        let word = shell_word(&name);
        let mission = self.mission_of(root);
        let (cause, hint) = match task.spawner() {
            _ if mission.end.is_some() && mission.spec.coordination.is_some() => {
                ("its mission has ended", "`dagboard mission amend` takes that up again".to_owned())
            }
            _ if task.origin == Origin::Coordinator => {
                ("it leads a mission", format!("correct it with `dagboard tell {word} TEXT`"))
            }
            _ if task.is_examiner() => {
                ("it follows from its mission", "`dagboard mission amend` judges the work again".to_owned())
            }
            Some(caller) if task.is_delegated() => {
                ("it is part of its caller's work", format!("redo {} instead", self.name(caller)))
            }
            _ if task.has_merged_changes() => {
                ("its work is already merged, and is left alone", "add a new task for the change".to_owned())
            }
            _ if task.is_cancelled_or_about_to_be() => {
                ("it is cancelled", format!("run it again with `dagboard retry {word} --context TEXT`"))
            }
            _ if task.can_be_redone() => return Ok(()),
            _ if task.spec.is_ask() => {
                ("it is not done yet", format!("answer it with `dagboard unblock {word} --context TEXT`"))
            }
            _ => ("it has not run yet", format!("change it with `dagboard edit {word}`")),
        };
        Err(Error::refused(format!("{name} cannot be redone: {cause}")).hint(hint))
    }

    fn check_is_free(&self, ix: TaskIx) -> Result<()> {
        let task = &self[ix];
        if matches!(task.merge(), MergeState::Landing(..)) {
            return Err(Error::refused(format!("{} is being merged", task.id)).hint("try again in a moment"));
        }
        if task.block_kind() == Some(BlockKind::TakenOver) || task.is_being_taken_over() {
            return Err(Error::refused(format!("you have taken {} over", task.id)).hint("unblock or cancel it first"));
        }
        Ok(())
    }
}
