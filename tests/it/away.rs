//! Time away: the forecast, the digest, quiet tasks, `redo`, the past, and being told.

use crate::support::{Project, Ran, Screen, until};
use crate::worktrees::{sh, with_identity};
use dagboard::replay::Replay;
use serde_json::{Value, json};

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn the_digest_of_a_whole_night_is_right_in_every_figure() {
    let night = Replay::run(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/night.yaml").as_ref(), None).unwrap();
    let digest: Value = serde_json::from_str(&night.digest()).unwrap();
    assert_eq!(each(&digest["needs"], "question"), json!(["Drop the old table?"]));
    assert_eq!(digest["needs"][0]["holds_up"], 2);
    assert_eq!(
        digest["needs"][0]["frees"],
        json!({"tasks": 2, "seconds": 3600.0, "range": null, "is_lower_bound": false})
    );
    assert_eq!(each(&digest["to_merge"], "id"), json!(["docs"]));
    assert_eq!(each(&digest["finished"], "id"), json!(["spec", "tests", "docs", "currency", "prices", "invoice"]));
    assert_eq!(
        each(&digest["recovered"], "text"),
        json!([
            "tests passed on attempt 2, after connection refused",
            "docs was quiet for 45m, and then went on",
            "codex was at its usage limit from 00:00 to 01:30",
        ])
    );
    assert_eq!(each(&digest["redone"], "result"), json!(["euros"]));
    assert_eq!(digest["usage"], json!({"tokens": 255_000, "cost": 2.55}));
    assert_eq!(digest["waiting_seconds"], 5.0 * 3600.0);
    assert_eq!(digest["idle_since"], "2026-01-06T04:10:00.000Z");
    assert_eq!((&digest["failed"], &digest["forecast"]["stops_at"]), (&json!([]), &json!(["migrate"])));
}

#[test]
fn a_night_of_200_tasks_fits_80x24_with_every_section() {
    let task = |at: usize| json!({"id": format!("t{at}"), "run": "x", "review": at.is_multiple_of(10), "workspace": if at % 10 == 1 { "worktree" } else { "shared" }});
    let script = |at: usize| {
        (format!("t{at}"), json!([{"after": "5m", "exit": u8::from(at % 10 == 2), "changed": [format!("f{at}")]}]))
    };
    let fixture = json!({
        "size": "80x24",
        "plan": {"tasks": (0..200).map(task).collect::<Vec<_>>()},
        "workers": (0..200).map(script).collect::<serde_json::Map<_, _>>(),
        "steps": [{"advance": "8h", "focus": true, "expect": {"merge": {"t1": "unmerged"}}}],
    });
    let project = Project::new();
    project.write("night.json", fixture.to_string());
    let screen = project.ok(&["replay", "night.json"]).stdout;
    for part in [
        "180 done",
        "Needs you (",
        "of 20)",
        "To merge (",
        "Mended itself (",
        "Also done (",
        "Nothing can move without you.",
    ] {
        assert!(screen.contains(part), "no {part:?} in\n{screen}");
    }
}

#[test]
fn a_forecast_goes_by_the_last_run_and_names_where_the_work_stops() {
    let project = Project::with_plan(
        "tasks: [{id: a, run: 'true'}, {id: b, run: 'true', estimate: 1h}, {id: c, run: 'true', estimate: 1h}, {id: go, ask: Go?, parents: a}, {id: d, run: 'true', parents: go, estimate: 3h}]",
    );
    let forecast = |args: &[&str]| project.ok(&[&["forecast", "--json"], args].concat()).json();
    let hours = |args: &[&str]| (forecast(args)["seconds"].as_f64().unwrap() / 3600.0).round();
    project.ok(&["submit", "plan.yaml"]);
    assert_eq!((&forecast(&[])["guessed"], &forecast(&[])["is_lower_bound"]), (&json!(1), &json!(true)));
    project.ok(&["forecast"]).prints("go  a question: Go?").prints("unblock go --context");
    project.ok(&["unblock", "go", "--context", "yes"]).prints("ahead");
    project.ok(&["run", "plan.yaml"]);

    project.ok(&["submit", "plan.yaml", "--fresh"]);
    let second = forecast(&["--mission", "plan-2"]);
    assert_eq!(
        (&second["stops_at"], &second["finishes"], &second["guessed"]),
        (&json!(["plan-2/go"]), &json!(3), &json!(0))
    );
    assert_eq!([hours(&[]), hours(&["-j", "1"]), hours(&["--answered", "plan-2/go"])], [1.0, 2.0, 3.0]);
    project.run(&["forecast", "--answered", "og"]).exits(1).complains("did you mean");
}

#[test]
fn a_silent_agent_is_listed_until_it_prints_and_nothing_else_changes() {
    let project = Project::with_plan("tasks: [{id: a, agent: slow, goal: Work}]");
    project.write("slow", "#!/bin/sh\necho reading the schema\nuntil [ -e speak ]; do sleep 0.05; done\nuntil [ -e end ]; do echo on; sleep 0.05; done");
    project.write("dagboard.toml", "quiet_after = '1s'\n[agents.slow]\ncommand = ['./slow']");
    let mut run = project.spawn(&["run", "plan.yaml"]);
    let inbox = || project.ok(&["inbox", "--json"]).json();
    until("it is quiet", || inbox()[0]["question"].as_str()?.ends_with("last: reading the schema").then_some(()));
    assert_eq!((&inbox()[0]["kind"], &inbox()[0]["status"]), (&json!("quiet"), &json!("running")));
    project.ok(&["status"]).prints("1 quiet, 1 running");
    project.write("speak", "");
    until("the mark clears", || (inbox() == json!([])).then_some(()));
    project.write("end", "");
    assert_eq!((run.exit_code(), project.outcomes("a")), (0, vec!["done".to_owned()]));
}

#[test]
fn a_redo_starts_each_worktree_from_the_new_work_saves_the_old_work_and_leaves_merged_work() {
    let project = with_identity(
        r#"
  - {id: which, ask: Which?}
  - {id: a, env: {WORD: "{{which.result}}"}, run: 'echo $WORD > word; touch only-$WORD'}
  - {id: b, parents: a, run: 'cat word >> copy; [ $DAGBOARD_ATTEMPT = 2 ] || { echo $$ > ~/pid; exec sleep 600; }'}
  - {id: landed, env: {WORD: "{{which.result}}"}, run: 'echo $WORD > landed'}
  - {id: next, parents: landed, run: 'touch next'}
  - {id: other, run: 'touch other'}"#,
    );
    let _host = project.serve(&[]);
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["unblock", "which", "--context", "dollars"]);
    let old_worker = project.until_pid("~/pid");
    project.ok(&["wait", "next", "other"]);
    project.ok(&["merge", "landed"]);
    let old = project.show("a")["worktree"]["head"].as_str().unwrap().to_owned();

    project
        .ok(&["redo", "which", "--dry-run"])
        .prints("2 tasks to run again")
        .prints("is stopped first")
        .prints("Already merged, and left alone: landed")
        .prints("left alone too: next");
    assert!(crate::support::is_alive(old_worker));
    project.run(&["redo", "landed", "--context", "x"]).exits(1).complains("already merged");
    project.ok(&["redo", "which", "--context", "euros"]);
    assert!(!crate::support::is_alive(old_worker));
    project.ok(&["wait"]);
    assert_eq!(
        ["a", "b", "landed", "other"].map(|id| project.outcomes(id).join(" ")),
        ["done done", "interrupted done", "done", "done"]
    );
    assert_eq!(project.show("a")["changed_paths"], json!(["only-euros", "word"]));
    project.ok(&["logs", "b", "--attempt", "1"]);
    project.ok(&["merge", "b"]);
    assert_eq!(sh(&project, "cat word copy landed; ls only-*"), "euros\neuros\ndollars\nonly-euros");
    let saved = project.show("a")["worktree"]["saved"][0]["ref"].clone();
    assert_eq!(
        sh(&project, &format!("git rev-parse {saved}; git log --format= --name-only main | grep -c dollars || true")),
        old + "\n0"
    );
}

