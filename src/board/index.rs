//! Everything that can be worked out from the tasks, kept in step so that nothing scans them.

use super::mission::Level;
use super::scheduling::{Queue, QueuePosition, set_member};
use super::shelf::{Bundle, ByTask};
use super::task::{Block, SpawnerPhase};
use super::{State, Status, Task, TaskIx};
use crate::base::units::Millis;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub children: BTreeSet<TaskIx>,
    pub spawned: Vec<TaskIx>,
    pub unfinished_parents: u32,
    /// The longest remaining path from here; zero once done.
    pub rank: Millis,
    /// Zero, except while the ranks are refreshed.
    pending: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MissionIndex {
    pub ids: BTreeMap<String, TaskIx>,
    pub members: Vec<TaskIx>,
    pub counts: [usize; 7],
    /// Ready tasks whose own budget is spent.
    pub out_of_budget: usize,
    pub spawned: usize,
    pub held: BTreeSet<TaskIx>,
    pub shelved_in_sight: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    pub links: ByTask<Links>,
    pub missions: Vec<MissionIndex>,
    pub by_status: [BTreeSet<TaskIx>; 7],
    pub queue: Queue,
    pub delayed: BTreeSet<(crate::base::units::Time, TaskIx)>,
    pub out_of_budget: BTreeSet<TaskIx>,
    pub awaiting: BTreeSet<TaskIx>,
    pub reviews: usize,
    pub open_reconciliations: BTreeSet<TaskIx>,
    /// How many tasks have a worktree, or will get one as they start.
    pub placed_in_worktrees: usize,
    pub worktree_tasks: BTreeSet<TaskIx>,
    /// Those of them that are done and not merged.
    pub unmerged: BTreeSet<TaskIx>,
    /// Those that go by pull request.
    pub pulls: BTreeSet<TaskIx>,
    /// The inquiries that have not finished.
    pub inquiries: BTreeSet<TaskIx>,
    /// The tasks with an open assumption, and those that were left in todo for one.
    pub assuming: BTreeSet<TaskIx>,
    pub withheld: BTreeSet<TaskIx>,
    /// For each task that rests on open assumptions, the tasks that made them. It is worked out when it is read.
    pub resting: OnceLock<BTreeMap<TaskIx, Vec<TaskIx>>>,
    /// By batch and position.
    pub merge_queue: BTreeSet<(u64, usize, TaskIx)>,
    /// The done tasks that changed each path of the shared workspace.
    pub changed_by: BTreeMap<String, BTreeSet<TaskIx>>,
    /// Counts changes to the graph's shape.
    pub shape: u64,
    stale_ranks: Vec<TaskIx>,
}

impl Index {
    /// A plan may name a parent before adding it, so links can precede their task.
    fn links_mut(&mut self, ix: TaskIx) -> &mut Links {
        self.links.slot(ix).get_or_insert_default()
    }

    pub fn count_shelved(&mut self, bundle: &Bundle) {
        let mission_index = &mut self.missions[bundle.mission.get()];
        mission_index.counts[Status::Done as usize] += bundle.done;
        mission_index.counts[Status::Cancelled as usize] += bundle.cancelled;
        mission_index.spawned += bundle.spawned;
        mission_index.shelved_in_sight += bundle.size() - bundle.archived;
    }

    pub fn enrol(&mut self, ix: TaskIx, task: &Task) {
        self.links_mut(ix);
        let mission_index = &mut self.missions[task.mission.get()];
        mission_index.ids.insert(task.id.clone(), ix);
        mission_index.members.push(ix);
        if let Some(spawner) = task.spawner() {
            mission_index.spawned += 1;
            self.links_mut(spawner).spawned.push(ix);
        }
    }

    /// Adds or removes the edges from the parents of `ix`.
    pub fn link(&mut self, tasks: &ByTask<Arc<Task>>, ix: TaskIx, present: bool) {
        let parents = &tasks[ix].parents;
        for &parent in parents {
            set_member(&mut self.links_mut(parent).children, ix, present);
        }
        let unfinished = parents.iter().filter(|p| tasks.get(**p).is_none_or(|p| !p.is_done()));
        self.links_mut(ix).unfinished_parents = unfinished.count() as u32;
        self.stale_ranks.push(ix);
        if !present {
            self.stale_ranks.extend(parents);
        }
        self.shape += 1;
        self.resting.take();
    }

