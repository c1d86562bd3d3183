//! The shape of `dagboard.toml`. The comments on its fields are the JSON Schema's descriptions.

use crate::base::units::{Cost, Millis};
use crate::board::event_kind::EventKind;
use crate::board::logins::Percent;
use crate::document::{At, Count, FromNode, Node, Problems, Written, record, word};
use crate::plan::file::{BudgetEntry, Run, TaskEntry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use strum::VariantArray;

record! {
    /// dagboard's settings.
    pub struct SettingsFile {
        /// How many tasks run at once. Default: 4.
        jobs: NonZeroU32,
        /// How many tasks agents may spawn in one mission. Default: 1000.
        max_spawned: Count,
        /// How long a request waits for a person before it is denied. Default: 10m.
        permission_timeout: Written<Millis>,
        /// The agent that reconciles overlapping changes. Default: a person.
        reconciler: At<String>,
        /// `auto`, a shipped theme's name, or the path of a theme file.
        theme: At<String>,
        /// Whether the screen uses only ASCII. Default: only where the locale is not UTF-8.
        ascii: bool,
        /// Whether the screen takes the mouse. Default: true.
        mouse: bool,
        /// A command that gets one JSON event on stdin for each event that `notify_on` picks.
        on_event: Run,
        /// The types of event for `on_event`. Default: those that need a person or end a mission.
        notify_on: Vec<EventKind>,
        /// How long an agent may print nothing before it is marked as quiet. Default: 10m.
        quiet_after: At<Written<Millis>>,
        /// While this many reviews wait, no new task starts that ends in one. Default: no limit.
        max_waiting: NonZeroU32,
        /// In a mission with no budget, spawned work stops to ask each time that it has cost this many US dollars. Default: 100.
        unasked_cost: At<Written<Cost>>,
        /// Whether the machine is kept from idle sleep while agents have work. Default: true.
        keep_awake: bool,
        /// The path of a text file that replaces the coordinator's playbook.
        playbook: At<String>,
        /// Field values for every new task, under a plan's own `defaults`.
        defaults: At<TaskEntry>,
        /// `goals` keeps `defaults` to the tasks that have a goal and name no worker, or whose agent can change files. Default: all.
        defaults_for: DefaultsFor,
        /// Shell commands by name, such as `test = "cargo test"`, for any task to list in `checks`.
        checks: BTreeMap<String, At<String>>,
        /// Where tasks' worktrees lie, and what makes a new one work.
        worktree: WorktreeEntry,
        /// How their work is merged.
        merge: MergeEntry,
        /// Running the checks on variants of a change.
        proof: ProofEntry,
        /// What agents, and all that runs in a worktree, may write and read.
        sandbox: SandboxEntry,
        /// The secret variables that agents and their checks get, such as NPM_TOKEN or AWS_*.
        pass_env: Vec<At<String>>,
        /// The roster.
        agents: BTreeMap<String, At<AgentEntry>>,
        /// Places to run other than this machine.
        launchers: BTreeMap<String, At<LauncherEntry>>,
        /// Keys for the screen's actions, such as `cancel = "x"`.
        keys: BTreeMap<String, At<Keys>>,
    }
}

record! {
    /// An agent.
    pub struct AgentEntry {
        /// Which program it is.
        kind: AgentKind,
        /// What it is good for; coordinators read this.
        description: String,
        /// The model to ask for.
        model: String,
        /// What it may use besides the board's tools. Default: read and edit.
        tools: Vec<Tool>,
        /// Standing instructions.
        instructions: String,
        /// Whether its tasks may add tasks.
        can_spawn: bool,
        /// How many of its tasks run at once.
        concurrency: NonZeroU32,
        /// What each of its tasks may spend.
        budget: BudgetEntry,
        /// The program, which gets the brief on stdin. For claude and codex, replaces the program's name. For acp, it speaks ACP.
        command: Run,
        /// Arguments added after the board's own.
        args: Vec<String>,
        /// Whether it may ask a person for what is beyond its tools. Default: true.
        may_ask: bool,
        /// How long its requests wait. Default: the settings' own `permission_timeout`.
        permission_timeout: Written<Millis>,
        /// For claude and codex: whether it keeps your own skills. Default: false.
        skills: bool,
        /// For claude and codex: whether it keeps your own MCP servers. Default: false.
        mcp_servers: bool,
        /// For codex: whether its shell may use the network. Default: false.
        network: bool,
        /// For a program that reports no cost: what its model's tokens cost.
        prices: PricesEntry,
        /// The secret variables that it gets, beside the settings' own `pass_env`.
        pass_env: Vec<At<String>>,
        /// For claude and codex: it starts nothing once less than this is left of a window, such as "20%". Default: none.
        reserve: Written<Percent>,
        /// For claude and codex: whether it starts tasks on paid extra usage. Default: true.
        overage: bool,
        /// The agents that take its tasks while it cannot work, in order.
        fallback: Vec<At<String>>,
        /// The agent that takes a task whose attempts it has used up.
        escalate: At<String>,
    }
}

record! {
    /// The sandbox.
    pub struct SandboxEntry {
        /// Whether it is used. Default: true.
        enabled: bool,
        /// Further folders that can be written, such as ~/models.
        write: Vec<At<String>>,
        /// Keys and logins that can be read, such as ~/.aws.
        read: Vec<At<String>>,
    }
}

record! {
    /// US dollars for a million tokens.
    pub struct PricesEntry {
        /// Input that is not read from the cache.
        input: Written<Cost>,
        /// Input that is. Default: the price of `input`.
        cached_input: Written<Cost>,
        /// Output.
        output: Written<Cost>,
    }
}

record! {
    /// Worktrees.
    pub struct WorktreeEntry {
        /// The folder for new ones. Default: dagboard/worktrees under $XDG_STATE_HOME.
        dir: At<String>,
        /// Untracked files to copy into a new one, in .gitignore's syntax.
        copy: Vec<String>,
        /// Shell commands to run once in a new one.
        setup: Vec<String>,
    }
}

record! {
    /// Merges.
    pub struct MergeEntry {
        /// Whether a task lands as one commit. False keeps the commits that its worker made. Default: true.
        squash: bool,
        /// Shell commands that a merge must pass. Default: the `verify` of the tasks being merged.
        verify: Vec<String>,
        /// What opens a pull request. Only one that `gh pr create` opens is followed. Default: gh pr create.
        pr: Run,
        /// The name of a pull request's branch, with {id}, {mission} and {title}. Default: the task's branch.
        branch: At<String>,
        /// How often a host asks about the open pull requests. Default: 60s.
        follow_every: At<Written<Millis>>,
        /// How often a task is handed back for its pull request before you are asked. Default: 3.
        max_fixes: Count,
        /// Whose review comments reach the agent, beside those who can write to the repository.
        trusted: Vec<String>,
        /// Whether a host keeps trying all unmerged work together. Default: true.
        rehearse: bool,
    }
}

record! {
    /// Proof.
    pub struct ProofEntry {
        /// Whether a change that touches test files is proved unasked. Default: true.
        enabled: bool,
        /// Globs of test files, beside those that the usual conventions name.
        tests: Vec<String>,
    }
}

record! {
    /// A launcher.
    pub struct LauncherEntry {
        /// The scheduler.
        kind: LauncherKind,
        /// Arguments for srun.
        args: Vec<String>,
        /// How many of its tasks are submitted at once. Default: 16.
        concurrency: NonZeroU32,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AgentKind {
    Claude,
    Codex,
    Acp,
    Command,
}

impl AgentKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tool {
    Read,
    Edit,
    Shell,
    Web,
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LauncherKind {
    Slurm,
}

/// One key, or a list of keys.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Keys(#[schemars(with = "Run")] pub Vec<String>);

impl FromNode for Keys {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        Vec::from_node(node, problems).map(Keys)
    }
}

impl FromNode for AgentKind {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[Self::Claude, Self::Codex, Self::Acp, Self::Command].map(|kind| (kind.name(), kind)))
    }
}

impl FromNode for Tool {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[Self::Read, Self::Edit, Self::Shell, Self::Web].map(|tool| (tool.name(), tool)))
    }
}

impl FromNode for LauncherKind {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[("slurm", Self::Slurm)])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DefaultsFor {
    All,
    Goals,
}

impl FromNode for DefaultsFor {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[("all", Self::All), ("goals", Self::Goals)])
    }
}

impl FromNode for EventKind {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let choices: Vec<(&str, EventKind)> = EventKind::VARIANTS.iter().map(|&kind| (kind.name(), kind)).collect();
        word(node, problems, &choices)
    }
}