#[test]
fn a_redo_passes_through_a_task_that_changed_no_file() {
    for merge in ["manual", "auto"] {
        let project = with_identity(&format!(
            r#"
  - {{id: which, ask: Which?}}
  - {{id: design, merge: {merge}, run: [echo, 'in {{{{which.result}}}}']}}
  - {{id: build, env: {{WORDS: "{{{{design.result}}}}"}}, run: 'echo $WORDS > price'}}"#
        ));
        let _host = project.serve(&[]);
        project.ok(&["submit", "plan.yaml"]);
        project.ok(&["unblock", "which", "--context", "dollars"]);
        project.ok(&["wait"]);
        assert_eq!(project.show("design")["merge"]["state"], "empty");
        project.ok(&["redo", "design", "--dry-run"]);
        project.ok(&["redo", "which", "--context", "euros"]);
        project.ok(&["wait"]);
        project.ok(&["merge", "build"]);
        assert_eq!(project.read("price"), "in euros\n");
    }
}

#[test]
fn a_question_that_a_redo_withdraws_is_not_told_as_a_go_ahead() {
    let project = Project::with_plan(
        "tasks: [{id: which, ask: Which?}, {id: a, run: [dagboard, task, block, 'May I drop {{which.result}}?']}]",
    );
    project.run(&["run", "plan.yaml"]).exits(3);
    for verb in [["unblock", "which", "--context", "users"], ["redo", "which", "--context", "orders"]] {
        project.ok(&verb);
        project.run(&["run", "plan.yaml"]).exits(3);
    }
    let brief = project.ok(&["logs", "a", "--brief"]).prints("May I drop users?").prints("Nobody answered").stdout;
    assert!(!brief.contains("told to go on"), "{brief}");
}

