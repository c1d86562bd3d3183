//! Which commands a merge must pass. Their folders are from the project root.

use crate::board::merge::MergeRequest;
use crate::board::spec::{TaskSpec, Work};
use crate::board::{Board, TaskIx};
use crate::keeper::Limits;
use crate::keeper::checker::{Check, Purpose};
use crate::settings::Settings;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings' checks. Without those, the `verify` of the task, of the ancestors whose work it brings, and of
/// what the same command has merged before it.
pub fn of(board: &Board, ix: TaskIx, request: &MergeRequest, settings: &Settings) -> Vec<Check> {
    if let Some(scripts) = &settings.merge.verify {
        return scripts.iter().map(|script| of_project(board, ix, Purpose::Verify, script)).collect();
    }
    let is_of_batch =
        |other: &TaskIx| board[*other].landed.as_ref().is_some_and(|landed| landed.batch == Some(request.batch));
    let earlier = board.worktree_tasks().iter().copied().filter(is_of_batch);
    let mut seen = BTreeSet::new();
    let mut checks = Vec::new();
    for task in std::iter::once(ix).chain(board.unmerged_ancestors(ix)).chain(earlier) {
        let spec = board.filled_spec(task).unwrap_or_else(|_| board[task].spec.clone());
        for script in &spec.verify {
            // One script serves all the tasks that have it, unless it asks which task it is for.
            let asker = script.contains("DAGBOARD_TASK").then_some(task);
            if seen.insert((script.clone(), spec.cwd.clone(), spec.env.clone(), asker)) {
                let mut check = of_project(board, task, Purpose::Verify, script);
                check.folder = spec.cwd.clone().unwrap_or_default().into();
                check.variables = spec.env.clone().into_iter().chain(check.variables).collect();
                checks.push(Check { limits: Limits::of_check(&spec), ..check });
            }
        }
    }
    checks
}

/// It is run for every merge, as each may change what there is to install.
pub fn setup(board: &Board, ix: TaskIx, settings: &Settings) -> Vec<Check> {
    settings.worktree.setup.iter().map(|script| of_project(board, ix, Purpose::Setup, script)).collect()
}

fn of_project(board: &Board, ix: TaskIx, purpose: Purpose, script: &str) -> Check {
    let variables = [
        ("DAGBOARD_MISSION", board.mission_of(ix).name.clone()),
        ("DAGBOARD_TASK", board[ix].id.clone()),
        ("DAGBOARD_ATTEMPT", board[ix].attempts.len().to_string()),
    ];
    Check {
        purpose,
        script: script.to_owned(),
        folder: PathBuf::new(),
        variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
        limits: Limits::of_check(&TaskSpec::new(Work::Shell(script.to_owned()))),
    }
}
