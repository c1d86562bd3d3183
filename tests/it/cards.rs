//! Editing, holding and archiving tasks, and the defaults that `init` writes.

use crate::supervising::has;
use crate::support::{Project, Ran};
use crate::worktrees::{repository, sh};
use serde_json::{Value, json};

fn exported(project: &Project, id: &str) -> Value {
    let plan = project.ok(&["export"]).json();
    plan["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id).unwrap().clone()
}

#[test]
fn a_held_task_never_starts_and_waiting_on_it_exits_3() {
    let project =
        Project::with_plan("tasks: [{id: idea, run: touch ran, hold: true}, {id: next, run: 'true', parents: idea}]");
    project.run(&["run", "plan.yaml"]).exits(3).prints("dagboard release idea");
    assert_eq!([&project.show("idea")["status"], &project.show("idea")["held"]], [&json!("todo"), &json!(true)]);
    has(project.show("next")["why"].clone(), "idea, which is on hold");
    let _host = project.serve(&[]);
    project.run(&["wait", "next"]).exits(3);
    project.ok(&["hold", "next"]);
    project.ok(&["release", "next"]).complains("--with-parents");
    assert!(!project.path("ran").exists());
    project.ok(&["release", "next", "--with-parents"]);
    project.ok(&["wait", "next"]);
    project.run(&["hold", "idea"]).exits(1).complains("idea is done");
    project.ok(&["add", "--id", "question", "--hold", "--ask", "Now?"]);
    assert_eq!(project.show("question")["status"], "todo");
}

#[test]
fn running_a_plan_again_keeps_a_release_and_follows_a_change_of_its_hold() {
    let plan = |a: bool, b: bool| {
        format!(
            "tasks: [{{id: gate, ask: Go}}, {{id: a, run: x, parents: gate, hold: {a}}}, {{id: b, run: x, parents: gate, hold: {b}}}]"
        )
    };
    let project = Project::with_plan(&plan(true, false));
    let held = || {
        project.ok(&["submit", "plan.yaml"]);
        ["a", "b"].map(|id| project.show(id)["held"] == true)
    };
    assert_eq!(held(), [true, false]);
    project.ok(&["release", "a"]);
    assert_eq!(held(), [false, false]);
    project.write("plan.yaml", plan(true, true));
    assert_eq!(held(), [false, true]);
    project.write("plan.yaml", plan(true, false));
    assert_eq!(held(), [false, false]);
}

#[test]
fn an_edit_is_checked_as_a_plan_is_and_a_refused_one_changes_nothing() {
    let project = Project::with_plan(
        "tasks: [{id: a, run: 'echo a >> order', timeout: 5m}, {id: b, run: 'echo b >> order'}, {id: c, run: 'echo c >> order'}]",
    );
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["edit", "a", "--set", "depends_on=b,c", "--set", "timeout="]);
    project.ok(&["edit", "c", "--set", "Priority=5", "--set", "run=echo C >> order"]);
    assert_eq!(exported(&project, "a"), json!({"id": "a", "run": "echo a >> order", "parents": ["b", "c"]}));
    let before = project.ok(&["export"]).stdout;
    for (setting, cause) in [
        ("parents=a", "cycle: a already waits for b"),
        ("parents=zz", "unknown parent"),
        ("timeot=", "did you mean `timeout`"),
        ("timeout=soon", "soon"),
        ("agent=nobody", "unknown agent"),
        ("run=echo {{c.result}}", "in a script"),
        ("run=", "nothing to do"),
        ("id=z", "cannot change"),
    ] {
        project.run(&["edit", "b", "--set", setting]).exits(2).complains(cause);
    }
    assert_eq!(project.ok(&["export"]).stdout, before);
    let _host = project.serve(&["-j", "1"]);
    project.ok(&["wait"]);
    assert_eq!(project.read("order"), "C\nb\na\n");
    project.ok(&["edit", "a", "--set", "verify=false"]).complains("under the old definition");
    project.ok(&["add", "--id", "long", "--", "sleep", "600"]);
    project.until_status("long", "running");
    project.run(&["edit", "long"]).exits(1).complains("running");
    project.ok(&["cancel", "long"]);
}

#[test]
fn a_new_check_sends_work_in_review_through_it_and_a_new_title_does_not() {
    let project = Project::with_plan("tasks: [{id: a, run: 'true', review: true}]");
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["edit", "a", "--set", "title=Better"]);
    assert_eq!(project.show("a")["status"], "blocked");
    project.ok(&["edit", "a", "--set", "verify=false"]);
    assert_eq!(project.show("a")["status"], "ready");
}

