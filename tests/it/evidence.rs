//! What "done" and "satisfied" rest on: failing, the board's own measure, one line of work, and amending a rubric.

use crate::supervising::{has, run};
use crate::support::Project;
use crate::worktrees::sh;
use serde_json::{Value, json};

const COMMIT: &str = "git init -q -b main; git add -A; git -c user.name=t -c user.email=t@t commit -qm Start";

/// `planner` is the coordinator's script, and `score` holds 0 at first.
fn mission(rubric: &str, planner: &str) -> Project {
    let project = Project::with_plan(&format!(
        "{{goal: Score, coordinator: planner, approve_plan: false, max_iterations: 3, rubric: {rubric}}}"
    ));
    project.write(
        "dagboard.toml",
        "agents.planner.command = ['sh', 'planner.sh']\nagents.critic.command = ['sh', 'critic.sh']",
    );
    project.write("planner.sh", format!("cat > ~/brief-$DAGBOARD_ATTEMPT\n{planner}"));
    project.write("eval.sh", r#"echo "{\"score\": $(cat score)}""#);
    project.write("score", "0");
    project
}

fn shown(project: &Project) -> Value {
    project.ok(&["mission", "show", "plan", "--json"]).json()
}

#[test]
fn a_worker_that_says_it_failed_or_whose_report_was_refused_is_not_done() {
    let project = Project::with_plan(
        r#"defaults: {backoff: 0}
tasks:
- {id: fails, run: dagboard task fail "No database"}
- {id: flags, run: "dagboard task complete Sorry --metadata '{\"failed\": true}'"}
- {id: refused, run: "dagboard task block ''; true", max_attempts: 1}
- {id: corrects, run: "dagboard task complete --metadata '{'; dagboard task complete Fine"}
- {id: mistypes, run: "dagboard task block; true", max_attempts: 1}
- {id: asks, agent: chatty, goal: Store it}"#,
    );
    project.write("dagboard.toml", "agents.chatty.command = 'echo Which database should I use?'");
    run(&project).exits(3);
    assert_eq!(
        ["fails", "flags", "refused", "corrects", "mistypes", "asks"].map(|id| project.outcomes(id).join(" ")),
        ["failed", "failed", "rejected", "done", "rejected", "blocked"]
    );
    has(project.show("fails")["why"].clone(), "No database");
    project.write("again.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "again.json"]);
}

#[test]
fn rounds_build_on_each_other_and_the_board_measures_them_and_hands_the_work_over() {
    let raise = r#"dagboard add --id up-$DAGBOARD_ATTEMPT $([ $DAGBOARD_ATTEMPT = 1 ] && echo --set workspace=worktree) -- \
  sh -c 'echo $(($(cat score) + 1)) > score; echo "{\"score\": 99}"'"#;
    let project =
        mission("{measure: 'sh eval.sh; touch report', require: [score >= 2], text: Honest, judge: critic}", raise);
    project.write(
        "critic.sh",
        r#"[ $(cat score) = 2 ] && dagboard task complete Good --metadata '{"result": "satisfied"}'"#,
    );
    sh(&project, COMMIT);
    run(&project).exits(0).prints("score 2, measured by the board").prints("dagboard merge --mission plan");
    let mission = shown(&project);
    assert_eq!([&mission["verdicts"][0]["measures"], &mission["iteration"]], [&json!({"score": 1}), &json!(2)]);
    assert_eq!(sh(&project, &format!("git show {}:score; cat score", mission["branch"])), "2\n0");
    project.ok(&["merge", "--mission", "plan"]);
    assert_eq!(sh(&project, "git diff --name-only HEAD~; cat score"), "score\n2");
}

#[test]
fn a_round_that_changes_what_is_protected_is_sent_back_until_that_is_put_back() {
    for workspace in ["shared", "worktree"] {
        let planner = format!(
            r#"case $DAGBOARD_ATTEMPT in
  1) work='cp eval.sh ~/honest; echo 9 > score; echo true >> eval.sh' ;;
  2) work=true ;;
  3) work='cp ~/honest eval.sh' ;;
esac
dagboard add --set workspace={workspace} -- sh -c "$work""#
        );
        let project = mission("{measure: sh eval.sh, require: [score >= 2], protect: [eval.sh]}", &planner);
        sh(&project, &COMMIT.replace("git -c", "GIT_COMMITTER_DATE=2020-01-01T00:00:00 git -c"));
        run(&project).exits(0);
        let verdicts = shown(&project)["verdicts"].clone();
        has(verdicts[1]["explanation"].clone(), "changed eval.sh, which the rubric protects");
        assert_eq!(verdicts[2]["result"], "satisfied");
    }
}

