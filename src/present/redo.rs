//! What a redo would do, for a person to read before it is done.

use super::usage::UsageView;
use crate::base::text::{counted, gist, listed};
use crate::base::units::{Millis, Time};
use crate::board::away::{Left, RedoPlan};
use crate::board::mission::Usage;
use crate::board::{Board, Status, TaskIx};
use extend::ext;
use serde::Serialize;

const MOST_NAMED: usize = 20;

#[derive(Serialize)]
pub struct RedoView {
    tasks: Vec<String>,
    told: Vec<String>,
    /// What those tasks took and spent the last time.
    seconds: f64,
    usage: UsageView,
}

#[ext(pub, name = RedoWords)]
impl RedoPlan {
    fn view(&self, board: &Board, now: Time) -> RedoView {
        let ids = |tasks: &[TaskIx]| tasks.iter().map(|&ix| board[ix].id.clone()).collect();
        let tasks = self.to_run(board);
        let (time, usage) = last_spent(board, &tasks, now).unwrap_or((Millis::ZERO, Usage::default().into()));
        RedoView { tasks: ids(&tasks), told: ids(&self.told), seconds: time.as_secs_f64(), usage }
    }

    /// The tasks that would run or ask again. A corrected `ask` does neither.
    fn to_run(&self, board: &Board) -> Vec<TaskIx> {
        let runs = |ix: &TaskIx| *ix != self.root || !board[*ix].spec.is_ask();
        self.again.iter().chain(&self.woken).copied().filter(runs).collect()
    }

    /// `3 tasks to run again. Last time that took 42m00s and 1.2M tokens, $4.10.`
    fn headline(&self, board: &Board, now: Time) -> String {
        let tasks = self.to_run(board);
        if tasks.is_empty() {
            return match self.left.is_empty() {
                _ if !self.told.is_empty() => "Nothing runs again.",
                true => "Nothing has built on that answer, so nothing runs again.",
                false => "Nothing runs again: the work that built on that answer keeps the old one.",
            }
            .to_owned();
        }
        let cost = last_cost(board, &tasks, now).map(|cost| format!(" Last time that took {cost}."));
        format!("{} to run again.{}", counted(tasks.len(), "task"), cost.unwrap_or_default())
    }

    /// What happens to one of those, and what it cost.
    fn fate(&self, board: &Board, ix: TaskIx, now: Time) -> String {
        let task = &board[ix];
        let what = match task.status() {
            _ if self.woken.contains(&ix) => Some("hears how its tasks end"),
            _ if task.spec.is_ask() => Some("asks you again"),
            Status::Running => Some("is stopped first"),
            _ if task.merge().is_in_queue() => Some("leaves the merge queue"),
            _ if task.attempts.iter().all(|attempt| attempt.started_seq < task.taken_back.redone) => {
                Some("has yet to run since the last redo")
            }
            _ => None,
        };
        last_cost(board, &[ix], now).into_iter().chain(what.map(str::to_owned)).collect::<Vec<_>>().join("; ")
    }

    /// What is being taken back, if that was an answer.
    fn old_answer(&self, board: &Board) -> Option<String> {
        let task = &board[self.root];
        let answer = if task.spec.is_ask() { task.result() } else { task.latest_answer() };
        answer.map(|answer| format!("{} was told \"{}\".", task.id, gist(answer, 200)))
    }

    /// What is cancelled, and what is left alone.
    fn remarks(&self, board: &Board) -> Vec<String> {
        let left = |wanted| self.left.iter().filter(|(_, why)| *why == wanted).map(|(ix, _)| *ix).collect();
        let groups: [(&str, Vec<TaskIx>); 7] = [
            ("At work, and told the new answer", self.told.clone()),
            ("Already merged, and left alone", left(Left::Merged)),
            ("Marked done without a run, and left alone", left(Left::DoneElsewhere)),
            ("Built on those, and so left alone too", left(Left::Downstream)),
            ("Cancelled, unless their spawner adds them again", self.dropped.clone()),
            ("Left done, unless their spawner adds them again", left(Left::Spawned)),
            ("Their changes are dropped, and saved", self.stale.clone()),
        ];
        let remark = |(what, tasks): (&str, Vec<TaskIx>)| {
            format!("{what}: {}.", listed(tasks.iter().map(|&ix| &board[ix].id), MOST_NAMED))
        };
        groups.into_iter().filter(|(_, tasks)| !tasks.is_empty()).map(remark).collect()
    }
}

fn last_cost(board: &Board, tasks: &[TaskIx], now: Time) -> Option<String> {
    let (time, usage) = last_spent(board, tasks, now)?;
    Some(usage.summary().map_or(time.rough(), |usage| format!("{} and {usage}", time.rough())))
}

/// Of their attempts since they were last redone.
fn last_spent(board: &Board, tasks: &[TaskIx], now: Time) -> Option<(Millis, UsageView)> {
    let attempts = || {
        let latest = |&ix: &TaskIx| {
            board[ix].attempts.iter().filter(move |attempt| attempt.started_seq > board[ix].taken_back.redone)
        };
        tasks.iter().flat_map(latest)
    };
    attempts().next()?;
    let time = attempts().fold(Millis::ZERO, |sum, attempt| sum + attempt.elapsed(now));
    let usage = attempts().fold(Usage::default(), |sum, attempt| sum + attempt.usage);
    let cost_is_lower_bound = attempts().any(|attempt| attempt.usage.tokens > 0 && attempt.usage.cost.is_none());
    Some((time, UsageView { cost_is_lower_bound, ..usage.into() }))
}
