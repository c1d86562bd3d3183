//! Where a task works that does not say so itself. An agent that can change files gets a worktree, to spare the
//! person's checkout, and so does any task after one that has a worktree, to see that work.

use super::spec::{MergeWhen, Plan, PlannedTask, TaskSpec, Work, Workspace};
use crate::base::text::listed;
use crate::board::graph::{reach, stages};
use crate::board::setup::Rules;
use crate::board::{Board, TaskIx};
use std::sync::Arc;

impl TaskSpec {
    /// Whether it is in the shared folder only for want of a reason to leave it.
    pub fn can_be_placed(&self) -> bool {
        self.workspace == Workspace::Unstated && !self.is_ask()
    }

    /// Its workspace, once the rules have had their say.
    pub fn placed(&self, rules: &Rules, follows_worktree: impl FnOnce() -> bool) -> Workspace {
        let is_moved = self.can_be_placed() && (rules.is_repository && rules.changes_files(self) || follows_worktree());
        match self.work {
            _ if !is_moved => self.workspace,
            Work::Shell(_) | Work::Argv(_) => Workspace::Inherited,
            _ => Workspace::Worktree,
        }
    }

    /// Only work in a worktree is merged.
    pub fn put_in(&mut self, workspace: Workspace) {
        self.workspace = workspace;
        if !self.in_worktree() {
            self.merge = MergeWhen::Manual;
        }
    }
}

impl Plan {
    /// The positions of its tasks, each after its parents. With a cycle there are none.
    pub fn in_order(&self) -> Vec<usize> {
        let stages = stages(&Vec::from_iter(self.tasks.iter().map(|task| &task.parents[..]))).unwrap_or_default();
        let mut order = Vec::from_iter(0..stages.len());
        order.sort_by_key(|&at| stages[at]);
        order
    }

    /// Gives each task its workspace. `settled` has the workspace of one that has begun, and so cannot move.
    pub fn place(&mut self, rules: &Rules, settled: impl Fn(usize) -> Option<Workspace>) {
        let mut leads_to_worktree = vec![false; self.tasks.len()];
        for at in self.in_order() {
            let PlannedTask { spec, parents, written, .. } = &mut self.tasks[at];
            let follows = parents.iter().any(|&parent| leads_to_worktree[parent]);
            let by_rule = spec.placed(rules, || follows);
            let workspace = settled(at).filter(|_| spec.can_be_placed()).unwrap_or(by_rule);
            if workspace != spec.workspace || spec.merge != MergeWhen::Manual && !spec.in_worktree() {
                written.get_or_insert_with(|| spec.clone());
                Arc::make_mut(spec).put_in(workspace);
            }
            leads_to_worktree[at] = follows || spec.in_worktree();
        }
    }

    /// Warnings of the tasks that will not see what a parent of theirs does.
    pub fn unseen_work(&self, rules: &Rules) -> Vec<String> {
        let pairs = self.tasks.iter().flat_map(|task| {
            task.parents.iter().map(move |&parent| (&task.id, &*task.spec, &*self.tasks[parent].spec))
        });
        unseen_work(rules, pairs)
    }
}

impl Board {
    /// Where `ix` would work if it started now. A reason for a worktree may have come since it was added: the first
    /// commit, or work that its parent spawned.
    pub fn workspace_at_start(&self, ix: TaskIx) -> Workspace {
        let task = &self[ix];
        let has_begun = task.attempts.iter().any(|attempt| attempt.started_seq > task.taken_back.outdated);
        if has_begun || task.is_delegated() || task.subject().is_some() {
            return task.spec.workspace;
        }
        let is_near = || self.worktree_tasks().iter().any(|&other| self[other].mission == task.mission);
        task.spec.placed(&self.setup.rules, || !task.parents.is_empty() && is_near() && !self.lineage([ix]).is_empty())
    }

    /// Whether a task with these `parents` comes after one that has a worktree.
    pub fn follows_worktree(&self, parents: &[TaskIx]) -> bool {
        let in_worktree = |ix: &TaskIx| self[*ix].spec.in_worktree();
        let ancestors = || reach(parents.iter().copied(), |ix| self[ix].parents.iter().copied());
        self.index.placed_in_worktrees > 0 && (parents.iter().any(in_worktree) || ancestors().iter().any(in_worktree))
    }

    pub fn unseen_work(&self, ix: TaskIx) -> Vec<String> {
        let task = &self[ix];
        let parents = task.parents.iter().map(|&parent| &self[parent]).filter(|parent| !parent.is_merged());
        unseen_work(&self.setup.rules, parents.map(|parent| (&task.id, &*task.spec, &*parent.spec)))
    }
}

/// Each pair is a task's id, its spec and that of a parent.
fn unseen_work<'a>(
    rules: &Rules,
    pairs: impl Iterator<Item = (&'a String, &'a TaskSpec, &'a TaskSpec)>,
) -> Vec<String> {
    let (mut in_shared_folder, mut in_worktrees) = (Vec::new(), Vec::new());
    for (id, task, parent) in pairs.filter(|(_, task, _)| !task.is_ask()) {
        let leaves_files = !parent.artifacts.is_empty() || !parent.edits.is_empty() || rules.changes_files(parent);
        match (task.in_worktree(), parent.in_worktree()) {
            (false, true) => in_shared_folder.push(id),
            (true, false) if leaves_files => in_worktrees.push(id),
            _ => {}
        }
    }
    let warning = |mut ids: Vec<&String>, lack: &str, cure: &str| {
        ids.dedup();
        (!ids.is_empty()).then(|| format!("{lack}, so {} will not see that; {cure}", listed(ids, 10)))
    };
    let warnings = [
        warning(
            in_shared_folder,
            "the shared folder lacks what a parent changes in its worktree",
            "`workspace: worktree` would",
        ),
        warning(
            in_worktrees,
            "a worktree lacks what a parent leaves uncommitted in the shared folder",
            "give both the same `workspace`",
        ),
    ];
    warnings.into_iter().flatten().collect()
}
