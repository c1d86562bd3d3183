//! Hosts and keepers that are suspended or cannot be reached.

use crate::running::{HELD, planned};
use crate::support::{Background, Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::json;

/// Suspends a process for as long as it is kept, so that a failing test leaves none behind.
struct Suspended(i32);

impl Suspended {
    fn new(pid: i32) -> Suspended {
        signal(pid, Signal::STOP);
        let stat = format!("/proc/{pid}/stat");
        until("it is suspended", || std::fs::read_to_string(&stat).unwrap().contains(") T ").then_some(()));
        Suspended(pid)
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        signal(self.0, Signal::CONT);
    }
}

/// A host with the tasks `a` and `b` running, and their workers. Each writes its keeper's id to `ID.keeper`.
fn two_at_work() -> (Project, Background, [i32; 2]) {
    let script = format!("echo $PPID > $DAGBOARD_TASK.keeper; {HELD}");
    let project = planned(json!([{"id": "a", "run": script}, {"id": "b", "run": script}]));
    project.ok(&["submit", "plan.yaml"]);
    let host = project.serve(&["-j", "2"]);
    let workers = ["a.pid", "b.pid"].map(|name| project.until_pid(name));
    (project, host, workers)
}

#[test]
fn whoever_waits_for_a_suspended_host_names_it_and_goes_on_when_it_does() {
    let (project, host, _) = two_at_work();
    let attached = project.spawn(&["run", "plan.yaml"]);
    attached.until_prints("still running");
    let suspended = Suspended::new(host.pid());
    let verbs: [&[&str]; 4] = [&["list"], &["add", "--ask", "Well?"], &["wait", "a"], &["run", "plan.yaml"]];
    let mut waiting = Vec::from(verbs.map(|verb| project.spawn(verb)));
    waiting.push(attached);
    for command in &waiting {
        command.until_prints(&format!("(process {0}) is suspended, so this waits; `kill -CONT {0}`", host.pid()));
    }
    drop(suspended);
    project.write("a.go", "");
    project.write("b.go", "");
    for command in &mut waiting {
        assert_eq!(command.exit_code(), 0, "{}", command.output());
    }
}

#[test]
fn cancel_kills_behind_a_suspended_host_which_then_does_not_run_the_task_again() {
    let (project, host, [a, b]) = two_at_work();
    let suspended = Suspended::new(host.pid());
    project.run(&["cancel", "a"]).exits(4).complains("is suspended").complains("the processes of a were ended");
    assert_eq!([a, b].map(is_alive), [false, true]);
    drop(suspended);
    project.until_status("a", "cancelled");
    assert_eq!(project.read("a.runs"), "run\n");
    assert_eq!(project.outcomes("b"), ["live"]);
}

#[test]
fn a_stop_that_a_suspended_host_does_not_hear_is_no_success() {
    let (project, host, workers) = two_at_work();
    let _suspended = Suspended::new(host.pid());
    project.run(&["stop"]).exits(4).complains(&format!("kill -KILL {}", host.pid()));
    assert_eq!(workers.map(is_alive), [true; 2]);
    project.run(&["stop", "--now"]).exits(4).complains("the processes of 2 attempts were ended");
    assert_eq!(workers.map(is_alive), [false; 2]);
    drop(host);
    until("the ends are collected", || (project.outcomes("a") == ["interrupted"]).then_some(()));
}

#[test]
fn a_host_whose_socket_is_deleted_is_named_and_cancel_still_kills() {
    let (project, mut host, [a, b]) = two_at_work();
    std::fs::remove_file(project.path(".dagboard/host.sock")).unwrap();
    let mut list = project.spawn(&["list"]);
    list.until_prints(&format!("(process {}) cannot be reached", host.pid()));
    project.run(&["cancel", "a"]).exits(4).complains(&format!("`kill {}`", host.pid()));
    assert_eq!([a, b].map(is_alive), [false, true]);
    signal(host.pid(), Signal::TERM);
    assert_eq!([host.exit_code(), list.exit_code()], [0, 0]);
    project.until_status("a", "cancelled");
    assert_eq!(project.outcomes("b"), ["live"]);
}

#[test]
fn a_suspended_keeper_is_named_and_does_not_hold_up_a_cancel() {
    for has_host in [true, false] {
        let (project, host, [a, _]) = two_at_work();
        let keeper = project.until_pid("a.keeper");
        let _suspended = Suspended::new(keeper);
        let words = format!("the keeper of a (process {keeper}) is suspended: `kill -CONT {keeper}`");
        project.spawn(&["wait", "a"]).until_prints(&words);
        let _host = has_host.then_some(host);
        project.ok(&["cancel", "a"]);
        assert!(!is_alive(a));
        assert_eq!(project.outcomes("a"), ["cancelled"]);
    }
}

#[test]
fn a_keeper_that_stays_suspended_is_killed_with_its_processes() {
    let script =
        "trap '' TERM; echo $$ > a.pid; until [ -e a.go ]; do sleep 0.05; done; while kill -STOP $PPID; do :; done";
    let project = planned(json!([{"id": "a", "run": script, "grace": "2s"}]));
    let _run = project.spawn(&["run", "plan.yaml"]);
    let worker = project.until_pid("a.pid");
    project.write("a.go", "");
    project.ok(&["stop", "--now"]);
    assert!(!is_alive(worker));
    assert_eq!(project.outcomes("a"), ["interrupted"]);
}

#[test]
fn a_keeper_whose_socket_is_deleted_is_adopted_all_the_same() {
    let (project, host, workers) = two_at_work();
    drop(host);
    for entry in std::fs::read_dir(project.path(".dagboard/keepers")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().unwrap() == "sock" {
            std::fs::remove_file(path).unwrap();
        }
    }
    assert_eq!(project.outcomes("a"), ["live"]);
    assert_eq!(workers.map(is_alive), [true; 2]);
}

#[test]
fn a_cancel_says_when_it_waits_out_a_grace() {
    let project = planned(json!([{"id": "a", "run": format!("trap '' TERM; {HELD}"), "grace": "1h"}]));
    let _run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    let mut cancel = project.spawn(&["cancel", "a"]);
    cancel.until_prints("waiting for the processes to end");
    project.write("a.go", "");
    assert_eq!(cancel.exit_code(), 0);
}

#[test]
fn stop_returns_once_the_server_has_exited() {
    let project = planned((0..500).map(|n| json!({"id": format!("t{n}"), "ask": "Go?"})).collect());
    project.ok(&["submit", "plan.yaml"]);
    for stop in [&["stop"][..], &["stop", "--now"]] {
        let host = project.serve(&[]);
        project.ok(stop).prints("stopped the host");
        assert!(!is_alive(host.pid()));
    }
}

#[test]
fn a_merge_names_the_process_that_keeps_it_from_the_branches() {
    let project = crate::worktrees::with_identity("  - {id: a, run: touch a}");
    project.ok(&["run", "plan.yaml", "--headless"]);
    let holder = project.read(".dagboard/git.lock");
    let lock = std::fs::File::open(project.path(".dagboard/git.lock")).unwrap();
    lock.lock().unwrap();
    let mut merge = project.spawn(&["merge", "a"]);
    merge.until_prints(&format!("waiting for process {},", holder.parse::<u32>().unwrap()));
    drop(lock);
    assert_eq!(merge.exit_code(), 0, "{}", merge.output());
}

#[test]
fn a_suspended_host_holds_up_neither_a_prompt_nor_a_wait_past_its_timeout() {
    let (project, host, _) = two_at_work();
    let _suspended = Suspended::new(host.pid());
    let status = project.run(&["status"]).exits(4).complains("is suspended");
    assert!(!status.stderr.contains("so this waits"), "{}", status.stderr);
    project.run(&["wait", "a", "--timeout", "1s"]).exits(124).complains("is suspended");
}
