//! Plans that are a list of subtasks, each after the one before.

use super::file::{PlanFile, TaskEntry};
use crate::base::units::Millis;
use crate::document::{At, Count, FromNode, Node, Problems, Written, record};
use serde_json::Value;

record! {
    struct Wrapper {
        name: At<String>,
        goal: String,
        subtasks: Vec<At<Subtask>>,
    }
}

record! {
    struct Subtask {
        subtask_id: At<String>,
        description: String,
        agent: At<String>,
        input: Value,
        timeout_ms: At<Count>,
        expected_schema: At<Value>,
    }
}

pub fn is_list(node: &Node) -> bool {
    node.items().is_some_and(|items| items.iter().any(|item| item.get("subtask_id").is_some()))
}

pub fn read(node: &Node, problems: &mut Problems) -> Option<PlanFile> {
    let Wrapper { name, goal, subtasks } = match node.items() {
        Some(_) => Wrapper { subtasks: Vec::from_node(node, problems), ..Wrapper::default() },
        None => Wrapper::from_node(node, problems)?,
    };
    let mut previous = None;
    let tasks = subtasks.into_iter().flatten().map(|At { value: subtask, at }| {
        let entry = TaskEntry {
            parents: Some(std::mem::replace(&mut previous, subtask.subtask_id.clone()).into_iter().collect()),
            id: subtask.subtask_id,
            goal: subtask.description,
            agent: subtask.agent,
            input: subtask.input,
            timeout: subtask.timeout_ms.map(|millis| At::new(Written(Millis(millis.value.0)), millis.at)),
            schema: subtask.expected_schema,
            ..TaskEntry::default()
        };
        At::new(entry, at)
    });
    Some(PlanFile { name, goal, tasks: Some(tasks.collect()), ..PlanFile::default() })
}
