//! The engine's rules, tested in memory: no process runs, and a test says how each attempt ends.

mod answers;
mod assumptions;
mod breaches;
mod causes;
mod clock;
mod forecasts;
mod grounds;
mod lending;
mod logins;
mod redos;
mod silence;
mod spawners;

use super::Engine;
use super::attempts::keepers::{Ending, Exit, Gates, KeeperControl, KeeperUpdate};
use super::command::{
    Approve, AttemptName, Caller, Cancel, Command, NewTask, OwnAction, Reply, Resolve, Retried, Retry, Submit,
    SubmitMode, Unblock,
};
use crate::base::error::Result;
use crate::base::units::{Millis, Time};
use crate::board::merging::Checkout;
use crate::board::plans::{Plan, TaskSpec, Work};
use crate::board::setup::{AgentRules, Rules, Scope, Setup};
use crate::board::{Board, Status, Task, TaskIx};
use crate::document::Source;
use crate::output::product::{Report, WorkerOutput};
use crate::plan::{self, Context};

/// An engine with one plan on it. Everything that can start does, after each thing that happens.
struct Rig {
    engine: Engine,
    now: Time,
    plan: Plan,
    /// How far the clock moves after each thing.
    pace: Millis,
}

impl Rig {
    fn new(plan: &str) -> Rig {
        Rig::with_jobs(plan, 8)
    }

    fn with_jobs(plan: &str, jobs: usize) -> Rig {
        let agents = [("lead".to_owned(), AgentRules { uses_tools: true, ..AgentRules::default() })].into();
        // That is past any backoff.
        Rig::with_rules(plan, Rules { jobs, agents, ..Rules::default() }, Millis::secs(600))
    }

    fn with_rules(plan: &str, rules: Rules, pace: Millis) -> Rig {
        let mut engine = Engine::new(Board::default(), 0);
        engine.set_setup(Setup { rules, scope: Scope::Everything, ..Setup::default() });
        let source = Source { name: "plan.yaml".to_owned(), text: plan.to_owned() };
        let plan = plan::read(&source, Context::default()).unwrap();
        let mut rig = Rig { engine, now: Time(0), plan, pace };
        rig.submit();
        rig
    }

    fn submit(&mut self) {
        self.person(Submit { plan: self.plan.clone(), mode: SubmitMode::Run }.into()).unwrap();
    }

    fn advance(&mut self) {
        self.now = self.now + self.pace;
        self.engine.advance(self.now);
    }

    fn ix(&self, id: &str) -> TaskIx {
        self.engine.board().find(id, None).unwrap()
    }

    fn task(&self, id: &str) -> &Task {
        &self.engine.board()[self.ix(id)]
    }

    fn status(&self, id: &str) -> Status {
        self.task(id).status()
    }

    fn control(&self, id: &str) -> KeeperControl {
        KeeperControl::of(self.engine.board(), self.ix(id))
    }

    fn give(&mut self, caller: Caller, command: Command) -> Result<Reply> {
        let reply = self.engine.command(self.now, &caller, command);
        self.advance();
        reply
    }

    fn person(&mut self, command: Command) -> Result<Reply> {
        self.give(Caller::Person, command)
    }

    fn worker(&mut self, id: &str, command: Command) -> Result<Reply> {
        let name = AttemptName { task: id.to_owned(), number: self.task(id).attempts.len() };
        self.give(Caller::Attempt(name), command)
    }

    fn spawn(&mut self, spawner: &str, id: &str) {
        let is_agent = self.task(spawner).spec.agent().is_some();
        let work = if is_agent { Work::Agent("lead".to_owned()) } else { Work::Shell("work".to_owned()) };
        let spec = TaskSpec { max_attempts: Some(1), ..TaskSpec::new(work) };
        let task = NewTask { id: Some(id.to_owned()), spec, ..NewTask::default() };
        self.worker(spawner, task.into()).unwrap();
    }

    fn report_complete(&mut self, id: &str) {
        let report = Report::Complete { summary: Some("finished".to_owned()), metadata: None };
        self.worker(id, OwnAction::Report(report).into()).unwrap();
    }

    #[track_caller]
    fn end(&mut self, id: &str, ending: Ending) {
        let attempt = self.engine.board().live_attempt(self.ix(id)).expect("it is running");
        self.engine.keeper_update(self.now, attempt, KeeperUpdate::Ended(Box::new(Ending { at: self.now, ..ending })));
        self.advance();
    }

    #[track_caller]
    fn exit(&mut self, id: &str) {
        self.end(id, printing(""));
    }

    #[track_caller]
    fn end_with(&mut self, id: &str, exit: Exit) {
        self.end(id, Ending::new(self.now, exit));
    }

    fn complete(&mut self, id: &str) {
        self.report_complete(id);
        self.exit(id);
    }

    fn ask(&mut self, id: &str, question: &str) {
        let report = Report::Block { question: question.to_owned(), options: Vec::new() };
        self.worker(id, OwnAction::Report(report).into()).unwrap();
        self.exit(id);
    }

    /// Its processes, if it has any, stop at once.
    fn cancel(&mut self, id: &str, reason: Option<&str>) {
        self.person(Cancel { tasks: vec![id.to_owned()], cascade: false, reason: reason.map(str::to_owned) }.into())
            .unwrap();
        if self.task(id).live().is_some() {
            self.end_with(id, Exit::Interrupted("stopped".to_owned()));
        }
    }
}

/// Exit 0 with this output, and gates that pass.
fn printing(output: &str) -> Ending {
    Ending { said: WorkerOutput::from_stdout(output, true), gates: Gates::Passed, ..Ending::default() }
}

fn unblock(id: &str, text: &str) -> Command {
    Unblock { task: id.to_owned(), context: Some(text.to_owned()), question: None }.into()
}

fn approve(id: &str) -> Command {
    Approve { task: id.to_owned(), question: None }.into()
}

fn retry(id: &str, text: Option<&str>) -> Command {
    Retry { tasks: Retried::Named(vec![id.to_owned()]), context: text.map(str::to_owned), agent: None }.into()
}

fn resolve(id: &str) -> Command {
    Resolve { task: id.to_owned(), result: "by hand".to_owned() }.into()
}

fn checkout(head: &str) -> Checkout {
    Checkout {
        branch: "dagboard/a".to_owned(),
        head: head.to_owned(),
        target: Some("main".to_owned()),
        ..Checkout::default()
    }
}
