//! A board stored by a release opens, whole, in every later one.
//!
//! Each folder in tests/boards is a `.dagboard` as a release left it, with what `list --json`,
//! `mission list --json` and `events --json` then printed. `make.sh` there makes one; that of a
//! released format is never made again.

use crate::running::files_under;
use crate::support::{Project, Ran, is_alive, sample, until};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Instant;

const JOURNAL: &str = ".dagboard/journal.jsonl";
const HISTORY: &str = ".dagboard/store/history.jsonl";

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => fs::write(to.join(entry.file_name()), fs::read(entry.path()).unwrap()).unwrap(),
        }
    }
}

/// Later releases may add fields, and may word a why differently. A time no longer has what waited for a person.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, value) in then.iter().filter(|(key, _)| *key != "why") {
                match key == "time" && value.is_f64() {
                    true => assert!(now[key].as_f64() <= value.as_f64()),
                    false => assert_holds(&now[key], value),
                }
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len());
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
        }
        // A mission of held cards was once called blocked.
        _ if *now == "held" && *then == "blocked" => {}
        // A prefix that the board once chose by itself has become an exact grant.
        (Value::String(now), Value::String(then)) if now != then => {
            assert_eq!(*now, then.replace("`git tag` with any arguments", "exactly `git tag`"))
        }
        _ => assert_eq!(now, then),
    }
}

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/boards").join(name)
}

fn project_with(name: &str) -> Project {
    let project = Project::new();
    copy(&kept(name).join("board"), &project.path(".dagboard"));
    project
}

/// Checks what each verb prints against the files in `expected`, and returns the warnings.
#[track_caller]
fn assert_whole(project: &Project, expected: &Path) -> String {
    let values = |text: &str| {
        serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect::<Vec<Value>>().into()
    };
    let verbs = [
        ("list", "list.json"),
        ("mission list", "missions.json"),
        ("events", "events.jsonl"),
        ("inbox", "inbox.json"),
        ("graph", "graph.json"),
    ];
    let mut warnings = String::new();
    for (verb, printed) in
        verbs.into_iter().filter(|(verb, printed)| *verb == "list" || expected.join(printed).exists())
    {
        let ran = project.ok(&verb.split(' ').chain(["--json"]).collect::<Vec<_>>());
        assert_holds(&values(&ran.stdout), &values(&fs::read_to_string(expected.join(printed)).unwrap()));
        warnings += &ran.stderr;
    }
    warnings
}

