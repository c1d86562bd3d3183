//! Tasks that add tasks: when they wait, when they are woken, and what they may not do.

use crate::supervising::{agent, has, hosted, run, until_why};
use crate::support::{Project, is_alive};
use serde_json::json;

/// A plan of `boss`, which may spawn and runs `script`, and `after`, which waits for it.
fn spawner(script: &str) -> Project {
    let project =
        Project::with_plan("tasks: [{id: boss, agent: boss, goal: x}, {id: after, run: 'true', parents: [boss]}]");
    agent(&project, "boss", "can_spawn = true", script);
    project
}

#[test]
fn a_spawner_yields_and_is_woken_once_with_all_the_news() {
    let project = spawner(
        "[ $DAGBOARD_WAKE = 0 ] || exec echo finished
dagboard add --id a -- echo alpha
dagboard add --id a -- echo alpha
dagboard add --id b -- echo '{{a.result}} beta'",
    );
    run(&project).exits(0);
    assert_eq!(project.outcomes("boss"), ["yielded", "done"]);
    assert_eq!(project.show("boss")["result"], "finished");
    has(project.read("~/boss.boss.2"), "alpha beta");
    let child = project.show("plan/b");
    assert_eq!((&child["spawned_by"], &child["parents"]), (&json!("boss"), &json!(["a"])));
}

#[test]
fn a_complete_spawner_is_done_only_when_its_work_is() {
    let project = spawner(
        "dagboard add --id a -- sh -c 'until [ -e go ]; do sleep 0.02; done'\ndagboard task complete handed-out",
    );
    let mut host = project.spawn(&["run", "plan.yaml"]);
    assert_eq!(until_why(&project, "boss", "what it spawned")["status"], "todo");
    assert_eq!(project.show("after")["status"], "todo");
    project.write("go", "");
    assert_eq!(host.exit_code(), 0);
    assert_eq!(project.outcomes("boss"), ["done"]);
}

#[test]
fn a_spawner_answers_its_child_even_after_complete() {
    let project = spawner(
        r#"[ $DAGBOARD_WAKE = 0 ] || exec dagboard unblock a --context blue
dagboard add --id a -- sh -c '[ "$DAGBOARD_ANSWER" ] || exec dagboard task block Colour?; echo $DAGBOARD_ANSWER'
dagboard task complete handed-out"#,
    );
    run(&project).exits(0);
    has(project.read("~/boss.boss.2"), "Colour?");
    assert_eq!(project.show("a")["result"], "blue");
    assert_eq!(project.show("boss")["result"], "handed-out");
}

#[test]
fn an_ignored_failure_wakes_once_and_keeps_the_spawner_waiting() {
    let project = spawner("[ $DAGBOARD_WAKE != 0 ] || dagboard add --id a --set max_attempts=1 -- test -e go");
    run(&project).exits(1);
    assert_eq!(project.outcomes("boss"), ["yielded", "yielded"]);
    has(project.show("after")["why"].clone(), "retry or cancel a");
    project.write("go", "");
    project.ok(&["retry", "a"]);
    run(&project).exits(0);
}

#[test]
fn a_spawner_replaces_a_failed_child() {
    let project = spawner(
        "case $DAGBOARD_WAKE in
  0) dagboard add --id a --set max_attempts=1 -- false; dagboard add --id b --parent a -- true ;;
  1) dagboard cancel a --cascade; dagboard add --id c -- true ;;
esac",
    );
    run(&project).exits(0);
    assert_eq!(project.show("b")["status"], "cancelled");
    assert_eq!(project.show("c")["status"], "done");
}

#[test]
fn the_gates_of_a_spawner_wait_for_its_last_turn() {
    let project = Project::with_plan(
        "tasks: [{id: boss, can_spawn: true, artifacts: [out], run: 'dagboard add --id a -- touch out'}]",
    );
    run(&project).exits(0);
    assert_eq!(project.outcomes("boss"), ["yielded", "done"]);
}

#[test]
fn cancelling_a_spawner_cancels_all_that_it_spawned() {
    let project = spawner("dagboard add --id mid --set can_spawn=true -- dagboard add --id leaf -- sh leaf.sh");
    project.write("leaf.sh", "echo $$ > pid; exec sleep 999");
    let mut host = project.spawn(&["run", "plan.yaml"]);
    let pid = project.until_pid("pid");
    project.ok(&["cancel", "boss"]).prints("after");
    assert!(!is_alive(pid));
    assert_eq!(host.exit_code(), 1);
    for id in ["boss", "mid", "leaf"] {
        assert_eq!(project.show(id)["status"], "cancelled", "{id}");
    }
}

