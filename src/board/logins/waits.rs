//! What keeps an agent's tasks from starting, and who may take them meanwhile.

use super::{Outage, OutageCause};
use crate::base::units::{Delay, Millis, Time};
use crate::board::scheduling::Lane;
use crate::board::task::AttemptResult;
use crate::board::{Board, State, Status, Task, TaskIx};

/// What a task is expected to take, for choosing between a wait and a fallback, where nothing is known of it.
const UNKNOWN_TIME: Millis = Millis::secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    Cooldown(Delay),
    /// This task is finding out whether the outage is over.
    Probe(TaskIx),
    Reserve {
        until: Time,
    },
    /// Further work would be paid for, which the agent's settings forbid.
    Overage {
        until: Time,
    },
}

impl Wait {
    pub fn end(self) -> Option<Time> {
        match self {
            Wait::Cooldown(Delay { until, .. }) | Wait::Reserve { until } | Wait::Overage { until } => Some(until),
            Wait::Probe(_) => None,
        }
    }
}

impl Board {
    /// An agent that has left the roster is a login of its own.
    pub fn login_of<'a>(&'a self, agent: &'a str) -> &'a str {
        self.setup.rules.agents.get(agent).and_then(|rules| rules.login.as_deref()).unwrap_or(agent)
    }

    pub fn outage_of(&self, agent: &str) -> Option<&Outage> {
        self.outages().get(self.login_of(agent))
    }

    /// A person's retry is an order to try, so such a task `is_urged` past the agent's reserve.
    pub fn wait_of(&self, agent: &str, is_urged: bool, now: Time) -> Option<Wait> {
        let login = self.login_of(agent);
        let rules = self.setup.rules.agents.get(agent);
        let of_quota = rules.zip(self.quotas().get(login)).and_then(|(rules, quota)| {
            let reserve = rules.reserve.filter(|_| !is_urged).and_then(|least| quota.short_until(least, now));
            let overage = quota.used_up_until(now).filter(|_| rules.avoids_overage && quota.is_on_overage);
            reserve.map(|until| Wait::Reserve { until }).or(overage.map(|until| Wait::Overage { until }))
        });
        let cooldown = self.cooldowns().get(login).copied().map(Wait::Cooldown);
        // A command shows no sign of an answer before it ends, so the others would wait for all of its work.
        let can_probe = rules.is_some_and(|rules| rules.uses_tools);
        let longest = of_quota.into_iter().chain(cooldown).max_by_key(|wait| wait.end());
        longest.or_else(|| self.probe_of(login).filter(|_| can_probe).map(Wait::Probe))
    }

    pub fn wait_in(&self, lane: &Lane, now: Time) -> Option<Wait> {
        self.wait_of(lane.agent.as_deref()?, lane.is_urged, now)
    }

    /// Whether `ix` is ready, and waits for a time that a person's retry would cut short.
    pub fn waits_to_try_again(&self, ix: TaskIx, now: Time) -> bool {
        match self[ix].state {
            State::Ready { delay: Some(_) } => true,
            State::Ready { delay: None } => self.wait_in(&Lane::of(&self[ix]), now).is_some(),
            _ => false,
        }
    }

    fn probe_of(&self, login: &str) -> Option<TaskIx> {
        self.outages().get(login)?;
        self.with_status(Status::Running).iter().copied().find(|&ix| self.probed_by(ix) == Some(login))
    }

    /// The login whose outage would be over if the live attempt of `ix` got an answer.
    pub fn probed_by(&self, ix: TaskIx) -> Option<&str> {
        let task = &self[ix];
        let login = self.login_of(task.agent()?);
        (task.live()?.serial > self.outages().get(login)?.last_seq && task.unchecked.is_none()).then_some(login)
    }

    /// When waiting for `agent` has cost, or is known to cost, more than `task` is expected to take.
    pub fn patience_ends(&self, task: &Task, agent: &str, now: Time) -> Option<Time> {
        let end = self.wait_of(agent, task.is_urged(), now)?.end()?;
        let expected = task.usual_time().or_else(|| self.typical_time(task)).unwrap_or(UNKNOWN_TIME);
        if end.since(now) > expected { Some(now) } else { Some(self.outage_of(agent)?.since + expected) }
    }

    /// The task's own agent and then that one's fallbacks, less those that could not start on it.
    pub fn candidates_for<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a str> {
        let fallbacks = task.own_agent().and_then(|own| self.setup.rules.agents.get(own)).map(|rules| &rules.fallback);
        let could_not_start = |agent: &str| {
            task.attempts_since_answer().iter().any(|attempt| {
                attempt.agent.as_deref() == Some(agent) && attempt.result().is_some_and(AttemptResult::failed_to_start)
            })
        };
        let all = task.own_agent().into_iter().chain(fallbacks.into_iter().flatten().map(String::as_str));
        all.filter(move |agent| !could_not_start(agent) && self.may_take_over(task, agent))
    }

    /// A delegate has no worktree or gates of its own to be given, so a writer cannot take it over from a reader.
    pub fn may_take_over(&self, task: &Task, agent: &str) -> bool {
        let rules = &self.setup.rules;
        !task.is_delegated() || rules.changes_files(&task.spec) || !rules.agent_changes_files(agent)
    }

    /// For each outage that a person should know of, a task that it holds up or has sent to a fallback.
    pub fn outage_witnesses(&self) -> impl Iterator<Item = TaskIx> + '_ {
        self.outages().iter().filter(|(_, outage)| outage.is_for_person).filter_map(|(login, outage)| {
            let is_barred = matches!(outage.cause, OutageCause::Barred(_));
            let is_of_login = |&ix: &TaskIx| {
                let agent = if is_barred { self[ix].own_agent() } else { self[ix].agent() };
                agent.is_some_and(|agent| self.login_of(agent) == login)
            };
            let first = |status| self.with_status(status).iter().copied().find(is_of_login);
            first(Status::Ready).or_else(|| first(Status::Running))
        })
    }

    /// The outage that `ix` is a witness of, with the agent that it keeps from working.
    pub fn outage_over(&self, ix: TaskIx) -> Option<(&str, &Outage)> {
        let agents = [self[ix].agent(), self[ix].own_agent()].into_iter().flatten();
        agents.filter_map(|agent| Some((agent, self.outage_of(agent)?))).find(|(_, outage)| outage.is_for_person)
    }
}
