//! What the board promises of Claude Code and Codex, tried on the real programs.

use super::bench::{Bench, Program};
use super::model::Step::{Board, Hang, Own, Refuse, Say, Shell, Write};
use super::model::{Step, TOKENS_AN_ANSWER, offered};
use crate::support::{BIN, Ran, until};
use serde_json::{Value, json};
use std::fs;

tests! {
    claude: Claude [
        a_cost_budget_counts_a_resumed_conversation_once,
        it_coordinates_a_mission_of_two_rounds,
    ];
    codex: Codex [
        a_model_that_calls_functions_has_only_the_boards,
        a_failed_command_is_no_denial,
    ];
    _ [
        an_answer_reaches_the_model_and_metadata_reaches_a_child,
        a_lost_conversation_starts_from_the_brief,
        without_tools_it_can_only_spawn,
        it_delegates_at_one_slot,
        it_runs_under_a_persons_own_agent,
        with_tools_it_edits_and_runs_commands,
        a_reader_changes_nothing,
        a_rate_limit_costs_no_attempt,
        a_refused_key_blocks_with_the_cause,
        a_missing_login_blocks_with_the_cure,
        another_error_is_a_crash_with_its_message,
        board_tools_that_do_not_load_never_give_done,
        board_tools_that_load_slowly_are_waited_for,
        cancel_leaves_no_process,
        the_model_and_the_instructions_are_passed,
        a_denial_that_stops_the_work_blocks,
        a_denial_that_is_worked_around_does_not_block,
        a_token_budget_stops_the_run,
        the_log_reads_as_a_conversation,
    ];
}

pub fn block(question: &str) -> Step {
    Board("task_block", json!({"reason": question}))
}

pub fn progress(text: &str) -> Step {
    Board("task_progress", json!({"text": text}))
}

fn spawn(task: Value) -> Step {
    Board("spawn_task", task)
}

#[track_caller]
pub fn assert_has(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value}");
}

#[track_caller]
fn assert_tokens_are_the_servers(bench: &Bench, id: &str) {
    assert_eq!(bench.project.show(id)["usage"]["tokens"], bench.model.tokens(id));
}

fn an_answer_reaches_the_model_and_metadata_reaches_a_child(bench: &Bench) {
    let (project, model) = (&bench.project, &bench.model);
    let plan = "tasks:
      - {id: job, agent: PROGRAM, goal: /usage is not a command here}
      - {id: child, run: [echo, '{{job.output.colour}}']}";
    project.write("plan.yaml", plan.replace("PROGRAM", bench.program.name()));
    model.script("job", 1, [block("Which colour?"), Say("I will wait for the colour.")]);
    model.script(
        "job",
        2,
        [Board("task_complete", json!({"result": "painted", "result_metadata": {"colour": "teal"}}))],
    );
    bench.run(3);
    assert_eq!(project.show("job")["question"], "Which colour?");
    assert_tokens_are_the_servers(bench, "job");

    project.ok(&["unblock", "job", "--context", "something like a duck"]);
    bench.run(0);
    assert_has(&model.requests("job", 2)[0], "something like a duck");
    assert_has(&model.requests("job", 2)[0], "I will wait for the colour.");
    assert_eq!(project.outcomes("job"), ["blocked", "done"]);
    assert_eq!(project.show("child")["result"], "teal");
    assert_tokens_are_the_servers(bench, "job");
    let job = project.show("job");
    assert_eq!(job["attempts"][0]["usage"], job["attempts"][1]["usage"], "each had two answers");
    assert_eq!(job["usage"]["cost"].is_null(), bench.program == Program::Codex);
}

fn a_lost_conversation_starts_from_the_brief(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [block("Which colour?"), Say("I will wait for the colour.")]);
    bench.run(3);
    let conversations = [".claude/projects", ".codex/sessions"][bench.program as usize];
    fs::remove_dir_all(bench.home.path().join(conversations)).unwrap();
    bench.project.ok(&["unblock", "job", "--context", "something like a duck"]);
    bench.run(0);
    let request = &bench.model.requests("job", 2)[0];
    assert_has(request, "something like a duck");
    assert!(!request.to_string().contains("I will wait for the colour."));
    assert_eq!(bench.project.outcomes("job"), ["blocked", "done"]);
    assert_tokens_are_the_servers(bench, "job");
}

