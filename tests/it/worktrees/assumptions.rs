//! Assumptions, with real workers and real git.

use super::{merge_state, sh, with_identity};
use crate::supervising::run;
use serde_json::json;

#[test]
fn nothing_lands_on_an_assumed_answer_and_a_correction_redoes_what_built_on_it() {
    let project = with_identity(
        "- {id: colour, ask: Which colour?, assume: red}
- {id: paint, merge: auto, env: {COLOUR: '{{colour.result}}'}, run: 'echo $COLOUR > wall-$COLOUR'}
- {id: apart, run: touch apart}
- {id: tell, workspace: shared, parents: paint, run: touch told}",
    );
    run(&project).exits(3).prints("colour assumed an answer").prints("Built on it: paint.");
    assert_eq!((merge_state(&project, "paint"), project.path("told").exists()), ("unmerged".to_owned(), false));
    project.run(&["wait", "paint"]).exits(3);
    project.ok(&["wait", "apart"]);
    for verb in ["merge", "pr"] {
        project.run(&[verb, "paint"]).exits(1).complains("rests on an assumption of colour");
    }
    let item = &project.ok(&["digest", "--json"]).json()["needs"][0];
    assert_eq!([&item["kind"], &item["question"]], ["assumption", "Which colour?"]);
    assert_eq!((&item["assumption"]["redo"]["tasks"], &item["holds_up"]), (&json!(["paint"]), &json!(1)));
    assert_eq!(project.show("paint")["rests_on"], json!(["colour"]));

    project.ok(&["unblock", "colour", "--context", "blue"]);
    run(&project).exits(0);
    assert_eq!(sh(&project, "ls wall-* told"), "told\nwall-blue");
    assert_eq!(project.outcomes("apart").len(), 1);
    project.write("night.yaml", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "night.yaml"]);
}

#[test]
fn a_worker_assumes_at_once_and_its_work_merges_itself_when_that_is_confirmed() {
    let project = with_identity(
        "- id: write
  merge: auto
  run: |
    tone=${DAGBOARD_ANSWER:-formal}
    dagboard task assume 'Which tone?' --answer $tone --option casual
    dagboard task assume 'How long?' --answer short
    echo $tone > letter",
    );
    run(&project).exits(3);
    project.run(&["unblock", "write", "--context", "gruff"]).exits(1).complains("--request");
    project.ok(&["unblock", "write", "--context", "casual"]);
    run(&project).exits(3);
    assert!(!project.path("letter").exists());
    project.ok(&["gc"]);
    project.ok(&["approve", "write"]).prints("confirmed \"short\"");
    run(&project).exits(0);
    assert_eq!(project.read("letter"), "casual\n");
    project.write("night.yaml", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "night.yaml"]);
}

#[test]
fn a_backlog_is_not_ticked_on_a_provisional_answer() {
    let project = with_identity("[]");
    project.write("TODO.md", "- [ ] Pick a name\n");
    project.ok(&["import", "TODO.md"]);
    let id = project.list()[0]["id"].as_str().unwrap().to_owned();
    project.ok(&["mission", "resume", project.list()[0]["mission"].as_str().unwrap()]);
    project.ok(&["unblock", &id, "--context", "Ada", "--assume"]);
    project.ok(&["sync"]).prints("rests on an assumption");
    assert_eq!(project.read("TODO.md"), "- [ ] Pick a name\n");
    project.ok(&["approve", &id]);
    project.ok(&["sync"]);
    assert_eq!(project.read("TODO.md"), "- [x] Pick a name\n");
}
