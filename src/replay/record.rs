//! Turning a real mission's events into a fixture that replays to the same end.

use super::fixture::{Expectation, Fixture, PersonStep, PlanSource, Script, ScriptedFate, ScriptedGuess, Step, Verb};
use crate::board::event::{BudgetEvent, Event, MissionEvent, Record, TaskEvent};
use crate::board::graph::reach;
use crate::board::merging::{MergeProblem, MergeState};
use crate::board::mission::{MissionStatus, Progress};
use crate::board::plans::TaskSpec;
use crate::board::shelf::Archive;
use crate::board::task::Guess;
use crate::board::task::{
    Acceptance, AnswerKind, AttemptEnd, AttemptResult, BlockKind, CancelCause, Definition, Identity, Interruption,
    Origin, Outcome, Stop,
};
use crate::board::{Actor, Board, MissionIx, State, Status, Task, TaskIx};
use crate::document::{At, Count, Written};
use crate::output::product::{Product, Report};
use crate::plan::export;
use crate::plan::file::{BudgetEntry, TaskEntry};
use crate::present::merge::MergeView;
use crate::present::words::{CancelWords, ResultWords};
use crate::settings::file::{AgentEntry, SettingsFile};
use std::collections::BTreeMap;
use std::num::NonZeroU32;

pub fn record(board: &Archive, mission: MissionIx, records: &[Record]) -> Fixture {
    let mut recorder = Recorder {
        mission,
        past: Board::default(),
        scripts: BTreeMap::new(),
        imported: BTreeMap::new(),
        steps: Vec::new(),
        busiest: 1,
        explained: None,
    };
    for record in records {
        recorder.note(record);
        recorder.past.apply(record);
        recorder.busiest = recorder.busiest.max(recorder.past.with_status(Status::Running).len());
    }
    let Recorder { mut scripts, mut steps, imported, busiest, .. } = recorder;
    // A replay need not start tasks in the same order. One that is to be cancelled, or had not
    // ended, waits if it gets further than it did, and has a slot of its own to wait in.
    let is_open = |ix: &TaskIx| {
        matches!(board[*ix].status(), Status::Cancelled | Status::Todo | Status::Ready) && !board[*ix].spec.is_ask()
    };
    let open: Vec<TaskIx> = board.members_in_memory(mission).iter().copied().filter(is_open).collect();
    for &ix in &open {
        scripts.entry(ix).or_default().push(hanging());
    }
    let waiting = scripts.values().filter(|scripts| scripts.iter().any(|script| script.hang.is_some())).count();
    if board[mission].pause.is_some() {
        steps.push(Step { settle: Some(true), ..Step::default() });
        steps.push(Step { person: Some(step(Verb::Pause, None, None)), ..Step::default() });
    }
    // What is ready but not started depends on the host, not on the mission.
    let is_settled = board.mission_progress(mission) != Progress::Moving && board[mission].pause.is_none();
    let statuses = board.members_in_memory(mission).iter().map(|&ix| (board[ix].id.clone(), board[ix].status()));
    let status = statuses.filter(|(_, status)| is_settled || !matches!(status, Status::Ready | Status::Todo)).collect();
    let expect = Expectation {
        status: Some(status),
        mission: is_settled.then(|| board.mission_status(mission)),
        ..Expectation::default()
    };
    steps.push(Step { settle: Some(true), expect: Some(expect), ..Step::default() });
    Fixture {
        plan: Some(At::unplaced(PlanSource::Inline(Box::new(export::submitted(board, mission))))),
        imported: (!imported.is_empty()).then_some(imported),
        settings: Some(settings(board, mission, busiest + waiting)),
        size: None,
        outages: None,
        workers: Some(scripts.into_iter().map(|(ix, scripts)| (board[ix].id.clone(), At::unplaced(scripts))).collect()),
        steps: Some(steps.into_iter().map(At::unplaced).collect()),
    }
}

