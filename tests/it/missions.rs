//! Missions whose coordinator, a shell script here, plans rounds until a rubric is met.

use crate::supervising::{UNTIL_GO, agent, has, run};
use crate::support::{Project, is_alive, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};

const MEASURED: &str = "approve_plan: false\nrubric: {require: ['score >= 2']}";
const JUDGED: &str = "approve_plan: false\nrubric: {require: ['score >= 1'], text: It reads well., judge: critic}";

/// One task and a verifier, whose score is the number of the coordinator's turn.
const ROUND: &str = "dagboard add --id work-$turn -- sh work.sh\nverify $turn --parent work-$turn";

/// The coordinator's script has `$turn`, from 1, and `verify SCORE [ARGS]`, which adds a verifier.
fn mission(fields: &str, script: &str) -> Project {
    let project = Project::with_plan(&format!("goal: Raise the score\ncoordinator: planner\n{fields}"));
    let helpers = r#"turn=$DAGBOARD_ATTEMPT
verify() { n=$1; shift; dagboard add --id verify-$turn "$@" -- dagboard task complete --metadata "{\"score\": $n}"; }"#;
    agent(&project, "planner", "description = \"Plans\"", &format!("{helpers}\n{script}"));
    project.write("work.sh", "");
    project
}

#[track_caller]
fn shown(project: &Project) -> Value {
    project.ok(&["mission", "show", "plan", "--json"]).json()
}

#[track_caller]
fn stands(project: &Project, status: &str, verdicts: &[&str]) -> Value {
    let mission = shown(project);
    let given: Vec<&Value> = mission["verdicts"].as_array().unwrap().iter().map(|verdict| &verdict["result"]).collect();
    assert_eq!(json!([mission["status"], given, mission["iteration"]]), json!([status, verdicts, verdicts.len()]));
    mission
}

#[test]
fn the_demo_falls_short_and_then_satisfies_its_rubric() {
    Project::new().ok(&["demo", "--mission", "--headless"]).prints("needs_revision").prints("satisfied");
}

#[test]
fn rounds_go_on_with_feedback_until_the_rubric_is_met() {
    let project = mission(MEASURED, ROUND);
    run(&project).exits(0);
    stands(&project, "satisfied", &["needs_revision", "satisfied"]);
    for part in ["Raise the score", "score >= 2", "planner: Plans", "work-1", "score is 1", "Playbook"] {
        has(project.read("~/planner.coordinator.2"), part);
    }
    run(&project).exits(0).prints("--fresh");
    project.run(&["add", "--mission", "plan", "--", "true"]).exits(1).complains("has ended");
}

#[test]
fn a_round_of_thirty_tasks_costs_one_iteration() {
    let project = mission(
        MEASURED,
        "set --\nfor n in $(seq 30); do set -- \"$@\" --parent $(dagboard add -- true); done\nverify 2 \"$@\"",
    );
    run(&project).exits(0);
    stands(&project, "satisfied", &["satisfied"]);
    assert_eq!(project.outcomes("coordinator").len(), 1);
}

#[test]
fn the_last_iteration_ends_the_mission() {
    let project = mission(&format!("{MEASURED}\nmax_iterations: 2"), "verify 0");
    run(&project).exits(1);
    stands(&project, "max_iterations_reached", &["needs_revision"; 2]);
}

#[test]
fn a_peer_or_a_task_without_metadata_is_no_verifier() {
    let project = mission(
        MEASURED,
        "case $turn in
  1) dagboard add --id work -- true; verify 9 ;;
  2) dagboard add --id work -- true 2> ~/refusal || dagboard add --id words -- echo the score is 9 ;;
  3) verify 9 ;;
esac",
    );
    run(&project).exits(0);
    let mission = stands(&project, "satisfied", &["needs_revision", "needs_revision", "satisfied"]);
    has(mission["verdicts"][0]["explanation"].clone(), "does not come after work");
    has(mission["verdicts"][1]["explanation"].clone(), "without metadata");
    has(project.read("~/refusal"), "earlier round");
}

#[test]
fn words_alone_satisfy_nothing_and_an_idle_coordinator_asks_a_person() {
    let project = mission(
        MEASURED,
        r#"[ -z "$DAGBOARD_ANSWER" ] || { verify 2; exit; }
dagboard task complete 'It is done' --metadata '{"score": 9}'"#,
    );
    run(&project).exits(3);
    stands(&project, "blocked", &[]);
    assert_eq!(project.outcomes("coordinator"), ["yielded"; 3]);
    project.ok(&["unblock", "coordinator", "--context", "Measure it"]);
    run(&project).exits(0);
}

#[test]
fn a_claim_is_judged_on_the_last_verifier() {
    let project = mission(JUDGED, "if [ $turn = 2 ]; then verify 1; else printf 'Done.\\n[[mission-complete]]\\n'; fi");
    agent(
        &project,
        "critic",
        "",
        r#"[ $id = judge-1 ] && echo '{"result": "needs_revision"}' || echo '{"result": "satisfied"}'"#,
    );
    run(&project).exits(0);
    let mission = stands(&project, "satisfied", &["needs_revision", "needs_revision", "satisfied"]);
    assert_eq!(mission["verdicts"][2]["verifier"], "verify-2");
}

