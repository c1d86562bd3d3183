//! Backlogs on the board: importing them, working on them, and the way back.

use crate::supervising::{UNTIL_GO, agent, has};
use crate::support::{Project, Ran, sample};
use crate::worktrees::{sh, with_identity};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

const SPEC: &str = ".kiro/specs/hedge/tasks.md";
const THREE: &str = "- [ ] 1. Dig\n- [ ] 2. Plant\n- [ ] 3. Water\n";

fn with_file(name: &str, contents: &str) -> Project {
    let project = Project::new();
    project.write(name, contents);
    project
}

fn imported(name: &str, contents: &str) -> Project {
    let project = with_file(name, contents);
    project.ok(&["import", name]);
    project
}

fn each(project: &Project, field: &str) -> Value {
    project.list().iter().map(|task| (task["id"].as_str().unwrap().to_owned(), task[field].clone())).collect()
}

fn piped(project: &Project, text: &str, args: &[&str]) -> Ran {
    project.write("piped", text);
    Ran::of(project.command(args).stdin(std::fs::File::open(project.path("piped")).unwrap()))
}

fn resolve(project: &Project, id: &str) {
    project.ok(&["resolve", id, "--result", "by hand"]);
}

fn add_settings(project: &Project, settings: &str) {
    project.write("dagboard.toml", settings.to_owned() + &project.read("dagboard.toml"));
}

#[test]
#[ignore = "needs the sample data"]
fn sample_the_samples_import_whole_and_a_sync_then_finds_no_news() {
    for (name, tasks, done) in [
        ("kiro-tasks.md", 10, 4),
        ("openspec-tasks.md", 10, 3),
        ("speckit-tasks.md", 10, 2),
        ("todo.md", 9, 2),
        ("backlog", 3, 1),
        ("ralph-prd.json", 4, 2),
        ("gh-issues.json", 6, 1),
        ("beads-held.jsonl", 11, 1),
    ] {
        let file = sample(&format!("formats/{name}"));
        let project = Project::new();
        let report = project.ok(&["import", file.to_str().unwrap(), "--json"]).json();
        assert_eq!((&report[0]["tasks"], &report[0]["done"]), (&json!(tasks), &json!(done)), "{name}");
        project.ok(&["sync", "--dry-run"]).prints("has all of it already");
    }
}

#[test]
fn with_no_path_it_lists_the_backlogs_but_not_history_or_reviews() {
    let project = imported(SPEC, THREE);
    for name in
        ["TODO.md", "openspec/changes/archive/old/tasks.md", "specs/a/checklists/tasks.md", "node_modules/x/TODO.md"]
    {
        project.write(name, "- [x] Done\n");
    }
    project.write("docs/TODO.md", "Nothing here.\n");
    project.write("backlog/tasks/a.md", "---\nid: a-1\n---\n");
    let found = project.ok(&["import", "--json"]).json();
    let found: Vec<Value> = found.as_array().unwrap().iter().map(|one| json!([one["path"], one["mission"]])).collect();
    assert_eq!(found, [json!([SPEC, "hedge"]), json!(["TODO.md", null]), json!(["backlog", null])]);
    project.ok(&["import"]).prints("Backlog.md").complains("dagboard import backlog");
    Project::new().ok(&["import"]).prints("no backlog");
}

#[test]
fn a_dry_run_shows_the_stages_and_makes_no_board() {
    let project = with_file("specs/a/tasks.md", "- [X] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 d\n");
    project.ok(&["import", "specs/a", "--dry-run"]).prints("stage 1: T002 and T003\n  stage 2: T004");
    project.run(&["import", "specs/a", "--dry-run", "--agent", "nobody"]).exits(2).complains("unknown agent");
    assert!(!project.path(".dagboard").exists());
}

