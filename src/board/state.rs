//! The board: all tasks and missions, and ways to look them up.

use super::index::{Index, MissionIndex};
use super::logins::{Outage, Quota};
use super::mission::{Budget, COORDINATOR, Gauge, Resource};
use super::scheduling::{Queue, QueuePosition};
use super::setup::Setup;
use super::shelf::{Bundles, ByTask};
use super::steering::{Grant, Rule};
use super::task::Run;
use super::{AttemptId, Mission, MissionIx, Status, Task, TaskIx};
use crate::base::units::{Delay, Millis, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The stored state that belongs to no task or mission.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The last event applied.
    pub seq: u64,
    /// These three are by login.
    pub cooldowns: BTreeMap<String, Delay>,
    #[serde(default)]
    pub outages: BTreeMap<String, Outage>,
    #[serde(default)]
    pub quotas: BTreeMap<String, Quota>,
    pub grants: Vec<Grant>,
    /// By worker, the oldest first.
    pub recent_runs: BTreeMap<String, Vec<Run>>,
}

/// All stored state. Tasks are shared, so taking one is cheap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub head: Head,
    pub missions: Vec<Arc<Mission>>,
    /// Those that are in memory.
    pub tasks: ByTask<Arc<Task>>,
    /// With those on the shelf.
    pub task_count: usize,
    /// In the order that they were shelved.
    pub shelf: Bundles,
}

/// What was touched since the last commit, as it was before; `None` if it did not exist.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub head: Option<Head>,
    pub missions: BTreeMap<MissionIx, Option<Arc<Mission>>>,
    pub tasks: BTreeMap<TaskIx, Option<Arc<Task>>>,
}

#[derive(Clone, Debug, Default)]
pub struct Board {
    pub(super) stored: Snapshot,
    pub(super) index: Index,
    pub(super) changes: Changes,
    pub setup: Setup,
}

impl std::ops::Index<TaskIx> for Board {
    type Output = Task;
    fn index(&self, ix: TaskIx) -> &Task {
        &self.stored.tasks[ix]
    }
}

impl std::ops::Index<MissionIx> for Board {
    type Output = Mission;
    fn index(&self, ix: MissionIx) -> &Mission {
        &self.stored.missions[ix.get()]
    }
}

impl Board {
    pub fn restore(stored: Snapshot, setup: Setup) -> Board {
        let mut board = Board { stored, setup, ..Board::default() };
        board.reindex();
        board
    }

    /// Works the index out from scratch.
    pub(super) fn reindex(&mut self) {
        let mut index = Index::default();
        index.missions.resize_with(self.stored.missions.len(), MissionIndex::default);
        for (ix, task) in self.stored.tasks.iter() {
            index.enrol(ix, task);
            index.link(&self.stored.tasks, ix, true);
            index.file(ix, task, true);
        }
        self.shelved().for_each(|bundle| index.count_shelved(bundle));
        index.refresh_ranks(&self.stored.tasks);
        index.shape = self.index.shape + 1;
        self.index = index;
    }

    pub fn stored(&self) -> &Snapshot {
        &self.stored
    }

    /// Call before ranks are read. It walks the ancestors of what changed, so it waits until then.
    pub fn refresh_ranks(&mut self) {
        self.index.refresh_ranks(&self.stored.tasks);
    }

