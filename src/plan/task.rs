//! Checking one task's fields and turning them into a spec.

use super::Context;
use super::defaults::{self, Defaults};
use super::file::{BudgetEntry, Run, TaskEntry};
use crate::base::error::Result;
use crate::base::glob;
use crate::base::text::listed;
use crate::base::units::Millis;
use crate::board::plans::{MergeWhen, TaskSpec, Work, Workspace, references};
use crate::board::setup::TaskDefaults;
use crate::document::{At, Problems};
use crate::engine::command::NewTask;
use crate::output::reference;
use std::collections::BTreeMap;

/// Checks a task that arrives alone, from a tool call, a form or a fixture.
pub fn single_task(entry: TaskEntry, context: Context, mut problems: Problems) -> Result<NewTask> {
    let id = entry.id.clone().map(|id| id.value);
    let defaults = Defaults::new(TaskEntry::default(), context);
    let mut parents = values(entry.parents.clone().or_else(|| defaults.of(&entry).parents.clone()));
    parents.retain(|parent| entry.parents.is_some() || Some(parent) != id.as_ref());
    let spec = spec_of(At::new(entry, 0), &defaults, &mut problems);
    problems.finish_without_lines(NewTask { id, parents, spec, ..NewTask::default() })
}

/// Checks a settings file's `[defaults]`, and lays them over those of the `weaker` files.
pub fn settings_defaults(own: At<TaskEntry>, weaker: &TaskDefaults, problems: &mut Problems) -> TaskDefaults {
    if let Some(id) = &own.value.id {
        problems.add(id.at, "`id` cannot have a default", "give each task its own");
    }
    if let Some(assumed) = &own.value.assume {
        problems.add(assumed.at, "`assume` cannot have a default", "give each `ask` its own");
    }
    let mut entry = defaults::of_settings(own.value, weaker);
    check_names(&entry, &weaker.checks, problems);
    check_fields(&entry, problems);
    let work = take_work(&mut entry, "`defaults`", own.at, problems).unwrap_or(Work::Manual);
    TaskDefaults {
        checks: weaker.checks.clone(),
        parents: values(entry.parents.take()),
        spec: build(entry, work),
        are_for_goals: weaker.are_for_goals,
    }
}

fn take_work(entry: &mut TaskEntry, name: &str, at: usize, problems: &mut Problems) -> Option<Work> {
    Some(match (entry.run.take().map(|run| run.value), entry.agent.take(), entry.ask.take()) {
        (Some(Run::Shell(script)), None, None) => Work::Shell(script),
        (Some(Run::Argv(argv)), None, None) => Work::Argv(argv),
        (None, Some(agent), None) => Work::Agent(agent.value),
        (None, None, Some(question)) => {
            if question.value.trim().is_empty() {
                problems.add(question.at, "the question is empty", "say what the person should decide");
            }
            Work::Ask(question.value)
        }
        (None, None, None) => return None,
        _ => {
            problems.add(at, format!("{name} has more than one of `run`, `agent` and `ask`"), "keep exactly one");
            Work::Manual
        }
    })
}

fn values(items: Option<Vec<At<String>>>) -> Vec<String> {
    items.into_iter().flatten().map(|item| item.value).collect()
}

