//! Which commands a merge must pass. Their folders are from the project root.

use crate::board::merging::MergeProblem;
use crate::board::plans::{TaskSpec, Work};
use crate::board::{Board, TaskIx};
use crate::keeper::Limits;
use crate::keeper::checker::{Check, Purpose};
use crate::settings::Settings;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings' checks, and the `verify` of the tasks that were `edited` after they had passed it. Without those
/// settings, the `verify` of every task that is `concerned`: those that it brings, and those merged along with it.
pub fn of(
    board: &Board,
    ix: TaskIx,
    settings: &Settings,
    concerned: &[TaskIx],
    edited: &[TaskIx],
) -> Result<Vec<Check>, MergeProblem> {
    let (mut checks, tasks) = match &settings.merge.verify {
        Some(scripts) => {
            (scripts.iter().map(|script| of_project(board, ix, Purpose::Verify, script)).collect(), edited.to_vec())
        }
        None => (Vec::new(), concerned.to_vec()),
    };
    let key = |check: &Check, spec: &TaskSpec, task| {
        // One script serves all the tasks that have it, unless it asks which task it is for.
        let asker = check.script.contains("DAGBOARD_TASK").then_some(task);
        (check.script.clone(), check.folder.clone(), spec.env.clone(), asker)
    };
    let mut seen: BTreeSet<_> = checks.iter().map(|check| key(check, &TaskSpec::default(), ix)).collect();
    for task in tasks {
        let spec = board.filled_spec(task).unwrap_or_else(|_| board[task].spec.clone());
        let scripts = settings.defaults.commands_of(&spec).map_err(MergeProblem::Other)?;
        let own = scripts.iter().map(|script| of_task(board, task, &spec, script));
        checks.extend(own.filter(|check| seen.insert(key(check, &spec, task))));
    }
    Ok(checks)
}

/// The task's own checks, or if it has none those of the settings.
pub fn of_own(board: &Board, ix: TaskIx, settings: &Settings) -> Result<Vec<Check>, String> {
    let spec = board.filled_spec(ix).unwrap_or_else(|_| board[ix].spec.clone());
    let own =
        Vec::from_iter(settings.defaults.commands_of(&spec)?.iter().map(|script| of_task(board, ix, &spec, script)));
    let of_merge = settings.merge.verify.iter().flatten().map(|script| of_project(board, ix, Purpose::Verify, script));
    Ok(if own.is_empty() { of_merge.collect() } else { own })
}

/// It is run for every merge, as each may change what there is to install.
pub fn setup(board: &Board, ix: TaskIx, settings: &Settings) -> Vec<Check> {
    settings.worktree.setup.iter().map(|script| of_project(board, ix, Purpose::Setup, script)).collect()
}

/// With the folder, the variables and the timeout of `spec`.
pub fn of_task(board: &Board, ix: TaskIx, spec: &TaskSpec, script: &str) -> Check {
    let check = of_project(board, ix, Purpose::Verify, script);
    Check {
        folder: spec.cwd.clone().unwrap_or_default().into(),
        variables: spec.env.clone().into_iter().chain(check.variables).collect(),
        limits: Limits::of_check(spec),
        ..check
    }
}

pub fn of_project(board: &Board, ix: TaskIx, purpose: Purpose, script: &str) -> Check {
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
        is_unconfined: board[ix].spec.unconfined,
    }
}
