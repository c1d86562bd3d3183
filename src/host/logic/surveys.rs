//! When to ask git what people have done with it. One survey runs at a time.

use crate::base::units::{Millis, Skew, Time};
use crate::board::Board;
use crate::board::merging::Worktree;
use crate::board::setup::Scope;

/// How often to look for merges made by hand, while work is unmerged.
const EVERY: Millis = Millis::secs(5);
/// How long a read of the board waits for a survey. Then it gets what the board knows.
pub const READERS_PATIENCE: Millis = Millis::secs(5);

/// Stands for a survey that begins after it was asked for.
#[derive(Clone, Copy)]
pub struct Ticket(u64);

#[derive(Default)]
pub struct Surveys {
    running_since: Option<Time>,
    /// How many have begun and been asked for.
    begun: u64,
    wanted: u64,
    pub due: Option<Time>,
    to_collect: Vec<Worktree>,
}

impl Surveys {
    /// Asks for a survey, which first takes the hand edits from the worktrees of `to_collect`.
    pub fn ask(&mut self, to_collect: impl IntoIterator<Item = Worktree>) -> Ticket {
        self.to_collect.extend(to_collect);
        self.wanted = self.begun + 1;
        Ticket(self.wanted)
    }

    pub fn is_answered(&self, Ticket(number): Ticket) -> bool {
        number + u64::from(self.running_since.is_some()) <= self.begun
    }

    /// Whether git has been so slow that a reader would wait in vain.
    pub fn is_stuck(&self, now: Time) -> bool {
        self.running_since.is_some_and(|began| now.since(began) >= READERS_PATIENCE)
    }

    pub fn ended(&mut self) {
        self.running_since = None;
    }

    pub fn follow_clock(&mut self, jump: Skew) {
        self.due.iter_mut().chain(&mut self.running_since).for_each(|time| *time = *time + jump);
    }

    /// The worktrees to collect, if a survey is to begin now.
    pub fn begin(&mut self, board: &Board, now: Time) -> Option<Vec<Worktree>> {
        if self.due.take_if(|due| *due <= now).is_some() {
            self.ask([]);
        }
        if self.running_since.is_some() {
            return None;
        }
        if self.wanted > self.begun {
            (self.begun, self.running_since) = (self.wanted, Some(now));
            return Some(std::mem::take(&mut self.to_collect));
        }
        if board.setup.scope == Scope::Everything && board.has_unmerged_work() {
            self.due.get_or_insert(now + EVERY);
        }
        None
    }
}
