//! Warning at 80% of a budget, and stopping the work under one that is spent.

use crate::base::units::{Millis, Skew, Time};
use crate::board::event::{BudgetEvent, MissionEvent, TaskEvent};
use crate::board::mission::{Budget, Gauge, Level, Resource};
use crate::board::task::Interruption;
use crate::board::{AttemptId, Board, MissionIx, Status, Task};
use crate::engine::stopping::interrupt_where;
use crate::engine::transaction::Transaction;
use std::collections::{BTreeMap, BTreeSet};

pub fn follow_clock(tx: &mut Transaction, skipped: impl IntoIterator<Item = (AttemptId, Skew)>) {
    let mut of_missions: BTreeMap<MissionIx, Skew> = BTreeMap::new();
    for (attempt, total) in skipped {
        let ix = attempt.task;
        let known = tx.board[ix].attempts.last().map(|attempt| attempt.skipped).unwrap_or_default();
        let jump = total.beyond(known);
        if !jump.is_jump() || tx.board.live_attempt(ix) != Some(attempt) {
            continue;
        }
        tx.task_event(ix, TaskEvent::Budget(BudgetEvent::ClockJumped(jump)));
        tx.instruct(ix);
        // Attempts that ran side by side met the same jumps, except for those that had ended by then.
        let largest = of_missions.entry(tx.board[ix].mission).or_default();
        *largest = std::cmp::max_by_key(*largest, jump, |jump| jump.size());
    }
    for (ix, jump) in of_missions {
        tx.mission_event(ix, MissionEvent::Budget(BudgetEvent::ClockJumped(jump)));
    }
}

pub fn check_budgets(tx: &mut Transaction) {
    let mut tasks = std::mem::take(&mut tx.touched_tasks);
    tasks.extend(tx.board.with_status(Status::Running));
    for ix in tasks {
        let task = &tx.board[ix];
        if task.status().is_finished() {
            continue;
        }
        if let Some(event) = change(task.account.level, &tx.board.task_gauges(ix, tx.now)) {
            tx.task_event(ix, TaskEvent::Budget(event));
        }
        if tx.board[ix].account.level == Level::Spent {
            interrupt_where(tx, Interruption::TaskBudgetSpent, |other, task| other == ix && is_spending(task));
        }
    }
    for ix in &busy_missions(&tx.board) | &tx.touched_missions {
        if tx.board[ix].end.is_some() || tx.board.unfinished(ix) == 0 {
            continue;
        }
        if let Some(event) = change(tx.board[ix].account.level, &tx.board.mission_gauges(ix, tx.now)) {
            tx.mission_event(ix, MissionEvent::Budget(event));
        }
        if tx.board[ix].account.level == Level::Spent {
            interrupt_where(tx, Interruption::MissionBudgetSpent, |_, task| task.mission == ix && is_spending(task));
        }
        check_unasked_cost(tx, ix);
    }
}

fn check_unasked_cost(tx: &mut Transaction, ix: MissionIx) {
    let mission = &tx.board[ix];
    let is_over =
        mission.unasked_cost >= tx.board.setup.rules.unasked_cost && tx.board.mission_budget(ix) == Budget::default();
    let has_spawned_work =
        || tx.board.queue().lines().any(|(lane, _)| lane.mission == ix && lane.is_spawned && !lane.is_ask);
    match (is_over, mission.asks_to_spend) {
        (true, false) if has_spawned_work() => {
            tx.mission_event(ix, MissionEvent::SpendingQueried(mission.unasked_cost))
        }
        (false, true) => tx.mission_event(ix, MissionEvent::SpendingAllowed),
        _ => {}
    }
}

/// When the passing of time alone next moves a budget to another level.
pub fn budget_deadline(tx: &Transaction) -> Option<Time> {
    let board = &tx.board;
    let working = board.with_status(Status::Running).iter().filter(|&&ix| board[ix].request().is_none());
    let of_tasks = working.flat_map(|&ix| board.task_gauges(ix, tx.now));
    let ticking = busy_missions(board).into_iter().filter(|&ix| board[ix].busy_since.is_some());
    let of_missions = ticking.flat_map(|ix| board.mission_gauges(ix, tx.now));
    let clocks = of_tasks.chain(of_missions).filter(|gauge| gauge.resource == Resource::Time);
    clocks.filter_map(Gauge::to_next_level).min().map(|left| tx.now + Millis(left))
}

fn busy_missions(board: &Board) -> BTreeSet<MissionIx> {
    board.with_status(Status::Running).iter().map(|&ix| board[ix].mission).collect()
}

fn change(known: Level, gauges: &[Gauge]) -> Option<BudgetEvent> {
    let fullest = Gauge::fullest(gauges);
    let level = fullest.map_or(Level::Fine, Gauge::level);
    (level != known).then_some(BudgetEvent::Reached(level, fullest))
}

/// Work that has been reported stands, and is left to pass its gates.
fn is_spending(task: &Task) -> bool {
    task.live().is_some_and(|live| {
        live.report.is_none() && !matches!(live.activity, crate::board::task::attempt::Activity::Verifying { .. })
    })
}
