//! What a ledger says of its last attempt, and which processes that gives a right to signal.

use super::format::Began;
use crate::base::sys::{self, ClockOffset, Family, MarkerFile, Marks, Process};
use crate::base::units::{Millis, Skew};
use crate::board::AttemptId;
use crate::board::mission::Usage;
use crate::engine::attempts::keepers::{Ending, Exit};
use crate::store::format::convert::Load;

#[derive(Default)]
pub struct LastAttempt {
    pub(super) began: Option<Began>,
    /// What its keeper started, and what it saw leave its session.
    pub(super) seen: Vec<Process>,
    pub(super) tether: Option<MarkerFile>,
    pub(super) slurm_job: Option<String>,
    pub(super) metered: Usage,
    pub(super) skipped: Skew,
    pub(super) ending: Option<Ending>,
    /// It was copied from another board, which still has the keeper and its processes.
    pub(super) is_copy: bool,
    /// Its keeper was alive when a new host approached it.
    pub(super) is_held: bool,
}

/// Where and when a ledger was written. A process's number and start mean something only on that boot.
#[derive(Clone, Copy, PartialEq)]
enum Provenance {
    ThisBoot,
    UnknownBoot,
    EarlierBoot,
    AnotherBoard,
}

impl LastAttempt {
    pub fn attempt(&self) -> Option<AttemptId> {
        self.began.as_ref().map(|began| began.attempt.load())
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    fn provenance(&self) -> Option<Provenance> {
        let written = self.began.as_ref()?.boot.as_str();
        Some(match sys::boot_id() {
            _ if self.is_copy => Provenance::AnotherBoard,
            Some(boot) if boot == written => Provenance::ThisBoot,
            Some(_) if !written.is_empty() => Provenance::EarlierBoot,
            _ => Provenance::UnknownBoot,
        })
    }

    fn began_on_this_boot(&self) -> Option<&Began> {
        self.began.as_ref().filter(|_| self.provenance() == Some(Provenance::ThisBoot))
    }

    pub fn keeper(&self) -> Option<Process> {
        self.began_on_this_boot().map(|began| began.keeper.load())
    }

    /// How long after an order to stop its processes may live.
    pub fn time_to_stop(&self) -> Option<Millis> {
        self.began.as_ref()?.time_to_stop.map(Millis)
    }

    /// Whether a process that its keeper noted still runs, and could be ended.
    pub fn has_process(&self) -> bool {
        self.keeper().is_some() && self.seen.iter().any(|process| process.is_alive() && process.may_be_signalled())
    }

    /// The clock's offset when it began.
    pub fn clock(&self) -> Option<ClockOffset> {
        self.began_on_this_boot()?.clock.map(ClockOffset)
    }

    /// How far the clock jumped between its beginning and its end, if it has ended and its keeper kept count.
    pub fn skipped(&self) -> Option<Skew> {
        self.began.as_ref()?.clock.filter(|_| self.has_ended()).map(|_| self.skipped)
    }

    /// Its keeper and all that it started, as far as they can be shown to be that.
    pub fn family(&self) -> Option<Family> {
        let began = self.began.as_ref()?;
        let marks = Marks { variable: Some(began.marker.clone()), limit: began.limit, tether: self.tether.clone() };
        match self.provenance()? {
            Provenance::ThisBoot => Some(Family::of(began.keeper.load(), self.seen.iter().copied(), marks)),
            Provenance::UnknownBoot => Some(Family::marked(marks)),
            Provenance::EarlierBoot | Provenance::AnotherBoard => None,
        }
    }

    /// How the attempt ended. If its keeper did not record that, this ends the keeper and all that it left running.
    pub fn into_ending(self) -> Ending {
        if let Some(ending) = self.ending {
            return ending;
        }
        let interrupted = |cause: &str| Exit::Interrupted(cause.to_owned());
        let unreachable = self.keeper().filter(|_| self.is_held);
        let had_processes = self.family().is_some_and(Family::kill_and_wait);
        let exit = match self.provenance() {
            Some(Provenance::AnotherBoard) => {
                return Ending::new(sys::now(), interrupted("this board is a copy, made while it ran"));
            }
            _ if let Some(Process { pid, .. }) = unreachable => {
                Exit::Interrupted(format!("its keeper (process {pid}) could not be reached, and was ended"))
            }
            Some(Provenance::UnknownBoot) if !had_processes => {
                interrupted("its keeper was killed, or the machine was restarted")
            }
            Some(Provenance::ThisBoot | Provenance::UnknownBoot) => Exit::Crashed("its keeper was killed".to_owned()),
            Some(Provenance::EarlierBoot) => interrupted("the machine was restarted"),
            None => interrupted("its host ended before it began, or the machine was restarted"),
        };
        let exit = match self.slurm_job.as_deref().map(crate::keeper::slurm::queue::ensure_gone) {
            Some(Err(cause)) => Exit::CannotLaunch(cause),
            _ => exit,
        };
        Ending { metered: self.metered, ..Ending::new(sys::now(), exit) }
    }
}
