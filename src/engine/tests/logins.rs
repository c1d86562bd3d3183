//! Outages, limits, handovers and shares of a budget.

use super::*;
use crate::base::units::Cost;
use crate::board::away::Need;
use crate::board::logins::{Bar, BarKind, Percent, Quota, Window};
use crate::board::mission::Usage;
use crate::board::steering::Asked;
use crate::board::task::Question;
use crate::engine::attempts::keepers::ConversationState;
use crate::engine::command::{MissionAction, Steer};
use crate::engine::forecast::{Forecaster, Span};

const THREE: &str =
    "{defaults: {agent: own, goal: Work, max_attempts: 1}, tasks: [{id: a}, {id: b}, {id: c, agent: twin}]}";

fn minutes(count: u64) -> Millis {
    Millis::secs(count * 60)
}

/// `own` and `twin` share a login, and `other` has one to itself. Its clock moves only when it is told to.
fn rig(plan: &str, jobs: usize, change: impl FnOnce(&mut AgentRules)) -> Rig {
    let agent = |login: &str| AgentRules { uses_tools: true, login: Some(login.to_owned()), ..AgentRules::default() };
    let mut own = agent("own");
    change(&mut own);
    let agents = [("own", own), ("twin", agent("own")), ("other", agent("other")), ("lead", agent("lead"))];
    let rules = Rules { jobs, agents: agents.map(|(name, agent)| (name.to_owned(), agent)).into(), ..Rules::default() };
    Rig::with_rules(plan, rules, Millis::ZERO)
}

fn overload() -> Exit {
    Exit::Outage("529 Overloaded".to_owned())
}

fn no_credit(login: &str) -> Exit {
    Exit::Barred(Bar { login: login.to_owned(), kind: BarKind::NoCredit, words: "too low".to_owned() })
}

impl Rig {
    fn running(&self) -> Vec<&str> {
        let board = self.engine.board();
        board.with_status(Status::Running).iter().map(|&ix| board[ix].id.as_str()).collect()
    }

    fn wait(&mut self, time: Millis) {
        self.now = self.now + time;
        self.advance();
    }

    fn wait_for_deadline(&mut self) -> Millis {
        let time = self.engine.deadline().unwrap().since(self.now);
        self.wait(time);
        time
    }

    fn update(&mut self, id: &str, update: KeeperUpdate) {
        let attempt = self.engine.board().live_attempt(self.ix(id)).expect("it is running");
        self.engine.keeper_update(self.now, attempt, update);
        self.advance();
    }

    fn converse(&mut self, id: &str, state: ConversationState) {
        self.update(id, KeeperUpdate::Conversation(state.into()));
    }

    fn quota(&mut self, id: &str, used: u32, is_on_overage: bool) {
        let window = Window::new(Some(Percent(used)), Some(Time(0) + minutes(300)), self.now);
        let quota = Quota { windows: [("five_hour".to_owned(), window)].into(), is_on_overage, at: self.now };
        self.update(id, KeeperUpdate::Quota(quota));
    }

    fn agents_of(&self, id: &str) -> Vec<&str> {
        self.task(id).attempts.iter().filter_map(|attempt| attempt.agent.as_deref()).collect()
    }

    fn allowance(&self, id: &str) -> f64 {
        self.task(id).live().unwrap().allowance.cost.unwrap().dollars()
    }

    fn spend(&mut self, id: &str, dollars: f64, exit: Exit) {
        let metered = Usage { cost: Some(Cost::from_dollars(dollars)), ..Usage::default() };
        self.end(id, Ending { exit, metered, ..printing("") });
    }

    fn needs(&self) -> Vec<Need> {
        self.engine.board().inbox().iter().map(|item| item.need).collect()
    }
}

#[test]
fn one_task_probes_an_outage_with_a_growing_backoff_and_its_answer_frees_the_others() {
    let mut rig = rig(THREE, 4, |_| {});
    ["a", "b", "c"].into_iter().for_each(|id| rig.end_with(id, overload()));
    for seconds in [1, 2, 4, 8] {
        assert_eq!(rig.wait_for_deadline(), Millis::secs(seconds));
        assert_eq!(rig.running(), ["a"]);
        rig.end_with("a", overload());
    }
    rig.wait_for_deadline();
    rig.converse("a", ConversationState { has_answered: true, ..ConversationState::default() });
    assert_eq!(rig.running(), ["a", "b", "c"]);
    assert_eq!(rig.task("a").strikes(), 0);
}

