//! The board as it was after any of its events.

use crate::base::moment::Moment;
use crate::base::units::Time;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::{Board, Snapshot};
use std::collections::BTreeMap;

/// Snapshots are at least this many events apart, and there are about this many at most.
const LEAST_STRIDE: usize = 1024;
const MOST_SNAPSHOTS: usize = 64;

#[derive(Default)]
pub struct History {
    /// Every event from the first, so the one with the number `n` is at `n - 1`.
    records: Vec<Record>,
    /// By the last event that each has.
    snapshots: BTreeMap<u64, Snapshot>,
}

impl History {
    pub fn new(records: Vec<Record>) -> History {
        History { records, snapshots: BTreeMap::new() }
    }

    /// Takes the events that it lacks, if they follow on from its own.
    pub fn extend(&mut self, records: &[Record]) {
        for record in records {
            if record.seq == self.last_seq() + 1 {
                self.records.push(record.clone());
            }
        }
    }

    pub fn last_seq(&self) -> u64 {
        self.records.len() as u64
    }

    pub fn up_to(&self, seq: u64) -> &[Record] {
        &self.records[..self.records.len().min(seq as usize)]
    }

    pub fn after(&self, seq: u64) -> &[Record] {
        &self.records[self.up_to(seq).len()..]
    }

    /// The last event that had happened by then, or 0.
    pub fn seq_at(&self, moment: Moment) -> u64 {
        match moment {
            Moment::Event(seq) => seq.min(self.last_seq()),
            Moment::Time(time) => self.records.iter().rfind(|record| record.at <= time).map_or(0, |record| record.seq),
        }
    }

    /// The time that `moment` stands for, where it led to the event `seq`.
    pub fn time_of(&self, moment: Moment, seq: u64) -> Time {
        match moment {
            Moment::Time(time) => time,
            Moment::Event(_) => {
                self.up_to(seq).last().or(self.records.first()).map(|record| record.at).unwrap_or_default()
            }
        }
    }

    /// Makes `board`, which is empty or was placed by this history, the board after the event `seq`. It goes a little
    /// further where that is in the middle of a plan, and a task would lack its parent.
    pub fn place(&mut self, board: &mut Board, seq: u64) {
        let seq = seq.min(self.last_seq());
        match self.snapshots.range(..=seq).next_back() {
            Some((&at, snapshot)) if board.seq() > seq || board.seq() < at => board.return_to(snapshot),
            None if board.seq() > seq => board.return_to(&Snapshot::default()),
            _ => {}
        }
        let stride = (self.records.len() / MOST_SNAPSHOTS).max(LEAST_STRIDE) as u64;
        let mut next_snapshot = self.snapshots.keys().next_back().unwrap_or(&0) + stride;
        let mut tasks_named = 0;
        for record in &self.records[board.seq() as usize..] {
            if record.seq > seq && tasks_named <= board.task_count() {
                break;
            }
            board.apply(record);
            if let Event::Task(_, TaskEvent::Added(_, definition) | TaskEvent::Redefined(definition)) = &record.event {
                tasks_named = definition.parents.iter().map(|parent| parent.get() + 1).fold(tasks_named, usize::max);
            }
            if record.seq >= next_snapshot && tasks_named <= board.task_count() {
                self.snapshots.insert(record.seq, board.stored().clone());
                next_snapshot = record.seq + stride;
            }
        }
        board.commit();
        board.refresh_ranks();
    }
}