fn settings(board: &Board, mission: MissionIx, jobs: usize) -> SettingsFile {
    let roster = &board.setup.rules.agents;
    let entry = |name: &str| {
        let rules = roster.get(name)?;
        let entry = AgentEntry {
            can_spawn: Some(rules.can_spawn),
            budget: BudgetEntry::of(rules.budget),
            escalate: rules.escalate.clone().map(At::unplaced),
            ..AgentEntry::default()
        };
        Some((name.to_owned(), At::unplaced(entry)))
    };
    let with_seniors = |name| std::iter::successors(Some(name), |name: &&str| roster.get(*name)?.escalate.as_deref());
    let agents =
        board.members_in_memory(mission).iter().filter_map(|&ix| board[ix].spec.agent()).flat_map(with_seniors);
    SettingsFile {
        jobs: NonZeroU32::new(jobs as u32),
        reconciler: board.setup.rules.reconciler.clone().map(At::unplaced),
        agents: Some(agents.filter_map(entry).collect()),
        ..SettingsFile::default()
    }
}

fn hanging() -> Script {
    Script { hang: Some(true), ..Script::default() }
}

fn step(verb: Verb, task: Option<String>, text: Option<String>) -> PersonStep {
    PersonStep { verb: Some(verb), task, text, ..PersonStep::default() }
}

struct Recorder {
    mission: MissionIx,
    /// The board as it was just before the event being noted.
    past: Board,
    scripts: BTreeMap<TaskIx, Vec<Script>>,
    imported: BTreeMap<String, At<Status>>,
    steps: Vec<Step>,
    busiest: usize,
    /// The task of the last step, if the person's next event on it is part of that step.
    explained: Option<TaskIx>,
}

impl Recorder {
    fn script(&mut self, ix: TaskIx, change: impl FnOnce(&mut Script)) {
        if let Some(script) = self.scripts.get_mut(&ix).and_then(|scripts| scripts.last_mut()) {
            change(script);
        }
    }

    fn note(&mut self, record: &Record) {
        match (&record.event, record.actor) {
            (Event::Task(_, TaskEvent::Added(identity, definition)), _) if identity.mission == self.mission => {
                self.added(identity, definition)
            }
            (Event::Task(ix, event), _) if let Some(status) = self.imported_status(*ix, event) => {
                self.imported.insert(self.past[*ix].id.clone(), At::unplaced(status));
            }
            (Event::Task(ix, event), actor) if self.past.get(*ix).is_some_and(|task| task.mission == self.mission) => {
                self.of_attempt(*ix, event);
                match actor {
                    Actor::Person => self.of_person(*ix, event),
                    Actor::Task(spawner) if spawner != *ix => self.of_spawner(spawner, *ix, event),
                    _ => {}
                }
            }
            (Event::Mission(ix, event), Actor::Person) if *ix == self.mission => {
                let (step, waits_for) = match event {
                    MissionEvent::Approved => (step(Verb::Approve, None, None), Some(MissionStatus::Blocked)),
                    MissionEvent::SentBack(text) => {
                        let status = self.past[*ix].end.as_ref().map_or(MissionStatus::Blocked, |end| end.status);
                        (step(Verb::Revise, None, Some(text.clone())), Some(status))
                    }
                    MissionEvent::Budget(BudgetEvent::Set(budget)) => {
                        (PersonStep { budget: BudgetEntry::of(*budget), ..step(Verb::Budget, None, None) }, None)
                    }
                    _ => return,
                };
                let until = waits_for.map(|status| Expectation { mission: Some(status), ..Expectation::default() });
                self.steps.push(Step { until, person: Some(step), ..Step::default() });
            }
            _ => {}
        }
    }

    /// The status that `event` brings from a backlog, to a task that can as well have had it from the start.
    fn imported_status(&self, ix: TaskIx, event: &TaskEvent) -> Option<Status> {
        let task = self.past.get(ix).filter(|task| task.mission == self.mission)?;
        let is_untouched =
            task.attempts.is_empty() && task.answers.is_empty() && task.block_kind() != Some(BlockKind::Deferred);
        match event {
            _ if !is_untouched => None,
            TaskEvent::Done(Acceptance::Imported) => Some(Status::Done),
            TaskEvent::Cancelled(CancelCause::BeforeImport) => Some(Status::Cancelled),
            TaskEvent::Blocked(block) if block.kind() == BlockKind::Deferred => Some(Status::Blocked),
            _ => None,
        }
    }

