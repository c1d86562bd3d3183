//! What makes a worktree work: its place, copied files, `setup`, a port, and the settings' defaults.

use super::{folder, sh, with_identity};
use crate::supervising::{has, run};
use crate::support::{Project, is_alive};
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn a_worktree_lies_outside_the_project_and_finds_the_board() {
    let project = with_identity("- {id: a, run: echo new > new.txt; touch ~/began; sleep 60}");
    let state = project.root.with_file_name("state");
    let _host = crate::support::Background::of(
        project.command(&["run", "plan.yaml", "--headless"]).env("XDG_STATE_HOME", &state),
    );
    crate::support::until("it has begun", || project.path("~/began").exists().then_some(()));
    assert!(folder(&project, "a").starts_with(state.join("dagboard/worktrees")));
    has(sh(&project, "cd $(dagboard path a); mkdir deep; cd deep; dagboard list"), "running");
    project.ok(&["diff", "a"]).prints("+new");
    project.ok(&["diff", "a", "--stat"]).prints("new.txt | 1 +");
    assert_eq!(sh(&project, "git -C $(dagboard path a) status --porcelain"), "?? new.txt");
}

#[test]
fn files_are_copied_and_setup_runs_once_and_neither_is_the_tasks_work() {
    let project = with_identity(
        "- {id: a, run: 'cat key.bin deep/other.bin local.cfg made; touch own; [ $DAGBOARD_ATTEMPT = 2 ]', verify: ['cat made key.bin']}",
    );
    project.write(
        "dagboard.toml",
        "[worktree]\ndir = '../trees'\ncopy = ['local.cfg']\nsetup = ['echo installing; echo made >> made']",
    );
    project.write(".worktreeinclude", "# secrets\r\n*.bin\r\n\r\n!big.bin\r\n");
    for name in ["key.bin", "deep/other.bin", "big.bin", "local.cfg"] {
        project.write(name, format!("{name}\n"));
    }
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "key.bin\ndeep/other.bin\nlocal.cfg\nmade");
    assert_eq!(project.show("a")["changed_paths"], json!(["own"]));
    let place = folder(&project, "a");
    assert!(place.starts_with(project.root.with_file_name("trees")) && !place.join("big.bin").exists());
    project.ok(&["logs", "a", "--attempt", "1"]).prints("installing");
    project.ok(&["merge", "a"]);
    assert_eq!(sh(&project, "git diff --name-only HEAD~"), "own");
}

#[test]
fn a_failed_setup_blocks_with_its_cause_and_a_slow_one_can_be_cancelled() {
    let project = with_identity("- {id: a, run: touch ~/ran}");
    project.write("dagboard.toml", "worktree.setup = ['echo no network >&2; exit 4']");
    run(&project).exits(3);
    has(project.show("a")["question"].clone(), "no network");
    project.write("dagboard.toml", "worktree.setup = ['echo $$ > ~/pid; sleep 60']");
    project.ok(&["unblock", "a"]);
    let _host = project.serve(&[]);
    let setup = project.until_pid("~/pid");
    has(project.show("a")["why"].clone(), "setting up its worktree");
    project.ok(&["cancel", "a"]);
    assert!(!is_alive(setup) && !project.path("~/ran").exists());
    project.write("dagboard.toml", "worktree.setup = ['touch ~/set-up']");
    project.ok(&["retry", "a"]);
    project.ok(&["wait", "a"]);
    assert!(project.path("~/set-up").exists() && project.path("~/ran").exists());
}

#[test]
fn attempts_that_run_at_once_have_ports_of_their_own() {
    let script = "touch $DAGBOARD_TASK.up; until [ $(ls *.up | wc -l) = 10 ]; do sleep 0.02; done; echo $DAGBOARD_PORT";
    let tasks: String = (0..10).map(|number| format!("- id: t{number}\n")).collect();
    let project = Project::with_plan(&format!("defaults: {{run: '{script}'}}\ntasks:\n{tasks}"));
    project.ok(&["run", "plan.yaml", "--headless", "-j", "10"]);
    let ports: BTreeSet<u16> =
        project.list().iter().map(|task| task["result"].as_str().unwrap().parse().unwrap()).collect();
    assert_eq!(ports.len(), 10);
}

#[test]
fn the_settings_defaults_lie_under_a_plans_and_reach_added_and_spawned_tasks() {
    let project = Project::with_plan(
        "defaults: {env: {B: plan}}
tasks:
- {id: goal, goal: Say}
- {id: own, run: echo own $A, review: false}
- {id: asks, ask: 'Go?'}
- {id: lead, can_spawn: true, review: false, run: dagboard add --id spawned --goal Say}",
    );
    project.write("dagboard.toml", "agents.echo.command = 'echo $A $B'\n[defaults]\nagent = 'echo'\nreview = true\nmerge = 'auto'\nenv = {A = 'settings', B = 'settings'}");
    project.ok(&["add", "--mission", "plan", "--id", "added", "--goal", "Say"]);
    run(&project).exits(3);
    let seen = |id| json!([project.show(id)["status"], project.show(id)["result"]]);
    assert_eq!(seen("goal"), json!(["blocked", "settings plan"]));
    assert_eq!(seen("own"), json!(["done", "own settings"]));
    assert_eq!(
        [seen("added"), seen("spawned")],
        [json!(["blocked", "settings settings"]), json!(["blocked", "settings settings"])]
    );
    assert!(
        project.ok(&["export"]).json()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .any(|task| task["id"] == "own" && task["review"] == false)
    );

    project.write("bare.yaml", "tasks: [{id: bare}, {id: auto, run: x, merge: auto}]");
    project
        .run(&["check", "bare.yaml"])
        .exits(2)
        .complains("`bare` has nothing to do")
        .complains("`auto` has no worktree");
    for (defaults, fault) in
        [("agent = 'eho'", "eho"), ("id = 'x'", "`id` cannot have a default"), ("revew = true", "review")]
    {
        project.write("dagboard.toml", format!("[defaults]\n{defaults}"));
        project.run(&["add", "--", "true"]).exits(2).complains("dagboard.toml:2").complains(fault);
    }
}
