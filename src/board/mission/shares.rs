//! Dividing what is left of a mission's budget among the agents that work at once, so that together they keep to it.

use super::{Budget, Resource};
use crate::base::units::Cost;
use crate::board::scheduling::Lane;
use crate::board::{Board, MissionIx, Status, Task, TaskIx};

/// A program overshoots its share by a request, so a budget is never cut finer than into this many.
const MOST_SHARES: u64 = 20;

/// One limit of a mission.
struct Pot {
    left: u64,
    /// What of that no running attempt has been given.
    free: u64,
    smallest_share: u64,
}

impl Board {
    fn running_in(&self, mission: MissionIx) -> impl Iterator<Item = &Task> {
        self.with_status(Status::Running).iter().map(|&ix| &self[ix]).filter(move |task| task.mission == mission)
    }

    fn pot(&self, mission: MissionIx, resource: Resource) -> Option<Pot> {
        let limit = self.mission_budget(mission).limit(resource)?;
        let left = limit.saturating_sub(self[mission].account.usage.amount(resource));
        let unspent = |task: &Task| {
            let allowed = task.live()?.allowance.limit(resource)?;
            Some(allowed.saturating_sub(task.attempts.last()?.usage.amount(resource)))
        };
        let given = self.running_in(mission).filter_map(unspent).fold(0, u64::saturating_add);
        Some(Pot { left, free: left.saturating_sub(given), smallest_share: limit.div_ceil(MOST_SHARES) })
    }

    /// Only a program that the keeper converses with can be held to a share.
    fn takes_a_share(&self, agent: Option<&str>) -> bool {
        agent.and_then(|agent| self.setup.rules.agents.get(agent)).is_some_and(|rules| rules.uses_tools)
    }

    /// Whether a task of `lane` has to wait until an attempt gives back what it has not used.
    pub fn lacks_share(&self, lane: &Lane) -> bool {
        let is_empty = |pot: Pot| pot.free < pot.smallest_share.min(pot.left);
        // One that waits for other tasks gives nothing back until those have run.
        let will_give_back = |task: &Task| {
            task.live().is_some_and(|live| live.allowance != Budget::default() && live.lends_to.is_empty())
        };
        self.takes_a_share(lane.agent.as_deref())
            && [Resource::Tokens, Resource::Cost].into_iter().filter_map(|it| self.pot(lane.mission, it)).any(is_empty)
            && self.running_in(lane.mission).any(will_give_back)
    }

    /// The tokens and the cost that the attempt which `ix` has just started may spend.
    pub fn allowance_for(&self, ix: TaskIx) -> Budget {
        let task = &self[ix];
        if !self.takes_a_share(task.agent()) || task.unchecked.is_some() {
            return Budget::default();
        }
        let allowed = |resource| {
            let own = self.task_budget(ix).limit(resource);
            let own = own.map(|limit| limit.saturating_sub(task.account.usage.amount(resource)));
            let share = self
                .pot(task.mission, resource)
                .map(|pot| (pot.free / self.claimants(ix) as u64).max(pot.smallest_share).min(pot.left));
            own.into_iter().chain(share).min()
        };
        Budget { tokens: allowed(Resource::Tokens), cost: allowed(Resource::Cost).map(Cost), time: None }
    }

    /// `ix`, the tasks that can start beside it now, and one for any that may later.
    fn claimants(&self, ix: TaskIx) -> usize {
        let mission = self[ix].mission;
        let count = |status| self.count(mission, status);
        let may_come = count(Status::Todo) + count(Status::Blocked) > 0 || self.can_spawn(ix);
        let free_slots = self.slots_for(&self[ix]).saturating_sub(count(Status::Running));
        1 + (count(Status::Ready) + usize::from(may_come)).min(free_slots.max(self.can_spawn(ix).into()))
    }
}
