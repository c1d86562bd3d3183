//! The grammar of the `mission` verbs.

use super::Json;
use crate::base::units::{Cost, Millis, parse_count};
use crate::board::mission::{Budget, Requirement};
use clap::{ArgGroup, Args, Subcommand};
use std::num::NonZeroU32;

#[derive(Subcommand)]
pub enum MissionVerb {
    /// Submit a goal for a coordinator to plan
    #[command(
        after_help = "Example:\n  dagboard mission start \"Raise the accuracy\" --coordinator planner --require \"accuracy >= 0.85\""
    )]
    Start(StartArgs),
    /// List the missions
    #[command(after_help = "Example:\n  dagboard mission list --json")]
    List(Json),
    /// Show one mission
    #[command(after_help = "Example:\n  dagboard mission show tune")]
    Show {
        /// The mission
        name: String,
        #[command(flatten)]
        json: Json,
    },
    /// Start nothing new; what is running goes on
    #[command(after_help = "Example:\n  dagboard mission pause notes")]
    Pause {
        /// The mission
        name: String,
        /// Why, for whoever comes back to it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Let a paused or blocked mission go on
    #[command(after_help = "Example:\n  dagboard mission resume notes")]
    Resume {
        /// The mission
        name: String,
    },
    /// Cancel all its unfinished tasks
    #[command(after_help = "Example:\n  dagboard mission cancel notes")]
    Cancel {
        /// The mission
        name: String,
        /// Why, for the record
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Change a mission's standard, and judge its work again
    #[command(after_help = "Example:\n  dagboard mission amend tune --require \"accuracy >= 0.9\"")]
    #[command(group(ArgGroup::new("change").required(true).multiple(true).args(["require", "rubric", "judge", "measure", "max_iterations", "accept", "reject"])))]
    #[command(group(ArgGroup::new("ruling").args(["accept", "reject"]).conflicts_with_all(["require", "rubric", "judge", "measure", "max_iterations"])))]
    Amend {
        /// The mission
        name: String,
        /// Replaces all its requirements; may be repeated
        #[arg(long, value_name = "EXPR")]
        require: Vec<Requirement>,
        /// A standard for the judge to apply
        #[arg(long, value_name = "TEXT")]
        rubric: Option<String>,
        /// The agent that applies it
        #[arg(long, value_name = "AGENT")]
        judge: Option<String>,
        /// A shell command that prints the figures as a JSON object
        #[arg(long, value_name = "CMD")]
        measure: Option<String>,
        /// The most rounds that are judged, the past ones included
        #[arg(long, value_name = "N")]
        max_iterations: Option<NonZeroU32>,
        /// Take the rubric that the judge proposes
        #[arg(long)]
        accept: bool,
        /// Keep the present rubric instead; later judges are told the reason
        #[arg(long, value_name = "REASON")]
        reject: Option<Option<String>>,
        /// The same reason, as other commands take one
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "reject", conflicts_with_all = ["accept", "require", "rubric", "judge", "measure", "max_iterations"])]
        reason: Option<String>,
    },
    /// Set new totals for a mission's or a task's budget
    #[command(after_help = "Example:\n  dagboard mission budget notes --tokens 1M --cost 10")]
    #[command(group(ArgGroup::new("limit").required(true).multiple(true).args(["tokens", "cost", "time", "clear"])))]
    Budget {
        /// The mission
        name: String,
        /// Set this task's budget instead
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        #[command(flatten)]
        budget: BudgetArgs,
        /// Drop all of the mission's own limits
        #[arg(long, conflicts_with_all = ["task", "tokens", "cost", "time"])]
        clear: bool,
    },
    /// Let the coordinator's first plan run, or accept the work that awaits review before its merge
    #[command(after_help = "Example:\n  dagboard mission approve tune")]
    Approve {
        /// The mission
        name: String,
    },
    /// Send a plan, or finished work that awaits your review, back to the coordinator
    #[command(after_help = "Example:\n  dagboard mission revise tune --context \"Leave the test set alone\"")]
    Revise {
        /// The mission
        name: String,
        /// The correction
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        context: String,
    },
    /// Print results, evidence, concerns, questions and spending as Markdown
    #[command(after_help = "Example:\n  dagboard mission report notes > REPORT.md")]
    Report {
        /// The mission
        name: String,
        #[command(flatten)]
        json: Json,
    },
}

#[derive(Args)]
pub struct StartArgs {
    /// What the mission is for
    pub goal: String,
    /// The agent that plans it
    #[arg(long, value_name = "AGENT")]
    pub coordinator: String,
    /// The mission's name [default: the goal's first words]
    #[arg(long)]
    pub name: Option<String>,
    /// A check of the verifier's output, such as "accuracy >= 0.85"; may be repeated
    #[arg(long, value_name = "EXPR")]
    pub require: Vec<Requirement>,
    /// A standard for the judge to apply
    #[arg(long, value_name = "TEXT", requires = "judge")]
    pub rubric: Option<String>,
    /// The agent that applies the rubric
    #[arg(long, value_name = "AGENT", requires = "rubric")]
    pub judge: Option<String>,
    /// The most rounds that are judged [default: 20]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<NonZeroU32>,
    /// A shell command that the board runs after each round, and that prints the figures as a JSON object
    #[arg(long, value_name = "CMD")]
    pub measure: Option<String>,
    #[command(flatten)]
    pub budget: BudgetArgs,
    /// Run the first round without asking
    #[arg(long)]
    pub auto_approve: bool,
    /// Start a new mission instead of continuing the one of that name
    #[arg(long, requires = "name")]
    pub fresh: bool,
}

#[derive(Args)]
pub struct BudgetArgs {
    /// A budget of tokens, such as 500k
    #[arg(long, value_name = "N", value_parser = parse_count)]
    tokens: Option<u64>,
    /// A budget in US dollars
    #[arg(long, value_name = "USD")]
    cost: Option<Cost>,
    /// A budget of running time, such as 2h
    #[arg(long, value_name = "DURATION")]
    time: Option<Millis>,
}

impl From<BudgetArgs> for Budget {
    fn from(BudgetArgs { tokens, cost, time }: BudgetArgs) -> Budget {
        Budget { tokens, cost, time }
    }
}