fn files(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    files_under(&project.path(".dagboard")).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_kept_board_opens_whole_from_both_copies_and_from_each_alone() {
    for name in ["format-1", "format-1-every-event", "format-2-every-event", "format-3-every-event"] {
        for lost in [None, Some("store"), Some("journal.jsonl")] {
            let project = project_with(name);
            if let Some(lost) = lost {
                fs::rename(project.path(".dagboard").join(lost), project.path("lost")).unwrap();
            }
            let warnings = assert_whole(&project, &kept(name));
            assert!(lost.is_some() || warnings.is_empty(), "{warnings}");
        }
    }
}

#[test]
fn work_goes_on_after_an_upgrade_and_the_old_journal_is_kept() {
    let project = project_with("format-1");
    let old = project.read(JOURNAL);
    project.ok(&["logs", "asks"]).prints("looked everywhere");
    assert!(project.read(JOURNAL).starts_with("{\"dagboard\":\"journal\",\"version\":3}\n"));
    assert_eq!(project.read(".dagboard/journal.jsonl.format-1"), old);
    project.ok(&["unblock", "open", "--context", "Yes"]);
    let _host = project.serve(&[]);
    assert_eq!(project.until_status("later", "done")["result"], "Yes");
}

#[test]
#[ignore = "needs the sample data"]
fn sample_board_of_the_first_release_opens_whole() {
    let archive = sample("boards/format-1.tar.xz");
    let project = Project::new();
    Ran::of(&mut project.program("tar", &["--no-same-owner", "-xf", archive.to_str().unwrap()])).exits(0);
    copy(&project.path("format-1/project"), &project.root);
    assert_eq!(assert_whole(&project, &project.path("format-1/expected")), "");
    // That release did not record where a backlog came from.
    project.run(&["sync"]).exits(2).complains("sync backlog --from PATH");
    project.ok(&["sync", "backlog", "--from", "backlog.jsonl"]).prints("has all of it already");
    project.write("backlog.jsonl", project.read("backlog.jsonl").replace("in_progress", "closed"));
    project.ok(&["sync"]).prints("resolved here: shop-2");
}

#[test]
fn what_format_1_kept_as_words_gets_its_meaning_from_what_happened() {
    let project = project_with("format-1-every-event");
    let report = project.ok(&["mission", "report", "work", "--json"]).json();
    let checks = |id: &str| {
        report["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id).unwrap()["checks"].to_string()
    };
    assert_eq!([checks("after"), checks("by-hand")], [r#"["`true` passed"]"#, "[]"]);
    // Both were cancelled with the words "it left the plan", and a person typed them for `unwanted`.
    project.write("work.yaml", "tasks: [{id: leaves, run: 'true'}, {id: unwanted, run: 'true'}]");
    project.ok(&["submit", "work.yaml"]);
    assert_eq!([&project.show("leaves")["status"], &project.show("unwanted")["status"]], ["ready", "cancelled"]);
}

#[test]
fn a_damaged_board_of_format_1_is_mended_or_salvaged_and_then_upgraded() {
    let name = "format-1-every-event";
    let project = project_with(name);
    project.write(JOURNAL, project.read(JOURNAL).replacen("formal", "f0rmal", 1));
    assert!(assert_whole(&project, &kept(name)).contains("rebuilt from the store"));

    let project = project_with(name);
    project.write(JOURNAL, project.read(JOURNAL).replacen("formal", "f0rmal", 1));
    project.write(HISTORY, project.read(HISTORY).replacen("counted by hand", "c0unted by hand", 1));
    project.run(&["list"]).exits(4).complains("both copies");
    project.ok(&["doctor", "--salvage"]);
    assert_whole(&project, &kept(name));
}

#[test]
fn an_upgrade_goes_on_from_whatever_each_of_its_steps_leaves() {
    let name = "format-1-every-event";
    let upgraded = project_with(name);
    upgraded.ok(&["list"]);
    let new_journal = upgraded.read(JOURNAL);
    let steps: [&dyn Fn(&Project); 7] = [
        &|project| project.write(".dagboard/journal.jsonl.upgrading", &new_journal[..1000]),
        &|project| project.write(".dagboard/journal.jsonl.upgrading", &new_journal),
        &|project| project.write(".dagboard/journal.jsonl.format-1", "cut sh"),
        &|project| fs::remove_file(project.path(".dagboard/seal.json")).unwrap(),
        &|project| fs::remove_file(project.path(HISTORY)).unwrap(),
        &|project| fs::remove_dir_all(project.path(".dagboard/store")).unwrap(),
        &|project| fs::rename(project.path(".dagboard/journal.jsonl.upgrading"), project.path(JOURNAL)).unwrap(),
    ];
    for taken in 1..=steps.len() {
        let project = project_with(name);
        steps[..taken].iter().for_each(|step| step(&project));
        assert_eq!(assert_whole(&project, &kept(name)), "", "after {taken} steps");
        assert_eq!(project.read(JOURNAL), new_journal);
    }
}

#[test]
fn an_upgrade_survives_kills_spread_over_its_whole_length() {
    const KILLS: u32 = 40;
    let name = "format-1-every-event";
    let upgraded = project_with(name);
    let started = Instant::now();
    upgraded.ok(&["show", "asks"]);
    let length = started.elapsed();
    for kill in 0..KILLS {
        let project = project_with(name);
        let upgrading = project.spawn(&["show", "asks"]);
        // This only picks the moment of the kill: the outcome must be the same at any.
        std::thread::sleep(length * kill / KILLS);
        drop(upgrading);
        assert_eq!(project.list(), upgraded.list(), "kill {kill}");
        assert_eq!(project.read(JOURNAL), upgraded.read(JOURNAL));
    }
}

/// Adds a commit with a sound checksum to the end of `file`.
fn append_commit(project: &Project, file: &str, event: &str) {
    let journal = project.read(file);
    let last: Value = serde_json::from_str(journal.lines().last().unwrap()).unwrap();
    let seq = last["last"].as_u64().unwrap() + 1;
    let is_format_1 = last.get("missions").is_none();
    let (missions, number) =
        if is_format_1 { ("", format!(r#""seq":{seq},"#)) } else { (r#""missions":[0],"#, String::new()) };
    let rest = format!(
        r#""first":{seq},"last":{seq},{missions}"records":[{{{number}"at":1,"actor":"person","event":{event}}}]}}"#
    ) + "\n";
    project.write(file, format!("{journal}{{\"crc\":\"{:08x}\",{rest}", crc32fast::hash(rest.as_bytes())));
}

#[test]
fn whatever_a_newer_version_wrote_is_refused_and_left_untouched() {
    let unknown_kind = r#"{"task":[0,{"teleported":{"to":"Mars"}}]}"#;
    let unknown_field = r#"{"task":[0,{"used":{"usage":{"joules":3},"metered":false}}]}"#;
    let signs: [&dyn Fn(&Project); 4] = [
        &|project| append_commit(project, JOURNAL, unknown_kind),
        &|project| append_commit(project, JOURNAL, unknown_field),
        &|project| {
            append_commit(project, HISTORY, unknown_kind);
            project.write(JOURNAL, project.read(JOURNAL).replacen("formal", "f0rmal", 1));
        },
        &|project| project.write(".dagboard/keepers/0123.jsonl", "{\"Version\":99}\n{\"Hatched\":1}\n"),
    ];
    for name in ["format-1-every-event", "format-2-every-event", "format-3-every-event"] {
        for sign in signs {
            let project = project_with(name);
            project.write(".dagboard/host.lock", "");
            project.write(".dagboard/.gitignore", "*\n");
            sign(&project);
            let before = files(&project);
            for verb in [&["list"][..], &["add", "--", "true"], &["serve"]] {
                project.run(verb).exits(4).complains("written by a newer version");
            }
            project.run(&["doctor", "--salvage"]).exits(4).prints("written by a newer version");
            assert!(files(&project) == before);
        }
    }
}

/// Stands in for a host of another protocol, and returns the requests that it gets until it is told to stop.
fn host_of_another_version(project: &Project) -> std::thread::JoinHandle<Vec<String>> {
    let listener = UnixListener::bind(project.path(".dagboard/host.sock")).unwrap();
    std::thread::spawn(move || {
        let mut requests = Vec::new();
        for mut stream in listener.incoming().map(Result::unwrap) {
            writeln!(stream, r#"{{"protocol":1,"version":"0.1.0","pid":4711,"is_brief":false,"offset":0}}"#).unwrap();
            requests.extend(BufReader::new(&stream).lines().next().map(Result::unwrap));
            if !requests.is_empty() {
                writeln!(stream, r#""Done""#).unwrap();
                break;
            }
        }
        requests
    })
}

#[test]
fn a_host_of_another_version_is_named_and_asked_nothing_but_to_stop() {
    let project = project_with("format-2-every-event");
    let before = project.read(JOURNAL);
    let host = host_of_another_version(&project);
    for verb in [&["add", "--hold", "--", "true"][..], &["list"], &["show", "asks"]] {
        project.run(verb).exits(4).complains("process 4711").complains("0.1.0").complains("dagboard stop");
    }
    project.ok(&["stop"]);
    assert_eq!(host.join().unwrap(), [r#"{"Stop":{"interrupt":false}}"#]);
    assert_eq!(project.read(JOURNAL), before);
}

#[test]
fn a_keeper_of_another_version_is_named_and_can_be_stopped_and_its_ledger_is_collected() {
    let project = Project::with_plan(
        "tasks:
- {id: ends, run: 'echo $$ > ends.pid; until [ -e go ]; do sleep 0.02; done; echo alone'}
- {id: stays, run: 'echo $$ > stays.pid; exec sleep 999'}",
    );
    project.ok(&["submit", "plan.yaml"]);
    let host = project.serve(&[]);
    let [ends, stays] = ["ends.pid", "stays.pid"].map(|name| project.until_pid(name));
    drop(host);
    let mut ledgers = files_under(&project.path(".dagboard/keepers"));
    ledgers.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
    for ledger in &ledgers {
        File::options().write(true).open(ledger).unwrap().write_all(br#"{"Version":2}"#).unwrap();
    }
    project.write("go", "");
    until("one has ended", || ledgers.iter().find(|path| fs::read_to_string(path).unwrap().contains("Ended")));
    let before = project.read(JOURNAL);
    project.run(&["list"]).exits(4).complains("another version").complains("stop --now");
    assert!(project.read(JOURNAL) == before && is_alive(stays) && !is_alive(ends));

    project.ok(&["stop", "--now"]);
    assert!(!is_alive(stays));
    assert_eq!([project.outcomes("ends"), project.outcomes("stays")], [["done"], ["interrupted"]]);
}
