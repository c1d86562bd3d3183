//! What the host is willing to do just now. It comes from settings and flags, and is never stored.

use super::logins::Percent;
use super::mission::Budget;
use super::plans::{TaskSpec, Workspace};
use super::{MissionIx, Task};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::units::{Cost, Millis};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub rules: Rules,
    pub scope: Scope,
    /// Missions with slots of their own, from an attached `run -j`.
    pub mission_jobs: Vec<(MissionIx, usize)>,
    /// Missions that a headless `run` follows without `--wait`, so that nobody would see a request.
    pub unattended: BTreeSet<MissionIx>,
    /// The project root, for making a worker's absolute paths relative.
    pub root: String,
    /// A fault that the host works around, such as a full disk or broken settings.
    pub trouble: Option<String>,
    pub queue_worker: QueueWorker,
}

/// The process that has the turn to work off the merge queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum QueueWorker {
    #[default]
    Nobody,
    AtWork,
    Suspended {
        pid: i32,
    },
}

/// The missions whose tasks the host starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    Nothing,
    Missions(BTreeSet<MissionIx>),
    Everything,
}

impl Scope {
    pub fn covers(&self, mission: MissionIx) -> bool {
        match self {
            Scope::Nothing => false,
            Scope::Missions(missions) => missions.contains(&mission),
            Scope::Everything => true,
        }
    }
}

impl Setup {
    /// How the host stood was never stored, so the past is explained as if one was there.
    pub fn for_the_past(&self) -> Setup {
        Setup { rules: self.rules.clone(), scope: Scope::Everything, root: self.root.clone(), ..Setup::default() }
    }

    pub fn own_jobs(&self, mission: MissionIx) -> Option<usize> {
        self.mission_jobs.iter().find(|(owner, _)| *owner == mission).map(|(_, jobs)| *jobs)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub jobs: usize,
    pub max_spawned: usize,
    pub quiet_after: Millis,
    /// With this many reviews waiting, no new task starts that would end in one.
    pub max_waiting: Option<usize>,
    /// In a mission with no budget, spawned work stops to ask each time that it has cost this much.
    pub unasked_cost: Cost,
    /// How often the board hands a task back for its pull request before it asks a person.
    pub max_fixes: usize,
    /// What a merge must pass. `None` leaves that to its tasks.
    pub merge_checks: Option<Vec<String>>,
    /// Whether work that touches tests is proved unasked.
    pub proves: bool,
    pub test_globs: Vec<String>,
    pub reconciler: Option<String>,
    pub agents: BTreeMap<String, AgentRules>,
    /// Each launcher's concurrency.
    pub launchers: BTreeMap<String, usize>,
    pub defaults: TaskDefaults,
    /// The project is in a git repository with a commit, so a task can have a worktree.
    pub is_repository: bool,
    pub has_sandbox: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            jobs: 4,
            max_spawned: 1000,
            quiet_after: Millis::secs(600),
            max_waiting: None,
            unasked_cost: Cost::from_dollars(100.0),
            max_fixes: 3,
            merge_checks: None,
            proves: false,
            test_globs: Vec::new(),
            reconciler: None,
            agents: BTreeMap::new(),
            launchers: BTreeMap::new(),
            defaults: TaskDefaults::default(),
            is_repository: false,
            has_sandbox: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentRules {
    pub description: Option<String>,
    pub can_spawn: bool,
    pub concurrency: Option<usize>,
    pub budget: Budget,
    /// It is not a `command` agent: it speaks to the board through MCP tools.
    pub uses_tools: bool,
    pub hearing: Hearing,
    /// It has no shell, so it may not get one by spawning a command.
    pub lacks_shell: bool,
    /// It has neither the tool to edit nor a shell.
    pub is_read_only: bool,
    /// What it shares its limits by. `None` if that is its own name.
    pub login: Option<String>,
    pub reserve: Option<Percent>,
    pub avoids_overage: bool,
    pub fallback: Vec<String>,
    /// How long a request of its waits for a person.
    pub permission_timeout: Millis,
    /// Its program was not there when the settings were read.
    pub is_missing: bool,
    pub escalate: Option<String>,
}

/// When a message reaches a worker that is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Hearing {
    #[default]
    Never,
    BetweenTurns,
    MidTurn,
}

impl Hearing {
    /// Whether it can stop to listen without its process being ended.
    pub fn can_be_interrupted(self) -> bool {
        matches!(self, Hearing::BetweenTurns | Hearing::MidTurn)
    }
}

impl Rules {
    pub fn agent_of(&self, task: &Task) -> Option<&AgentRules> {
        self.agents.get(task.agent()?)
    }

