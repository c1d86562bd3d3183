//! The shape of a plan file. The comments on its fields are the JSON Schema's descriptions.

use crate::base::units::{Cost, Millis};
use crate::board::mission::{Budget, Requirement};
use crate::board::plans::{MergeWhen, Workspace};
use crate::document::{At, Count, FromNode, Node, Problems, Written, record, word};
use crate::output::envelope::EnvelopeKind;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::num::NonZeroU32;

record! {
    /// A dagboard plan: a graph of tasks, or a goal for a coordinator.
    pub struct PlanFile {
        /// The mission's name. Default: the file's stem.
        name: At<String>,
        /// What the mission is for.
        goal: String,
        /// What the whole mission may spend.
        budget: BudgetEntry,
        /// Field values for every task.
        defaults: TaskEntry,
        /// The tasks, in any order.
        tasks: Vec<At<TaskEntry>>,
        /// An agent that plans the tasks itself, in rounds.
        coordinator: At<String>,
        /// How a coordinator's success is measured.
        rubric: At<RubricEntry>,
        /// The most rounds that are judged. Default: 20.
        max_iterations: At<NonZeroU32>,
        /// Whether a person approves the first round before it runs. Default: true.
        approve_plan: At<bool>,
    }
}

record! {
    /// One task. It has exactly one of `run`, `agent` and `ask`.
    pub struct TaskEntry {
        /// Unique in the mission; no `/`.
        id: At<String>,
        /// Shown on the card. Default: the goal's first line, else the id.
        title: String,
        /// What to do. May hold {{ID.result}} and {{ID.output.path}}.
        goal: String,
        /// Background for the worker.
        context: String,
        /// Any JSON, handed to the worker.
        input: Value,
        /// A command: text goes to `sh -c`, a list is run as it is.
        run: At<Run>,
        /// An agent from the roster.
        agent: At<String>,
        /// A question for a person, whose answer is the result.
        ask: At<String>,
        /// For an `ask`: the answer that work in worktrees goes on with, until a person confirms or corrects it.
        assume: At<String>,
        /// Ids of the tasks that must be done first.
        parents | "depends_on" | "needs" | "after": Vec<At<String>>,
        /// Higher starts first. Default: 0.
        priority: i32,
        /// How long it is expected to take, such as 5m. The longest path starts first.
        estimate: Written<Millis>,
        /// The folder to run in, from the project root.
        cwd: String,
        /// Extra environment variables.
        env: At<BTreeMap<String, String>>,
        /// The longest that an attempt may run. Default: none for `run`, 30m for agents.
        timeout: At<Written<Millis>>,
        /// Crashes, timeouts and rejections in a row before it fails. Default: 3.
        max_attempts: NonZeroU32,
        /// The first wait between attempts, which doubles up to 5m. Default: 1s.
        backoff: Written<Millis>,
        /// Files that must exist afterward.
        artifacts: Vec<At<String>>,
        /// A JSON Schema that the output must match.
        schema: At<Value>,
        /// Shell commands that must exit 0 afterward.
        verify: Vec<At<String>>,
        /// Names from `[checks]` in the settings, whose commands are added to `verify`.
        checks: Vec<At<String>>,
        /// Whether a person approves the result.
        review: bool,
        /// The envelope that the result must be.
        expects: EnvelopeKind,
        /// Paths to read first.
        reads: Vec<At<String>>,
        /// Globs of the paths that it may change. Tasks whose edits overlap take turns.
        edits: Vec<At<String>>,
        /// Globs of the paths that it must not change.
        out_of_scope: Vec<At<String>>,
        /// Names, such as `db`, that one task holds at a time.
        resources: Vec<String>,
        /// `worktree` gives it a git branch and folder of its own.
        workspace: Workspace,
        /// `auto` queues its worktree for merging once it is done. Default: manual.
        merge: MergeWhen,
        /// What it may spend over all its attempts.
        budget: BudgetEntry,
        /// Whether it may add tasks.
        can_spawn: bool,
        /// How long its background processes may outlive it. Default: 5s.
        linger: Written<Millis>,
        /// The time between TERM and KILL. Default: 5s.
        grace: Written<Millis>,
        /// A launcher from the settings. Default: local.
        launcher: At<String>,
        /// Whether double braces in its text are left alone.
        literal: bool,
        /// Whether it waits in todo until a person releases it.
        hold: bool,
        /// False runs it outside the sandbox. Default: true.
        sandbox: bool,
    }
}

record! {
    /// Limits on spending.
    pub struct BudgetEntry {
        /// Uncached input plus output tokens, such as 500k.
        tokens: Count,
        /// US dollars.
        cost: Written<Cost>,
        /// Running time, such as 30m.
        time: Written<Millis>,
    }
}

record! {
    /// The measure of success.
    pub struct RubricEntry {
        /// A shell command that the board runs after each round. It prints a JSON object, which `require` then reads.
        measure: At<String>,
        /// The longest that `measure` may run. Default: 30m.
        timeout: At<Written<Millis>>,
        /// Globs of the paths that no round may change.
        protect: Vec<At<String>>,
        /// Checks of the measure, or else of the verifier's output, such as `accuracy >= 0.85`.
        require: Vec<Written<Requirement>>,
        /// A standard for the judge to apply.
        text: String,
        /// The agent that applies `text`.
        judge: At<String>,
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Run {
    Shell(String),
    Argv(Vec<String>),
}

impl Run {
    pub fn into_argv(self) -> Vec<String> {
        match self {
            Run::Shell(script) => vec!["sh".to_owned(), "-c".to_owned(), script],
            Run::Argv(argv) => argv,
        }
    }
}

impl FromNode for Run {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        let before = problems.count();
        let run = match node.items() {
            Some(_) => Run::Argv(Vec::from_node(node, problems)?),
            None => Run::Shell(String::from_node(node, problems)?),
        };
        let first = match &run {
            Run::Shell(script) => Some(script),
            Run::Argv(argv) => argv.first(),
        };
        if first.is_none_or(|word| word.trim().is_empty()) && problems.count() == before {
            problems.add(
                node.at,
                "the command is empty",
                "give a shell line, or a program and its arguments as a list",
            );
        }
        Some(run)
    }
}

impl FromNode for Workspace {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[("shared", Workspace::Shared), ("worktree", Workspace::Worktree)])
    }
}

impl FromNode for MergeWhen {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[("manual", MergeWhen::Manual), ("auto", MergeWhen::Auto), ("pr", MergeWhen::Pr)])
    }
}

impl FromNode for EnvelopeKind {
    fn from_node(node: &Node, problems: &mut Problems) -> Option<Self> {
        word(node, problems, &[("execution", EnvelopeKind::Execution), ("review", EnvelopeKind::Review)])
    }
}

impl BudgetEntry {
    pub fn of(budget: Budget) -> Option<BudgetEntry> {
        let entry = BudgetEntry {
            tokens: budget.tokens.map(Count),
            cost: budget.cost.map(Written),
            time: budget.time.map(Written),
        };
        (budget != Budget::default()).then_some(entry)
    }

    pub fn budget(entry: Option<BudgetEntry>) -> Budget {
        let BudgetEntry { tokens, cost, time } = entry.unwrap_or_default();
        Budget { tokens: tokens.map(|count| count.0), cost: cost.map(|cost| cost.0), time: time.map(|time| time.0) }
    }
}