#[test]
fn after_an_hour_the_person_is_told_once_and_the_board_keeps_trying() {
    let mut rig = rig(THREE, 1, |_| {});
    while rig.now < Time(0) + minutes(60) {
        assert_eq!(rig.needs(), []);
        rig.end_with("a", overload());
        rig.wait_for_deadline();
    }
    rig.end_with("a", overload());
    assert_eq!(rig.needs(), [Need::Outage(rig.ix("a"))]);
    assert_eq!(rig.wait_for_deadline(), minutes(5));
    rig.complete("a");
    assert_eq!(rig.needs(), []);
}

#[test]
fn a_usage_limit_holds_the_whole_login_until_its_end_or_a_retry() {
    let mut rig = rig(THREE, 2, |_| {});
    rig.end_with("a", Exit::RateLimited { until: Some(rig.now + minutes(180)) });
    rig.end_with("b", overload());
    assert_eq!(rig.engine.deadline(), Some(Time(0) + minutes(180)));
    rig.wait(minutes(100));
    assert_eq!(rig.running(), [""; 0]);
    rig.person(retry("c", None)).unwrap();
    assert_eq!(rig.running().len(), 1);
}

#[test]
fn a_spent_credit_is_one_need_and_one_answer_frees_all() {
    let mut rig = rig(THREE, 4, |_| {});
    ["a", "b", "c"].into_iter().for_each(|id| rig.end_with(id, no_credit("own")));
    assert_eq!(rig.needs(), [Need::Task(rig.ix("a"))]);
    rig.person(unblock("b", "")).unwrap();
    assert_eq!(rig.needs(), []);
    rig.complete("a");
    assert_eq!(rig.running(), ["b", "c"]);
}

#[test]
fn a_fallback_takes_a_task_only_if_the_wait_is_longer_than_the_task() {
    let plan = "{defaults: {agent: own, goal: Work}, tasks: [{id: short}, {id: long, estimate: 2h}]}";
    let mut rig = rig(plan, 1, |own| own.fallback = vec!["twin".to_owned(), "other".to_owned()]);
    rig.end_with("long", Exit::RateLimited { until: Some(rig.now + minutes(60)) });
    assert_eq!(rig.agents_of("short"), ["other"]);
    rig.complete("short");
    assert_eq!(rig.wait_for_deadline(), minutes(60));
    assert_eq!(rig.agents_of("long"), ["own", "own"]);
}

#[test]
fn a_fallback_takes_a_task_once_an_outage_has_lasted_ten_minutes() {
    let mut rig = rig("tasks: [{id: a, agent: own, goal: Work}]", 1, |own| own.fallback = vec!["other".to_owned()]);
    while rig.task("a").agent() == Some("own") {
        if rig.status("a") == Status::Running {
            rig.end_with("a", overload());
        }
        rig.wait_for_deadline();
    }
    assert_eq!((rig.now, rig.status("a")), (Time(0) + minutes(10), Status::Running));
}

#[test]
fn a_task_that_its_fallback_has_not_begun_goes_back_to_its_own_agent() {
    let plan = "{defaults: {agent: own, goal: Work}, tasks: [{id: a}, {id: b}]}";
    let mut rig = rig(plan, 1, |own| own.fallback = vec!["other".to_owned()]);
    rig.end_with("a", Exit::RateLimited { until: Some(rig.now + minutes(60)) });
    assert_eq!(rig.task("b").agent(), Some("other"));
    rig.wait(minutes(61));
    rig.complete("a");
    assert_eq!([rig.agents_of("a"), rig.agents_of("b")], [vec!["own", "other"], vec!["own"]]);
}

#[test]
fn a_bar_sends_a_task_to_its_fallback_and_blocks_it_only_if_all_are_barred() {
    let mut rig = rig("tasks: [{id: a, agent: own, goal: Work}]", 1, |own| own.fallback = vec!["other".to_owned()]);
    rig.end_with("a", no_credit("own"));
    assert_eq!(rig.needs(), [Need::Outage(rig.ix("a"))]);
    rig.end_with("a", no_credit("other"));
    assert_eq!(rig.needs(), [Need::Task(rig.ix("a"))]);
    rig.person(unblock("a", "")).unwrap();
    assert_eq!(rig.agents_of("a"), ["own", "other", "own"]);
}

#[test]
fn a_fallback_that_cannot_start_gives_the_task_back_to_wait() {
    let mut rig = rig("tasks: [{id: a, agent: own, goal: Work}]", 1, |own| own.fallback = vec!["other".to_owned()]);
    rig.end_with("a", Exit::RateLimited { until: Some(rig.now + minutes(60)) });
    rig.end_with("a", Exit::CannotLaunch("not installed".to_owned()));
    assert_eq!(rig.wait_for_deadline(), minutes(60));
    assert_eq!(rig.agents_of("a"), ["own", "other", "own"]);
}

