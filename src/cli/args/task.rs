//! The grammar of a worker's own verbs.

use super::Json;
use crate::base::units::{Cost, parse_count};
use clap::{ArgGroup, Subcommand};

#[derive(Subcommand)]
pub enum TaskVerb {
    /// Print the task, its parents' results and its earlier attempts
    #[command(after_help = "Example:\n  dagboard task show --json")]
    Show(Json),
    /// Ask for what the task lacks; a new attempt gets the answer
    #[command(after_help = "Example:\n  dagboard task block \"Which tone?\" --option formal --option casual")]
    Block {
        /// Exactly what is missing
        #[arg(allow_hyphen_values = true)]
        question: String,
        /// An answer that one key picks; may be repeated
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        option: Vec<String>,
    },
    /// Go on with a likely answer, which a person confirms or corrects before the work lands
    #[command(after_help = "Example:\n  dagboard task assume \"Which tone?\" --answer formal --option casual")]
    Assume {
        /// The choice that is open
        #[arg(allow_hyphen_values = true)]
        question: String,
        /// The answer that the task goes on with
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        answer: String,
        /// Another answer, which one key picks; may be repeated
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        option: Vec<String>,
    },
    /// Report the task as finished, subject to its gates
    #[command(after_help = "Example:\n  dagboard task complete \"Trained\" --metadata '{\"accuracy\": 0.91}'")]
    Complete {
        /// Its result [default: the end of standard output]
        #[arg(allow_hyphen_values = true)]
        summary: Option<String>,
        /// Its output
        #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
        metadata: Option<String>,
        /// The message of the commit that merges its change [default: its title and summary]
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        commit_message: Option<String>,
    },
    /// Report that the task cannot be done; it is not tried again
    #[command(after_help = "Example:\n  dagboard task fail \"The database is unreachable\"")]
    Fail {
        /// Why
        #[arg(allow_hyphen_values = true)]
        reason: String,
    },
    /// Say on the card what the task is doing
    #[command(after_help = "Example:\n  dagboard task progress \"epoch 3 of 10\"")]
    Progress {
        /// One line
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Add to what the task has spent
    #[command(after_help = "Example:\n  dagboard task usage --tokens 1200 --cost 0.02")]
    #[command(group(ArgGroup::new("spent").required(true).multiple(true).args(["tokens", "cost"])))]
    Usage {
        /// Tokens
        #[arg(long, value_name = "N", value_parser = parse_count)]
        tokens: Option<u64>,
        /// US dollars
        #[arg(long, value_name = "USD")]
        cost: Option<Cost>,
    },
}