#[test]
fn a_recorded_redo_replays_to_the_same_end() {
    let project = Project::with_plan("tasks: [{id: which, ask: Which?}, {id: a, run: [echo, '{{which.result}}']}]");
    project.run(&["run", "plan.yaml"]).exits(3);
    for verb in [["unblock", "which", "--context", "wrong"], ["redo", "which", "--context", "right"]] {
        project.ok(&verb);
        project.ok(&["run", "plan.yaml"]);
    }
    project.write("recorded.json", project.ok(&["export", "--fixture"]).stdout);
    assert_eq!(each(&project.ok(&["replay", "recorded.json", "--json"]).json(), "result"), json!(["right", "right"]));
}

#[test]
fn list_at_shows_the_board_after_any_event_and_at_any_time() {
    let project = Project::with_plan("tasks: [{id: b, run: 'true', parents: a}, {id: a, run: 'true'}]");
    project.ok(&["run", "plan.yaml"]);
    let events: Vec<Value> =
        project.ok(&["events", "--json"]).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let at =
        |moment: &str| each(&project.ok(&["list", "--json", "--at", moment]).complains("the past").json(), "status");
    for event in &events {
        let statuses = at(&event["seq"].to_string());
        if event["type"] == "task_started" && event["task"] == "b" {
            assert_eq!(statuses, json!(["running", "done"]));
        }
    }
    assert_eq!((at("1h"), at("0s")), (json!([]), json!(["done", "done"])));
    project.run(&["list", "--at", "teatime"]).exits(2).complains("is not a time");
    project.run(&["list", "--at", "999"]).exits(2).complains("only");
}

