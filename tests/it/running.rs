//! Running plans: dispatch, questions, retries and cancelling.

use crate::support::{Project, Ran, is_alive, sample, signal, until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A worker that writes its process id to `ID.pid`, counts its run in `ID.runs`, and waits for `ID.go`.
pub const HELD: &str = r#"echo run >> $DAGBOARD_TASK.runs; echo $$ > $DAGBOARD_TASK.pid
until [ -e $DAGBOARD_TASK.go ]; do [ -e "$DAGBOARD_DIR" ] || exit 1; sleep 0.05; done"#;

/// A project whose `plan.yaml` has these tasks.
pub fn planned(tasks: Value) -> Project {
    Project::with_plan(&json!({"tasks": tasks}).to_string())
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] });
    found.filter(|path| path.is_file()).collect()
}

pub fn events(project: &Project, args: &[&str]) -> Vec<Value> {
    let printed = project.ok(&[&["events", "--json"], args].concat()).stdout;
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The most attempts that were ever live at once.
pub fn most_at_once(project: &Project) -> i32 {
    let change =
        |event: &Value| i32::from(event["type"] == "task_started") - i32::from(event["type"] == "attempt_ended");
    events(project, &[])
        .iter()
        .fold((0, 0), |(now, most), event| (now + change(event), most.max(now + change(event))))
        .1
}

#[track_caller]
pub fn assert_why(task: &Value, part: &str) {
    assert!(task["why"].as_str().is_some_and(|why| why.contains(part)), "no {part:?} in the why of {task:#}");
}

fn millis(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

#[test]
fn the_headless_demo_finishes_by_itself() {
    Project::new().ok(&["demo", "--headless"]).prints("What should the release notes say?").prints("7 done");
}

#[test]
fn a_block_outlasts_a_restart_and_other_work() {
    let project = planned(json!([{"id": "asker", "run": "dagboard task block 'Which one?'"}]));
    project.run(&["run", "plan.yaml"]).exits(3);
    let _host = project.serve(&[]);
    project.ok(&["add", "--id", "other", "--", "true"]);
    project.ok(&["wait", "other"]);
    assert_eq!(project.show("asker")["status"], "blocked");
    assert_eq!(project.outcomes("asker"), ["blocked"]);
}

#[test]
fn each_brief_has_every_earlier_question_with_its_whole_answer() {
    let script = r#"n=$DAGBOARD_ATTEMPT; cat > brief$n; [ $n = 4 ] || dagboard task block "question $n?""#;
    let project = planned(json!([{"id": "asker", "run": script}]));
    let answer = |n: usize| format!("answer {n}\n{}\nend {n}", "long ".repeat(5000));
    for n in 1..=3 {
        project.run(&["run", "plan.yaml"]).exits(3).prints(&format!("question {n}?"));
        project.ok(&["unblock", "asker", "--context", &answer(n)]);
    }
    project.ok(&["run", "plan.yaml"]);
    assert_eq!(project.outcomes("asker"), ["blocked", "blocked", "blocked", "done"]);
    for (attempt, earlier) in (2..=4).flat_map(|attempt| (1..attempt).map(move |earlier| (attempt, earlier))) {
        let brief = project.read(&format!("brief{attempt}"));
        assert!(brief.contains(&format!("question {earlier}?")) && brief.contains(&answer(earlier)));
    }
}

#[test]
fn cancel_ends_a_worker_that_ignores_term_and_its_detached_grandchild() {
    let script = "trap '' TERM; (setsid sh -c 'echo $$ > far.pid; exec sleep 999' &); echo $$ > near.pid; sleep 999";
    let project = planned(json!([
        {"id": "stubborn", "run": script, "grace": "200ms"},
        {"id": "child", "run": "touch ran", "parents": ["stubborn"]},
    ]));
    let mut run = project.spawn(&["run", "plan.yaml"]);
    let pids = ["near.pid", "far.pid"].map(|name| project.until_pid(name));
    project.ok(&["cancel", "stubborn"]).prints("left waiting: child");
    assert_eq!(pids.map(is_alive), [false; 2]);
    assert_eq!(run.exit_code(), 1);
    assert_eq!(project.outcomes("stubborn"), ["cancelled"]);
    assert_eq!(project.show("child")["status"], "todo");
    assert!(!project.path("ran").exists());
}

#[test]
fn no_process_remains_after_a_block() {
    let script = "sleep 999 & echo $! > pid; dagboard task block 'What now?'";
    let project = planned(json!([{"id": "a", "run": script, "linger": "50ms"}]));
    project.run(&["run", "plan.yaml"]).exits(3);
    assert!(!is_alive(project.until_pid("pid")));
}

#[test]
fn a_straggler_may_finish_within_linger_and_gets_term_after_it() {
    let polite =
        "(trap 'touch termed; exit' TERM; touch armed; sleep 999 & wait) & until [ -e armed ]; do sleep 0.01; done";
    let project = planned(json!([
        {"id": "brief", "run": "(sleep 0.2; echo late) &", "linger": "1m"},
        {"id": "endless", "run": polite, "linger": "50ms", "grace": "1m"},
    ]));
    project.ok(&["run", "plan.yaml"]);
    assert_eq!(project.show("brief")["result"], "late");
    assert!(project.path("termed").exists());
}

#[test]
fn a_killed_worker_is_noticed_with_no_other_input() {
    let project = planned(json!([{"id": "a", "run": "echo $$ > pid; exec sleep 999", "max_attempts": 1}]));
    let mut run = project.spawn(&["run", "plan.yaml"]);
    signal(project.until_pid("pid"), Signal::KILL);
    assert_eq!(run.exit_code(), 1);
    assert_why(&project.show("a"), "SIGKILL");
}

#[test]
fn retrying_a_mended_parent_runs_its_descendants_and_keeps_the_old_log() {
    let project = planned(json!([
        {"id": "a", "run": "echo try $DAGBOARD_ATTEMPT; test -e mended", "max_attempts": 1},
        {"id": "b", "run": "true", "parents": ["a"]},
        {"id": "c", "run": "true", "parents": ["b"]},
    ]));
    let _host = project.serve(&[]);
    project.ok(&["submit", "plan.yaml"]);
    project.run(&["wait", "a"]).exits(1);
    project.run(&["wait", "c"]).exits(1).prints("waits for a, which failed: retry or cancel a");
    project.write("mended", "");
    project.ok(&["retry", "a"]);
    project.ok(&["wait", "c"]);
    assert_eq!(project.ok(&["logs", "a", "--attempt", "1"]).stdout, "try 1\n");
    assert_eq!(project.ok(&["logs", "a"]).stdout, "try 2\n");
    project.run(&["logs", "a", "--attempt", "3"]).exits(1).complains("2 attempts");
    project.run(&["logs", "a", "--attempt", "0"]).exits(2);
}

#[test]
fn a_misspelt_agent_is_refused_with_the_roster() {
    let project = planned(json!([{"id": "a", "run": "true"}, {"id": "b", "agent": "cluade", "goal": "x"}]));
    project.run(&["run", "plan.yaml"]).exits(2).complains("claude").complains("codex");
    project.run(&["add", "--agent", "cluade", "--goal", "x"]).exits(2).complains("claude").complains("codex");
    assert!(!project.path(".dagboard").exists());
}

#[test]
fn the_last_of_a_chain_names_its_blocked_head_and_the_way_out() {
    let project = planned(json!([
        {"id": "head", "ask": "Go?"},
        {"id": "middle", "run": "true", "parents": ["head"]},
        {"id": "last", "run": "true", "parents": ["middle"]},
    ]));
    project.run(&["run", "plan.yaml"]).exits(3);
    let last = project.show("last");
    assert_why(&last, "unblock or cancel head");
    project.ok(&["list"]).prints(last["why"].as_str().unwrap());
}

#[test]
fn tasks_beyond_the_slots_wait_for_one() {
    let project = planned((0..50).map(|n| json!({"id": format!("t{n}"), "run": HELD})).collect());
    let _run = project.spawn(&["run", "plan.yaml", "-j", "2"]);
    project.until_pid("t1.pid");
    let (running, waiting): (Vec<_>, Vec<_>) = project.list().into_iter().partition(|task| task["status"] == "running");
    assert_eq!(running.len(), 2);
    waiting.iter().for_each(|task| assert_why(task, "for a slot"));
}

#[test]
fn tasks_start_by_priority_then_longest_path_then_creation() {
    let project = Project::with_plan(
        "defaults: {run: echo $DAGBOARD_TASK >> order}\ntasks: [{id: first}, {id: second}, {id: long}, \
         {id: tail, parents: [long]}, {id: slow, estimate: 1h}, {id: urgent, priority: 1}]",
    );
    project.ok(&["run", "plan.yaml", "-j", "1"]);
    assert_eq!(project.read("order"), "urgent\nslow\nlong\nfirst\nsecond\ntail\n");
}

#[test]
fn shell_syntax_in_goals_answers_and_results_arrives_whole_and_runs_nothing() {
    let nasty = "it's \"$(touch pwned)\" `touch pwned`; \\n $HOME\n%s && touch pwned";
    let script = r#"cat > brief; [ -n "$DAGBOARD_ANSWER" ] || exec dagboard task block Well?
        printf %s "$DAGBOARD_ANSWER" > answer; dagboard task complete "$DAGBOARD_ANSWER""#;
    let project = planned(json!([
        {"id": "a", "goal": nasty, "run": script},
        {"id": "b", "run": ["sh", "-c", r#"printf %s "$1" > argv; printf %s "$V" > env"#, "-", "{{a.result}}"],
         "env": {"V": "{{a.result}}"}},
    ]));
    project.run(&["run", "plan.yaml"]).exits(3);
    assert!(project.read("brief").contains(nasty));
    project.ok(&["unblock", "a", "--context", nasty]);
    project.ok(&["run", "plan.yaml"]);
    assert_eq!(["answer", "argv", "env"].map(|name| project.read(name)), [nasty; 3]);
    assert!(!project.path("pwned").exists());
}

#[test]
fn of_two_answers_one_wins_and_the_other_is_told() {
    let project = planned(json!([{"id": "q", "ask": "Which?"}]));
    project.ok(&["submit", "plan.yaml"]);
    let answers = ["left", "right"];
    let mut people = answers.map(|text| project.spawn(&["unblock", "q", "--context", text]));
    let codes = people.each_mut().map(|person| person.exit_code());
    let winner = usize::from(codes[0] != 0);
    assert_eq!((codes[winner], codes[1 - winner]), (0, 1));
    assert!(people[1 - winner].output().contains("q is done"), "{}", people[1 - winner].output());
    assert_eq!(project.show("q")["result"], answers[winner]);
}

#[test]
fn an_inherited_secret_is_never_stored() {
    let project = planned(json!([{"id": "a", "run": r#"test -n "$SECRET""#}]));
    let run = |args: &[&str]| Ran::of(project.command(args).env("SECRET", "hunter2-hunter2")).exits(0);
    run(&["run", "plan.yaml"]);
    let _host = project.serve(&[]);
    run(&["run", "plan.yaml", "--fresh"]);
    for file in files_under(&project.path(".dagboard")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("hunter2"), "{file:?}");
    }
}

#[test]
#[ignore = "needs the sample data"]
fn sample_workflow_keeps_its_order_and_its_slots() {
    let plan = sample("workflows/rnaseq.json");
    let project = Project::new();
    project.ok(&["run", plan.to_str().unwrap(), "-j", "16"]).prints("197 done");
    let tasks = project.list();
    let attempts: BTreeMap<_, _> = tasks.iter().map(|task| (task["id"].as_str(), &task["attempts"][0])).collect();
    for task in &tasks {
        for parent in task["parents"].as_array().unwrap() {
            assert!(millis(&attempts[&parent.as_str()]["ended_at"]) <= millis(&task["attempts"][0]["started_at"]));
        }
    }
    assert!(most_at_once(&project) <= 16);
}

#[test]
fn a_timeout_ends_the_worker_and_is_never_done() {
    let script = "trap 'exit 0' TERM; sleep 999 & wait";
    let project = planned(json!([{"id": "a", "run": script, "timeout": "200ms", "max_attempts": 2, "backoff": "1ms"}]));
    project.run(&["run", "plan.yaml"]).exits(1).prints("timed out after 200ms");
    assert_eq!(project.outcomes("a"), ["timed_out", "timed_out"]);
}

#[test]
fn the_backoff_doubles_and_the_next_brief_has_the_error() {
    let project = planned(json!([{"id": "a", "run": "cat > brief; echo no luck >&2; exit 7", "backoff": "150ms"}]));
    project.run(&["run", "plan.yaml"]).exits(1).prints("dagboard retry a");
    assert_eq!(project.outcomes("a"), ["crashed"; 3]);
    let attempts = &project.show("a")["attempts"];
    let gap = |n: usize| millis(&attempts[n]["started_at"]) - millis(&attempts[n - 1]["ended_at"]);
    assert!(gap(1) >= 150 && gap(2) >= 300, "{attempts:#}");
    assert!(project.read("brief").contains("exit code 7: no luck"));
}

#[test]
fn what_cannot_be_launched_blocks_at_once_with_the_cause() {
    let project = planned(json!([
        {"id": "missing", "run": ["no-such-program"]},
        {"id": "plain", "run": ["./plain"]},
        {"id": "foreign", "run": ["./foreign"]},
        {"id": "nowhere", "run": "true", "cwd": "absent"},
    ]));
    project.write("plain", "true");
    project.write("foreign", "#!/no/such/shell\n");
    project.run(&["run", "plan.yaml"]).exits(3);
    for (id, cause) in [("missing", "not found"), ("plain", "not executable"), ("foreign", "#!"), ("nowhere", "absent")]
    {
        assert_why(&project.show(id), cause);
        assert_eq!(project.outcomes(id), ["blocked"]);
    }
    project.write("absent/file", "");
    project.run(&["run", "plan.yaml"]).exits(3);
    assert_eq!(project.show("nowhere")["status"], "done");
}

#[test]
fn a_worker_gets_its_brief_and_variables() {
    let project = planned(json!([
        {"id": "parent", "run": "echo from above"},
        {"id": "a", "parents": ["parent"], "goal": "The goal", "context": "The context", "input": {"n": 41},
         "reads": ["notes/*.md"], "verify": ["test -s brief"], "cwd": "sub", "env": {"EXTRA": "yes"},
         "run": "cat > brief; env > env; \"$DAGBOARD_BIN\" task show --json > own"},
    ]));
    project.write("sub/file", "");
    Ran::of(project.command(&["run", "plan.yaml"]).env("DAGBOARD_ANSWER", "from an outer board")).exits(0);
    let (brief, env) = (project.read("sub/brief"), project.read("sub/env"));
    for part in ["The goal", "The context", "\"n\": 41", "notes/*.md", "test -s brief", "from above", "data"] {
        assert!(brief.contains(part), "no {part:?} in {brief}");
    }
    let dir = format!("DAGBOARD_DIR={}", project.path(".dagboard").display());
    for line in [&dir, "DAGBOARD_TASK=a", "DAGBOARD_ATTEMPT=1", "DAGBOARD_WAKE=0", "EXTRA=yes"] {
        assert!(env.lines().any(|found| found == line), "no {line:?} in {env}");
    }
    assert!(!env.contains("DAGBOARD_ANSWER"));
    assert!(project.read("sub/own").contains("from above"));
}

#[test]
fn the_first_report_stands_whatever_follows() {
    let project = planned(json!([
        {"id": "a", "run": "dagboard task complete first; dagboard task block second; exit 9"},
        {"id": "b", "run": "dagboard task block first; dagboard task complete second"},
    ]));
    project.run(&["run", "plan.yaml"]).exits(3);
    assert_eq!((project.outcomes("a"), &project.show("a")["result"]), (vec!["done".to_owned()], &json!("first")));
    assert_eq!(project.show("b")["question"], "first");
}

#[test]
fn a_report_waits_for_the_processes_and_loses_to_a_cancel() {
    let project = planned(json!([{"id": "a", "run": format!("dagboard task complete early; {HELD}")}]));
    let _run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    assert_eq!(project.show("a")["status"], "running");
    project.ok(&["cancel", "a"]);
    assert_eq!(project.outcomes("a"), ["cancelled"]);
}

#[test]
fn a_report_from_an_older_attempt_is_refused() {
    let script = format!("[ $DAGBOARD_ATTEMPT = 1 ] && exit 1; {HELD}; echo honest");
    let project = planned(json!([{"id": "a", "run": script, "backoff": "1ms"}]));
    let mut run = project.spawn(&["run", "plan.yaml"]);
    project.until_pid("a.pid");
    let mut stale = project.command(&["task", "complete", "stale"]);
    stale.env("DAGBOARD_DIR", project.path(".dagboard")).env("DAGBOARD_TASK", "a").env("DAGBOARD_ATTEMPT", "1");
    Ran::of(&mut stale).exits(1).complains("attempt 1 of a is over");
    project.write("a.go", "");
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.show("a")["result"], "honest");
}

#[test]
fn following_a_log_goes_through_the_attempts_and_ends_with_the_task() {
    let script = format!("echo try $DAGBOARD_ATTEMPT; {HELD}; printf '\\033]0;title\\007'; [ $DAGBOARD_ATTEMPT = 2 ]");
    let project = planned(json!([{"id": "a", "run": script, "backoff": "1ms"}]));
    project.ok(&["submit", "plan.yaml"]);
    let mut follower = project.spawn(&["logs", "a", "-f"]);
    let _host = project.serve(&[]);
    follower.until_prints("try 1");
    project.write("a.go", "");
    assert_eq!(follower.exit_code(), 0);
    let output = follower.output();
    assert!(output.matches("try ").count() == 2 && !output.contains(['\x1b', '\x07']), "{output:?}");
}

#[test]
fn a_log_has_colours_in_a_pipe_only_if_they_are_asked_for() {
    let project = planned(json!([{"id": "a", "run": r"printf '\033[32mall\033[0m passed\n'"}]));
    project.ok(&["run", "plan.yaml"]);
    let plain = "all passed\n";
    let coloured = "\x1b[32mall\x1b[0m passed\n";
    for (flags, variables, expected) in [
        ("", "", plain),
        ("--follow", "", plain),
        ("--color always", "NO_COLOR", coloured),
        ("", "CLICOLOR_FORCE", coloured),
        ("", "CLICOLOR_FORCE NO_COLOR", plain),
        ("--color never", "CLICOLOR_FORCE", plain),
    ] {
        let mut logs = project.command(&["logs", "a"]);
        logs.args(flags.split_whitespace()).envs(variables.split_whitespace().map(|name| (name, "1")));
        assert_eq!(Ran::of(&mut logs).exits(0).stdout, expected, "{flags} {variables}");
    }
}

#[test]
fn every_refusal_of_a_cycle_names_its_whole_path() {
    let script = "dagboard add --id extra --parent last -- true 2> spawn; dagboard wait last 2> wait; true";
    let project = planned(json!([
        {"id": "lead", "run": script, "can_spawn": true},
        {"id": "middle", "ask": "Well?", "parents": ["lead"]},
        {"id": "last", "run": "true", "parents": ["middle"]},
    ]));
    project.ok(&["submit", "plan.yaml"]);
    project.run(&["edit", "lead", "--set", "parents=last"]).exits(2).complains("lead -> last -> middle -> lead");
    project.run(&["run", "plan.yaml"]).exits(3);
    for (verb, path) in
        [("spawn", "lead -> extra -> last -> middle -> lead"), ("wait", "lead -> last -> middle -> lead")]
    {
        assert!(project.read(verb).contains(path), "{}", project.read(verb));
    }
}

#[test]
fn events_rise_by_one_and_can_be_resumed_or_followed() {
    let project = planned(json!([{"id": "a", "run": "dagboard task progress halfway"}, {"id": "q", "ask": "Well?"}]));
    let follower = project.spawn(&["events", "--json", "-f"]);
    project.run(&["run", "plan.yaml"]).exits(3);
    project.ok(&["unblock", "q", "--context", "yes"]);
    let all = events(&project, &[]);
    for (event, seq) in all.iter().zip(1..) {
        assert!(event["seq"] == seq && ["at", "type", "actor"].iter().all(|key| event[key].is_string()), "{event}");
    }
    assert!(all.iter().any(|event| event["text"] == "halfway" && event["actor"] == "plan/a"));
    assert_eq!(events(&project, &["--since", "3"]), all[3..]);
    assert!(events(&project, &["--since", "9999"]).is_empty());
    let printed = project.ok(&["events", "--json"]).stdout;
    until("the follower has every event, once", || (follower.output() == printed).then_some(()));
}

#[test]
fn the_summary_gives_each_question_and_failure_with_the_next_command() {
    let project = planned(json!([
        {"id": "fine", "run": "true"},
        {"id": "broken", "run": "echo it broke >&2; false", "max_attempts": 1},
        {"id": "asker", "run": "dagboard task block 'Tea or coffee?' --option tea"},
    ]));
    let ran = project.run(&["run", "plan.yaml"]).exits(3);
    ran.prints("it broke").prints("$ dagboard retry broken").prints("- tea").prints("$ dagboard unblock asker");
    project.ok(&["resolve", "asker", "--result", "tea"]);
    project.run(&["run", "plan.yaml"]).exits(1);
    project.ok(&["resolve", "broken", "--result", "by hand"]);
    project.ok(&["run", "plan.yaml"]).prints("--fresh");
}

#[test]
fn progress_has_one_start_and_one_end_for_each_task_whoever_hosts() {
    let project = planned(json!([{"id": "a", "run": "true"}, {"id": "b", "run": "true", "parents": ["a"]}]));
    let alone = project.ok(&["run", "plan.yaml"]).stdout;
    let _host = project.serve(&[]);
    for printed in [alone, project.ok(&["run", "plan.yaml", "--fresh"]).stdout] {
        let counts = ["a: started", "a: done", "b: started", "b: done"].map(|line| printed.matches(line).count());
        assert_eq!(counts, [1; 4], "{printed}");
    }
}

#[test]
fn a_waiting_run_stays_for_the_answer() {
    let project = planned(json!([{"id": "q", "ask": "Name?"}, {"id": "a", "run": ["echo", "hi {{q.result}}"]}]));
    let mut run = project.spawn(&["run", "plan.yaml", "--wait"]);
    run.until_prints("dagboard unblock q");
    project.ok(&["unblock", "q", "--context", "Ada"]);
    assert_eq!(run.exit_code(), 0);
    assert_eq!(project.show("a")["result"], "hi Ada");
}
