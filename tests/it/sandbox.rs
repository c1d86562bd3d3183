//! What a worker cannot do: leave its folder, read keys and secrets, or pass for the person.

mod builds;
mod files;
mod git;
mod looking;
mod person;
mod secrets;

use crate::support::{Project, USERS_SETTINGS, has_sandbox};
use crate::worktrees::with_identity;

/// A repository with no settings at all, so that nothing of its home folder is writable. `None` on a machine with no
/// sandbox, which `.ci/run` does not accept.
fn confined(tasks: &str) -> Option<Project> {
    let project = has_sandbox().then(|| with_identity(tasks))?;
    std::fs::remove_file(project.path(USERS_SETTINGS)).unwrap();
    Some(project)
}

/// The same, with one task `a` that runs `script` under `sh -e`.
fn running(script: &str) -> Option<Project> {
    let project = confined("- {id: a, run: sh -e ~/work, max_attempts: 1}")?;
    project.write("~/work", script);
    Some(project)
}

#[test]
#[ignore = "needs Landlock"]
fn this_machine_has_a_sandbox() {
    assert!(has_sandbox());
    Project::new().ok(&["doctor"]).prints("stops writing elsewhere, reading keys");
}
