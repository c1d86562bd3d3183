//! Finished work that has gone to the shelf stays whole, and all that could reach it still does.

use crate::support::{Project, Screen, signal, until};
use serde_json::{Value, json};

const SHELF: &str = ".dagboard/store/shelf";

/// `old` has a chain of three that ran, and enough cancelled tasks to be shelved. `open/q` waits for an answer.
fn with_past(old: &str) -> Project {
    let filler = (0..600).map(|at| json!({"id": format!("f{at}"), "run": "true", "hold": true}));
    let ran = [
        json!({"id": "which", "ask": "Which?"}),
        json!({"id": "build", "title": "Build the ark", "run": ["echo", "{{which.result}}"]}),
        json!({"id": "ship", "run": "true", "parents": ["build"]}),
    ];
    let project = Project::with_plan(
        &json!({"name": old, "tasks": ran.into_iter().chain(filler).collect::<Vec<_>>()}).to_string(),
    );
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["unblock", "which", "--context", "oak"]);
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["add", "--mission", "open", "--id", "q", "--ask", "Well?"]);
    project.ok(&["mission", "cancel", old]);
    assert!(shelf_length(&project) > 0);
    project
}

fn shelf_length(project: &Project) -> u64 {
    project.path(SHELF).metadata().map_or(0, |file| file.len())
}

/// The board as the journal alone gives it.
fn from_the_journal(project: &Project) -> Value {
    project.ok(&["list", "--all", "--json", "--at", "0s"]).json()
}

fn ends(tasks: &Value) -> Vec<Value> {
    tasks
        .as_array()
        .unwrap()
        .iter()
        .map(|task| json!([task["id"], task["status"], task["result"], task["attempts"], task["archived"]]))
        .collect()
}

#[track_caller]
fn assert_whole(project: &Project) {
    let listed = project.ok(&["list", "--all", "--json"]);
    assert_eq!(listed.stderr, "");
    assert_eq!(ends(&listed.json()), ends(&from_the_journal(project)));
}

#[test]
fn reading_reaches_the_shelf_and_leaves_it_as_it_is() {
    for old in ["old", "main"] {
        let project = with_past(old);
        let length = shelf_length(&project);
        let build = project.show("build");
        assert_eq!(
            (&build["result"], &project.show(build["uuid"].as_str().unwrap())["id"]),
            (&json!("oak"), &json!("build"))
        );
        project.ok(&["logs", "build"]).prints("oak");
        project.ok(&["events"]).prints("build  done");
        project.ok(&["mission", "show", old]).prints("600 cancelled, 3 done");
        project.ok(&["digest", "--since", "1h"]).prints("3 done");
        project.ok(&["wait", "ship"]);
        project.run(&["wait", "--mission", old]).exits(1);
        project.ok(&["redo", "which", "--dry-run"]).prints("2 tasks to run again");
        project.ok(&["doctor"]).prints("604 tasks");
        assert_whole(&project);
        assert_eq!(shelf_length(&project), length);
    }
}

#[test]
fn shelved_work_is_redone_built_on_and_archived_under_a_watching_host() {
    for old in ["old", "main"] {
        let project = with_past(old);
        let mut host = project.serve(&[]);
        project.ok(&["add", "--mission", old, "--id", "later", "--", "echo", "{{build.result}}s"]);
        project.run(&["add", "--mission", old, "--id", "f7", "--", "false"]).exits(1).complains("is taken");
        assert_eq!(project.ok(&["wait", "later", "--json"]).json()[0]["result"], "oaks");
        project.ok(&["redo", "which", "--context", "elm"]);
        assert_eq!(project.ok(&["wait", "later", "--json"]).json()[0]["result"], "elms");
        project.ok(&["wait", "ship"]);
        project.ok(&["archive", "--done"]).prints("604 tasks");
        assert!(!host.has_exited());
        // The next host has to apply these events to tasks that its state has on the shelf.
        signal(host.pid(), rustix::process::Signal::KILL);
        host.exit_code();
        assert_whole(&project);
        assert_eq!(project.list().len(), 1);
        project.ok(&["archive", "--undo"]).prints("604 tasks");
        assert_whole(&project);
    }
}

