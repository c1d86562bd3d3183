//! The merge queue of a replay. No git is run: each merge takes a second, and ends as its task's script says.

use super::fixture::Script;
use crate::base::error::Result;
use crate::base::units::{Millis, Time};
use crate::board::merging::pull::Push;
use crate::board::merging::{Checkout, Landed, MergeProblem, MergeState, Worktree};
use crate::board::{Board, Task, TaskIx};
use crate::engine::Engine;
use crate::engine::command::{Caller, MergeOrder, MergeStep};
use std::collections::BTreeMap;

pub const TARGET: &str = "main";
const CHECKING: Millis = Millis::secs(1);

#[derive(Default)]
pub struct ScriptedMerges {
    problems: BTreeMap<TaskIx, MergeProblem>,
    /// The merge that is being checked, and until when.
    under_way: Option<(TaskIx, Time)>,
}

fn commit_of(task: &Task) -> String {
    format!("{:032x}{:08x}", task.uuid.as_u128(), task.attempts.len())
}

impl ScriptedMerges {
    pub fn checkout_of(board: &Board, ix: TaskIx) -> Option<Checkout> {
        board[ix].spec.in_worktree().then(|| {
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
        self.under_way.take_if(|(ix, _)| !matches!(board[*ix].merge(), MergeState::Checking(_)));
        let Some((ix, request)) = board.next_merge().and_then(|ix| Some((ix, board[ix].merge().queued_request()?)))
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
            (_, None) if request.route.is_remote() => {
                MergeStep::Sent(Push { commit: commit_of(&board[ix]), base: request.target.clone(), ..Push::default() })
            }
            (_, None) => {
                let landed = |task| Landed {
                    commit: commit_of(&board[ix]),
                    head: commit_of(&board[task]),
                    batch: Some(request.batch),
                    remote: None,
                };
                let carried = board.unmerged_ancestors(ix).into_iter().map(|other| (other, landed(other))).collect();
                MergeStep::Finish { landed: landed(ix), carried }
            }
        };
        let step = MergeOrder::Step { task: ix, batch: request.batch, step };
        engine.command(now, &Caller::Person, step).map(drop)
    }
}