    /// Enters `task` into, or takes it out of, every set that its state puts it in.
    pub fn file(&mut self, ix: TaskIx, task: &Task, present: bool) {
        let step = |count: &mut usize| *count = if present { *count + 1 } else { *count - 1 };
        let mission_index = &mut self.missions[task.mission.get()];
        step(&mut mission_index.counts[task.status() as usize]);
        if task.is_held() {
            set_member(&mut mission_index.held, ix, present);
        }
        set_member(&mut self.by_status[task.status() as usize], ix, present);
        if task.block() == Some(&Block::Review) {
            step(&mut self.reviews);
        }
        if task.is_reconciliation() && !task.status().is_finished() {
            set_member(&mut self.open_reconciliations, ix, present);
        }
        if task.spec.in_worktree() {
            step(&mut self.placed_in_worktrees);
        }
        if task.has_worktree_work() {
            set_member(&mut self.worktree_tasks, ix, present);
            if task.is_done() && !task.is_merged() {
                set_member(&mut self.unmerged, ix, present);
            }
        }
        if task.subject().is_some() && !task.status().is_finished() {
            set_member(&mut self.inquiries, ix, present);
        }
        if task.open_assumptions().next().is_some() {
            set_member(&mut self.assuming, ix, present);
            self.resting.take();
        }
        if task.status() == Status::Cancelled {
            self.resting.take();
        }
        if task.was_withheld {
            set_member(&mut self.withheld, ix, present);
        }
        if task.goes_by_pull() {
            set_member(&mut self.pulls, ix, present);
        }
        if let Some(request) = task.merge().queued_request() {
            set_member(&mut self.merge_queue, (request.batch, request.position, ix), present);
        }
        match &task.state {
            State::Ready { .. } if task.account.level == Level::Spent => {
                step(&mut mission_index.out_of_budget);
                set_member(&mut self.out_of_budget, ix, present);
            }
            State::Ready { delay: Some(delay) } => set_member(&mut self.delayed, (delay.until, ix), present),
            State::Ready { delay: None } => {
                self.queue.set(task, QueuePosition::new(ix, task, self.links[ix].rank), present)
            }
            State::Awaiting => set_member(&mut self.awaiting, ix, present),
            State::Blocked(_) if task.spawning.phase == SpawnerPhase::InReview => {
                set_member(&mut self.awaiting, ix, present)
            }
            State::Done { .. } if !task.spec.in_worktree() => {
                for path in task.product.iter().flat_map(|product| &product.changed) {
                    let tasks = self.changed_by.entry(path.clone()).or_default();
                    set_member(tasks, ix, present);
                    if tasks.is_empty() {
                        self.changed_by.remove(path);
                    }
                }
            }
            _ => {}
        }
    }

    /// Tells the children of `ix` that it became done, or stopped being done.
    pub fn release(&mut self, ix: TaskIx, done: bool) {
        let children = std::mem::take(&mut self.links[ix].children);
        for &child in &children {
            let waiting = &mut self.links[child].unfinished_parents;
            *waiting = if done { *waiting - 1 } else { *waiting + 1 };
        }
        self.links[ix].children = children;
        self.stale_ranks.push(ix);
    }

    /// Recomputes the ranks of changed tasks and their unfinished ancestors, children first.
    pub fn refresh_ranks(&mut self, tasks: &ByTask<Arc<Task>>) {
        let is_open = |ix: &&TaskIx| tasks[**ix].status() != Status::Done;
        let open_parents = |ix: TaskIx| tasks[ix].parents.iter().filter(is_open).copied();
        // For each affected task, one more than the number of its affected children still to be ranked.

        let mut affected: Vec<TaskIx> =
            self.stale_ranks.drain(..).filter(|&ix| std::mem::replace(&mut self.links[ix].pending, 1) == 0).collect();
        let mut visited = 0;
        while let Some(&ix) = affected.get(visited) {
            visited += 1;
            for parent in open_parents(ix) {
                affected.extend((self.links[parent].pending == 0).then_some(parent));
                self.links[parent].pending = self.links[parent].pending.max(1) + 1;
            }
        }
        affected.retain(|&ix| self.links[ix].pending == 1);
        while let Some(ix) = affected.pop() {
            self.links[ix].pending = 0;
            self.rerank(ix, &tasks[ix]);
            for parent in open_parents(ix) {
                self.links[parent].pending -= 1;
                affected.extend((self.links[parent].pending == 1).then_some(parent));
            }
        }
    }

    fn rerank(&mut self, ix: TaskIx, task: &Task) {
        let below = || self.links[ix].children.iter().map(|&child| self.links[child].rank).max();
        let rank = if task.is_done() { Millis::ZERO } else { task.weight + below().unwrap_or_default() };
        if rank == self.links[ix].rank {
            return;
        }
        let queued = task.status() == Status::Ready;
        if queued {
            self.file(ix, task, false);
        }
        self.links[ix].rank = rank;
        if queued {
            self.file(ix, task, true);
        }
    }
}