#[test]
fn the_screen_opens_on_the_digest_once_after_an_absence_and_a_script_does_not_use_it_up() {
    let project = Project::with_plan("tasks: [{id: a, run: 'true'}, {id: q, ask: Which?, parents: a}]");
    project.run(&["run", "plan.yaml"]).exits(3);
    project.write(".dagboard/looked", "1000");
    for _ in 0..2 {
        assert_eq!(each(&project.ok(&["digest", "--json"]).json()["finished"], "id"), json!(["a"]));
    }
    project.ok(&["digest"]).prints("Needs you").prints("asks: Which?");
    for first_view in ["Needs you", "BLOCKED 1"] {
        let mut screen = Screen::open(&project, &[], (80, 24), &[]);
        screen.until_shows(first_view);
        screen.press("q");
        assert_eq!(screen.exit_code(), 0);
    }
    assert_eq!(project.ok(&["digest", "--json"]).json()["finished"], json!([]));
    project.ok(&["digest", "--since", "1h"]).prints("1 done");
}

#[test]
fn a_new_need_notifies_through_the_terminal_only_while_the_window_is_not_in_focus() {
    for (variables, notification) in [
        (&[][..], "\x1b]9;dagboard: away blocked: Which?\x07"),
        (&[("TERM", "foot")], "\x1b]777;notify;dagboard;away blocked: Which?\x07"),
        (&[("TMUX", "/none,1,0")], "\x1bPtmux;\x1b\x1b]9;dagboard: away blocked: Which?\x07\x1b\\"),
    ] {
        let project = Project::new();
        project.ok(&["add", "--hold", "--id", "idea", "--", "true"]);
        let mut screen = Screen::open(&project, &[], (80, 24), variables);
        screen.until_shows("idea");
        project.ok(&["add", "--id", "here", "--ask", "Which?"]);
        screen.until_shows("1 needs you");
        screen.press("\x1b[O?");
        screen.until_shows("Help");
        project.ok(&["add", "--id", "away", "--ask", "Which?\x1b[2J"]);
        until("it notifies", || screen.raw().contains(notification).then_some(()));
        assert!(!screen.raw().contains("here blocked"));
    }
}

#[test]
fn notify_on_picks_the_events_for_the_hook() {
    let project = Project::with_plan("tasks: [{id: a, run: 'true'}, {id: q, ask: Which?}]");
    project.write("dagboard.toml", "on_event = 'cat >> told'\nnotify_on = ['task_don']");
    project.run(&["run", "plan.yaml"]).exits(2).complains("did you mean `task_done`?");
    project.write("dagboard.toml", "notify_on = ['task_done']");
    project.ok(&["doctor"]).prints("`on_event`, which is not set");
    project.write("dagboard.toml", "on_event = 'cat >> told'\nnotify_on = ['task_done']");
    project.run(&["run", "plan.yaml"]).exits(3);
    let told = until("the hook has run", || {
        std::fs::read_to_string(project.path("told")).ok().filter(|told| told.contains("task_done"))
    });
    assert_eq!(told.lines().count(), 1, "{told}");
}

#[test]
fn status_is_one_line_for_each_board_and_wait_prints_the_results() {
    let project = Project::with_plan("tasks: [{id: a, run: echo hello}, {id: q, ask: Which?}]");
    project.ok(&["status"]).prints("idle");
    project.run(&["run", "plan.yaml"]).exits(3);
    assert_eq!(project.ok(&["status"]).stdout, "1 needs you, 1/2 finished\n");
    assert_eq!(each(&project.ok(&["wait", "a", "--json"]).json(), "result"), json!(["hello"]));
    assert_eq!(each(&project.run(&["wait", "--json"]).exits(3).json(), "status"), json!(["done", "blocked"]));

    for name in ["second", "gone"] {
        project.write(&format!("{name}/dagboard.toml"), "");
        Ran::of(&mut project.program("dagboard", &["-C", name, "add", "--", "true"])).exits(0);
    }
    std::fs::remove_dir_all(project.path("gone")).unwrap();
    let all = project.ok(&["status", "--all", "--json"]).json();
    assert_eq!(each(&all, "line"), json!(["1 needs you, 1/2 finished", "0/1 finished, no host"]));
    project.ok(&["status", "--all"]).prints("project/second: 0/1 finished");
}
