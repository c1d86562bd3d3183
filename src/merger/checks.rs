//! Which commands a merge must pass. Their folders are from the project root.

use crate::board::merge::MergeRequest;
use crate::board::spec::{MergeWhen, TaskSpec, Work};
use crate::board::{Board, Task, TaskIx};
use crate::keeper::Limits;
use crate::keeper::checker::{Check, Purpose};
use crate::settings::Settings;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings' checks, and the `verify` of the tasks that were `edited` after they had passed it. Without those
/// settings, the `verify` of every task that it `brings`, and of what was merged along with it: by the same
/// command, or unasked in the same mission.
pub fn of(
    board: &Board,
    ix: TaskIx,
    request: &MergeRequest,
    settings: &Settings,
    brings: &[TaskIx],
    edited: &[TaskIx],
) -> Vec<Check> {
    let (mut checks, tasks) = match &settings.merge.verify {
        Some(scripts) => {
            (scripts.iter().map(|script| of_project(board, ix, Purpose::Verify, script)).collect(), edited.to_vec())
        }
        None => (Vec::new(), [brings, &merged_along(board, ix, request)].concat()),
    };
    let key = |check: &Check, spec: &TaskSpec, task| {
        // One script serves all the tasks that have it, unless it asks which task it is for.
        let asker = check.script.contains("DAGBOARD_TASK").then_some(task);
        (check.script.clone(), check.folder.clone(), spec.env.clone(), asker)
    };
    let mut seen: BTreeSet<_> = checks.iter().map(|check| key(check, &TaskSpec::default(), ix)).collect();
    for task in tasks {
        let spec = board.filled_spec(task).unwrap_or_else(|_| board[task].spec.clone());
        let own = spec.verify.iter().map(|script| of_task(board, task, &spec, script));
        checks.extend(own.filter(|check| seen.insert(key(check, &spec, task))));
    }
    checks
}

fn merged_along(board: &Board, ix: TaskIx, request: &MergeRequest) -> Vec<TaskIx> {
    let merges_itself = |task: &Task| task.spec.merge == MergeWhen::Auto && task.mission == board[ix].mission;
    let lineage = BTreeSet::from_iter(board.lineage([ix]));
    let goes_with_it = |other: &TaskIx| {
        let Some(batch) = board[*other].landed.as_ref().and_then(|landed| landed.batch) else { return false };
        let is_unasked = merges_itself(&board[ix]) && merges_itself(&board[*other]) && !lineage.contains(other);
        !board[*other].is_dropped() && (batch == request.batch || request.stopped_in.contains(&batch) || is_unasked)
    };
    board.worktree_tasks().iter().copied().filter(goes_with_it).collect()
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
    }
}