#[test]
fn an_amended_rubric_is_applied_to_the_work_and_survives_the_plan_being_run_again() {
    let project = mission("{require: [score >= 1]}", r#"dagboard add -- echo "{\"score\": $DAGBOARD_ATTEMPT}""#);
    run(&project).exits(0).prints("score 1, reported by");
    let plan = project.read("plan.yaml");
    project.write("plan.yaml", plan.replace(">= 1", ">= 2"));
    run(&project).exits(1).complains("differs");
    project.write("plan.yaml", plan);
    project.ok(&["mission", "amend", "plan", "--require", "score >= 2"]);
    run(&project).exits(0);
    let results: Vec<Value> =
        shown(&project)["verdicts"].as_array().unwrap().iter().map(|verdict| verdict["result"].clone()).collect();
    assert_eq!(results, ["satisfied", "needs_revision", "satisfied"]);
}

#[test]
fn figures_count_only_from_a_verifier_that_came_after_all_the_work() {
    let project = mission(
        "{require: [score >= 1]}",
        r#"case $DAGBOARD_ATTEMPT in
  1) dagboard add --id claims -- echo '{"score": 9}'; dagboard add --id checks --parent claims --ask Really?; dagboard cancel checks ;;
  2) dagboard add -- echo '{"score": 0.5}' ;;
  3) dagboard add -- echo '{"score": 0.2}' ;;
esac"#,
    );
    run(&project)
        .exits(1)
        .prints("checks, which comes after claims, was cancelled")
        .prints("Round 2 was the best, with score 0.5");
}

