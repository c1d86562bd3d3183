//! Where a spawner stands between its worker's turns and the work that it handed out.

use serde::{Deserialize, Serialize};

/// After this many answers in a row from a spawner, its child's question is for a person.
pub const MOST_ROUNDS_WITH_SPAWNER: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spawning {
    pub phase: SpawnerPhase,
    /// How often it has been woken by what it spawned.
    pub wakes: u32,
}

/// `engine::spawning::phases::next_step` says what follows each phase. A task that spawns nothing never yields or waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpawnerPhase {
    /// No claim to be finished stands. Its worker's turn leads to `Yielded`, `Completed`, `InReview`, `Disputed` or done.
    #[default]
    Planning,
    /// It waits for what it spawned. Being woken leads to `Planning`.
    Yielded,
    /// Its claim stands, and it waits for what it spawned. That leads to `Listening`, `Rechecking`, `InReview` or done.
    Completed,
    /// Its claim stands, and its worker is to hear news. Spawning more leads to `Planning`; a plain exit claims again.
    Listening,
    /// Its claim stands, and only its gates are to run again. Passing them claims again; failing leads to `Listening`.
    Rechecking,
    /// All that it spawned has ended, and a person is to approve it. If any of that moves again, it is `Completed`.
    InReview,
    /// A person is to rule on a breach, or on a review that asks for changes. Approval claims again.
    Disputed,
}

impl SpawnerPhase {
    /// Whether a turn that ends without a report repeats the result that the task already has.
    pub fn has_standing_claim(self) -> bool {
        matches!(self, Self::Listening | Self::Rechecking)
    }

    /// The phase in which a task that leaves this one queues for its next attempt.
    pub(in crate::board) fn queued(self) -> SpawnerPhase {
        match self {
            Self::Planning | Self::Yielded => Self::Planning,
            Self::Completed | Self::Listening | Self::InReview | Self::Disputed => Self::Listening,
            Self::Rechecking => Self::Rechecking,
        }
    }
}
