//! A board stored by a release opens, whole, in every later one.
//!
//! Each folder in tests/boards is a `.dagboard` as a release left it, with what `list --json`,
//! `mission list --json` and `events --json` then printed. They are never regenerated.

use crate::support::Project;
use serde_json::Value;
use std::path::Path;

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => std::fs::write(to.join(entry.file_name()), std::fs::read(entry.path()).unwrap()).unwrap(),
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

#[test]
fn a_board_of_format_1_opens_whole_from_both_copies_and_from_each_alone() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/boards/format-1");
    let values = |text: &str| {
        serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect::<Vec<Value>>().into()
    };
    for lost in [None, Some("store"), Some("journal.jsonl")] {
        let project = Project::new();
        copy(&kept.join("board"), &project.path(".dagboard"));
        lost.into_iter()
            .for_each(|name| std::fs::rename(project.path(".dagboard").join(name), project.path("lost")).unwrap());
        for (verb, printed) in [("list", "list.json"), ("mission list", "missions.json"), ("events", "events.jsonl")] {
            let ran = project.ok(&verb.split(' ').chain(["--json"]).collect::<Vec<_>>());
            assert!(lost.is_some() || ran.stderr.is_empty(), "{}", ran.stderr);
            assert_holds(&values(&ran.stdout), &values(&std::fs::read_to_string(kept.join(printed)).unwrap()));
        }
        project.ok(&["logs", "asks"]).prints("looked everywhere");
        project.ok(&["unblock", "open", "--context", "Yes"]);
        let _host = project.serve(&[]);
        assert_eq!(project.until_status("later", "done")["result"], "Yes");
    }
}
