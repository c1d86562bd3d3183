//! How long a program is left to wait out its server by itself, before the board ends it and does the waiting.

use super::turn_end::TurnEnd;
use std::time::{Duration, Instant};

/// Past this the board waits better: it frees the slot, sends one probe for all, and can fall back.
const PATIENCE: Duration = Duration::from_secs(30);

/// A request to the model has failed, and the program will try again.
#[derive(Clone)]
pub struct Retry {
    /// What the turn would end with if it gave up.
    pub cause: TurnEnd,
    pub at: Instant,
}

#[derive(Default)]
pub struct Patience {
    since: Option<Instant>,
    /// The time that earlier retries took.
    waited: Duration,
}

impl Patience {
    /// Returns when patience with `retry` ends.
    pub fn follow(&mut self, retry: Option<&Retry>, now: Instant) -> Option<Instant> {
        let Some(retry) = retry else {
            (self.waited, self.since) = (self.waited(now), None);
            return None;
        };
        let end = *self.since.get_or_insert(now) + PATIENCE;
        Some(if retry.at > end { now } else { end })
    }

    pub fn waited(&self, now: Instant) -> Duration {
        self.waited + self.since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since))
    }
}