    fn added(&mut self, identity: &Identity, definition: &Definition) {
        if let Origin::Reconciliation { files } = &identity.origin {
            let conflicts = self
                .scripts
                .values_mut()
                .filter_map(|scripts| scripts.last_mut())
                .filter(|script| matches!(script.fate, Some(ScriptedFate::Conflict)));
            for script in conflicts.filter(|script| script.changed.is_none()) {
                script.changed = Some(files.clone());
            }
        }
        if let Origin::Spawned { by: spawner, delegated, .. } = identity.origin {
            let entry = self.entry(&identity.id, &definition.spec, &definition.parents);
            self.script(spawner, |script| {
                if delegated { &mut script.delegate } else { &mut script.spawn }.get_or_insert_default().push(entry)
            });
        }
    }

    fn entry(&self, id: &str, spec: &TaskSpec, parents: &[TaskIx]) -> TaskEntry {
        export::entry_of(
            id,
            spec,
            parents.iter().map(|&parent| self.past[parent].id.clone()).collect(),
            &TaskSpec::default(),
        )
    }

    fn of_attempt(&mut self, ix: TaskIx, event: &TaskEvent) {
        let task = self.past[ix].clone();
        match event {
            TaskEvent::Started(_) => self.scripts.entry(ix).or_default().push(hanging()),
            TaskEvent::Assumed(guess) if task.live().is_some() => self.script(ix, |script| {
                let Guess { question, answer, options } = (**guess).clone();
                let options = (!options.is_empty()).then_some(options);
                let guess = ScriptedGuess { question: Some(question), answer: Some(answer), options };
                script.assume.get_or_insert_default().push(guess);
            }),
            TaskEvent::Told { .. } => drop(self.explained.take_if(|explained| *explained == ix)),
            TaskEvent::Progress(text) => self.script(ix, |script| script.progress = Some(text.clone())),
            TaskEvent::Merge(MergeState::Fixing(_, problem)) => self.script(ix, |script| match &**problem {
                MergeProblem::Conflict(files) => script.merge_conflict = Some(files.clone()),
                MergeProblem::CheckFailed { command, .. } => script.merge_fails = Some(command.clone()),
                _ => script.merge_fails = Some("no conflict markers".to_owned()),
            }),
            // A task that went to another agent was not blocked by what stopped the first.
            TaskEvent::FellBack(_) if task.live().is_some() => self.script(ix, |script| {
                (script.block, script.fate) = (None, Some(ScriptedFate::Outage));
            }),
            TaskEvent::Withdrawn => self.script(ix, |script| {
                script.hang = None;
                script.fate = Some(ScriptedFate::Conflict);
            }),
            TaskEvent::Ended(end) => {
                let attempt = task.attempts.last().cloned();
                let report = task.live().and_then(|live| live.report.clone());
                self.script(ix, |script| {
                    let usage = attempt.as_ref().map(|attempt| attempt.usage).unwrap_or_default();
                    script.tokens = (usage.tokens > 0).then_some(Count(usage.tokens));
                    script.cost = usage.cost.map(Written);
                    // Its replay is stopped by the same deed of a person.
                    let was_redone =
                        matches!(end.result, AttemptResult::Interrupted { cause: Interruption::Redone, .. });
                    if end.result.outcome() != Outcome::Cancelled && !was_redone {
                        let took = attempt.map(|attempt| end.at.since(attempt.started)).unwrap_or_default();
                        script.hang = None;
                        script.after = Some(Written(task.spec.timeout().map_or(took, |timeout| took.min(timeout))));
                        describe_end(script, end, report);
                    }
                });
            }
            TaskEvent::Produced(Some(product)) if task.live().is_some() => {
                self.script(ix, |script| describe_product(script, product))
            }
            TaskEvent::Blocked(block) if block.kind() == BlockKind::TakenOver => self.script(ix, |script| {
                (script.fate, script.exit) = (None, None);
                script.block = Some(block.to_string());
            }),
            TaskEvent::Blocked(block) if task.live().is_some() && block.kind() == BlockKind::Launch => {
                self.script(ix, |script| {
                    script.block = None;
                    script.fate = Some(ScriptedFate::CannotLaunch);
                    script.error = Some(block.to_string());
                })
            }
            _ => {}
        }
    }

