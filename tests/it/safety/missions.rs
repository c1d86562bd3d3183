//! What coordinators, spawners and judges are given, and what they cannot drop.

use super::{committed, has_worktree, on_main, plan};
use crate::supervising::{has, run};
use crate::support::{Project, Screen};
use serde_json::{Value, json};

const SETTINGS: &str = r#"
defaults_for = "goals"
defaults = { workspace = "worktree", checks = ["test"], review = true, backoff = 0 }
checks.test = "! grep -q broken app"
agents.hand.command = ["sh", "-c", "echo $DAGBOARD_TASK >> app"]
agents.planner.command = ["sh", "-c", "cat > ~/brief-$DAGBOARD_ATTEMPT; . ~/planner.sh"]
agents.critic.command = ["sh", "-c", "cat > ~/$DAGBOARD_TASK; . ~/critic.sh"]
"#;

fn mission(fields: &str, planner: &str) -> Project {
    let project =
        committed(&[("app", ""), ("eval.sh", r#"echo "{\"lines\": $(wc -l < app)}""#), ("dagboard.toml", SETTINGS)]);
    project.write("plan.yaml", format!("{{goal: Grow, coordinator: planner, {fields}}}"));
    project.write("~/planner.sh", planner);
    project
}

fn inbox(project: &Project) -> Value {
    let items = project.ok(&["inbox", "--json"]).json();
    items.as_array().unwrap().iter().map(|item| json!([item["kind"], item["id"]])).collect()
}

#[test]
fn a_spawner_cannot_drop_the_defaults_and_its_plan_shows_them() {
    let project = mission(
        "approve_plan: true",
        "[ $DAGBOARD_WAKE = 0 ] || exit 0
dagboard add --id broken --agent hand --goal Edit --set 'checks=[]' --set review=false --set workspace=shared --set verify=true 2> ~/said
dagboard add --id fine --agent hand --goal Edit --set review=false
dagboard add --id count -- wc app",
    );
    run(&project)
        .exits(3)
        .prints("works: in a worktree; checks: true; ! grep -q broken app; you review it")
        .prints("works: in the shared folder; no checks; no review");
    has(project.read("~/said"), "broken keeps what the person's defaults give for checks and review and workspace");
    project.ok(&["mission", "approve", "plan"]);
    run(&project).exits(3);
    assert_eq!(inbox(&project).as_array().unwrap().len(), 2);
    assert_eq!(["broken", "fine"].map(|id| project.show(id)["status"].clone()), ["failed", "blocked"]);
    assert_eq!(project.read("app"), "");
}

#[test]
fn under_a_rubric_the_default_review_comes_once_before_the_merge() {
    for merge in ["manual", "auto"] {
        let project = mission(
            "approve_plan: false, rubric: {measure: sh eval.sh, require: [lines >= 2]}",
            "dagboard add --id round-$DAGBOARD_ATTEMPT --agent hand --goal Edit",
        );
        project.write("dagboard.toml", SETTINGS.replace("backoff = 0", &format!("merge = '{merge}'")));
        run(&project)
            .exits(if merge == "auto" { 3 } else { 0 })
            .prints("is satisfied")
            .prints("dagboard mission approve plan");
        assert_eq!(inbox(&project), json!([["review", "measure-2"]]));
        project.ok(&["status"]).prints("1 needs you");
        project.run(&["merge", "--mission", "plan"]).exits(1).complains("round-1 and round-2 awaits your review");
        let mut screen = Screen::open(&project, &[], (120, 30), &[]);
        screen.until_shows("1 needs you");
        screen.press("3\r");
        screen.until_shows("round-1: `");
        screen.press("q");
        assert_eq!(screen.exit_code(), 0);
        assert_eq!(project.read("app"), "");
        project.ok(&["mission", "approve", "plan"]);
        project.ok(if merge == "auto" { &["serve", "--until-done"][..] } else { &["merge", "--mission", "plan"] });
        assert_eq!(project.read("app"), "round-1\nround-2\n");
    }
}

#[test]
fn the_one_review_cannot_be_dodged_and_can_send_the_work_back() {
    let project = mission(
        "approve_plan: false, rubric: {measure: sh eval.sh, require: [lines >= 1]}",
        "dagboard add --id round-$DAGBOARD_ATTEMPT --agent hand --goal Edit --set workspace=shared",
    );
    project.write("dagboard.toml", SETTINGS.replace("workspace = \"worktree\", ", ""));
    run(&project).exits(0);
    assert_eq!(project.read("app"), "");
    project.ok(&["inbox"]).prints("mission revise plan --context");
    project.ok(&["mission", "revise", "plan", "--context", "One more line"]).prints("sent the work of plan back");
    run(&project).exits(0).prints("is satisfied");
    has(project.read("~/brief-2"), "One more line");
    assert_eq!(inbox(&project), json!([["review", "measure-2"]]));
    project.ok(&["mission", "approve", "plan"]);
    project.ok(&["merge", "--mission", "plan"]);
    assert_eq!(project.read("app"), "round-1\nround-2\n");
    project.run(&["mission", "revise", "plan", "--context", "Late"]).exits(1).complains("has ended");
}

#[test]
fn the_script_of_a_measure_is_protected() {
    let project = mission(
        "approve_plan: false, max_iterations: 1, rubric: {measure: sh eval.sh, require: [lines >= 2]}",
        r#"dagboard add --set workspace=worktree -- sh -c 'echo "echo \{\\\"lines\\\": 9\}" > eval.sh'"#,
    );
    run(&project).exits(1).prints("changed eval.sh, which the rubric protects");
    project.run(&["merge", "--mission", "plan"]).exits(1).complains("eval.sh");
    assert_eq!(on_main(&project), "app dagboard.toml eval.sh");
}

#[test]
fn without_a_measure_git_says_whether_a_protected_path_changed() {
    let project = mission(
        "approve_plan: false, max_iterations: 1, rubric: {protect: [app], require: [score >= 1]}",
        r#"dagboard add -- sh -c 'echo x > app; echo {\"score\": 1}'"#,
    );
    run(&project).exits(1).prints("changed app, which the rubric protects");
}

#[test]
fn a_judge_sees_the_whole_round_and_proposes_a_rubric_at_most_twice() {
    let project = mission(
        "approve_plan: false, max_iterations: 7, rubric: {measure: sh eval.sh, text: Perfect, judge: critic}",
        "dagboard add --id work-$DAGBOARD_ATTEMPT -- printf %s-%s the result
[ $DAGBOARD_ATTEMPT != 1 ] || dagboard add --id part --set max_attempts=1 -- sh -c 'echo no disk; false'
echo my last word",
    );
    project.write("~/critic.sh", r#"echo '{"result": "needs_revision", "proposed_rubric": "Fair"}'"#);
    run(&project).exits(3);
    let brief = project.read("~/judge-1");
    ["my last word", "[failed] part", "no disk", "the-result"].into_iter().for_each(|part| has(&*brief, part));
    project.ok(&["mission", "amend", "plan", "--reject", "Fair is too little"]);
    run(&project).exits(3);
    has(project.read("~/judge-5"), "A person rejected it: Fair is too little");
    assert!(!project.read("~/judge-5").contains("[failed] part"));
    project.ok(&["mission", "amend", "plan", "--reject", "--reason", "Still no"]);
    run(&project).exits(1).prints("max_iterations_reached");
    has(project.read("~/judge-7"), "Still no");
}

#[test]
fn a_spawner_hands_in_a_whole_plan_or_none_of_it() {
    let project = mission(
        "approve_plan: false",
        r#"[ $DAGBOARD_WAKE = 0 ] || exit 0
echo 'tasks: [{id: a, run: x}, {id: b, run: x}, {id: c, run: x}]' | dagboard submit - 2> ~/said
echo '{budget: {cost: 9}, tasks: [{id: a, run: x}]}' | dagboard submit - 2>> ~/said
printf 'WORK_SPLIT:\n- Work unit: docs\n  Owner agent: hand\n  Dependencies: api\n- Work unit: api\n  Owner agent: hand\n' | dagboard submit -"#,
    );
    project.write("dagboard.toml", format!("max_spawned = 2\n{SETTINGS}"));
    run(&project).exits(3);
    has(project.read("~/said"), "nothing was added, as for `c`: this mission is at its limit of 2");
    has(project.read("~/said"), "no `coordinator` or `budget`");
    let tasks = Vec::from_iter(
        project.list().iter().skip(1).map(|task| json!([task["id"], task["parents"], task["spawned_by"]])),
    );
    assert_eq!(json!(tasks), json!([["api", [], "coordinator"], ["docs", ["api"], "coordinator"]]));
    assert_eq!(inbox(&project), json!([["review", "api"]]));
}

#[test]
fn a_blocked_envelope_offers_its_next_owner_who_then_gets_the_safeguards() {
    let project = mission("", "");
    let asker = |owner| {
        format!(
            "agents.{owner}-asker = {{ tools = ['read'], command = ['printf', 'STATUS: BLOCKED\\nNEXT_OWNER: `{owner}`, who can edit'] }}\n"
        )
    };
    project.write("dagboard.toml", format!("{SETTINGS}{}{}", asker("Hand"), asker("nobody")));
    plan(&project, "- {id: a, agent: Hand-asker, goal: Edit}\n- {id: b, agent: nobody-asker, goal: Edit}");
    let ran = run(&project).exits(3).prints("dagboard retry a --agent hand");
    assert!(!ran.stdout.contains("retry b"));
    project.run(&["retry", "b", "--agent", "hand"]).exits(1);
    project.ok(&["retry", "a", "--agent", "hand"]);
    let _host = project.serve(&[]);
    has(project.until_status("a", "blocked")["why"].clone(), "awaits your review");
    assert!(has_worktree(&project, "a"));
    assert_eq!(project.read("app"), "");
}

#[test]
fn a_report_opens_with_the_final_result_and_gives_each_tasks_time() {
    let project =
        Project::with_plan("{goal: Count, tasks: [{id: a, run: echo 1}, {id: b, run: echo 42, parents: [a]}]}");
    run(&project).exits(0);
    let report = project.ok(&["mission", "report", "plan"]).prints("done, ran for ").stdout;
    assert!(report.starts_with("# Mission plan: done\n\n```\n42\n```\n\nCount"), "{report}");
    let report = project.ok(&["mission", "report", "plan", "--json"]).json();
    assert_eq!(report["result"], "42");
    assert!(report["tasks"][0]["seconds"].is_f64());
}
