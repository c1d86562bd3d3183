//! Warning at 80% of a budget, and stopping the work under one that is spent.

use super::Engine;
use crate::base::units::{Millis, Skew, Time};
use crate::board::budget::{Gauge, Level, Resource};
use crate::board::causes::Interruption;
use crate::board::event::{BudgetEvent, MissionEvent, TaskEvent};
use crate::board::{AttemptId, MissionIx, Status, Task};
use std::collections::{BTreeMap, BTreeSet};

impl Engine {
    /// Takes how far the clock has jumped in all during each of some attempts, and records what is new of that.
    /// It must come before anything else that happens at `now`, or a budget could count the jump.
    pub fn follow_clock(&mut self, now: Time, skipped: impl IntoIterator<Item = (AttemptId, Skew)>) {
        self.now = now;
        let mut of_missions: BTreeMap<MissionIx, Skew> = BTreeMap::new();
        for (attempt, total) in skipped {
            let ix = attempt.task;
            let known = self.board[ix].attempts.last().map(|attempt| attempt.skipped).unwrap_or_default();
            let jump = total.beyond(known);
            if !jump.is_jump() || self.board.live_attempt(ix) != Some(attempt) {
                continue;
            }
            self.task_event(ix, TaskEvent::Budget(BudgetEvent::ClockJumped(jump)));
            self.instruct(ix);
            // Attempts that ran side by side met the same jumps, except for those that had ended by then.
            let largest = of_missions.entry(self.board[ix].mission).or_default();
            *largest = std::cmp::max_by_key(*largest, jump, |jump| jump.size());
        }
        for (ix, jump) in of_missions {
            self.mission_event(ix, MissionEvent::Budget(BudgetEvent::ClockJumped(jump)));
        }
    }

    pub(super) fn check_budgets(&mut self) {
        let mut tasks = std::mem::take(&mut self.touched_tasks);
        tasks.extend(self.board.with_status(Status::Running));
        for ix in tasks {
            let task = &self.board[ix];
            if task.status().is_finished() {
                continue;
            }
            if let Some(event) = change(task.account.level, &self.board.task_gauges(ix, self.now)) {
                self.task_event(ix, TaskEvent::Budget(event));
            }
            if self.board[ix].account.level == Level::Spent {
                self.interrupt_where(Interruption::TaskBudgetSpent, |other, task| other == ix && is_spending(task));
            }
        }
        for ix in &self.busy_missions() | &self.touched_missions {
            if self.board[ix].end.is_some() || self.board.unfinished(ix) == 0 {
                continue;
            }
            if let Some(event) = change(self.board[ix].account.level, &self.board.mission_gauges(ix, self.now)) {
                self.mission_event(ix, MissionEvent::Budget(event));
            }
            if self.board[ix].account.level == Level::Spent {
                self.interrupt_where(Interruption::MissionBudgetSpent, |_, task| {
                    task.mission == ix && is_spending(task)
                });
            }
        }
    }

    /// When the passing of time alone next moves a budget to another level.
    pub(super) fn budget_deadline(&self) -> Option<Time> {
        let of_tasks =
            self.board.with_status(Status::Running).iter().flat_map(|&ix| self.board.task_gauges(ix, self.now));
        let of_missions = self.busy_missions().into_iter().flat_map(|ix| self.board.mission_gauges(ix, self.now));
        let clocks = of_tasks.chain(of_missions).filter(|gauge| gauge.resource == Resource::Time);
        clocks.filter_map(Gauge::to_next_level).min().map(|left| self.now + Millis(left))
    }

    fn busy_missions(&self) -> BTreeSet<MissionIx> {
        self.board.with_status(Status::Running).iter().map(|&ix| self.board[ix].mission).collect()
    }
}

fn change(known: Level, gauges: &[Gauge]) -> Option<BudgetEvent> {
    let fullest = Gauge::fullest(gauges);
    let level = fullest.map_or(Level::Fine, Gauge::level);
    (level != known).then_some(BudgetEvent::Reached(level, fullest))
}

/// Work that has been reported stands, and is left to pass its gates.
fn is_spending(task: &Task) -> bool {
    task.live().is_some_and(|live| {
        live.report.is_none() && !matches!(live.activity, crate::board::attempt::Activity::Verifying { .. })
    })
}
