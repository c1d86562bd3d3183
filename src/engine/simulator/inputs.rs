//! The random plans, workers and people of the simulator.

use super::World;
use crate::base::units::{Cost, Millis, Skew, Time};
use crate::board::away::Need;
use crate::board::logins::{Bar, BarKind, Percent, Quota, Window};
use crate::board::mission::{Budget, Judged, Measure, Progress, Rubric, Usage};
use crate::board::plans::{Coordination, MergeWhen, MissionSpec, Plan, PlannedTask, TaskSpec, Work, Workspace};
use crate::board::setup::{AgentRules, Hearing, Rules, Scope, Setup, TaskDefaults};
use crate::board::task::{BlockKind, Doubt, Origin};
use crate::board::{AttemptId, State, Status, TaskIx};
use crate::engine::attempts::keepers::{Ending, Exit, Gates, KeeperUpdate};
use crate::engine::command::{
    Amendment, Approve, Archive, AttemptName, Caller, Cancel, Command, Deny, Edit, Finished, Hold, InterruptAll,
    MissionAction, NewTask, OwnAction, Redo, Release, Resolve, Retried, Retry, SpawnPlan, Steer, Submit, SubmitMode,
    Unarchive, Unblock,
};
use crate::output::product::{Report, WorkerOutput};
use fastrand::Rng;
use serde_json::json;

const GLOBS: [&str; 7] = ["src/**", "src/*.rs", "src/db/*", "docs/**", "**/*.md", "README.md", "{src,docs}/a.rs"];
/// The one path that workers change.
pub const CHANGED_PATH: &str = "src/a.rs";
/// Only an edit gives a task this.
pub const EDITED_PRIORITY: i32 = 7;
const PLENTY: Budget = Budget { tokens: Some(1 << 40), cost: None, time: Some(Millis(1 << 40)) };

pub(super) fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

fn some<T: Clone>(random: &mut Rng, items: &[T], one_in: usize) -> Vec<T> {
    let mut chosen = items.to_vec();
    chosen.retain(|_| random.usize(..one_in) == 0);
    chosen
}

fn budget(random: &mut Rng) -> Budget {
    Budget {
        tokens: (random.u8(..6) == 0).then(|| random.u64(..300)),
        cost: None,
        time: (random.u8(..8) == 0).then(|| Millis::secs(random.u64(1..20))),
    }
}

pub fn setup(random: &mut Rng) -> Setup {
    let hearing = pick(random, &[Hearing::Never, Hearing::BetweenTurns, Hearing::MidTurn]);
    let mut names = |names: &[&str]| Vec::from_iter(some(random, names, 2).into_iter().map(str::to_owned));
    let [solos_fallback, leads_fallback, senior] = [&["spare", "lead"][..], &["spare"], &["spare"]].map(&mut names);
    let solo = AgentRules {
        hearing,
        concurrency: Some(1),
        budget: budget(random),
        login: random.bool().then(|| "lead".to_owned()),
        fallback: solos_fallback,
        escalate: senior.into_iter().next(),
        ..AgentRules::default()
    };
    let spare =
        AgentRules { can_spawn: true, hearing: Hearing::MidTurn, uses_tools: random.bool(), ..AgentRules::default() };
    let lead = AgentRules { fallback: leads_fallback, reserve: random.bool().then_some(Percent(20)), ..spare.clone() };
    let agents = [("solo", solo), ("lead", lead), ("spare", spare)];
    let rules = Rules {
        jobs: random.usize(1..5),
        max_spawned: 12,
        unasked_cost: Cost(100),
        quiet_after: Millis::secs(2),
        max_waiting: (random.u8(..3) == 0).then(|| random.usize(1..3)),
        reconciler: random.bool().then(|| "solo".to_owned()),
        agents: agents.map(|(name, agent)| (name.to_owned(), agent)).into(),
        is_repository: random.bool(),
        defaults: defaults(random),
        ..Rules::default()
    };
    let unattended = random.bool().then_some(crate::board::MissionIx(0)).into_iter().collect();
    Setup { rules, unattended, scope: Scope::Everything, ..Setup::default() }
}

