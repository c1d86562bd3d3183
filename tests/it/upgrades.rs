//! A board stored by a release opens, whole, in every later one.
//!
//! Each folder in tests/boards is a `.dagboard` as a release left it, with what `list --json`,
//! `mission list --json` and `events --json` then printed. `make.sh` there makes one; that of a
//! released format is never made again.

use crate::running::files_under;
use crate::support::{Background, Project, Ran, is_alive, sample, skipped, until};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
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

/// Later releases may add fields, and may word a why differently.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().filter(|(key, _)| *key != "why").for_each(|(key, value)| assert_holds(&now[key], value));
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len());
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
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
fn the_sample_board_of_the_first_release_opens_whole() {
    let Some(archive) = sample("boards/format-1.tar.xz") else { return };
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
    let signs: [&dyn Fn(&Project); 5] = [
        &|project| append_commit(project, JOURNAL, unknown_kind),
        &|project| append_commit(project, JOURNAL, unknown_field),
        &|project| {
            append_commit(project, HISTORY, unknown_kind);
            project.write(JOURNAL, project.read(JOURNAL).replacen("formal", "f0rmal", 1));
        },
        &|project| {
            project.write(".dagboard/store/version.json", format!(r#"{{"version":99,"complement":{}}}"#, !99_u32))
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

/// The last release's binary, which `.ci/run` builds.
fn release() -> Option<String> {
    let binary = std::env::var("DAGBOARD_TEST_RELEASE").ok();
    if binary.is_none() {
        skipped("DAGBOARD_TEST_RELEASE does not name the last release's binary");
    }
    binary
}

/// The release hosts three attempts, which wait for the file `go`.
fn under_the_release(binary: &str) -> (Project, Background) {
    let project = Project::with_plan(&format!(
        r#"tasks:
  - id: reports
    verify: [test -e go]
    run: echo $$ > reports.pid; until [ -e go ]; do sleep 0.02; done; {binary} task complete old-client; echo no
  - {{id: ends-alone, run: 'echo $$ > alone.pid; until [ -e alone ]; do sleep 0.02; done; echo alone'}}
  - {{id: cancelled, run: 'echo $$ > cancelled.pid; exec sleep 999'}}"#
    ));
    Ran::of(&mut project.program(binary, &["submit", "plan.yaml"])).exits(0);
    let host = Background::of(&mut project.program(binary, &["serve"]));
    for name in ["reports.pid", "alone.pid", "cancelled.pid"] {
        project.until_pid(name);
    }
    (project, host)
}

#[test]
fn attempts_under_the_releases_keepers_go_on_across_the_upgrade() {
    let Some(binary) = release() else { return };
    let (project, old_host) = under_the_release(&binary);
    drop(old_host);
    project.write("alone", "");
    until("it has ended with no host", || (!is_alive(project.until_pid("alone.pid"))).then_some(()));

    let _host = project.serve(&[]);
    assert_eq!(project.until_status("ends-alone", "done")["result"], "alone");
    project.ok(&["cancel", "cancelled"]);
    assert!(!is_alive(project.until_pid("cancelled.pid")));
    project.write("go", "");
    assert_eq!(project.until_status("reports", "done")["result"], "old-client");
    assert_eq!(project.outcomes("reports"), ["done"]);
    Ran::of(&mut project.program(&binary, &["list"])).exits(4);
}

#[test]
fn the_releases_host_takes_commands_from_this_version_and_is_not_upgraded_under() {
    let Some(binary) = release() else { return };
    let (project, mut old_host) = under_the_release(&binary);
    project.ok(&["cancel", "cancelled"]);
    assert_eq!(project.show("cancelled")["status"], "cancelled");
    project.run(&["list"]).exits(4).complains("older version").complains("dagboard stop");
    project.ok(&["stop"]);
    old_host.exit_code();
    assert_eq!(project.list().len(), 3);
}
