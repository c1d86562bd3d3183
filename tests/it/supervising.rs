//! "Done" means checked: gates, reviews, envelopes, budgets, locks and reports.

use crate::support::{Project, Ran, is_alive, until};
use serde_json::{Value, json};

/// Runs `plan.yaml` until nothing can move without a person.
pub fn run(project: &Project) -> Ran {
    project.run(&["run", "plan.yaml", "--headless"])
}

/// Adds a `command` agent to the roster. Its script finds its brief in `~/NAME.TASK.ATTEMPT`.
pub fn agent(project: &Project, name: &str, settings: &str, script: &str) {
    let file = project.path(&format!("{name}.sh"));
    project.write(
        &format!("{name}.sh"),
        format!("set -e\nread -r title\nset -- $title\nid=$3\ncat > ~/{name}.$id.$DAGBOARD_ATTEMPT\n{script}\n"),
    );
    let roster = std::fs::read_to_string(project.path("dagboard.toml")).unwrap_or_default();
    let entry = format!("[agents.{name}]\nkind = \"command\"\ncommand = [\"sh\", {file:?}]\n{settings}\n");
    project.write("dagboard.toml", roster + &entry);
}

#[track_caller]
pub fn has(text: impl Into<Value>, part: &str) {
    let text = text.into();
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {text}");
}

#[track_caller]
pub fn until_why(project: &Project, id: &str, part: &str) -> Value {
    until(&format!("the why of {id} has {part:?}"), || {
        let shown = project.run(&["show", id, "--json"]);
        let task = (shown.code == 0).then(|| shown.json())?;
        task["why"].as_str()?.contains(part).then_some(task)
    })
}

/// Shell that waits for the test to make the file `go`.
pub const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

pub fn hosted(project: &Project) -> crate::support::Background {
    project.ok(&["submit", "plan.yaml"]);
    project.serve(&[])
}

#[test]
fn rate_limits_cost_no_attempt() {
    let project = Project::with_plan(
        "tasks: [{id: a, max_attempts: 1, backoff: 1ms, run: '[ $DAGBOARD_ATTEMPT = 4 ] || exit 75'}]",
    );
    run(&project).exits(0);
    assert_eq!(project.outcomes("a"), ["rate_limited", "rate_limited", "rate_limited", "done"]);
}

#[test]
fn ten_rate_limits_in_a_row_ask_a_person() {
    let project = Project::with_plan("tasks: [{id: a, backoff: 0, run: '[ $DAGBOARD_ATTEMPT = 12 ] || exit 75'}]");
    run(&project).exits(3);
    has(project.show("a")["question"].clone(), "10 times");
    project.ok(&["unblock", "a"]);
    run(&project).exits(0);
}

#[test]
fn a_rate_limit_cools_down_all_of_the_agent_and_nobody_else() {
    let project = Project::with_plan("tasks: [{id: first, agent: busy, goal: x, backoff: 5m}]");
    agent(&project, "busy", "", "exit 75");
    let _host = hosted(&project);
    until_why(&project, "first", "rate limited: retry in");
    project.ok(&["add", "--id", "second", "--agent", "busy", "--goal", "x"]);
    project.ok(&["add", "--id", "other", "--", "true"]);
    project.ok(&["wait", "other"]);
    has(project.show("second")["why"].clone(), "agent busy is rate limited");
    assert!(project.outcomes("second").is_empty());
}

#[test]
fn a_background_child_may_finish_the_artifact() {
    let project = Project::with_plan(&format!(
        "tasks: [{{id: a, linger: 0, artifacts: [out], run: '({UNTIL_GO}; touch out) &'}}]"
    ));
    let _host = hosted(&project);
    until_why(&project, "a", "background");
    project.write("go", "");
    project.ok(&["wait", "a"]);
    assert_eq!(project.outcomes("a"), ["done"]);
}