#[test]
fn with_no_flag_the_editor_opens_and_what_it_saved_outlasts_a_refusal() {
    let project =
        Project::with_plan("tasks: [{id: a, run: [echo, old], env: {A: b}}, {id: b, run: x, input: {none: null}}]");
    project.ok(&["submit", "plan.yaml"]);
    let edit = |id, editor| Ran::of(project.command(&["edit", id]).env("EDITOR", editor));
    edit("b", "true").exits(0).prints("changes nothing");
    edit("a", "sed -i s/old/new/").exits(0);
    assert_eq!(exported(&project, "a"), json!({"id": "a", "run": ["echo", "new"], "env": {"A": "b"}}));
    edit("a", "false").exits(1).complains("nothing was changed");
    let refused = edit("a", "sed -i s/^run/rnu/").exits(2).complains("did you mean `run`");
    let kept = refused.stderr.lines().find_map(|line| line.split_once("what you wrote is in ")).unwrap().1;
    assert!(std::fs::read_to_string(kept).unwrap().contains("rnu"));
}

#[test]
fn archiving_hides_finished_work_and_unmerged_work_only_by_name() {
    let project = repository("- {id: work, run: echo x > new}\n- {id: idle, run: 'true'}\n- {id: open, ask: Well}");
    let listed = |args: &[&str]| -> Vec<Value> {
        project.ok(args).json().as_array().unwrap().iter().map(|task| task["id"].clone()).collect()
    };
    project.run(&["run", "plan.yaml"]).exits(3);
    project.run(&["archive", "open"]).exits(1).complains("only finished work");
    project.ok(&["archive", "--done"]).prints("archived 1 task").complains("work is not merged");
    assert_eq!(listed(&["list", "--json"]), ["work", "open"]);
    project.ok(&["archive", "work"]).complains("not merged");
    assert_eq!(listed(&["inbox", "--json"]), ["open"]);
    assert_eq!(listed(&["list", "--all", "--json"]), ["work", "idle", "open"]);
    project.ok(&["archive", "--undo"]);
    assert_eq!(listed(&["list", "--json"]), ["work", "open"]);
    project.ok(&["retry", "idle", "--context", "Again"]);
    assert_eq!(project.show("idle")["archived"], false);
}

#[test]
fn init_finds_a_test_command_that_can_run_and_its_defaults_cover_every_agent_that_writes() {
    let jest = r#"{"scripts": {"test": "jest"}}"#;
    let projects = [
        (&["Cargo.toml"][..], "", "cargo", Some("cargo test")),
        (&["go.mod"], "", "go", Some("go test ./...")),
        (&["pyproject.toml", "uv.lock"], "", "uv", Some("uv run pytest")),
        (&["pyproject.toml", "uv.lock"], "", "python3", Some("python3 -m pytest")),
        (&["package.json"], jest, "npm", Some("npm test")),
        (&["package.json"], "{}", "npm", None),
        (&["Cargo.toml"], "", "npm", None),
    ];
    for (files, text, program, test) in projects {
        let project = repository("");
        files.iter().for_each(|file| project.write(file, text));
        ["claude", program].iter().for_each(|name| project.write(&format!("bin/{name}"), "#!/bin/sh\nexit 1\n"));
        sh(&project, "ln -s $(command -v git) $(command -v dagboard) bin; PATH=$PWD/bin dagboard init");
        let settings = project.read("dagboard.toml");
        assert_eq!(
            settings.lines().find_map(|line| line.strip_prefix("test = ")),
            test.map(|test| json!(test).to_string()).as_deref()
        );
        for (id, worker) in [("goal", &[][..]), ("named", &["--agent", "engineer"]), ("preset", &["--agent", "codex"])]
        {
            project.ok(&[&["add", "--id", id, "--goal", "Go"], worker].concat());
            let task = exported(&project, id);
            let expected = [&json!("worktree"), &json!(true), &json!(test.map(|_| ["test"]))];
            assert_eq!([&task["workspace"], &task["review"], &task["checks"]], expected, "{id}");
        }
        project.ok(&["add", "--id", "plain", "--", "true"]);
        assert_eq!(exported(&project, "plain"), json!({"id": "plain", "run": ["true"]}));
        project.ok(&["add", "--id", "reader", "--agent", "reviewer", "--goal", "Look"]);
        assert_eq!(exported(&project, "reader"), json!({"id": "reader", "agent": "reviewer", "goal": "Look"}));
    }
}
