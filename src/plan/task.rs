//! Checking one task's fields and turning them into a spec.

use super::file::{BudgetEntry, Run, TaskEntry};
use crate::base::error::Result;
use crate::base::glob;
use crate::base::units::Millis;
use crate::board::references;
use crate::board::spec::{TaskSpec, Work};
use crate::document::{At, Problems};
use crate::engine::command::NewTask;
use crate::output::reference;

/// Checks a task that arrives alone, from a tool call, a form or a fixture.
pub fn single_task(entry: TaskEntry, mut problems: Problems) -> Result<NewTask> {
    let id = entry.id.clone().map(|id| id.value);
    let parents = values(entry.parents.clone());
    let spec = spec_of(At::new(entry, 0), &TaskEntry::default(), &mut problems);
    problems.finish_without_lines(NewTask { id, parents, spec, ..NewTask::default() })
}

fn values(items: Option<Vec<At<String>>>) -> Vec<String> {
    items.into_iter().flatten().map(|item| item.value).collect()
}

/// The task's own fields over the defaults. Its own work replaces the default work, and `env` is merged.
pub(super) fn with_defaults(mut own: TaskEntry, defaults: &TaskEntry) -> TaskEntry {
    if let (Some(env), Some(shared)) = (&mut own.env, &defaults.env) {
        env.value = shared.value.clone().into_iter().chain(std::mem::take(&mut env.value)).collect();
    }
    let work = (own.run.is_some() || own.agent.is_some() || own.ask.is_some())
        .then(|| (own.run.clone(), own.agent.clone(), own.ask.clone()));
    let mut entry = own.or(defaults);
    if let Some(work) = work {
        (entry.run, entry.agent, entry.ask) = work;
    }
    entry
}

pub(super) fn spec_of(own: At<TaskEntry>, defaults: &TaskEntry, problems: &mut Problems) -> TaskSpec {
    let at = own.at;
    let name = own.value.id.as_ref().map_or("this task".to_owned(), |id| format!("task `{}`", id.value));
    if own.value.ask.is_some() && own.value.run.is_none() && own.value.agent.is_none() {
        for field in process_fields(&own.value) {
            problems.add(at, format!("{name} asks a person and runs nothing, so `{field}` has no effect"), "remove it");
        }
    }
    let mut entry = with_defaults(own.value, defaults);
    check_fields(&entry, problems);
    let work_at = entry.run.as_ref().map_or(at, |run| run.at);
    let verify_at =
        entry.verify.iter().flatten().find(|check| !reference::scan(&check.value).is_empty()).map(|check| check.at);
    let work = match (entry.run.take().map(|run| run.value), entry.agent.take(), entry.ask.take()) {
        (Some(Run::Shell(script)), None, None) => Work::Shell(script),
        (Some(Run::Argv(argv)), None, None) => Work::Argv(argv),
        (None, Some(agent), None) => Work::Agent(agent.value),
        (None, None, Some(question)) => {
            if question.value.trim().is_empty() {
                problems.add(question.at, "the question is empty", "say what the person should decide");
            }
            entry = for_a_person(entry);
            Work::Ask(question.value)
        }
        (None, None, None) => {
            problems.add(at, format!("{name} has nothing to do"), "give it one of `run`, `agent` or `ask`");
            Work::Manual
        }
        _ => {
            problems.add(at, format!("{name} has more than one of `run`, `agent` and `ask`"), "keep exactly one");
            Work::Manual
        }
    };
    let spec = build(entry, work);
    if let Some(found) = references::in_shell_code(&spec) {
        let hint =
            format!("pass it through `env`, as in `env: {{VALUE: \"{found}\"}}`, and use \"$VALUE\" in the command");
        problems.add(
            verify_at.unwrap_or(work_at),
            format!("{found} is in shell code, where a result would run as a command"),
            hint,
        );
    }
    spec
}

fn build(entry: TaskEntry, work: Work) -> TaskSpec {
    TaskSpec {
        work,
        title: entry.title,
        goal: entry.goal,
        context: entry.context,
        input: entry.input,
        priority: entry.priority.unwrap_or(0),
        estimate: entry.estimate.map(|span| span.0),
        cwd: entry.cwd,
        env: entry.env.map(|env| env.value).unwrap_or_default(),
        timeout: entry.timeout.map(|span| span.value.0),
        max_attempts: entry.max_attempts.map(u32::from),
        backoff: entry.backoff.map(|span| span.0),
        artifacts: values(entry.artifacts),
        schema: entry.schema.map(|schema| schema.value),
        verify: values(entry.verify),
        review: entry.review.unwrap_or(false),
        expects: entry.expects,
        reads: values(entry.reads),
        edits: values(entry.edits),
        out_of_scope: values(entry.out_of_scope),
        resources: entry.resources.unwrap_or_default(),
        workspace: entry.workspace.unwrap_or_default(),
        budget: BudgetEntry::budget(entry.budget),
        can_spawn: entry.can_spawn.unwrap_or(false),
        linger: entry.linger.map(|span| span.0),
        grace: entry.grace.map(|span| span.0),
        launcher: entry.launcher.map(|launcher| launcher.value).filter(|name| !name.eq_ignore_ascii_case("local")),
        literal: entry.literal.unwrap_or(false),
    }
}

/// Only the fields that mean something without a process.
fn for_a_person(entry: TaskEntry) -> TaskEntry {
    let TaskEntry { id, title, goal, context, input, ask, parents, priority, estimate, reads, literal, .. } = entry;
    TaskEntry {
        id,
        title,
        goal,
        context,
        input,
        ask,
        parents,
        priority,
        estimate,
        reads,
        literal,
        ..TaskEntry::default()
    }
}

fn process_fields(entry: &TaskEntry) -> Vec<String> {
    let keys = |entry: &TaskEntry| match serde_json::to_value(entry) {
        Ok(serde_json::Value::Object(map)) => map
            .into_iter()
            .filter(|(_, value)| *value != false && *value != serde_json::json!([]))
            .map(|(key, _)| key)
            .collect(),
        _ => Vec::new(),
    };
    let kept = keys(&for_a_person(entry.clone()));
    keys(entry).into_iter().filter(|key| !kept.contains(key)).collect()
}

fn check_fields(entry: &TaskEntry, problems: &mut Problems) {
    for path in [&entry.artifacts, &entry.reads, &entry.edits, &entry.out_of_scope].into_iter().flatten().flatten() {
        if let Some(fault) = glob::fault(&path.value) {
            problems.add(
                path.at,
                format!("`{}` is not a valid glob: {fault}", path.value),
                "write one like src/**/*.rs",
            );
        }
    }
    if let Some(schema) = &entry.schema
        && let Err(fault) = crate::base::schema::compile(&schema.value)
    {
        problems.add(
            schema.at,
            format!("this is not a usable JSON Schema: {fault}"),
            "it must stand alone, as nothing is fetched",
        );
    }
    if let Some(timeout) = entry.timeout.as_ref().filter(|timeout| timeout.value.0 == Millis::ZERO) {
        problems.add(
            timeout.at,
            "a timeout of zero would end every attempt at once",
            "give a duration, or leave it out",
        );
    }
    if let Some(env) = &entry.env {
        for name in env.value.keys().filter(|name| name.is_empty() || name.contains(['=', '\0'])) {
            problems.add(
                env.at,
                format!("`{name}` cannot name an environment variable"),
                "use letters, digits and `_`",
            );
        }
    }
}
