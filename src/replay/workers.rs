//! Scripted workers, which stand where keepers and processes do.

use super::conversations::ScriptedConversation;
use super::fixture::{Script, ScriptedFate, ScriptedGuess};
use super::merges::ScriptedMerges;
use super::outages::ScriptedOutages;
use crate::base::error::{Error, Result};
use crate::base::paths::AttemptFile;
use crate::base::text;
use crate::base::units::{Millis, Time};
use crate::board::logins::{Bar, BarKind, Quota, Window};
use crate::board::mission::Usage;
use crate::board::plans::Plan;
use crate::board::setup::TaskDefaults;
use crate::board::task::Guess;
use crate::board::{AttemptId, Task, TaskIx};
use crate::document::{At, Problems};
use crate::engine::Engine;
use crate::engine::attempts::keepers::{Ending, Exit, Gates, KeeperControl, KeeperUpdate};
use crate::engine::attempts::silence::LastOutput;
use crate::engine::command::{AttemptName, Caller, Cancel, Command, NewTask, OwnAction, Reply, Unblock};
use crate::keeper::brief;
use crate::output::product::{Product, Report, WorkerOutput};
use crate::plan::Context;
use crate::plan::file::TaskEntry;
use crate::ui::{Changes, Files};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use uuid::Uuid;

pub type Scripts = BTreeMap<String, At<Vec<Script>>>;

/// The attempts' files and the drafts, in memory.
#[derive(Clone, Default)]
pub struct MemoryFiles(Rc<RefCell<BTreeMap<String, String>>>);

fn file_name(task: Uuid, attempt: usize, kind: AttemptFile) -> String {
    format!("{task}-{attempt}.{kind:?}")
}

impl Files for MemoryFiles {
    fn len(&self, task: Uuid, attempt: usize, kind: AttemptFile) -> u64 {
        self.0.borrow().get(&file_name(task, attempt, kind)).map_or(0, |text| text.len() as u64)
    }

    fn read(&self, task: Uuid, attempt: usize, kind: AttemptFile, range: Range<u64>) -> Vec<u8> {
        let files = self.0.borrow();
        let bytes = files
            .get(&file_name(task, attempt, kind))
            .and_then(|text| text.as_bytes().get(range.start as usize..range.end as usize));
        bytes.unwrap_or_default().to_vec()
    }

    fn draft(&self, name: &str) -> Option<String> {
        self.0.borrow().get(name).cloned().filter(|text| !text.is_empty())
    }

    fn keep_draft(&mut self, name: &str, text: &str) {
        self.0.borrow_mut().insert(name.to_owned(), text.to_owned());
    }
}

fn spawned(scripts: &Scripts) -> impl Iterator<Item = &TaskEntry> {
    scripts
        .values()
        .flat_map(|scripts| &scripts.value)
        .flat_map(|script| script.spawn.iter().chain(&script.delegate).flatten())
}

pub fn agents_named(plan: Option<&Plan>, scripts: &Scripts) -> Vec<String> {
    let of_tasks = plan.into_iter().flat_map(|plan| &plan.tasks).filter_map(|task| task.spec.agent());
    let coordination = plan.and_then(|plan| plan.spec.coordination.as_ref());
    let judge =
        coordination.and_then(|coordination| Some(coordination.rubric.as_ref()?.judged.as_ref()?.judge.as_str()));
    let of_scripts = spawned(scripts).filter_map(|entry| Some(entry.agent.as_ref()?.value.as_str()));
    of_tasks
        .chain(coordination.map(|coordination| coordination.coordinator.as_str()))
        .chain(judge)
        .chain(of_scripts)
        .map(str::to_owned)
        .collect()
}

pub struct Workers {
    /// By task id, the attempts still to come.
    scripts: BTreeMap<String, VecDeque<Script>>,
    /// The live attempts that will end by themselves, by when.
    endings: BTreeMap<(Time, AttemptId), Script>,
    /// Those of live attempts, each with the end that is put off while it waits for a decision.
    conversations: BTreeMap<AttemptId, (ScriptedConversation, Option<(Millis, Script)>)>,
    pub permission_timeout: Millis,
    /// Of the latest attempts that began silent: until when.
    silences: BTreeMap<Uuid, Time>,
    /// All of its work, and what is new since its last review.
    diffs: BTreeMap<TaskIx, (String, Option<String>)>,
    pub merges: ScriptedMerges,
    pub outages: ScriptedOutages,
    files: MemoryFiles,
}