#[test]
fn an_escalation_has_attempts_of_its_own_and_a_retry_starts_over() {
    let plan = "tasks: [{id: a, agent: own, goal: Work, max_attempts: 2, backoff: 0s}]";
    let mut rig = rig(plan, 1, |own| own.escalate = Some("other".to_owned()));
    (0..4).for_each(|_| rig.end_with("a", Exit::Crashed("boom".to_owned())));
    assert_eq!(rig.status("a"), Status::Failed);
    rig.person(retry("a", None)).unwrap();
    assert_eq!(rig.agents_of("a"), ["own", "own", "other", "other", "own"]);
}

#[test]
fn a_reserve_holds_only_its_own_agent_and_the_forecast_counts_that() {
    let plan = "{defaults: {agent: own, goal: Work, estimate: 10m}, tasks: [{id: a}, {id: b}, {id: c, agent: twin}]}";
    let mut rig = rig(plan, 1, |own| own.reserve = Some(Percent(20)));
    rig.quota("a", 85, false);
    rig.complete("a");
    assert_eq!(rig.running(), ["c"]);
    assert_eq!(Forecaster::of(rig.engine.board(), rig.now).forecast(None, &[]).span, Span::About(minutes(310)));
    rig.complete("c");
    rig.person(retry("b", None)).unwrap();
    assert_eq!(rig.running(), ["b"]);
}

#[test]
fn extra_usage_starts_nothing_for_an_agent_that_may_not_pay() {
    let mut rig = rig(THREE, 1, |own| own.avoids_overage = true);
    rig.quota("a", 100, true);
    rig.complete("a");
    rig.complete("c");
    assert_eq!(rig.wait_for_deadline(), minutes(300));
    assert_eq!(rig.running(), ["b"]);
}

#[test]
fn the_forecast_says_when_a_window_runs_out_under_the_work() {
    let mut rig = rig("tasks: [{id: a, agent: own, goal: Work, estimate: 2h}]", 1, |_| {});
    rig.quota("a", 40, false);
    rig.wait(minutes(30));
    rig.quota("a", 70, false);
    let shortages = Forecaster::of(rig.engine.board(), rig.now).forecast(None, &[]).shortages;
    assert_eq!(Vec::from_iter(shortages.iter().map(|it| it.at)), [Time(0) + minutes(60)]);
}

#[test]
fn attempts_share_a_budget_and_one_that_has_used_its_share_gets_what_another_left() {
    let plan = "{budget: {cost: 12}, defaults: {agent: own, goal: Work}, tasks: [{id: a}, {id: b}, {id: c}]}";
    let mut rig = rig(plan, 4, |_| {});
    assert_eq!(["a", "b", "c"].map(|id| rig.allowance(id)), [4.0; 3]);
    rig.spend("a", 4.0, Exit::ShareSpent);
    assert_eq!(rig.running(), ["b", "c"]);
    rig.spend("b", 1.0, Exit::Success);
    assert_eq!(rig.allowance("a"), 3.0);
    rig.spend("c", 4.0, Exit::Success);
    rig.spend("a", 3.0, Exit::ShareSpent);
    assert!(matches!(rig.needs()[..], [Need::MissionBudget(_)]));
}

#[test]
fn a_request_spends_no_time_of_the_task_or_of_its_mission() {
    let mut rig =
        rig("{budget: {time: 10m}, tasks: [{id: a, agent: own, goal: Work, budget: {time: 20m}}]}", 1, |_| {});
    rig.wait(minutes(4));
    let waits_for = Some(Asked::Question(Question::default()));
    rig.converse("a", ConversationState { requests_made: 1, waits_for, ..ConversationState::default() });
    assert_eq!(rig.engine.deadline(), None);
    rig.wait(minutes(90));
    rig.person(unblock("a", "teal")).unwrap();
    assert_eq!(rig.control("a").time_allowed, Some(minutes(10)));
    rig.wait(minutes(5));
    assert_eq!((rig.task("a").worked(rig.now), rig.control("a").stop), (minutes(9), false));
    rig.wait(minutes(1));
    assert!(rig.control("a").stop);
}

#[test]
fn spawned_work_with_no_budget_asks_at_each_hundred_dollars() {
    let mut rig = rig("{name: m, tasks: [{id: boss, agent: lead, goal: Lead, can_spawn: true}]}", 1, |_| {});
    ["w1", "w2", "w3", "w4"].into_iter().for_each(|id| rig.spawn("boss", id));
    rig.exit("boss");
    rig.spend("w1", 60.0, Exit::Success);
    rig.spend("w2", 60.0, Exit::Success);
    assert!(matches!(rig.needs()[..], [Need::MissionBudget(_)]) && rig.running().is_empty());
    rig.person(Steer { name: "m".to_owned(), action: MissionAction::Resume }.into()).unwrap();
    rig.spend("w3", 60.0, Exit::Success);
    assert_eq!(rig.running(), ["w4"]);
}
