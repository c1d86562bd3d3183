//! The promises about outages, handovers and shares of a budget.

use crate::base::units::Time;
use crate::board::event::{Event, Record, TaskEvent};
use crate::board::task::Block;
use crate::board::task::{AttemptKind, AttemptResult};
use crate::board::{Actor, AttemptId, Board, Status, TaskIx};
use crate::engine::attempts::keepers::{Ending, Exit};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct LoginWitness {
    /// By login: from when to when it has said that it is at its limit.
    limits: BTreeMap<String, (Time, Time)>,
    /// By login: the event of the last attempt that it turned away, while none has had an answer since.
    turned_away: BTreeMap<String, u64>,
}

fn login_of(board: &Board, agent: &str) -> String {
    board.setup.rules.agents[agent].login.clone().unwrap_or(agent.to_owned())
}

impl LoginWitness {
    /// `board` is as it was before `record`.
    pub fn observe(&mut self, board: &Board, record: &Record, endings: &BTreeMap<AttemptId, Ending>) {
        // A clock that is set back ends a wait.
        self.limits.retain(|_, (from, until)| *from <= record.at && record.at < *until);
        match &record.event {
            Event::Outage { login, outage: None } => self.turned_away.retain(|other, _| other != login),
            Event::Cooldown { agent, delay: None } if record.actor == Actor::Person => {
                self.limits.retain(|login, _| login != agent)
            }
            _ => {}
        }
        let Event::Task(ix, ref event) = record.event else { return };
        let Some((task, agent)) = board.get(ix).and_then(|task| Some((task, task.agent()?))) else { return };
        let login = login_of(board, agent);
        match event {
            TaskEvent::Started(AttemptKind::Work) => self.check_start(board, ix, &login),
            TaskEvent::Ended(end) => {
                let exit = board.live_attempt(ix).and_then(|attempt| endings.get(&attempt)).map(|ending| &ending.exit);
                let has_reported = task.live().is_some_and(|live| live.report.is_some() || live.refusal.is_some());
                match exit.filter(|_| !has_reported) {
                    Some(Exit::Outage(_) | Exit::Barred(_) | Exit::RateLimited { .. } | Exit::ShareSpent) => {
                        assert!(
                            !end.result.outcome().is_strike(),
                            "{} lost an attempt through no fault of its own",
                            task.id
                        )
                    }
                    Some(Exit::Unreported | Exit::Refused(_)) => {
                        assert!(end.result != AttemptResult::Done, "{} is done on no word of its agent's", task.id)
                    }
                    _ => {}
                }
                match (&end.result, exit) {
                    (AttemptResult::Outage(_), _) => drop(self.turned_away.insert(login, record.seq)),
                    (AttemptResult::UsageLimited, Some(Exit::RateLimited { until: Some(until) })) => {
                        self.turned_away.entry(login.clone()).and_modify(|seq| *seq = record.seq);
                        let limit = self.limits.entry(login).or_insert((record.at, *until));
                        *limit = if limit.1 < *until { (record.at, *until) } else { *limit };
                    }
                    // Those that began before it was turned away are probes no longer.
                    (AttemptResult::RateLimited | AttemptResult::Blocked(Block::Barred(_)), _) => {
                        self.turned_away.entry(login).and_modify(|seq| *seq = record.seq);
                    }
                    _ => {}
                }
            }
            TaskEvent::FellBack(Some(taker)) => {
                let own = &board.setup.rules.agents[task.own_agent().unwrap()];
                assert!(own.fallback.contains(taker), "{} went to a stranger", task.id);
            }
            TaskEvent::Escalated(Some(_)) => {
                let strikes = task.attempts.iter().filter(|it| it.outcome().is_some_and(|it| it.is_strike())).count();
                assert!(strikes >= task.spec.max_attempts() as usize, "{} was escalated with attempts left", task.id);
            }
            _ => {}
        }
    }

    fn check_start(&self, board: &Board, ix: TaskIx, login: &str) {
        assert!(!self.limits.contains_key(login), "{} started under a login at its limit", board[ix].id);
        let holds_conversation =
            |task: TaskIx| board.setup.rules.agent_of(&board[task]).is_some_and(|it| it.uses_tools);
        let is_probe = |&other: &TaskIx| {
            let task = &board[other];
            task.agent().is_some_and(|agent| login_of(board, agent) == login)
                && task.attempts.last().is_some_and(|last| {
                    last.kind == AttemptKind::Work
                        && self.turned_away.get(login).is_some_and(|seq| last.started_seq > *seq)
                })
        };
        let is_probed = board.with_status(Status::Running).iter().any(is_probe);
        assert!(!is_probed || !holds_conversation(ix), "{} started beside a probe", board[ix].id);
    }
}

/// As an attempt is given its share: all that the mission's attempts may still spend is within what it has left.
pub fn check_shares(board: &Board, ix: TaskIx) {
    let mission = board[ix].mission;
    let Some(limit) = board.mission_budget(mission).tokens else { return };
    let running = board.with_status(Status::Running).iter().map(|&other| &board[other]);
    let talkers = running.filter(|task| {
        task.mission == mission
            && task.unchecked.is_none()
            && board.setup.rules.agent_of(task).is_some_and(|it| it.uses_tools)
    });
    let (mut others, mut is_lent_to) = (0, false);
    for task in talkers.filter(|task| task.uuid != board[ix].uuid) {
        let (live, used) = (task.live().unwrap(), task.attempts.last().unwrap().usage.tokens);
        others += live.allowance.tokens.unwrap_or(0).saturating_sub(used);
        is_lent_to |= !live.lends_to.is_empty();
    }
    let own = board[ix].live().unwrap().allowance.tokens.unwrap();
    let left = limit.saturating_sub(board[mission].account.usage.tokens);
    assert!(own + others <= left || is_lent_to && own <= left, "attempts were allowed more than is left");
}