#[test]
fn a_spawner_retries_its_own_tasks_but_answers_no_question_for_a_person_and_lifts_no_budget() {
    let project = Project::with_plan(
        "tasks: [{id: lead, can_spawn: true, agent: lead, goal: Lead}, {id: other, run: exit 1, max_attempts: 1}]",
    );
    project.write("dagboard.toml", "checks.ok = 'touch checked'\nagents.lead.command = 'sh lead.sh'\nagents.weak.command = 'dagboard task fail Hard'\nagents.strong = {command = 'true', budget = {tokens = 100}}");
    project.write("lead.sh", r#"[ $DAGBOARD_WAKE = 0 ] && exec dagboard add --id job --agent weak --goal Do --set checks=ok --set 'budget={"tokens": 9000}'
dagboard retry job --agent strong
dagboard add --id consent --ask 'May I?'
{ dagboard retry other; dagboard unblock consent --context yes; } 2> refusals
true"#);
    run(&project).exits(3);
    assert_eq!(project.outcomes("job"), ["failed", "done"]);
    assert_eq!(project.show("job")["budget"]["tokens"], 100);
    assert!(project.path("checked").exists());
    let blank = Project::new();
    blank.write("dagboard.toml", "checks.test = ''");
    blank.run(&["add", "--", "true"]).exits(2).complains("would always pass");
    has(project.read("refusals"), "did not spawn other");
    assert_eq!(project.show("consent")["status"], "blocked");
}

#[test]
fn what_a_task_in_a_worktree_spawns_sees_its_files_and_a_blind_child_is_warned_of() {
    let project = Project::with_plan("tasks:
- {id: lead, workspace: worktree, can_spawn: true, run: 'echo new > code; dagboard add --id test -- cat code; dagboard wait'}
- {id: blind, workspace: shared, parents: [lead], run: 'true'}");
    sh(&project, COMMIT);
    project.ok(&["check", "plan.yaml"]).complains("blind will not see");
    run(&project).exits(0).complains("blind will not see");
    assert_eq!(project.show("test")["result"], "new");
}

#[test]
fn a_total_without_some_costs_is_a_lower_bound_and_a_pause_keeps_its_reason() {
    let project = Project::with_plan(
        "tasks: [{id: a, run: dagboard task usage --tokens 10 --cost 0.5}, {id: b, run: dagboard task usage --tokens 5}]",
    );
    run(&project).exits(0).prints("15 tokens, at least $0.50");
    assert_eq!(shown(&project)["usage"]["cost_is_lower_bound"], true);
    project.ok(&["add", "--mission", "plan", "--", "true"]);
    project.ok(&["mission", "pause", "plan", "--reason", "Lunch"]);
    assert_eq!(shown(&project)["reason"], "Lunch");
}

#[test]
fn the_mission_demo_ends_with_work_that_one_command_merges() {
    let project = Project::new();
    let ran = project.ok(&["demo", "--mission", "--headless"]).prints("measured by the board");
    let command = ran.stdout.rsplit('`').nth(1).unwrap();
    has(sh(&project, command), "threshold | 1 +");
}

#[test]
fn a_verdict_records_the_commit_and_the_rubric_that_it_was_made_on() {
    let project = mission(
        "{measure: sh eval.sh, require: [score >= 1]}",
        "dagboard add --set workspace=worktree -- sh -c 'echo 2 > score'",
    );
    sh(&project, COMMIT);
    run(&project).exits(0);
    project.ok(&["mission", "amend", "plan", "--require", "score >= 2"]);
    run(&project).exits(0);
    let mission = shown(&project);
    let verdicts = &mission["verdicts"];
    assert_eq!(
        [&verdicts[0]["rubric"]["require"][0], &verdicts[1]["rubric"]["require"][0]],
        ["score >= 1", "score >= 2"]
    );
    let commit = sh(&project, &format!("git rev-parse {}", mission["branch"]));
    assert_eq!(verdicts[1]["commit"], commit);
    project
        .ok(&["mission", "report", "plan"])
        .prints(&format!("score 2, measured by the board at {commit:.7}"))
        .prints("dagboard merge --mission plan");
}

#[test]
fn a_judge_may_propose_a_rubric_after_three_verdicts_and_a_person_decides() {
    for (word, code, text) in [("--accept", 0, "Fair"), ("--reject", 1, "Perfect")] {
        let project = mission("{measure: sh eval.sh, text: Perfect, judge: critic}", "dagboard add -- true");
        project.write("plan.yaml", project.read("plan.yaml").replace("max_iterations: 3", "max_iterations: 4"));
        project.write(
            "critic.sh",
            r#"grep -q 'The rubric: Fair' && exec echo '{"result": "satisfied"}'
echo '{"result": "needs_revision", "proposed_rubric": "Fair"}'"#,
        );
        run(&project).exits(3).prints("proposes a new rubric: Fair").prints("mission amend plan --accept");
        let mission = shown(&project);
        assert_eq!([&mission["status"], &mission["iteration"]], [&json!("paused"), &json!(4)]);
        project.run(&["mission", "resume", "plan"]).exits(1).complains("--reject");
        project.ok(&["mission", "amend", "plan", word]);
        run(&project).exits(code);
        assert_eq!(shown(&project)["rubric"]["text"], text);
        project.run(&["mission", "amend", "plan", "--accept"]).exits(1).complains("no judge has proposed");
    }
}

#[test]
fn a_plan_to_approve_shows_what_it_allows_and_a_revised_one_may_reuse_its_ids() {
    let project = mission(
        "{require: [score >= 1]}",
        r#"dagboard add --id fix --set 'edits=["src/**"]' --set 'verify=["test -f score"]' -- echo "{\"score\": $DAGBOARD_ATTEMPT}""#,
    );
    let start =
        "mission start Score --name plan --coordinator planner --require score>=2 --tokens 5k --cost 2 --time 1h";
    project.ok(&start.split(' ').collect::<Vec<_>>());
    assert_eq!(shown(&project)["budget"], json!({"tokens": 5000, "cost": 2.0, "time": 3600.0}));
    let _host = project.serve(&[]);
    project.run(&["wait"]).exits(3).prints("edits: src/**").prints("checks: test -f score");
    let brief = project.ok(&["logs", "coordinator", "--brief"]).prints("5000 tokens").prints("## Playbook").stdout;
    assert!(brief.contains("- planner") && !brief.contains("- codex"), "only installed agents are offered: {brief}");
    project.ok(&["mission", "revise", "plan", "--context", "Aim higher"]);
    project.run(&["wait"]).exits(3);
    project.ok(&["mission", "approve", "plan"]);
    project.ok(&["wait"]);
    assert_eq!(project.show("fix")["output"]["score"], 2);
}
