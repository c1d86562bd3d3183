//! Plans made of phases of minions.

use super::file::{PlanFile, TaskEntry};
use crate::document::{At, FromNode, Node, Problems, record};

record! {
    struct Phases {
        name: At<String>,
        goal: String,
        phases: Vec<Phase>,
    }
}

record! {
    struct Phase {
        phase: String,
        minions: Vec<At<Minion>>,
    }
}

record! {
    struct Minion {
        minion_type: String,
        agent: At<String>,
        task: String,
        correlation_id: At<String>,
        depends_on | "parents" | "needs" | "after": Vec<At<String>>,
    }
}

pub fn read(node: &Node, problems: &mut Problems) -> Option<PlanFile> {
    let Phases { name, goal, phases } = Phases::from_node(node, problems)?;
    let mut phases = phases.unwrap_or_default();
    let number = |phase: &Phase| phase.phase.as_ref()?.trim().parse::<i64>().ok();
    if phases.iter().all(|phase| number(phase).is_some()) {
        phases.sort_by_key(number);
    }
    let mut tasks = Vec::new();
    let mut phase_before: Vec<At<String>> = Vec::new();
    for minions in phases.into_iter().filter_map(|phase| phase.minions).filter(|minions| !minions.is_empty()) {
        let ids = minions.iter().filter_map(|minion| minion.value.correlation_id.clone()).collect();
        for At { value: minion, at } in minions {
            if minion.task.is_none() {
                problems.add(at, "this minion has no `task`", "say what it should do");
            }
            let entry = TaskEntry {
                id: minion.correlation_id,
                goal: minion.task,
                context: minion.minion_type.map(|kind| format!("Minion type: {kind}")),
                agent: minion.agent,
                parents: Some(
                    minion.depends_on.filter(|parents| !parents.is_empty()).unwrap_or_else(|| phase_before.clone()),
                ),
                ..TaskEntry::default()
            };
            tasks.push(At::new(entry, at));
        }
        phase_before = ids;
    }
    Some(PlanFile { name, goal, tasks: Some(tasks), ..PlanFile::default() })
}