fn defaults(random: &mut Rng) -> TaskDefaults {
    let plain = TaskDefaults { checks: [("test".to_owned(), "x".to_owned())].into(), ..TaskDefaults::default() };
    let spec = TaskSpec { checks: vec!["test".to_owned()], review: random.bool(), ..plain.spec.clone() };
    if random.u8(..3) == 0 { TaskDefaults { spec, are_for_goals: random.bool(), ..plain } } else { plain }
}

pub(super) fn spec(random: &mut Rng) -> TaskSpec {
    let work = match random.u8(..8) {
        0 => {
            let assume = random.bool().then(|| "that".to_owned());
            return TaskSpec { assume, ..TaskSpec::new(Work::Ask("Which?".to_owned())) };
        }
        1 | 2 => Work::Agent("solo".to_owned()),
        3 | 4 => Work::Agent("lead".to_owned()),
        _ => Work::Shell("x".to_owned()),
    };
    let in_worktree = random.u8(..3) == 0;
    let mut names = |names: &[&str], one_in| some(random, names, one_in).into_iter().map(str::to_owned).collect();
    TaskSpec {
        edits: names(&GLOBS, 8),
        resources: names(&["db", "port"], 5),
        verify: names(&["check"], 5),
        priority: random.i32(0..2),
        max_attempts: Some(random.u32(1..4)),
        review: random.u8(..8) == 0,
        hold: random.u8(..16) == 0,
        unconfined: random.u8(..10) == 0,
        workspace: if in_worktree {
            Workspace::Worktree
        } else {
            pick(random, &[Workspace::Shared, Workspace::Unstated])
        },
        merge: [MergeWhen::Auto, MergeWhen::Pr]
            .get(random.usize(..4))
            .copied()
            .filter(|_| in_worktree)
            .unwrap_or_default(),
        budget: budget(random),
        ..TaskSpec::new(work)
    }
}

fn plan(random: &mut Rng) -> Plan {
    if random.u8(..4) == 0 {
        let judged = random.bool().then(|| Judged { text: "Good".to_owned(), judge: "solo".to_owned() });
        let measure =
            (random.u8(..3) == 0).then(|| Measure { command: "x".to_owned(), timeout: Measure::DEFAULT_TIMEOUT });
        let rubric = (random.u8(..4) > 0).then(|| Rubric {
            require: vec!["score >= 1".parse().unwrap()],
            judged,
            measure,
            protect: Vec::new(),
        });
        let coordination = Some(Coordination {
            coordinator: "lead".to_owned(),
            rubric,
            max_iterations: random.u32(3..7),
            approve_plan: random.bool(),
        });
        return Plan {
            name: "tune".to_owned(),
            spec: MissionSpec { goal: Some("Tune".to_owned()), budget: budget(random), coordination },
            tasks: Vec::new(),
        };
    }
    // Parents come before their children in this order, which is not the file's.
    let mut order: Vec<usize> = (0..random.usize(1..9)).collect();
    random.shuffle(&mut order);
    let task = |at: usize| {
        let earlier: Vec<usize> = order.iter().copied().take_while(|&other| other != at).collect();
        PlannedTask {
            id: format!("t{at}"),
            spec: spec(random).into(),
            parents: some(random, &earlier, 3),
            imported: None,
            written: None,
        }
    };
    let tasks = (0..order.len()).map(task).collect();
    Plan {
        name: pick(random, &["a", "b"]).to_owned(),
        spec: MissionSpec { budget: budget(random), ..MissionSpec::default() },
        tasks,
    }
}

pub fn interrupted(now: Time) -> KeeperUpdate {
    KeeperUpdate::Ended(Box::new(Ending::new(now, Exit::Interrupted("stopped".to_owned()))))
}