pub(super) fn spec_of(own: At<TaskEntry>, defaults: &Defaults, problems: &mut Problems) -> TaskSpec {
    let at = own.at;
    let name = own.value.id.as_ref().map_or("this task".to_owned(), |id| format!("task `{}`", id.value));
    if own.value.ask.is_some() && own.value.run.is_none() && own.value.agent.is_none() {
        for field in process_fields(&own.value) {
            problems.add(at, format!("{name} asks a person and runs nothing, so `{field}` has no effect"), "remove it");
        }
    }
    let asks_for_merge = own.value.merge.is_some_and(|when| when != MergeWhen::Manual);
    let mut entry = defaults.complete(own.value);
    check_names(&entry, defaults.named_checks(), problems);
    if entry.workspace == Some(Workspace::Shared) && entry.merge.take().is_some() && asks_for_merge {
        report_nothing_to_merge(&name, at, problems);
    }
    check_fields(&entry, problems);
    let work_at = entry.run.as_ref().map_or(at, |run| run.at);
    let verify_at =
        entry.verify.iter().flatten().find(|check| !reference::scan(&check.value).is_empty()).map(|check| check.at);
    let work = take_work(&mut entry, &name, at, problems).unwrap_or_else(|| {
        problems.add(at, format!("{name} has nothing to do"), "give it one of `run`, `agent` or `ask`");
        Work::Manual
    });
    match &entry.assume {
        Some(assumed) if !matches!(work, Work::Ask(_)) => {
            problems.add(assumed.at, format!("{name} asks nothing, so `assume` has no effect"), "give it to an `ask`")
        }
        Some(assumed) if assumed.value.trim().is_empty() => {
            problems.add(assumed.at, "the assumed answer is empty", "give the likely answer, or leave `assume` out")
        }
        _ => {}
    }
    let spec = build(if matches!(work, Work::Ask(_)) { for_a_person(entry) } else { entry }, work);
    if let Some(found) = references::in_code(&spec) {
        let hint = format!("pass it through `env`, as in `env: {{VALUE: \"{found}\"}}`, and read VALUE in the script");
        problems.add(
            verify_at.unwrap_or(work_at),
            format!("{found} is in a script, where a result would run as code"),
            hint,
        );
    }
    spec
}

pub(super) fn report_nothing_to_merge(name: &str, at: usize, problems: &mut Problems) {
    let fault = format!("{name} has no worktree, so there is nothing for `merge: auto` to merge");
    problems.add(at, fault, "give it `workspace: worktree`");
}

/// The spec that the fields of `entry` alone would make. Its faults are reported with the whole task's.
pub(super) fn written_spec(mut entry: TaskEntry) -> TaskSpec {
    let work = take_work(&mut entry, "", 0, &mut Problems::default()).unwrap_or(Work::Manual);
    build(if matches!(work, Work::Ask(_)) { for_a_person(entry) } else { entry }, work)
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
        workspace: entry.workspace.unwrap_or(Workspace::Unstated),
        merge: entry.merge.unwrap_or_default(),
        budget: BudgetEntry::budget(entry.budget),
        can_spawn: entry.can_spawn.unwrap_or(false),
        linger: entry.linger.map(|span| span.0),
        grace: entry.grace.map(|span| span.0),
        launcher: entry.launcher.map(|launcher| launcher.value).filter(|name| !name.eq_ignore_ascii_case("local")),
        literal: entry.literal.unwrap_or(false),
        hold: entry.hold.unwrap_or(false),
        checks: values(entry.checks),
        review_before_merge: false,
        unconfined: entry.sandbox == Some(false),
        assume: entry.assume.map(|assumed| assumed.value),
    }
}

/// Only the fields that mean something without a process.
fn for_a_person(entry: TaskEntry) -> TaskEntry {
    TaskEntry {
        id: entry.id,
        title: entry.title,
        goal: entry.goal,
        context: entry.context,
        input: entry.input,
        ask: entry.ask,
        assume: entry.assume,
        parents: entry.parents,
        priority: entry.priority,
        estimate: entry.estimate,
        reads: entry.reads,
        literal: entry.literal,
        hold: entry.hold,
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

pub(super) fn check_globs<'a>(paths: impl Iterator<Item = &'a At<String>>, problems: &mut Problems) {
    for path in paths {
        if let Some(fault) = glob::fault(&path.value) {
            problems.add(
                path.at,
                format!("`{}` is not a valid glob: {fault}", path.value),
                "write one like src/**/*.rs",
            );
        }
    }
}

fn check_names(entry: &TaskEntry, named: &BTreeMap<String, String>, problems: &mut Problems) {
    for name in entry.checks.iter().flatten().filter(|name| !named.contains_key(&name.value)) {
        let hint = match named.is_empty() {
            true => "name it under [checks] in the settings".to_owned(),
            false => format!("the settings have {}", listed(named.keys(), 20)),
        };
        problems.add(name.at, format!("unknown check `{}`", name.value), hint);
    }
}

fn check_fields(entry: &TaskEntry, problems: &mut Problems) {
    check_globs(
        [&entry.artifacts, &entry.reads, &entry.edits, &entry.out_of_scope].into_iter().flatten().flatten(),
        problems,
    );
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