#[test]
fn an_attempt_has_only_its_own_authority() {
    let project = Project::with_plan(
        "tasks:
  - {id: question, ask: Well?}
  - {id: plain, run: '! dagboard add -- true'}
  - {id: boss, agent: boss, goal: x}
  - {id: after, run: 'true', parents: [boss]}",
    );
    agent(
        &project,
        "boss",
        "can_spawn = true",
        r#"for verb in 'unblock question' 'cancel question' 'approve question' 'retry --failed' 'submit plan.yaml' \
  'resolve question --result x' 'mission budget plan --tokens 9' 'add --mission other -- true' gc \
  'add --parent boss -- true' 'add --parent after -- true'; do
  if dagboard $verb 2>> refusals; then echo "$verb"; fi
done"#,
    );
    run(&project).exits(3);
    assert_eq!(project.show("boss")["result"], "");
    assert_eq!(project.outcomes("plain"), ["done"]);
    assert_eq!(project.read("refusals").matches("cycle").count(), 2);
    assert_eq!(project.list().len(), 4);
}

#[test]
fn spawning_stops_at_a_depth_of_three() {
    let project = spawner("[ $DAGBOARD_WAKE != 0 ] || dagboard add --agent boss --goal deeper 2>> refusals || true");
    run(&project).exits(0);
    assert_eq!(project.list().iter().filter(|task| !task["spawned_by"].is_null()).count(), 3);
    has(project.read("refusals"), "depth of 3");
}

#[test]
fn spawning_stops_at_max_spawned() {
    let project = spawner("[ $DAGBOARD_WAKE != 0 ] || while dagboard add -- true 2> refusal; do :; done");
    project.write("dagboard.toml", format!("max_spawned = 2\n{}", project.read("dagboard.toml")));
    run(&project).exits(0);
    assert_eq!(project.list().len(), 4);
    has(project.read("refusal"), "max_spawned");
}

#[test]
fn a_spawner_that_crashes_adds_nothing_twice() {
    let project = spawner("dagboard add --id a -- sh -c 'echo ran >> runs'\n[ $DAGBOARD_ATTEMPT != 1 ]");
    run(&project).exits(0);
    assert_eq!(project.read("runs"), "ran\n");
}

#[test]
fn a_spawner_woken_after_complete_keeps_its_result() {
    let project = Project::with_plan(
        r#"tasks:
  - id: lead
    can_spawn: true
    schema: {required: [n]}
    run: |
      [ $DAGBOARD_WAKE = 0 ] || exec dagboard unblock question --context yes
      dagboard add --id question -- sh -c '[ "$DAGBOARD_ANSWER" ] || exec dagboard task block Sure?'
      dagboard task complete first --metadata '{"n": 1}'"#,
    );
    run(&project).exits(0);
    let lead = project.show("lead");
    assert_eq!((&lead["result"], &lead["output"]["n"]), (&"first".into(), &1.into()));
    project.run(&["retry", "question", "--context", "again"]).exits(1).complains("lead");
}

#[test]
fn only_a_person_answers_an_ask() {
    let project = completed_then("", "dagboard add --id choice --ask Which?; dagboard unblock choice 2> said; true");
    run(&project).exits(3);
    assert!(project.read("said").contains("is a question for a person"));
}

