//! Seeing, from outside, that a keeper ends its attempt's processes, even if it is suspended or has no host.

use super::ledger::{LastAttempt, Ledger};
use super::supervise::HALT;
use crate::base::sys::Process;
use crate::base::units::Millis;
use crate::board::AttemptId;
use rustix::process::Signal;
use std::time::{Duration, Instant};

/// What a keeper gets beyond its task's `grace`, before it counts as stuck.
const SLACK: Duration = Duration::from_secs(5);
/// For a keeper that has yet to begin its attempt.
const USUAL_TIME_TO_STOP: Millis = Millis::secs(5);

/// An order to stop that a keeper has been given.
pub struct StopOrder {
    keeper: Process,
    attempt: AttemptId,
    given: Instant,
    /// The keeper was stuck, and has been killed.
    pub was_forced: bool,
}

impl StopOrder {
    /// For an order that a host has sent.
    pub fn sent(keeper: Process, attempt: AttemptId) -> StopOrder {
        keeper.send(Signal::CONT);
        StopOrder { keeper, attempt, given: Instant::now(), was_forced: false }
    }

    /// Gives the order by a signal, which needs neither a host nor room on the disk.
    pub fn signal(last_attempt: &LastAttempt) -> Option<StopOrder> {
        let (keeper, attempt) = last_attempt.keeper().zip(last_attempt.attempt())?;
        keeper.send(HALT);
        Some(StopOrder::sent(keeper, attempt))
    }

    /// Lets a suspended keeper go on, and kills one that is overdue. The caller then ends what it left.
    pub fn press(&mut self, ledger: &Ledger) {
        let last_attempt = ledger.read();
        let has_begun = last_attempt.attempt() == Some(self.attempt);
        let allowed = last_attempt.time_to_stop().filter(|_| has_begun).unwrap_or(USUAL_TIME_TO_STOP);
        let is_suspended = self.keeper.is_suspended();
        // One whose processes are gone may still be committing a worktree, which is worth the wait.
        let is_stuck = is_suspended || has_begun && last_attempt.has_process();
        if is_stuck && self.given.elapsed() > allowed.duration() + SLACK {
            tracing::warn!(keeper = self.keeper.pid, "killing a keeper that does not obey");
            self.was_forced = true;
            self.keeper.send(Signal::KILL);
        } else if is_suspended {
            self.keeper.send(Signal::CONT);
        }
    }

    /// For a caller that is no host, and so hears nothing: presses, and returns whether the processes are gone.
    pub fn is_carried_out(&mut self, ledger: &Ledger) -> bool {
        self.press(ledger);
        let last_attempt = ledger.read();
        if last_attempt.attempt() != Some(self.attempt) || last_attempt.has_ended() {
            return true;
        }
        if !self.keeper.is_alive() {
            last_attempt.into_ending();
            return true;
        }
        // On a full disk the keeper stays, and cannot note the end.
        last_attempt.family().is_none_or(|mut family| family.is_gone_but_for(self.keeper))
    }
}