impl World {
    pub(super) fn input(&mut self) {
        let attempts: Vec<AttemptId> = self.processes.keys().copied().collect();
        let attempt = (!attempts.is_empty()).then(|| pick(&mut self.random, &attempts));
        if self.random.u8(..3) == 0 {
            self.take_merge_step();
        }
        if self.random.u8(..8) == 0 {
            self.prove_or_accept();
        }
        if self.random.u8(..10) == 0 {
            self.assume_or_settle();
        }
        if self.one_in(3) {
            self.follow_pulls();
        }
        if self.one_in(8) {
            self.ask_for_merge();
        }
        if self.one_in(10) {
            self.change_main();
        }
        if self.one_in(10) {
            self.survey();
        }
        if !self.is_faulty {
            return if let Some(attempt) = attempt { self.exit(attempt) } else { self.attend() };
        }
        match (self.random.u8(..25), attempt) {
            (20 | 21, Some(attempt)) => self.converse(attempt),
            (22, Some(attempt)) => self.steer_an_agent(&self.caller(attempt)),
            (23 | 24, _) => self.steer_an_agent(&Caller::Person),
            (0..7, Some(attempt)) => self.exit(attempt),
            (7..12, Some(attempt)) => self.work(attempt),
            (12, _) if !self.echoes.is_empty() => {
                let (attempt, update) = pick(&mut self.random, &self.echoes);
                self.engine.keeper_update(self.now, attempt, update);
            }
            (13, _) => {
                let jump = Skew(pick(&mut self.random, &[-3_600_000, -10, 3_600_000]));
                self.now = self.now + jump;
                // A jump goes unnoticed if the machine is restarted before its keeper has noted it.
                if !self.one_in(3) {
                    let board = self.engine.board();
                    let with_jump = |ix: TaskIx| {
                        let mut skipped = board[ix].attempts.last()?.skipped;
                        skipped += jump;
                        Some((board.live_attempt(ix)?, skipped))
                    };
                    let skipped = Vec::from_iter(board.tasks_in_memory().filter_map(with_jump));
                    self.engine.follow_clock(self.now, skipped);
                }
            }
            (14 | 15, _) => self.now = self.now + Millis(self.random.u64(..3000)),
            (16, _) => self.attend(),
            _ => self.meddle(),
        }
    }

    fn any_task(&mut self, among: Vec<TaskIx>) -> String {
        if among.is_empty() {
            "nothing".to_owned()
        } else {
            self.engine.board().full_name(pick(&mut self.random, &among))
        }
    }

    fn new_task(&mut self, mission: crate::board::MissionIx) -> NewTask {
        let board = self.engine.board();
        let members = board.members_in_memory(mission);
        let recent = &members[members.len().saturating_sub(4)..];
        let parents = some(&mut self.random, recent, 2).into_iter().map(|ix| board[ix].id.clone()).collect();
        NewTask {
            id: None,
            mission: Some(board[mission].name.clone()),
            parents,
            spec: spec(&mut self.random),
            delegated: false,
        }
    }

