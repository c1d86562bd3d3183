//! Plan files: their problems, references and defaults, running one again, `add`, and their JSON Schemas.

use crate::supervising::{agent, has, run};
use crate::support::{Project, Ran};
use serde_json::{Value, json};
use std::path::Path;

#[track_caller]
fn refused(plan: &str) -> Ran {
    Project::with_plan(plan).run(&["check", "plan.yaml"]).exits(2)
}

fn statuses(project: &Project) -> Value {
    project.list().iter().map(|task| (task["id"].as_str().unwrap().to_owned(), task["status"].clone())).collect()
}

#[test]
fn all_problems_come_together_with_their_lines_and_nothing_is_added() {
    let project = Project::with_plan(
        "tasks:
  - {id: build, run: make, timout: 5s}
  - {id: test, run: make, parents: [biuld]}
  - {id: test, agent: cluade}
  - {id: both, run: x, ask: y}
  - {id: a/b}
  - {id: slow, run: x, timeout: soon}
  - {id: glob, run: x, edits: ['src/[a']}
  - {id: schema, run: x, schema: {type: objekt}}
  - {id: budget, run: x, budget: {tokens: lots}}
  - {id: twice, run: x, run: y}
  - {id: far, run: x, launcher: cluster}
  - {id: lost, run: [echo, '{{nobody.result}}']}",
    );
    let mut ran = project.run(&["submit", "plan.yaml"]).exits(2);
    for line in 2..=13 {
        ran = ran.complains(&format!("plan.yaml:{line}:"));
    }
    ran.complains("`timeout`?")
        .complains("`build`?")
        .complains("claude, codex, gemini and opencode")
        .complains("duplicate id");
    assert!(!project.path(".dagboard").exists());
}

#[test]
fn a_cycle_is_printed_whole() {
    refused(
        "defaults: {run: x}
tasks: [{id: a, parents: [c]}, {id: b, parents: [a]}, {id: c, goal: '{{b.result}}'}, {id: d, parents: [d]}]",
    )
    .complains("a -> c -> b -> a")
    .complains("d -> d");
}

#[test]
fn what_is_no_plan_is_refused_with_its_cause() {
    for (plan, cause) in [
        ("", "not a plan"),
        ("tasks: []", "no tasks"),
        ("tasks:\n\t- id: a", "plan.yaml:2"),
        ("tasks: [{id: a, run: x}]\n---\ntasks: []", "second YAML document"),
        ("tasks:\n- id: a\n  ask: {{b.result}}", "quotes"),
        ("tasks: [{id: a, ask: x, timeout: 1}]", "no effect"),
        ("tasks: [{id: a, run: x, schema: {$ref: other.json}}]", "nothing is fetched"),
        ("tasks: [{id: a, run: x, budget: {tokens: 2.000}}]", "fraction or thousands"),
        ("rubric: {require: [a > 1]}\ntasks: [{id: a, run: x}]", "needs a coordinator"),
    ] {
        refused(plan).complains(cause);
    }
}

#[test]
fn a_reference_never_becomes_shell_code() {
    for field in
        ["run: 'echo {{a.result}}'", "run: [bash, -ec, 'echo {{a.output}}']", "run: x, verify: ['{{a.result}}']"]
    {
        refused(&format!("tasks: [{{id: a, run: x}}, {{id: b, {field}}}]")).complains("`env`");
    }
}

#[test]
fn check_shows_stages_and_reads_standard_input() {
    let project = Project::with_plan("tasks: [{id: c, run: x, parents: [a, b]}, {id: a, run: x}, {id: b, run: x}]");
    let plan = std::fs::File::open(project.path("plan.yaml")).unwrap();
    let checked = Ran::of(project.command(&["check", "-", "--json"]).stdin(plan)).exits(0).json();
    assert_eq!(checked["stages"], json!([["a", "b"], ["c"]]));
    assert!(!project.path(".dagboard").exists());
}

