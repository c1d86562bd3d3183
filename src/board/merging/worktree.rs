//! What git needs to know of a task's worktree.

use super::merge::{Landed, MergeState};
use crate::board::graph::reach;
use crate::board::task::AnswerKind;
use crate::board::{Board, Task, TaskIx};
use crate::change::start::Mends;
use crate::change::{CommitId, Source, Work};
use serde::{Deserialize, Serialize};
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
    /// The last commit of its branch, as the board saw it.
    pub known_head: Option<String>,
    /// The branch that it started from, or that a merge was told to land it on.
    pub target: Option<String>,
    /// Whether the remote's copy of that branch is the one that counts.
    pub uses_remote: bool,
    pub is_done: bool,
    pub is_reconciliation: bool,
    /// The files that a reconciliation was added for.
    pub rival_files: Vec<String>,
    /// How many answers it has had, and how many up to the latest that could be a say on a conflict.
    pub answers: usize,
    pub answers_to_last_say: usize,
    /// Whether it is to mend a merge into its target.
    pub mends_merge: bool,
    /// The event that last dropped its work, or 0.
    pub epoch: u64,
    pub landed: Option<Landed>,
    /// What its backlog gives it to read, which may never have been committed.
    pub spec_files: Vec<String>,
    /// The tasks that it builds on, each after those that it builds on in turn.
    pub above: Vec<Worktree>,
    /// Those of them that no other comes between.
    pub nearest: Vec<TaskIx>,
    /// The one of them that spawned it, if it starts from that task's files.
    pub spawner: Option<Uuid>,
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
    /// Without anything of the tasks that it builds on.
    pub fn alone(board: &Board, ix: TaskIx) -> Worktree {
        Worktree::of_task(ix, &board[ix], &board.mission_of(ix).name)
    }

    /// The same, for a task that may be on the shelf.
    pub fn of_task(ix: TaskIx, task: &Task, mission: &str) -> Worktree {
        let id = format!("{}-{:08x}", slug(&task.id), task.uuid.as_fields().0);
        let last_say = task.answers.iter().rposition(|answer| answer.kind != AnswerKind::Retried);
        let mended_merge = match task.merge() {
            MergeState::Fixing(request, _) => Some(request),
            _ => None,
        };
        Worktree {
            task: ix,
            uuid: task.uuid,
            label: format!("{mission}/{}", task.id),
            name: format!("{}-{id}", slug(mission)),
            branch_stem: format!("{}/{id}", slug(mission)),
            known_head: task.checkout.as_ref().map(|checkout| checkout.head.clone()),
            target: match mended_merge {
                Some(request) => request.branch().map(str::to_owned),
                None => task.checkout.as_ref().and_then(|checkout| checkout.target.clone()),
            },
            uses_remote: task.remote().is_some() || mended_merge.is_some_and(|request| request.route.is_remote()),
            is_done: task.is_done(),
            is_reconciliation: task.is_reconciliation(),
            rival_files: match &task.origin {
                crate::board::task::Origin::Reconciliation { files } => files.clone(),
                _ => Vec::new(),
            },
            answers: task.answers.len(),
            answers_to_last_say: last_say
                .filter(|&last| task.answers[last].kind != AnswerKind::Reopened)
                .map_or(0, |last| last + 1),
            mends_merge: mended_merge.is_some(),
            epoch: task.taken_back.dropped,
            landed: task.landed.as_deref().cloned(),
            spec_files: Vec::new(),
            above: Vec::new(),
            nearest: Vec::new(),
            spawner: None,
        }
    }

    pub fn of(board: &Board, ix: TaskIx) -> Worktree {
        let lineage = board.lineage([ix]);
        let looks_past = |other: TaskIx| other == ix || !board[other].has_worktree_work();
        let near = reach([ix], |other| looks_past(other).then(|| board[other].parents.clone()).into_iter().flatten());
        let mut tree = Worktree {
            above: lineage.iter().map(|&other| Worktree::alone(board, other)).collect(),
            nearest: near.into_iter().filter(|other| lineage.contains(other)).collect(),
            spawner: board.starts_from_spawner(ix).map(|by| board[by].uuid),
            spec_files: spec_files(board, ix),
            ..Worktree::alone(board, ix)
        };
        // Work that builds on unmerged work is bound for the same branch, whichever is checked out by now.
        if board[ix].checkout.is_none() {
            let unmerged = tree.above.iter().rev().filter(|other| !board[other.task].is_merged());
            tree.target = unmerged.filter_map(|other| other.target.clone()).next();
        }
        tree
    }

    /// The task, as the rules for changes see it.
    pub fn source(&self, work: Option<Work>) -> Source {
        Source {
            task: self.uuid,
            label: self.label.clone(),
            epoch: self.epoch,
            is_accepted: self.is_done,
            landed: self.landed.clone().map(|landed| (CommitId(landed.head), CommitId(landed.commit))),
            work,
        }
    }

    pub fn mends(&self) -> Mends {
        match () {
            () if self.mends_merge => Mends::Merge,
            () if self.is_reconciliation => Mends::Rivals,
            () => Mends::Nothing,
        }
    }

    /// Those of the tasks that it builds on that have these UUIDs.
    pub fn tasks_among(&self, uuids: &[Uuid]) -> Vec<TaskIx> {
        let tasks = self.above.iter().filter(|other| uuids.contains(&other.uuid)).map(|other| other.task);
        BTreeSet::from_iter(tasks).into_iter().collect()
    }

    /// The second is for where a branch of the user's, such as `dagboard`, stands in the way of the first.
    pub fn branch_names(&self) -> [String; 2] {
        [format!("dagboard/{}", self.branch_stem), format!("dagboard-{}", self.name)]
    }
}
