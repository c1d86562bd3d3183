//! Where a task's worktree is, and whose work it starts from. `git` does the work in it.

use super::graph::reach;
use super::task::Origin;
use super::{Board, TaskIx};
use crate::base::paths::BoardPaths;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::path::PathBuf;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub task: TaskIx,
    pub label: String,
    pub folder: PathBuf,
    pub branch: String,
    /// The ref of the commit that the task's own changes are measured from.
    pub base: String,
    /// For a reconciliation, the files in conflict.
    pub reconciles: Option<Vec<String>>,
    /// The nearest ancestors with worktrees, in the order to merge them.
    pub parents: Vec<Worktree>,
}

fn slug(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).collect()
}

impl Worktree {
    pub fn of(board: &Board, ix: TaskIx, paths: &BoardPaths) -> Worktree {
        let task = &board[ix];
        let mission = slug(&board.mission_of(ix).name);
        let id = format!("{}-{:08x}", slug(&task.id), task.uuid.as_fields().0);
        Worktree {
            task: ix,
            label: board.full_name(ix),
            folder: paths.worktrees().join(format!("{mission}-{id}")),
            branch: format!("dagboard/{mission}/{id}"),
            base: format!("refs/dagboard/base/{}", task.uuid),
            reconciles: match &task.origin {
                Origin::Reconciliation { files } => Some(files.clone()),
                _ => None,
            },
            parents: Vec::new(),
        }
    }

    pub fn for_attempt(board: &Board, ix: TaskIx, paths: &BoardPaths) -> Worktree {
        let looks_past = |other: TaskIx| other == ix || !board[other].spec.in_worktree();
        let above = reach([ix], |other| if looks_past(other) { board[other].parents.clone() } else { Vec::new() });
        let mut parents: Vec<Worktree> = above
            .into_iter()
            .filter(|&other| !looks_past(other))
            .map(|other| Worktree::of(board, other, paths))
            .collect();
        // The newest reconciliation already holds the others, which then merge without a conflict.
        parents.sort_by_key(|parent| Reverse(parent.reconciles.as_ref().map(|_| parent.task)));
        Worktree { parents, ..Worktree::of(board, ix, paths) }
    }
}
