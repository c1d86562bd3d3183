//! Fixtures: every file in fixtures/ is a test, and a real run can be recorded as one.

use crate::support::Project;
use dagboard::replay::Replay;
use serde_json::Value;
use std::path::Path;

fn fixture(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

#[test]
fn every_fixture_passes_and_ends_on_its_snapshot() {
    let paths = std::fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.is_file()) {
        let [first, second] = [(); 2].map(|()| Replay::run(&path, None).unwrap_or_else(|failure| panic!("{failure}")));
        assert_eq!((first.screen(), first.json(), first.svg()), (second.screen(), second.json(), second.svg()));
        insta::with_settings!({snapshot_path => fixture("snapshots"), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), first.screen());
        });
    }
}

#[test]
fn the_readmes_pictures_are_current() {
    for name in ["loop", "board", "graph"] {
        let shipped = std::fs::read_to_string(fixture(&format!("../docs/{name}.svg"))).unwrap_or_default();
        let drawn = Replay::run(&fixture(&format!("picture-{name}.yaml")), None).unwrap().svg();
        assert!(shipped == drawn, "run: dagboard replay fixtures/picture-{name}.yaml --svg docs/{name}.svg");
    }
}

#[test]
fn a_false_expect_fails_with_a_diff_and_a_replay_makes_no_board() {
    let project = Project::new();
    project.write("f.yaml", "plan: {tasks: [{id: a, run: touch ran}]}\nsteps:\n  - settle: true\n  - expect: {status: {a: failed}, screen: [Nope]}");
    project
        .run(&["replay", "f.yaml"])
        .exits(1)
        .complains("f.yaml:4")
        .complains("- status of a: failed\n+ status of a: done")
        .complains("DONE 1");
    project.write("f.yaml", "plan: {tasks: [{id: draft, run: x}]}\nworkers: {drfat: [{exit: 1}]}");
    project.run(&["replay", "f.yaml"]).exits(2).complains("did you mean `draft`?");
    assert!(!project.path(".dagboard").exists() && !project.path("ran").exists());
}

#[test]
fn a_title_is_never_syntax_in_a_picture_or_a_graph() {
    let title = r#""]; <b>&\ `x` --> y"#;
    let plan = serde_json::json!({"tasks": [{"id": "end", "title": title, "ask": "?"}, {"id": "a\"b", "ask": "?", "parents": ["end"]}]});
    let project = Project::with_plan(&plan.to_string());
    project.write("f.yaml", "plan: plan.yaml");
    project.ok(&["replay", "f.yaml", "--svg", "out.svg"]);
    assert!(project.read("out.svg").contains("&lt;b&gt;&amp;") && !project.read("out.svg").contains("<b>"));
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["graph", "--format", "dot"]).prints(r#"\"]; <b>&amp;\\ `x`"#).prints("t0 -> t1;");
    project.ok(&["graph", "--format", "mermaid"]).prints("#34;#93;#59; #60;b#62;").prints("t0 --> t1");
    project.ok(&["graph"]).prints("│ ? end │──►│ ○ a\"b │");
}

fn assert_replays_to_the_same_end(project: &Project) {
    project.write("recorded.json", project.ok(&["export", "--fixture"]).stdout);
    let ends = |tasks: &[Value]| -> std::collections::BTreeMap<String, _> {
        tasks.iter().map(|task| (task["id"].to_string(), (task["status"].clone(), task["output"].clone()))).collect()
    };
    let replayed = project.ok(&["replay", "recorded.json", "--json"]).json();
    assert_eq!(ends(replayed.as_array().unwrap()), ends(&project.list()));
}

#[test]
fn a_recorded_run_replays_to_the_same_end() {
    let project = Project::with_plan(
        r#"
defaults: {backoff: 1ms, max_attempts: 2}
tasks:
  - {id: asks, run: '[ "$DAGBOARD_ANSWER" ] && echo "{\"n\": 1}" || dagboard task block Which?'}
  - {id: uses, run: [echo, "{{asks.output.n}}"], review: true}
  - {id: flaky, run: '[ $DAGBOARD_ATTEMPT = 3 ]'}
  - {id: broken, run: 'true', verify: ['false']}
  - {id: behind, run: 'true', parents: [broken]}
  - {id: long, run: sleep 600}
  - {id: never, run: 'true', parents: [long]}
  - {id: missing, run: [no-such-program]}
  - {id: gate, ask: Go?}
  - {id: open, ask: Still?}
  - {id: lead, can_spawn: true, run: 'dagboard add --id helper -- echo helped > /dev/null'}
"#,
    );
    let _host = project.serve(&["-j", "2"]);
    project.ok(&["submit", "plan.yaml"]);
    let deeds: [(&str, &str, &[&str]); 6] = [
        ("asks", "blocked", &["unblock", "asks", "--context", "This"]),
        ("flaky", "failed", &["retry", "flaky"]),
        ("uses", "blocked", &["approve", "uses"]),
        ("long", "running", &["cancel", "long", "--cascade"]),
        ("missing", "blocked", &["resolve", "missing", "--result", "by hand"]),
        ("gate", "blocked", &["unblock", "gate", "--context", "yes"]),
    ];
    for (id, status, deed) in deeds {
        project.until_status(id, status);
        project.ok(deed);
    }
    project.run(&["wait"]).exits(3);
    assert_replays_to_the_same_end(&project);
}

#[test]
fn a_recorded_coordinator_replays_its_rounds() {
    let project = Project::new();
    for entry in std::fs::read_dir(fixture("../examples/tune")).unwrap().map(Result::unwrap) {
        project.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    project.write("hurry", "");
    let commit = "git init -q; git add -A; git -c user.name=t -c user.email=t@t commit -qm Start";
    crate::support::Ran::of(&mut project.program("sh", &["-ec", commit])).exits(0);
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["mission", "revise", "tune", "--context", "Again"]);
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["mission", "approve", "tune"]);
    project.ok(&["run", "plan.yaml"]);
    assert_replays_to_the_same_end(&project);
}

#[test]
fn findings_sent_back_and_a_cancelled_mission_replay_to_the_same_end() {
    let project = Project::with_plan(
        "tasks:
  - {id: draft, run: 'true'}
  - {id: review, parents: draft, expects: review, run: 'echo REVIEW_STATUS: NEEDS_WORK'}
  - {id: ship, parents: review, run: 'true'}",
    );
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["retry", "draft", "--context", "Mend it"]);
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["mission", "cancel", "plan"]);
    project.write("fixture.json", project.ok(&["export", "--fixture"]).stdout);
    let replayed = project.ok(&["replay", "fixture.json", "--json"]).json();
    assert_eq!(replayed[1]["attempts"].as_array().unwrap().len(), 2);
    assert_eq!(replayed[2]["status"], "cancelled");
}
