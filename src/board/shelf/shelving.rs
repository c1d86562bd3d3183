//! Which finished tasks can go to the shelf, and taking them out of memory.

use super::bundle::{Bundle, Bundles, Stretch, id_hash};
use crate::base::units::Time;
use crate::board::graph::reach;
use crate::board::merging::MergeState;
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A task counts once more for each this many bytes of its output.
const HEAVY_BYTES: usize = 16 << 10;
/// A name in `main` brings no more than about this many tasks into memory.
const PART_SIZE: usize = 2000;

/// In tasks.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The latest finished work stays in memory, as far as it fits in this.
    pub kept: usize,
    /// Nothing is shelved until there is this much that could be.
    pub tolerated: usize,
}

impl Allowance {
    pub const USUAL: Allowance = Allowance { kept: 200, tolerated: 500 };
}

/// What open work still needs of finished work that it has no edge to.
struct Needs {
    /// The merge batches whose checks a later merge has to pass too.
    batches: BTreeSet<u64>,
    /// When the attempts of open tasks began and ended. Whatever ran beside them may have to be reconciled.
    attempts: Vec<(Time, Time)>,
    /// The tasks whose assumptions a person has yet to settle.
    assuming: BTreeSet<TaskIx>,
}

impl Needs {
    fn of(board: &Board) -> Needs {
        let requests = board.worktree_tasks().iter().filter_map(|&ix| board[ix].merge().request());
        let open =
            Status::ALL.into_iter().filter(|status| !status.is_finished()).flat_map(|status| board.with_status(status));
        Needs {
            batches: requests.flat_map(|request| request.stopped_in.iter().copied().chain([request.batch])).collect(),
            assuming: board.open_assumptions().into_iter().map(|id| id.task).collect(),
            attempts: open.flat_map(|&ix| spans(&board[ix])).collect(),
        }
    }

    fn can_do_without(&self, board: &Board, ix: TaskIx) -> bool {
        let task = &board[ix];
        let is_merged_or_put_away = match task.merge() {
            _ if task.goes_by_pull() => task.archived().is_some(),
            MergeState::Merged => {
                task.landed.as_ref().and_then(|landed| landed.batch).is_none_or(|batch| !self.batches.contains(&batch))
            }
            MergeState::Unmerged => task.archived().is_some() || !board.has_work_to_merge(ix),
            _ => task.archived().is_some(),
        };
        let has_shared_changes =
            !task.spec.in_worktree() && task.product.as_ref().is_some_and(|product| !product.changed.is_empty());
        let ran_beside_open_work =
            || spans(task).any(|(from, to)| self.attempts.iter().any(|&(start, end)| from < end && start < to));
        task.status().is_finished()
            && is_merged_or_put_away
            && !self.assuming.contains(&ix)
            && !(has_shared_changes && ran_beside_open_work())
    }
}

fn spans(task: &Task) -> impl Iterator<Item = (Time, Time)> + '_ {
    task.attempts.iter().map(|attempt| (attempt.started, attempt.end.as_ref().map_or(Time(u64::MAX), |end| end.at)))
}

impl Board {
    /// The bundles that should now be made, with no place yet. None of the shelf may be in memory.
    pub fn due_for_shelf(&self, allowance: Allowance) -> Vec<Bundle> {
        let weight = |tasks: &[TaskIx]| -> usize {
            tasks
                .iter()
                .map(|&ix| 1 + self[ix].product.as_ref().map_or(0, |product| product.bytes() / HEAVY_BYTES))
                .sum()
        };
        let missions = || self.missions().filter(|&ix| self[ix].end.is_some() || self.is_shelved_in_parts(ix));
        if missions().map(|ix| weight(self.members_in_memory(ix))).sum::<usize>() < allowance.tolerated {
            return Vec::new();
        }
        let needs = Needs::of(self);
        let mut groups: Vec<Vec<TaskIx>> = missions().flat_map(|ix| self.groups_of(ix)).collect();
        groups.retain(|tasks| !tasks.is_empty() && tasks.iter().all(|&ix| needs.can_do_without(self, ix)));
        if groups.iter().map(|tasks| weight(tasks)).sum::<usize>() < allowance.tolerated {
            return Vec::new();
        }
        groups.sort_by_cached_key(|tasks| Reverse(tasks.iter().map(|&ix| self[ix].since_seq).max()));
        let mut kept = 0;
        let older: Vec<&Vec<TaskIx>> = groups
            .iter()
            .skip_while(|tasks| {
                kept += weight(tasks);
                kept <= allowance.kept
            })
            .collect();

        let mut filling: BTreeMap<MissionIx, Vec<TaskIx>> = BTreeMap::new();
        let mut bundles = Vec::new();
        for tasks in older.into_iter().rev() {
            let part = filling.entry(self[tasks[0]].mission).or_default();
            part.extend(tasks);
            if part.len() >= PART_SIZE {
                bundles.push(self.bundle_of(std::mem::take(part)));
            }
        }
        bundles.extend(filling.into_values().filter(|part| !part.is_empty()).map(|part| self.bundle_of(part)));
        bundles.sort_by_key(|bundle| bundle.latest);
        bundles
    }

