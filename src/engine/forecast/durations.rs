//! How long a task is expected to take, and on what grounds.

use crate::base::units::{Millis, Time};
use crate::board::mission::Usage;
use crate::board::task::{Block, Run};
use crate::board::{Board, Status, Task};
use std::collections::BTreeMap;

/// How the guesses turn out. Known durations are the same at every pace.
#[derive(Clone, Copy)]
pub enum Pace {
    Quick,
    Typical,
    Slow,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Grounds {
    /// Its estimate, or its last run.
    Known,
    /// Other tasks of its worker, or for one that is overdue, how long it has run.
    Guessed,
    None,
}

pub struct Expected {
    /// From now, for a task that is running.
    pub time: Millis,
    pub usage: Usage,
    pub grounds: Grounds,
}

/// Each worker's latest runs, the shortest first.
pub struct Durations(BTreeMap<String, Vec<Run>>);

impl Durations {
    pub fn of(board: &Board) -> Durations {
        let mut runs = board.stored().head.recent_runs.clone();
        // Only accepted work is remembered, and all of a first day's may still be in review.
        for task in board.with_status(Status::Blocked).iter().map(|&ix| &board[ix]) {
            if let Some(run) = task.own_last_run().filter(|_| task.block() == Some(&Block::Review)) {
                runs.entry(task.worker().to_owned()).or_default().push(run);
            }
        }
        runs.values_mut().for_each(|runs| runs.sort_by_key(|run| run.time));
        Durations(runs)
    }

    /// For an attempt that is yet to start.
    pub fn whole(&self, task: &Task, pace: Pace) -> Expected {
        let runs = self.0.get(task.worker()).map_or(&[][..], Vec::as_slice);
        let median = runs.get(runs.len() / 2);
        let usage = task.last_run().or(median.copied()).map(|run| run.usage).unwrap_or_default();
        let (time, grounds) = match (task.usual_time(), median, pace) {
            (Some(time), ..) => (time, Grounds::Known),
            (None, None, _) => (Millis(1), Grounds::None),
            (None, Some(median), Pace::Typical) => (median.time, Grounds::Guessed),
            // A few runs say little of the spread, so the range is never narrower than half to double.
            (None, Some(median), Pace::Quick) => {
                (runs[runs.len() / 4].time.min(Millis(median.time.0 / 2)), Grounds::Guessed)
            }
            (None, Some(median), Pace::Slow) => {
                (runs[runs.len() * 3 / 4].time.max(median.time + median.time), Grounds::Guessed)
            }
        };
        Expected { time, usage, grounds }
    }

    /// For the attempt that `task` is on at `now`, or else its next.
    pub fn remaining(&self, task: &Task, pace: Pace, now: Time) -> Expected {
        let whole = self.whole(task, pace);
        let Some((live, attempt)) = task.live().zip(task.attempts.last()) else { return whole };
        let worked = attempt.elapsed(now).0.saturating_sub(live.waited_until(now).0);
        let expected = match pace {
            _ if worked <= whole.time.0 || whole.grounds == Grounds::None => {
                Expected { time: Millis(whole.time.0.saturating_sub(worked)), ..whole }
            }
            Pace::Quick => Expected { time: Millis::ZERO, grounds: Grounds::Guessed, ..whole },
            Pace::Typical => Expected { time: Millis(worked / 4), grounds: Grounds::Guessed, ..whole },
            Pace::Slow => Expected { time: Millis(worked), grounds: Grounds::Guessed, ..whole },
        };
        // The step that it is on counts as done, which gives the soonest end that its own plan allows.
        let step = live.conversation.step.as_ref().filter(|_| expected.grounds != Grounds::Known);
        let by_plan =
            step.map_or(0, |step| worked * step.of.saturating_sub(step.number) as u64 / step.number.max(1) as u64);
        Expected { time: expected.time.max(Millis(by_plan)), ..expected }
    }
}
