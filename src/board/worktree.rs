//! What git needs to know of a task's worktree, and which tasks' work is still to be merged.

use super::acceptance::Acceptance;
use super::block::AnswerKind;
use super::graph::reach;
use super::merge::{Landed, MergeState};
use super::task::Origin;
use super::{Board, MissionIx, State, Task, TaskIx};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use uuid::Uuid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub task: TaskIx,
    pub uuid: Uuid,
    pub label: String,
    /// Its folder's name.
    pub name: String,
    /// `MISSION/ID`, in a form that any branch can have.
    branch_stem: String,
    pub has_had_branch: bool,
    /// The branch that it started from.
    pub target: Option<String>,
    pub is_done: bool,
    /// For a reconciliation, the files in conflict.
    pub reconciles: Option<Vec<String>>,
    /// Whether someone has answered it since it was last reopened, and so has had their say on a conflict.
    pub has_been_answered: bool,
    /// The target of a merge that it is to mend.
    pub mends_merge_into: Option<String>,
    /// The event by which a redo made its own work so far worthless, unless some of that has been merged.
    pub outdated_seq: Option<u64>,
    /// What its backlog gives it to read, which may never have been committed.
    #[serde(default)]
    pub spec_files: Vec<String>,
    pub landed: Option<Landed>,
    /// What has been merged of it and of its ancestors.
    pub landed_above: Vec<Landed>,
    /// The nearest ancestors with worktrees, in the order to merge them.
    pub parents: Vec<Worktree>,
    /// For a task with no such ancestors, the spawner whose files it starts from.
    pub spawner: Option<Box<Worktree>>,
}

fn slug(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).collect()
}

/// From the project root. A spawned task has those of the imported task that it is part of.
fn spec_files(board: &Board, ix: TaskIx) -> Vec<String> {
    let mut lineage = std::iter::once(ix).chain(board.spawners(ix)).map(|other| &board[other]);
    let Some(imported) = lineage.find(|task| task.item.is_some()) else { return Vec::new() };
    let by_default = &board.setup.rules.defaults.spec.reads;
    imported
        .spec
        .reads
        .iter()
        .filter(|path| !by_default.contains(path))
        .map(|path| imported.spec.rooted(path))
        .collect()
}

impl Worktree {
    /// Without anything of its ancestors.
    pub fn alone(board: &Board, ix: TaskIx) -> Worktree {
        let task = &board[ix];
        let mission = slug(&board.mission_of(ix).name);
        let id = format!("{}-{:08x}", slug(&task.id), task.uuid.as_fields().0);
        let mut since_reopened = task.answers.iter().rev().take_while(|answer| answer.kind != AnswerKind::Reopened);
        Worktree {
            task: ix,
            uuid: task.uuid,
            label: board.full_name(ix),
            name: format!("{mission}-{id}"),
            branch_stem: format!("{mission}/{id}"),
            has_had_branch: task.checkout.is_some(),
            target: task.checkout.as_ref().and_then(|checkout| checkout.target.clone()),
            is_done: task.is_done(),
            reconciles: match &task.origin {
                Origin::Reconciliation { files } => Some(files.clone()),
                _ => None,
            },
            has_been_answered: since_reopened.any(|answer| answer.kind != AnswerKind::Retried),
            mends_merge_into: match &task.merge {
                MergeState::Fixing(request, _) => Some(request.target.clone()),
                _ => None,
            },
            outdated_seq: Some(task.outdated_seq).filter(|&seq| seq > 0 && task.landed.is_none()),
            spec_files: Vec::new(),
            landed: task.landed.as_deref().cloned(),
            landed_above: Vec::new(),
            parents: Vec::new(),
            spawner: None,
        }
    }

    pub fn of(board: &Board, ix: TaskIx) -> Worktree {
        // A task that a person marked done may never have had its parents' work.
        let hands_on = |other: TaskIx| board[other].spec.in_worktree() && !board[other].attempts.is_empty();
        let looks_past =
            |other: TaskIx| other == ix || !hands_on(other) || board[other].state == State::Done(Acceptance::Resolved);
        let above = reach([ix], |other| if looks_past(other) { board[other].parents.clone() } else { Vec::new() });
        let mut parents: Vec<Worktree> =
            above.into_iter().filter(|&other| hands_on(other)).map(|other| Worktree::alone(board, other)).collect();
        // The newest reconciliation already holds the others, which then merge without a conflict.
        parents.sort_by_key(|parent| Reverse(parent.reconciles.as_ref().map(|_| parent.task)));
        // Work that has been merged holds all that is above it.
        let unmerged_parents = |other: TaskIx| {
            if other != ix && board[other].merge == MergeState::Merged {
                Vec::new()
            } else {
                board[other].parents.clone()
            }
        };
        let lineage = reach([ix], unmerged_parents).into_iter().chain([ix]);
        let landed_above = lineage.filter_map(|other| board[other].landed.as_deref().cloned()).collect();
        let spawner =
            board.spawner_in_worktree(ix).filter(|_| parents.is_empty()).map(|by| Box::new(Worktree::alone(board, by)));
        Worktree { parents, spawner, landed_above, spec_files: spec_files(board, ix), ..Worktree::alone(board, ix) }
    }

