//! The engine, the screen and scripted workers, wired together on a virtual clock.

use super::Size;
use super::fixture::{Fixture, PlanSource};
use super::outages::ScriptedOutages;
use super::picture::Panel;
use super::workers::{MemoryFiles, Workers};
use crate::base::error::{Error, Result};
use crate::base::moment::Calendar;
use crate::base::units::{Millis, Time};
use crate::board::away::Absence;
use crate::board::event::Record;
use crate::board::plans::{BacklogSource, Format, Imported, Plan};
use crate::board::setup::{Scope, Setup};
use crate::board::{Board, Status};
use crate::client::watch::Hosting;
use crate::document::{At, Problems, Source};
use crate::engine::command::{Caller, Reading, Submit, SubmitMode};
use crate::engine::forecast::Forecaster;
use crate::engine::{Effect, Engine};
use crate::plan::{self, Context};
use crate::present::digest::{Digest, DigestView};
use crate::settings::Heir;
use crate::settings::{Agent, AgentKind, Settings};
use crate::ui::{self, App, ColourDepth, EffectResult, GraphLayout, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use std::path::Path;

/// 2026-01-05 10:00:00 UTC.
const START: Time = Time(1_767_607_200_000);
/// A script that makes work for ever is given up on after this many moments.
const MOST_MOMENTS: usize = 2_000_000;

pub struct Stage {
    pub engine: Engine,
    pub app: App,
    pub now: Time,
    pub screen: Buffer,
    pub panels: Vec<Panel>,
    workers: Workers,
    plan: Option<Plan>,
    journal: Vec<Record>,
    /// When a task is next marked as quiet, or its mark cleared.
    next_mark: Option<Time>,
}

fn start_as(plan: Option<&mut Plan>, id: &str, status: At<Status>, problems: &mut Problems) {
    let Some(task) = plan.into_iter().flat_map(|plan| &mut plan.tasks).find(|task| task.id == id) else {
        return problems.add(status.at, format!("the plan has no task `{id}`"), "remove it from `imported`");
    };
    task.imported = Some(match status.value {
        Status::Done => Imported::Done(String::new()),
        Status::Cancelled => Imported::Cancelled,
        Status::Blocked => Imported::Blocked("it was put off".to_owned()),
        other => {
            return problems.add(
                status.at,
                format!("no task is imported as {other}"),
                "use done, cancelled or blocked",
            );
        }
    });
}

impl Stage {
    pub fn set(
        fixture: Fixture,

        source: &Source,
        folder: &Path,
        size: Option<Size>,
        problems: &mut Problems,
    ) -> Result<Stage> {
        let mut settings = Settings::default();
        // No program is ever run, so any agent that the fixture names exists.
        let admit = |settings: &mut Settings, name: String| {
            settings.agents.entry(name).or_insert(Agent::of_kind(AgentKind::Command));
        };
        for (name, _) in fixture.settings.iter().flat_map(|settings| settings.agents.iter().flatten()) {
            admit(&mut settings, name.clone());
        }
        let heirs = fixture.settings.as_ref().map(Heir::all_in).unwrap_or_default();
        settings.absorb(fixture.settings.unwrap_or_default(), source, folder, problems);
        heirs.iter().for_each(|heir| heir.check(&settings.agents, &settings.rules(), problems));
        let context = Context { defaults: Some(&settings.defaults), ..Context::default() };
        let mut plan = match fixture.plan.map(|plan| plan.value) {
            Some(PlanSource::Inline(file)) => Some(plan::from_file(*file, source.stem(), context, problems)),
            Some(PlanSource::Path(path)) => Some(plan::read(&Source::open(&folder.join(path))?, context)?),
            None => None,
        };
        for (id, status) in fixture.imported.unwrap_or_default() {
            start_as(plan.as_mut(), &id, status, problems);
        }
        let scripts = fixture.workers.unwrap_or_default();
        let by_default = settings.defaults.spec.agent().map(str::to_owned);
        for name in crate::replay::workers::agents_named(plan.as_ref(), &scripts).into_iter().chain(by_default) {
            admit(&mut settings, name);
        }
        let mut rules = settings.rules();
        // No check is really run here.
        rules.proves = false;
        for launcher in plan.iter().flat_map(|plan| &plan.tasks).filter_map(|task| task.spec.launcher.clone()) {
            rules.launchers.entry(launcher).or_insert(rules.jobs);
        }
        if let Some(name) = &rules.reconciler {
            rules.agents.entry(name.clone()).or_default();
        }
        let mut engine = Engine::new(Board::default(), 0);
        engine.set_setup(Setup { rules, scope: Scope::Everything, ..Setup::default() });

        let (keys, faults) = ui::key_map(&settings.screen.keys);
        faults.into_iter().next().map_or(Ok(()), |fault| Err(Error::bad_input(fault)))?;
        let choice = settings.screen.theme.map_or("dark".to_owned(), |theme| theme.value);
        let mut theme = Theme::load(&choice, folder, ColourDepth::Full, || false)?;
        theme.is_ascii = settings.screen.ascii.unwrap_or(false);
        let files = MemoryFiles::default();
        let mut app = App::new(theme, keys, jiff::tz::TimeZone::UTC, Box::new(files.clone()));
        app.set_time(START);
        app.replace_board(engine.board().clone(), Hosting::Here, Vec::new());
        app.arrive(Some(START), false);
        let Size { columns, rows } = size.or(fixture.size.map(|size| size.0)).unwrap_or_default();
        let mut workers = Workers::new(scripts, plan.as_ref(), files, problems);
        workers.outages =
            ScriptedOutages::new(fixture.outages.unwrap_or_default(), START, &engine.board().setup.rules, problems);
        workers.permission_timeout = settings.permission_timeout;
        Ok(Stage {
            engine,
            app,
            now: START,
            screen: Buffer::empty(Rect::new(0, 0, columns, rows)),
            panels: Vec::new(),
            workers,
            plan,
            journal: Vec::new(),
            next_mark: None,
        })
    }

    pub fn start(&mut self) -> Result<()> {
        if let Some(plan) = self.plan.take() {
            let is_backlog = plan.tasks.iter().any(|task| task.imported.is_some());
            // With `hold` the mission is not paused, and only the tasks that ask for it are held.
            let source = BacklogSource { format: Format::Checklist, path: None, tag: None, agent: None, hold: true };
            let reading = Reading { source, mission: None, is_sync: false };
            let mode = if is_backlog { SubmitMode::Backlog(reading.into()) } else { SubmitMode::Run };
            self.engine.command(self.now, &Caller::Person, Submit { plan, mode })?;
        }
        self.show()
    }

    /// Lets the engine and the workers act until they have nothing more to do at this moment.
    fn react(&mut self) -> Result<()> {
        loop {
            self.workers.merges.advance(&mut self.engine, self.now)?;
            self.engine.advance(self.now);
            self.next_mark = self.workers.look_for_silence(&mut self.engine, self.now);
            let (records, effects, _) = self.engine.commit();
            if records.is_empty() && effects.is_empty() {
                return Ok(());
            }
            self.journal.extend_from_slice(&records);
            self.app.follow(records, None);
            let acted = effects.into_iter().map(|effect| match effect {
                Effect::Launch(attempt) => self.workers.launch(&mut self.engine, self.now, attempt),
                Effect::Instruct(attempt) => {
                    self.workers.instruct(&mut self.engine, self.now, attempt);
                    Ok(())
                }
            });
            // Every effect is run even if one script is refused, so that the stage stays whole.
            if let Some(error) = acted.filter_map(Result::err).collect::<Vec<_>>().into_iter().next() {
                return self.react().and(Err(error));
            }
        }
    }

    /// Brings everything up to date, and draws it.
    pub fn show(&mut self) -> Result<()> {
        loop {
            self.react()?;
            self.app.set_time(self.now);
            self.screen.reset();
            self.app.draw(&mut self.screen);
            let effects = self.app.take_effects();
            if effects.is_empty() {
                return Ok(());
            }
            for effect in effects {
                let result = match effect {
                    ui::Effect::Send(ticket, command) => {
                        let reply = self.engine.command(self.now, &Caller::Person, command);
                        self.react()?;
                        EffectResult::Replied(ticket, reply)
                    }
                    ui::Effect::LayOut(ticket, shape) => EffectResult::LaidOut(ticket, GraphLayout::of(&shape)),
                    ui::Effect::Diff(ix) => EffectResult::Diffed(ix, Box::new(self.workers.diff(ix))),
                    ui::Effect::Edit(_) => EffectResult::Edited(Err("a replay has no editor".to_owned())),
                    ui::Effect::Forecast(ticket) => EffectResult::Forecast(
                        ticket,
                        Box::new(Forecaster::of(self.engine.board(), self.now).outlook()),
                    ),
                    ui::Effect::ReadEvents(since) => {
                        let first = self.journal.partition_point(|record| record.at < since);
                        EffectResult::Events(since, Ok(self.journal[first..].to_vec()))
                    }
                    ui::Effect::Recall => EffectResult::Recalled(Ok(ui::HistoryCursor::of(self.journal.clone()))),
                    ui::Effect::StepIn(..)
                    | ui::Effect::Run(_)
                    | ui::Effect::Notify(_)
                    | ui::Effect::Unshelve(_)
                    | ui::Effect::Copy(_)
                    | ui::Effect::Bell
                    | ui::Effect::Suspend
                    | ui::Effect::StartHost
                    | ui::Effect::Quit(_) => continue,
                };
                self.app.receive(result);
            }
        }
    }

    /// What `dagboard digest --json` would print, for all the time since the start.
    pub fn digest(&self) -> DigestView {
        let board = self.engine.board();
        let digest = Digest {
            board,
            absence: &Absence::of(board, &self.journal, START, self.now),
            inbox: &board.inbox(),
            outlook: Some(&Forecaster::of(board, self.now).outlook()),
            calendar: &Calendar { now: self.now, zone: jiff::tz::TimeZone::UTC },
        };
        digest.view()
    }

    pub fn input(&mut self, event: crossterm::event::Event) -> Result<()> {
        self.app.handle(event);
        self.show()
    }

    pub fn resize(&mut self, size: Size) -> Result<()> {
        self.screen = Buffer::empty(Rect::new(0, 0, size.columns, size.rows));
        self.show()
    }

    pub fn advance(&mut self, span: Millis) -> Result<()> {
        let end = self.now + span;
        self.run_until(Some(end), |_| Ok(false))?;
        self.now = end;
        self.show()
    }

    /// Moves the clock from one happening to the next, up to `end`. Returns whether `is_reached` stopped it.
    pub fn run_until(
        &mut self,
        end: Option<Time>,
        mut is_reached: impl FnMut(&mut Stage) -> Result<bool>,
    ) -> Result<bool> {
        for _ in 0..MOST_MOMENTS {
            if is_reached(self)? {
                return Ok(true);
            }
            let next = self.engine.deadline().into_iter().chain(self.workers.next_end()).min();
            // A mark is no reason to go on, or a worker that hangs would never let the board settle.
            let next = next.or(end).and_then(|limit| self.next_mark.filter(|mark| *mark < limit)).or(next);
            let Some(next) = next.filter(|next| end.is_none_or(|end| *next <= end)) else { return Ok(false) };
            self.now = self.now.max(next);
            let ended = self.workers.end_next(&mut self.engine, self.now);
            self.react().and(ended)?;
        }
        Err(Error::refused("the board never settles"))
    }
}