impl Workers {
    pub fn new(scripts: Scripts, plan: Option<&Plan>, files: MemoryFiles, problems: &mut Problems) -> Workers {
        let planned = plan.into_iter().flat_map(|plan| &plan.tasks).map(|task| task.id.as_str());
        let known: std::collections::BTreeSet<&str> =
            planned.chain(spawned(&scripts).filter_map(|entry| Some(entry.id.as_ref()?.value.as_str()))).collect();
        let is_boards_own = |id: &str| {
            id == crate::board::mission::COORDINATOR
                || ["judge-", "measure-", "reconcile-", "task-"].iter().any(|stem| id.starts_with(stem))
        };
        for (id, script) in
            scripts.iter().filter(|(id, _)| plan.is_some() && !known.contains(id.as_str()) && !is_boards_own(id))
        {
            let near = text::nearest(id, known.iter().copied()).map(|near| format!("did you mean `{near}`?"));
            problems.add(
                script.at,
                format!("there is a script for `{id}`, but no such task"),
                near.unwrap_or_default(),
            );
        }
        let scripts = scripts.into_iter().map(|(id, scripts)| (id, scripts.value.into())).collect();
        Workers {
            scripts,
            endings: BTreeMap::new(),
            conversations: BTreeMap::new(),
            permission_timeout: Millis::ZERO,
            silences: BTreeMap::new(),
            diffs: BTreeMap::new(),
            merges: ScriptedMerges::default(),
            outages: ScriptedOutages::default(),
            files,
        }
    }

    pub fn diff(&self, ix: TaskIx) -> Changes {
        self.diffs.get(&ix).map(|(all, since)| Changes::new(all, since.as_deref())).unwrap_or_default()
    }

    /// Has the engine mark what is quiet. Returns when a mark is next set or cleared, as far as the scripts say.
    pub fn look_for_silence(&mut self, engine: &mut Engine, now: Time) -> Option<Time> {
        self.silences.retain(|_, until| *until > now);
        let last_output = |task: &Task| {
            let log = self.files.0.borrow().get(&file_name(task.uuid, task.attempts.len(), AttemptFile::Log)).cloned();
            let at = if self.silences.contains_key(&task.uuid) { task.attempts.last()?.started } else { now };
            Some(LastOutput { at, line: log.and_then(|log| log.lines().next_back().map(str::to_owned)) })
        };
        engine.look_for_silence(now, last_output).into_iter().chain(self.silences.values().copied()).min()
    }

    pub fn next_end(&self) -> Option<Time> {
        self.endings
            .keys()
            .next()
            .map(|(at, _)| *at)
            .into_iter()
            .chain(self.merges.deadline())
            .chain(self.conversations.values().filter_map(|(conversation, _)| conversation.expiry))
            .min()
    }

