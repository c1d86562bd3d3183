//! Settings: the project's `dagboard.toml` over the user's `config.toml`.

mod agent;
pub mod codex_args;
pub mod file;
mod handovers;
mod ownership;
mod programs;
mod sandbox;
mod watched;
mod worktrees;

pub use agent::{Agent, Prices};
pub use file::{AgentKind, Tool};
pub use handovers::Heir;
pub use ownership::check_owner;
pub use programs::{Metering, Program};
pub use sandbox::SandboxSettings;
pub use watched::Watched;
pub use worktrees::{MergeSettings, Opener, WorktreeSettings};

use crate::base::error::Result;
use crate::base::paths::{SETTINGS_FILE, has_commit};
use crate::base::sys;
use crate::base::units::{Cost, Millis};
use crate::board::event_kind::EventKind;
use crate::board::setup::{Rules, TaskDefaults};
use crate::board::{Board, TaskIx};
use crate::document::{At, Problems, Source, read_text};
use crate::plan::file::Run;
use file::SettingsFile;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const LAUNCHER_CONCURRENCY: usize = 16;

#[derive(Clone, Debug)]
pub struct Settings {
    pub jobs: usize,
    pub max_spawned: usize,
    pub permission_timeout: Millis,
    pub reconciler: Option<String>,
    pub on_event: Option<Vec<String>>,
    pub notify_on: Vec<EventKind>,
    pub quiet_after: Millis,
    pub max_waiting: Option<usize>,
    pub unasked_cost: Cost,
    pub keep_awake: bool,
    pub playbook: Option<String>,
    pub defaults: TaskDefaults,
    pub worktree: WorktreeSettings,
    pub merge: MergeSettings,
    pub proves: bool,
    pub test_globs: Vec<String>,
    pub sandbox: SandboxSettings,
    pub pass_env: Vec<String>,
    pub agents: BTreeMap<String, Agent>,
    pub launchers: BTreeMap<String, Launcher>,
    pub screen: ScreenSettings,
    pub is_repository: bool,
}

/// These are checked by the screen, so that a slip in them stops no work.
#[derive(Clone, Debug, Default)]
pub struct ScreenSettings {
    pub theme: Option<Located<String>>,
    pub ascii: Option<bool>,
    pub mouse: Option<bool>,
    pub keys: BTreeMap<String, Located<Vec<String>>>,
}

#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    /// `dagboard.toml:12`.
    pub place: String,
    /// What a relative path in it starts from.
    pub folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launcher {
    pub args: Vec<String>,
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        let Rules { jobs, max_spawned, quiet_after, max_waiting, unasked_cost, .. } = Rules::default();
        Settings {
            jobs,
            max_spawned,
            permission_timeout: Millis::secs(600),
            reconciler: None,
            on_event: None,
            notify_on: EventKind::ALERTS.to_vec(),
            quiet_after,
            max_waiting,
            unasked_cost,
            keep_awake: true,
            playbook: None,
            defaults: TaskDefaults::default(),
            worktree: WorktreeSettings::default(),
            merge: MergeSettings::default(),
            proves: true,
            test_globs: Vec::new(),
            sandbox: SandboxSettings::default(),
            pass_env: Vec::new(),
            agents: agent::presets(),
            launchers: BTreeMap::new(),
            screen: ScreenSettings::default(),
            is_repository: false,
        }
    }
}

/// The settings files of the project at `root`, the weaker first.
pub fn paths(root: &Path) -> Vec<PathBuf> {
    let folder = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")));
    config.map(|config| config.join("dagboard/config.toml")).into_iter().chain([root.join(SETTINGS_FILE)]).collect()
}

fn check_name(named: Option<(At<String>, Source)>, check: impl Fn(&str) -> Result<()>) -> Result<()> {
    let Some((name, source)) = named else { return Ok(()) };
    check(&name.value).map_err(|error| {
        let mut problems = Problems::default();
        problems.add(name.at, error.message, error.hint.unwrap_or_default());
        problems.into_error(&source)
    })
}