    fn of_spawner(&mut self, spawner: TaskIx, ix: TaskIx, event: &TaskEvent) {
        let id = self.past[ix].id.clone();
        match event {
            TaskEvent::Answered(text) => self.script(spawner, |script| {
                script.unblock.get_or_insert_default().insert(id, text.clone().unwrap_or_default());
            }),
            TaskEvent::Retried(_) => {
                let task = &self.past[ix];
                let entry = self.entry(&id, &task.spec, &task.parents);
                self.script(spawner, |script| script.spawn.get_or_insert_default().push(entry));
            }
            TaskEvent::Cancelled(_) | TaskEvent::Stopping(Stop::Cancel(_)) => {
                self.script(spawner, |script| script.cancel.get_or_insert_default().push(id))
            }
            _ => {}
        }
    }

    /// How far `tasks` have come, in terms that stay true until a person acts.
    fn progress_of(&self, tasks: impl Iterator<Item = TaskIx>) -> Expectation {
        let tasks: Vec<&Task> = tasks.map(|ix| &self.past[ix]).collect();
        let stays = |task: &&&Task| match task.status() {
            Status::Done => true,
            Status::Blocked | Status::Failed => {
                (task.spawner().is_none() || task.block_kind().is_some_and(BlockKind::is_approvable))
                    && task.parents.iter().all(|&parent| self.past[parent].is_done())
            }
            _ => false,
        };
        let started = tasks.iter().filter(|task| !task.attempts.is_empty());
        Expectation {
            attempts: Some(started.map(|task| (task.id.clone(), Count(task.attempts.len() as u64))).collect()),
            status: Some(tasks.iter().filter(stays).map(|task| (task.id.clone(), task.status())).collect()),
            ..Expectation::default()
        }
    }

    /// One step stands for all the tasks that went with the mission.
    fn mission_cancelled(&mut self) {
        if !matches!(
            self.steps.last().and_then(|step| step.person.as_ref()),
            Some(PersonStep { verb: Some(Verb::Cancel), task: None, .. })
        ) {
            let until = self.progress_of(self.past.members_in_memory(self.mission).iter().copied());
            self.steps.push(Step {
                until: Some(until),
                person: Some(step(Verb::Cancel, None, None)),
                ..Step::default()
            });
        }
    }

    /// Each deed waits for the state that it met, not for a time.
    fn of_person(&mut self, ix: TaskIx, event: &TaskEvent) {
        let task = &self.past[ix];
        let on_it = |verb, text: Option<&String>| step(verb, Some(task.id.clone()), text.cloned());
        // A provisional answer or a correction has its step already, and these events only carry it out.
        let is_carrying_out = matches!(event, TaskEvent::Answered(_) | TaskEvent::Redone { .. })
            && self.explained.take_if(|explained| *explained == ix).is_some();
        let step = match event {
            _ if is_carrying_out => return,
            TaskEvent::Assumed(guess) if task.block().is_some() => {
                self.explained = Some(ix);
                on_it(Verb::Assume, Some(&guess.answer))
            }
            TaskEvent::Settled { assumption, correction } => {
                self.explained = correction.as_ref().map(|_| ix);
                let verb = if correction.is_some() { Verb::Unblock } else { Verb::Approve };
                let settled = task.assumptions.iter().find(|open| open.seq == *assumption);
                PersonStep {
                    assumption: settled.map(|it| it.guess.question.clone()),
                    ..on_it(verb, correction.as_ref())
                }
            }
            TaskEvent::AnsweredAhead(early) if early.is_assumed => on_it(Verb::Assume, Some(&early.answer)),
            TaskEvent::Merge(MergeState::Queued(request) | MergeState::Fixing(request, _))
                if request.route.is_remote() =>
            {
                return;
            }
            TaskEvent::Merge(MergeState::Queued(_))
                if !task.merge().is_in_queue() && !matches!(task.merge(), MergeState::Fixing(..)) =>
            {
                on_it(Verb::Merge, None)
            }
            TaskEvent::Merge(MergeState::Fixing(..)) => on_it(Verb::Fix, None),
            TaskEvent::Retried(_) if task.is_done() && matches!(task.merge(), MergeState::Fixing(..)) => return,
            TaskEvent::Answered(text) if task.block().is_some() => on_it(Verb::Unblock, text.as_ref()),
            TaskEvent::Retried(None) if task.block().is_some() => on_it(Verb::Unblock, None),
            TaskEvent::Retried(text) if self.past.parents_done(ix) || task.status() != Status::Failed => {
                on_it(Verb::Retry, text.as_ref())
            }
            // Any other message leaves its mark in the attempts' own ends.
            TaskEvent::Told { text, .. } if task.state == State::Awaiting => on_it(Verb::Tell, Some(text)),
            TaskEvent::AnsweredAhead(early) => on_it(Verb::Unblock, Some(&early.answer)),
            TaskEvent::Redone { root, text } if *root == ix => on_it(Verb::Redo, text.as_ref()),
            // A sync took it up again, or closed it.
            TaskEvent::Waiting if task.block_kind() == Some(BlockKind::Deferred) && task.answers.is_empty() => {
                on_it(Verb::Unblock, None)
            }
            TaskEvent::Done(Acceptance::Imported) => on_it(Verb::Resolve, Some(&String::new())),
            TaskEvent::Approved => on_it(Verb::Approve, None),
            TaskEvent::Produced(Some(product))
                if task.answers.last().is_some_and(|answer| answer.kind == AnswerKind::Resolved) =>
            {
                on_it(Verb::Resolve, Some(&product.result))
            }
            TaskEvent::Cancelled(cause) | TaskEvent::Stopping(Stop::Cancel(cause)) => match cause {
                CancelCause::PlanRevised | CancelCause::WithSpawner | CancelCause::SpawnerRedone => return,
                CancelCause::WithMission(_) => return self.mission_cancelled(),
                _ => on_it(Verb::Cancel, cause.reason().as_ref()),
            },
            TaskEvent::Budget(BudgetEvent::Set(budget)) => {
                PersonStep { budget: BudgetEntry::of(*budget), ..on_it(Verb::Budget, None) }
            }
            _ => return,
        };
        let below = &self.past.descendants(ix) | &reach([ix], |ix| self.past.spawned(ix).iter().copied());
        let mut until = self.progress_of(below.into_iter().chain([ix]));
        if !matches!(task.state, State::Todo { .. } | State::Ready { .. } | State::Running(_)) {
            until.status.get_or_insert_default().insert(task.id.clone(), task.status());
        }
        if matches!(step.verb, Some(Verb::Fix)) {
            until.merge = MergeView::of(&self.past, ix).map(|view| [(task.id.clone(), view.state)].into());
        }

        self.steps.push(Step { until: Some(until), person: Some(step), ..Step::default() });
    }
}

