//! Messages, requests and takeover, with commands and with a scripted ACP agent. `agents::live` has the real programs.

use crate::supervising::{has, run};
use crate::support::{Project, Screen, until};
use serde_json::Value;

/// Puts an agent called `live` on the roster, whose every turn runs `turn` with the prompt in `$1`.
/// Its program has the name of one whose own interface the board knows, and that interface makes the file `by-hand`.
pub fn add_live_agent(project: &Project, settings: &str, turn: &str) {
    let library = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tour/acp.sh");
    project.write("qwen", format!("#!/bin/sh\n[ \"$1\" = --resume ] && exec echo \"$2\" > by-hand\n. {library}\nturn() {{\n{turn}\n}}\nserve\n"));
    project.write("dagboard.toml", format!("{settings}\n[agents.live]\nkind = 'acp'\ncommand = './qwen --acp'\n"));
}

pub fn until_request(project: &Project, id: &str) -> Value {
    project.until_status(id, "running");
    until("it asks", || Some(project.show(id)["request"].clone()).filter(Value::is_object))
}

const ASKS: &str = r#"may_run "make it" && touch made; dagboard task complete Made"#;

#[test]
fn a_running_command_cannot_hear_and_an_interrupt_starts_it_again_with_the_text() {
    let project = Project::with_plan(
        r#"tasks:
- {id: long, max_attempts: 1, run: 'echo "${DAGBOARD_ANSWER:-$(echo $$ > pid; sleep 600)}"'}
- {id: later, parents: [long], run: cat}"#,
    );
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("pid");
    project.run(&["tell", "long", "Hurry"]).exits(1).complains("--interrupt");
    project.run(&["tell", "long", " ", "--interrupt"]).exits(2).complains("empty");
    project.ok(&["tell", "later", "- Mind the gap"]).prints("in its brief");
    project.ok(&["tell", "long", "Use $(less)", "--interrupt"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("long"), ["interrupted", "done"]);
    assert_eq!(project.show("long")["result"], "Use $(less)");
    has(project.show("later")["result"].clone(), "- Mind the gap");
    project.run(&["tell", "long", "More"]).exits(1).complains("retry long --context");
    project.write("again.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "again.json"]);
}

#[test]
fn a_waiting_request_lends_its_slot_and_its_timeout_stands_still() {
    let project = Project::with_plan(
        "tasks: [{id: job, agent: live, goal: Make it, timeout: 5s, priority: 1}, {id: clock, run: sleep 6}]",
    );
    add_live_agent(&project, "jobs = 1\non_event = 'cat >> alerts'", ASKS);
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    run.until_prints("dagboard approve job --request ");
    project.until_status("clock", "done");
    project.run(&["unblock", "job"]).exits(1).complains("dagboard deny job");
    project.run(&["approve", "job", "--request", "1"]).exits(1).complains("something else");
    project.ok(&["approve", "job", "--request", &project.show("job")["request"]["number"].to_string()]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["done"]);
    has(project.read("alerts"), "task_requested");
}

#[test]
fn only_a_person_grants_and_a_spawner_can_message_only_what_it_spawned() {
    let project = Project::with_plan(
        "tasks: [{id: lead, can_spawn: true, run: sh lead.sh}, {id: other, agent: live, goal: Wait, parents: [lead]}]",
    );
    add_live_agent(
        &project,
        "",
        r#"echo "$1" >> prompts; case $1 in *Faster*) dagboard task complete Heard ;; *'# Task job'*) may_run "make it" ;; *) dagboard task complete ;; esac"#,
    );
    project.write(
        "lead.sh",
        r#"[ $DAGBOARD_WAKE = 0 ] || exit 0
dagboard add --id job --agent live --goal Go
until dagboard show job | grep -q 'make it'; do sleep 0.05; done
{ dagboard approve job; dagboard approve job --always; dagboard unblock job; dagboard tell other No; } 2> refusals
dagboard tell job Faster --interrupt"#,
    );
    project.ok(&["run", "plan.yaml", "--wait"]);
    assert_eq!(project.read("refusals").matches("error:").count(), 4, "{}", project.read("refusals"));
    let job = project.show("job");
    assert_eq!([&job["result"], &job["messages"][0]["from"]], ["Heard", "lead"]);
    project.ok(&["grants"]).prints("no grants");
}

#[test]
fn a_message_that_comes_after_the_report_is_heard_before_the_task_is_done() {
    let project = Project::with_plan(
        "tasks: [{id: job, agent: live, goal: Make it, verify: 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done'}]",
    );
    add_live_agent(
        &project,
        "",
        r#"case $1 in *Also*) dagboard task complete Both ;; *) dagboard task complete One ;; esac"#,
    );
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("pid");
    project.ok(&["tell", "--mission", "plan", "Also the other"]);
    project.write("go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["interrupted", "done"]);
    assert_eq!(project.show("job")["result"], "Both");
}

#[test]
fn cancel_ends_an_agent_that_waits_and_its_request_with_it() {
    let project = Project::with_plan("tasks: [{id: job, agent: live, goal: Make it}]");
    add_live_agent(&project, "", &format!("echo $$ > pid; {ASKS}"));
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    until_request(&project, "job");
    project.ok(&["cancel", "job"]);
    assert!(!crate::support::is_alive(project.until_pid("pid")) && !project.path("made").exists());
    assert_eq!(run.exit_code(), 1);
    project.run(&["approve", "job"]).exits(1);
}

#[test]
fn after_a_takeover_from_the_screen_the_gates_run_on_what_the_person_left() {
    let project =
        Project::with_plan("tasks: [{id: job, agent: live, goal: Make it, verify: grep scripted-job by-hand}]");
    add_live_agent(&project, "", ASKS);
    let mut screen = Screen::open(&project, &["run", "plan.yaml"], (80, 24), &[]);
    screen.until_shows("1 needs you");
    screen.press("w");
    screen.until_shows("go on in the agent's own interface");
    screen.press("w");
    screen.until_shows("What now?");
    assert_eq!(project.outcomes("job"), ["interrupted"]);
    screen.press("gates\r");
    screen.until_shows("DONE 1");
    assert!(!project.path("made").exists());
    project.write("again.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "again.json"]);
    project.run(&["takeover", "job"]).exits(1).complains("job is done");
    screen.press("q");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
fn a_setting_that_would_have_no_effect_is_refused_and_a_command_named_like_a_preset_stays_one() {
    let project = Project::with_plan("tasks: [{id: job, agent: gemini, goal: Go}]");
    for (settings, fault) in [
        ("claude.network = true", "no effect"),
        ("codex.prices.input = 1", "lack `input` or `output`"),
        ("mine.kind = 'acp'", "has no program"),
    ] {
        project.write("dagboard.toml", format!("agents.{settings}"));
        project.run(&["agents"]).exits(2).complains(fault);
    }
    project.write("dagboard.toml", "agents.gemini.command = 'echo plain | cat'");
    run(&project).exits(0);
    assert_eq!(project.show("job")["result"], "plain");
}

#[test]
fn a_move_with_one_end_unnamed_is_asked_and_a_command_elsewhere_is_shown_as_such() {
    let project = Project::with_plan("tasks: [{id: job, agent: live, goal: Tidy}]");
    let turn = r#"may '"kind":"move","title":"Move it","locations":[{"path":"a"}],"rawInput":{"to":"/etc/a"}'
may '"kind":"execute","rawInput":{"command":"rm build","cwd":"/etc"}'; dagboard task complete Done"#;
    add_live_agent(&project, "", turn);
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    for shown in [r#"use Move it {"to":"/etc/a"}"#, "run cd /etc && rm build"] {
        run.until_prints(shown);
        project.ok(&["deny", "job"]);
    }
    assert_eq!(run.exit_code(), 0);
}
