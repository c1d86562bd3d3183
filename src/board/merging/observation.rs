//! What git shows of a task, where the board has it otherwise.

use super::merge::{Checkout, Landed};
use crate::board::{Task, TaskIx};
use crate::change::CommitId;
use std::sync::Arc;

#[derive(Clone)]
pub struct Observation {
    pub ix: TaskIx,
    /// The task as it was when git was asked. If it has changed since, the answer may be out of date.
    pub task: Arc<Task>,
    pub checkout: Checkout,
    pub finding: Option<MergeFinding>,
}

#[derive(Clone)]
pub enum MergeFinding {
    Merged(Landed),
    Unmerged,
}

impl MergeFinding {
    /// What is new in `found`, which has the tip of the task's change and the commit that brought it to its target.
    pub fn of(task: &Task, checkout: &Checkout, found: Option<(CommitId, CommitId)>) -> Option<MergeFinding> {
        let known = task.landed.as_deref().filter(|_| task.is_merged());
        let Some((CommitId(head), CommitId(commit))) = found else {
            return (task.is_merged() && !checkout.is_empty).then_some(MergeFinding::Unmerged);
        };
        let remote = task.remote().map(str::to_owned);
        let landed = Landed { commit, head, batch: known.and_then(|known| known.batch), remote };
        (known != Some(&landed)).then_some(MergeFinding::Merged(landed))
    }
}
