//! Taking in plans and backlogs.

pub mod backlog;
pub mod revisions;
pub mod spawn;
pub mod submit;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::board::graph::stages;
use crate::board::plans::Plan;
use crate::board::{Board, Task, TaskIx};
use std::collections::BTreeSet;

/// The plan reader says all this better; this guards the board against any other client.
pub fn check_plan(board: &Board, plan: &Plan) -> Result<()> {
    let rules = &board.setup.rules;
    let mut ids = BTreeSet::new();
    for id in plan.tasks.iter().map(|task| &task.id) {
        if let Some(fault) = limits::id_fault(id).or((!ids.insert(id)).then_some("it is used twice")) {
            return Err(Error::bad_input(format!("`{id}` cannot be an id: {fault}")));
        }
    }
    if let Some(fault) = limits::id_fault(&plan.name) {
        return Err(
            Error::bad_input(format!("`{}` cannot name a mission: {fault}", plan.name)).hint("give it another name")
        );
    }
    if let Some(coordination) = &plan.spec.coordination {
        rules.check_agent(&coordination.coordinator)?;
        let judged = coordination.rubric.as_ref().and_then(|rubric| rubric.judged.as_ref());
        judged.map_or(Ok(()), |judged| rules.check_agent(&judged.judge))?;
    }
    plan.tasks.iter().try_for_each(|task| rules.check_names(&task.spec))?;
    let parents: Vec<&[usize]> = plan.tasks.iter().map(|task| &task.parents[..]).collect();
    let is_sound = |parents: &&[usize]| {
        parents.iter().all(|&parent| parent < plan.tasks.len()) && BTreeSet::from_iter(*parents).len() == parents.len()
    };
    let is_mixed = plan.spec.coordination.is_some() && !plan.tasks.is_empty();
    if is_mixed || !parents.iter().all(is_sound) || stages(&parents).is_err() {
        return Err(Error::bad_input("the plan's graph is not sound").hint("`dagboard check` shows where"));
    }
    check_size(plan.tasks.len())
}

/// `parents`, and any reconciliation that the board has put before the task.
pub fn with_reconciliations(board: &Board, ix: TaskIx, mut parents: Vec<TaskIx>) -> Vec<TaskIx> {
    let known = board.get(ix).into_iter().flat_map(|task| &task.parents).copied();
    let reconciliations = known.filter(|&parent| board.get(parent).is_some_and(Task::is_reconciliation));
    parents.extend(reconciliations.filter(|extra| !parents.contains(extra)).collect::<Vec<_>>());
    if board.get(ix).is_none() {
        parents.extend(board.reconciling(&parents).collect::<Vec<_>>());
    }
    parents
}

pub fn free_mission_name(board: &Board, plan: &str) -> String {
    let mut names = std::iter::once(plan.to_owned()).chain((2..).map(|n| format!("{plan}-{n}")));
    names.find(|name| !board.is_mission_name(name)).unwrap_or_default()
}

/// `2 added, 1 changed`, without the counts that are zero.
pub fn change_list(counts: &[(usize, &str)]) -> String {
    let changes: Vec<String> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, verb)| format!("{n} {verb}")).collect();
    changes.join(", ")
}

pub fn check_size(tasks: usize) -> Result<()> {
    if tasks <= limits::MISSION_TASKS {
        return Ok(());
    }
    Err(Error::bad_input("the mission would be over the limit of 200,000 tasks").hint("split it into several missions"))
}