    pub fn launch(&mut self, engine: &mut Engine, now: Time, attempt: AttemptId) -> Result<()> {
        let board = engine.board();
        let ix = attempt.task;
        let task = &board[ix];
        let mut script = self.scripts.get_mut(&task.id).and_then(VecDeque::pop_front).unwrap_or_default();
        if let Some(cut) = task.agent().and_then(|agent| self.outages.cut(board, agent, now, &mut script)) {
            self.scripts.entry(task.id.clone()).or_default().push_front(std::mem::replace(&mut script, cut));
        }
        let spec = board.filled_spec(ix).unwrap_or_else(|_| task.spec.clone());
        let log =
            [&script.log, &script.stdout].into_iter().flatten().map(|text| format!("{}\n", text.trim_end())).collect();
        for (kind, text) in
            [(AttemptFile::Brief, brief::compose(board, ix, &spec, Default::default())), (AttemptFile::Log, log)]
        {
            self.files.0.borrow_mut().insert(file_name(task.uuid, task.attempts.len(), kind), text);
        }
        self.merges.expect(ix, &script);
        self.silences.remove(&task.uuid);
        self.silences.extend(script.silent.map(|span| (task.uuid, now + span.0)));
        self.diffs.extend(script.diff.take().map(|diff| (ix, (diff, script.diff_since.take()))));
        let mut after = (script.hang != Some(true)).then(|| script.after.map_or(Millis::secs(1), |after| after.0));
        if let Some(timeout) = spec.timeout()
            && after > Some(timeout)
        {
            after = Some(timeout);
            let error = Some(format!("timed out after {timeout}"));
            script = Script {
                fate: Some(ScriptedFate::TimedOut),
                error,
                complete: None,
                metadata: None,
                block: None,
                fail: None,
                ..script
            };
        }
        let mut end = after.map(|after| (after, script.clone()));
        let converses = board.setup.rules.agent_of(task).is_some_and(|agent| agent.hearing.can_be_interrupted());
        if converses {
            let conversation =
                ScriptedConversation::new(&script, format!("session-{}", task.id), now + self.permission_timeout);
            self.conversations.insert(attempt, (conversation, end.take_if(|_| script.request.is_some())));
        } else if script.request.is_some() || script.plan.is_some() {
            return Err(Error::bad_input(format!(
                "the worker of {} holds no conversation, so it has no `request` or `plan`",
                task.id
            ))
            .hint("give the task an agent such as claude"));
        }
        self.endings.extend(end.map(|(after, script)| ((now + after, attempt), script)));
        if let Some(used) = script.quota {
            let window = Window::new(Some(used.0), script.quota_resets.map(|after| now + after.0), now);
            let quota = Quota { windows: [("five_hour".to_owned(), window)].into(), is_on_overage: false, at: now };
            engine.keeper_update(now, attempt, KeeperUpdate::Quota(quota));
        }
        self.converse(engine, now, attempt);

        let spawns = [(script.spawn, false), (script.delegate, true)]
            .into_iter()
            .flat_map(|(entries, delegated)| entries.into_iter().flatten().map(move |entry| (entry, delegated)));
        let defaults = engine.board().setup.rules.defaults.clone();
        let add = |(entry, delegated): (TaskEntry, bool)| {
            let defaults = if delegated { &TaskDefaults::default() } else { &defaults };
            Ok(NewTask {
                delegated,
                ..crate::plan::single_task(
                    entry,
                    Context { defaults: Some(defaults), ..Context::default() },
                    Problems::default(),
                )?
            }
            .into())
        };
        let answers = script
            .unblock
            .into_iter()
            .flatten()
            .map(|(task, text)| Unblock { task, context: Some(text), question: None }.into());
        let cancel = script.cancel.map(|tasks| Cancel { tasks, cascade: false, reason: None }.into());
        let spent = Usage {
            tokens: script.tokens.map_or(0, |tokens| tokens.0),
            cost: script.cost.map(|cost| cost.0),
            is_estimate: false,
        };
        let own =
            [script.progress.map(OwnAction::Progress), (spent != Usage::default()).then_some(OwnAction::Usage(spent))];
        let guesses = script.assume.into_iter().flatten().map(|ScriptedGuess { question, answer, options }| {
            let [question, answer] = [question, answer].map(Option::unwrap_or_default);
            OwnAction::Assume(Guess { question, answer, options: options.unwrap_or_default() }).into()
        });
        let commands = (answers.chain(guesses).map(Ok))
            .chain(spawns.map(add))
            .chain(cancel.map(Ok))
            .chain(own.into_iter().flatten().map(|action| Ok(action.into())));
        commands.into_iter().try_for_each(|command: Result<Command>| act(engine, now, ix, command?).map(drop))
    }

    fn converse(&mut self, engine: &mut Engine, now: Time, attempt: AttemptId) {
        let Some((conversation, end)) = self.conversations.get_mut(&attempt) else { return };
        if conversation.follow(&KeeperControl::of(engine.board(), attempt.task), now) {
            self.endings.extend(end.take().map(|(after, script)| ((now + after, attempt), script)));
        }
        engine.keeper_update(now, attempt, KeeperUpdate::Conversation(Box::new(conversation.state.clone())));
    }

    /// A scripted worker stops the moment that it is told to.
    pub fn instruct(&mut self, engine: &mut Engine, now: Time, attempt: AttemptId) {
        self.converse(engine, now, attempt);
        if engine.board().live_attempt(attempt.task) == Some(attempt)
            && KeeperControl::of(engine.board(), attempt.task).stop
        {
            self.conversations.remove(&attempt);
            self.endings.retain(|(_, other), _| *other != attempt);
            engine.keeper_update(
                now,
                attempt,
                KeeperUpdate::Ended(Box::new(Ending::new(now, Exit::Interrupted("it was stopped".to_owned())))),
            );
        }
    }

