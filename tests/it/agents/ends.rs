//! Each way that a turn can end, with each real program.

use super::bench::{Bench, Program};
use super::live::{complete, until_request};
use super::model::Step::{Fail, Hang, Limit, Own, Say, Withhold};
use super::programs::{assert_has, processes_in, progress};
use crate::support::{Background, Ran, until};
use serde_json::{Value, json};
use std::time::{SystemTime, UNIX_EPOCH};

tests! {
    claude: Claude [
        a_usage_limit_is_waited_out_until_a_retry,
        a_limit_that_it_would_wait_out_in_silence_is_the_boards_to_wait_out,
        a_hook_that_refuses_the_brief_blocks,
        a_background_command_has_the_last_word,
        a_report_ends_a_background_command_at_once,
        a_turn_that_is_cut_off_is_charged_once,
    ];
    codex: Codex [
        a_usage_limit_is_waited_out_until_a_retry,
        no_network_is_an_outage,
        a_background_command_has_the_last_word,
        a_report_ends_a_background_command_at_once,
        a_call_to_ones_own_mcp_tool_is_put_to_a_person,
    ];
    gemini: Gemini [a_token_budget_stops_it_in_mid_turn];
    opencode: Opencode [its_model_is_chosen_through_the_protocol];
    _ [
        an_outage_costs_no_attempt_and_keeps_the_conversation,
        a_spent_credit_is_one_item_for_all_its_tasks,
        an_unknown_model_blocks_with_the_cure,
        a_refusal_is_never_done,
        an_agent_that_gives_up_without_a_report_is_not_done,
        a_timeout_goes_on_in_the_same_conversation,
        a_huge_message_keeps_the_status_at_its_end,
    ];
}

const SHELL: &str = "tools = ['read', 'edit', 'shell']";

fn job_with(bench: &Bench, settings: &str, fields: &str) {
    bench.plan(settings, &format!("tasks: [{{id: job, agent: worker, goal: Do it, backoff: 10ms, {fields}}}]"));
}

fn an_outage_costs_no_attempt_and_keeps_the_conversation(bench: &Bench) {
    // It waits in silence, which only the timeout shows.
    let is_silent = matches!(bench.program, Program::Opencode);
    job_with(bench, "", if is_silent { "max_attempts: 1, timeout: 50s" } else { "max_attempts: 1" });
    bench.model.script("job", 1, [progress("the heron is grey"), Fail(503, "overloaded_error", "Overloaded")]);
    bench.model.script("job", 2, [complete()]);
    bench.run(0);
    assert_eq!(bench.project.outcomes("job"), ["rate_limited", "done"]);
    assert_has(&bench.model.requests("job", 2)[0], "the heron is grey");
}

/// Only a subscription has such a limit.
fn run_into_a_limit(bench: &Bench, variables: &[(&str, &str)]) -> Background {
    job_with(bench, "", "max_attempts: 1");
    let in_three_hours = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 3 * 3600;
    bench.model.script("job", 1, [Limit(in_three_hours)]);
    let mut command = bench.command(&["run", "plan.yaml", "--wait"]);
    command.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "dummy").envs(variables.iter().copied());
    let run = Background::of(&mut command);
    until("it waits", || bench.project.run(&["show", "job"]).stdout.find("usage limit resets in 2h"));
    assert_eq!(bench.project.outcomes("job"), ["rate_limited"]);
    run
}

fn a_usage_limit_is_waited_out_until_a_retry(bench: &Bench) {
    let mut run = run_into_a_limit(bench, &[]);
    let agents = bench.project.ok(&["agents", "--json"]).json();
    let worker = agents.as_array().unwrap().iter().find(|agent| agent["name"] == "worker").unwrap();
    let window = &worker["quota"]["windows"][0];
    assert_eq!([&window["name"], &window["used_percent"]], [&json!("five_hour"), &json!(100)]);
    bench.project.ok(&["retry", "job"]);
    assert_eq!(run.exit_code(), 0);
}

fn a_limit_that_it_would_wait_out_in_silence_is_the_boards_to_wait_out(bench: &Bench) {
    run_into_a_limit(bench, &[("CLAUDE_CODE_RETRY_WATCHDOG", "1")]);
}

fn no_network_is_an_outage(bench: &Bench) {
    job_with(
        bench,
        "args = ['-c', 'model_providers.mock.base_url=\"http://127.0.0.1:9/v1\"']",
        "max_attempts: 1, timeout: 15s",
    );
    let run = bench.start();
    run.until_prints("attempt rate limited");
    assert_ne!(bench.project.show("job")["status"], "failed");
}

fn a_spent_credit_is_one_item_for_all_its_tasks(bench: &Bench) {
    bench.plan("", "{defaults: {agent: worker, goal: Do it}, tasks: [{id: a}, {id: b}]}");
    let refusal = match bench.program {
        Program::Claude => Fail(400, "invalid_request_error", "Your credit balance is too low to access the API."),
        Program::Codex => Fail(429, "insufficient_quota", "You exceeded your current quota."),
        Program::Gemini | Program::Opencode => Fail(402, "payment_required", "Insufficient credits"),
    };
    ["a", "b"].into_iter().for_each(|id| bench.model.script(id, 1, [refusal.clone()]));
    bench.run(3);
    let inbox = bench.project.ok(&["inbox", "--json"]).json();
    assert_eq!(inbox.as_array().unwrap().len(), 1, "{inbox}");
    assert_has(&inbox[0]["question"], "has no credit");
    bench.project.ok(&["unblock", "b"]);
    bench.run(0);
}