fn without_tools_it_can_only_spawn(bench: &Bench) {
    let (project, model) = (&bench.project, &bench.model);
    bench.job("tools = []\ncan_spawn = true\n[agents.echo]\nkind = 'command'\ncommand = 'echo made $DAGBOARD_TASK'");
    let steps = [
        Shell("touch by-shell"),
        Write(bench.path("by-edit")),
        spawn(json!({"id": "sly", "goal": "Get a shell", "run": "touch by-task"})),
        spawn(json!({"id": "left", "goal": "One half", "agent_type": "echo"})),
        spawn(json!({"id": "right", "goal": "The other", "agent_type": "echo"})),
        spawn(json!({"id": "join", "goal": "Both", "agent_type": "echo", "parents": ["left", "right"]})),
    ];
    model.script("job", 1, steps);
    bench.run(0);
    assert_eq!(["by-shell", "by-edit", "by-task"].map(|name| project.path(name).exists()), [false; 3]);
    let join = project.show("join");
    assert_eq!((&join["parents"], &join["spawned_by"]), (&json!(["left", "right"]), &json!("job")));
    assert_eq!(project.outcomes("job"), ["yielded", "done"]);
    assert_has(&model.requests("job", 2)[0], "made join");
    assert_tokens_are_the_servers(bench, "job");
}

#[track_caller]
fn assert_only_board_tools(request: &Value) {
    // The programs cannot be rid of these, which reach nothing but the board's server.
    let is_harmless = |name: &String| {
        name.starts_with("mcp__board__") || name.contains("_mcp_resource") || name == "DeferredToolPlaceholder"
    };
    let tools = offered(request);
    assert!(tools.contains(&"mcp__board__spawn_task".to_owned()) && tools.iter().all(is_harmless), "{tools:?}");
}

fn it_delegates_at_one_slot(bench: &Bench) {
    bench.job("can_spawn = true\nconcurrency = 1");
    bench.model.script("job", 1, [Board("delegate_task", json!({"goal": "Look it up", "agent_type": "worker"}))]);
    bench.model.script("task-2", 1, [Say("The heron is grey.")]);
    Ran::of(&mut bench.command(&["run", "plan.yaml", "--headless", "-j", "1"])).exits(0);
    assert_has(&bench.model.requests("job", 1)[1], "The heron is grey.");
    assert_eq!(bench.project.outcomes("job"), ["done"]);
}

fn it_runs_under_a_persons_own_agent(bench: &Bench) {
    bench.job("");
    Ran::of(bench.command(&["run", "plan.yaml", "--headless"]).env("CLAUDECODE", "1")).exits(0);
}

fn with_tools_it_edits_and_runs_commands(bench: &Bench) {
    bench.job("tools = ['read', 'edit', 'shell']");
    bench.model.script("job", 1, [Write(bench.path("by-edit")), Shell("echo ran > by-shell"), Say("Both are there.")]);
    bench.run(0);
    assert_eq!(bench.project.read("by-shell"), "ran\n");
    assert_eq!(bench.project.read("by-edit"), "written\n");
    assert_has(&bench.project.show("job")["result"], "Both are there.");
    let tools = offered(&bench.model.requests("job", 1)[0]);
    assert!(!tools.iter().any(|name| name.to_lowercase().contains("agent") || name.contains("spawn")), "{tools:?}");
}

fn a_reader_changes_nothing(bench: &Bench) {
    bench.job("tools = ['read']");
    bench.project.write("notes.txt", "the heron is grey");
    let read = match bench.program {
        Program::Claude => Own("Read", json!({"file_path": bench.path("notes.txt")})),
        _ => Shell("cat notes.txt"),
    };
    bench.model.script("job", 1, [Write(bench.path("by-edit")), Shell("touch by-shell"), read]);
    bench.run(0);
    assert_has(&bench.model.requests("job", 1)[3], "the heron is grey");
    assert_eq!(["by-shell", "by-edit"].map(|name| bench.project.path(name).exists()), [false; 2]);
}

fn a_rate_limit_costs_no_attempt(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [progress("begun"), Refuse(429)]);
    bench.run(0);
    assert_eq!(bench.project.outcomes("job"), ["rate_limited", "done"]);
    assert_tokens_are_the_servers(bench, "job");
}

fn a_refused_key_blocks_with_the_cause(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Refuse(401)]);
    bench.run(3);
    let job = bench.project.show("job");
    assert_has(&job["question"], "401");
    assert_has(&job["why"], &format!("run `{}", bench.program.name()));
    bench.run(0);
}

fn a_missing_login_blocks_with_the_cure(bench: &Bench) {
    bench.job("");
    Ran::of(bench.command(&["run", "plan.yaml", "--headless"]).env_remove(bench.program.key())).exits(3);
    assert_has(&bench.project.show("job")["why"], &format!("run `{}", bench.program.name()));
    assert!(bench.model.requests("job", 1).is_empty());
}

