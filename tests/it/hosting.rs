//! Finding a board, and who hosts it: attaching, taking over, stopping and waiting.

use crate::running::{HELD, assert_why, files_under, most_at_once, planned};
use crate::support::{BIN, Background, Project, Ran, is_alive, is_portable, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::fs;

fn held_then_next() -> Project {
    planned(json!([{"id": "a", "run": HELD}, {"id": "next", "run": "true", "parents": ["a"]}]))
}

#[test]
fn the_root_is_the_option_else_the_variable_else_the_nearest_marked_folder() {
    let project = Project::new();
    for file in ["dagboard.toml", "deep/er/file", "named/file", "chosen/file"] {
        project.write(file, "");
    }
    let add = |id: &str, from: &str, options: &[&str], variable: Option<&str>| {
        let mut command = project.program(BIN, &[options, &["add", "--id", id, "--ask", "?"]].concat());
        command.current_dir(project.path(from)).envs(variable.map(|dir| ("DAGBOARD_DIR", project.path(dir))));
        Ran::of(&mut command).exits(0);
    };
    add("by-settings", "deep/er", &[], None);
    add("by-variable", "deep", &[], Some("named/.dagboard"));
    add("by-option", "", &["-C", "chosen"], Some("named/.dagboard"));
    project.write("chosen/below/file", "");
    add("by-board", "chosen/below", &[], None);
    let ids = |folder| {
        let list = Ran::of(&mut project.program(BIN, &["-C", folder, "list", "--json"])).json();
        list.as_array().unwrap().iter().map(|task| task["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids("."), ["by-settings"]);
    assert_eq!(ids("named"), ["by-variable"]);
    assert_eq!(ids("chosen"), ["by-option", "by-board"]);
    assert!(ids("deep").is_empty());
    Ran::of(&mut project.program(BIN, &["-C", "absent", "list"])).exits(2).complains("absent");
}

#[test]
fn reads_and_refusals_create_nothing() {
    let project = held_then_next();
    for read in ["list", "inbox", "events", "wait", "stop", "stop --now", "doctor", "mission list", "check plan.yaml"] {
        project.ok(&read.split(' ').collect::<Vec<_>>());
    }
    for verb in ["show", "logs", "cancel", "retry", "unblock", "wait"] {
        project.run(&[verb, "a"]).exits(1);
    }
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 1);
}

#[test]
fn the_first_write_makes_a_board_that_git_ignores_and_starts_no_work() {
    let project = held_then_next();
    project.ok(&["submit", "plan.yaml"]).complains("dagboard serve");
    assert_eq!(project.read(".dagboard/.gitignore"), "*\n");
    assert!(project.path(".dagboard/journal.jsonl").is_file() && project.path(".dagboard/store").is_dir());
    assert_why(&project.show("a"), "waits for a host");
    project.run(&["wait"]).exits(3).complains("serve");
    assert!(project.outcomes("a").is_empty());
}

#[test]
fn many_verbs_at_once_with_no_host_see_no_lock() {
    let project = Project::new();
    let verbs: [&[&str]; 2] = [&["add", "--", "true"], &["list"]];
    for mut verb in Vec::from_iter((0..16).map(|n| project.spawn(verbs[n % 2]))) {
        assert!(verb.exit_code() == 0 && !verb.output().contains("warning"), "{}", verb.output());
    }
    assert_eq!(project.list().len(), 8);
}

#[test]
fn an_attached_run_takes_over_from_a_host_that_dies_or_leaves() {
    for end in [Signal::KILL, Signal::TERM] {
        let project = held_then_next();
        let mut host = project.serve(&[]);
        let mut run = project.spawn(&["run", "plan.yaml"]);
        project.until_pid("a.pid");
        signal(host.pid(), end);
        host.exit_code();
        project.write("a.go", "");
        assert_eq!(run.exit_code(), 0, "{}", run.output());
        assert_eq!(run.output().matches("a: done").count(), 1, "{}", run.output());
        assert_eq!(project.read("a.runs"), "run\n");
    }
}

#[test]
fn a_second_server_stands_by_and_takes_over() {
    let project = Project::new();
    let first = project.serve(&[]);
    let second = project.spawn(&["serve"]);
    second.until_prints("standing by");
    drop(first);
    second.until_prints("hosting");
    project.ok(&["add", "--id", "a", "--", "true"]);
    project.ok(&["wait", "a"]);
}

#[test]
fn a_server_under_nohup_outlives_a_hang_up() {
    let project = Project::new();
    let host = Background::of(&mut project.program("nohup", &[BIN, "serve"]));
    host.until_prints("hosting");
    signal(host.pid(), Signal::HUP);
    project.ok(&["add", "--id", "a", "--", "true"]);
    project.ok(&["wait", "a"]);
}

#[test]
fn after_a_stop_the_attempt_goes_on_and_nobody_takes_over() {
    let project = held_then_next();
    let mut host = project.serve(&[]);
    let mut standby = project.spawn(&["serve"]);
    standby.until_prints("standing by");
    let mut run = project.spawn(&["run", "plan.yaml"]);
    run.until_prints("a: started");
    let worker = project.until_pid("a.pid");
    project.ok(&["stop"]);
    assert_eq!([host.exit_code(), standby.exit_code(), run.exit_code()], [0, 0, 3]);
    assert!(run.output().contains("the host was stopped"), "{}", run.output());
    assert!(is_alive(worker));
    project.write("a.go", "");
    project.until_status("a", "done");
    assert_eq!(project.show("next")["status"], "ready");
    project.ok(&["run", "plan.yaml"]);
}

#[test]
fn stop_now_interrupts_at_no_cost_in_attempts() {
    let project = planned(json!([{"id": "a", "run": HELD, "max_attempts": 1}]));
    project.ok(&["submit", "plan.yaml"]);
    let mut host = project.serve(&[]);
    let worker = project.until_pid("a.pid");
    project.ok(&["stop", "--now"]);
    assert!(!is_alive(worker));
    assert_eq!(host.exit_code(), 0);
    project.write("a.go", "");
    project.ok(&["run", "plan.yaml"]);
    assert_eq!(project.outcomes("a"), ["interrupted", "done"]);
}

#[test]
fn cancel_and_stop_now_kill_with_no_host() {
    for (verb, outcome) in [(["cancel", "a"], "cancelled"), (["stop", "--now"], "interrupted")] {
        let project = held_then_next();
        let run = project.spawn(&["run", "plan.yaml"]);
        let worker = project.until_pid("a.pid");
        drop(run);
        project.ok(&verb);
        assert!(!is_alive(worker));
        assert_eq!(project.outcomes("a"), [outcome]);
    }
}

#[test]
fn an_attached_run_lends_its_environment_and_slots_to_its_own_mission() {
    let project = planned((0..6).map(|n| json!({"id": format!("t{n}"), "run": "echo $WHO"})).collect());
    let host = Background::of(project.command(&["serve", "-j", "1"]).env("WHO", "host"));
    host.until_prints("hosting");
    Ran::of(project.command(&["run", "plan.yaml", "-j", "3"]).env("WHO", "client")).exits(0);
    assert!(project.list().iter().all(|task| task["result"] == "client"));
    assert_eq!(most_at_once(&project), 3);
    Ran::of(project.command(&["add", "--id", "other", "--", "printenv", "WHO"]).env("WHO", "adder")).exits(0);
    assert_eq!(project.until_status("other", "done")["result"], "host");
}

#[test]
fn a_headless_run_starts_only_its_own_mission_and_those_of_attached_runs() {
    let project = held_then_next();
    project.write("guest.yaml", "tasks: [{id: guest, run: [echo]}]");
    project.ok(&["add", "--id", "bystander", "--", "true"]);
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    project.ok(&["run", "guest.yaml"]);
    assert_why(&project.show("bystander"), "serve");
    project.write("a.go", "");
    assert_eq!(run.exit_code(), 0);
    assert!(project.outcomes("bystander").is_empty());
}

#[test]
fn wait_tells_every_ending_by_its_exit_code() {
    let project = planned(json!([
        {"id": "good", "run": "true"},
        {"id": "bad", "run": "false", "max_attempts": 1},
        {"id": "stranded", "run": "true", "parents": ["bad"]},
        {"id": "asks", "ask": "Well?"},
        {"id": "slow", "run": HELD},
    ]));
    let _host = project.serve(&[]);
    project.ok(&["submit", "plan.yaml"]);
    for (ids, code) in [("good", 0), ("bad", 1), ("stranded", 1), ("asks", 3), ("bad asks", 3), ("absent", 1)] {
        project.run(&Vec::from_iter(["wait"].into_iter().chain(ids.split(' ')))).exits(code);
    }
    project.run(&["wait", "slow", "--timeout", "50ms"]).exits(124);
    project.run(&["wait", "slow", "--timeout", "soon"]).exits(2);
    let mut waiter = project.spawn(&["wait", "slow"]);
    project.ok(&["cancel", "slow"]);
    assert_eq!(waiter.exit_code(), 1);
    project.run(&["wait", "--mission", "plan"]).exits(3);
    project.ok(&["mission", "pause", "plan"]);
    project.ok(&["retry", "slow"]);
    project.run(&["wait", "slow"]).exits(3).prints("mission resume plan");
}

#[test]
fn wait_gives_up_when_the_host_is_gone_for_good() {
    let project = held_then_next();
    let run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    let mut waiter = project.spawn(&["wait"]);
    project.show("a");
    drop(run);
    assert_eq!(waiter.exit_code(), 3);
    assert!(waiter.output().contains("serve"));
}

#[test]
fn ctrl_c_interrupts_and_holds_the_mission_until_the_next_run() {
    for is_attached in [false, true] {
        let project = held_then_next();
        let _first = is_attached.then(|| project.serve(&[]));
        let mut run = project.spawn(&["run", "plan.yaml"]);
        let worker = project.until_pid("a.pid");
        signal(run.pid(), Signal::INT);
        assert_eq!(run.exit_code(), 130, "{}", run.output());
        assert!(!is_alive(worker));
        let _second = (!is_attached).then(|| project.serve(&[]));
        project.run(&["wait"]).exits(3);
        assert_eq!(project.outcomes("a"), ["interrupted"]);
        project.write("a.go", "");
        project.ok(&["run", "plan.yaml"]);
    }
}

#[test]
fn on_event_hears_of_blocks_failures_and_ends() {
    let project = planned(json!([
        {"id": "bad", "run": "false", "max_attempts": 1},
        {"id": "q", "run": "dagboard task block Well?"},
    ]));
    project.write("dagboard.toml", r#"on_event = ["./notify.sh"]"#);
    project.write("notify.sh", "#!/bin/sh\ncat >> heard\n");
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["cancel", "bad", "q"]);
    let heard = until("three events are heard", || {
        fs::read_to_string(project.path("heard")).ok().filter(|text| text.matches('\n').count() == 3)
    });
    let mut kinds: Vec<_> =
        heard.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["type"].take()).collect();
    kinds.sort_by_key(Value::to_string);
    assert_eq!(kinds, ["mission_ended", "task_blocked", "task_failed"]);
}

#[test]
fn a_broken_hook_is_reported_and_holds_nothing_up() {
    let project = Project::new();
    project.write("dagboard.toml", r#"on_event = ["./absent.sh"]"#);
    let host = project.serve(&[]);
    project.ok(&["add", "--ask", "Well?"]);
    host.until_prints("on_event (`./absent.sh`) failed");
}

#[test]
fn changed_settings_reach_a_running_host_and_broken_ones_do_not() {
    let project = planned(json!([{"id": "a", "run": HELD}, {"id": "b", "run": HELD}]));
    project.write("~/.config/dagboard/config.toml", "jobs = 1");
    let host = project.serve(&[]);
    project.ok(&["submit", "plan.yaml"]);
    assert_why(&project.show("b"), "for a slot");
    project.write("dagboard.toml", "jobs = 3\n[agents.new]\nkind = 'command'\ncommand = ['echo', 'hello']\n");
    project.until_pid("b.pid");
    project.ok(&["add", "--id", "c", "--agent", "new", "--goal", "Greet"]);
    assert_eq!(project.until_status("c", "done")["result"], "hello");
    project.write("dagboard.toml", "jobs = many");
    project.write("a.go", "");
    host.until_prints("the settings are broken");
    project.until_status("a", "done");
}

#[test]
fn a_host_goes_on_when_its_binary_is_replaced() {
    let project = planned(json!([{"id": "a", "run": r#""$DAGBOARD_BIN" task complete reported"#}]));
    // Another process copies it, as a file that this one had open for writing could not be run.
    Ran::of(&mut project.program("cp", &[BIN, "installed"])).exits(0);
    let host = Background::of(&mut project.program(project.path("installed").to_str().unwrap(), &["serve"]));
    host.until_prints("hosting");
    fs::remove_file(project.path("installed")).unwrap();
    project.write("installed", format!("#!/bin/sh\necho \"$1\" >> ~/calls\nexec '{BIN}' \"$@\"\n"));
    project.ok(&["run", "plan.yaml"]);
    assert_eq!(project.show("a")["result"], "reported");
    let calls = if is_portable() { "keeper\ntask\n" } else { "task\n" };
    assert_eq!(project.read("~/calls"), calls, "workers call the new binary, and on Linux keepers are the host's own");
}

#[test]
fn idle_keepers_end_with_their_host() {
    let project = planned(json!([{"id": "a", "run": "echo $PPID > keeper"}]));
    project.ok(&["run", "plan.yaml"]);
    let keeper = project.until_pid("keeper");
    until("the keeper is gone", || (!is_alive(keeper)).then_some(()));
    assert!(files_under(&project.path(".dagboard/keepers")).is_empty());
}

#[test]
fn opening_a_copy_of_a_busy_board_leaves_the_originals_workers_alone() {
    let project = Project::with_plan("tasks: [{id: long, run: 'echo $$ > pid; sleep 999'}]");
    project.ok(&["submit", "plan.yaml"]);
    let _host = project.serve(&[]);
    let pid = project.until_pid("pid");
    let copy = Project::new();
    Ran::of(project.program("cp", &["-a", ".dagboard"]).arg(copy.path(""))).exits(0);
    assert_eq!(copy.outcomes("long"), ["interrupted"]);
    assert!(is_alive(pid));
    project.ok(&["cancel", "long"]);
    assert_eq!(project.outcomes("long"), ["cancelled"]);
}

#[test]
fn a_run_suspended_by_ctrl_z_holds_nobody_up_and_goes_on_afterward() {
    let project = held_then_next();
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    signal(run.pid(), Signal::TSTP);
    let stat = format!("/proc/{}/stat", run.pid());
    until("the run to be suspended", || fs::read_to_string(&stat).unwrap().contains(") T ").then_some(()));
    assert_eq!(project.show("a")["status"], "running");
    project.write("a.go", "");
    project.until_status("next", "ready");
    signal(run.pid(), Signal::CONT);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("a"), ["done"]);
}

#[test]
fn after_a_takeover_an_attached_run_still_gives_its_tasks_their_environment() {
    let tasks = (0..60).map(|at| json!({"id": format!("t{at}"), "run": "echo \"$WHOSE\""}));
    let project = planned(tasks.collect());
    let (first, standby) = (project.serve(&[]), project.spawn(&["serve"]));
    standby.until_prints("standing by");
    let mut run = Background::of(project.command(&["run", "plan.yaml", "-j", "1"]).env("WHOSE", "mine"));
    run.until_prints("t1: done");
    signal(first.pid(), Signal::KILL);
    assert_eq!(run.exit_code(), 0);
    assert!(project.list().iter().all(|task| task["result"] == "mine"));
}

#[test]
fn the_diagnostic_log_has_what_hosts_and_keepers_did_and_no_environment() {
    let project = Project::with_plan("tasks: [{id: build, env: {TOKEN: hunter2}, run: 'echo $TOKEN $SECRET'}]");
    project.ok(&["run", "plan.yaml"]);
    assert!(!project.path(".dagboard/debug.log").exists());

    let mut command = project.command(&["run", "plan.yaml", "--fresh"]);
    crate::support::Ran::of(command.env("DAGBOARD_LOG", "debug").env("SECRET", "swordfish")).exits(0);
    let log = project.read(".dagboard/debug.log");
    assert!(
        log.lines().any(|line| line.starts_with("host") && line.contains("task_done") && line.contains("build")),
        "{log}"
    );
    assert!(log.lines().any(|line| line.starts_with("keeper") && line.contains("started a process")), "{log}");
    assert!(!log.contains("hunter2") && !log.contains("swordfish"), "{log}");
    project.ok(&["doctor"]).prints(project.path(".dagboard/debug.log").to_str().unwrap());
    crate::support::Ran::of(project.command(&["list"]).env("DAGBOARD_LOG", "loud"))
        .exits(0)
        .complains("set it to debug");
}