    /// Accepts everything applied since the last commit.
    pub fn commit(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Undoes everything applied since the last commit.
    pub fn roll_back(&mut self) {
        let Changes { head, missions, tasks } = self.commit();
        let stored = &mut self.stored;
        if let Some(head) = head {
            stored.head = head;
        }
        for (ix, before) in missions {
            match before {
                Some(before) => stored.missions[ix.get()] = before,
                None => stored.missions.truncate(ix.get()),
            }
        }
        for (ix, before) in tasks {
            if before.is_none() {
                stored.task_count = stored.task_count.min(ix.get());
            }
            *stored.tasks.slot(ix) = before;
        }
        self.reindex();
    }

    /// Becomes an earlier or later state of itself, with nothing on the shelf. That is quick where the graph is the same.
    pub fn return_to(&mut self, other: &Snapshot) {
        let is_same_size = (self.task_count(), self.missions().len()) == (other.task_count, other.missions.len());
        let before = std::mem::replace(&mut self.stored, other.clone()).tasks;
        let pairs = before.iter().zip(other.tasks.iter()).map(|((ix, old), (_, new))| (ix, old, new));
        let changed: Vec<_> = pairs.filter(|(_, old, new)| !Arc::ptr_eq(old, new)).collect();
        if !is_same_size || changed.iter().any(|(_, old, new)| (&old.parents, old.weight) != (&new.parents, new.weight))
        {
            return self.reindex();
        }
        for (ix, old, new) in changed {
            self.index.file(ix, old, false);
            self.index.file(ix, new, true);
            if old.is_done() != new.is_done() {
                self.index.release(ix, new.is_done());
            }
        }
    }

    /// Whether the indexes equal ones built from scratch.
    #[cfg(test)]
    pub fn is_consistent(&self) -> bool {
        let mut fresh = Board::restore(self.stored.clone(), Setup::default()).index;
        let mut own = self.index.clone();
        own.refresh_ranks(&self.stored.tasks);
        fresh.shape = own.shape;
        let resting = own.resting.take();
        fresh == own && resting.is_none_or(|known| known == self.find_resting())
    }

    pub fn seq(&self) -> u64 {
        self.stored.head.seq
    }

    /// Changes whenever a task or an edge is added or removed.
    pub fn shape(&self) -> u64 {
        self.index.shape
    }

    pub fn cooldowns(&self) -> &BTreeMap<String, Delay> {
        &self.stored.head.cooldowns
    }

    pub fn outages(&self) -> &BTreeMap<String, Outage> {
        &self.stored.head.outages
    }

    pub fn quotas(&self) -> &BTreeMap<String, Quota> {
        &self.stored.head.quotas
    }

    pub fn grants(&self) -> &[Grant] {
        &self.stored.head.grants
    }

    /// The running tasks whose agents wait for a decision.
    pub fn requesting(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.with_status(Status::Running).iter().copied().filter(|&ix| self[ix].request().is_some())
    }

    pub fn quiet(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.with_status(Status::Running).iter().copied().filter(|&ix| self[ix].quiet().is_some())
    }

    /// All that a person has allowed the agent of `ix` beyond its tools.
    pub fn rules_for(&self, ix: TaskIx) -> Vec<Rule> {
        let task = &self[ix];
        let lasting = self.grants().iter().filter(|grant| {
            task.agent() == Some(&grant.agent) && task.origin != crate::board::task::Origin::Coordinator
        });
        lasting.map(|grant| &grant.rule).chain(&task.permitted).cloned().collect()
    }

    /// With those on the shelf.
    pub fn task_count(&self) -> usize {
        self.stored.task_count
    }

    /// `None` also for a task on the shelf.
    pub fn get(&self, ix: TaskIx) -> Option<&Task> {
        self.stored.tasks.get(ix).map(Arc::as_ref)
    }

    /// All that are unfinished, and the finished ones that are not on the shelf just now. No decision may rest on which.
    pub fn tasks_in_memory(&self) -> impl DoubleEndedIterator<Item = TaskIx> {
        self.stored.tasks.iter().map(|(ix, _)| ix)
    }

    pub fn missions(&self) -> impl DoubleEndedIterator<Item = MissionIx> + ExactSizeIterator + use<> {
        (0..self.stored.missions.len() as u32).map(MissionIx)
    }

    pub fn mission_of(&self, ix: TaskIx) -> &Mission {
        &self[self[ix].mission]
    }

    /// Like [`Board::tasks_in_memory`].
    pub fn members_in_memory(&self, mission: MissionIx) -> &[TaskIx] {
        &self.mission_index(mission).members
    }

    pub(super) fn member_in_memory(&self, mission: MissionIx, id: &str) -> Option<TaskIx> {
        self.mission_index(mission).ids.get(id).copied()
    }

    pub fn count(&self, mission: MissionIx, status: Status) -> usize {
        self.mission_index(mission).counts[status as usize]
    }

    pub fn size(&self, mission: MissionIx) -> usize {
        self.mission_index(mission).counts.iter().sum()
    }

    pub fn unfinished(&self, mission: MissionIx) -> usize {
        self.size(mission) - self.count(mission, Status::Done) - self.count(mission, Status::Cancelled)
    }

    pub fn held_in(&self, mission: MissionIx) -> &BTreeSet<TaskIx> {
        &self.mission_index(mission).held
    }

    pub fn spawned_in(&self, mission: MissionIx) -> usize {
        self.mission_index(mission).spawned
    }

    pub(super) fn mission_index(&self, mission: MissionIx) -> &MissionIndex {
        &self.index.missions[mission.get()]
    }

    pub fn with_status(&self, status: Status) -> &BTreeSet<TaskIx> {
        &self.index.by_status[status as usize]
    }

    pub fn children(&self, ix: TaskIx) -> &BTreeSet<TaskIx> {
        &self.index.links[ix].children
    }

    pub fn spawned(&self, ix: TaskIx) -> &[TaskIx] {
        &self.index.links[ix].spawned
    }

    pub fn parents_done(&self, ix: TaskIx) -> bool {
        self.index.links[ix].unfinished_parents == 0
    }

    pub fn rank(&self, ix: TaskIx) -> Millis {
        self.index.links[ix].rank
    }

    pub fn turn(&self, ix: TaskIx) -> QueuePosition {
        QueuePosition::new(ix, &self[ix], self.rank(ix))
    }

    pub fn queue(&self) -> &Queue {
        &self.index.queue
    }

    /// Ready tasks that wait for a retry time, the soonest first.
    pub fn delayed(&self) -> &BTreeSet<(Time, TaskIx)> {
        &self.index.delayed
    }

    /// Ready tasks whose own budget is spent.
    pub fn out_of_budget(&self) -> &BTreeSet<TaskIx> {
        &self.index.out_of_budget
    }

    /// The tasks whose next step depends on what they spawned: those that wait for it, and those in review.
    pub fn awaiting(&self) -> &BTreeSet<TaskIx> {
        &self.index.awaiting
    }

    pub fn changed_by(&self, path: &str) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.changed_by.get(path).into_iter().flatten().copied()
    }

