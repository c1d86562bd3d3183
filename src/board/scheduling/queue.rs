//! The ready tasks, in the order they start.

use super::locks::Locks;
use crate::base::units::Millis;
use crate::board::{MissionIx, Task, TaskIx};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Sorts by priority, then longest remaining path, then creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueuePosition {
    priority: Reverse<i32>,
    rank: Reverse<Millis>,
    pub task: TaskIx,
}

impl QueuePosition {
    pub fn new(ix: TaskIx, task: &Task, rank: Millis) -> QueuePosition {
        QueuePosition { priority: Reverse(task.spec.priority), rank: Reverse(rank), task: ix }
    }
}

/// Tasks that a pause, a full pool or a busy agent hold back together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub mission: MissionIx,
    pub launcher: Option<String>,
    pub agent: Option<String>,
    pub is_ask: bool,
    pub is_spawned: bool,
    /// A person has retried it since its last attempt.
    pub is_urged: bool,
    /// A fallback has it, and has yet to start on it.
    pub awaits_fallback: bool,
    /// It needs the mission's plan to be approved.
    pub is_proposed: bool,
    /// It has not run yet, and will end in a review.
    pub is_new_review: bool,
}

impl Lane {
    pub fn of(task: &Task) -> Lane {
        Lane {
            mission: task.mission,
            launcher: task.spec.launcher.clone(),
            agent: task.agent().map(str::to_owned),
            is_ask: task.spec.is_ask(),
            is_spawned: task.spawner().is_some(),
            is_urged: task.agent().is_some() && task.is_urged(),
            awaits_fallback: task.awaits_fallback(),
            is_proposed: task.spawner().is_some() && !task.is_delegated(),
            is_new_review: task.spec.review && !task.spec.is_ask() && task.attempts.is_empty(),
        }
    }
}

/// One lane's tasks. Those with the same locks wait together, so only the first of each is looked at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaneQueue {
    heads: BTreeSet<QueuePosition>,
    by_locks: BTreeMap<Locks, BTreeSet<QueuePosition>>,
}

impl LaneQueue {
    pub fn heads(&self) -> impl Iterator<Item = QueuePosition> + '_ {
        self.heads.iter().copied()
    }

    pub fn tasks(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.by_locks.values().flatten().map(|turn| turn.task)
    }

    fn change(&mut self, locks: Locks, change: impl FnOnce(&mut BTreeSet<QueuePosition>)) {
        let mut turns = self.by_locks.remove(&locks).unwrap_or_default();
        if let Some(head) = turns.first() {
            self.heads.remove(head);
        }
        change(&mut turns);
        if let Some(head) = turns.first() {
            self.heads.insert(*head);
            self.by_locks.insert(locks, turns);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue {
    lines: BTreeMap<Lane, LaneQueue>,
}

impl Queue {
    pub fn lines(&self) -> impl Iterator<Item = (&Lane, &LaneQueue)> {
        self.lines.iter()
    }

    pub(in crate::board) fn set(&mut self, task: &Task, turn: QueuePosition, present: bool) {
        let lane = Lane::of(task);
        let mut line = self.lines.remove(&lane).unwrap_or_default();
        line.change(Locks::of(&task.spec), |turns| set_member(turns, turn, present));
        if !line.heads.is_empty() {
            self.lines.insert(lane, line);
        }
    }
}

pub fn set_member<T: Ord>(set: &mut BTreeSet<T>, item: T, present: bool) {
    if present {
        set.insert(item);
    } else {
        set.remove(&item);
    }
}