#[test]
fn the_judge_is_called_only_once_the_requirements_hold() {
    let project = mission(JUDGED, "verify $((turn - 1))");
    agent(&project, "critic", "", r#"printf 'I think so.\n```json\n{"result": "satisfied"}\n```\n'"#);
    run(&project).exits(0);
    stands(&project, "satisfied", &["needs_revision", "satisfied"]);
    has(project.read("~/critic.judge-1.1"), "It reads well.");
    has(project.read("~/critic.judge-1.1"), "{\"score\":1}");
}

#[test]
fn an_unreadable_judge_costs_no_iteration() {
    let project = mission(JUDGED, ROUND);
    agent(
        &project,
        "critic",
        "",
        r#"case $DAGBOARD_ATTEMPT in 2) exit 1 ;; 4) echo '{"result": "satisfied"}' ;; esac"#,
    );
    run(&project).exits(3);
    stands(&project, "blocked", &[]);
    project.ok(&["mission", "resume", "plan"]);
    run(&project).exits(0);
    stands(&project, "satisfied", &["satisfied"]);
}

#[test]
fn a_judge_may_ask_for_a_person_or_fail_the_mission() {
    let project = mission(JUDGED, ROUND);
    agent(
        &project,
        "critic",
        "",
        r#"[ $id = judge-1 ] && echo '{"result": "blocked", "explanation": "Which style?"}' || echo '{"result": "failed"}'"#,
    );
    run(&project).exits(3).prints("Which style?");
    project.ok(&["unblock", "coordinator", "--context", "Plain"]);
    run(&project).exits(1);
    stands(&project, "failed", &["blocked", "failed"]);
}

#[test]
fn a_coordinator_that_gives_up_stops_the_work() {
    let project = mission(
        MEASURED,
        "dagboard add --id work -- sh work.sh
until [ -s pid ]; do sleep 0.02; done
dagboard task complete 'No data' --metadata '{\"failed\": true}'",
    );
    project.write("work.sh", "echo $$ > pid; exec sleep 999");
    run(&project).exits(1);
    assert_eq!(stands(&project, "failed", &[])["reason"], "No data");
    assert!(!is_alive(project.until_pid("pid")));
}

#[test]
fn a_failure_is_heard_before_the_round_is_judged() {
    let project = mission(
        MEASURED,
        "case $turn in
  1) dagboard add --id bad --set max_attempts=1 -- false; verify 2 --parent bad ;;
  2) dagboard cancel verify-1; verify 2 ;;
esac",
    );
    run(&project).exits(0);
    stands(&project, "satisfied", &["satisfied"]);
}

#[test]
fn a_blocked_child_holds_the_verdict_until_a_person_answers() {
    let project = mission(MEASURED, "[ $turn != 1 ] || { dagboard add --id q --ask Really?; verify 2 --parent q; }");
    run(&project).exits(3);
    stands(&project, "blocked", &[]);
    project.ok(&["unblock", "q", "--context", "Yes"]);
    run(&project).exits(0);
    stands(&project, "satisfied", &["satisfied"]);
}

#[test]
fn the_first_plan_waits_for_approval_and_can_be_sent_back() {
    let project = mission("rubric: {require: ['score >= 3']}", ROUND);
    project.ok(&["submit", "plan.yaml"]);
    project.run(&["mission", "approve", "plan"]).exits(1).complains("not proposed");
    run(&project).exits(3).prints("mission approve plan");
    stands(&project, "blocked", &[]);
    project.ok(&["mission", "revise", "plan", "--context", "Leave the tests alone"]);
    run(&project).exits(3);
    has(project.read("~/planner.coordinator.2"), "Leave the tests alone");
    assert_eq!(project.show("work-1")["status"], "cancelled");
    assert!(project.outcomes("work-1").is_empty() && project.outcomes("work-2").is_empty());
    project.ok(&["mission", "approve", "plan"]);
    run(&project).exits(0);
    stands(&project, "satisfied", &["needs_revision", "satisfied"]);
}

#[test]
fn without_a_rubric_complete_ends_the_mission() {
    let project = mission("", "if [ $turn = 1 ]; then dagboard add -- true; else dagboard task complete Tidy; fi");
    project.ok(&["mission", "start", "Tidy up", "--coordinator", "planner", "--name", "plan", "--auto-approve"]);
    let _host = project.serve(&[]);
    project.ok(&["wait", "--mission", "plan"]);
    assert_eq!(stands(&project, "done", &[])["reason"], "Tidy");
}

#[test]
fn a_mission_that_cannot_work_is_refused() {
    let project = mission("", "");
    let start = |extra: &[&str]| project.run(&[&["mission", "start", "Go", "--coordinator"], extra].concat()).exits(2);
    start(&["planer"]).complains("planner");
    start(&["planner", "--require", "score = 1"]).complains("PATH OP VALUE");
    start(&["planner", "--rubric", "Good"]).complains("judge");
    assert!(project.list().is_empty());
}