    pub fn live_attempt(&self, ix: TaskIx) -> Option<AttemptId> {
        Some(AttemptId { task: ix, serial: self.get(ix)?.live()?.serial })
    }

    pub fn can_spawn(&self, ix: TaskIx) -> bool {
        let spec = &self[ix].spec;
        let is_allowed = spec.can_spawn || self.setup.rules.agent_of(&self[ix]).is_some_and(|agent| agent.can_spawn);
        is_allowed && self.spawners(ix).count() < crate::base::limits::SPAWN_DEPTH
    }

    /// Whether `ix` has no shell, and so may not get one by spawning a command.
    pub fn lacks_shell(&self, ix: TaskIx) -> bool {
        let is_coordinator = self[ix].origin == crate::board::task::Origin::Coordinator;
        self.setup
            .rules
            .agent_of(&self[ix])
            .is_some_and(|agent| agent.lacks_shell || agent.uses_tools && is_coordinator)
    }

    pub fn coordinator(&self, mission: MissionIx) -> Option<TaskIx> {
        self[mission].spec.coordination.as_ref().and_then(|_| self.member_in_memory(mission, COORDINATOR))
    }

    /// The parent of `ix` that has this id.
    pub fn parent_named(&self, ix: TaskIx, id: &str) -> Option<TaskIx> {
        self.member_in_memory(self[ix].mission, id)
    }

    /// Whether `ix` is a coordinator that only its rubric can finish.
    pub fn is_under_rubric(&self, ix: TaskIx) -> bool {
        self[ix].origin == crate::board::task::Origin::Coordinator && self.mission_of(ix).rubric().is_some()
    }

    /// The round that `ix` is of, if its mission has a coordinator.
    pub fn coordinated_round(&self, ix: TaskIx) -> Option<u32> {
        self.mission_of(ix).spec.coordination.as_ref().and(self[ix].round())
    }

    pub fn task_budget(&self, ix: TaskIx) -> Budget {
        let task = &self[ix];
        let agents = [task.own_agent(), task.fallback()].into_iter().flatten();
        let budgets = agents.filter_map(|name| Some(self.setup.rules.agents.get(name)?.budget));
        let of_agent = budgets.fold(Budget::default(), Budget::or);
        // Only a person gives an agent more than the settings allow it.
        let own = if task.spawner().is_some() { task.spec.budget.within(of_agent) } else { task.spec.budget };
        task.account.raised.or(own).or(of_agent)
    }

    pub fn mission_budget(&self, ix: MissionIx) -> Budget {
        self[ix].account.raised.or(self[ix].spec.budget)
    }

    /// What the task or its mission, whichever has less, had left when the task entered its status.
    pub fn budget_left(&self, ix: TaskIx, resource: Resource) -> Option<u64> {
        let task = &self[ix];
        let since = task.counted_since();
        let gauges = self.task_gauges(ix, since).into_iter().chain(self.mission_gauges(task.mission, since));
        gauges.filter(|gauge| gauge.resource == resource).map(|gauge| gauge.limit.saturating_sub(gauge.used)).min()
    }

    /// For how long in all the live attempt of `ix` may work before a time budget runs out.
    pub fn time_allowed(&self, ix: TaskIx) -> Option<Millis> {
        let (task, attempt) = (&self[ix], self[ix].attempts.last()?);
        // The mission's clock tells the time only from when it last started.
        let at = task.counted_since().max(self.mission_of(ix).busy_since.or(task.asking_since()).unwrap_or_default());
        let gauges = self.task_gauges(ix, at).into_iter().chain(self.mission_gauges(task.mission, at));
        let clocks = gauges.filter(|gauge| gauge.resource == Resource::Time);
        let left = clocks.map(|gauge| gauge.limit.saturating_sub(gauge.used)).min()?;
        Some(Millis(left) + attempt.worked(task.asking_since().map_or(at, |since| since.min(at))))
    }

    pub fn task_gauges(&self, ix: TaskIx, now: Time) -> Vec<Gauge> {
        self.task_budget(ix).gauges(self[ix].account.usage, self[ix].worked(now))
    }

    pub fn mission_gauges(&self, ix: MissionIx, now: Time) -> Vec<Gauge> {
        self.mission_budget(ix).gauges(self[ix].account.usage, self[ix].worked(now))
    }

    pub fn full_name(&self, ix: TaskIx) -> String {
        format!("{}/{}", self.mission_of(ix).name, self[ix].id)
    }

    /// The shortest name that a verb accepts for this task.
    pub fn name(&self, ix: TaskIx) -> String {
        let id = &self[ix].id;
        let shared = self.missions().any(|mission| self.member_in_memory(mission, id).is_some_and(|other| other != ix))
            || self.shelved_with_id(id, None).next().is_some();
        if shared || id.starts_with('-') { self.full_name(ix) } else { id.clone() }
    }
}
