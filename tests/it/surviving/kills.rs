//! KILL on hosts and keepers.

use super::setting;
use crate::running::{HELD, events, planned};
use crate::support::{BIN, Project, Ran, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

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

/// Each round, eight clients add a task while the host is killed.
#[test]
fn no_acknowledged_task_is_lost_or_run_twice_however_often_the_host_is_killed() {
    let worker = r#"echo $0 >> runs; dagboard task complete $0"#;
    let (project, mut labels, mut round_took) = (Project::new(), Vec::new(), Duration::ZERO);
    for round in 0..setting("DAGBOARD_KILL_ROUNDS", 8) {
        let host = project.spawn(&["serve"]);
        // Some kills land while the store is being opened, and the rest on a host at work.
        if round % 4 != 3 {
            host.until_prints("hosting");
        }
        let started = Instant::now();
        // No `--id`, which would hide a request that was obeyed twice.
        let add = |client| {
            labels.push(format!("{round}-{client}"));
            project.spawn(&["add", "--", "sh", "-c", worker, &labels[labels.len() - 1]])
        };
        let clients: Vec<_> = (0..8).map(add).collect();
        // The moment of the kill scales with the machine's speed.
        std::thread::sleep(round_took.mul_f64(fastrand::f64().powi(2)));
        signal(host.pid(), Signal::KILL);
        for mut client in clients {
            assert!(client.exit_code() == 0 && !client.output().contains("damaged"), "{}", client.output());
        }
        assert!(!host.output().contains("damaged") && !host.output().contains("error"), "{}", host.output());
        round_took = started.elapsed();
    }
    let _host = project.serve(&[]);
    project.ok(&["wait"]);
    let tasks = project.list();
    for task in &tasks {
        let is_harmless = |attempt: &Value| attempt["outcome"] == "done" || attempt["outcome"] == "interrupted";
        assert!(task["attempts"].as_array().unwrap().iter().all(is_harmless), "{task:#}");
    }
    let mut results: Vec<_> = tasks.iter().map(|task| task["result"].as_str().unwrap().to_owned()).collect();
    let mut runs: Vec<_> = project.read("runs").lines().map(str::to_owned).collect();
    [&mut labels, &mut results, &mut runs].iter_mut().for_each(|list| list.sort());
    assert_eq!(results, labels, "each acknowledged task is there once");
    assert_eq!(runs, labels, "each worker ran once");
    assert!(events(&project, &[]).iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
}

/// Each round, a person does one of everything at once while the host is killed.
#[test]
fn no_deed_of_a_person_is_lost_or_done_twice_however_often_the_host_is_killed() {
    let project = crate::worktrees::with_identity(
        "  - {id: which, ask: Which?}
  - {id: echo, run: [echo, '{{which.result}}'], workspace: shared}
  - {id: asker, agent: live, goal: Ask, workspace: shared, timeout: 10h}
  - {id: gate, ask: Open?}
  - {id: idea, agent: live, goal: Wait, parents: gate}
  - {id: later, run: 'true', parents: gate}
  - {id: past, ask: Over?}",
    );
    crate::steering::add_live_agent(&project, "", r#"while may_run "make it"; do echo >> granted; done"#);
    project.ok(&["submit", "plan.yaml"]);
    for id in ["which", "past"] {
        project.ok(&["unblock", id, "--context", "first"]);
    }
    let rounds = setting("DAGBOARD_KILL_ROUNDS", 8).div_ceil(4);
    let mut round_took = Duration::ZERO;
    for round in 0..rounds {
        let host = project.serve(&[]);
        let (work, word, priority) =
            (format!("work-{round}"), format!("word-{round}"), format!("priority={}", round + 1));
        project.ok(&["add", "--id", &work, "--set", "workspace=worktree", "--", "touch", &work]);
        project.ok(&["wait", &work]);
        let request = crate::steering::until_request(&project, "asker")["number"].to_string();
        let is_even = round.is_multiple_of(2);
        let deeds: [&[&str]; 7] = [
            &["merge", &work],
            &["tell", "idea", &word],
            &["approve", "asker", "--request", &request],
            &[if is_even { "hold" } else { "release" }, "later"],
            &["edit", "idea", "--set", &priority],
            &["redo", "which", "--context", &word],
            if is_even { &["archive", "past"] } else { &["archive", "past", "--undo"] },
        ];
        let started = Instant::now();
        let clients = deeds.map(|deed| project.spawn(deed));
        std::thread::sleep(round_took.mul_f64(fastrand::f64().powi(2)));
        signal(host.pid(), Signal::KILL);
        for mut client in clients {
            assert!(client.exit_code() == 0 && !client.output().contains("damaged"), "{}", client.output());
        }
        round_took = started.elapsed();
    }
    let _host = project.serve(&[]);
    assert_eq!(project.ok(&["wait", "echo", "--json"]).json()[0]["result"], format!("word-{}", rounds - 1));
    until("every grant is heard", || {
        (std::fs::read_to_string(project.path("granted")).ok()?.len() == rounds).then_some(())
    });
    let events = events(&project, &[]);
    for (kinds, task) in [
        (&["task_told"][..], "idea"),
        (&["request_closed"], "asker"),
        (&["task_held", "task_released"], "later"),
        (&["task_redefined"], "idea"),
        (&["task_redone"], "which"),
        (&["task_archived", "task_unarchived"], "past"),
    ] {
        let count = events
            .iter()
            .filter(|event| event["task"] == task && kinds.iter().any(|kind| event["type"] == *kind))
            .count();
        assert_eq!(count, rounds, "{kinds:?}");
    }
    assert_eq!(crate::worktrees::sh(&project, "git rev-list --count --first-parent HEAD"), (rounds + 1).to_string());
    assert_eq!(project.outcomes("asker"), ["live"]);
}

#[test]
fn a_host_that_adopts_an_attempt_between_its_exit_and_its_end_hears_of_that_end() {
    let project = planned(json!([{"id": "a", "run": "touch made", "workspace": "worktree"}]));
    // A keeper does not listen while git commits the worktree, and this git waits to do so.
    let root = project.root.display();
    let wait = format!("echo $$ > {root}/a.pid; while [ -e {root}/hold ]; do sleep 0.05; done");
    project.write(
        "../bin/git",
        format!(
            "#!/bin/sh\n[ -e $XDG_STATE_HOME/dagboard/worktrees/*/*/made ] && {{ {wait}; }}\nexec /usr/bin/git \"$@\"\n"
        ),
    );
    std::os::unix::fs::symlink(BIN, project.path("../bin/dagboard")).unwrap();
    let init = "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m start && touch hold";
    Ran::of(&mut project.program("sh", &["-c", init])).exits(0);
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
