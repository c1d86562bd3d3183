//! What a task has changed, and which of that is outside its boundaries. Such a change is remembered from
//! attempt to attempt, until a person approves it or it is put back.

use super::keepers::Ending;
use crate::base::glob;
use crate::board::task::{Block, Breach};
use crate::board::{Board, Task, TaskIx};
use std::collections::BTreeSet;

/// The paths that a task has changed, as of an attempt's end.
pub struct ChangedPaths {
    pub all: Vec<String>,
    /// Those outside its boundaries that no person has approved.
    pub strays: Vec<String>,
}

impl ChangedPaths {
    pub fn after(board: &Board, ix: TaskIx, ending: &Ending) -> ChangedPaths {
        let task = &board[ix];
        let all = ending.changed.clone().unwrap_or_else(|| by_the_workers_word(board, task, ending));
        let mut strays: Vec<String> = Breach::among(&all, &task.spec).iter().flat_map(Breach::paths).cloned().collect();
        for block in task.approved_blocks() {
            if let Block::Breach(approved) = block {
                strays.retain(|path| approved.paths().all(|other| other != path));
            }
        }
        strays.retain(|path| !ending.undone.contains(path));
        ChangedPaths { all, strays }
    }
}

/// In the shared folder there is only what the worker lists, and what is left of its earlier attempts' strays.
fn by_the_workers_word(board: &Board, task: &Task, ending: &Ending) -> Vec<String> {
    let report = task.live().and_then(|live| live.report.as_ref());
    let rooted = |path: &String| match path.strip_prefix(&board.setup.root).and_then(|rest| rest.strip_prefix('/')) {
        Some(inside) => glob::normalise(inside),
        None => task.spec.rooted(path),
    };
    let mut changed: Vec<String> = match (task.spec.expectation().find_envelope(report, &ending.said), &task.product) {
        (Some((envelope, _)), _) => envelope.items("CHANGED_PATHS").iter().map(rooted).collect(),
        (None, Some(standing)) if report.is_none() => standing.changed.clone(),
        (None, _) => Vec::new(),
    };
    changed.extend(task.strays().into_iter().filter(|path| !ending.undone.contains(path)));
    let mut seen = BTreeSet::new();
    changed.retain(|path| seen.insert(path.clone()));
    changed
}