fn an_unknown_model_blocks_with_the_cure(bench: &Bench) {
    bench.job("model = 'gemini-9-pro'");
    let code = if bench.program == Program::Claude { "not_found_error" } else { "model_not_found" };
    bench.model.script("job", 1, [Fail(404, code, "The model `gemini-9-pro` does not exist")]);
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], "correct the agent's `model`");
}

fn its_model_is_chosen_through_the_protocol(bench: &Bench) {
    bench.job("model = 'mock/large'");
    bench.run(0);
    assert_eq!(bench.model.requests("job", 1)[0]["model"], "large");
}

fn a_refusal_is_never_done(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Withhold]);
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], "was refused");
}

fn a_hook_that_refuses_the_brief_blocks(bench: &Bench) {
    bench.job("");
    let hook = json!({"hooks": [{"type": "command", "command": "echo refused by policy >&2; exit 2"}]});
    bench.project.write(".claude/settings.json", json!({"hooks": {"UserPromptSubmit": [hook]}}).to_string());
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], "refused by policy");
}

fn an_agent_that_gives_up_without_a_report_is_not_done(bench: &Bench) {
    job_with(bench, "", "verify: ['true']");
    bench.model.script("job", 1, [Say("I was unable to do this."), Say("Sorry.")]);
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], "I was unable to do this.");
}

fn in_background(bench: &Bench, command: &str) -> super::model::Step {
    match bench.program {
        Program::Claude => Own("Bash", json!({"command": command, "run_in_background": true})),
        _ => Own("exec_command", json!({"cmd": command, "login": false, "yield_time_ms": 250})),
    }
}

fn a_background_command_has_the_last_word(bench: &Bench) {
    bench.job(SHELL);
    let tests = in_background(bench, "until [ -e go ]; do sleep 0.1; done");
    let verdict = || Say("The tests FAILED.");
    bench.model.script("job", 1, [tests, Say("The tests run."), Say("Still waiting."), verdict(), verdict()]);
    let mut run = bench.start();
    until("it waits", || bench.project.run(&["logs", "job"]).stdout.find("Still waiting."));
    bench.project.write("go", "");
    assert_eq!(run.exit_code(), 3);
    assert_has(&bench.project.show("job")["question"], "The tests FAILED.");
}

fn a_report_ends_a_background_command_at_once(bench: &Bench) {
    bench.job(SHELL);
    bench.model.script("job", 1, [in_background(bench, "sleep 603"), complete()]);
    assert_eq!(bench.start().exit_code(), 0);
    assert!(!processes_in(bench).iter().any(|line| line.contains("sleep 603")));
}

fn time_out_once(bench: &Bench, fields: &str) -> Value {
    job_with(bench, "", &format!("timeout: 25s, {fields}"));
    bench.model.script("job", 1, [progress("the heron is grey"), Hang]);
    bench.model.script("job", 2, [complete()]);
    bench.run(0);
    bench.project.show("job")
}

fn a_timeout_goes_on_in_the_same_conversation(bench: &Bench) {
    time_out_once(bench, "max_attempts: 2");
    assert_eq!(bench.project.outcomes("job").len(), 2);
    assert_has(&bench.model.requests("job", 2)[0], "the heron is grey");
}

fn a_turn_that_is_cut_off_is_charged_once(bench: &Bench) {
    let job = time_out_once(bench, "budget: {cost: 10}");
    let [cut, whole] = [0, 1].map(|number| job["attempts"][number]["usage"]["cost"].as_f64().unwrap());
    assert_eq!(job["attempts"][0]["usage"]["cost_is_estimate"], true);
    assert!((whole / cut - 2.0).abs() < 0.5, "one request cost {cut}, and two {whole}");
    assert_eq!(job["usage"]["tokens"], bench.model.tokens("job"));
}

fn a_token_budget_stops_it_in_mid_turn(bench: &Bench) {
    bench.job("budget = { tokens = 100 }");
    bench.model.script("job", 1, [progress("begun"), Hang]);
    bench.run(3);
    assert_has(&bench.project.show("job")["why"], "its budget is spent");
}

fn a_huge_message_keeps_the_status_at_its_end(bench: &Bench) {
    bench.job("");
    let words = String::from_iter((0..250_000).map(|number| format!("word{number} ")));
    bench.model.script("job", 1, [Say(format!("{words}\n\nSTATUS: BLOCKED").leak())]);
    bench.run(3);
    Ran::of(&mut bench.command(&["logs", "job"])).prints("too long to hold");
    assert_has(&bench.project.show("job")["question"], "STATUS: BLOCKED");
}

fn a_call_to_ones_own_mcp_tool_is_put_to_a_person(bench: &Bench) {
    let server = r#"import json, sys
for line in sys.stdin:
    call = json.loads(line)
    results = {
        'initialize': {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}}, 'serverInfo': {'name': 'notes', 'version': '1'}},
        'tools/list': {'tools': [{'name': 'lookup', 'description': 'Look up', 'inputSchema': {'type': 'object'}}]},
        'tools/call': {'content': [{'type': 'text', 'text': 'the heron is grey'}]},
    }
    if 'id' in call: print(json.dumps({'jsonrpc': '2.0', 'id': call['id'], 'result': results.get(call['method'], {})}), flush=True)
"#;
    bench.project.write("notes.py", server);
    bench.job(&format!(
        r#"args = ['-c', 'mcp_servers.notes={{command="python3",args=["{}"],required=true}}']"#,
        bench.path("notes.py")
    ));
    bench.model.script("job", 1, [Own("lookup", json!({"bird": "heron"})), complete()]);
    let mut run = bench.attend();
    assert_has(&until_request(bench), "mcp__notes__lookup");
    bench.project.ok(&["approve", "job"]);
    assert_eq!(run.exit_code(), 0);
    assert_has(&bench.model.requests("job", 1)[1], "the heron is grey");
}