    /// Whether `spec` is for an agent that can change files.
    pub fn changes_files(&self, spec: &TaskSpec) -> bool {
        spec.agent().is_some_and(|name| self.agent_changes_files(name))
    }

    pub fn agent_changes_files(&self, name: &str) -> bool {
        self.agents.get(name).is_none_or(|agent| !agent.is_read_only)
    }

    /// The agent that a person can ask for its findings.
    pub fn reviewer(&self) -> Option<&str> {
        let installed = || self.agents.iter().filter(|(_, agent)| !agent.is_missing);
        let named = installed().find(|(name, _)| *name == "reviewer");
        named.or_else(|| installed().find(|(_, it)| it.is_read_only && !it.can_spawn)).map(|(name, _)| name.as_str())
    }

    pub fn check_agent(&self, name: &str) -> Result<()> {
        check_known("agent", name, &self.agents)
    }

    pub fn check_launcher(&self, name: &str) -> Result<()> {
        check_known("launcher", name, &self.launchers)
    }

    pub fn check_names(&self, spec: &TaskSpec) -> Result<()> {
        spec.agent().map_or(Ok(()), |agent| self.check_agent(agent))?;
        spec.launcher.as_deref().map_or(Ok(()), |launcher| self.check_launcher(launcher))
    }
}

fn check_known<T>(kind: &str, name: &str, known: &BTreeMap<String, T>) -> Result<()> {
    if known.contains_key(name) {
        return Ok(());
    }
    let guess = text::nearest(name, known.keys().map(String::as_str)).map(|near| format!("did you mean `{near}`? "));
    let roster = match known.len() {
        0 => format!("no {kind}s are set up"),
        _ => format!("the {kind}s are {}", text::listed(known.keys(), 50)),
    };
    Err(Error::bad_input(format!("unknown {kind} `{name}`"))
        .hint(format!("{}{roster}; add one under [{kind}s.NAME] in dagboard.toml", guess.unwrap_or_default())))
}

/// What the settings' `[defaults]` make of a task that says nothing itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskDefaults {
    /// Its work is `Manual` where they name none.
    pub spec: TaskSpec,
    pub parents: Vec<String>,
    /// The commands that a task can ask for by name.
    pub checks: BTreeMap<String, String>,
    /// They are only for a task that has a goal and names no worker, or whose agent can change files.
    pub are_for_goals: bool,
}

impl TaskDefaults {
    /// `is_goal` says that the task is one of those that `are_for_goals` speaks of.
    pub fn for_task(&self, is_goal: bool) -> TaskDefaults {
        if self.are_for_goals && !is_goal { self.only_checks() } else { self.clone() }
    }

    pub fn only_checks(&self) -> TaskDefaults {
        TaskDefaults { checks: self.checks.clone(), ..TaskDefaults::default() }
    }

    /// The `verify` of `spec`, and then the commands that its `checks` name now.
    pub fn commands_of(&self, spec: &TaskSpec) -> Result<Vec<String>, String> {
        let mut commands = spec.verify.clone();
        for name in &spec.checks {
            let gone = || format!("its check `{name}` is no longer under [checks] in the settings");
            let command = self.checks.get(name).ok_or_else(gone)?;
            commands.extend((!commands.contains(command)).then(|| command.clone()));
        }
        Ok(commands)
    }

    /// The same, for showing. A check that is gone is shown by its name.
    pub fn shown_commands(&self, spec: &TaskSpec) -> Vec<String> {
        self.commands_of(spec).unwrap_or_else(|_| [&spec.verify[..], &spec.checks].concat())
    }
}

impl Default for TaskDefaults {
    fn default() -> Self {
        let spec = TaskSpec { workspace: Workspace::Unstated, ..TaskSpec::default() };
        TaskDefaults { spec, parents: Vec::new(), checks: BTreeMap::new(), are_for_goals: false }
    }
}
