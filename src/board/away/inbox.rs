//! Everything that needs a person, with what holds up the most work first.

use crate::base::units::Time;
use crate::board::mission::{Approval, Gauge, Level};
use crate::board::task::Block;
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Counting dependents stops after this many steps in all, so a huge inbox stays quick.
const COUNTING_STEPS: usize = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A blocked or failed task.
    Task(TaskIx),
    /// A running task whose agent waits for a decision.
    Request(TaskIx),
    TaskBudget(TaskIx),
    MissionBudget(MissionIx),
    Plan(MissionIx),
    /// Done work that is not merged. It holds nothing up.
    Merge(TaskIx),
    /// A running task that may be stuck. It may as well go on by itself.
    Quiet(TaskIx),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    pub need: Need,
    /// How many other tasks wait on it.
    pub holds_up: usize,
}

impl Need {
    pub fn task(self) -> Option<TaskIx> {
        match self {
            Need::Task(ix) | Need::Request(ix) | Need::TaskBudget(ix) | Need::Merge(ix) | Need::Quiet(ix) => Some(ix),
            Need::MissionBudget(_) | Need::Plan(_) => None,
        }
    }

    pub fn holds_up_work(self) -> bool {
        !matches!(self, Need::Merge(_) | Need::Quiet(_))
    }

    pub fn mission(self, board: &Board) -> MissionIx {
        match self {
            Need::Task(ix) | Need::Request(ix) | Need::TaskBudget(ix) | Need::Merge(ix) | Need::Quiet(ix) => {
                board[ix].mission
            }
            Need::MissionBudget(ix) | Need::Plan(ix) => ix,
        }
    }

    /// The task's or the mission's name.
    pub fn name(self, board: &Board) -> String {
        self.task().map_or_else(|| board[self.mission(board)].name.clone(), |ix| board.name(ix))
    }

    pub fn spent_gauge(self, board: &Board, now: Time) -> Option<Gauge> {
        match self {
            Need::TaskBudget(ix) => Gauge::fullest(&board.task_gauges(ix, now)),
            Need::MissionBudget(ix) => Gauge::fullest(&board.mission_gauges(ix, now)),
            Need::Task(_) | Need::Request(_) | Need::Plan(_) | Need::Merge(_) | Need::Quiet(_) => None,
        }
    }
}

impl Task {
    fn lacks_sandbox(&self) -> bool {
        matches!(self.block(), Some(Block::NoSandbox(_)))
    }
}

impl Board {
    /// What holds up work until a person acts.
    pub fn needs(&self) -> impl Iterator<Item = Need> + '_ {
        let of_tasks = [Status::Blocked, Status::Failed].into_iter().flat_map(|status| self.with_status(status));
        let mut told_of_sandbox = BTreeSet::new();
        let of_tasks =
            of_tasks.filter(move |&&ix| !self[ix].lacks_sandbox() || told_of_sandbox.insert(self[ix].mission));
        let of_missions = self.missions().flat_map(|ix| self.needs_of_mission(ix));
        (of_tasks.map(|&ix| Need::Task(ix)))
            .chain(self.requesting().map(Need::Request))
            .chain(self.out_of_budget().iter().map(|&ix| Need::TaskBudget(ix)))
            .chain(of_missions)
            .filter(|need| self[need.mission(self)].end.is_none())
    }

    /// `ix`, and the tasks that an answer to it frees too.
    pub fn stopped_like(&self, ix: TaskIx) -> Vec<TaskIx> {
        match self[ix].lacks_sandbox() {
            true => {
                self.with_status(Status::Blocked).iter().copied().filter(|&other| self[other].lacks_sandbox()).collect()
            }
            false => vec![ix],
        }
    }

    /// Those that concern the mission as a whole.
    pub fn needs_of_mission(&self, ix: MissionIx) -> impl Iterator<Item = Need> + use<> {
        let spent = self[ix].account.level == Level::Spent && self.count(ix, Status::Ready) > 0;
        let proposed = self[ix].approval == Approval::Proposed;
        [spent.then_some(Need::MissionBudget(ix)), proposed.then_some(Need::Plan(ix))].into_iter().flatten()
    }

    pub fn inbox(&self) -> Vec<Item> {
        let mut steps = 0;
        let mut holds_up = |need: Need| match need.task() {
            Some(ix) if steps > COUNTING_STEPS => self.children(ix).len(),
            Some(ix) => {
                let alike = self.stopped_like(ix);
                let count = self.dependents(&alike).len() + alike.len() - 1;
                steps += count;
                count
            }
            None => self.unfinished(need.mission(self)),
        };
        let mut items: Vec<Item> = self.needs().map(|need| Item { need, holds_up: holds_up(need) }).collect();
        // A request expires, so it comes first.
        items.sort_by_key(|item| {
            (
                !matches!(item.need, Need::Request(_)),
                Reverse(item.holds_up),
                item.need.task().map(|ix| self[ix].since_seq),
            )
        });
        items.extend(self.quiet().map(Need::Quiet).map(|need| Item { need, holds_up: holds_up(need) }));
        let mut unmerged: Vec<TaskIx> = self.awaiting_merge().collect();
        unmerged.sort_by_cached_key(|&ix| (self.is_ready_to_merge(ix), self[ix].since_seq));
        items.extend(unmerged.into_iter().map(|ix| Item { need: Need::Merge(ix), holds_up: 0 }));
        items
    }

    /// The tasks whose work the review `ix` looked at.
    pub fn authors(&self, ix: TaskIx) -> Vec<TaskIx> {
        let did_work = |parent: &TaskIx| {
            let task = &self[*parent];
            task.is_done() && !task.spec.is_ask() && !task.is_reconciliation()
        };
        let parents: Vec<TaskIx> = self[ix].parents.iter().copied().filter(did_work).collect();
        let agents: Vec<TaskIx> =
            parents.iter().copied().filter(|&parent| self[parent].spec.agent().is_some()).collect();
        if agents.is_empty() { parents } else { agents }
    }

    /// The tasks that wait for the plan of `mission` to be approved.
    pub fn proposal(&self, mission: MissionIx) -> Vec<TaskIx> {
        self.open_members(mission).filter(|&ix| self[ix].spawner().is_some() && !self[ix].is_delegated()).collect()
    }
}
