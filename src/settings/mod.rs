//! Settings: the project's `dagboard.toml` over the user's `config.toml`.

pub mod file;
mod watched;
mod worktrees;

pub use file::{AgentKind, Tool};
pub use watched::Watched;
pub use worktrees::{MergeSettings, WorktreeSettings};

use crate::base::error::Result;
use crate::base::paths::SETTINGS_FILE;
use crate::base::sys;
use crate::base::text::listed;
use crate::board::budget::Budget;
use crate::board::setup::{AgentRules, Rules, TaskDefaults};
use crate::document::{At, Problems, Source, read_text};
use crate::plan::file::{BudgetEntry, Run};
use file::{AgentEntry, SettingsFile};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const LAUNCHER_CONCURRENCY: usize = 16;

#[derive(Clone, Debug)]
pub struct Settings {
    pub jobs: usize,
    pub max_spawned: usize,
    pub reconciler: Option<String>,
    pub on_event: Option<Vec<String>>,
    pub playbook: Option<String>,
    pub defaults: TaskDefaults,
    pub worktree: WorktreeSettings,
    pub merge: MergeSettings,
    pub agents: BTreeMap<String, Agent>,
    pub launchers: BTreeMap<String, Launcher>,
    pub screen: ScreenSettings,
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
pub struct Agent {
    pub kind: AgentKind,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub description: Option<String>,
    pub model: Option<String>,
    /// `None` if the settings do not say.
    pub tools: Option<Vec<Tool>>,
    pub instructions: Option<String>,
    pub can_spawn: bool,
    pub concurrency: Option<usize>,
    pub budget: Budget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launcher {
    pub args: Vec<String>,
    pub concurrency: usize,
}

impl Agent {
    pub fn of_kind(kind: AgentKind) -> Agent {
        Agent {
            kind,
            command: vec![kind.name().to_owned()],
            args: Vec::new(),
            description: None,
            model: None,
            tools: None,
            instructions: None,
            can_spawn: false,
            concurrency: None,
            budget: Budget::default(),
        }
    }

    pub fn tools(&self) -> &[Tool] {
        self.tools.as_deref().unwrap_or(&[Tool::Read, Tool::Edit])
    }

    /// Its line on a roster.
    pub fn introduction(&self, name: &str) -> String {
        let description = self.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
        let tools = match (self.kind, self.tools()) {
            (AgentKind::Command, _) => String::new(),
            (_, []) => " (no tools)".to_owned(),
            (_, tools) => format!(" (tools: {})", listed(tools.iter().map(|tool| tool.name()), 10)),
        };
        format!("{name}{description}{tools}")
    }

    pub fn has(&self, tool: Tool) -> bool {
        self.tools().contains(&tool)
    }