    /// A person does anything at all, sensible or not.
    fn meddle(&mut self) {
        let tasks: Vec<TaskIx> = self.engine.board().tasks_in_memory().collect();
        let is_new_plan = tasks.is_empty() || tasks.len() <= 25 && self.random.u8(..5) == 0;
        if tasks.len() <= 25 && self.random.u8(..6) == 0 {
            return self.read_a_backlog();
        }
        if is_new_plan {
            let mode = pick(&mut self.random, &[SubmitMode::Run, SubmitMode::Continue, SubmitMode::Fresh]);
            let plan = Box::new(plan(&mut self.random));
            let before = self.engine.board().seq();
            self.command(&Caller::Person, Submit { plan: Plan::clone(&plan), mode }.into());
            self.last_plan = Some(*plan).filter(|_| self.engine.board().seq() > before);
            return;
        }
        if self.random.u8(..12) == 0 {
            return self.run_the_last_plan_again();
        }
        let mission = self.engine.board()[pick(&mut self.random, &tasks)].mission;
        let task = self.any_task(tasks);
        let name = self.engine.board()[mission].name.clone();
        let context = self.random.bool().then(|| format!("words at {}", self.engine.board().seq()));
        let command = match self.random.u8(..20) {
            17..20 => Redo { task, context: format!("instead, at {}", self.engine.board().seq()) }.into(),
            12 => Hold { tasks: vec![task] }.into(),
            13 => Release { tasks: vec![task], with_parents: self.random.bool() }.into(),
            14 => pick(
                &mut self.random,
                &[Archive(Finished::Named(vec![task])).into(), Archive(Finished::All).into(), Unarchive(None).into()],
            ),
            15 | 16 => self.edit(task, mission),
            0 | 1 => {
                Cancel { tasks: vec![task], cascade: self.random.bool(), reason: Some("it left the plan".to_owned()) }
                    .into()
            }
            2..5 => Retry { tasks: Retried::Named(vec![task]), context, agent: None }.into(),
            5 => Unblock { task, context, question: None }.into(),
            6 => Resolve { task, result: "by hand".to_owned() }.into(),
            7 => self.new_task(mission).into(),
            8 => InterruptAll.into(),
            _ => {
                use MissionAction::*;
                let budget = Budget { task: None, budget: budget(&mut self.random) };
                let actions = [
                    Pause(None),
                    Resume,
                    Resume,
                    Resume,
                    Interrupt,
                    Approve,
                    Revise("no".to_owned()),
                    AcceptRubric,
                    RejectRubric(context),
                    Amend(Amendment {
                        require: Some(vec![pick(&mut self.random, &["score >= 0", "score >= 1"]).parse().unwrap()]),
                        ..Amendment::default()
                    }),
                    ClearBudget,
                    budget.clone(),
                    budget,
                    Cancel(None),
                ];
                Steer { name, action: pick(&mut self.random, &actions) }.into()
            }
        };
        self.command(&Caller::Person, command);
    }

    fn edit(&mut self, task: String, mission: crate::board::MissionIx) -> Command {
        let NewTask { spec, parents, .. } = self.new_task(mission);
        let board = self.engine.board();
        let old = &board[board.find(&task, None).unwrap()];
        let before = (TaskSpec::clone(&old.spec), old.parents.clone());
        let spec = if self.random.bool() {
            spec
        } else {
            TaskSpec { priority: EDITED_PRIORITY, hold: old.is_held(), ..before.0.clone() }
        };
        let parents =
            if self.random.bool() { parents } else { old.parents.iter().map(|&ix| board[ix].id.clone()).collect() };
        Edit { task, before, spec, parents }.into()
    }

    /// A person does what the inbox and the whys ask of them.
    fn attend(&mut self) {
        let board = self.engine.board();
        let steer = |ix: crate::board::MissionIx, action| Steer { name: board[ix].name.clone(), action }.into();
        let cancel = |ix| Cancel { tasks: vec![board.full_name(ix)], cascade: true, reason: None }.into();
        let is_open = |ix: &crate::board::MissionIx| board[*ix].end.is_none();
        let paused = board
            .missions()
            .filter(is_open)
            .find(|&ix| {
                board[ix].pause.is_some() && crate::engine::missions::amend::proposed_rubric(board, ix).is_none()
            })
            .map(|ix| steer(ix, MissionAction::Resume));
        let needed = board.needs().next().map(|need| match need {
            Need::Merge(_) | Need::Quiet(_) | Need::Outage(_) | Need::Assumption(_) => {
                unreachable!("it holds nothing up")
            }
            Need::Request(ix) => Deny { task: board.full_name(ix), context: None, question: None }.into(),
            Need::Plan(ix) => steer(ix, MissionAction::Approve),
            Need::MissionBudget(ix) => steer(ix, MissionAction::Budget { task: None, budget: PLENTY }),
            Need::TaskBudget(ix) => {
                steer(board[ix].mission, MissionAction::Budget { task: Some(board[ix].id.clone()), budget: PLENTY })
            }
            Need::Task(ix) => match board[ix].block_kind() {
                None => Retry { tasks: Retried::Named(vec![board.full_name(ix)]), context: None, agent: None }.into(),
                Some(kind) if kind.is_approvable() => Approve { task: board.full_name(ix), question: None }.into(),
                Some(BlockKind::NewRubric) if self.random.bool() => {
                    steer(board[ix].mission, MissionAction::AcceptRubric)
                }
                Some(BlockKind::Launch) => cancel(ix),
                Some(_) => {
                    Unblock { task: board.full_name(ix), context: Some("this".to_owned()), question: None }.into()
                }
            },
        });
        let is_stranded = |ix: &TaskIx| {
            board.mission_progress(board[*ix].mission) != Progress::Moving
                && board.waits_for(*ix).any(|other| board[other].status() == Status::Cancelled)
        };
        let stranded = board.with_status(Status::Todo).iter().copied().find(is_stranded).map(cancel);
        let held = board
            .tasks_in_memory()
            .find(|&ix| board[ix].is_held())
            .map(|ix| Release { tasks: vec![board.full_name(ix)], with_parents: false }.into());
        if let Some(command) = paused.or(needed).or(stranded).or(held) {
            self.command(&Caller::Person, command);
        }
    }

