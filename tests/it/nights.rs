//! What lets agents be left alone, with scripted programs. `agents::ends` has the real ones.

use crate::steering::add_live_agent;
use crate::supervising::{has, run};
use crate::support::{Project, is_alive, until};
use serde_json::json;

/// Speaks as Claude Code does: it starts on the work, and then meets a limit that ends in 2099.
const LIMITED: &str = r#"#!/bin/sh
read -r brief
echo '{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"board","status":"connected"}]}'
echo half > begun.txt
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"The parser is next."}]}}'
echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","rateLimitType":"seven_day","resetsAt":4070908800}}'
echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"You have hit your limit"}'
"#;

fn in_repository(plan: &str, settings: &str) -> Project {
    let project = crate::worktrees::repository("");
    project.write("plan.yaml", plan);
    project.write("limited", LIMITED);
    project.write("dagboard.toml", settings);
    project
}

#[test]
fn a_fallback_takes_the_worktree_as_it_stands_and_is_told_what_was_done() {
    let project = in_repository(
        "tasks: [{id: job, agent: own, goal: Work, verify: [test -e begun.txt -a -e ended.txt]}]",
        "agents.own = { kind = 'claude', command = './limited', fallback = ['twin', 'other'] }
agents.twin = { kind = 'claude', command = './limited', model = 'small' }
agents.other = { command = 'touch ended.txt; cat' }",
    );
    run(&project).exits(0);
    let job = project.show("job");
    assert_eq!([&job["attempts"][0]["agent"], &job["attempts"][1]["agent"]], ["own", "other"]);
    for told in ["The agent own had it before you", "Changed: begun.txt", "The parser is next."] {
        has(job["result"].clone(), told);
    }
    project.ok(&["agents"]).prints("own, twin: at its usage limit until").prints("100% of its weekly window");
    project.ok(&["digest"]).prints("was finished by other, as own could not work");
}

#[test]
fn an_escalation_is_told_the_failures_and_a_writer_in_place_of_a_reader_gets_a_worktree() {
    let project = in_repository(
        "tasks: [{id: job, agent: junior, goal: Work, max_attempts: 2, backoff: 1ms}]",
        "agents.junior = { command = 'echo no idea >&2; false', tools = ['read'], escalate = 'senior' }
agents.senior = { command = 'touch mended; cat' }",
    );
    run(&project).exits(0);
    assert_eq!(project.outcomes("job"), ["crashed", "crashed", "done"]);
    has(project.show("job")["result"].clone(), "no idea");
    assert!(!project.path("mended").exists());
    project.write("again.json", project.ok(&["export", "--fixture"]).stdout);
    project.ok(&["replay", "again.json"]);
}

#[test]
fn work_that_is_sent_back_is_not_done_again_on_its_old_change() {
    let project = in_repository("tasks: [{id: job, agent: live, goal: Work}]", "");
    add_live_agent(&project, "", r#"[ "$DAGBOARD_ATTEMPT" = 1 ] && echo new > made; say "That is all I can do.""#);
    run(&project).exits(0);
    project.ok(&["retry", "job", "--context", "Make it faster"]);
    run(&project).exits(3).prints("changed nothing and made no report");
}

#[test]
fn slips_in_these_settings_are_refused_with_their_place() {
    let project = Project::new();
    for (settings, fault) in [
        ("fallback = ['codx']", "did you mean `codex`"),
        ("fallback = ['claude']", "to itself"),
        ("escalate = 'codex'\n[agents.codex]\nescalate = 'claude'", "back to it"),
        ("reserve = 0.2", "like \"20%\""),
        ("[agents.gemini]\nreserve = '20%'", "`reserve` has no effect"),
    ] {
        project.write("dagboard.toml", format!("[agents.claude]\n{settings}\n"));
        project.run(&["agents"]).exits(2).complains(fault).complains("dagboard.toml:");
    }
}

#[test]
fn check_names_a_budget_that_cannot_be_kept() {
    let project = Project::with_plan(
        "{budget: {cost: 5}, tasks: [{id: a, agent: codex, goal: Work}, {id: b, agent: claude, goal: Work}]}",
    );
    let warnings = project.ok(&["check", "plan.yaml", "--json"]).json()["warnings"].to_string();
    assert!(
        warnings.contains("agent codex: a budget of cost cannot be kept") && !warnings.contains("agent claude"),
        "{warnings}"
    );
}

#[test]
fn an_acp_program_is_asked_only_for_what_it_says_that_it_has() {
    let project = Project::with_plan("tasks: [{id: job, agent: plain, goal: Work}]");
    let program = |version: u32| {
        let result = json!({"protocolVersion": version, "sessionId": "s", "stopReason": "end_turn"});
        format!(
            r#"while read -r line; do
echo "$line" >> heard; id=${{line#*\"id\":}}
case $line in *session/prompt*) dagboard task block Which? > /dev/null ;; esac
echo '{{"id":'"${{id%%,*}}"',"result":{result}}}'
done"#
        )
    };
    project.write("dagboard.toml", "agents.plain = { kind = 'acp', command = 'sh plain.sh' }");
    for (version, question) in [(2, "speaks version 2 of ACP"), (1, "Which?"), (1, "Which?")] {
        project.write("plain.sh", program(version));
        run(&project).exits(3).prints(question);
        project.ok(&["unblock", "job"]);
    }
    assert!(!project.read("heard").contains("session/load"));
}

#[test]
fn the_machine_is_kept_awake_only_while_an_agent_has_work() {
    let project = Project::with_plan("tasks: [{id: job, agent: slow, goal: Work}]");
    project.write("dagboard.toml", "agents.slow = { command = 'until [ -e go ]; do sleep 0.05; done' }");
    project.write(
        "bin/systemd-inhibit",
        format!("#!/bin/sh\necho $$ > {}; exec cat", project.path("inhibitor").display()),
    );
    let (_, path) = project.environment().into_iter().find(|(name, _)| *name == "PATH").unwrap();
    let path = std::env::join_paths([project.path("bin")].into_iter().chain(std::env::split_paths(&path))).unwrap();
    project.ok(&["submit", "plan.yaml"]);
    let _host = crate::support::Background::of(project.command(&["serve"]).env("PATH", path));
    let inhibitor = project.until_pid("inhibitor");
    assert!(is_alive(inhibitor));
    project.write("go", "");
    until("the machine may sleep", || (!is_alive(inhibitor)).then_some(()));
}

/// The grace is longer than a test waits, so a child that missed the signal would fail this.
#[test]
fn a_stop_reaches_the_children_that_are_forked_during_it() {
    let task = |number| json!({"id": format!("t{number}"), "grace": "1h", "run": format!("touch up{number}; while :; do sleep 600 & kill $last 2> /dev/null; last=$!; done")});
    let project = Project::with_plan(&json!({"tasks": Vec::from_iter((0..4).map(task))}).to_string());
    let mut run = project.spawn(&["run", "plan.yaml"]);
    until("all fork", || (0..4).all(|number| project.path(&format!("up{number}")).exists()).then_some(()));
    assert_eq!(project.spawn(&["cancel", "t0", "t1", "t2", "t3"]).exit_code(), 0);
    assert_eq!(run.exit_code(), 1);
}
