//! What holds under default settings: the checkout is spared, a pass was checked, and exit 0 means done.

mod exits;
mod files;
mod missions;
mod passes;
mod places;

use crate::support::Project;
use crate::worktrees::sh;
use serde_json::Value;

/// A repository in which these files are committed. Its plans are ignored, and retry without a wait.
fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.write(".gitignore", "*.yaml\n");
    sh(&project, "git config --global user.name Test; git config --global user.email test@example.com");
    sh(&project, "git init -q -b main; git add -A; git commit -qm Start");
    project
}

fn plan(project: &Project, tasks: &str) {
    project.write("plan.yaml", format!("defaults: {{backoff: 0}}\ntasks:\n{tasks}"));
}

#[track_caller]
fn question(project: &Project, id: &str) -> Value {
    let task = project.show(id);
    assert_eq!(task["status"], "blocked", "{task:#}");
    task["question"].clone()
}

#[track_caller]
fn has_worktree(project: &Project, id: &str) -> bool {
    !project.show(id)["merge"].is_null()
}

#[track_caller]
fn on_main(project: &Project) -> String {
    sh(project, "git ls-tree -r --name-only main | grep -v gitignore | tr '\\n' ' '")
}