#[test]
fn a_shelved_mission_still_has_its_names_and_teaches_its_durations() {
    let project = with_past("old");
    project.ok(&["submit", "plan.yaml"]).prints("already ended");
    project.ok(&["submit", "plan.yaml", "--fresh"]);
    let forecast = project.ok(&["forecast", "--json", "--answered", "old-2/which"]).json();
    assert_eq!((&forecast["finishes"], &forecast["guessed"]), (&json!(3), &json!(0)));
    project.run(&["show", "build"]).exits(1).complains("old/build and old-2/build");
    project.ok(&["inbox"]).prints("dagboard unblock old-2/which");
}

#[test]
fn a_damaged_shelf_loses_nothing_and_either_copy_rebuilds_the_other() {
    let project = with_past("old");
    let tasks = project.list();
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.clear(), |bytes| bytes[9] ^= 1, |bytes| *bytes.last_mut().unwrap() ^= 1];
    for damage in damages {
        let mut bytes = std::fs::read(project.path(SHELF)).unwrap();
        damage(&mut bytes);
        project.write(SHELF, bytes);
        let reads = [(); 3].map(|()| project.ok(&["list", "--json"]));
        assert!(reads.iter().all(|read| read.json().as_array() == Some(&tasks)));
        assert!(!project.path(".dagboard/store/shelf.damaged").exists() && project.path(SHELF).exists());
    }
    std::fs::remove_file(project.path(".dagboard/journal.jsonl")).unwrap();
    project.ok(&["inbox"]).complains("rebuilt from the store");
    assert_eq!(project.list(), tasks);
}

#[test]
fn work_that_is_not_merged_never_leaves_the_inbox_for_the_shelf() {
    let filler: String = (0..600).map(|at| format!("\n  - {{id: f{at}, run: 'true', hold: true}}")).collect();
    let project = crate::worktrees::with_identity(&format!("  - {{id: a, run: touch made}}{filler}"));
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["mission", "cancel", "plan"]);
    project.ok(&["inbox"]).prints("a is ready to merge");
    assert_eq!(shelf_length(&project), 0);
    project.ok(&["merge", "a"]).prints("merged a");
    assert!(shelf_length(&project) > 0);
    project.ok(&["diff", "a"]).prints("made");
}

#[test]
fn the_screen_counts_the_shelf_and_its_filter_its_missions_and_its_past_reach_it() {
    let project = with_past("old");
    for (keys, shown) in [("/the ark\r", "oak"), ("5j\r", "DONE 603"), ("<<", "THE PAST")] {
        let mut screen = Screen::open(&project, &[], (120, 36), &[]);
        screen.until_shows("603/604 finished");
        screen.until_shows("+603 older");
        screen.press(keys);
        until("the shelf has been read", || (!screen.text().contains("older")).then_some(()));
        screen.until_shows(shown);
    }
    let screen = Screen::open(&project, &[], (120, 36), &[]);
    screen.until_shows("+603 older");
    project.ok(&["retry", "ship", "--context", "Again"]);
    screen.until_shows("ship");
}

#[test]
fn a_large_output_has_one_file_beside_sled_and_outlasts_its_loss() {
    let project = Project::with_plan("tasks: [{id: big, run: cat rows.json}, {id: open, ask: Why?}]");
    let rows = Value::from_iter((0..80_000_u32).map(|n| n.wrapping_mul(2_654_435_761)));
    project.write("rows.json", rows.to_string());
    project.run(&["run", "plan.yaml", "--headless"]).exits(3);
    project.ok(&["add", "--ask", "Why not?"]);
    let store = std::fs::read_dir(project.path(".dagboard/store/state")).unwrap().map(|entry| entry.unwrap());
    let large: Vec<_> = store.filter(|entry| entry.file_name().to_string_lossy().starts_with("large-")).collect();
    assert_eq!(large.len(), 1);
    assert_eq!(project.ok(&["show", "big", "--json"]).stderr, "");
    std::fs::write(large[0].path(), "[]").unwrap();
    assert_eq!(project.ok(&["show", "big", "--json"]).json()["output"], rows);
}
