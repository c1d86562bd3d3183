//! The arguments of the verbs that have many, or that share them. The comments here are their `--help`.

use crate::board::Status;
use clap::{ArgGroup, Args, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Args, Clone, Copy)]
pub struct Json {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PlanArgs {
    /// A plan in JSON, YAML or TOML; - is standard input
    pub plan: PathBuf,
    /// The agent that stands in for those the roster lacks
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
}

#[derive(Args)]
pub struct ImportArgs {
    /// A Markdown checklist, a Backlog.md folder, prd.json, GitHub issues, beads or Task Master; - is standard input
    pub path: Option<PathBuf>,
    /// The agent for the open tasks [default: that of the settings' [defaults], else each is a question for you]
    #[arg(long, value_name = "NAME", requires = "path")]
    pub agent: Option<String>,
    /// The mission's name [default: the spec's folder, else the file's stem]
    #[arg(long, value_name = "NAME", requires = "path")]
    pub mission: Option<String>,
    /// Hold each task until you release it, instead of pausing the mission
    #[arg(long, requires = "path")]
    pub hold: bool,
    /// Only report what would be imported and repaired, and the stages
    #[arg(long, requires = "path")]
    pub dry_run: bool,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Args)]
pub struct SyncArgs {
    /// The mission [default: all that were imported]
    pub mission: Option<String>,
    /// Read the backlog from here, now and later; - is standard input, this once
    #[arg(long, value_name = "PATH")]
    pub from: Option<PathBuf>,
    /// Only report what would change, here and there
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Jobs {
    /// How many tasks run at once [default: the settings', else 4]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn get(self) -> Option<usize> {
        self.jobs.map(usize::from)
    }
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Print progress lines instead of opening the board
    #[arg(long)]
    pub headless: bool,
    /// Print progress lines, and stay while questions wait for their answers
    #[arg(long)]
    pub wait: bool,
    /// Start a new mission instead of continuing the one of that name
    #[arg(long)]
    pub fresh: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("work").args(["agent", "ask", "argv"])))]
#[command(group(ArgGroup::new("what").required(true).multiple(true).args(["agent", "goal", "ask", "argv"])))]
pub struct AddArgs {
    /// Its id; adding the same id and definition again adds nothing
    #[arg(long)]
    pub id: Option<String>,
    /// A task that must be done first; may be repeated
    #[arg(long, value_name = "ID")]
    pub parent: Vec<String>,
    /// Its mission [default: main, or the spawner's]
    #[arg(long, value_name = "NAME")]
    pub mission: Option<String>,
    /// The agent that does it [default: `agent` in the settings' defaults]
    #[arg(long, value_name = "NAME", requires = "goal")]
    pub agent: Option<String>,
    /// What to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    /// A question for a person, whose answer is the result
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub ask: Option<String>,
    /// Any other field of a plan's task, such as timeout=5m or 'edits=["src/**"]'; may be repeated
    #[arg(long, value_name = "FIELD=VALUE")]
    pub set: Vec<String>,
    /// Keep it in todo until it is released
    #[arg(long)]
    pub hold: bool,
    /// A program and its arguments, run with no shell
    #[arg(last = true)]
    pub argv: Vec<String>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("work").args(["ids", "mission"])))]
#[command(group(ArgGroup::new("what").required(true).multiple(true).args(["ids", "mission", "dry_run"])))]
pub struct MergeArgs {
    /// The tasks, in the order to merge them
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// All the done work of this mission
    #[arg(long, value_name = "NAME")]
    pub mission: Option<String>,
    /// Land each task as one commit, whatever the settings say
    #[arg(long)]
    pub squash: bool,
    /// Keep the commits that the workers made
    #[arg(long, conflicts_with = "squash")]
    pub no_squash: bool,
    /// The message of the named task's commit
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Option<String>,
    /// The branch to merge into, or HEAD for a detached one [default: the current one]
    #[arg(long, value_name = "BRANCH")]
    pub into: Option<String>,
    /// Run no checks and no hooks
    #[arg(long)]
    pub no_verify: bool,
    /// Hand a conflict or a failed check back to the task's agent
    #[arg(long, conflicts_with_all = ["squash", "no_squash", "message", "into", "no_verify"])]
    pub fix: bool,
    /// Only say whether they merge together and pass, or which clash. With no task, all that is done or in review
    #[arg(long, conflicts_with_all = ["squash", "no_squash", "message", "no_verify", "fix"])]
    pub dry_run: bool,
    /// Print that as JSON
    #[arg(long, requires = "dry_run")]
    pub json: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").args(["ids", "mission", "done"])))]
#[command(group(ArgGroup::new("what").required(true).multiple(true).args(["ids", "mission", "done", "undo"])))]
pub struct ArchiveArgs {
    /// The tasks. Only by its name is work archived that is not merged
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// The finished tasks of this mission
    #[arg(long, value_name = "NAME")]
    pub mission: Option<String>,
    /// Every finished task
    #[arg(long)]
    pub done: bool,
    /// Bring them back [default: those that were archived last]
    #[arg(long)]
    pub undo: bool,
}

#[derive(Args)]
pub struct ForecastArgs {
    /// Only this mission's work
    #[arg(long, value_name = "NAME")]
    pub mission: Option<String>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Suppose that you deal with this task, or this mission, as soon as it needs you; may be repeated
    #[arg(long, value_name = "ID")]
    pub answered: Vec<String>,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Args)]
pub struct TellArgs {
    /// The task; with --mission, the text
    #[arg(value_name = "ID", allow_hyphen_values = true)]
    pub first: String,
    /// The message
    #[arg(allow_hyphen_values = true, required_unless_present = "mission", conflicts_with = "mission")]
    pub text: Option<String>,
    /// Tell every agent of this mission that has work left
    #[arg(long, value_name = "NAME")]
    pub mission: Option<String>,
    /// Stop what it is doing first; a command starts again, with the text in DAGBOARD_ANSWER
    #[arg(long)]
    pub interrupt: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Afterwards {
    /// Let the agent go on
    GoOn,
    /// Run the task's gates on the work as it stands
    Gates,
    /// Leave the task blocked
    Leave,
}

#[derive(Args)]
pub struct LogsArgs {
    /// The task
    pub id: String,
    /// Keep printing until the task stops
    #[arg(short, long)]
    pub follow: bool,
    /// Which attempt, from 1 [default: the latest]
    #[arg(long, value_name = "N")]
    pub attempt: Option<NonZeroUsize>,
    /// Print an agent's raw stream instead
    #[arg(long)]
    pub raw: bool,
    /// Print the brief that the attempt was given instead
    #[arg(long, conflicts_with_all = ["raw", "follow"])]
    pub brief: bool,
    /// Print the output of the checks of its latest merge instead
    #[arg(long, conflicts_with_all = ["raw", "brief", "attempt", "follow"])]
    pub merge: bool,
    /// When to keep the worker's colours; `auto` keeps them on a terminal
    #[arg(long, value_name = "WHEN", default_value = "auto", conflicts_with = "json")]
    pub color: clap::ColorChoice,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Text,
    Dot,
    Mermaid,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaOf {
    Plan,
    Settings,
}

impl ValueEnum for Status {
    fn value_variants<'a>() -> &'a [Self] {
        &Status::ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}