#[test]
fn a_retried_spawner_gets_back_what_was_cancelled_with_it_and_nothing_else() {
    let project = Project::with_plan(
        "tasks:
  - id: lead
    can_spawn: true
    run: |
      [ $DAGBOARD_WAKE = 0 ] || exit 0
      for id in kept dropped; do dagboard add --id $id --parent gate -- true || exit 1; done
  - {id: gate, ask: Go?}",
    );
    run(&project).exits(3);
    project.ok(&["cancel", "dropped", "lead"]);
    assert_eq!(project.show("kept")["status"], "cancelled");
    project.ok(&["retry", "lead"]);
    project.ok(&["unblock", "gate"]);
    run(&project).exits(0);
    assert_eq!((project.outcomes("kept"), project.outcomes("dropped")), (vec!["done".to_owned()], vec![]));
    project.write("fixture.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "fixture.json"]);
}

#[test]
fn running_a_plan_again_retries_what_a_task_spawned() {
    let project = Project::with_plan(
        "tasks: [{id: lead, can_spawn: true, run: 'dagboard add --id child --set max_attempts=1 -- test -e mended'}]",
    );
    run(&project).exits(1);
    project.write("mended", "");
    run(&project).exits(0);
    assert_eq!(project.outcomes("child"), ["crashed", "done"]);
}

/// A spawner that completes at once, and runs `woken` when its child asks.
fn completed_then(fields: &str, woken: &str) -> Project {
    let project = Project::with_plan(&format!("tasks: [{{id: lead, can_spawn: true, run: sh lead.sh, {fields}}}]"));
    let first = r#"touch sound; dagboard add --id question -- sh -c '[ "$DAGBOARD_ANSWER" ] || exec dagboard task block Sure?'; exec dagboard task complete first"#;
    project.write("lead.sh", format!("[ $DAGBOARD_WAKE != 0 ] || {{ {first}; }}\n{woken}"));
    project
}

#[test]
fn what_a_woken_spawner_breaks_is_caught_by_its_gates() {
    let project = completed_then("verify: [test -e sound], max_attempts: 1", "rm sound");
    run(&project).exits(3);
    assert_eq!(project.outcomes("lead"), ["done", "rejected"]);
}

#[test]
fn a_complete_spawner_that_passes_a_question_on_keeps_its_result() {
    let woken =
        "[ -n \"$DAGBOARD_ANSWER\" ] || exec dagboard task block Yours?\ndagboard unblock question --context yes";
    let project = completed_then("", woken);
    run(&project).exits(3);
    project.ok(&["unblock", "lead", "--context", "yes"]);
    run(&project).exits(0);
    assert_eq!(project.show("lead")["result"], "first");
}

#[test]
fn a_spawner_stopped_in_its_gates_still_hears_of_a_block() {
    let project =
        completed_then("verify: ['echo $$ > pid; [ -e go ] || sleep 999']", "dagboard unblock question --context yes");
    let _host = hosted(&project);
    project.until_pid("pid");
    project.ok(&["stop", "--now"]);
    project.write("go", "");
    run(&project).exits(0);
    assert_eq!(project.show("question")["status"], "done");
}

#[test]
fn a_complete_spawner_that_is_given_new_gates_must_pass_them() {
    let project = completed_then("max_attempts: 1", "");
    run(&project).exits(3);
    project.write("plan.yaml", project.read("plan.yaml").replace("max_attempts", "artifacts: [absent], max_attempts"));
    project.ok(&["submit", "plan.yaml"]);
    project.write("lead.sh", "dagboard task complete again");
    project.ok(&["unblock", "question", "--context", "yes"]);
    run(&project).exits(1).prints("missing artifacts: absent");
}

#[test]
fn a_spawner_waits_for_the_reconciliation_of_what_it_spawned() {
    let project = spawner(
        "[ $DAGBOARD_WAKE = 0 ] || exit 0\nfor id in a b; do dagboard add --id $id --agent editor --goal x; done",
    );
    let together = "touch $DAGBOARD_TASK.began; until [ -e a.began -a -e b.began ]; do sleep 0.01; done";
    agent(&project, "editor", "", &format!("{together}\necho STATUS: DONE; echo CHANGED_PATHS: same.txt"));
    run(&project).exits(3);
    has(project.show("after")["why"].clone(), "reconcile-1");
    project.ok(&["add", "--mission", "plan", "--id", "late", "--parent", "a", "--", "true"]);
    assert_eq!(project.show("late")["parents"], json!(["a", "reconcile-1"]));
    project.ok(&["unblock", "reconcile-1"]);
    project.ok(&["retry", "a", "--context", "Once more"]);
    run(&project).exits(0);
}

#[test]
fn a_spawner_retried_after_its_mission_was_cancelled_gets_its_work_back() {
    let project = spawner("dagboard add --id child --ask Sure?");
    run(&project).exits(3);
    project.ok(&["mission", "cancel", "plan"]);
    project.ok(&["retry", "boss"]);
    run(&project).exits(3);
    assert_eq!(project.show("child")["status"], "blocked");
}

#[test]
fn a_spawners_verify_must_hold_once_its_children_are_in() {
    let project = completed_then("verify: [test -e sound], max_attempts: 1", "");
    run(&project).exits(3);
    std::fs::remove_file(project.path("sound")).unwrap();
    project.ok(&["unblock", "question", "--context", "yes"]);
    run(&project).exits(1);
    project.write("sound", "");
    run(&project).exits(0);
}

#[test]
fn planning_more_withdraws_an_earlier_complete() {
    let woken = "[ -z \"$DAGBOARD_ANSWER\" ] || exec echo second
dagboard cancel question; dagboard add --id other -- true; dagboard task block Fine?";
    let project = completed_then("", woken);
    run(&project).exits(3);
    project.ok(&["unblock", "lead", "--context", "yes"]);
    run(&project).exits(0);
    assert_eq!(project.show("lead")["result"], "second");
}

#[test]
fn wait_inside_an_attempt_lends_its_slot_and_returns_when_a_child_asks() {
    let project = spawner(
        "[ $DAGBOARD_WAKE = 0 ] || exit 0
dagboard add --id a -- true; dagboard add --id b --parent a -- true
dagboard wait && echo 0 >> codes || echo $? >> codes
dagboard add --id c -- dagboard task block Why?
dagboard wait c && echo 0 >> codes || echo $? >> codes
dagboard wait after && echo 0 >> codes || echo $? >> codes
dagboard wait --mission plan && echo 0 >> codes || echo $? >> codes
dagboard cancel c",
    );
    project.ok(&["run", "plan.yaml", "-j", "1"]);
    assert_eq!(project.read("codes"), "0\n3\n1\n1\n");
}
