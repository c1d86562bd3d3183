//! `dagboard mcp` over its standard streams, as a person's agent and as an attempt.

use crate::support::{Background, Project, until};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const OWN: [&str; 6] = ["task_show", "task_block", "task_assume", "task_complete", "task_progress", "task_fail"];
const PLANNING: [&str; 10] = [
    "spawn_task",
    "spawn_plan",
    "delegate_task",
    "spawn_worker",
    "unblock_task",
    "retry_task",
    "message_task",
    "cancel_task",
    "list_tasks",
    "list_agents",
];
const SHELL_FIELDS: [&str; 6] = ["run", "verify", "env", "cwd", "launcher", "can_spawn"];

/// A held agent keeps its attempt alive until the test lets it go, so the test can speak for it.
const HOLD: &str = r#"until [ -e "$DAGBOARD_TASK.go" ]; do sleep 0.02; done; echo "released $DAGBOARD_TASK""#;
const ROSTER: &str = r#"
[agents]
leaf = { kind = "command", command = ["sh", "hold.sh"] }
boss = { kind = "command", command = ["sh", "hold.sh"], can_spawn = true, concurrency = 1 }
confined = { kind = "claude", command = ["sh", "hold.sh"], tools = [], can_spawn = true }
quick = { kind = "command", command = "echo 42", description = "Knows the answer" }
broken = { kind = "command", command = "exit 1" }
asker = { kind = "command", command = '[ -n "$DAGBOARD_ANSWER" ] && echo "$DAGBOARD_ANSWER" || dagboard task block Which?' }
"#;

struct Session {
    server: Child,
    answers: mpsc::Receiver<Value>,
    sent: u64,
}