    /// `self` with what `entry` says of it.
    fn with(self, entry: AgentEntry) -> Agent {
        let kind = entry.kind.unwrap_or(self.kind);
        let command = if kind == self.kind { self.command } else { Agent::of_kind(kind).command };
        Agent {
            kind,
            command: entry.command.map_or(command, |command| program(command, kind)),
            args: entry.args.unwrap_or(self.args),
            description: entry.description.or(self.description),
            model: entry.model.or(self.model),
            tools: entry.tools.or(self.tools),
            instructions: entry.instructions.or(self.instructions),
            can_spawn: entry.can_spawn.unwrap_or(self.can_spawn),
            concurrency: entry.concurrency.map(|most| most.get() as usize).or(self.concurrency),
            budget: BudgetEntry::budget(entry.budget).or(self.budget),
        }
    }
}

/// The board appends its own arguments for `claude` and `codex`, so their command cannot be a shell script.
fn program(command: Run, kind: AgentKind) -> Vec<String> {
    match command {
        Run::Shell(line) if kind != AgentKind::Command => shlex::split(&line).unwrap_or(vec![line]),
        other => other.into_argv(),
    }
}

impl Default for Settings {
    fn default() -> Self {
        let Rules { jobs, max_spawned, .. } = Rules::default();
        let built_in = [(AgentKind::Claude, "Claude Code"), (AgentKind::Codex, "Codex")];
        let agent = |(kind, name): (AgentKind, &str)| {
            (kind.name().to_owned(), Agent { description: Some(name.to_owned()), ..Agent::of_kind(kind) })
        };
        Settings {
            jobs,
            max_spawned,
            reconciler: None,
            on_event: None,
            playbook: None,
            defaults: TaskDefaults::default(),
            worktree: WorktreeSettings::default(),
            merge: MergeSettings::default(),
            agents: built_in.map(agent).into(),
            launchers: BTreeMap::new(),
            screen: ScreenSettings::default(),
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
        let mut settings = Settings::default();
        // A weaker file may name an agent or a launcher that a stronger one defines.
        let (mut reconciler, mut agent, mut launcher) = (None, None, None);
        for path in paths(root).into_iter().filter(|path| path.exists()) {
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
            settings.absorb(file, &source, path.parent().unwrap_or(root), &mut problems);
            problems.finish(&source, ())?;
        }
        let rules = settings.rules();
        let spec = &settings.defaults.spec;
        check_name(reconciler, |name| rules.check_agent(name))?;
        check_name(agent.filter(|_| spec.agent().is_some()), |name| rules.check_agent(name))?;
        check_name(launcher.filter(|_| spec.launcher.is_some()), |name| rules.check_launcher(name))?;
        Ok(settings)
    }

    /// Lays `file` over these settings, key by key.
    pub fn absorb(&mut self, file: SettingsFile, source: &Source, folder: &Path, problems: &mut Problems) {
        let place = |at| format!("{}:{}", source.name, source.line_of(at));
        self.jobs = file.jobs.map_or(self.jobs, |jobs| jobs.get() as usize);
        self.max_spawned = file.max_spawned.map_or(self.max_spawned, |most| most.0 as usize);
        self.reconciler = file.reconciler.map(|name| name.value).or(self.reconciler.take());
        self.on_event = file.on_event.map(Run::into_argv).or(self.on_event.take());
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
        if let Some(defaults) = file.defaults {
            self.defaults = crate::plan::settings_defaults(defaults, &self.defaults, problems);
        }
        self.worktree.absorb(file.worktree.unwrap_or_default(), folder, problems);
        self.merge.absorb(file.merge.unwrap_or_default());
        if let Some(path) = file.playbook {
            match read_text(&folder.join(&path.value)) {
                Ok(text) => self.playbook = Some(text),
                Err(error) => problems.add(path.at, error.message, error.hint.unwrap_or_default()),
            }
        }
        for (name, At { value: entry, at }) in file.agents.into_iter().flatten() {
            let known = self.agents.remove(&name);
            let has_command =
                entry.command.is_some() || known.as_ref().is_some_and(|agent| agent.kind == AgentKind::Command);
            let agent = known.unwrap_or(Agent::of_kind(AgentKind::Command)).with(entry);
            if agent.kind == AgentKind::Command && !has_command {
                problems.add(
                    at,
                    format!("agent `{name}` has no program"),
                    "give it `command = [...]`, or `kind = \"claude\"` or \"codex\"",
                );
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

    /// The part of the settings that the engine needs.
    pub fn rules(&self) -> Rules {
        let rules_of = |agent: &Agent| AgentRules {
            description: agent.description.clone(),
            can_spawn: agent.can_spawn,
            concurrency: agent.concurrency,
            budget: agent.budget,
            uses_tools: agent.kind != AgentKind::Command,
            confined: agent.kind != AgentKind::Command && !agent.has(Tool::Shell),
        };
        Rules {
            jobs: self.jobs,
            max_spawned: self.max_spawned,
            reconciler: self.reconciler.clone(),
            defaults: self.defaults.clone(),
            agents: self.agents.iter().map(|(name, agent)| (name.clone(), rules_of(agent))).collect(),
            launchers: self.launchers.iter().map(|(name, launcher)| (name.clone(), launcher.concurrency)).collect(),
        }
    }
}