    /// The second is for where a branch of the user's, such as `dagboard`, stands in the way of the first.
    pub fn branch_names(&self) -> [String; 2] {
        [format!("dagboard/{}", self.branch_stem), format!("dagboard-{}", self.name)]
    }

    /// The ref of the commit that holds the work that it builds on.
    pub fn base_ref(&self) -> String {
        format!("refs/dagboard/base/{}", self.uuid)
    }
}

impl Board {
    /// The tasks in the merge queue, in their order.
    pub fn merge_queue(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.merge_queue.iter().map(|&(_, _, ix)| ix)
    }

    /// The merge to see to next: one that is under way, or else the first in the queue.
    pub fn next_merge(&self) -> Option<TaskIx> {
        self.merge_queue().min_by_key(|&ix| matches!(self[ix].merge, MergeState::Queued(_)))
    }

    /// A warning, if `ix` works in the shared folder and a parent of it in a worktree.
    pub fn unseen_work(&self, ix: TaskIx) -> Option<String> {
        let task = &self[ix];
        let is_blind = !task.spec.in_worktree()
            && !task.spec.is_ask()
            && task
                .parents
                .iter()
                .any(|&parent| self[parent].spec.in_worktree() && self[parent].merge != MergeState::Merged);
        is_blind.then(|| super::spec::unseen_work_warning(&task.id))
    }

    pub fn has_unmerged_work(&self) -> bool {
        !self.index.unmerged.is_empty()
    }

    /// The done tasks whose branches together hold all the worktree work of those tasks of `mission` that `count`.
    pub fn line_ends(&self, mission: MissionIx, counts: impl Fn(&Task) -> bool) -> Vec<TaskIx> {
        let is_work = |ix: &TaskIx| {
            let task = &self[*ix];
            task.mission == mission && task.is_done() && !task.is_examiner() && !task.is_delegated() && counts(task)
        };
        let work: Vec<TaskIx> = self.worktree_tasks().iter().copied().filter(is_work).collect();
        let built_on = reach(work.iter().copied(), |ix| self[ix].parents.iter().copied());
        work.into_iter().filter(|ix| !built_on.contains(ix)).collect()
    }

    /// The nearest task that spawned `ix`, at any distance, and has a worktree.
    pub fn spawner_in_worktree(&self, ix: TaskIx) -> Option<TaskIx> {
        self.spawners(ix).find(|&by| self[by].spec.in_worktree())
    }

    /// The tasks with worktrees that have had an attempt.
    pub fn worktree_tasks(&self) -> &BTreeSet<TaskIx> {
        &self.index.worktree_tasks
    }

    /// Done work that a person has yet to merge: it has changes, and no later task carries them.
    pub fn awaiting_merge(&self) -> impl Iterator<Item = TaskIx> + '_ {
        let carries = |later: TaskIx| !self[later].status().is_finished() || self.index.unmerged.contains(&later);
        self.last_unmerged(carries).filter(|&ix| self[ix].checkout.is_some() && !self[ix].merge.is_in_queue())
    }

    /// The tasks whose merges would bring all the done work of `mission`.
    pub fn mergeable_in(&self, mission: MissionIx) -> Vec<TaskIx> {
        self.last_unmerged(|later| self.index.unmerged.contains(&later))
            .filter(|&ix| self[ix].mission == mission)
            .collect()
    }

    /// The unmerged tasks that would bring a change, and have no descendant with a worktree that `carries` it.
    fn last_unmerged(&self, carries: impl Fn(TaskIx) -> bool) -> impl Iterator<Item = TaskIx> {
        let is_carried = move |ix: TaskIx| {
            let is_carrier =
                |later: TaskIx| self[later].spec.in_worktree() && self[later].archived.is_none() && carries(later);
            let below = reach([ix], |other| {
                (other == ix || !is_carrier(other)).then(|| self.children(other)).into_iter().flatten().copied()
            });
            below.into_iter().any(is_carrier)
        };
        // A measure or a judge only carries its mission's work, so the latest stands for them all.
        let is_superseded = |ix: TaskIx| {
            self[ix].is_examiner()
                && self
                    .index
                    .unmerged
                    .range(ix..)
                    .skip(1)
                    .any(|&later| self[later].is_examiner() && self[later].mission == self[ix].mission)
        };
        let last = self
            .index
            .unmerged
            .iter()
            .copied()
            .filter(move |&ix| self[ix].archived.is_none() && !is_superseded(ix) && !is_carried(ix));
        last.filter(|&ix| self.has_work_to_merge(ix))
    }

    /// Whether it is done, and a merge of it would bring a change.
    pub fn has_work_to_merge(&self, ix: TaskIx) -> bool {
        let has_changes = |ix: TaskIx| match &self[ix].state {
            State::Done(Acceptance::Resolved) => true,
            _ => self[ix].product.as_ref().is_some_and(|product| !product.changed.is_empty()),
        };
        self.index.unmerged.contains(&ix)
            && (has_changes(ix) || self.unmerged_ancestors(ix).into_iter().any(has_changes))
    }

    pub fn unmerged_ancestors(&self, ix: TaskIx) -> Vec<TaskIx> {
        self.ancestors(ix).into_iter().filter(|other| self.index.unmerged.contains(other)).collect()
    }
}
