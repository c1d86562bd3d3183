//! Talking to each real program as it works: messages, requests, and taking over.

use super::bench::{Bench, Program};
use super::model::Step;
use super::model::Step::{Ask, Await, Board, Escalate, Hang, Own, Plan, Say, Shell, Write};
use super::programs::{assert_has, block, processes_in};
use crate::running::events;
use crate::support::Screen;
use crate::support::{signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};

tests! {
    claude: Claude [its_own_question_is_answered, its_plan_shows_on_the_card];
    codex: Codex [
        its_own_question_is_answered,
        its_plan_shows_on_the_card,
        ];
    gemini: Gemini [a_preset_needs_no_settings];
    opencode: Opencode [a_preset_needs_no_settings, its_plan_shows_on_the_card];
    _ [
        a_message_is_heard_before_the_task_is_done,
        an_assumption_returns_at_once_and_its_correction_is_heard,
        an_interrupt_ends_the_command_and_is_heard_in_the_same_attempt,
        a_request_outlives_its_host_and_is_granted,
        a_refusal_reaches_the_model_with_its_words,
        always_covers_a_prefix_and_no_second_command,
        an_unattended_request_is_denied_and_can_be_granted_later,
        a_request_that_nobody_answers_expires,
        an_edit_is_shown_as_a_diff,
        a_silent_agent_is_reminded_once,
        its_author_is_asked_why_in_its_own_conversation,
        a_person_takes_over_and_hands_back,
    ];
}

const SHELL: &str = "tools = ['read', 'edit', 'shell']";

pub fn complete() -> Step {
    Board("task_complete", json!({"result": "finished"}))
}

pub fn until_request(bench: &Bench) -> Value {
    until("job asks", || {
        Some(bench.project.run(&["show", "job", "--json"])).filter(|ran| ran.stdout.contains("\"asked_at\""))
    })
    .json()["request"]
        .clone()
}

fn until_asked(bench: &Bench, times: usize) {
    until("the model is asked", || (bench.model.requests("job", 1).len() >= times).then_some(()));
}

fn last_request(bench: &Bench, attempt: u32) -> Value {
    bench.model.requests("job", attempt).pop().unwrap()
}

fn an_assumption_returns_at_once_and_its_correction_is_heard(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    let assume = Board("task_assume", json!({"question": "Which colour?", "answer": "teal", "options": ["grey"]}));
    bench.model.script("job", 1, [assume, Await(project.path("go")), Say("Painted."), complete()]);
    let mut run = bench.attend();
    until_asked(bench, 2);
    assert!(last_request(bench, 1).to_string().contains("Go on with that answer"));
    project.ok(&["unblock", "job", "--context", "grey"]).prints("told job");
    project.write("go", "");
    assert_eq!(run.exit_code(), 0, "{}", run.output());
    assert!(last_request(bench, 1).to_string().contains("The right answer: grey"));
    assert_eq!(project.outcomes("job"), ["done"]);
}

fn a_message_is_heard_before_the_task_is_done(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    bench.model.script("job", 1, [Await(project.path("told")), Say("Nearly there."), complete()]);
    let mut run = bench.attend();
    until_asked(bench, 1);
    project.ok(&["tell", "job", "/usage: paint it teal"]);
    let job = project.show("job");
    assert_eq!(job["messages"][0]["heard"], false);
    let hears_mid_turn = matches!(bench.program, Program::Claude | Program::Codex);
    assert_has(&job["why"], if hears_mid_turn { "waits to be heard" } else { "waits for its turn to end" });
    project.write("told", "");
    assert_eq!(run.exit_code(), 0);
    assert_has(&bench.model.requests("job", 1)[1], "/usage: paint it teal");
    assert_eq!(project.show("job")["messages"][0]["heard"], true);
    assert_eq!(project.outcomes("job"), ["done"]);
    project.ok(&["logs", "job"]).prints("< /usage: paint it teal");
}

fn an_interrupt_ends_the_command_and_is_heard_in_the_same_attempt(bench: &Bench) {
    let project = &bench.project;
    let sleeps = || processes_in(bench).iter().any(|line| line.starts_with("sleep 603"));
    bench.job(SHELL);
    bench.model.script("job", 1, [Shell("sleep 603")]);
    let mut run = bench.attend();
    until("it sleeps", || sleeps().then_some(()));
    bench.model.script("job", 1, [Await(project.path("seen")), complete()]);
    project.ok(&["tell", "job", "Wake up", "--interrupt"]);
    until("it has stopped, and hears", || {
        (!sleeps() && last_request(bench, 1).to_string().contains("Wake up")).then_some(())
    });
    project.write("seen", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["done"]);
}

