//! What a board knows of finished tasks that are on its shelf, without reading them.

use crate::base::units::Time;
use crate::board::{MissionIx, Task, TaskIx};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Some finished tasks of one mission. Only `main` has more than one bundle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    pub place: Place,
    pub mission: MissionIx,
    pub stretches: Vec<Stretch>,
    /// The board's last event when it was shelved.
    pub seq: u64,
    /// When the last of its tasks finished.
    pub latest: Time,
    pub done: usize,
    pub cancelled: usize,
    pub spawned: usize,
    pub archived: usize,
    pub has_lost_work: bool,
    pub has_unpriced_usage: bool,
    /// Whether a reset could unmerge any of its tasks.
    pub has_merged_work: bool,
    /// The sorted hashes of its tasks' ids. Each process reads them from the disk.
    #[serde(skip)]
    pub ids: Arc<[u32]>,
}

/// Where in the shelf's file a bundle's ids lie, with its tasks right after them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub offset: u64,
    pub ids_crc: u32,
    pub tasks_len: usize,
    pub tasks_crc: u32,
}

/// Tasks that were created one after another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub first: TaskIx,
    pub last: TaskIx,
}

pub type Bundles = Vec<Arc<Bundle>>;
/// Bundles that have been read, each with its tasks in order.
pub type Unpacked = Vec<(Arc<Bundle>, Vec<Arc<Task>>)>;

pub(in crate::board) fn id_hash(id: &str) -> u32 {
    crc32fast::hash(id.as_bytes())
}

impl Bundle {
    pub fn size(&self) -> usize {
        self.done + self.cancelled
    }

    pub fn tasks(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.stretches.iter().flat_map(|stretch| (stretch.first.0..=stretch.last.0).map(TaskIx))
    }

    pub fn has_any(&self, tasks: &BTreeSet<TaskIx>) -> bool {
        self.stretches.iter().any(|stretch| tasks.range(stretch.first..=stretch.last).next().is_some())
    }

    pub(in crate::board) fn may_have(&self, hash: u32) -> bool {
        self.ids.binary_search(&hash).is_ok()
    }
}