/// A mission in the middle of its first round, whose worker goes on once the file `go` is there.
fn under_way() -> (Project, crate::support::Background, i32) {
    let project = mission(MEASURED, ROUND);
    project.write("work.sh", format!("echo $$ > pid; echo ran >> runs; {UNTIL_GO}"));
    project.ok(&["submit", "plan.yaml"]);
    let host = project.serve(&[]);
    let pid = project.until_pid("pid");
    project.until_status("coordinator", "todo");
    (project, host, pid)
}

#[test]
fn a_pause_holds_the_loop() {
    let (project, _host, _) = under_way();
    project.ok(&["mission", "pause", "plan"]);
    project.write("go", "");
    project.run(&["wait", "--mission", "plan"]).exits(3);
    stands(&project, "paused", &[]);
    project.ok(&["mission", "resume", "plan"]);
    project.ok(&["wait", "--mission", "plan"]);
}

#[test]
fn a_spent_budget_holds_the_loop() {
    let (project, _host, pid) = under_way();
    project.ok(&["mission", "budget", "plan", "--time", "1ms"]);
    project.run(&["wait", "--mission", "plan"]).exits(3);
    assert!(!is_alive(pid));
    stands(&project, "blocked", &[]);
    project.write("go", "");
    project.ok(&["mission", "budget", "plan", "--time", "1h"]);
    project.ok(&["wait", "--mission", "plan"]);
    stands(&project, "satisfied", &["needs_revision", "satisfied"]);
}

#[test]
fn a_cancel_ends_the_loop() {
    let (project, _host, pid) = under_way();
    project.ok(&["mission", "cancel", "plan"]);
    assert!(!is_alive(pid));
    project.run(&["wait", "--mission", "plan"]).exits(1);
    stands(&project, "cancelled", &[]);
    assert!(project.list().iter().all(|task| task["status"] == "cancelled"));
}

#[test]
fn the_loop_outlives_its_host() {
    let (project, mut host, pid) = under_way();
    signal(host.pid(), Signal::KILL);
    host.exit_code();
    project.write("go", "");
    until("the worker ends", || (!is_alive(pid)).then_some(()));
    run(&project).exits(0);
    stands(&project, "satisfied", &["needs_revision", "satisfied"]);
    assert_eq!(project.read("runs"), "ran\nran\n");
}

#[test]
fn a_coordinator_plans_on_while_there_is_no_host() {
    let project = mission(MEASURED, &format!("echo $$ > ~/pid\n{UNTIL_GO}\nverify 2"));
    let mut host = project.spawn(&["run", "plan.yaml"]);
    let pid = project.until_pid("~/pid");
    signal(host.pid(), Signal::KILL);
    host.exit_code();
    project.write("go", "");
    until("the coordinator ends", || (!is_alive(pid)).then_some(()));
    run(&project).exits(0);
    assert_eq!(project.outcomes("coordinator"), ["yielded"]);
}

#[test]
fn a_named_mission_is_continued_unless_a_fresh_one_is_asked_for() {
    let project = Project::new();
    let start = ["mission", "start", "Tune it", "--coordinator", "claude", "--name", "tune"];
    project.ok(&start).prints("mission tune: 1 task");
    project.ok(&start).prints("continuing mission tune");
    project.ok(&[&start[..], &["--fresh"]].concat()).prints("mission tune-2");
}

#[test]
fn a_later_judge_gets_the_answer_to_an_earlier_ones_question() {
    let project = mission(JUDGED, "[ $turn = 1 ] && verify 1 || echo '[[mission-complete]]'");
    let judge = r#"grep -q WAIVED ~/critic.$DAGBOARD_TASK.1 && result=satisfied || result=blocked
echo "{\"result\": \"$result\", \"explanation\": \"Is the licence in order?\"}""#;
    agent(&project, "critic", "", judge);
    run(&project).exits(3);
    project.ok(&["unblock", "coordinator", "--context", "WAIVED"]);
    run(&project).exits(0);
    stands(&project, "satisfied", &["blocked", "satisfied"]);
}

#[test]
fn a_rubric_that_changes_under_a_judge_gets_a_new_one() {
    let project = mission(JUDGED, "verify 1");
    agent(
        &project,
        "critic",
        "",
        "grep -q STRICT ~/critic.$DAGBOARD_TASK.1 || exec dagboard task block Wait\necho '{\"result\": \"failed\"}'",
    );
    run(&project).exits(3);
    project.write("plan.yaml", project.read("plan.yaml").replace("It reads well.", "STRICT"));
    run(&project).exits(1);
    assert_eq!(project.show("judge-1")["status"], "cancelled");
    stands(&project, "failed", &["failed"]);
}

#[test]
fn a_workers_own_figure_is_no_measure_when_the_check_after_it_failed() {
    let script = "[ $turn != 1 ] || { verify 9; dagboard add --parent verify-1 --set max_attempts=1 -- false; }";
    let project = mission(&format!("{MEASURED}\nmax_iterations: 1"), script);
    run(&project).exits(1);
    stands(&project, "max_iterations_reached", &["needs_revision"]);
}