#[test]
fn references_are_filled_once_and_keep_their_types() {
    let project = Project::with_plan(
        r#"tasks:
  - {id: data, run: [echo, '{"a": [{"b": 2}]}']}
  - {id: text, literal: true, run: [echo, '$(touch ran) {{data.result}}']}
  - {id: argv, run: [echo, '{{data.output.a.0.b}} {{text.result}} {{other}}']}
  - {id: env, env: {V: '{{text.output}}'}, run: 'echo "$V"'}
  - {id: input, input: {whole: '{{data.output.a}}', part: 'n={{data.output.a.0.b}}'}, run: dagboard task show --json}
  - {id: ask, ask: 'Is {{data.output.a.0.b}} enough?'}
  - {id: missing, run: [echo, '{{data.output.nope}}']}"#,
    );
    run(&project).exits(3);
    assert_eq!(project.show("argv")["result"], "2 $(touch ran) {{data.result}} {{other}}");
    assert_eq!(project.show("env")["result"], "$(touch ran) {{data.result}}");
    assert_eq!(project.show("input")["output"]["input"], json!({"whole": [{"b": 2}], "part": "n=2"}));
    assert_eq!(project.show("ask")["question"], "Is 2 enough?");
    has(project.show("missing")["why"].clone(), "nope");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_result_is_bounded_and_an_output_has_its_order() {
    let project = Project::with_plan(
        r#"tasks:
  - {id: long, run: 'echo "[$(seq -s, 9000)]"'}
  - {id: fenced, run: [printf, 'Here:\n```json\n{"n": 1}\n```\n']}
  - {id: metadata, run: 'echo 1; dagboard task complete summary --metadata 2'}"#,
    );
    run(&project).exits(0);
    let long = project.show("long");
    assert!(long["result"].as_str().is_some_and(|text| text.len() <= 16 << 10 && text.ends_with("9000]")));
    assert_eq!(long["output"][0], 1);
    assert_eq!(project.show("fenced")["output"], json!({"n": 1}));
    let task = project.show("metadata");
    assert_eq!((&task["result"], &task["output"]), (&json!("summary"), &json!(2)));
}

#[test]
fn defaults_fill_only_the_gaps() {
    let project = Project::with_plan(
        r#"defaults: {agent: worker, priority: 3, env: {A: shared, B: shared}, parents: [own]}
tasks:
  - {id: own, run: echo $A $B, env: {B: own}, priority: 0}
  - {id: plain, goal: "First line\nSecond"}"#,
    );
    agent(&project, "worker", "", "echo $B");
    run(&project).exits(0);
    let [own, plain] = ["own", "plain"].map(|id| {
        let task = project.show(id);
        json!([task["title"], task["priority"], task["result"], task["parents"]])
    });
    assert_eq!(own, json!(["own", 0, "shared own", []]));
    assert_eq!(plain, json!(["First line", 3, "shared", ["own"]]));
}

#[test]
fn running_again_continues_with_the_new_definitions() {
    let project = Project::with_plan(
        "defaults: {max_attempts: 1}
tasks:
  - {id: done, run: echo old}
  - {id: failed, run: 'false'}
  - {id: missing, run: [no-such-program]}
  - {id: moved, run: 'true', parents: [failed]}
  - {id: dropped, run: 'true', parents: [failed]}
  - {id: dropped-missing, run: [no-such-program]}",
    );
    run(&project).exits(3);
    project.write(
        "plan.yaml",
        "tasks:
  - {id: done, run: echo new}
  - {id: failed, run: 'true'}
  - {id: missing, run: ['true']}
  - {id: moved, run: [echo, '{{new.result}}']}
  - {id: new, run: echo fresh}",
    );
    run(&project).exits(3).complains("done (done)");
    assert_eq!(
        statuses(&project),
        json!({"done": "done", "failed": "done", "missing": "done", "moved": "done", "dropped": "cancelled",
               "dropped-missing": "cancelled", "new": "done"})
    );
    assert_eq!(project.show("done")["result"], "old");
    assert_eq!(project.show("moved")["parents"], json!(["new"]));
    run(&project).exits(3).prints("--fresh");
    project.ok(&["run", "plan.yaml", "--fresh"]);
    assert_eq!(project.show("plan-2/done")["result"], "new");
    project.run(&["show", "done"]).exits(1).complains("plan-2/done");
    project.ok(&["submit", "plan.yaml"]).prints("plan-2");
}

#[test]
fn a_task_that_returns_to_the_plan_runs_but_one_that_a_person_cancelled_does_not() {
    let whole = "defaults: {run: 'true'}\ntasks:\n- {id: a}\n- {id: unwanted}\n- {id: b}";
    let project = Project::with_plan(whole);
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["cancel", "unwanted"]);
    project.write("plan.yaml", whole.replace("- {id: b}", ""));
    run(&project).exits(1);
    project.write("plan.yaml", whole);
    run(&project).exits(1).prints("1 added");
    assert_eq!(statuses(&project), json!({"a": "done", "unwanted": "cancelled", "b": "done"}));
}

