//! Proof and rehearsals, with real git and real checks.

use super::{merge_state, sh, with_identity};
use crate::supervising::run;
use crate::support::{Project, Screen, until};
use serde_json::{Value, json};

const CHECK: &str = "verify: ['for test in tests/*; do sh $test; done']";

/// `sum.sh` adds, and one test says so.
fn tested(tasks: &str) -> Project {
    let project = with_identity(&tasks.replace("CHECK", CHECK));
    project.write("sum.sh", "echo $(($1 + $2))\n");
    project.write("tests/sum.sh", "[ $(sh sum.sh 2 3) = 5 ]\n");
    sh(&project, "git add sum.sh tests; git commit -qm Sum");
    project
}

fn answers(proof: &Value) -> [&Value; 2] {
    [&proof["old_tests"], &proof["new_tests"]]
}

const WEAKENS: &str = "run: 'echo echo 4 > sum.sh; echo true > tests/sum.sh'";

#[test]
fn a_good_an_idle_and_a_weakening_change_are_told_apart() {
    let project = tested(&format!(
        "- {{id: good, CHECK, run: 'echo echo hi > hi.sh; echo sh hi.sh >> tests/sum.sh'}}
- {{id: idle, CHECK, run: 'echo echo hi > hi.sh; echo true > tests/hi.sh'}}
- {{id: weak, CHECK, {WEAKENS}}}
- {{id: slow, timeout: 2s, CHECK, run: 'touch here; echo \"[ -e here ] || sleep 60\" > tests/here.sh'}}
- {{id: bare, run: touch tests/new}}"
    ));
    project.write("dagboard.toml", "proof.enabled = false");
    run(&project).exits(0);
    assert_eq!(project.show("good")["proof"], Value::Null);
    let prove = |id| project.ok(&["prove", id, "--json"]).json();
    assert_eq!(answers(&prove("good")), ["pass", "fail_without_change"]);
    assert_eq!(answers(&prove("idle")), [&Value::Null, &json!("pass_without_change")]);
    assert_eq!(answers(&prove("weak")), ["fail", "pass_without_change"]);
    assert_eq!(prove("slow")["new_tests"], "timed_out");
    project.run(&["prove", "bare"]).exits(1).complains("no checks");
    project.ok(&["show", "good"]).prints("the old tests pass unchanged");
    sh(&project, "touch $(dagboard path good)/more; git -C $(dagboard path good) add more");
    sh(&project, "git -C $(dagboard path good) commit -qm More");
    assert_eq!(project.show("good")["proof"], Value::Null);
}

#[test]
fn work_that_fails_the_old_tests_is_merged_only_once_a_person_has_approved_that() {
    let project = tested(&format!("- {{id: weak, merge: auto, CHECK, {WEAKENS}}}"));
    run(&project).exits(3);
    project.run(&["merge", "weak"]).exits(1).complains("fails the old tests, and changes tests/sum.sh");
    project.ok(&["inbox"]).prints("does not pass the old tests, and changes tests/sum.sh");
    project.ok(&["merge", "weak", "--dry-run"]).prints("weak fails the old tests, so it needs your approval first");
    project.run(&["status"]).prints("1 needs you, 0/1 finished");
    project.ok(&["approve", "weak"]);
    run(&project).exits(0);
    assert_eq!(merge_state(&project, "weak"), "merged");
}

#[test]
fn a_mission_is_not_satisfied_by_work_that_fails_the_old_tests() {
    let project = tested("- {id: unused, run: 'true'}");
    project.write("~/weak.yaml", format!("tasks: [{{id: weak, workspace: worktree, {CHECK}, {WEAKENS}}}]"));
    project.write(
        "dagboard.toml",
        "sandbox.enabled = false\nagents.lead = {command = 'dagboard submit ~/weak.yaml', can_spawn = true}",
    );
    project.write(
        "plan.yaml",
        "goal: Go\ncoordinator: lead\napprove_plan: false\nrubric: {require: ['n == 1'], measure: 'echo {\\\"n\\\": 1}'}",
    );
    run(&project).exits(3).prints("does not pass the old tests");
    project.ok(&["approve", "weak"]);
    project.ok(&["mission", "list"]).prints("satisfied");
}