impl Settings {
    pub fn load(root: &Path) -> Result<Settings> {
        let mut settings = Settings { is_repository: has_commit(root), ..Settings::default() };
        // A weaker file may name an agent or a launcher that a stronger one defines.
        let (mut reconciler, mut agent, mut launcher) = (None, None, None);
        let mut to_check = Vec::new();
        for path in paths(root).into_iter().filter(|path| path.exists()) {
            if path.parent() == Some(root) {
                check_owner(&path, root)?;
            }
            let mut source = Source::open(&path)?;
            if path.parent() == Some(root) && std::env::current_dir().is_ok_and(|here| here == root) {
                source.name = SETTINGS_FILE.to_owned();
            }
            let mut problems = Problems::default();
            let file: SettingsFile = source.read()?;
            let located = |name: Option<&At<String>>| name.map(|name| (name.clone(), source.clone()));
            let defaults = file.defaults.as_ref().map(|defaults| &defaults.value);
            reconciler = located(file.reconciler.as_ref()).or(reconciler);
            agent = located(defaults.and_then(|defaults| defaults.agent.as_ref())).or(agent);
            launcher = located(defaults.and_then(|defaults| defaults.launcher.as_ref())).or(launcher);
            let heirs = Heir::all_in(&file);
            let paths = settings.absorb(file, &source, path.parent().unwrap_or(root), &mut problems);
            problems.finish(&source, ())?;
            to_check.push((paths, heirs, source));
        }
        settings.guard(root);
        let rules = settings.rules();
        for (paths, heirs, source) in to_check {
            let mut problems = Problems::default();
            settings.sandbox.check_writable(&paths, root, &mut problems);
            heirs.iter().for_each(|heir| heir.check(&settings.agents, &rules, &mut problems));
            problems.finish(&source, ())?;
        }
        let spec = &settings.defaults.spec;
        check_name(reconciler, |name| rules.check_agent(name))?;
        check_name(agent.filter(|_| spec.agent().is_some()), |name| rules.check_agent(name))?;
        check_name(launcher.filter(|_| spec.launcher.is_some()), |name| rules.check_launcher(name))?;
        Ok(settings)
    }

    fn guard(&mut self, root: &Path) {
        self.sandbox.guarded = vec![root.to_owned(), self.worktree.dir.clone()];
    }

    /// Lays `file` over these settings, key by key. Returns the folders that it makes writable in the sandbox.
    pub fn absorb(
        &mut self,
        file: SettingsFile,
        source: &Source,
        folder: &Path,
        problems: &mut Problems,
    ) -> Vec<At<PathBuf>> {
        let place = |at| format!("{}:{}", source.name, source.line_of(at));
        self.jobs = file.jobs.map_or(self.jobs, |jobs| jobs.get() as usize);
        self.max_spawned = file.max_spawned.map_or(self.max_spawned, |most| most.0 as usize);
        self.permission_timeout = file.permission_timeout.map_or(self.permission_timeout, |timeout| timeout.0);
        self.reconciler = file.reconciler.map(|name| name.value).or(self.reconciler.take());
        self.on_event = file.on_event.map(Run::into_argv).or(self.on_event.take());
        self.notify_on = file.notify_on.unwrap_or(std::mem::take(&mut self.notify_on));
        self.max_waiting = file.max_waiting.map(|most| most.get() as usize).or(self.max_waiting);
        self.keep_awake = file.keep_awake.unwrap_or(self.keep_awake);
        if let Some(cost) = file.unasked_cost {
            if cost.value.0 == Cost::default() {
                problems.add(
                    cost.at,
                    "with an `unasked_cost` of 0, no spawned task could start",
                    "give it a sum such as 100",
                );
            }
            self.unasked_cost = cost.value.0;
        }
        if let Some(span) = file.quiet_after {
            if span.value.0 == Millis::ZERO {
                problems.add(
                    span.at,
                    "with a `quiet_after` of 0, every agent would be quiet",
                    "give it a duration such as 10m",
                );
            }
            self.quiet_after = span.value.0;
        }
        for (name, command) in file.checks.into_iter().flatten() {
            if command.value.trim().is_empty() {
                problems.add(
                    command.at,
                    format!("the check `{name}` is empty, so it would always pass"),
                    "give it a shell command",
                );
            }
            self.defaults.checks.insert(name, command.value);
        }
        self.defaults.are_for_goals =
            file.defaults_for.map_or(self.defaults.are_for_goals, |scope| scope == file::DefaultsFor::Goals);
        if let Some(defaults) = file.defaults {
            self.defaults = crate::plan::settings_defaults(defaults, &self.defaults, problems);
        }
        self.worktree.absorb(file.worktree.unwrap_or_default(), folder, problems);
        let proof = file.proof.unwrap_or_default();
        self.proves = proof.enabled.unwrap_or(self.proves);
        self.test_globs = proof.tests.unwrap_or(std::mem::take(&mut self.test_globs));
        self.merge.absorb(file.merge.unwrap_or_default(), problems);
        if let Some(path) = file.playbook {
            match read_text(&folder.join(&path.value)) {
                Ok(text) => self.playbook = Some(text),
                Err(error) => problems.add(path.at, error.message, error.hint.unwrap_or_default()),
            }
        }
        self.pass_env.extend(sandbox::variable_names(file.pass_env, problems));
        for (name, At { value: mut entry, at }) in file.agents.into_iter().flatten() {
            let pass_env = sandbox::variable_names(entry.pass_env.take(), problems);
            let (mut agent, faults) = agent::define(&name, self.agents.remove(&name), entry);
            agent.pass_env.extend(pass_env);
            for (fault, cure) in faults {
                problems.add(at, fault, cure);
            }
            self.agents.insert(name, agent);
        }
        for (name, At { value: entry, at }) in file.launchers.into_iter().flatten() {
            if entry.kind.is_none() && !self.launchers.contains_key(&name) {
                problems.add(at, format!("launcher `{name}` has no kind"), "add `kind = \"slurm\"`");
            }
            if name.eq_ignore_ascii_case("local") {
                problems.add(at, "`local` means this machine", "give the launcher another name");
            }
            let launcher =
                self.launchers.entry(name).or_insert(Launcher { args: Vec::new(), concurrency: LAUNCHER_CONCURRENCY });
            launcher.args = entry.args.unwrap_or(std::mem::take(&mut launcher.args));
            launcher.concurrency = entry.concurrency.map_or(launcher.concurrency, |most| most.get() as usize);
        }
        let screen = &mut self.screen;
        let theme =
            file.theme.map(|theme| Located { value: theme.value, place: place(theme.at), folder: folder.to_owned() });
        screen.theme = theme.or(screen.theme.take());
        screen.ascii = file.ascii.or(screen.ascii);
        screen.mouse = file.mouse.or(screen.mouse);
        for (action, keys) in file.keys.into_iter().flatten() {
            screen
                .keys
                .insert(action, Located { value: keys.value.0, place: place(keys.at), folder: folder.to_owned() });
        }
        self.sandbox.absorb(file.sandbox.unwrap_or_default(), folder, problems)
    }

