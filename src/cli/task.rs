//! A worker's own verbs: `task show`, `block`, `assume`, `complete`, `fail`, `progress` and `usage`.

use super::args::{Cli, TaskVerb};
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::paths::BoardPaths;
use crate::base::text;
use crate::board::mission::Usage;
use crate::board::task::Guess;
use crate::engine::command::OwnAction;
use crate::output::product::Report;
use clap::{ArgMatches, CommandFactory};

pub fn run(project: &mut Project, verb: TaskVerb) -> Result<()> {
    project.client.attempt()?;
    let client = &mut project.client;
    let reply = match verb {
        TaskVerb::Show(json) => return show(project, json.json),
        TaskVerb::Block { question, option } => client.report(Ok(Report::Block { question, options: option })),
        TaskVerb::Assume { question, answer, option } => {
            client.command(OwnAction::Assume(Guess { question, answer, options: option }))
        }
        TaskVerb::Complete { summary, metadata, commit_message } => {
            client.complete(completion(summary, metadata).map(|report| (report, commit_message)))
        }
        TaskVerb::Fail { reason } => client.report(Ok(Report::Fail { reason })),
        TaskVerb::Progress { text } => client.command(OwnAction::Progress(text)),
        TaskVerb::Usage { tokens, cost } => {
            client.command(OwnAction::Usage(Usage { tokens: tokens.unwrap_or(0), cost, is_estimate: false }))
        }
    };
    // Nothing goes to standard output, which may be the task's result.
    output::warnings(&reply?.warnings);
    Ok(())
}

fn completion(summary: Option<String>, metadata: Option<String>) -> Result<Report> {
    let metadata = metadata.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| {
        Error::bad_input(format!("--metadata is not JSON: {error}")).hint("write it like --metadata '{\"score\": 0.9}'")
    })?;
    metadata.as_ref().map_or(Ok(()), |metadata| crate::base::limits::check_json("the metadata", metadata))?;
    Ok(Report::Complete { summary, metadata })
}

fn show(project: &mut Project, json: bool) -> Result<()> {
    let view = project.client.own_task()?;
    project.release();
    if json {
        output::json(&view);
        return Ok(());
    }
    crate::cli::read::describe(&view.task);
    output::field("context", view.context);
    output::field("input", Some(&view.input).filter(|input| !input.is_null()));
    for (label, relatives) in [("parent", &view.parent_results), ("spawned", &view.spawned)] {
        for other in relatives {
            let said = other.result.as_ref().or(other.why.as_ref()).map_or("", String::as_str);
            output::field(label, Some(format!("{} ({})\n{said}", other.id, other.status)));
        }
    }
    output::field(
        "verdict",
        view.last_verdict
            .map(|verdict| format!("{}\n{}\n{}", verdict.result.name(), verdict.explanation, verdict.feedback)),
    );
    Ok(())
}

/// A worker that mistyped its report has made none, so it is not done just because it exits 0.
pub fn note_malformed_report(error: &clap::Error) {
    let Ok(typed) = Cli::command().ignore_errors(true).try_get_matches() else { return };
    let verb = typed.subcommand_matches("task").and_then(ArgMatches::subcommand_name);
    if error.use_stderr()
        && matches!(verb, Some("block" | "assume" | "complete" | "fail"))
        && let Ok(paths) = BoardPaths::locate(None)
    {
        let mut client = Project::at(paths).client;
        if client.attempt().is_ok() {
            let _ =
                client.report(Err(Error::bad_input(text::gist(error.to_string().trim_start_matches("error: "), 200))));
        }
    }
}