    /// The sets of its tasks that can only go to the shelf together.
    fn groups_of(&self, mission: MissionIx) -> Vec<Vec<TaskIx>> {
        if !self.is_shelved_in_parts(mission) {
            return vec![self.members_in_memory(mission).to_vec()];
        }
        let mut left = BTreeSet::from_iter(self.members_in_memory(mission).iter().copied());
        let next_group = || {
            let first = left.pop_first()?;
            let others = reach([first], |ix| self.neighbours(ix)).into_iter().filter(|ix| left.remove(ix));
            Some([first].into_iter().chain(others).collect())
        };
        std::iter::from_fn(next_group).collect()
    }

    fn neighbours(&self, ix: TaskIx) -> impl Iterator<Item = TaskIx> + '_ {
        let task = &self[ix];
        task.parents.iter().chain(self.children(ix)).chain(self.spawned(ix)).copied().chain(task.spawner())
    }

    fn bundle_of(&self, mut tasks: Vec<TaskIx>) -> Bundle {
        tasks.sort();
        let count = |counts: fn(&Task) -> bool| tasks.iter().filter(|&&ix| counts(&self[ix])).count();
        let stretch = |run: &[TaskIx]| Stretch { first: run[0], last: run[run.len() - 1] };
        let mut ids: Vec<u32> = tasks.iter().map(|&ix| id_hash(&self[ix].id)).collect();
        ids.sort();
        Bundle {
            mission: self[tasks[0]].mission,
            stretches: tasks.chunk_by(|a, b| a.0 + 1 == b.0).map(stretch).collect(),
            seq: self.seq(),
            latest: tasks.iter().map(|&ix| self[ix].since).max().unwrap_or_default(),
            done: count(Task::is_done),
            cancelled: count(|task| !task.is_done()),
            spawned: count(|task| task.spawner().is_some()),
            archived: count(|task| task.archived().is_some()),
            has_lost_work: count(Task::is_lost) > 0,
            has_unpriced_usage: count(Task::has_unpriced_usage) > 0,
            has_merged_work: count(|task| task.is_merged()) > 0,
            ids: ids.into(),
            ..Bundle::default()
        }
    }

    /// Takes the tasks of `bundles`, which have been written to the shelf, out of memory.
    pub fn shelve(&mut self, bundles: Bundles) {
        for ix in bundles.iter().flat_map(|bundle| bundle.tasks()) {
            self.stored.tasks.remove(ix);
        }
        self.stored.shelf.extend(bundles);
        self.reindex();
    }

    /// Takes out of memory the bundles that were only read. Returns the others, which are bundles no longer.
    pub fn put_back(&mut self, changed: &BTreeSet<TaskIx>) -> Bundles {
        let (taken, shelved): (Bundles, Bundles) =
            self.stored.shelf.iter().cloned().partition(|bundle| self.is_in_memory(bundle));
        if taken.is_empty() {
            return taken;
        }
        let is_intact = |bundle: &Arc<Bundle>| {
            let mission = bundle.mission;
            let tasks = BTreeSet::from_iter(bundle.tasks());
            let is_apart = match self.is_shelved_in_parts(mission) {
                true => tasks.iter().flat_map(|&ix| self.neighbours(ix)).all(|other| tasks.contains(&other)),
                false => self[mission].end.is_some() && self.size(mission) == bundle.size(),
            };
            is_apart && !bundle.has_any(changed)
        };
        let (intact, dissolved): (Bundles, Bundles) = taken.into_iter().partition(is_intact);
        self.stored.shelf = shelved;
        self.shelve(intact);
        self.stored.shelf.sort_by_key(|bundle| bundle.place.offset);
        dissolved
    }
}