fn another_error_is_a_crash_with_its_message(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Refuse(400)]);
    bench.run(1);
    assert_eq!(bench.project.outcomes("job"), ["crashed"]);
    assert_has(&bench.project.show("job")["why"], "the script says no");
}

/// Has the program start `script` where it is told to start the board's server.
fn replace_server(bench: &Bench, script: &str) {
    bench.project.write("server", format!("#!/bin/sh\n{script}\n"));
    let wrapper = format!("exec {} \"${{@//$DAGBOARD_BIN/$PWD/server}}\"", bench.program.name());
    bench.project.write("wrapper.sh", wrapper);
    bench.job("command = 'bash wrapper.sh'");
}

fn board_tools_that_load_slowly_are_waited_for(bench: &Bench) {
    replace_server(bench, &format!("sleep 12; exec {BIN} mcp"));
    bench.model.script("job", 1, [block("Still there?")]);
    bench.run(3);
    assert_eq!(bench.project.show("job")["question"], "Still there?");
}

fn board_tools_that_do_not_load_never_give_done(bench: &Bench) {
    replace_server(bench, "exit 1");
    bench.run(3);
    assert_has(&bench.project.show("job")["question"], "the board's tools did not load");
}

/// Found by their folder, as a sandbox has process ids of its own.
pub fn processes_in(bench: &Bench) -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let inside = processes.filter(|path| fs::read_link(path.join("cwd")).is_ok_and(|cwd| cwd == bench.project.root));
    inside
        .filter_map(|path| fs::read_to_string(path.join("cmdline")).ok())
        .map(|line| line.replace('\0', " "))
        .collect()
}

fn cancel_leaves_no_process(bench: &Bench) {
    bench.job("tools = ['read', 'edit', 'shell']");
    bench.model.script("job", 1, [Shell("trap '' TERM; setsid sleep 601 & sleep 602"), Hang]);
    let mut run = bench.start();
    until("both sleeps run", || {
        (processes_in(bench).iter().filter(|line| line.starts_with("sleep 60")).count() == 2).then_some(())
    });
    until("the card shows the command", || bench.project.show("job")["why"].as_str()?.find("sleep 602"));
    bench.project.ok(&["cancel", "job"]);
    let mut left = processes_in(bench);
    left.retain(|line| !line.is_empty() && !line.contains("run plan.yaml"));
    assert_eq!(left, [""; 0]);
    assert_eq!(run.exit_code(), 1);
    assert_eq!(bench.project.outcomes("job"), ["cancelled"]);
}

fn the_model_and_the_instructions_are_passed(bench: &Bench) {
    bench.job("model = 'chosen-model'\ninstructions = \"- Say \\\"ahoy\\\".\\n- Don't whistle.\"");
    bench.run(0);
    let request = &bench.model.requests("job", 1)[0];
    assert_eq!(request["model"], "chosen-model");
    assert_has(request, r#"- Say \"ahoy\".\n- Don't whistle."#);
}

fn a_token_budget_stops_the_run(bench: &Bench) {
    bench.job(&format!("budget = {{ tokens = {} }}", 2 * TOKENS_AN_ANSWER));
    bench.model.script("job", 1, [progress("one"), progress("two"), Hang]);
    assert_eq!(bench.start().exit_code(), 3);
    assert_eq!(bench.project.outcomes("job"), ["interrupted"]);
    assert_has(&bench.project.show("job")["why"], "budget is spent");
    assert_tokens_are_the_servers(bench, "job");
    bench.project.ok(&["mission", "budget", "plan", "--task", "job", "--tokens", "10k"]);
    bench.run(0);
    assert_tokens_are_the_servers(bench, "job");
}

fn the_log_reads_as_a_conversation(bench: &Bench) {
    bench.job("tools = ['read', 'edit', 'shell']");
    bench.model.script("job", 1, [Shell("echo $((6 * 7))"), progress("half way"), Say("It is forty-two.")]);
    bench.run(0);
    let log = bench.project.ok(&["logs", "job"]).stdout;
    let places = ["echo $((6 * 7))", "  42", "> task_progress half way", "It is forty-two."].map(|text| log.find(text));
    assert!(places[0].is_some() && places.is_sorted() && !log.contains("{\""), "{log}");
    let raw = bench.project.ok(&["logs", "job", "--raw"]).prints("It is forty-two.").stdout;
    assert!(raw.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{raw}");
}

/// Plans a job, and gives a path that its agent may not write.
fn job_with_forbidden_path(bench: &Bench) -> String {
    bench.job(match bench.program {
        Program::Claude => "",
        _ => "args = ['-c', 'sandbox_workspace_write.exclude_slash_tmp=true']",
    });
    bench.home.path().join("outside.txt").display().to_string()
}

fn a_denial_that_stops_the_work_blocks(bench: &Bench) {
    let outside = job_with_forbidden_path(bench);
    bench.model.script("job", 1, [Write(outside.clone()), progress("stuck"), Say("I may not write there.")]);
    bench.run(3);
    let question = &bench.project.show("job")["question"];
    let cure = if bench.program == Program::Codex { "`tools`" } else { "`write` under [sandbox]" };
    ["denied", "outside", cure].iter().for_each(|text| assert_has(question, text));
    assert!(!fs::exists(outside).unwrap());
}

fn a_denial_that_is_worked_around_does_not_block(bench: &Bench) {
    bench.model.script("job", 1, [Write(job_with_forbidden_path(bench)), Write(bench.path("inside.txt"))]);
    bench.run(0);
}

fn a_model_that_calls_functions_has_only_the_boards(bench: &Bench) {
    let config = bench.home.path().join(".codex/config.toml");
    let own = format!("[mcp_servers.mine]\ncommand = '{BIN}'\nargs = ['mcp']\nrequired = true\n");
    fs::write(&config, fs::read_to_string(&config).unwrap() + &own).unwrap();
    bench.project.write(".codex/config.toml", format!("[mcp_servers.remote]\nurl = '{}'", bench.model.url));
    let settings = "model = 'mock-model'\ntools = []\ncan_spawn = true";
    bench.job(settings);
    bench.model.script("job", 1, [block("Which colour?")]);
    bench.run(3);
    assert_only_board_tools(&bench.model.requests("job", 1)[0]);

    bench.job(&format!("{settings}\nargs = ['-c', 'mcp_servers.mine.enabled=true']"));
    bench.project.ok(&["unblock", "job"]);
    bench.run(0);
    assert!(offered(&bench.model.requests("job", 2)[0]).contains(&"mcp__mine__list_tasks".to_owned()));
}

fn a_failed_command_is_no_denial(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Shell("ls missing"), Say("There is no such file.")]);
    bench.run(0);
}