    fn caller(&self, attempt: AttemptId) -> Caller {
        Caller::Attempt(AttemptName {
            task: self.engine.board().full_name(attempt.task),
            number: self.processes[&attempt],
        })
    }

    fn some_of_its_mission(&mut self, attempt: AttemptId) -> Vec<TaskIx> {
        let board = self.engine.board();
        some(&mut self.random, board.members_in_memory(board[attempt.task].mission), 4)
    }

    /// A worker says or does something, and goes on.
    fn work(&mut self, attempt: AttemptId) {
        let caller = self.caller(attempt);
        let spawned = self.engine.board().spawned(attempt.task).to_vec();
        let conflict = self.engine.board().open_conflicts(attempt.task).next();
        let task = self.any_task(conflict.map_or(spawned, |conflict| vec![conflict]));
        let usage =
            Usage { tokens: self.random.u64(..100), cost: Some(Cost(self.random.u64(..100))), is_estimate: false };
        let command = match self.random.u8(..19) {
            17 | 18 => self.guess(),
            16 => {
                let window =
                    Window::new(Some(Percent(self.random.u32(70..=100))), Some(self.now + Millis::secs(700)), self.now);
                let quota =
                    Quota { windows: [("five_hour".to_owned(), window)].into(), is_on_overage: false, at: self.now };
                return self.report(attempt, KeeperUpdate::Quota(quota));
            }
            14 => OwnAction::Report(Report::Fail { reason: "no".to_owned() }).into(),
            15 => Retry {
                tasks: Retried::Named(vec![task]),
                context: Some("again".to_owned()),
                agent: conflict.map(|_| "solo".to_owned()),
            }
            .into(),
            12 => OwnAction::Wait(self.some_of_its_mission(attempt)).into(),
            13 => OwnAction::StopWaiting(self.some_of_its_mission(attempt)).into(),
            0 => OwnAction::Report(Report::Block { question: "What?".to_owned(), options: Vec::new() }).into(),
            1 | 2 => OwnAction::Report(Report::Complete {
                summary: None,
                metadata: Some(json!({"score": self.random.u8(..2)})),
            })
            .into(),
            3 => OwnAction::Usage(usage).into(),
            4 => return self.report(attempt, KeeperUpdate::Metered(usage)),
            5 => Cancel { tasks: vec![task], cascade: self.random.bool(), reason: None }.into(),
            6 => Unblock { task, context: None, question: None }.into(),
            8 => SpawnPlan(plan(&mut self.random)).into(),
            7 => NewTask { spec: spec(&mut self.random), delegated: true, ..NewTask::default() }.into(),
            _ => self.new_task(self.engine.board()[attempt.task].mission).into(),
        };
        self.command(&caller, command);
    }

