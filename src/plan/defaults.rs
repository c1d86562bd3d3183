//! Laying a task's own fields over a plan's `defaults`, and both over the settings' `[defaults]`.

use super::Context;
use super::export::{entry_of, stated_workspace};
use super::file::TaskEntry;
use crate::base::limits;
use crate::board::plans::{TaskSpec, Work};
use crate::board::setup::TaskDefaults;
use serde_json::Value;
use std::collections::BTreeMap;

pub(super) struct Defaults<'a> {
    context: Context<'a>,
    of_plan: TaskEntry,
    /// The plan's over the settings'.
    entry: TaskEntry,
}

impl<'a> Defaults<'a> {
    pub fn new(of_plan: TaskEntry, context: Context<'a>) -> Defaults<'a> {
        let entry = match context.defaults {
            Some(defaults) => lay_over(of_plan.clone(), &as_entry(defaults)),
            None => of_plan.clone(),
        };
        Defaults { context, of_plan, entry }
    }

    pub fn named_checks(&self) -> &'a BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.context.defaults.map_or(&NONE, |defaults| &defaults.checks)
    }

    pub fn of(&self, own: &TaskEntry) -> &TaskEntry {
        if self.are_settings_for(own) { &self.entry } else { &self.of_plan }
    }

    fn are_settings_for(&self, own: &TaskEntry) -> bool {
        let worker = if own.has_work() { own } else { &self.of_plan };
        let is_goal = match &worker.agent {
            Some(agent) => self.context.changes_files(&agent.value),
            None => !worker.has_work() && own.goal.is_some(),
        };
        self.context.defaults.is_some_and(|defaults| is_goal || !defaults.are_for_goals)
    }

    pub fn complete(&self, own: TaskEntry) -> TaskEntry {
        let has_work = own.has_work() || self.of_plan.has_work();
        let defaults = self.of(&own);
        let mut entry = lay_over(own, defaults);
        // The settings' agent is only for tasks with a goal.
        if !has_work && entry.goal.is_none() {
            entry.agent = None;
        }
        entry
    }

    /// `own` over the plan's defaults alone, if the settings would add to that.
    pub fn as_written(&self, own: &TaskEntry) -> Option<TaskEntry> {
        let have_any = self.context.defaults.is_some_and(|defaults| defaults.spec != TaskDefaults::default().spec);
        (have_any && self.are_settings_for(own)).then(|| lay_over(own.clone(), &self.of_plan))
    }

    /// The limit on a file that they would pass if each of so many `tasks` had them written out.
    pub fn limit_passed_by(&self, tasks: usize) -> Option<&'static str> {
        let (mut bytes, mut values) = (0, 0);
        let fields = serde_json::to_value(&self.entry).unwrap_or_default();
        let mut pending = Vec::from_iter(fields.as_object().into_iter().flat_map(|fields| fields.values()));
        while let Some(value) = pending.pop() {
            values += 1;
            match value {
                Value::String(text) => bytes += text.len(),
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => {
                    bytes += map.keys().map(String::len).sum::<usize>();
                    pending.extend(map.values());
                }
                _ => {}
            }
        }
        let of_values = (values * tasks > limits::FILE_VALUES).then_some("8,000,000 values");
        (bytes * tasks > limits::FILE_BYTES).then_some("64 MiB").or(of_values)
    }
}

impl TaskEntry {
    fn has_work(&self) -> bool {
        self.run.is_some() || self.agent.is_some() || self.ask.is_some()
    }
}

fn as_entry(TaskDefaults { spec, parents, .. }: &TaskDefaults) -> TaskEntry {
    let entry = entry_of("", spec, parents.clone(), &TaskSpec::default());
    match spec.work {
        Work::Manual => TaskEntry { id: None, ask: None, workspace: stated_workspace(spec), ..entry },
        _ => TaskEntry { id: None, ..entry },
    }
}

/// `own` over `defaults`. Its own work replaces the default work, and `env` is merged.
pub(super) fn lay_over(mut own: TaskEntry, defaults: &TaskEntry) -> TaskEntry {
    if let (Some(env), Some(shared)) = (&mut own.env, &defaults.env) {
        env.value = shared.value.clone().into_iter().chain(std::mem::take(&mut env.value)).collect();
    }
    let work = own.has_work().then(|| (own.run.clone(), own.agent.clone(), own.ask.clone()));
    let mut entry = own.or(defaults);
    if let Some(work) = work {
        (entry.run, entry.agent, entry.ask) = work;
    }
    entry
}

/// One settings file's `[defaults]` over those of the weaker files.
pub(super) fn of_settings(own: TaskEntry, weaker: &TaskDefaults) -> TaskEntry {
    lay_over(own, &as_entry(weaker))
}