fn a_request_outlives_its_host_and_is_granted(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    bench.model.script("job", 1, [Escalate("touch granted"), complete()]);
    let host = bench.attend();
    let request = until_request(bench);
    assert_eq!([&request["kind"], &request["command"]], ["permission", "touch granted"]);
    assert_eq!(request["leaves_sandbox"], bench.program == Program::Codex);
    signal(host.pid(), Signal::KILL);
    assert_eq!(project.show("job")["status"], "running");
    assert_eq!(project.ok(&["inbox", "--json"]).json()[0]["kind"], "permission");
    assert!(!project.path("granted").exists());
    project.ok(&["approve", "job"]);
    project.until_status("job", "done");
    assert!(project.path("granted").exists());
    assert_eq!(project.outcomes("job"), ["done"]);
}

fn a_refusal_reaches_the_model_with_its_words(bench: &Bench) {
    bench.job("");
    bench.model.script("job", 1, [Escalate("touch refused")]);
    let mut run = bench.attend();
    until_request(bench);
    bench.project.ok(&["deny", "job", "--context", "Use a pencil"]);
    assert_eq!(run.exit_code(), 0);
    assert!(!bench.project.path("refused").exists());
    assert_has(&last_request(bench, 1), "Use a pencil");
}

fn always_covers_a_prefix_and_no_second_command(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    let commands = ["git init one", "git init two", "git init three && touch sly", "git init four"];
    bench.model.script("job", 1, commands.map(Escalate).into_iter().chain([complete()]));
    let mut run = bench.attend();
    until_request(bench);
    project.ok(&["approve", "job", "--always", "--prefix", "git init"]).prints("`git init`");
    assert_eq!(until_request(bench)["command"], commands[2]);
    let grants = project.ok(&["grants", "--json"]).json();
    assert_eq!([&grants[0]["agent"], &grants[0]["covers"]], ["worker", "git init"]);
    project.ok(&["grants", "--revoke", &grants[0]["id"].to_string()]);
    project.ok(&["deny", "job"]);
    assert_eq!(until_request(bench)["command"], commands[3]);
    project.ok(&["deny", "job"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(
        ["one", "two", "three", "sly", "four"].map(|name| project.path(name).exists()),
        [true, true, false, false, false]
    );
}

fn an_unattended_request_is_denied_and_can_be_granted_later(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    bench.model.script("job", 1, [Escalate("touch late"), Say("I may not.")]);
    bench.model.script("job", 2, [Escalate("touch late"), complete()]);
    bench.run(3).prints("denied permission to run touch late");
    project.ok(&["approve", "job"]);
    bench.run(0);
    assert!(project.path("late").exists());
    assert_has(&last_request(bench, 2), "I may not.");
}

fn a_request_that_nobody_answers_expires(bench: &Bench) {
    bench.job("permission_timeout = '1s'");
    bench.model.script("job", 1, [Escalate("touch never"), complete()]);
    assert_eq!(bench.attend().exit_code(), 0);
    assert!(!bench.project.path("never").exists());
    bench.project.ok(&["events"]).prints("it stopped waiting");
}

fn an_edit_is_shown_as_a_diff(bench: &Bench) {
    bench.job("tools = ['read', 'shell']");
    bench.model.script("job", 1, [Write(bench.path("notes.txt")), complete()]);
    let mut run = bench.attend();
    let request = until_request(bench);
    assert_eq!(request["path"], "notes.txt");
    assert_has(&request["change"], "+written");
    bench.project.ok(&["approve", "job"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(bench.project.read("notes.txt"), "written\n");
    bench.project.ok(&["logs", "job"]).prints("+written");
}

fn a_silent_agent_is_reminded_once(bench: &Bench) {
    let plan = "tasks: [{id: job, agent: worker, goal: Do it}, {id: mute, agent: worker, goal: Do it, parents: [job]}]";
    bench.plan("", plan);
    bench.model.script("job", 1, [Say("I am not sure."), block("Which colour?")]);
    bench.model.script("job", 2, [complete()]);
    bench.model.script("mute", 1, [Say("It is painted."), Say("As I said.")]);
    bench.run(3);
    assert_has(&bench.model.requests("job", 1)[1], "ended without a report");
    bench.project.ok(&["unblock", "job", "--context", "teal"]);
    bench.run(3);
    assert_eq!(bench.model.requests("mute", 1).len(), 2);
    assert_has(&bench.project.show("mute")["question"], "It said: It is painted.");
}

fn its_author_is_asked_why_in_its_own_conversation(bench: &Bench) {
    let project = &bench.project;
    crate::worktrees::sh(project, "git init -q; git -c user.name=A -c user.email=a@b commit -q --allow-empty -m Start");
    bench.plan(
        "tools = ['read', 'edit', 'shell']",
        "tasks: [{id: job, agent: worker, goal: Paint the heron, review: true}]",
    );
    bench.model.script("job", 1, [Shell("echo grey > heron"), complete()]);
    bench.model.script("task-1", 1, [Say("It hides among reeds.")]);
    let mut screen = Screen::of(&bench.command(&["run", "plan.yaml"]), (100, 30));
    screen.until_shows("1 needs you");
    screen.press("!\r");
    screen.until_shows("+grey");
    screen.press("GWWhy grey?\r");
    screen.until_shows("It hides among reeds.");
    let request = &bench.model.requests("task-1", 1)[0];
    ["Paint the heron", "heron:1: Why grey?"].into_iter().for_each(|text| assert_has(request, text));
    assert_eq!((project.outcomes("job").len(), &project.show("job")["status"]), (1, &json!("blocked")));
}

fn a_person_takes_over_and_hands_back(bench: &Bench) {
    let project = &bench.project;
    bench.job("");
    bench.model.script("job", 1, [Say("The heron is grey."), Hang]);
    bench.model.script("job", 2, [complete()]);
    // Before the agent starts, as a running one writes its settings back as it read them.
    bench.skip_first_run_questions();
    let mut run = bench.attend();
    until_asked(bench, 2);
    let screen = Screen::of(&bench.command(&["takeover", "job", "--then", "leave"]), (120, 40));
    screen.until_shows("The heron is grey.");
    assert_eq!(project.show("job")["status"], "blocked");
    assert_has(&events(project, &[]).into(), project.show("job")["session"].as_str().unwrap());
    drop(screen);
    until("the interface has gone", || {
        (processes_in(bench).iter().all(|line| line.is_empty() || line.contains("run plan.yaml"))).then_some(())
    });
    project.ok(&["unblock", "job"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.outcomes("job"), ["interrupted", "done"]);
    assert_has(&last_request(bench, 2), "The heron is grey.");
}

fn its_own_question_is_answered(bench: &Bench) {
    bench.job("model = 'mock-model'");
    bench.model.script("job", 1, [Ask("Which colour?"), complete()]);
    let mut run = bench.attend();
    let request = until_request(bench);
    assert_eq!([&request["text"], &request["options"]], [&json!("Which colour?"), &json!(["teal", "grey"])]);
    bench.project.run(&["approve", "job"]).exits(1).complains("unblock");
    bench.project.ok(&["unblock", "job", "--context", "like a duck"]);
    assert_eq!(run.exit_code(), 0);
    assert_has(&bench.model.requests("job", 1)[1], "like a duck");
    assert_eq!(bench.project.outcomes("job"), ["done"]);
}

fn its_plan_shows_on_the_card(bench: &Bench) {
    const STEPS: &[&str] = &["Read the code", "Write the handler", "Test it"];
    let create = |subject: &&str| Own("TaskCreate", json!({"subject": subject, "description": subject}));
    let update = |id: &str, status: &str| Own("TaskUpdate", json!({"taskId": id, "status": status}));
    let planning = match bench.program {
        Program::Claude => {
            STEPS.iter().map(create).chain([update("1", "completed"), update("2", "in_progress")]).collect()
        }
        _ => vec![Plan(STEPS)],
    };
    bench.job("");
    bench.model.script("job", 1, planning.into_iter().chain([Hang]));
    let _run = bench.attend();
    until("the card shows the step", || bench.project.run(&["show", "job"]).stdout.find("2/3 Write the handler"));
    bench.project.ok(&["cancel", "job"]);
}

fn a_preset_needs_no_settings(bench: &Bench) {
    let project = &bench.project;
    project.write("plan.yaml", format!("tasks: [{{id: job, agent: {}, goal: Do it}}]", bench.program.name()));
    bench.model.script("job", 1, [Write(bench.path("by-edit")), Shell("touch by-shell"), complete()]);
    let mut run = bench.attend();
    assert_eq!(until_request(bench)["command"], "touch by-shell");
    project.ok(&["approve", "job"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(["by-edit", "by-shell"].map(|name| project.path(name).exists()), [true; 2]);
    let job = project.show("job");
    assert_eq!(job["result"], "finished");
    assert!(
        job["usage"]["tokens"].as_u64().is_some_and(|tokens| tokens > 0 && tokens <= bench.model.tokens("job")),
        "{job}"
    );
}