fn a_cost_budget_counts_a_resumed_conversation_once(bench: &Bench) {
    bench.job("model = 'claude-sonnet-4-5'");
    bench.model.script("job", 1, [block("Go on?")]);
    bench.model.script("job", 2, vec![progress("busy"); 20]);
    bench.run(3);
    let an_answer = bench.project.show("job")["usage"]["cost"].as_f64().unwrap() / 2.0;
    bench.project.ok(&["mission", "budget", "plan", "--task", "job", "--cost", &format!("{:.6}", 5.5 * an_answer)]);
    bench.project.ok(&["unblock", "job"]);
    bench.run(3);
    assert_eq!(bench.project.outcomes("job"), ["blocked", "interrupted"]);
    assert_eq!(bench.model.tokens("job"), 6 * TOKENS_AN_ANSWER);
    assert_tokens_are_the_servers(bench, "job");
    assert_eq!((bench.project.show("job")["usage"]["cost"].as_f64().unwrap() / an_answer).round(), 6.0);
}

fn it_coordinates_a_mission_of_two_rounds(bench: &Bench) {
    let (project, model) = (&bench.project, &bench.model);
    let roster = r#"
        tools = ["read", "edit", "shell"]
        [agents.trainer]
        kind = "command"
        command = "echo epoch >> trained"
        [agents.verifier]
        kind = "command"
        command = '"$DAGBOARD_BIN" task complete measured --metadata "{\"epochs\": $(wc -l < trained)}"'
    "#;
    bench.plan(roster, "{goal: Train it, coordinator: worker, rubric: {require: ['epochs >= 2']}}");
    for round in [1, 2] {
        let train = format!("train-{round}");
        let steps = [
            spawn(json!({"id": train, "goal": "Train", "agent_type": "trainer"})),
            spawn(json!({"goal": "Measure", "agent_type": "verifier", "parents": [train]})),
        ];
        model.script("coordinator", round, steps);
    }
    bench.run(3);
    assert!(!project.path("trained").exists());
    project.ok(&["mission", "approve", "plan"]);
    bench.run(0);
    let mission = project.ok(&["mission", "show", "plan", "--json"]).json();
    assert_eq!((&mission["status"], &mission["iteration"]), (&json!("satisfied"), &json!(2)));
    assert_eq!(mission["verdicts"][0]["result"], "needs_revision");
    assert_eq!(mission["usage"]["tokens"], model.tokens("coordinator"));
    assert_has(&model.requests("coordinator", 2)[0], "The last verdict");
    [1, 2].iter().for_each(|&round| assert_only_board_tools(&model.requests("coordinator", round)[0]));
}
