//! Exit 0 means that what was asked is done, and running a plan again undoes nothing of a person's.

use super::{committed, on_main, plan};
use crate::supervising::{has, run};
use crate::support::{Project, Ran, until};
use crate::worktrees::sh;
use serde_json::{Value, json};

fn exported(project: &Project) -> Value {
    project.ok(&["export"]).json()["tasks"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_plan_that_changed_a_finished_task_is_not_done_until_that_is_redone() {
    let project = Project::new();
    let version = |number: u32| plan(&project, &format!("- {{id: a, run: echo {number}, priority: {number}}}"));
    version(1);
    run(&project).exits(0);
    project.write("dagboard.toml", "defaults = {verify = 'true', env = {CI = '1'}}");
    plan(&project, "- {id: a, run: echo 1, priority: 9}");
    assert_eq!(run(&project).exits(0).stderr, "");
    version(2);
    for _ in 0..2 {
        run(&project).exits(3).prints("dagboard redo a").prints("--fresh");
    }
    version(1);
    run(&project).exits(0);
    version(3);
    let _host = project.serve(&[]);
    run(&project).exits(3);
    project.ok(&["redo", "a", "--context", "The plan changed"]);
    assert_eq!(project.until_status("a", "done")["result"], "3");
    run(&project).exits(0);
}

#[test]
fn a_task_that_was_running_or_in_review_as_its_plan_changed_does_not_pass_for_the_new_one() {
    let project = Project::new();
    let tasks = |word: &str| {
        format!(
            "- {{id: slow, run: 'until [ -e go ]; do sleep 0.02; done; echo {word}'}}\n- {{id: seen, run: echo {word}, review: true}}"
        )
    };
    plan(&project, &tasks("old"));
    project.ok(&["submit", "plan.yaml"]);
    let _host = project.serve(&[]);
    project.until_status("seen", "blocked");
    project.until_status("slow", "running");
    plan(&project, &tasks("new"));
    let mut second = project.spawn(&["run", "plan.yaml", "--wait"]);
    until("the review has the new work", || (project.show("seen")["result"] == "new").then_some(()));
    project.ok(&["approve", "seen"]);
    project.write("go", "");
    assert_eq!(second.exit_code(), 3);
    has(second.output(), "dagboard redo slow");
}

#[test]
fn an_edit_stays_unless_the_plan_changes_that_very_field() {
    let project = committed(&[]);
    let tasks = |fields: &str| {
        plan(
            &project,
            &format!("- {{id: first, run: 'true'}}\n- {{id: a, workspace: worktree, merge: auto, {fields}}}"),
        )
    };
    tasks("run: touch a, timeout: 1m");
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["edit", "a", "--set", "review=true", "--set", "timeout=5m", "--set", "parents=first"]);
    project.ok(&["submit", "plan.yaml"]).prints("continuing mission plan\n");
    project.write("dagboard.toml", "defaults = {priority = 3, timeout = '9m'}");
    tasks("run: touch b, timeout: 2m");
    run(&project).exits(3).complains("replaces your edit to `timeout` of a");
    let task = exported(&project);
    assert_eq!(
        ["run", "timeout", "review", "parents", "priority"].map(|field| task[field].clone()),
        [json!("touch b"), json!("2m"), json!(true), json!(["first"]), json!(3)]
    );
    assert_eq!(on_main(&project), "");
    project.ok(&["approve", "a"]);
    run(&project).exits(0);
    assert_eq!(on_main(&project), "b");
}

#[test]
fn an_edit_stays_when_its_backlog_is_imported_again() {
    let project = Project::new();
    project.write("dagboard.toml", "agents.dev.command = ['true']\ndefaults.agent = 'dev'");
    project.write("TODO.md", "- [ ] 1. Dig the bed\n");
    project.ok(&["import", "TODO.md"]);
    project.ok(&["edit", "1", "--set", "review=true", "--set", "goal=Dig it deep"]);
    project.ok(&["import", "TODO.md"]);
    assert_eq!(exported(&project)["goal"], "Dig it deep");
    project.write("TODO.md", "- [ ] 1. Dig the beds\n");
    project.ok(&["import", "TODO.md"]);
    assert_eq!(["goal", "review"].map(|field| exported(&project)[field].clone()), [json!("Dig the beds"), json!(true)]);
}

#[test]
fn starting_a_mission_again_keeps_its_budget_and_its_rubric() {
    let project = Project::new();
    let start = |flags: &[&str]| {
        project.run(&[&["mission", "start", "Tune", "--name", "m", "--coordinator", "claude"], flags].concat())
    };
    let budget = || project.ok(&["mission", "show", "m", "--json"]).json()["budget"].clone();
    start(&["--require", "a > 1", "--cost", "5", "--tokens", "9"]).exits(0);
    project.ok(&["mission", "budget", "m", "--time", "1m"]);
    start(&["--require", "a > 1", "--tokens", "7"]).exits(0).complains("dagboard mission budget m --clear");
    assert_eq!(budget(), json!({"tokens": 7, "cost": 5.0, "time": 60.0}));
    start(&[]).exits(1).complains("has a rubric, which this would drop");
    project.run(&["mission", "budget", "m", "--clear", "--cost", "1"]).exits(2);
    project.ok(&["mission", "budget", "m", "--clear"]);
    assert_eq!(budget(), json!({"tokens": null, "cost": null, "time": null}));
}

#[test]
fn a_mission_goes_on_in_the_environment_of_its_run_with_the_secrets_of_its_host() {
    let project = committed(&[]);
    plan(
        &project,
        "- {id: sure, ask: 'Deploy?'}
- {id: deploy, parents: [sure], workspace: worktree, merge: auto, verify: 'test $TARGET = staging', run: 'echo $TARGET $API_TOKEN $OTHER | tee deployed'}",
    );
    let with =
        |args: &[&str], variables: &[(&str, &str)]| Ran::of(project.command(args).envs(variables.iter().copied()));
    with(&["run", "plan.yaml", "--headless"], &[("TARGET", "staging"), ("API_TOKEN", "hush-1")]).exits(3);
    assert_eq!(sh(&project, "stat -c %a .dagboard/environments/*; grep -rl hush-1 .dagboard || true"), "600");
    project.ok(&["unblock", "sure", "--context", "yes"]);
    with(&["serve", "--until-done"], &[("TARGET", "production"), ("API_TOKEN", "hush-2"), ("OTHER", "1")]).exits(0);
    assert_eq!(project.read("deployed"), "staging hush-2\n");
    assert_eq!(sh(&project, "ls .dagboard/environments"), "");
}
