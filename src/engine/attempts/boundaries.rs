//! What a task has changed, and what of that a person has to accept. Such a change is remembered from attempt to
//! attempt, until a person approves it or it is put back.

use super::keepers::Ending;
use crate::base::glob;
use crate::board::task::{AttemptKind, Block, Breach, Doubt};
use crate::board::{Board, Task, TaskIx};
use std::collections::BTreeSet;

/// The paths that a task has changed, as of an attempt's end.
pub struct ChangedPaths {
    pub all: Vec<String>,
    /// Those outside its boundaries that no person has approved.
    pub strays: Vec<String>,
    /// Likewise, the other reasons to ask a person.
    pub doubts: Vec<Doubt>,
    /// Those of the strays that the worker has listed itself.
    admitted: Vec<String>,
}

impl ChangedPaths {
    pub fn after(board: &Board, ix: TaskIx, ending: &Ending) -> ChangedPaths {
        let task = &board[ix];
        let admitted = ending.changed.clone().unwrap_or_else(|| by_the_workers_word(board, task, ending));
        let mut all = admitted.clone();
        let mut suspected = Vec::new();
        if ending.changed.is_none() {
            all.extend(task.strays().into_iter().filter(|path| !ending.undone.contains(path)));
            let (its_own, anybodys) = attribute(board, ix, &ending.observed);
            all.extend(its_own);
            // Whoever changed what a rubric protects, the round did.
            let protect = board.mission_of(ix).rubric().map(|rubric| &rubric.protect).filter(|_| !anybodys.is_empty());
            let protected = protect.map(|globs| glob::matcher(globs.iter().cloned()));
            all.extend(anybodys.iter().filter(|path| protected.as_ref().is_some_and(|it| it.is_match(path))).cloned());
            suspected = anybodys;
            let mut seen = BTreeSet::new();
            all.retain(|path| seen.insert(path.clone()));
            suspected.retain(|path| !seen.contains(path));
        }
        let mut strays = outside_boundaries(task, &[&all[..], &suspected].concat());
        let mut doubts = doubts_after(task, ending);
        for block in task.approved_blocks() {
            if let Block::Breach(approved) = block {
                strays.retain(|path| approved.paths().all(|other| other != path));
                doubts.retain(|doubt| !approved.doubts.contains(doubt));
            }
        }
        strays.retain(|path| !ending.undone.contains(path));
        ChangedPaths { all, strays, doubts, admitted }
    }

    pub fn breach(&self, board: &Board, ix: TaskIx) -> Option<Breach> {
        let breach = Breach::among(&self.strays, self.doubts.clone(), &board[ix].spec)?;
        let is_certain = breach.paths().all(|path| self.admitted.contains(path))
            && breach.doubts.iter().all(|doubt| matches!(doubt, Doubt::KilledJob(_)));
        let others = || neighbours(board, ix).map(|other| board.name(other)).collect();
        Some(Breach { shared_with: (!is_certain && !board[ix].spec.in_worktree()).then(others), ..breach })
    }
}

fn outside_boundaries(task: &Task, paths: &[String]) -> Vec<String> {
    Breach::among(paths, Vec::new(), &task.spec).iter().flat_map(Breach::paths).cloned().collect()
}

fn doubts_after(task: &Task, ending: &Ending) -> Vec<Doubt> {
    let (of_jobs, of_files): (Vec<Doubt>, Vec<Doubt>) =
        task.doubts().into_iter().partition(|doubt| matches!(doubt, Doubt::KilledJob(_)));
    let mut doubts = ending.doubts.clone().unwrap_or(of_files);
    match task.attempts.last().map(|attempt| attempt.kind) {
        Some(AttemptKind::Checks) => doubts.extend(of_jobs),
        _ => doubts.extend(ending.killed_jobs.iter().cloned().map(Doubt::KilledJob)),
    }
    doubts
}

fn by_the_workers_word(board: &Board, task: &Task, ending: &Ending) -> Vec<String> {
    let report = task.live().and_then(|live| live.report.as_ref());
    let rooted = |path: &String| match path.strip_prefix(&board.setup.root).and_then(|rest| rest.strip_prefix('/')) {
        Some(inside) => glob::normalise(inside),
        None => task.spec.rooted(path),
    };
    match (task.spec.expectation().find_envelope(report, &ending.said), &task.product) {
        (Some((envelope, _)), _) => envelope.items("CHANGED_PATHS").iter().map(rooted).collect(),
        (None, Some(standing)) if report.is_none() => standing.changed.clone(),
        (None, _) => Vec::new(),
    }
}

/// Splits what git showed in the shared folder into the task's own changes, and those that may be anybody's. What lies
/// in the `edits` of a neighbour is that neighbour's, unless it is out of this task's scope.
fn attribute(board: &Board, ix: TaskIx, observed: &[String]) -> (Vec<String>, Vec<String>) {
    let spec = &board[ix].spec;
    if observed.is_empty() || neighbours(board, ix).next().is_none() {
        return (observed.to_vec(), Vec::new());
    }
    let edits_of = |other: TaskIx| board[other].spec.edits.iter().map(move |glob| board[other].spec.rooted(glob));
    let (own, theirs) = (glob::matcher(edits_of(ix)), glob::matcher(neighbours(board, ix).flat_map(edits_of)));
    let forbidden = glob::matcher(spec.out_of_scope.iter().map(|glob| spec.rooted(glob)));
    let unexplained = observed.iter().filter(|path| !theirs.is_match(path) || forbidden.is_match(path));
    unexplained.cloned().partition(|path| own.is_match(path) && !forbidden.is_match(path))
}

/// The other tasks that have worked in the shared folder during the latest attempt of `ix`.
fn neighbours(board: &Board, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
    let began = board[ix].attempts.last().map_or(u64::MAX, |attempt| attempt.started_seq);
    board.tasks_in_memory().filter(move |&other| {
        let task = &board[other];
        let has_overlapped = task.attempts.last().is_some_and(|last| last.ended_seq.is_none_or(|ended| ended > began));
        other != ix && has_overlapped && !task.spec.in_worktree()
    })
}