#[test]
fn a_timeout_is_never_done() {
    let project = Project::with_plan(
        "defaults: {timeout: 500ms, max_attempts: 1}
tasks:
  - {id: polite, run: 'trap \"exit 0\" TERM; sleep 999 & wait'}
  - {id: handed-off, artifacts: [out], run: 'touch out; sleep 999 &'}
  - {id: after, run: 'true', parents: [polite]}",
    );
    run(&project).exits(1);
    assert_eq!(project.outcomes("polite"), ["timed_out"]);
    assert_eq!(project.outcomes("handed-off"), ["timed_out"]);
    assert_eq!(project.show("after")["status"], "todo");
}

#[test]
fn gates_run_in_order_and_their_errors_reach_the_next_brief() {
    let project = Project::with_plan(
        "tasks:
  - id: a
    agent: worker
    goal: x
    backoff: 0
    max_attempts: 4
    artifacts: [out/*.txt]
    schema: {type: object, required: [n], properties: {n: {type: integer}}}
    verify: ['echo ran >> checks', 'grep -q good out/a.txt || { echo not good enough >&2; exit 9; }']",
    );
    agent(
        &project,
        "worker",
        "",
        r#"mkdir -p out
case $DAGBOARD_ATTEMPT in
  1) ;;
  2) echo bad > out/a.txt; echo '{"n": "one"}' ;;
  3) echo '{"n": 1}' ;;
  4) echo good > out/a.txt; dagboard task complete ok --metadata '{"n": 2}' ;;
esac"#,
    );
    run(&project).exits(0);
    assert_eq!(project.outcomes("a"), ["rejected", "rejected", "rejected", "done"]);
    assert_eq!(project.read("checks"), "ran\nran\n");
    for error in ["missing artifacts: out/*.txt", "at /n: \"one\" is not of type", "exit code 9\nnot good enough"] {
        has(project.read("~/worker.a.4"), error);
    }
    project.ok(&["logs", "a", "--attempt", "3"]).prints("not good enough");
}

#[test]
fn complete_does_not_get_past_a_gate_and_used_up_attempts_reach_the_inbox() {
    let project =
        Project::with_plan("tasks: [{id: a, backoff: 0, run: dagboard task complete yes, verify: ['false']}]");
    run(&project).exits(1);
    assert_eq!(project.outcomes("a"), ["rejected"; 3]);
    assert_eq!(project.show("a")["result"], Value::Null);
    project.ok(&["inbox"]).prints("retry a");
}

#[test]
fn a_check_can_be_cancelled_and_can_time_out() {
    let project = Project::with_plan(
        "tasks:
  - {id: a, run: 'true', verify: ['echo $$ > pid; sleep 999']}
  - {id: b, run: 'true', verify: [sleep 999], timeout: 1s, max_attempts: 1}",
    );
    let _host = hosted(&project);
    let pid = project.until_pid("pid");
    until_why(&project, "a", "verifying");
    project.ok(&["cancel", "a"]);
    assert!(!is_alive(pid));
    assert_eq!(project.outcomes("a"), ["cancelled"]);
    has(project.until_status("b", "failed")["why"].clone(), "timed out");
}

#[test]
fn a_review_is_sent_back_and_then_approved() {
    let project = Project::with_plan(
        "tasks:
  - {id: a, review: true, run: 'echo \"draft $DAGBOARD_ANSWER\"'}
  - {id: b, run: [echo, '{{a.result}}']}",
    );
    run(&project).exits(3);
    has(project.show("b")["why"].clone(), "approve a");
    project.ok(&["unblock", "a", "--context", "shorter"]);
    run(&project).exits(3);
    project.ok(&["approve", "a"]);
    project.run(&["approve", "a"]).exits(1);
    run(&project).exits(0);
    assert_eq!(project.show("b")["result"], "draft shorter");
    assert_eq!(project.outcomes("a").len(), 2);
}

fn reviewed() -> Project {
    let project = Project::with_plan(
        "tasks:
  - {id: write, agent: author, goal: x}
  - {id: check, agent: critic, goal: x, parents: [write], expects: review}
  - {id: ship, run: 'true', parents: [check]}",
    );
    agent(&project, "author", "", "echo \"$DAGBOARD_ANSWER\" > text");
    agent(
        &project,
        "critic",
        "",
        r"if grep -q typo text; then echo 'REVIEW_STATUS: PASS'
else printf 'I looked.\n\n**REVIEW_STATUS:** NEEDS_WORK\n**FINDINGS:**\n- a typo\n'; fi",
    );
    run(&project).exits(3);
    assert!(project.outcomes("ship").is_empty());
    has(project.show("check")["why"].clone(), "a typo");
    project
}

#[test]
fn findings_go_back_to_the_author_and_the_review_runs_again() {
    let project = reviewed();
    project.run(&["retry", "write"]).exits(1).complains("--context");
    project.ok(&["retry", "write", "--context", "a typo"]);
    assert_eq!(project.show("check")["status"], "todo");
    run(&project).exits(0);
    assert_eq!(project.outcomes("check"), ["blocked", "done"]);
    assert_eq!(project.show("check")["output"], json!({"REVIEW_STATUS": "PASS"}));
    project.run(&["retry", "write", "--context", "more"]).exits(1).complains("already built on it");
}

#[test]
fn a_person_overrides_a_review_without_another_run() {
    let project = reviewed();
    project.ok(&["approve", "check"]);
    run(&project).exits(0);
    assert_eq!(project.outcomes("check").len(), 1);
}

#[test]
fn an_envelope_decides_how_a_task_ends() {
    let project = Project::with_plan(
        r#"defaults: {max_attempts: 1}
tasks:
  - {id: concerns, expects: execution, run: [printf, 'STATUS: DONE_WITH_CONCERNS\nCONCERNS:\n- slow']}
  - {id: json, expects: execution, run: [echo, '{"status": "NEEDS_CONTEXT", "concerns": ["which db?"]}']}
  - {id: remark, agent: stuck, goal: x}
  - {id: prose, expects: execution, run: echo all done}
  - {id: other-kind, expects: review, run: 'echo STATUS: DONE'}
  - {id: plain, run: 'echo STATUS: BLOCKED'}"#,
    );
    agent(&project, "stuck", "", "echo 'STATUS: BLOCKED because `a | b` needs a key'");
    run(&project).exits(3);
    assert_eq!(project.show("concerns")["concerns"], json!(["slow"]));
    has(project.show("json")["question"].clone(), "which db?");
    for (id, outcome) in [("remark", "blocked"), ("prose", "rejected"), ("other-kind", "rejected"), ("plain", "done")] {
        assert_eq!(project.outcomes(id), [outcome], "{id}");
    }
}

#[test]
fn changes_outside_the_boundaries_block_until_approved() {
    let project = Project::with_plan(
        r#"defaults: {expects: execution, run: 'printf "STATUS: DONE\nCHANGED_PATHS: $CHANGED"'}
tasks:
  - {id: inside, edits: [src, '{docs,site}', 'app/[id]/**'], env: {CHANGED: './src/a/b.rs, docs/x.md, app/[id]/x'}}
  - {id: outside, edits: ['lib/**'], env: {CHANGED: 'lib/a, lib/../Cargo.toml'}}
  - {id: forbidden, out_of_scope: [db/], env: {CHANGED: db/x.sql}}"#,
    );
    run(&project).exits(3);
    assert_eq!(project.show("inside")["status"], "done");
    has(project.show("outside")["why"].clone(), "changed Cargo.toml, outside its edits");
    has(project.show("forbidden")["why"].clone(), "db/x.sql, which is out of scope");
    project.ok(&["approve", "outside"]);
    assert_eq!(project.show("outside")["status"], "done");
}

#[test]
fn the_brief_names_paths_checks_and_the_envelope() {
    let project = Project::with_plan(
        "tasks: [{id: a, agent: worker, goal: Do it, context: Mind it, input: {k: 1}, reads: [GOAL.md],
          edits: ['src/**'], out_of_scope: [db], verify: [test -d .], expects: execution}]",
    );
    agent(&project, "worker", "instructions = \"Be brief\"", "echo STATUS: DONE");
    run(&project).exits(0);
    for part in ["Do it", "Mind it", "\"k\": 1", "GOAL.md", "src/**", "- db", "test -d .", "NEEDS_CONTEXT", "Be brief"]
    {
        has(project.read("~/worker.a.1"), part);
    }
}

#[test]
fn a_spent_budget_stops_the_work_until_it_is_raised() {
    let project = Project::with_plan(
        "budget: {tokens: 1k}
tasks:
  - id: a
    backoff: 0
    run: |
      case $DAGBOARD_ATTEMPT in
        1) dagboard task usage --tokens 850 --cost 0.25; exit 1 ;;
        2) echo $$ > pid; dagboard task usage --tokens 200; sleep 999 ;;
      esac
  - {id: b, run: 'true', parents: [a]}",
    );
    run(&project).exits(3).prints("mission budget plan");
    assert!(!is_alive(project.until_pid("pid")));
    assert_eq!(project.outcomes("a"), ["crashed", "interrupted"]);
    let task = project.show("a");
    assert_eq!(
        (&task["status"], &task["usage"]),
        (&json!("ready"), &json!({"tokens": 1050, "cost": 0.25, "cost_is_lower_bound": true}))
    );
    project.ok(&["events"]).prints("850 of 1000 tokens");
    project.ok(&["mission", "budget", "plan", "--tokens", "900"]).complains("still spent");
    run(&project).exits(3);
    project.ok(&["mission", "budget", "plan", "--tokens", "2k"]);
    run(&project).exits(0);
    assert_eq!(project.show("b")["usage"]["cost"], Value::Null);
}

#[test]
fn the_budget_of_a_task_or_its_agent_holds_only_that_task() {
    let project = Project::with_plan(
        "tasks:
  - {id: slow, budget: {time: 200ms}, run: '[ -e go ] || sleep 999'}
  - {id: dear, agent: spender, goal: x}
  - {id: free, run: 'true'}",
    );
    agent(&project, "spender", "budget = { cost = 1 }", "[ -e go ] || { dagboard task usage --cost 1; sleep 999; }");
    run(&project).exits(3);
    assert_eq!(project.show("free")["status"], "done");
    has(project.show("dear")["why"].clone(), "$1.00 of $1.00");
    project.write("go", "");
    project.ok(&["mission", "budget", "plan", "--task", "slow", "--time", "1h"]);
    project.ok(&["mission", "budget", "plan", "--task", "dear", "--cost", "2"]);
    run(&project).exits(0);
    assert_eq!(project.outcomes("slow"), ["interrupted", "done"]);
}

#[test]
fn a_time_budget_stops_an_attempt_that_has_no_host() {
    let project = Project::with_plan("budget: {time: 1h}\ntasks: [{id: slow, run: 'echo $$ > pid; sleep 999'}]");
    let _host = hosted(&project);
    let pid = project.until_pid("pid");
    project.ok(&["stop"]);
    project.ok(&["mission", "budget", "plan", "--time", "3s"]);
    until("the worker to end", || (!is_alive(pid)).then_some(()));
    has(project.until_status("slow", "ready")["why"].clone(), "is spent");
    assert_eq!(project.outcomes("slow"), ["interrupted"]);
}

#[test]
fn work_reported_complete_stands_when_the_budget_runs_out() {
    let project = Project::with_plan(
        "budget: {tokens: 10}
tasks:
  - {id: a, run: 'dagboard task complete ok; dagboard task usage --tokens 99', verify: ['true']}
  - {id: b, run: 'true', parents: [a]}",
    );
    run(&project).exits(3);
    assert_eq!(project.outcomes("a"), ["done"]);
    assert!(project.outcomes("b").is_empty());
}

#[test]
fn locks_serialise_only_what_overlaps_and_name_the_holder() {
    let project = Project::with_plan(&format!(
        "defaults: {{run: 'true'}}
tasks:
  - {{id: holder, priority: 9, edits: ['src/**'], resources: [db], run: '{UNTIL_GO}'}}
  - {{id: path, cwd: src, edits: [a.rs]}}
  - {{id: both, priority: 5, resources: [db, port]}}
  - {{id: small, resources: [port]}}
  - {{id: apart, edits: ['docs/**'], resources: [gpu]}}"
    ));
    project.write("src/a.rs", "");
    let _host = hosted(&project);
    project.ok(&["wait", "apart"]);
    has(project.show("path")["why"].clone(), "src/**, held by holder");
    has(project.show("both")["why"].clone(), "db, held by holder");
    has(project.show("small")["why"].clone(), "port, which both gets first");
    project.write("go", "");
    project.ok(&["wait"]);
}

/// `a` and `b` are certain to run at once, and both say that they changed `shared.txt`.
fn overlapping() -> Project {
    Project::with_plan(
        r#"defaults:
  expects: execution
  run: 'touch $ME; until [ -e a ] && [ -e b ]; do sleep 0.02; done; printf "STATUS: DONE\nCHANGED_PATHS: shared.txt"'
tasks:
  - {id: a, env: {ME: a}}
  - {id: b, env: {ME: b}}
  - {id: next, parents: [a, b], env: {ME: next}}"#,
    )
}

#[test]
fn a_person_reconciles_tasks_that_changed_one_file_at_once() {
    let project = overlapping();
    run(&project).exits(3);
    let question = project.show("reconcile-1")["question"].clone();
    has(question.clone(), "shared.txt");
    has(question, "a and b");
    assert!(project.outcomes("next").is_empty());
    run(&project).exits(3);
    project.ok(&["unblock", "reconcile-1", "--context", "fine"]);
    run(&project).exits(0);
    assert_eq!(project.list().len(), 4);
}

#[test]
fn tasks_that_are_approved_later_are_reconciled_once() {
    let project = overlapping();
    project.write("plan.yaml", project.read("plan.yaml").replace("defaults:", "defaults:\n  review: true"));
    run(&project).exits(3);
    project.ok(&["approve", "a"]);
    project.ok(&["approve", "b"]);
    assert_eq!(project.show("next")["parents"], json!(["a", "b", "reconcile-1"]));
}

#[test]
fn an_agent_reconciles_if_the_settings_name_one() {
    let project = overlapping();
    project.write("dagboard.toml", "reconciler = \"mender\"\n");
    agent(&project, "mender", "", "[ ! -e next ]");
    run(&project).exits(0);
    has(project.read("~/mender.reconcile-1.1"), "shared.txt");
    assert_eq!(project.show("next")["parents"], json!(["a", "b", "reconcile-1"]));
}

#[test]
fn a_deleted_folder_is_explained_and_cancel_works() {
    let project = Project::with_plan(
        "tasks:
  - {id: stays, cwd: work, run: 'echo $$ > ../stays; sleep 999'}
  - {id: falls, cwd: work, backoff: 0, run: 'echo $$ > ../falls; while [ -e \"$PWD\" ]; do sleep 0.02; done; exit 1'}",
    );
    std::fs::create_dir(project.path("work")).unwrap();
    let _host = hosted(&project);
    let (pid, _) = (project.until_pid("stays"), project.until_pid("falls"));
    std::fs::remove_dir(project.path("work")).unwrap();
    has(project.until_status("falls", "blocked")["why"].clone(), "does not exist");
    project.ok(&["cancel", "stays", "falls"]);
    assert!(!is_alive(pid));
}

#[test]
fn a_report_has_results_evidence_questions_and_spending() {
    let project = Project::with_plan(
        r#"goal: Ship it
budget: {tokens: 1000}
tasks:
  - {id: tone, ask: Formal?}
  - id: work
    expects: execution
    verify: [test -d .]
    run: 'dagboard task usage --tokens 100; printf "STATUS: DONE_WITH_CONCERNS\nEVIDENCE: 4 tests\nCONCERNS: slow"'
  - {id: measure, run: 'dagboard task complete "note: measured" --metadata "{\"score\": 7}"'}"#,
    );
    run(&project).exits(3);
    project.ok(&["mission", "report", "plan"]).prints("not answered yet");
    project.ok(&["unblock", "tone", "--context", "Very"]);
    let markdown = project.ok(&["mission", "report", "plan"]).stdout;
    for part in ["plan: done", "Ship it", "**work**: 4 tests", "**work**: slow", "> Very", "100 of 1000", "\"score\":7"]
    {
        has(markdown.as_str(), part);
    }
    let report = project.ok(&["mission", "report", "plan", "--json"]).json();
    assert_eq!(report["tasks"][0]["questions"], json!([{"question": "Formal?", "answer": "Very"}]));
    has(report["tasks"][1]["checks"][0].clone(), "test -d .");
    project.run(&["mission", "report", "other"]).exits(1);
}

#[test]
fn an_agent_that_ran_out_of_turns_is_never_done() {
    let project = Project::with_plan("tasks: [{id: tired, agent: stand-in, goal: Work, max_attempts: 1}]");
    project.write("dagboard.toml", "[agents.stand-in]\nkind = \"claude\"\ncommand = [\"./stream.sh\"]");
    project.write(
        "stream.sh",
        r#"#!/bin/sh
echo '{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"board","status":"connected"}]}'
echo '{"type":"result","subtype":"error_max_turns","is_error":false}'"#,
    );
    project.run(&["run", "plan.yaml"]).exits(1).prints("error_max_turns");
    assert_eq!(project.outcomes("tired"), ["crashed"]);
}

#[test]
fn a_review_too_long_for_a_result_still_blocks_with_its_first_finding() {
    let project =
        Project::with_plan("tasks: [{id: review, agent: wordy, goal: x}, {id: ship, run: 'true', parents: review}]");
    agent(&project, "wordy", "", "echo REVIEW_STATUS: NEEDS_WORK; echo FINDINGS:; seq -f '- line %g is wrong' 2000");
    run(&project).exits(3);
    has(project.show("review")["question"].clone(), "- line 1 is wrong");
    assert!(project.outcomes("ship").is_empty());
}

#[test]
fn json_with_a_status_keeps_its_other_keys() {
    let project = Project::with_plan(
        "tasks:
  - {id: a, agent: terse, goal: x, schema: {required: [status, items]}}
  - {id: b, run: [echo, '{{a.output.items.1}}']}",
    );
    agent(&project, "terse", "", r#"echo '{"status": "done", "items": [1, 2]}'"#);
    run(&project).exits(0);
    assert_eq!(project.show("b")["result"], "2");
}

#[test]
fn whoever_may_overrule_a_review_is_told_that_its_checks_failed() {
    let project = Project::with_plan(
        "tasks: [{id: a, expects: review, run: 'echo REVIEW_STATUS: NEEDS_WORK', artifacts: [notes]}]",
    );
    run(&project).exits(3).prints("checks failed too: missing artifacts: notes");
}

#[test]
fn work_in_review_is_not_approved_past_a_new_parent() {
    let project = Project::with_plan("tasks: [{id: a, run: echo old, review: true}]");
    run(&project).exits(3);
    project.write("plan.yaml", "tasks: [{id: a, run: echo new, review: true}]");
    run(&project).exits(3);
    assert_eq!(project.show("a")["result"], "new");
    project.write("plan.yaml", "tasks: [{id: a, run: echo new, review: true, parents: first}, {id: first, ask: Go?}]");
    run(&project).exits(3);
    project.run(&["approve", "a"]).exits(1);
    project.ok(&["unblock", "first"]);
    run(&project).exits(3);
    assert_eq!(project.show("a")["result"], "new");
}

#[test]
fn finished_work_that_is_stopped_while_being_verified_is_only_verified_again() {
    let project = Project::with_plan(
        "defaults: {verify: ['echo $$ > $DAGBOARD_TASK.pid; [ -e go ] || sleep 999']}
tasks:
  - {id: said, run: 'echo >> said.runs; echo printed'}
  - {id: reported, run: 'echo >> reported.runs; dagboard task complete summary'}
  - {id: changed, run: echo old}",
    );
    let _host = hosted(&project);
    for id in ["said", "reported", "changed"] {
        project.until_pid(&format!("{id}.pid"));
    }
    project.ok(&["stop", "--now"]);
    project.write("go", "");
    project.write("plan.yaml", project.read("plan.yaml").replace("old", "new"));
    run(&project).exits(0);
    for (id, result) in [("said", "printed"), ("reported", "summary"), ("changed", "new")] {
        assert_eq!(project.outcomes(id), ["interrupted", "done"]);
        assert_eq!(project.show(id)["result"], result);
    }
    assert_eq!(project.read("said.runs") + &project.read("reported.runs"), "\n\n");
}

#[test]
fn a_hand_off_that_is_stopped_is_not_done_whatever_was_reported() {
    let project = Project::with_plan(
        "tasks: [{id: a, artifacts: [out], run: '(echo half > out; sleep 999) & dagboard task complete begun'}]",
    );
    let _host = hosted(&project);
    until_why(&project, "a", "background processes");
    project.ok(&["stop", "--now"]);
    assert_eq!(project.outcomes("a"), ["interrupted"]);
}

#[test]
fn the_inbox_names_cancelled_work_that_others_wait_for() {
    let project = Project::with_plan("tasks: [{id: a, ask: Sure?}, {id: b, run: 'true', parents: a}]");
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["cancel", "a"]);
    project.ok(&["inbox"]).prints("a was cancelled, which strands b");
}

#[test]
fn a_quoted_or_passing_review_does_not_speak_for_the_worker() {
    let project = Project::with_plan(
        r#"defaults: {agent: parrot, goal: x}
tasks:
  - {id: stuck, env: {SAY: "REVIEW_STATUS: PASS\n\nSTATUS: BLOCKED"}}
  - {id: mended, env: {SAY: "> REVIEW_STATUS: NEEDS_WORK\n\nSTATUS: DONE"}}
  - {id: expected, expects: execution, env: {SAY: "REVIEW_STATUS: NEEDS_WORK\n\nSTATUS: DONE"}}"#,
    );
    agent(&project, "parrot", "", "echo \"$SAY\"");
    run(&project).exits(3);
    assert_eq!(["stuck", "mended", "expected"].map(|id| project.outcomes(id).concat()), ["blocked", "done", "done"]);
}

#[test]
fn an_earlier_answer_does_not_stand_for_an_empty_one() {
    let project = Project::with_plan(
        "tasks: [{id: a, run: '[ $DAGBOARD_ATTEMPT = 3 ] && echo \"<$DAGBOARD_ANSWER>\" || dagboard task block Sure?'}]",
    );
    run(&project).exits(3);
    project.ok(&["unblock", "a", "--context", "yes"]);
    run(&project).exits(3);
    project.ok(&["unblock", "a"]);
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "<>");
}

/// A task that changes `settings.txt` against its `edits` and is sent back, and then runs `mend`.
fn status_after_mending(has_git: bool, existed: bool, mend: &str) -> Value {
    let project = Project::with_plan("tasks: [{id: a, edits: [src], expects: execution, run: sh work.sh}]");
    let first = "echo changed > settings.txt; printf 'STATUS: DONE\\nCHANGED_PATHS: settings.txt'";
    project.write("work.sh", format!("if [ $DAGBOARD_ATTEMPT = 1 ]; then {first}; else {mend}; echo STATUS: DONE; fi"));
    if existed {
        project.write("settings.txt", "original\n");
    }
    if has_git {
        let script = "git init -q && git add -A && git -c user.name=a -c user.email=a@localhost commit -qm start";
        crate::support::Ran::of(&mut project.program("sh", &["-c", script])).exits(0);
    }
    run(&project).exits(3);
    project.ok(&["unblock", "a"]);
    run(&project);
    project.ok(&["logs", "a", "--brief"]).prints("Put these back");
    project.show("a")["status"].clone()
}

#[test]
fn a_breach_in_the_shared_folder_ends_only_when_the_change_is_put_back() {
    for (has_git, existed, mend, status) in [
        (false, false, "true", "blocked"),
        (false, false, "rm settings.txt", "done"),
        (true, false, "rm settings.txt", "done"),
        (true, true, "true", "blocked"),
        (true, true, "rm settings.txt", "blocked"),
        (true, true, "git checkout -q settings.txt", "done"),
    ] {
        assert_eq!(status_after_mending(has_git, existed, mend), status, "git: {has_git}, existed: {existed}, {mend}");
    }
}
