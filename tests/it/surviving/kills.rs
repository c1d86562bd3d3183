//! KILL on hosts and keepers.

use super::setting;
use crate::running::{HELD, events, planned};
use crate::support::{Background, Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Runs the plan until the task `a` is under way, then kills the host. Returns the worker.
fn orphan(project: &Project) -> i32 {
    let _killed_when_dropped = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid")
}

#[test]
fn the_next_host_adopts_an_attempt_and_can_cancel_it() {
    let project = planned(json!([{"id": "a", "run": HELD}]));
    let worker = orphan(&project);
    let _host = project.serve(&[]);
    assert!(is_alive(worker));
    assert_eq!(project.outcomes("a"), ["live"]);
    project.ok(&["cancel", "a"]);
    assert!(!is_alive(worker));
    assert_eq!(project.read("a.runs"), "run\n");
}

#[test]
fn running_the_plan_again_follows_the_adopted_attempt_to_its_end() {
    let project = planned(json!([{"id": "a", "run": format!("echo before; {HELD}; echo after")}]));
    orphan(&project);
    let mut run = project.spawn(&["run", "plan.yaml"]);
    run.until_prints("a: started");
    project.write("a.go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("a"), ["done"]);
    assert_eq!(project.show("a")["result"], "before\nafter");
}

#[test]
fn a_report_made_with_no_host_is_there_afterwards() {
    for (verb, status, field) in [("block", "blocked", "question"), ("complete", "done", "result")] {
        let project = planned(json!([{"id": "a", "run": format!("{HELD}; dagboard task {verb} words; exit 1")}]));
        let worker = orphan(&project);
        project.write("a.go", "");
        until("the worker is gone", || (!is_alive(worker)).then_some(()));
        assert_eq!(project.until_status("a", status)[field], "words");
        assert_eq!(project.outcomes("a"), [status]);
    }
}

#[test]
fn a_timeout_is_enforced_with_no_host() {
    let project = planned(json!([{"id": "a", "run": HELD, "timeout": "2s", "max_attempts": 1}]));
    let worker = orphan(&project);
    until("the worker is gone", || (!is_alive(worker)).then_some(()));
    project.until_status("a", "failed");
    assert_eq!(project.outcomes("a"), ["timed_out"]);
}

#[test]
fn a_killed_keepers_worker_is_dead_before_the_retry() {
    // Every process of the first attempt holds the lock, the detached one included.
    let script = "exec 9> lock; flock -n 9 || touch overlap; [ $DAGBOARD_ATTEMPT = 2 ] && exit
        (setsid sh -c 'echo $$ > far.pid; exec sleep 999' &); echo $PPID > a.pid; exec sleep 999";
    for has_host in [true, false] {
        let project = planned(json!([{"id": "a", "run": script, "backoff": "1ms"}]));
        let run = project.spawn(&["run", "plan.yaml"]);
        let [keeper, far] = ["a.pid", "far.pid"].map(|name| project.until_pid(name));
        let run = has_host.then_some(run);
        signal(keeper, Signal::KILL);
        assert_eq!(run.unwrap_or_else(|| project.spawn(&["run", "plan.yaml"])).exit_code(), 0);
        assert_eq!(project.outcomes("a"), ["crashed", "done"]);
        assert!(!is_alive(far) && !project.path("overlap").exists());
    }
}

/// Raises the flag when dropped, so that a failing thread does not leave the others waiting.
struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Eight clients add tasks while the host is killed, until there have been `kills` and `tasks` at least.
fn add_under_fire(kills: usize, tasks: usize, worker: &str) -> Project {
    let (project, is_over) = (Project::new(), AtomicBool::new(false));
    // No `--id`, which would hide a request that was obeyed twice.
    let client = |client: usize| {
        let mut labels = Vec::new();
        while labels.len() < tasks.div_ceil(8) || !is_over.load(Ordering::Relaxed) {
            let label = format!("{client}-{}", labels.len());
            project.ok(&["add", "--", "sh", "-c", worker, &label]);
            labels.push(label);
        }
        labels
    };
    let mut acknowledged = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..8).map(|n| scope.spawn(move || client(n))).collect();
        let mut raise = Some(Raise(&is_over));
        for round in 1.. {
            let host: Background = project.spawn(&["serve"]);
            // Some kills land while the store is being opened, and the rest on a host at work.
            if round % 4 != 0 {
                host.until_prints("hosting");
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(0..150)));
            assert!(!host.output().contains("damaged") && !host.output().contains("error"), "{}", host.output());
            raise.take_if(|_| round >= kills);
            if clients.iter().all(|client| client.is_finished()) {
                break;
            }
        }
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect::<Vec<_>>()
    });
    let _host = project.serve(&[]);
    project.ok(&["wait"]);
    let mut found: Vec<_> = project
        .list()
        .iter()
        .map(|task| task["run"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned())
        .collect();
    found.sort();
    acknowledged.sort();
    assert_eq!(found, acknowledged);
    assert!(events(&project, &[]).iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    println!("{} tasks were acknowledged and found", found.len());
    project
}

/// With `DAGBOARD_KILL_ROUNDS=200` there are at least 1,000 tasks.
#[test]
fn no_acknowledged_task_is_lost_or_run_twice_however_often_the_host_is_killed() {
    let rounds = setting("DAGBOARD_KILL_ROUNDS", 8);
    let worker = r#"echo $DAGBOARD_TASK >> runs; dagboard task complete "ran $DAGBOARD_TASK""#;
    let project = add_under_fire(rounds, rounds * 5, worker);
    let tasks = project.list();
    for task in &tasks {
        assert_eq!(task["result"], format!("ran {}", task["id"].as_str().unwrap()), "{task:#}");
    }
    assert_eq!(project.read("runs").lines().count(), tasks.len(), "each worker runs exactly once");
}

#[test]
fn a_host_that_adopts_an_attempt_between_its_exit_and_its_end_hears_of_that_end() {
    let project = planned(json!([{"id": "a", "run": "touch made", "workspace": "worktree"}]));
    // A keeper does not listen while git commits the worktree, and this git waits to do so.
    let root = project.root.display();
    let wait = format!("echo $$ > {root}/a.pid; while [ -e {root}/hold ]; do sleep 0.05; done");
    project.write(
        "../bin/git",
        format!("#!/bin/sh\n[ -e {root}/.dagboard/worktrees/*/made ] && {{ {wait}; }}\nexec /usr/bin/git \"$@\"\n"),
    );
    std::os::unix::fs::symlink(crate::support::BIN, project.path("../bin/dagboard")).unwrap();
    let init = "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m start && touch hold";
    crate::support::Ran::of(&mut project.program("sh", &["-c", init])).exits(0);
    orphan(&project);
    let _host = project.serve(&[]);
    std::fs::remove_file(project.path("hold")).unwrap();
    project.until_status("a", "done");
}

#[test]
fn a_stalled_keeper_does_not_run_a_job_that_the_next_host_has_started_afresh() {
    let project = planned(json!([{"id": "first", "run": "echo $PPID > keeper"}]));
    let host = project.serve(&[]);
    project.ok(&["run", "plan.yaml"]);
    let keeper = project.until_pid("keeper");
    signal(keeper, Signal::STOP);
    project.ok(&["add", "--id", "a", "--", "sh", "-c", "echo run >> runs"]);
    project.until_status("a", "running");
    drop(host);
    let _host = project.serve(&[]);
    let waited = project.run(&["wait", "a"]);
    signal(keeper, Signal::CONT);
    waited.exits(0);
    until("the keeper is gone", || (!is_alive(keeper)).then_some(()));
    assert_eq!(project.read("runs"), "run\n");
}
