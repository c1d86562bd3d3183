//! `grants`: what agents may always do beyond their tools.

use super::args::Json;
use super::{Project, output};
use crate::base::error::Result;
use crate::board::steering::{Grant, Rule};
use serde_json::{Value, json};

pub fn list(project: &mut Project, json: Json) -> Result<()> {
    let board = project.open_work()?;
    if json.json {
        output::json(&board.grants().iter().map(view).collect::<Vec<_>>());
    } else if board.grants().is_empty() {
        output::say("no grants: `dagboard approve ID --always` makes one");
    } else {
        let row = |grant: &Grant| [grant.id.to_string(), grant.agent.clone(), grant.rule.to_string()];
        output::table(["GRANT", "AGENT", "MAY"], board.grants().iter().map(row));
        output::remark("note", "`dagboard grants --revoke GRANT` takes one back");
    }
    Ok(())
}

fn view(grant: &Grant) -> Value {
    let (kind, covers) = match &grant.rule {
        Rule::Prefix(words) => ("prefix", words.clone()),
        Rule::Command(command) => ("command", command.clone()),
        Rule::Path(path) => ("path", path.clone()),
        Rule::Fetch(address) => ("fetch", address.clone()),
        Rule::Other { tool, input } => ("tool", format!("{tool} {input}")),
    };
    json!({"id": grant.id, "agent": grant.agent, "kind": kind, "covers": covers})
}
