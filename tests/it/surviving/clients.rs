//! Clients and workers that send too much, send nonsense, or read nothing.

use crate::running::{HELD, files_under, planned};
use crate::support::{Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// A connection to the project's host, past its greeting.
fn connect(project: &Project) -> BufReader<UnixStream> {
    let mut stream = BufReader::new(UnixStream::connect(project.path(".dagboard/host.sock")).unwrap());
    stream.get_ref().set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.read_line(&mut String::new()).unwrap();
    stream
}

fn ask(project: &Project, request: impl AsRef<[u8]>) -> String {
    let (mut stream, mut answer) = (connect(project), String::new());
    // The host may hang up before all of it is sent.
    let _ = stream.get_ref().write_all(&[request.as_ref(), b"\n"].concat());
    stream.read_line(&mut answer).unwrap();
    answer
}

#[test]
fn malformed_and_oversized_messages_are_refused_and_harm_nobody() {
    let project = planned(json!([{"id": "a", "run": HELD}]));
    let host = project.serve(&[]);
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    let unfinished = connect(&project);
    unfinished.get_ref().write_all(b"{\"Command\":").unwrap();
    for nonsense in [&b""[..], b"hello", b"\xff\x00\xfe", b"{}", b"{\"Command\":7}", &[b'['; 100_000]] {
        assert!(ask(&project, nonsense).contains("cannot read the request"));
    }
    assert!(ask(&project, vec![b' '; 17 << 20]).contains("limit of 16 MiB"));
    let submit = |tasks: Value| {
        let command = json!({"Submit": {"plan": {"name": "odd", "spec": {}, "tasks": tasks}, "mode": "Fresh"}});
        json!({"Command": {"command": command, "caller": "Person", "id": uuid::Uuid::new_v4()}})
    };
    let task = |id: &str, parent: usize| json!({"id": id, "spec": {"work": {"shell": "true"}}, "parents": [parent]});
    for impossible in [
        json!({"Control": 99}),
        json!({"AwaitTask": {"task": 99, "seconds": u64::MAX}}),
        json!({"Watch": {"everything": false, "is_returning": false, "is_unattended": false, "mission": 99}}),
        submit(json!([task("x", 99)])),
        submit(json!([task("x", 1), task("y", 0)])),
    ] {
        let answer = ask(&project, impossible.to_string());
        assert!(answer.starts_with("{\"Failed\"") && !answer.contains("cannot read"), "{impossible}: {answer}");
    }
    project.write("a.go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.list().len(), 1);
    assert_eq!(host.output().lines().count(), 1, "{}", host.output());
}

#[test]
fn a_watcher_that_reads_nothing_is_dropped_and_catches_up_when_it_wakes() {
    let project = planned(json!([{"id": "a", "run": HELD}]));
    let _host = project.serve(&[]);
    let mut run = project.spawn(&["run", "plan.yaml"]);
    run.until_prints("a: started");
    signal(run.pid(), Signal::STOP);
    let deaf = connect(&project);
    deaf.get_ref().write_all(b"{\"Watch\":{\"everything\":false}}\n").unwrap();
    // Control characters are six times as long in JSON, so few answers make a long backlog.
    project.write("answer", format!("a{}", "\x01".repeat(200_000)));
    until("the host hangs up rather than keep more", || {
        let id = project.ok(&["add", "--ask", "Well?"]).stdout;
        project.ok(&["unblock", id.trim(), "--context-file", "answer"]);
        deaf.get_ref().write_all(b" ").err()
    });
    project.write("a.go", "");
    project.ok(&["wait", "a"]);
    signal(run.pid(), Signal::CONT);
    assert_eq!(run.exit_code(), 0);
}

#[test]
fn a_host_that_is_slow_to_leave_does_not_harm_the_attempts_that_it_adopted() {
    let project = planned(json!([{"id": "a", "run": HELD}]));
    let run = project.spawn(&["run", "plan.yaml"]);
    let worker = project.until_pid("a.pid");
    drop(run);
    let mut host = project.serve(&[]);
    // The host lingers to write these answers, which are more than a socket holds.
    let deaf = connect(&project);
    deaf.get_ref().write_all(&b"{\"Control\":0}\n".repeat(5000)).unwrap();
    (0..3).for_each(|_| drop(project.show("a")));
    project.ok(&["stop"]);
    host.exit_code();
    assert!(is_alive(worker));
    assert_eq!(project.outcomes("a"), ["live"]);
}

#[test]
fn endless_output_is_capped_and_can_be_cancelled() {
    let ids: Vec<String> = (0..8).map(|n| format!("t{n}")).collect();
    let project = planned(ids.iter().map(|id| json!({"id": id, "run": "echo first; exec yes"})).collect());
    let _run = project.spawn(&["run", "plan.yaml", "-j", "8"]);
    project.until_status("t7", "running");
    let lengths = || {
        let files = files_under(&project.path(".dagboard/attempts")).into_iter();
        files.map(|file| file.metadata().unwrap().len()).filter(|&length| length > 16 << 20).collect::<Vec<_>>()
    };
    until("every log is cut", || (lengths().len() == 8).then_some(()));
    project.ok(&["mission", "cancel", "plan"]);
    assert!(project.list().iter().all(|task| task["status"] == "cancelled"));
    assert!(lengths().iter().all(|&length| length < (16 << 20) + 100));
    let log = project.ok(&["logs", "t0"]).stdout;
    assert!(log.starts_with("first\n") && log.contains("bytes were cut here"));
}
