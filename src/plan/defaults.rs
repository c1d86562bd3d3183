//! Laying a task's own fields over a plan's `defaults`, and both over the settings' `[defaults]`.

use super::export::entry_of;
use super::file::TaskEntry;
use crate::board::plans::{TaskSpec, Work};
use crate::board::setup::TaskDefaults;
use std::collections::BTreeMap;

pub(super) struct Defaults {
    /// The plan's over the settings'.
    entry: TaskEntry,
    /// The plan's alone, for the tasks that the settings' are not for.
    of_others: Option<TaskEntry>,
    /// The default work is the settings' agent, which is only for tasks with a goal.
    is_work_for_goals: bool,
    pub checks: BTreeMap<String, String>,
}

impl Defaults {
    pub fn new(of_plan: TaskEntry, of_settings: Option<&TaskDefaults>) -> Defaults {
        let has_work = of_plan.has_work();
        let of_others = of_settings.is_some_and(|defaults| defaults.are_for_goals).then(|| of_plan.clone());
        let entry = match of_settings {
            Some(defaults) => lay_over(of_plan, &as_entry(defaults)),
            None => of_plan,
        };
        let checks = of_settings.map(|defaults| defaults.checks.clone()).unwrap_or_default();
        Defaults { is_work_for_goals: !has_work && entry.agent.is_some(), entry, of_others, checks }
    }

    pub fn of(&self, own: &TaskEntry) -> &TaskEntry {
        self.of_others.as_ref().filter(|of_plan| of_plan.has_work() || !own.is_bare_goal()).unwrap_or(&self.entry)
    }

    pub fn complete(&self, own: TaskEntry) -> TaskEntry {
        let has_work = own.has_work();
        let defaults = self.of(&own);
        let mut entry = lay_over(own, defaults);
        if self.is_work_for_goals && !has_work && entry.goal.is_none() {
            entry.agent = None;
        }
        entry
    }
}

impl TaskEntry {
    pub(super) fn is_bare_goal(&self) -> bool {
        self.goal.is_some() && !self.has_work()
    }

    fn has_work(&self) -> bool {
        self.run.is_some() || self.agent.is_some() || self.ask.is_some()
    }
}

fn as_entry(TaskDefaults { spec, parents, .. }: &TaskDefaults) -> TaskEntry {
    let entry = entry_of("", spec, parents.clone(), &TaskSpec::default());
    match spec.work {
        Work::Manual => TaskEntry { id: None, ask: None, workspace: Some(spec.workspace), ..entry },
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