    /// Its processes end. An order to stop may lose the race with an exit of its own.
    fn exit(&mut self, attempt: AttemptId) {
        self.now = self.now + Millis(self.random.u64(1..50));
        if self.is_ordered_to_stop(attempt) && !self.one_in(3) {
            return self.report(attempt, interrupted(self.now));
        }
        let task = self.engine.board()[attempt.task].clone();
        let is_leading = task.origin == Origin::Coordinator && matches!(task.state, State::Running(_));
        if is_leading && self.is_faulty && self.random.bool() {
            return self.work(attempt);
        }
        let words = match &task.origin {
            Origin::Judge { .. } if !self.one_in(3) => {
                json!({"result": pick(&mut self.random, &["satisfied", "needs_revision", "blocked", "failed"]), "proposed_rubric": format!("Fair {}", self.random.u8(..3))})
                    .to_string()
            }
            _ if is_leading && !self.one_in(2) => "[[mission-complete]]".to_owned(),
            _ if self.one_in(8) => pick(
                &mut self.random,
                &["REVIEW_STATUS: NEEDS_WORK", "STATUS: BLOCKED", "STATUS: DONE\nCHANGED_PATHS: src/a.rs"],
            )
            .to_owned(),
            _ => json!({"score": self.random.u8(..2)}).to_string(),
        };
        let conflict = Exit::Conflict { parents: task.parents.clone(), files: vec!["a".to_owned()] };
        let faults = [
            Exit::Crashed("boom".to_owned()),
            Exit::TimedOut("slow".to_owned()),
            Exit::RateLimited { until: self.random.bool().then_some(self.now + Millis::secs(9)) },
            Exit::Denied(super::conversations::permission()),
            Exit::CannotLaunch("missing".to_owned()),
            Exit::NoSandbox("no Landlock".to_owned()),
            Exit::Interrupted("shut down".to_owned()),
        ];
        let login = self.engine.board().login_of(task.worker()).to_owned();
        let of_agents = [
            Exit::Outage("overloaded".to_owned()),
            Exit::RateLimited { until: Some(self.now + Millis::secs(900)) },
            Exit::Barred(Bar { login, kind: BarKind::NoCredit, words: String::new() }),
            pick(&mut self.random, &[Exit::Refused("no".to_owned()), Exit::Unreported, Exit::ShareSpent]),
        ];
        let has_only_begun = task.live().is_some_and(|live| live.report.is_none())
            && task.attempts.last().is_some_and(|last| !last.acted);
        let real_conflict = self.trees.conflict_of(attempt.task).filter(|_| has_only_begun);
        let exit = match () {
            () if let Some(conflict) = real_conflict => conflict,
            () if self.trees.conflict_of(attempt.task).is_some() => Exit::CannotLaunch("a conflict".to_owned()),
            () if task.spec.in_worktree() && task.parents.len() > 1 && has_only_begun && self.one_in(2) => conflict,
            () if self.one_in(4) => pick(&mut self.random, &faults),
            () if task.agent().is_some() && self.one_in(4) => pick(&mut self.random, &of_agents),
            () => Exit::Success,
        };
        let gates = match exit {
            Exit::Interrupted(_) if self.one_in(2) => Gates::Stopped,
            _ if self.one_in(8) => Gates::Failed("no".to_owned()),
            Exit::Success if self.one_in(30) => Gates::NotRun,
            _ => Gates::Passed,
        };
        let changed = self.one_in(4).then(|| vec![CHANGED_PATH.to_owned()]);
        let doubts = Some(Vec::from_iter(self.one_in(12).then(|| Doubt::ChangedCheck("test.sh".to_owned()))));
        let undone = if self.one_in(4) { task.strays() } else { Vec::new() };
        let has_worked = !matches!(exit, Exit::Conflict { .. } | Exit::CannotLaunch(_) | Exit::NoSandbox(_));
        let checkout = has_worked.then(|| self.work_in_tree(attempt.task)).flatten();
        self.report(
            attempt,
            KeeperUpdate::Ended(Box::new(Ending {
                said: WorkerOutput::from_stdout(&words, true),
                gates,
                changed,
                undone,
                doubts,
                checkout,
                ..Ending::new(self.now, exit)
            })),
        );
    }
}