impl Session {
    fn start(mut command: Command) -> Session {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, answers)) = (BufReader::new(server.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Session { server, answers, sent: 0 }
    }

    fn initialized(mut self) -> Session {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(self.ask("initialize", hello)["result"]["serverInfo"]["name"], "dagboard");
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    fn of_person(project: &Project) -> Session {
        Session::start(project.command(&["mcp"])).initialized()
    }

    fn of_attempt(project: &Project, id: &str) -> Session {
        let number = project.until_status(id, "running")["attempts"].as_array().unwrap().len();
        let mut command = project.command(&["mcp"]);
        command.env("DAGBOARD_DIR", project.path(".dagboard"));
        command.env("DAGBOARD_TASK", id).env("DAGBOARD_ATTEMPT", number.to_string());
        Session::start(command).initialized()
    }

    fn write(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn send(&mut self, method: &str, params: Value) {
        self.sent += 1;
        // Clients use both kinds of id.
        let id = if self.sent.is_multiple_of(2) { json!(self.sent) } else { json!(format!("call-{}", self.sent)) };
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    #[track_caller]
    fn receive(&mut self) -> Value {
        self.answers.recv_timeout(Duration::from_secs(90)).unwrap()
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.receive()
    }

    fn tools(&mut self) -> Vec<Value> {
        self.ask("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    fn begin(&mut self, tool: &str, arguments: Value) {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    #[track_caller]
    fn outcome(&mut self) -> Result<Value, String> {
        let answer = self.receive();
        let text = answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"));
        if answer["result"]["isError"] == true {
            Err(text.to_owned())
        } else {
            Ok(serde_json::from_str(text).unwrap_or(text.into()))
        }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(tool, arguments);
        self.outcome().unwrap()
    }

    #[track_caller]
    fn is_refused(&mut self, tool: &str, arguments: Value, advice: &str) {
        self.begin(tool, arguments.clone());
        let outcome = self.outcome();
        assert!(outcome.as_ref().is_err_and(|error| error.contains(advice)), "{tool} {arguments}: {outcome:?}");
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn project() -> Project {
    let project = Project::new();
    project.write("dagboard.toml", ROSTER);
    project.write("hold.sh", HOLD);
    project
}

fn hosted(tasks: &str, jobs: &str) -> (Project, Background) {
    let project = project();
    project.write("plan.yaml", format!("defaults: {{goal: Do it}}\ntasks: {tasks}"));
    project.ok(&["submit", "plan.yaml"]);
    let host = project.serve(&["-j", jobs]);
    (project, host)
}

fn release(project: &Project, id: &str) {
    project.write(&format!("{id}.go"), "");
}

/// Leaves a `delegate_task` call waiting, and returns the id of the task that it added.
fn begin_delegating(project: &Project, session: &mut Session) -> String {
    let known = project.list().len();
    session.begin("delegate_task", json!({"goal": "Help", "agent_type": "boss"}));
    until("the delegate is added", || Some(project.list().get(known)?["id"].as_str()?.to_owned()))
}

fn id_of(spawned: &Value) -> &str {
    spawned["task_id"].as_str().unwrap()
}

#[test]
fn each_caller_is_offered_only_what_it_may_use() {
    let (project, _host) = hosted("[{id: a, agent: leaf}, {id: b, agent: boss}, {id: c, agent: confined}]", "4");
    let everything = [&OWN[..], &PLANNING].concat();
    let cases = [
        (Session::of_attempt(&project, "a"), &OWN[..], false),
        (Session::of_attempt(&project, "b"), &everything, true),
        (Session::of_attempt(&project, "c"), &everything, false),
        (Session::of_person(&project), &PLANNING, true),
    ];
    for (mut session, names, may_run_commands) in cases {
        let tools = session.tools();
        assert_eq!(
            tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>(),
            [names, &["task_diff"]].concat()
        );
        let spawn = tools.iter().find(|tool| tool["name"] == "spawn_task").cloned().unwrap_or_default();
        assert!(!spawn.to_string().contains("where it was written"));
        let takes = |field| spawn["inputSchema"]["properties"].get(field).is_some();
        assert_eq!(SHELL_FIELDS.map(takes), [may_run_commands; 6]);
    }
}

#[test]
fn schemas_are_flat_and_describe_every_argument() {
    let (project, _host) = hosted("[{id: b, agent: boss}]", "1");
    for tool in Session::of_attempt(&project, "b").tools() {
        let (schema, text) = (&tool["inputSchema"], tool.to_string());
        assert!(!text.contains("$ref") && !text.contains("\"null\""), "{text}");
        let properties = schema["properties"].as_object().unwrap();
        assert!(properties.values().all(|property| property["description"].is_string()), "{text}");
        let required = schema["required"].as_array().unwrap();
        assert!(required.iter().all(|name| properties.contains_key(name.as_str().unwrap())), "{text}");
    }
}

#[test]
fn a_client_may_begin_with_discovery() {
    let project = project();
    let meta = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    }});
    let mut session = Session::start(project.command(&["mcp"]));
    let found = session.ask("server/discover", meta.clone());
    assert!(found["result"]["capabilities"]["tools"].is_object(), "{found}");
    assert_eq!(session.ask("tools/list", meta.clone())["result"]["tools"][0]["name"], "spawn_task");

    // One that does not like the answer falls back to the older handshake.
    for params in [meta, json!({})] {
        let mut session = Session::start(project.command(&["mcp"]));
        session.ask("server/discover", params);
        assert_eq!(session.initialized().tools().len(), PLANNING.len() + 1);
    }
}

#[test]
fn the_server_ends_quietly_with_its_input() {
    let project = project();
    assert_eq!(project.ok(&["mcp"]).stdout, "");
    let mut session = Session::of_person(&project);
    drop(session.server.stdin.take());
    assert!(until("it exits", || session.server.try_wait().unwrap()).success());
}

#[test]
fn a_leaf_reads_its_task_asks_and_completes() {
    let (project, _host) = hosted("[{id: first, agent: quick}, {id: job, agent: leaf, parents: [first]}]", "1");
    let mut session = Session::of_attempt(&project, "job");
    assert_eq!(session.call("task_show", json!({}))["parent_results"][0]["result"], "42");
    session.call("task_progress", json!({"text": "half way"}));
    assert_eq!(project.show("job")["progress"], "half way");
    session.call("task_block", json!({"reason": "Which tone?", "options": ["formal", "casual"]}));
    let repeat = session.call("task_complete", json!({"result": "never mind"}));
    assert!(repeat.as_str().unwrap().contains("first report stands"));
    release(&project, "job");
    assert_eq!(project.until_status("job", "blocked")["options"], json!(["formal", "casual"]));

    std::fs::remove_file(project.path("job.go")).unwrap();
    project.ok(&["unblock", "job", "--context", "formal"]);
    let mut second = Session::of_attempt(&project, "job");
    session.is_refused("task_complete", json!({"result": "stale"}), "attempt 1");
    assert_eq!(second.call("task_show", json!({}))["attempts"][0]["answer"], "formal");
    second.call("task_complete", json!({"result": "written", "result_metadata": "{\"words\": 3}"}));
    // What was answered is committed, so the server may be killed.
    drop(second);
    release(&project, "job");
    let job = project.until_status("job", "done");
    assert_eq!((&job["result"], &job["output"]), (&json!("written"), &json!({"words": 3})));
}

#[test]
fn a_spawner_answers_and_cancels_what_it_spawned() {
    let (project, _host) = hosted("[{id: top, agent: boss}]", "4");
    let mut session = Session::of_attempt(&project, "top");
    let agents = session.call("list_agents", json!({}));
    assert!(agents.as_array().unwrap().iter().any(|agent| agent["description"] == "Knows the answer"));
    session.call("spawn_task", json!({"id": "ask", "goal": "Ask", "agent_type": "asker"}));
    let after = session.call("spawn_task", json!({"id": "after", "run": ["echo", "{{ask.result}}"]}));
    assert_eq!(after, json!({"task_id": "after", "status": "todo"}));
    assert_eq!(project.until_status("ask", "blocked")["spawned_by"], "top");
    assert_eq!(session.call("list_tasks", json!({}))[1]["question"], "Which?");
    session.call("unblock_task", json!({"task_id": "ask", "additional_context": "the red one"}));
    assert_eq!(project.until_status("after", "done")["result"], "the red one");

    let once = session.call("spawn_worker", json!({"goal": "Fill in {{this.result}}", "agent_type": "broken"}));
    project.until_status(id_of(&once), "failed");
    assert_eq!(project.outcomes(id_of(&once)), ["crashed"]);

    let slow = session.call("spawn_worker", json!({"goal": "Wait", "agent_type": "leaf"}));
    project.until_status(id_of(&slow), "running");
    let cancelled = session.call("cancel_task", json!({"task_id": id_of(&slow), "reason": "too slow"}));
    assert_eq!(cancelled["status"], "cancelled");
    assert_eq!(project.show(id_of(&slow))["cancel_reason"], "too slow");
}

#[test]
fn a_refusal_says_how_to_correct_the_call_and_leaves_nothing() {
    let (project, _host) = hosted("[{id: a, agent: leaf}, {id: b, agent: boss}, {id: c, agent: confined}]", "4");
    let [mut leaf, mut boss, mut confined] = ["a", "b", "c"].map(|id| Session::of_attempt(&project, id));
    let events = || project.ok(&["events", "--json"]).stdout;
    let before = events();
    let task = |extra: Value| {
        let mut task = json!({"goal": "Do it", "agent_type": "quick"});
        task.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        task
    };
    leaf.is_refused("spawn_task", task(json!({})), "do the work yourself");
    leaf.is_refused("task_block", json!({}), "`reason`");
    leaf.is_refused("task_block", json!({"reason": " "}), "`reason`");
    leaf.is_refused("task_complete", json!({"reslt": "x"}), "`result`");
    leaf.is_refused("task_complete", json!({"result": "x".repeat(2 << 20)}), "1 MiB");
    boss.is_refused("list_tasks", json!({"status": "done"}), "unknown key `status`");
    boss.is_refused("spawn_task", json!({"goal": "Do it"}), "`agent_type`");
    boss.is_refused("spawn_task", json!({"agent_type": "quick"}), "`goal`");
    boss.is_refused("spawn_task", task(json!({"agent_type": "quik"})), "did you mean `quick`");
    boss.is_refused("spawn_task", task(json!({"parents": ["nobody"]})), "unknown parent `nobody`");
    boss.is_refused("spawn_task", task(json!({"parent": ["a"]})), "`parents`");
    boss.is_refused("spawn_task", task(json!({"parents": ["b"]})), "cycle");
    boss.is_refused("spawn_task", task(json!({"id": "a"})), "another id");
    boss.is_refused("spawn_task", task(json!({"max_attempts": "many"})), "max_attempts");
    boss.is_refused("spawn_task", task(json!({"mission": "other"})), "own mission");
    boss.is_refused("spawn_task", task(json!({"mission": ["other"]})), "`mission`");
    boss.is_refused("spawn_task", json!({"run": "echo {{a.result}}"}), "`env`");
    boss.is_refused("delegate_task", task(json!({"agent_type": "nobody"})), "quick");
    boss.is_refused("spawn_worker", task(json!({"goal": " "})), "`goal`");
    boss.is_refused("cancel_task", json!({"task_id": "a"}), "only what it spawned");
    boss.is_refused("unblock_task", json!({"task_id": "nobody"}), "nobody");
    confined.is_refused("spawn_task", json!({"goal": "Do it", "run": "true"}), "may not set `run`");
    confined.is_refused("spawn_task", task(json!({"verify": ["true"]})), "may not set `verify`");
    confined.is_refused("spawn_task", task(json!({"can_spawn": true})), "may not set `can_spawn`");
    let after = events();
    assert!(after.strip_prefix(&before).unwrap().lines().all(|event| event.contains("task_report_refused")), "{after}");
}

#[test]
fn a_persons_agent_plans_onto_a_board_with_no_host() {
    let project = project();
    let mut session = Session::of_person(&project);
    assert_eq!(session.call("list_tasks", json!({})), json!([]));
    session.is_refused("spawn_task", json!({"goal": "Do it", "agent_type": "nobody"}), "unknown agent");
    session.is_refused("task_complete", json!({"result": "x"}), "spawn_task");
    assert!(!project.path(".dagboard").exists());

    session.call("spawn_task", json!({"id": "one", "goal": "Do it", "agent_type": "quick", "mission": "mine"}));
    session.call("spawn_task", json!({"id": "two", "run": ["echo", "{{one.result}}"], "mission": "mine"}));
    let stranded = session.call("delegate_task", json!({"goal": "Do it", "agent_type": "quick"}));
    assert!(stranded["why"].as_str().unwrap().contains("dagboard serve"), "{stranded}");
    let _host = project.serve(&[]);
    assert_eq!(project.until_status("mine/two", "done")["result"], "42");
    assert_eq!(session.call("delegate_task", json!({"goal": "Do it", "agent_type": "quick"}))["result"], "42");
}

#[test]
fn a_delegate_borrows_the_only_slot_and_its_callers_concurrency() {
    let tasks = "[{id: top, agent: boss, resources: [db], priority: 1}, {id: rival, agent: quick}]";
    let (project, _host) = hosted(tasks, "1");
    let mut session = Session::of_attempt(&project, "top");
    let child = begin_delegating(&project, &mut session);
    project.until_status(&child, "running");
    // The wait holds up no other call.
    assert_eq!(session.call("task_show", json!({}))["spawned"][0]["status"], "running");
    release(&project, &child);
    let answer = session.outcome().unwrap();
    assert_eq!((&answer["status"], &answer["result"]), (&json!("done"), &json!(format!("released {child}"))));
    assert_eq!(project.show("rival")["status"], "ready");

    // It has seen the result, so it is not woken for it.
    release(&project, "top");
    project.until_status("top", "done");
    assert_eq!(project.outcomes("top"), ["done"]);
}

#[test]
fn what_a_delegate_spawns_can_have_the_callers_locks() {
    let (project, _host) = hosted("[{id: top, agent: boss, resources: [db]}]", "1");
    let mut session = Session::of_attempt(&project, "top");
    let child = begin_delegating(&project, &mut session);
    let inner = json!({"id": "inner", "goal": "Migrate", "agent_type": "quick", "resources": ["db"]});
    Session::of_attempt(&project, &child).call("spawn_task", inner);
    release(&project, &child);
    assert_eq!(session.outcome().unwrap()["status"], "done");
    assert_eq!(project.show("inner")["status"], "done");
}

#[test]
fn delegation_returns_at_a_question_or_a_failure_to_start() {
    let (project, _host) = hosted("[{id: top, agent: boss}]", "1");
    let mut session = Session::of_attempt(&project, "top");
    let asked = session.call("delegate_task", json!({"goal": "Ask", "agent_type": "asker"}));
    assert_eq!((&asked["status"], &asked["question"]), (&json!("blocked"), &json!("Which?")));
    project.write("dagboard.toml", format!("{ROSTER}absent = {{ kind = 'command', command = ['./absent'] }}"));
    let absent = session.call("delegate_task", json!({"goal": "Try", "agent_type": "absent"}));
    assert!(absent["question"].as_str().unwrap().contains("not found"), "{absent}");
}

#[test]
fn a_waiting_delegation_keeps_no_host_out() {
    let (project, _host) = hosted("[{id: top, agent: boss}]", "1");
    let mut session = Session::of_attempt(&project, "top");
    let child = begin_delegating(&project, &mut session);
    project.until_status(&child, "running");
    project.ok(&["stop"]);
    let _next = project.serve(&[]);
    release(&project, &child);
    assert_eq!(session.outcome().unwrap()["status"], "done");
}

#[test]
fn a_long_diff_comes_in_pages() {
    let project = Project::with_plan("tasks: [{id: a, workspace: worktree, run: seq 9000 > numbers}]");
    let init = "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m start";
    crate::support::Ran::of(&mut project.program("sh", &["-c", init])).exits(0);
    project.ok(&["run", "plan.yaml"]);
    let mut person = Session::of_person(&project);
    let pages =
        [1, 2].map(|page| person.call("task_diff", json!({"task_id": "a", "page": page})).as_str().unwrap().to_owned());
    person.is_refused("task_diff", json!({"task_id": "a", "page": 3}), "the last is 2");
    assert!(pages.iter().all(|page| page.len() < 40_000));
    let whole: String = pages.iter().map(|page| page.split_once('\n').unwrap().1).collect();
    assert_eq!(whole, project.ok(&["diff", "a"]).stdout.trim_end());
}

#[test]
fn a_whole_plan_is_spawned_under_its_spawners_limits() {
    let (project, _host) = hosted("[{id: lead, agent: confined}]", "4");
    let mut session = Session::of_attempt(&project, "lead");
    let with_command = json!({"tasks": [{"id": "a", "agent": "quick", "goal": "Go"}, {"id": "b", "run": "true"}]});
    session.begin("spawn_plan", json!({"plan": with_command}));
    assert!(session.outcome().unwrap_err().contains("may not set `run`"));
    assert_eq!(project.list().len(), 1);
    let subtask = |id| json!({"subtask_id": id, "agent": "quick", "description": "Go"});
    session.begin("spawn_plan", json!({"plan": json!([subtask("a"), subtask("b")]).to_string()}));
    assert_eq!(session.outcome(), Ok(json!({"task_ids": ["a", "b"]})));
    let last = project.until_status("b", "done");
    assert_eq!([&last["parents"], &last["spawned_by"]], [&json!(["a"]), &json!("lead")]);
}

#[test]
fn a_delegate_does_not_change_the_checkout_for_a_caller_that_may_not() {
    let (project, _host) = hosted("[{id: lead, agent: confined}]", "4");
    let writer = "writer.command = 'touch made'\n[defaults]\nreview = true\n";
    project.write("dagboard.toml", project.read("dagboard.toml") + writer);
    crate::worktrees::sh(&project, "git init -q; git add -A; git -c user.name=t -c user.email=t@t commit -qm Start");
    let mut session = Session::of_attempt(&project, "lead");
    session.begin("delegate_task", json!({"goal": "Make it", "agent_type": "writer"}));
    let answer = session.outcome().unwrap();
    assert_eq!(answer["status"], "done");
    assert!(!project.path("made").exists());
    project.run(&["merge", answer["task_id"].as_str().unwrap()]).exits(1).complains("awaits your review");
}

#[test]
fn malformed_input_gets_the_protocols_errors_and_readers_say_that_they_only_read() {
    let project = Project::new();
    let mut session = Session::of_person(&project);
    for (line, id, code) in
        [("{bad", json!(null), -32700), (r#"{"jsonrpc":"2.0","id":7}"#, json!(7), -32600), ("[]", json!(null), -32600)]
    {
        writeln!(session.server.stdin.as_ref().unwrap(), "{line}").unwrap();
        let answer = session.receive();
        assert_eq!((answer.get("id"), &answer["error"]["code"]), (Some(&id), &json!(code)), "{answer}");
    }
    let unknown = session.ask("tools/call", json!({"name": "list_task"}));
    assert_eq!(
        unknown["error"],
        json!({"code": -32602, "message": "there is no tool `list_task`; did you mean `list_tasks`?"})
    );
    let readers = session.tools().into_iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(Vec::from_iter(readers.map(|tool| tool["name"].clone())), ["list_tasks", "list_agents", "task_diff"]);
}