fn describe_end(script: &mut Script, end: &AttemptEnd, report: Option<Report>) {
    let outcome = end.result.outcome();
    if outcome != Outcome::Blocked {
        script.error = end.result.detail();
    }
    match (outcome, report) {
        (Outcome::Crashed, _) => script.exit = Some(1),
        (Outcome::RateLimited, _) if end.result != AttemptResult::RateLimited => {
            script.fate = Some(ScriptedFate::Outage)
        }
        (Outcome::RateLimited, _) => script.exit = Some(75),
        (Outcome::TimedOut, _) => script.fate = Some(ScriptedFate::TimedOut),
        (Outcome::Interrupted, _) => script.fate = Some(ScriptedFate::Interrupted),
        (Outcome::Rejected, _) => script.fate = Some(ScriptedFate::Rejected),
        (_, Some(Report::Fail { reason })) => script.fail = Some(reason),
        (_, Some(Report::Block { question, options })) => {
            script.block = Some(question);
            script.options = (!options.is_empty()).then_some(options);
        }
        // An envelope or the keeper asked. If a product follows, that blocks by itself.
        (Outcome::Blocked, _) => script.block = end.result.detail(),
        (_, Some(Report::Complete { summary, metadata })) => {
            script.complete = Some(summary.unwrap_or_default());
            script.metadata = metadata;
        }
        (_, None) => {}
    }
}

fn describe_product(script: &mut Script, product: &Product) {
    let data = product
        .envelope
        .as_ref()
        .map(|envelope| envelope.to_json())
        .or(product.json.as_ref().map(|json| json.value()))
        .map(|data| data.to_string());
    if script.complete.is_some() || script.block.take().is_some() {
        script.complete = Some(product.result.clone());
        script.metadata = product.metadata.as_ref().map(|json| json.value());
        script.stdout = data;
    } else {
        let is_cut = product.json.is_some() && crate::output::product::json_in(&product.result).is_none();
        script.stdout = Some(product.result.clone()).filter(|result| !result.is_empty() && !is_cut).or(data);
    }
    script.changed = Some(product.changed.clone()).filter(|changed| !changed.is_empty());
}
