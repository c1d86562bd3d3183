//! A worker's own verbs: `task show`, `block`, `complete`, `progress` and `usage`.

use super::args::TaskVerb;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::board::budget::Usage;
use crate::engine::command::{Command, OwnAction};
use crate::output::product::Report;

pub fn run(project: &mut Project, verb: TaskVerb) -> Result<()> {
    project.client.attempt()?;
    let action = match verb {
        TaskVerb::Show(json) => return show(project, json.json),
        TaskVerb::Block { question, option } => OwnAction::Report(Report::Block { question, options: option }),
        TaskVerb::Complete { summary, metadata } => {
            let metadata = metadata.map(|text| serde_json::from_str(&text)).transpose().map_err(|error| {
                Error::bad_input(format!("--metadata is not JSON: {error}"))
                    .hint("write it like --metadata '{\"score\": 0.9}'")
            })?;
            metadata.as_ref().map_or(Ok(()), |metadata| crate::base::limits::check_json("the metadata", metadata))?;
            OwnAction::Report(Report::Complete { summary, metadata })
        }
        TaskVerb::Progress { text } => OwnAction::Progress(text),
        TaskVerb::Usage { tokens, cost } => OwnAction::Usage(Usage { tokens: tokens.unwrap_or(0), cost }),
    };
    // Nothing goes to standard output, which may be the task's result.
    let reply = project.client.command(Command::Own(action))?;
    output::warnings(&reply.warnings);
    Ok(())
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
