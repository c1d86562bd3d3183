//! Reading and checking plans, in our own format and in other people's.

mod assemble;
mod defaults;
mod draft;
pub mod edit;
pub mod export;
pub mod file;
pub mod import;
mod packet;
mod phases;
#[cfg(test)]
mod properties;
mod serialize;
mod subtasks;
mod task;

pub use assemble::assemble as from_file;
pub use draft::MissionDraft;
pub use task::{settings_defaults, single_task};

use crate::base::error::Result;
use crate::board::plans::Plan;
use crate::board::setup::{Rules, TaskDefaults};
use crate::document::{FromNode, Node, Problems, Source};
use file::PlanFile;

/// What a plan is checked against.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// `None` accepts any agent or launcher, as a replay does.
    pub rules: Option<&'a Rules>,
    /// Takes the place of agents that the roster lacks.
    pub stand_in: Option<&'a str>,
    pub defaults: Option<&'a TaskDefaults>,
}

impl<'a> Context<'a> {
    pub fn of(rules: &'a Rules) -> Context<'a> {
        Context { rules: Some(rules), stand_in: None, defaults: Some(&rules.defaults) }
    }

    /// Whether the agent that a task with this `agent` would get can change files.
    fn changes_files(&self, agent: &str) -> bool {
        self.rules.is_none_or(|rules| {
            rules.agent_changes_files(self.stand_in.filter(|_| !rules.agents.contains_key(agent)).unwrap_or(agent))
        })
    }
}

/// Reads a plan of any shape, whole or not at all.
pub fn read(source: &Source, context: Context) -> Result<Plan> {
    if let (Some(rules), Some(agent)) = (context.rules, context.stand_in) {
        rules.check_agent(agent)?;
    }
    let mut problems = Problems::default();
    let file = match (source.parse(is_plan), packet::find(&source.text)) {
        (Ok(node), _) if is_plan(&node) => file_of(source, &node, &mut problems)?,
        (_, Some(packet)) => packet.read(&mut problems),
        _ if import::is_backlog(source) => return Err(import::is_no_plan(&source.name)),
        (node, None) => file_of(source, &node?, &mut problems)?,
    };
    let plan = assemble::assemble(file, source.stem(), context, &mut problems);
    problems.finish(source, plan)
}

fn is_plan(node: &Node) -> bool {
    ["tasks", "coordinator", "phases", "subtasks"].iter().any(|key| node.get(key).is_some()) || subtasks::is_list(node)
}

fn file_of(source: &Source, node: &Node, problems: &mut Problems) -> Result<PlanFile> {
    if import::is_task_master(node) {
        return Err(import::is_no_plan(&source.name));
    }
    let file = if node.get("phases").is_some() {
        phases::read(node, problems)
    } else if subtasks::is_list(node) || node.get("subtasks").is_some() {
        subtasks::read(node, problems)
    } else if node.entries().is_some() {
        PlanFile::from_node(node, problems)
    } else {
        problems.add(
            node.at,
            format!("this is not a plan: it holds {}", node.describe()),
            "a plan is a map with a list of `tasks`",
        );
        None
    };
    Ok(file.unwrap_or_default())
}
