//! Processes that leave their attempt behind, and processes that only look like an attempt's.

use crate::running::{HELD, files_under, planned};
use crate::support::{Background, Project, is_alive, is_portable, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

/// Each daemon loses its parent at once, and keeps only what its name says.
const DAEMONS: &str = r#"[ $DAGBOARD_ATTEMPT = 1 ] || exec sh check.sh
echo 'echo $$ > $1.pid; exec sleep 999' > stay.sh
closed='for fd in /proc/$$/fd/*; do eval "exec ${fd##*/}>&-"; done; exec sh stay.sh $0'
(env -i PATH=$PATH bash -c "$closed" session &)
setsid -f bash -c "$closed" environment
setsid -f env -i PATH=$PATH sh stay.sh files
[ -n "$DAGBOARD_PORTABLE" ] || setsid -f env -i PATH=$PATH bash -c "$closed" nothing
echo $PPID > keeper; exec sleep 999"#;

/// Starts the daemons, and returns with the host and their process ids.
fn with_daemons() -> (Project, Background, Vec<i32>) {
    let project = planned(json!([{"id": "a", "run": DAEMONS, "backoff": "1ms"}]));
    project.write(
        "check.sh",
        r#"for file in *.pid; do grep -qs '^State:.[^ZX]' /proc/$(cat $file)/status && echo $file; done; true"#,
    );
    let run = project.spawn(&["run", "plan.yaml"]);
    let names = ["session", "environment", "files"].into_iter().chain((!is_portable()).then_some("nothing"));
    let daemons = names.map(|name| project.until_pid(&format!("{name}.pid"))).collect();
    (project, run, daemons)
}

#[test]
fn no_daemon_escapes_a_cancel() {
    let (project, _run, daemons) = with_daemons();
    project.ok(&["cancel", "a"]);
    assert_eq!(Vec::from_iter(daemons.into_iter().filter(|&pid| is_alive(pid))), [0; 0]);
}

#[test]
fn no_daemon_of_a_killed_keeper_runs_beside_the_retry() {
    for has_host in [true, false] {
        let (project, run, _) = with_daemons();
        let run = has_host.then_some(run);
        signal(project.until_pid("keeper"), Signal::KILL);
        assert_eq!(run.unwrap_or_else(|| project.spawn(&["run", "plan.yaml"])).exit_code(), 0);
        assert_eq!(project.outcomes("a"), ["crashed", "done"]);
        assert_eq!(project.show("a")["result"], "");
    }
}

fn log_of(project: &Project) -> Option<PathBuf> {
    files_under(&project.path(".dagboard/attempts")).into_iter().find(|path| path.extension().unwrap() == "log")
}

/// Leaves the task `a` with no host, keeper or worker, and with a ledger that `rewrite` has changed line by line.
fn with_dead_attempt(rewrite: impl Fn(&mut Value)) -> Project {
    let project = planned(json!([{"id": "a", "run": format!("echo $PPID > keeper; echo working; {HELD}")}]));
    let run = project.spawn(&["run", "plan.yaml"]);
    let processes = ["keeper", "a.pid"].map(|name| project.until_pid(name));
    let ledger = || {
        files_under(&project.path(".dagboard/keepers")).into_iter().find(|path| path.extension().unwrap() == "jsonl")
    };
    let read = || std::fs::read_to_string(ledger().unwrap()).unwrap();
    until("the worker is in the ledger", || read().contains("Spawned").then_some(()));
    until("it has a log", || log_of(&project));
    drop(run);
    for pid in processes {
        signal(pid, Signal::KILL);
        until("it is gone", || (!is_alive(pid)).then_some(()));
    }
    let rewritten = |line: &str| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        rewrite(&mut line);
        format!("{line}\n")
    };
    std::fs::write(ledger().unwrap(), read().lines().map(rewritten).collect::<String>()).unwrap();
    project
}

#[test]
fn a_process_that_only_has_the_number_of_an_attempts_is_left_alone() {
    // A host names itself in its lock as a keeper would, in whatever unit this system counts starts in.
    let elsewhere = Project::new();
    let mut bystander = Background::of(elsewhere.command(&["serve"]).process_group(0));
    bystander.until_prints("hosting");
    let same = serde_json::from_str::<Value>(&elsewhere.read(".dagboard/host.lock")).unwrap()["process"].take();
    let started_at = |started: u64| json!({"pid": bystander.pid(), "started": started});
    for (boot, process, outcome) in [
        (None, started_at(same["started"].as_u64().unwrap() - 1), "crashed"),
        (None, started_at(0), "crashed"),
        (Some("an earlier boot"), same.clone(), "interrupted"),
        (Some(""), same.clone(), "interrupted"),
    ] {
        let project = with_dead_attempt(|line| {
            if let Some(began) = line.get_mut("Began") {
                began["keeper"] = process.clone();
                boot.inspect(|boot| began["boot"] = json!(boot));
            } else if let Some(worker) = line.get_mut("Spawned") {
                *worker = process.clone();
            }
        });
        assert_eq!(project.outcomes("a"), [outcome], "{boot:?} {process}");
        assert!(is_alive(same["pid"].as_i64().unwrap() as i32), "{boot:?} {process}");
    }
    elsewhere.ok(&["stop"]);
    assert_eq!(bystander.exit_code(), 0);
}

#[test]
fn the_time_while_the_machine_was_off_is_not_an_attempts() {
    let project = with_dead_attempt(|line| {
        if let Some(began) = line.get_mut("Began") {
            began["boot"] = json!("an earlier boot");
        }
    });
    let log = log_of(&project).unwrap();
    let last_output = jiff::Timestamp::now().as_millisecond();
    std::fs::File::open(log)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_millis(last_output as u64))
        .unwrap();
    until("time has passed", || (jiff::Timestamp::now().as_millisecond() > last_output).then_some(()));
    let ended: jiff::Timestamp = project.show("a")["attempts"][0]["ended_at"].as_str().unwrap().parse().unwrap();
    assert_eq!(ended.as_millisecond(), last_output);
}

#[test]
fn with_no_boot_id_a_marked_process_is_still_ended() {
    let marker = std::cell::RefCell::new(String::new());
    let project = with_dead_attempt(|line| {
        if let Some(began) = line.get_mut("Began") {
            began["boot"] = json!("");
            marker.replace(began["marker"].as_str().unwrap().to_owned());
        }
    });
    let mut stray =
        Background::of(&mut project.program("env", &[&marker.take(), "sh", "-c", "echo up; exec sleep 999"]));
    stray.until_prints("up");
    assert_eq!(project.outcomes("a"), ["crashed"]);
    assert!(stray.has_exited());
}
