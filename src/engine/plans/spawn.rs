//! Adding all the tasks of a plan as one would add each, or none of them.

use super::check_plan;
use crate::base::error::Error;
use crate::base::text::{counted, listed};
use crate::board::mission::Budget;
use crate::board::plans::{Plan, TaskSpec};
use crate::board::shelf::Refusal;
use crate::engine::cards::add::NewTask;
use crate::engine::reply::Reply;
use crate::engine::transaction::{CommandRule, Giver, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpawnPlan(pub Plan);

impl CommandRule for SpawnPlan {
    const GIVEN_BY: Giver = Giver::Anyone;

    fn run(self, tx: &mut Transaction) -> Result<Reply, Refusal> {
        let SpawnPlan(plan) = self;
        check_plan(&tx.board, &plan)?;
        if plan.spec.coordination.is_some() || plan.spec.budget != Budget::default() {
            return Err(Error::refused(
                "this plan's tasks join a mission, so it can have no `coordinator` or `budget`",
            )
            .hint("list its tasks, and give each a budget of its own")
            .into());
        }
        let purpose = plan.spec.goal.as_ref().map(|goal| format!("This is part of a plan whose goal is: {goal}"));
        let ids = listed(plan.tasks.iter().map(|task| &task.id), 200);
        let mut reply = Reply::saying(format!("added {}: {ids}", counted(plan.tasks.len(), "task")));
        for task in plan.in_order().into_iter().map(|at| &plan.tasks[at]) {
            let contexts = Vec::from_iter(task.spec.context.iter().chain(&purpose).map(String::as_str));
            let context = (!contexts.is_empty()).then(|| contexts.join("\n\n"));
            let new = NewTask {
                id: Some(task.id.clone()),
                parents: task.parents.iter().map(|&parent| plan.tasks[parent].id.clone()).collect(),
                spec: TaskSpec { context, ..TaskSpec::clone(&task.spec) },
                ..NewTask::default()
            };
            let added = new.run(tx).map_err(|refusal| match refusal {
                Refusal::Error(error) => {
                    Error { message: format!("nothing was added, as for `{}`: {}", task.id, error.message), ..error }
                        .into()
                }
                shelved => shelved,
            })?;
            reply.warnings.extend(added.warnings);
            reply.adds_worktree |= added.adds_worktree;
            reply.mission = added.mission;
        }
        Ok(reply)
    }
}
