//! What rests on an open assumption, and which of that has to wait for a person's word on it.

use crate::board::graph::reach;
use crate::board::plans::{Work, Workspace};
use crate::board::task::{Assumption, Origin};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AssumptionId {
    /// The event that made it.
    pub seq: u64,
    pub task: TaskIx,
}

impl Task {
    pub fn open_assumptions(&self) -> impl Iterator<Item = &Assumption> {
        self.assumptions.iter().filter(|assumption| assumption.is_open())
    }

    /// Whether a redo could put another answer in place of its own.
    pub fn can_assume(&self) -> bool {
        self.does_the_work() && !self.is_delegated() && self.subject().is_none() && self.spec.work != Work::Manual
    }
}

impl Board {
    pub fn assumption(&self, id: AssumptionId) -> Option<&Assumption> {
        self.get(id.task)?.assumptions.iter().find(|assumption| assumption.seq == id.seq)
    }

    pub fn assumptions_of(&self, task: TaskIx) -> impl Iterator<Item = AssumptionId> + '_ {
        self[task].open_assumptions().map(move |assumption| AssumptionId { seq: assumption.seq, task })
    }

    /// The one open assumption of `ix` that has `text` among its other answers.
    pub fn assumption_offering(&self, ix: TaskIx, text: &str) -> Option<AssumptionId> {
        let offers_it = |id: &AssumptionId| self.assumption(*id).is_some_and(|it| it.guess.offers(text));
        let mut all = self.assumptions_of(ix).filter(offers_it);
        all.next().filter(|_| all.next().is_none())
    }

    /// The open ones that a person is asked about, the oldest first. Cancelled and archived work asks nothing.
    pub fn open_assumptions(&self) -> Vec<AssumptionId> {
        let is_in_sight = |ix: TaskIx| self[ix].status() != Status::Cancelled && self[ix].archived().is_none();
        let matters = |&maker: &TaskIx| {
            let has_use_for_it =
                |ix: TaskIx| is_in_sight(ix) && (self[maker].is_done() || self[ix].is_done() || self.is_withheld(ix));
            is_in_sight(maker) || self.built_on(maker).into_iter().any(has_use_for_it)
        };
        let makers = self.index.assuming.iter().copied().filter(matters);
        let mut open = Vec::from_iter(makers.flat_map(|maker| self.assumptions_of(maker)));
        open.sort();
        open
    }

    pub fn has_open_assumption(&self, mission: MissionIx) -> bool {
        self.index.assuming.iter().any(|&ix| self[ix].mission == mission)
            && self.open_assumptions().iter().any(|id| self[id.task].mission == mission)
    }

    /// The other tasks that take up what `maker` does: those after it, those that it spawned, and its spawners, which
    /// hear of its result. What a spawner hands to others is taken not to depend on that.
    pub fn built_on(&self, maker: TaskIx) -> BTreeSet<TaskIx> {
        let (mut below, mut spawners) = (BTreeSet::from([maker]), BTreeSet::new());
        let mut pending = vec![maker];
        while let Some(ix) = pending.pop() {
            let has_result = self[ix].status() != Status::Cancelled;
            let told =
                self.spawners(ix).filter(|&by| has_result && spawners.insert(by)).flat_map(|by| self.children(by));
            let next = self.children(ix).iter().chain(self.spawned(ix)).chain(told);
            pending.extend(next.filter(|&&other| below.insert(other)));
        }
        below.extend(spawners);
        below.remove(&maker);
        below
    }

    pub(in crate::board) fn find_resting(&self) -> BTreeMap<TaskIx, Vec<TaskIx>> {
        let mut resting: BTreeMap<TaskIx, Vec<TaskIx>> = BTreeMap::new();
        for &maker in &self.index.assuming {
            for ix in self.built_on(maker).into_iter().chain([maker]) {
                resting.entry(ix).or_default().push(maker);
            }
        }
        resting
    }

    /// The tasks on whose open assumptions `ix` rests. It may be one of them.
    pub fn rests_on(&self, ix: TaskIx) -> &[TaskIx] {
        self.index.resting.get_or_init(|| self.find_resting()).get(&ix).map_or(&[], Vec::as_slice)
    }

    /// The same for all the work that a merge of `ix` would bring.
    pub fn merge_rests_on(&self, ix: TaskIx) -> BTreeSet<TaskIx> {
        let above = if self.index.assuming.is_empty() { Vec::new() } else { self.unmerged_ancestors(ix) };
        above.into_iter().chain([ix]).flat_map(|task| self.rests_on(task)).copied().collect()
    }

    /// Whether a redo would leave nothing behind of what it does.
    pub fn can_be_taken_back(&self, ix: TaskIx) -> bool {
        let task = &self[ix];
        let only_reads = self.setup.rules.agent_of(task).is_some_and(|agent| agent.is_read_only);
        match task.spec.work {
            Work::Ask(_) | Work::Manual => true,
            _ if task.spec.unconfined => false,
            _ if only_reads || task.origin == Origin::Coordinator || task.subject().is_some() => true,
            _ => self.workspace_at_start(ix) == Workspace::Worktree,
        }
    }

    /// A delegate never does, as its caller is at work and waits for it.
    pub fn must_wait_for_assumption(&self, ix: TaskIx) -> bool {
        !self.rests_on(ix).is_empty() && !self[ix].is_delegated() && !self.can_be_taken_back(ix)
    }

    /// Whether nothing but an open assumption keeps it in todo.
    pub fn is_withheld(&self, ix: TaskIx) -> bool {
        self[ix].was_withheld && self.parents_done(ix) && !self[ix].is_held()
    }

    pub fn withheld(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.index.withheld.iter().copied().filter(|&ix| self.is_withheld(ix))
    }

    /// The tasks that cannot start while `maker` has an open assumption.
    pub fn held_up_by(&self, maker: TaskIx) -> BTreeSet<TaskIx> {
        let withheld = Vec::from_iter(self.withheld().filter(|&ix| self.rests_on(ix).contains(&maker)));
        let waiting = |ix| self.children(ix).iter().copied().filter(|&child| self[child].is_todo());
        reach(withheld.iter().copied(), waiting).into_iter().chain(withheld).collect()
    }
}