#[test]
fn running_again_clears_no_block() {
    let project = Project::with_plan("tasks: [{id: a, run: dagboard task block Well?}]");
    run(&project).exits(3);
    project.write("plan.yaml", "tasks: [{id: a, run: echo new}]");
    run(&project).exits(3);
    project.ok(&["unblock", "a"]);
    run(&project).exits(0);
    assert_eq!(project.show("a")["result"], "new");
}

#[test]
fn add_is_repeatable_and_checked_like_a_plan() {
    let project = Project::new();
    for _ in 0..2 {
        assert_eq!(project.ok(&["add", "--id", "a", "--set", "timeout=5 min", "--", "true"]).stdout, "a\n");
    }
    project.run(&["add", "--id", "a", "--", "false"]).exits(1).complains("another definition");
    project.run(&["add", "--parent", "b", "--", "true"]).exits(2).complains("unknown parent");
    project.run(&["add", "--id", "x/y", "--", "true"]).exits(2);
    project.run(&["add", "--agent", "cluade", "--goal", "x"]).exits(2).complains("claude");
    project.run(&["add", "--set", "timout=1", "--", "true"]).exits(2).complains("`timeout`?");
    project.run(&["add", "--", "sh", "-c", "{{a.result}}"]).exits(2).complains("`env`");
    project.run(&["add", "--mission", "other", "--parent", "a", "--", "true"]).exits(2);
    let id = project.ok(&["add", "--ask", "Is {{a.result}} right?"]).stdout;
    assert_eq!(project.show(&format!("main/{}", id.trim()))["parents"], json!(["a"]));
    assert_eq!(project.list().len(), 2);
}

fn in_repository(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn validator(kind: &str) -> jsonschema::Validator {
    let shipped = in_repository(&format!("schemas/{kind}.schema.json"));
    jsonschema::validator_for(&serde_json::from_str(&shipped).unwrap()).unwrap()
}

#[test]
fn the_shipped_schemas_are_current() {
    for kind in ["plan", "settings"] {
        let file = format!("schemas/{kind}.schema.json");
        let is_current = Project::new().ok(&["schema", kind]).stdout == in_repository(&file);
        assert!(is_current, "run `dagboard schema {kind} > {file}`");
    }
}

/// YAML as an editor sees it, with no field renamed or reshaped: a task's `input` is any JSON.
fn as_json(yaml: &str) -> Value {
    let indented: String = yaml.lines().map(|line| format!("    {line}\n")).collect();
    let project = Project::with_plan(&format!("tasks:\n- id: a\n  run: x\n  literal: true\n  input:\n{indented}"));
    project.ok(&["submit", "plan.yaml"]);
    project.ok(&["export"]).json()["tasks"][0]["input"].take()
}

#[test]
fn the_examples_match_the_schemas() {
    let (plans, settings) = (validator("plan"), validator("settings"));
    for example in ["release", "tune"] {
        plans.validate(&as_json(&in_repository(&format!("examples/{example}/plan.yaml")))).unwrap();
    }
    settings.validate(&toml::from_str(&in_repository("examples/tune/dagboard.toml")).unwrap()).unwrap();
    assert!(!plans.is_valid(&json!({"tasks": [{"id": "a", "timout": 1}]})));
    assert!(!settings.is_valid(&json!({"agents": {"a": {"kind": "gpt"}}})));
}