    /// The secret variables that reach `ix`. `None` stands for all.
    pub fn passed_to(&self, board: &Board, ix: TaskIx) -> Option<Vec<String>> {
        let tasks = [ix].into_iter().chain(board.spawners(ix));
        let nearest_agent = tasks.filter_map(|task| self.agents.get(board[task].agent()?)).next();
        let own = nearest_agent.into_iter().flat_map(|agent| &agent.pass_env);
        board.is_agents_work(ix).then(|| self.pass_env.iter().chain(own).cloned().collect())
    }

    /// The agents whose programs are there, in `root` or on the `search` path.
    pub fn installed_agents<'a>(
        &'a self,
        root: &'a Path,
        search: Option<&'a OsStr>,
    ) -> impl Iterator<Item = (&'a String, &'a Agent)> {
        self.agents.iter().filter(move |(_, agent)| {
            agent.command.first().is_some_and(|program| sys::find_program(program, search, root).is_ok())
        })
    }

    /// A login goes by the name of one of its agents, and by a preset's if it has one.
    fn login_of(&self, agent: &Agent) -> Option<String> {
        let sharers = self.agents.iter().filter(|(_, other)| agent.shares_login_with(other)).map(|(name, _)| name);
        sharers.min_by_key(|name| agent.command.first() != Some(name)).cloned()
    }

    /// The part of the settings that the engine needs.
    pub fn rules(&self) -> Rules {
        Rules {
            jobs: self.jobs,
            max_spawned: self.max_spawned,
            quiet_after: self.quiet_after,
            max_waiting: self.max_waiting,
            unasked_cost: self.unasked_cost,
            max_fixes: self.merge.max_fixes,
            proves: self.proves,
            test_globs: self.test_globs.clone(),
            merge_checks: self.merge.verify.clone(),
            reconciler: self.reconciler.clone(),
            defaults: self.defaults.clone(),
            is_repository: self.is_repository,
            has_sandbox: self.sandbox.is_enabled,
            agents: self
                .agents
                .iter()
                .map(|(name, agent)| (name.clone(), agent.rules(self.login_of(agent), self.permission_timeout)))
                .collect(),
            launchers: self.launchers.iter().map(|(name, launcher)| (name.clone(), launcher.concurrency)).collect(),
        }
    }
}
