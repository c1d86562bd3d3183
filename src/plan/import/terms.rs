//! Making tasks of a backlog's items: who does them, and under which defaults.

use crate::base::error::Result;
use crate::board::plans::{Plan, PlannedTask, TaskSpec, Work};
use crate::board::setup::TaskDefaults;
use crate::document::{At, Problems};
use crate::plan::Context;
use crate::plan::file::TaskEntry;
use crate::plan::task::single_task;
use std::path::{Component, Path};

/// What every task of an import has in common.
pub struct Terms(TaskSpec);

impl Terms {
    /// With no agent here or in the defaults, each task is a question.
    pub fn new(defaults: &TaskDefaults, agent: Option<&str>, hold: bool) -> Result<Terms> {
        let has_worker = agent.is_some() || !matches!(defaults.spec.work, Work::Manual | Work::Ask(_));
        let entry = TaskEntry {
            goal: Some("an item".to_owned()),
            agent: agent.map(|agent| At::unplaced(agent.to_owned())),
            ask: (!has_worker).then(|| At::unplaced("an item".to_owned())),
            hold: hold.then_some(true),
            literal: Some(true),
            ..TaskEntry::default()
        };
        // An item is a goal that names no worker, whoever is then chosen for it.
        let defaults = TaskDefaults { are_for_goals: false, ..defaults.clone() };
        Ok(Terms(
            single_task(entry, Context { defaults: Some(&defaults), ..Context::default() }, Problems::default())?.spec,
        ))
    }

    pub fn apply(&self, items: &Plan, root: &Path) -> Plan {
        let task = |item: &PlannedTask| PlannedTask { spec: self.complete(&item.spec, root).into(), ..item.clone() };
        Plan { name: items.name.clone(), spec: items.spec.clone(), tasks: items.tasks.iter().map(task).collect() }
    }

    fn complete(&self, item: &TaskSpec, root: &Path) -> TaskSpec {
        let common = &self.0;
        let contexts: Vec<&str> = item.context.iter().chain(&common.context).map(String::as_str).collect();
        let own_reads = item.reads.iter().map(|path| self.seen_from_cwd(path, root));
        TaskSpec {
            work: if common.is_ask() { item.work.clone() } else { common.work.clone() },
            title: item.title.clone(),
            goal: item.goal.clone(),
            context: (!contexts.is_empty()).then(|| contexts.join("\n\n")),
            reads: own_reads.filter(|path| !common.reads.contains(path)).chain(common.reads.clone()).collect(),
            priority: common.priority.saturating_add(item.priority),
            ..common.clone()
        }
    }

    /// `path` starts from the project root, and a worker may start elsewhere.
    fn seen_from_cwd(&self, path: &str, root: &Path) -> String {
        let Some(cwd) = self.0.cwd.as_ref().filter(|_| !path.starts_with('/')) else { return path.to_owned() };
        let steps: Vec<Component> = Path::new(cwd).components().filter(|step| *step != Component::CurDir).collect();
        if steps.iter().all(|step| matches!(step, Component::Normal(_))) {
            "../".repeat(steps.len()) + path
        } else {
            root.join(path).display().to_string()
        }
    }
}
