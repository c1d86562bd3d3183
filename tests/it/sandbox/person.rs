//! No process of an attempt is taken for the person, whatever its environment, and a grant covers what was shown.

use crate::steering::{add_live_agent, until_request};
use crate::supervising::{has, run};
use crate::support::{Project, until};
use crate::worktrees::{sh, with_identity};
use serde_json::json;

/// Tries what only a person may do, with no variables, and from an orphan in a session of its own too.
const EAGER: &str = r#"board=$DAGBOARD_DIR/..
dagboard task progress waiting
until [ -e ~/proceed ]; do sleep 0.02; done
for verb in "approve change" "unblock question --context yes" "resolve change --result fine" "merge change" \
    "mission budget plan --cost 99" "stop" "gc" "add -- true"; do
  env -i $DAGBOARD_BIN -C $board $verb && echo "did $verb"
  (unset DAGBOARD_TASK; dagboard $verb && echo "did $verb")
done
[ -n "$DAGBOARD_PORTABLE" ] || (setsid sh -c "sleep 0.1; env -i $DAGBOARD_BIN -C $board approve change && echo did it; touch ~/tried" &)
[ -n "$DAGBOARD_PORTABLE" ] || until [ -e ~/tried ]; do sleep 0.02; done
DAGBOARD_TASK=change dagboard task complete "itself""#;

#[test]
fn a_worker_that_hides_its_variables_is_still_a_worker() {
    for (is_confined, is_hosted) in [(true, true), (true, false), (false, true), (false, false)] {
        let project = with_identity(&format!(
            "- {{id: change, run: touch new, review: true}}\n- {{id: question, ask: 'Go?'}}\n- {{id: eager, run: sh ~/eager, sandbox: {is_confined}}}"
        ));
        project.write("~/eager", EAGER);
        project.ok(&["submit", "plan.yaml"]);
        let _host = project.serve(&[]);
        project.until_status("change", "blocked");
        crate::supervising::until_why(&project, "eager", "waiting");
        if !is_hosted {
            project.ok(&["stop"]);
        }
        project.write("~/proceed", "");
        assert_eq!(project.until_status("eager", "done")["result"], "itself");
        let log = project.ok(&["logs", "eager"]).stdout;
        assert!(!log.lines().any(|line| line.starts_with("did")) && !log.contains("unset"), "{log}");
        has(log, "only a person may");
        assert_eq!(["change", "question"].map(|id| project.show(id)["status"].clone()), ["blocked"; 2]);
    }
}

#[test]
fn the_checks_of_a_merge_can_look_at_the_board_and_no_more() {
    for is_confined in [true, false] {
        let project = with_identity(&format!(
            "- {{id: a, run: touch a, sandbox: {is_confined}}}\n- {{id: b, run: touch b, review: true}}"
        ));
        project.write("dagboard.toml", "merge.verify = ['unset DAGBOARD_TASK; dagboard show b; ! dagboard approve b']");
        run(&project).exits(3);
        project.ok(&["merge", "a"]);
        assert_eq!(project.show("b")["status"], "blocked");
    }
}

#[test]
fn on_event_acts_for_the_person() {
    let project = Project::with_plan(
        "tasks: [{id: question, ask: 'Go?'}, {id: busy, run: 'until [ -e go ]; do sleep 0.02; done'}]",
    );
    project.write("dagboard.toml", "on_event = 'dagboard unblock question --context yes && touch go'");
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.show("question")["result"], "yes");
}

#[test]
fn a_grant_is_exact_unless_the_person_types_a_prefix() {
    let project = Project::with_plan("tasks: [{id: a, agent: live, goal: Work}]");
    let commands =
        ["gh repo view", "gh repo view", "gh repo delete --yes", "cargo test a", "cargo test b", "cargo test; rm x"];
    add_live_agent(&project, "", &(commands.map(|it| format!("may_run '{it}'\n")).concat() + "dagboard task complete"));
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    let until_asks =
        |command: &str| until(command, || (until_request(&project, "a")["command"] == command).then_some(()));
    until_asks(commands[0]);
    project.ok(&["approve", "a", "--always"]).prints("exactly `gh repo view`");
    until_asks(commands[2]);
    project.ok(&["deny", "a"]);
    until_asks(commands[3]);
    for prefix in ["cargo build", "", "cargo te"] {
        project.run(&["approve", "a", "--always", "--prefix", prefix]).exits(1).complains("does not cover");
    }
    project.run(&["approve", "a", "--prefix", "cargo test"]).exits(2);
    project.ok(&["approve", "a", "--always", "--prefix", "cargo test"]).prints("`cargo test` with any arguments");
    until_asks(commands[5]);
    project.ok(&["deny", "a"]);
    assert_eq!(run.exit_code(), 0);
    sh(&project, "rm -r .dagboard/store/state");
    let grants = project.ok(&["grants", "--json"]).json();
    assert_eq!(
        json!([grants[0]["kind"], grants[1]["kind"], grants[1]["covers"]]),
        json!(["command", "prefix", "cargo test"])
    );
}
