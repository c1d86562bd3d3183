//! How tasks, missions and attempts refer to each other.

use serde::{Deserialize, Serialize};

/// A task's place in the board's creation order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskIx(pub u32);

impl TaskIx {
    pub fn at(position: usize) -> Self {
        Self(position as u32)
    }

    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// Names one attempt for ever: `serial` is the sequence number of the event that started it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AttemptId {
    pub task: TaskIx,
    pub serial: u64,
}

/// A mission's place in the board's creation order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MissionIx(pub u32);

impl MissionIx {
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// Who caused an event.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Person,
    Board,
    Task(TaskIx),
}
