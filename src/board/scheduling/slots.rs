//! How many tasks may run at once: in a pool of slots, and of one agent.

use super::queue::Lane;
use crate::base::text::counted;
use crate::board::graph::reach;
use crate::board::task::{CancelCause, Interruption, Stop};
use crate::board::{Board, MissionIx, Status, Task, TaskIx};
use std::fmt::{self, Display, Formatter};

#[derive(PartialEq)]
enum Pool<'a> {
    Host,
    Mission(MissionIx),
    Launcher(&'a str),
}

/// The limit that a ready task is up against.
pub enum Crowding {
    Agent {
        name: String,
        most: usize,
    },
    Launcher {
        name: String,
        most: usize,
    },
    Slots(usize),
    /// Old work of its mission is still being stopped for a redo.
    Redo,
    /// Running attempts have been given all that is left of its mission's budget.
    Budget,
}

impl Board {
    fn pool<'a>(&self, mission: MissionIx, launcher: Option<&'a str>) -> (Pool<'a>, usize) {
        let rules = &self.setup.rules;
        match (launcher, self.setup.own_jobs(mission)) {
            // An unknown launcher gets a slot, so that its task blocks with the cause.
            (Some(name), _) => (Pool::Launcher(name), rules.launchers.get(name).copied().unwrap_or(1)),
            (None, Some(jobs)) => (Pool::Mission(mission), jobs),
            (None, None) => (Pool::Host, rules.jobs),
        }
    }

    pub fn slots_for(&self, task: &Task) -> usize {
        self.pool(task.mission, task.spec.launcher.as_deref()).1
    }

    /// What may run in the place of `lender`: the tasks that it waits for, and all that those need or have spawned.
    pub fn borrowers(&self, lender: &Task) -> Vec<TaskIx> {
        let lent_to = |task: &Task| task.live().map(|live| live.lends_to.clone()).unwrap_or_default();
        let needs = |ix: TaskIx| self.waits_for(ix).chain(self.spawned(ix).iter().copied()).chain(lent_to(&self[ix]));
        let mut borrowers = lent_to(lender);
        borrowers.extend(reach(borrowers.clone(), needs));
        borrowers
    }

    /// Why a task of `lane` finds no room, if it does not. A `lender` has given up its own place.
    pub fn crowding(&self, lane: &Lane, lender: Option<TaskIx>) -> Option<Crowding> {
        let running = self.with_status(Status::Running);
        let is_outdated = |task: &Task| {
            let stop = task.live().and_then(|live| live.stop.as_ref());
            matches!(stop, Some(Stop::Interrupt(Interruption::Redone) | Stop::Cancel(CancelCause::SpawnerRedone)))
        };
        if running.iter().any(|&ix| self[ix].mission == lane.mission && is_outdated(&self[ix])) {
            return Some(Crowding::Redo);
        }
        if self.lacks_share(lane) {
            return Some(Crowding::Budget);
        }
        let has_lent =
            |task: &Task| task.request().is_some() || self.borrowers(task).iter().any(|child| running.contains(child));
        let occupants =
            || running.iter().filter(|&&ix| Some(ix) != lender).map(|&ix| &self[ix]).filter(|task| !has_lent(task));

        if let Some(agent) = &lane.agent
            && let Some(most) = self.setup.rules.agents.get(agent).and_then(|rules| rules.concurrency)
            && occupants().filter(|task| task.agent() == Some(agent)).count() >= most
        {
            return Some(Crowding::Agent { name: agent.clone(), most });
        }
        let (pool, size) = self.pool(lane.mission, lane.launcher.as_deref());
        let in_pool = |task: &&Task| self.pool(task.mission, task.spec.launcher.as_deref()).0 == pool;
        (occupants().filter(in_pool).count() >= size).then(|| match pool {
            Pool::Launcher(name) => Crowding::Launcher { name: name.to_owned(), most: size },
            Pool::Host | Pool::Mission(_) => Crowding::Slots(size),
        })
    }
}

impl Display for Crowding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Crowding::Agent { name, most } => {
                write!(f, "waits for a slot: agent {name} runs {} at a time", counted(*most, "task"))
            }
            Crowding::Launcher { name, most } => {
                write!(f, "waits for a slot: launcher {name} runs {} at a time", counted(*most, "task"))
            }
            Crowding::Redo => f.write_str("waits for the work that is taken back to stop"),
            Crowding::Budget => f.write_str("waits for a share of the budget, as running tasks have all that is left"),
            Crowding::Slots(size) => write!(f, "waits for a slot ({size} of {size} in use)"),
        }
    }
}
