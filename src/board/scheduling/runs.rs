//! How long finished work took and what it spent, which is the best guess for work like it.

use crate::base::units::Millis;
use crate::board::shelf::Lookup;
use crate::board::task::{AttemptKind, AttemptResult, Run};
use crate::board::{Board, Head, Task};

/// How many of each worker's latest runs the board remembers.
const REMEMBERED: usize = 50;

impl Task {
    /// Its latest attempt that did the work to the end.
    pub fn own_last_run(&self) -> Option<Run> {
        self.attempts.iter().rev().filter(|attempt| attempt.kind == AttemptKind::Work).find_map(|attempt| {
            let end = attempt.end.as_ref().filter(|end| end.result == AttemptResult::Done)?;
            Some(Run { time: attempt.elapsed(end.at).max(Millis(1)), usage: attempt.usage })
        })
    }

    /// That, or else its run in an earlier mission of the same plan.
    pub fn last_run(&self) -> Option<Run> {
        self.own_last_run().or(self.earlier_run)
    }

    pub fn usual_time(&self) -> Option<Millis> {
        self.spec.estimate.or_else(|| Some(self.last_run()?.time))
    }
}

impl Head {
    pub(in crate::board) fn remember_run(&mut self, task: &Task) {
        let Some(run) = task.own_last_run().filter(|_| task.does_the_work()) else { return };
        let runs = self.recent_runs.entry(task.worker().to_owned()).or_default();
        runs.push(run);
        runs.drain(..runs.len().saturating_sub(REMEMBERED));
    }
}

impl Board {
    /// The median of the latest runs of the task's worker.
    pub fn typical_time(&self, task: &Task) -> Option<Millis> {
        let mut times = Vec::from_iter(self.stored().head.recent_runs.get(task.worker())?.iter().map(|run| run.time));
        times.sort();
        times.get(times.len() / 2).copied()
    }

    /// The run of the task `id` in the latest mission of `plan` that got it done.
    pub fn earlier_run(&self, plan: &str, id: &str) -> Lookup<Option<Run>> {
        for mission in self.missions().rev().filter(|&mission| self[mission].plan == plan) {
            if let Some(latest) = self.member(mission, id)?.map(|ix| &self[ix]) {
                return Ok(latest.own_last_run().filter(|_| latest.is_done()).or(latest.earlier_run));
            }
        }
        Ok(None)
    }
}
