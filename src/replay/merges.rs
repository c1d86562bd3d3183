//! The merge queue of a replay. No git is run: each merge takes a second, and ends as its task's script says.

use super::fixture::{Script, Step, Verb};
use crate::base::error::Result;
use crate::base::units::{Millis, Time};
use crate::board::merge::{Checkout, Landed, MergeProblem, MergeState};
use crate::board::spec::{MergeWhen, Plan};
use crate::board::worktree::Worktree;
use crate::board::{Board, Task, TaskIx};
use crate::document::At;
use crate::engine::Engine;
use crate::engine::command::{Caller, Command, MergeCommand, MergeStep};
use std::collections::BTreeMap;

pub const TARGET: &str = "main";
const CHECKING: Millis = Millis::secs(1);

#[derive(Default)]
pub struct ScriptedMerges {
    /// Without it no task has a branch, so a fixture about something else ends with an empty inbox.
    pub is_in_play: bool,
    problems: BTreeMap<TaskIx, MergeProblem>,
    /// The merge that is being checked, and until when.
    under_way: Option<(TaskIx, Time)>,
}

fn commit_of(task: &Task) -> String {
    format!("{:032x}{:08x}", task.uuid.as_u128(), task.attempts.len())
}

/// Whether it has a script, a step or a task that concerns a merge.
pub fn is_about_merging(scripts: &BTreeMap<String, At<Vec<Script>>>, steps: &[At<Step>], plan: Option<&Plan>) -> bool {
    let step_merges = |step: &Step| {
        step.person.as_ref().is_some_and(|person| matches!(person.verb, Some(Verb::Merge | Verb::Fix)))
            || step.until.iter().chain(&step.expect).any(|wanted| wanted.merge.is_some())
            || step.keys.as_ref().is_some_and(|keys| keys.split_whitespace().any(|key| key == "M"))
    };
    steps.iter().any(|step| step_merges(&step.value))
        || scripts
            .values()
            .flat_map(|scripts| &scripts.value)
            .any(|script| script.merge_conflict.is_some() || script.merge_fails.is_some())
        || plan.is_some_and(|plan| plan.tasks.iter().any(|task| task.spec.merge == MergeWhen::Auto))
}

impl ScriptedMerges {
    pub fn checkout_of(&self, board: &Board, ix: TaskIx) -> Option<Checkout> {
        (self.is_in_play && board[ix].spec.in_worktree()).then(|| {
            let [branch, _] = Worktree::alone(board, ix).branch_names();
            Checkout { branch, head: commit_of(&board[ix]), target: Some(TARGET.to_owned()), ..Checkout::default() }
        })
    }

    pub fn expect(&mut self, ix: TaskIx, script: &Script) {
        let failed = |command| MergeProblem::CheckFailed { command, output: "exit code 1".to_owned() };
        self.problems.remove(&ix);
        let problem =
            script.merge_conflict.clone().map(MergeProblem::Conflict).or(script.merge_fails.clone().map(failed));
        self.problems.extend(problem.map(|problem| (ix, problem)));
    }

    pub fn deadline(&self) -> Option<Time> {
        self.under_way.map(|(_, until)| until)
    }

    /// Takes the step that is due, if one is.
    pub fn advance(&mut self, engine: &mut Engine, now: Time) -> Result<()> {
        let board = engine.board();
        self.under_way.take_if(|(ix, _)| !matches!(board[*ix].merge, MergeState::Checking(_)));
        let Some((ix, request)) = board.next_merge().and_then(|ix| Some((ix, board[ix].merge.queued_request()?)))
        else {
            return Ok(());
        };
        let step = match (self.under_way, self.problems.get(&ix)) {
            (None, _) => {
                self.under_way = Some((ix, now + CHECKING));
                MergeStep::Check
            }
            (Some((_, until)), _) if now < until => return Ok(()),
            (_, Some(problem)) => MergeStep::Stop(problem.clone()),
            (_, None) => {
                let landed = |task| Landed {
                    commit: commit_of(&board[ix]),
                    head: commit_of(&board[task]),
                    batch: Some(request.batch),
                };
                let carried = board.unmerged_ancestors(ix).into_iter().map(|other| (other, landed(other))).collect();
                MergeStep::Finish { landed: landed(ix), carried }
            }
        };
        let step = MergeCommand::Step { task: ix, batch: request.batch, step };
        engine.command(now, &Caller::Person, Command::Merge(step)).map(drop)
    }
}
