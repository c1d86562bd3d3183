//! Which commands a merge must pass. Their folders are from the project root.

use crate::board::merge::MergeRequest;
use crate::board::spec::{MergeWhen, TaskSpec, Work};
use crate::board::{Board, Task, TaskIx};
use crate::keeper::Limits;
use crate::keeper::checker::{Check, Purpose};
use crate::settings::Settings;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings' checks. Without those, the `verify` of the task, of the ancestors whose work it brings, and of
/// what was merged along with it: by the same command, or unasked in the same mission.
pub fn of(board: &Board, ix: TaskIx, request: &MergeRequest, settings: &Settings) -> Vec<Check> {
    if let Some(scripts) = &settings.merge.verify {
        return scripts.iter().map(|script| of_project(board, ix, Purpose::Verify, script)).collect();
    }
    let merges_itself = |task: &Task| task.spec.merge == MergeWhen::Auto && task.mission == board[ix].mission;
    let ancestors = board.ancestors(ix);
    let goes_with_it = |other: &TaskIx| {
        let Some(batch) = board[*other].landed.as_ref().and_then(|landed| landed.batch) else { return false };
        batch == request.batch
            || request.stopped_in.contains(&batch)
            || merges_itself(&board[ix]) && merges_itself(&board[*other]) && !ancestors.contains(other)
    };
    let earlier = board.worktree_tasks().iter().copied().filter(goes_with_it);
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