#[test]
fn run_and_check_name_import_but_a_broken_plan_keeps_its_error() {
    let project = with_file("my list.md", THREE);
    project.write("prd.json", r#"{"userStories": [{"id": "a"}]}"#);
    project.write("issues.json", r#"[{"number": 1, "title": "a"}]"#);
    project.write("backlog/tasks/a.md", "---\nid: a-1\nstatus: To Do\n---\n- [ ] A criterion\n");
    for name in ["prd.json", "issues.json", "backlog"] {
        project.run(&["check", name]).exits(2).complains(&format!("dagboard import {name}"));
    }
    project.run(&["run", "my list.md", "--headless"]).exits(2).complains("dagboard import 'my list.md'");
    project.run(&["import", "backlog/tasks/a.md"]).exits(2).complains("one task of a Backlog.md folder");
    piped(&project, "tasks:\n- id: a\n  goal: |\n    - [ ] Dig\n - id: [", &["check", "-"])
        .exits(2)
        .complains("invalid YAML");
}

#[test]
fn a_mission_belongs_to_its_file_whatever_it_is_called() {
    let project = imported("a/TODO.md", "- [ ] 1. Dig\n");
    project.write("b/TODO.md", "- [ ] 1. Paint\n");
    project.ok(&["import", "b/TODO.md"]).prints("mission resume TODO-2");
    project.ok(&["import", "./a/../b/TODO.md"]).prints("TODO-2 has all of it already");
    project.write(SPEC, THREE);
    project.ok(&["import", SPEC, "--mission", "garden"]);
    project.ok(&["import", SPEC]).prints("garden has all of it already");
    project.run(&["import", "a/TODO.md", "--mission", "garden"]).exits(1).complains("another backlog");
    project.run(&["import", SPEC, "--mission", "a/b"]).exits(2).complains("cannot name a mission");
    assert_eq!(project.show("TODO/1")["title"], "Dig");
    assert_eq!(project.list().len(), 5);
}

#[test]
fn held_cards_start_only_as_they_are_released() {
    let project = with_file(SPEC, &format!("{THREE}- [ ]* 4. Mulch\n"));
    agent(&project, "worker", "", "echo finished");
    project.ok(&["import", SPEC, "--hold", "--agent", "worker"]).prints("dagboard release 1");
    let _host = project.serve(&[]);
    project.ok(&["release", "2", "--with-parents"]);
    project.until_status("2", "done");
    project.write(SPEC, format!("- [ ] Measure\n{}", project.read(SPEC)));
    project.ok(&["sync"]).prints("added: measure");
    let statuses = json!({"1": "done", "2": "done", "3": "todo", "4": "blocked", "measure": "todo"});
    assert_eq!(each(&project, "status"), statuses);
    assert_eq!(project.show("measure")["agent"], "worker");
    assert_eq!(project.show("3")["parents"], json!(["2", "measure"]));
}

/// A repository with a spec that was never committed, and an agent in worktrees by default.
fn spec_in_repository(script: &str) -> Project {
    let project = with_identity("");
    project.write(SPEC, "## Ground\r\n\r\n- [ ] 1. Dig\r\n  - a spade deep\r\n- [ ] 2. Plant");
    project.write(".kiro/specs/hedge/design.md", "Beech\n");
    agent(&project, "worker", "", script);
    add_settings(
        &project,
        "defaults_for = 'goals'\ndefaults = {agent = 'worker', workspace = 'worktree', verify = ['true']}\n",
    );
    project.ok(&["import", SPEC, "--hold"]);
    project
}

#[test]
fn an_agent_reads_an_uncommitted_spec_and_its_box_is_ticked_once_its_work_is_merged() {
    let project = spec_in_repository("cp .kiro/specs/hedge/design.md $id.txt; git add -A; git commit -qm Work");
    let _host = project.serve(&[]);
    project.ok(&["release", "1"]);
    assert_eq!(project.until_status("1", "done")["changed_paths"], json!(["1.txt"]));
    for part in ["a spade deep", "under: Ground", "- .kiro/specs/hedge/design.md", "must exit 0: true"] {
        has(project.read("~/worker.1.1"), part);
    }
    let unticked = project.read(SPEC);
    project.ok(&["sync"]).prints("until it is merged: 1");
    project.ok(&["merge", "1"]);
    project.ok(&["sync", "--dry-run"]).prints("to be marked done in .kiro/specs/hedge/tasks.md: 1");
    assert_eq!(project.read(SPEC), unticked);
    project.ok(&["sync"]);
    assert_eq!(project.read(SPEC), unticked.replacen("[ ]", "[x]", 1));

    project.write(".kiro/specs/hedge/design.md", "Yew\n");
    project.ok(&["release", "2"]);
    project.until_status("2", "done");
    project.ok(&["merge", "2"]);
    assert_eq!([project.read("1.txt"), project.read("2.txt")], ["Beech\n", "Yew\n"]);
    assert_eq!(sh(&project, "git ls-files .kiro"), "");
}

#[test]
fn a_later_attempt_gets_the_spec_as_it_then_is_and_a_change_to_it_is_work() {
    let script = "cat .kiro/specs/hedge/design.md >> seen; [ $id = 1 ] || echo Box >> .kiro/specs/hedge/design.md";
    let project = spec_in_repository(script);
    let _host = project.serve(&[]);
    project.ok(&["release", "1"]);
    project.until_status("1", "done");
    project.write(".kiro/specs/hedge/design.md", "Yew\n");
    project.ok(&["retry", "1", "--context", "Read it again"]);
    project.ok(&["wait", "1"]);
    project.ok(&["diff", "1"]).prints("+Beech\n+Yew");
    project.ok(&["release", "2"]);
    assert_eq!(project.until_status("2", "done")["changed_paths"], json!([".kiro/specs/hedge/design.md", "seen"]));
}

#[test]
fn a_committed_spec_with_changes_is_warned_of() {
    let project = spec_in_repository("true");
    sh(&project, "git add .kiro; git commit -qm Spec; echo Yew >> .kiro/specs/hedge/design.md");
    project.ok(&["import", SPEC]).complains("the committed .kiro/specs/hedge/design.md");
}

#[test]
fn a_renumbered_item_is_the_same_task_and_its_own_box_is_ticked() {
    let project = imported(SPEC, THREE);
    resolve(&project, "1");
    project.write(SPEC, "- [ ] 1. Measure\n- [ ] 2. Dig\n- [ ] 3. Water\n- [ ] 4. Plant\n");
    let before = project.list();
    project.ok(&["sync", "--dry-run"]).prints("added: 1-2");
    assert!(project.list() == before);
    project.ok(&["sync"]).prints("task 1 is now item 2");
    assert_eq!(project.read(SPEC), "- [ ] 1. Measure\n- [x] 2. Dig\n- [ ] 3. Water\n- [ ] 4. Plant\n");
    assert_eq!(each(&project, "title"), json!({"1": "Dig", "2": "Plant", "3": "Water", "1-2": "Measure"}));
    assert!(project.show("3")["parents"].as_array().unwrap().contains(&json!("1-2")));
    assert!(project.show("2")["parents"].as_array().unwrap().contains(&json!("3")));
    project.ok(&["sync"]).prints("has all of it already");
}

#[test]
fn deleting_a_ticked_item_does_not_tick_its_twin() {
    let project = imported("TODO.md", "- [ ] Oil\n- [ ] Oil\n");
    resolve(&project, "oil");
    project.ok(&["sync"]);
    assert_eq!(project.read("TODO.md"), "- [x] Oil\n- [ ] Oil\n");
    project.write("TODO.md", "- [ ] Oil\n");
    project.ok(&["sync"]);
    assert_eq!(project.read("TODO.md"), "- [ ] Oil\n");
}

#[test]
fn a_box_that_a_person_unticks_stays_open_until_its_task_is_done_again() {
    let project = imported("TODO.md", "- [ ] Oil\n");
    resolve(&project, "oil");
    project.ok(&["sync"]);
    project.write("TODO.md", "- [ ] Oil\n");
    project.ok(&["sync"]).prints("until you `retry` it: oil");
    project.ok(&["sync"]);
    assert_eq!(project.read("TODO.md"), "- [ ] Oil\n");
    project.ok(&["retry", "oil", "--context", "More"]);
    resolve(&project, "oil");
    project.ok(&["sync"]);
    assert_eq!(project.read("TODO.md"), "- [x] Oil\n");
}

#[test]
fn what_is_closed_there_is_resolved_unless_it_runs_and_what_is_absent_stays() {
    let project = with_file(SPEC, &format!("{THREE}- [ ] 4. Mulch\n"));
    agent(&project, "worker", "", UNTIL_GO);
    project.ok(&["import", SPEC, "--agent", "worker"]);
    project.ok(&["mission", "resume", "hedge"]);
    let _host = project.serve(&[]);
    project.until_status("1", "running");
    project.write(SPEC, "- [x] 1. Dig\n- [ ] 2. Plant\n- [x] 3. Water\n");
    project.ok(&["sync"]).prints("resolved here: 3").prints("being redone: 1").prints("as it is here: 4");
    assert_eq!(each(&project, "status")["1"], "running");
    assert_eq!((&project.show("2")["status"], &project.show("3")["status"]), (&json!("todo"), &json!("done")));
    assert!(!["done", "cancelled"].contains(&project.show("4")["status"].as_str().unwrap()));
    project.write("go", "");
    project.ok(&["wait"]);
    assert_eq!(project.read(SPEC), "- [x] 1. Dig\n- [ ] 2. Plant\n- [x] 3. Water\n");
}

#[test]
fn a_sync_undoes_nothing_that_a_person_did_on_either_side() {
    let project = imported(SPEC, "- [x] 1. Dig\n- [ ]* 2. Plant\n- [ ] 3. Water\n- [ ] 4. Mulch\n");
    project.ok(&["unblock", "2"]);
    project.ok(&["edit", "3", "--set", "goal=Water well"]);
    project.ok(&["cancel", "4"]);
    let reopened = project.read(SPEC).replace("[x]", "[ ]");
    project.write(SPEC, &reopened);
    project.ok(&["sync"]).prints("until you `retry` it: 1");
    assert_eq!(project.read(SPEC), reopened);
    assert_eq!(project.show("3")["goal"], "Water well");
    assert_eq!((&project.show("1")["status"], &project.show("4")["status"]), (&json!("done"), &json!("cancelled")));
    assert!(!project.show("2")["why"].as_str().unwrap().contains("optional"));
}

#[test]
fn a_tick_goes_through_a_link_and_keeps_the_files_mode() {
    let project = with_file("notes/list.md", "- [ ] Dig\n");
    std::os::unix::fs::symlink("notes/list.md", project.path("TODO.md")).unwrap();
    std::fs::set_permissions(project.path("notes/list.md"), PermissionsExt::from_mode(0o640)).unwrap();
    project.ok(&["import", "TODO.md"]);
    resolve(&project, "dig");
    project.ok(&["sync"]);
    assert_eq!(project.read("notes/list.md"), "- [x] Dig\n");
    assert_eq!(project.path("notes/list.md").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_backlog_that_has_moved_is_named_once_and_holds_no_other_up() {
    let project = imported(SPEC, THREE);
    project.write("TODO.md", "- [ ] Oil\n");
    project.ok(&["import", "TODO.md"]);
    resolve(&project, "oil");
    std::fs::rename(project.path(SPEC), project.path("moved.md")).unwrap();
    project.run(&["sync"]).exits(2).complains("dagboard sync hedge --from PATH");
    assert_eq!(project.read("TODO.md"), "- [x] Oil\n");
    project.run(&["sync", "--from", "moved.md"]).exits(2).complains("name one of hedge and TODO");
    piped(&project, r#"[{"number": 1, "title": "a"}]"#, &["sync", "hedge", "--from", "-"]).exits(2).complains("GitHub");
    project.ok(&["sync", "hedge", "--from", "moved.md"]);
    resolve(&project, "1");
    piped(&project, THREE, &["sync", "hedge", "--from", "-"]).exits(0).prints("cannot be written to: 1");
    project.ok(&["sync"]);
    assert_eq!(project.read("moved.md"), THREE.replacen("[ ]", "[x]", 1));
    assert_eq!(project.show("3")["parents"], json!(["2"]));
}

#[test]
fn backlog_md_is_read_key_by_key_and_only_its_status_is_written() {
    let first = "---\r\nid: SHED-1\r\ntitle: 'it's: odd'\r\nassignee: [@me]\r\nstatus: 'to do' # soon\r\n---\r\nstatus: To Do\r\n";
    let project = with_file("backlog/tasks/one.md", first);
    project.write("backlog/config.yml", "statuses: [\"To Do\", \"Packed\", \"Shipped\"]\n");
    project.write("backlog/tasks/two.md", "---\nid: SHED-2\nstatus: Packed\ndependencies: [task-01, SHED-9]\n---\n");
    project.write("backlog/tasks/three.md", "---\nid: SHED-3\ntitle: [WIP]\nparent_task_id: shed-2\n---\n");
    project.write("backlog/completed/nine.md", "---\nid: SHED-9\nstatus: Shipped\n---\n");
    project.write("backlog/drafts/draft.md", "---\nid: DRAFT-1\n---\n");
    project
        .ok(&["import", "backlog"])
        .prints("3 tasks (0 done)")
        .prints("1 repair\n")
        .prints("task-01 as one to SHED-1");
    assert_eq!(each(&project, "title"), json!({"SHED-1": "it's: odd", "SHED-2": "SHED-2", "SHED-3": "[WIP]"}));
    assert_eq!(each(&project, "parents"), json!({"SHED-1": [], "SHED-2": ["SHED-3", "SHED-1"], "SHED-3": ["SHED-1"]}));
    resolve(&project, "SHED-1");
    resolve(&project, "SHED-3");
    std::fs::rename(project.path("backlog/tasks/two.md"), project.path("backlog/completed/two.md")).unwrap();
    project.ok(&["sync"]).prints("resolved here: SHED-2");
    assert_eq!(project.read("backlog/tasks/one.md"), first.replace("'to do'", "'Shipped'"));
    assert!(project.read("backlog/tasks/three.md").ends_with("shed-2\nstatus: Shipped\n---\n"));
    assert_eq!(project.list().len(), 3);
}

#[test]
fn a_trackers_items_are_closed_by_commands_and_its_file_is_left_alone() {
    for (name, text, id, command) in [
        ("issues.jsonl", r#"{"id": "it's", "title": "a"}"#, "it's", "\nbd close \"it's\"\n"),
        ("issues.json", r#"[{"number": 7, "title": "a", "state": "OPEN"}]"#, "7", "\ngh issue close 7\n"),
        (
            "tasks.json",
            r#"{"v 2": {"tasks": [{"id": 1, "subtasks": [{"id": 2}]}]}, "master": {"tasks": [{"id": 3}]}}"#,
            "1.2",
            "\ntask-master set-status --id=1.2 --status=done --tag='v 2'\n",
        ),
    ] {
        let project = imported(name, text);
        resolve(&project, id);
        project.ok(&["sync"]).prints(command);
        assert_eq!(project.read(name), text);
    }
}

#[test]
fn piped_issues_follow_their_tracker_and_a_short_list_closes_nothing() {
    let project = Project::new();
    let issue = |number: u8, state: &str, body: &str| {
        let (state, reason) = state.split_once(' ').unwrap_or((state, ""));
        json!({"number": number, "title": format!("Issue {number}"), "state": state, "stateReason": reason, "body": body})
    };
    let all = json!([issue(1, "OPEN", ""), issue(2, "OPEN", "Blocked by #1"), issue(3, "OPEN", "")]);
    piped(&project, &all.to_string(), &["import", "-"]).exits(0).prints("mission issues");
    project.run(&["sync"]).exits(2).complains("dagboard sync issues --from -");
    piped(&project, "[]", &["sync", "--from", "-"]).exits(0).prints("as it is here: 1, 2 and 3");
    let some = json!([issue(2, "OPEN", "Blocked by #1"), issue(3, "CLOSED NOT_PLANNED", "")]);
    piped(&project, &some.to_string(), &["sync", "--from", "-"]).exits(0);
    assert_eq!(each(&project, "status"), json!({"1": "ready", "2": "todo", "3": "cancelled"}));
}

#[test]
fn work_that_its_tracker_puts_off_or_takes_up_again_follows_it() {
    let rows =
        |a: &str, b: &str| format!("{{\"id\": \"a\", \"status\": \"{a}\"}}\n{{\"id\": \"b\", \"status\": \"{b}\"}}\n");
    let project = imported("issues.jsonl", &rows("open", "deferred"));
    project.write("issues.jsonl", rows("deferred", "open"));
    project.ok(&["sync"]).prints("blocked here: a").prints("unblocked here: b");
    assert_eq!(each(&project, "status"), json!({"a": "blocked", "b": "ready"}));
}

#[test]
fn an_attempt_cannot_sync() {
    let project = with_file("TODO.md", "- [ ] Dig\n- [ ] Plant\n");
    agent(&project, "worker", "", "dagboard sync 2> refusal || true");
    project.ok(&["import", "TODO.md", "--agent", "worker", "--hold"]);
    resolve(&project, "plant");
    project.ok(&["release", "dig"]);
    let _host = project.serve(&[]);
    project.until_status("dig", "done");
    has(project.read("refusal"), "only a person");
    assert_eq!(project.read("TODO.md"), "- [ ] Dig\n- [ ] Plant\n");
}

#[test]
fn an_imported_mission_replays() {
    let project = with_file(
        SPEC,
        "- [x] 1. Dig\n- [ ]* 2. Test\n- [ ] 3. Plant\n- [ ]* 4. Mulch\n- [ ]* 5. Trim\n- [ ]* 6. Tie\n",
    );
    agent(&project, "worker", "", "echo finished");
    project.ok(&["import", SPEC, "--agent", "worker"]);
    project.ok(&["mission", "resume", "hedge"]);
    project.ok(&["unblock", "4"]);
    project.write(SPEC, project.read(SPEC).replace("[ ]* 5", "[ ] 5").replace("[ ]* 6", "[x]* 6"));
    project.ok(&["sync"]);
    let _host = project.serve(&[]);
    project.ok(&["wait", "4", "5"]);
    let statuses = json!({"1": "done", "2": "blocked", "3": "done", "4": "done", "5": "done", "6": "done"});
    assert_eq!(each(&project, "status"), statuses);
    project.write("fixture.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "fixture.json"]);
}
