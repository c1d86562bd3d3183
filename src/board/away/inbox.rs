//! Everything that needs a person, with what holds up the most work first.

use super::assumptions::AssumptionId;
use crate::base::units::Time;
use crate::board::mission::{Approval, Gauge, Level, Resource};
use crate::board::task::Block;
use crate::board::{Board, MissionIx, Status, TaskIx};
use std::cmp::Reverse;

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
    /// An outage that has gone on for long, by a task that it concerns. The board keeps trying.
    Outage(TaskIx),
    /// Work goes on, and none of it lands.
    Assumption(AssumptionId),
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
            Need::Task(ix)
            | Need::Request(ix)
            | Need::TaskBudget(ix)
            | Need::Merge(ix)
            | Need::Quiet(ix)
            | Need::Outage(ix)
            | Need::Assumption(AssumptionId { task: ix, .. }) => Some(ix),
            Need::MissionBudget(_) | Need::Plan(_) => None,
        }
    }

    pub fn holds_up_work(self) -> bool {
        !matches!(self, Need::Merge(_) | Need::Quiet(_) | Need::Outage(_) | Need::Assumption(_))
    }

    pub fn mission(self, board: &Board) -> MissionIx {
        match self {
            Need::Task(ix)
            | Need::Request(ix)
            | Need::TaskBudget(ix)
            | Need::Merge(ix)
            | Need::Quiet(ix)
            | Need::Outage(ix)
            | Need::Assumption(AssumptionId { task: ix, .. }) => board[ix].mission,
            Need::MissionBudget(ix) | Need::Plan(ix) => ix,
        }
    }

    /// The task's or the mission's name.
    pub fn name(self, board: &Board) -> String {
        self.task().map_or_else(|| board[self.mission(board)].name.clone(), |ix| board.name(ix))
    }

    /// Answers that one key picks.
    pub fn options(self, board: &Board) -> &[String] {
        match self {
            Need::Assumption(id) => board.assumption(id).map_or(&[], |assumption| &assumption.guess.options),
            _ => self.task().map_or(&[], |ix| board[ix].options()),
        }
    }

    /// The event that brought it, so that an answer cannot land on another.
    pub fn asked_seq(self, board: &Board) -> Option<u64> {
        match self {
            Need::Assumption(id) => Some(id.seq),
            _ => self.task().map(|ix| board[ix].asked_seq()),
        }
    }

    pub fn spent_gauge(self, board: &Board, now: Time) -> Option<Gauge> {
        match self {
            Need::TaskBudget(ix) => Gauge::fullest(&board.task_gauges(ix, now)),
            Need::MissionBudget(ix) if board[ix].asks_to_spend => {
                let used = board[ix].account.usage.amount(Resource::Cost);
                Some(Gauge { resource: Resource::Cost, used, limit: used })
            }
            Need::MissionBudget(ix) => Gauge::fullest(&board.mission_gauges(ix, now)),
            _ => None,
        }
    }
}

impl Board {
    /// What holds up work until a person acts.
    pub fn needs(&self) -> impl Iterator<Item = Need> + '_ {
        self.needs_in(None)
    }

    /// Tasks that one cause has stopped are one need, which goes by the first of them in `mission`.
    pub fn needs_in(&self, mission: Option<MissionIx>) -> impl Iterator<Item = Need> + '_ {
        let of_tasks = [Status::Blocked, Status::Failed].into_iter().flat_map(|status| self.with_status(status));
        let of_missions = self.missions().flat_map(|ix| self.needs_of_mission(ix));
        let mut causes: Vec<&Block> = Vec::new();
        let is_first_of_its_cause = move |need: &Need| {
            let Some(block) = need.task().and_then(|ix| self[ix].block()).filter(|it| it.can_be_shared()) else {
                return true;
            };
            let is_first = !causes.iter().any(|cause| cause.has_cause_of(block));
            causes.extend(is_first.then_some(block));
            is_first
        };
        (of_tasks.map(|&ix| Need::Task(ix)))
            .chain(self.requesting().map(Need::Request))
            .chain(self.out_of_budget().iter().map(|&ix| Need::TaskBudget(ix)))
            .chain(of_missions)
            .filter(move |need| mission.is_none_or(|only| only == need.mission(self)))
            .filter(|need| self[need.mission(self)].end.is_none())
            .filter(is_first_of_its_cause)
    }

    /// `ix`, and the tasks that an answer to it frees too.
    pub fn stopped_like(&self, ix: TaskIx) -> Vec<TaskIx> {
        let Some(block) = self[ix].block().filter(|block| block.can_be_shared()) else { return vec![ix] };
        let is_alike = |other: &TaskIx| self[*other].block().is_some_and(|other| other.has_cause_of(block));
        self.with_status(Status::Blocked).iter().copied().filter(is_alike).collect()
    }

    /// Those that concern the mission as a whole.
    pub fn needs_of_mission(&self, ix: MissionIx) -> impl Iterator<Item = Need> + use<> {
        let is_stopped = self[ix].account.level == Level::Spent || self[ix].asks_to_spend;
        let spent = is_stopped && self.count(ix, Status::Ready) > 0;
        let proposed = self[ix].approval == Approval::Proposed;
        [spent.then_some(Need::MissionBudget(ix)), proposed.then_some(Need::Plan(ix))].into_iter().flatten()
    }

    pub fn inbox(&self) -> Vec<Item> {
        self.inbox_of(None)
    }

    pub fn inbox_of(&self, mission: Option<MissionIx>) -> Vec<Item> {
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
        let mut items: Vec<Item> = self.needs_in(mission).map(|need| Item { need, holds_up: holds_up(need) }).collect();
        // A request expires, so it comes first.
        items.sort_by_key(|item| {
            (
                !matches!(item.need, Need::Request(_)),
                Reverse(item.holds_up),
                item.need.task().map(|ix| self[ix].since_seq),
            )
        });
        // The answers to these decide which of the work below is worth reading.
        let assumed = |id: AssumptionId| Item { need: Need::Assumption(id), holds_up: self.held_up_by(id.task).len() };
        let after_requests = items.partition_point(|item| matches!(item.need, Need::Request(_)));
        items.splice(after_requests..after_requests, self.open_assumptions().into_iter().map(assumed));
        let notices = self.outage_witnesses().map(Need::Outage).chain(self.quiet().map(Need::Quiet));
        items.extend(notices.map(|need| Item { need, holds_up: holds_up(need) }));
        let mut unmerged: Vec<TaskIx> = self.awaiting_merge().collect();
        unmerged.sort_by_cached_key(|&ix| (self.is_ready_to_merge(ix), self[ix].since_seq));
        items.extend(unmerged.into_iter().map(|ix| Item { need: Need::Merge(ix), holds_up: 0 }));
        items.retain(|item| mission.is_none_or(|only| only == item.need.mission(self)));
        items
    }

    pub fn open_inquiries(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.inquiries.iter().copied()
    }

    /// The agent that could take over `ix`, if that is a reconciliation that waits for a person.
    pub fn reconciler_for(&self, ix: TaskIx) -> Option<&str> {
        let (task, rules) = (&self[ix], &self.setup.rules);
        let is_waiting = task.is_reconciliation() && task.block().is_some() && task.spec.agent().is_none();
        let authors = task.parents.iter().filter_map(|&parent| self[parent].spec.agent());
        let can_do_it = |name: &&str| rules.agents.get(*name).is_some_and(|it| !it.is_read_only && !it.is_missing);
        let all = rules.agents.keys().map(String::as_str);
        authors.chain(rules.defaults.spec.agent()).chain(all).filter(|_| is_waiting).find(can_do_it)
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