    /// Ends the first attempt that is due.
    pub fn end_next(&mut self, engine: &mut Engine, now: Time) -> Result<()> {
        let is_expired = |(_, (conversation, _)): &(&AttemptId, &(ScriptedConversation, _))| {
            conversation.expiry.is_some_and(|expiry| expiry <= now)
        };
        if let Some((&attempt, _)) = self.conversations.iter().find(is_expired) {
            self.converse(engine, now, attempt);
            return Ok(());
        }
        let Some(((_, attempt), script)) =
            self.endings.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove_entry())
        else {
            return Ok(());
        };
        let ix = attempt.task;
        for task in engine.board()[ix].live().map(|live| live.lends_to.clone()).unwrap_or_default() {
            let seen = !engine.board().is_moving(task);
            act(engine, now, ix, OwnAction::Reclaim { task, seen }.into())?;
        }
        let report = match (script.block.clone(), script.complete.clone(), script.metadata.clone()) {
            (Some(question), ..) => {
                Some(Report::Block { question, options: script.options.clone().unwrap_or_default() })
            }
            (None, None, None) => script.fail.clone().map(|reason| Report::Fail { reason }),
            (None, summary, metadata) => Some(Report::Complete { summary, metadata }),
        };
        report.clone().map(|report| act(engine, now, ix, OwnAction::Report(report).into())).transpose()?;
        let limit = script.usage_limit.map(|span| Exit::RateLimited { until: Some(now + span.0) });
        let mut ending = ending(engine, ix, script, report.as_ref());
        ending.exit = self
            .conversations
            .remove(&attempt)
            .and_then(|(conversation, _)| conversation.denial)
            .or(limit)
            .unwrap_or(ending.exit);
        let was_confined = engine.board().is_confined(ix);
        if !matches!(ending.exit, Exit::Conflict { .. } | Exit::CannotLaunch(_)) {
            ending.checkout = ScriptedMerges::checkout_of(engine.board(), ix);
        }
        engine.keeper_update(now, attempt, KeeperUpdate::Ended(Box::new(Ending { at: now, was_confined, ..ending })));
        Ok(())
    }
}

fn act(engine: &mut Engine, now: Time, ix: TaskIx, command: Command) -> Result<Reply> {
    let name = AttemptName { task: engine.board().full_name(ix), number: engine.board()[ix].attempts.len() };
    let blame = |error: Error| Error {
        message: format!("attempt {} of {}: {}", name.number, name.task, error.message),
        ..error
    };
    engine.command(now, &Caller::Attempt(name.clone()), command).map_err(blame)
}

/// `artifacts` and `verify` pass unless the script says otherwise; the schema is really checked.
fn ending(engine: &Engine, ix: TaskIx, script: Script, report: Option<&Report>) -> Ending {
    let task = &engine.board()[ix];
    let said = WorkerOutput::from_stdout(&script.stdout.unwrap_or_default(), true);
    let error = |default: &str| script.error.clone().unwrap_or(default.to_owned());
    let output = || Product::new(task.spec.expectation(), report, &said).output();
    let violations = task
        .spec
        .schema
        .as_ref()
        .map(|schema| crate::base::schema::violations(schema, &output()))
        .filter(|found| !found.is_empty());
    let gates = match (script.fate, violations) {
        (Some(ScriptedFate::Rejected), _) => Gates::Failed(error("a gate failed")),
        (_, Some(violations)) => {
            Gates::Failed(format!("the output does not match the schema:\n{}", violations.join("\n")))
        }
        _ => Gates::Passed,
    };
    let exit = match (script.fate, script.exit.unwrap_or(0)) {
        (Some(ScriptedFate::TimedOut), _) => Exit::TimedOut(error("timed out")),
        (Some(ScriptedFate::Interrupted), _) => Exit::Interrupted(error("it was stopped")),
        (Some(ScriptedFate::CannotLaunch), _) => Exit::CannotLaunch(error("its program was not found")),
        (Some(ScriptedFate::Conflict), _) => {
            Exit::Conflict { parents: task.parents.clone(), files: script.changed.clone().unwrap_or_default() }
        }
        (Some(ScriptedFate::Outage | ScriptedFate::UsageLimit), _) => {
            Exit::Outage(error("the model's server does not answer"))
        }
        (Some(ScriptedFate::NoCredit), _) => Exit::Barred(Bar {
            login: engine.board().login_of(task.worker()).to_owned(),
            kind: BarKind::NoCredit,
            words: error("the balance is too low"),
        }),
        (Some(ScriptedFate::Refused), _) => Exit::Refused(error("the model would not go on")),
        (Some(ScriptedFate::Unreported), _) => Exit::Unreported,
        (_, 0) => Exit::Success,
        (_, 75) => Exit::RateLimited { until: None },
        (_, code) => Exit::Crashed(error(&format!("exit code {code}"))),
    };
    // A script lists all that its task has changed, so what it leaves out has been put back.
    let undone = if script.changed.is_none() { task.strays() } else { Vec::new() };
    Ending { exit, said, gates, undone, changed: script.changed, ..Ending::default() }
}