#[test]
fn the_hunks_that_no_check_notices_are_marked_and_sent_back() {
    let project = tested(
        "- {id: a, review: true, CHECK, run: 'echo \"$DAGBOARD_ANSWER\" > told.md; echo echo hi > hi.sh; echo \": idle\" >> sum.sh; echo \"# Why.\" > why.sh; echo sh hi.sh > tests/hi.sh'}",
    );
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], (120, 40), &[]);
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("fails without this change");
    screen.press("P");
    screen.until_shows("no check notices 1 of 2 hunks");
    assert_eq!(
        project.ok(&["prove", "a", "--hunks", "--json"]).json()["unnoticed"],
        json!([{"path": "sum.sh", "line": 2}])
    );
    screen.press("}");
    screen.until_shows("no check notices the hunk at sum.sh:2");
    screen.press("T\r");
    until("the second attempt", || (project.outcomes("a") == ["done", "done"]).then_some(()));
    assert!(sh(&project, "cat $(dagboard path a)/told.md").contains("sum.sh:2"));
}

#[test]
fn one_clash_among_32_takes_at_most_15_runs_and_is_remembered() {
    let tasks = String::from_iter((0..32).map(|number| format!("- {{id: t{number}, run: touch f{number}}}\n")));
    let project = with_identity(&tasks);
    project
        .write("dagboard.toml", "sandbox.enabled = false\nmerge.verify = ['echo >> ~/runs; [ ! -e f17 -o ! -e f30 ]']");
    run(&project).exits(0);
    let main = sh(&project, "git rev-parse main");
    for _ in 0..2 {
        let found = project.run(&["merge", "--mission", "plan", "--dry-run", "--json"]).exits(1).json();
        assert_eq!([&found["passes"], &found["clashes"][0]["kind"]], [&json!(false), &json!("check")]);
        assert_eq!((&found["clashes"][0]["tasks"], &found["clashes"][1]), (&json!(["t17", "t30"]), &Value::Null));
        assert!(project.read("~/runs").len() <= 15, "{}", project.read("~/runs").len());
    }
    assert_eq!(sh(&project, "git rev-parse main"), main);
    project.ok(&["merge", "t17", "t3", "--dry-run"]).prints("2 changes can be merged");
    project.write("dagboard.toml", "merge.verify = ['false']");
    project.ok(&["merge", "t17", "t30", "--dry-run"]).prints("`false` fails on main already");
}

#[test]
fn a_host_finds_each_clash_and_one_key_puts_a_task_after_the_other() {
    let project = with_identity(
        "- {id: api, run: echo api > file}
- {id: client, agent: coder, goal: Go}
- {id: late, run: touch late, verify: ['test ! -e early']}
- {id: early, run: touch early}
- {id: fine, run: touch fine}",
    );
    project.write(
        "dagboard.toml",
        r#"agents.coder.command = 'if [ "$DAGBOARD_ANSWER" ]; then echo both; else echo client; fi > file'"#,
    );
    run(&project).exits(0);
    let mut screen = Screen::open(&project, &[], (80, 24), &[]);
    let clash = |id| until("a clash", || project.show(id)["clashes"].get(0).cloned());
    assert_eq!([&clash("api")["tasks"], &clash("client")["files"]], [&json!(["api", "client"]), &json!(["file"])]);
    assert_eq!(clash("early")["check"], "test ! -e early");
    screen.press("6");
    screen.until_shows("3 changes merge together and pass; 2 clashes");
    screen.press("M");
    screen.until_shows("Merge 1 task into main?");
    screen.press("n1/client\rb");
    until("the second attempt", || (project.outcomes("client") == ["done", "done"]).then_some(()));
    assert_eq!((&project.show("client")["parents"], &project.show("api")["clashes"]), (&json!(["api"]), &json!([])));
    project.ok(&["merge", "client"]);
    assert_eq!(project.read("file"), "both\n");
}
