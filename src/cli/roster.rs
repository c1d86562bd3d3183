//! The roster: `init` starts one, and `agents` lists it.

use super::args::Json;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::paths::SETTINGS_FILE;
use crate::keeper::agent::caveat;
use crate::present::view::BudgetView;
use crate::settings::{Agent, AgentKind, Tool};
use serde::Serialize;
use std::io::Write;
use std::path::{Path, PathBuf};

const STARTER: &str = include_str!("starter.toml");

/// Where the program is, found without running it.
pub fn locate(program: &str, root: &Path) -> Result<PathBuf, String> {
    crate::base::sys::find_program(program, std::env::var_os("PATH").as_deref(), root)
}

pub fn init(project: &Project) -> Result<()> {
    let root = &project.paths.root;
    let found: Vec<&str> = [AgentKind::Claude, AgentKind::Codex]
        .map(AgentKind::name)
        .into_iter()
        .filter(|name| locate(name, root).is_ok())
        .collect();
    // With both, the reviewer is the other program: a second opinion.
    let text = STARTER
        .replace("FIRST", found.first().unwrap_or(&"claude"))
        .replace("SECOND", found.last().unwrap_or(&"claude"));
    let disable = |line: &str| {
        if found.is_empty() && !line.is_empty() && !line.starts_with('#') {
            format!("# {line}\n")
        } else {
            format!("{line}\n")
        }
    };
    let path = root.join(SETTINGS_FILE);
    let written = std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(text.lines().map(disable).collect::<String>().as_bytes()));
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::refused(format!("{} already exists", path.display())).hint("edit it, or move it away first")
        }
        _ => Error::storage(format!("cannot write {}: {error}", path.display())),
    })?;
    output::say(match found.is_empty() {
        true => {
            format!("wrote {}; neither claude nor codex is on PATH, so its agents are commented out", path.display())
        }
        false => {
            format!("wrote {} with a planner, an engineer and a reviewer, for {}", path.display(), found.join(" and "))
        }
    });
    Ok(())
}

#[derive(Serialize)]
struct AgentView<'a> {
    name: &'a str,
    kind: AgentKind,
    description: Option<&'a str>,
    model: Option<&'a str>,
    tools: Option<&'a [Tool]>,
    can_spawn: bool,
    concurrency: Option<usize>,
    budget: BudgetView,
    command: &'a [String],
    available: bool,
    warnings: Vec<String>,
}

fn view<'a>(name: &'a str, agent: &'a Agent, root: &Path) -> AgentView<'a> {
    let missing = locate(&agent.command[0], root).err();
    AgentView {
        name,
        kind: agent.kind,
        description: agent.description.as_deref(),
        model: agent.model.as_deref(),
        tools: if agent.kind == AgentKind::Command { agent.tools.as_deref() } else { Some(agent.tools()) },
        can_spawn: agent.can_spawn,
        concurrency: agent.concurrency,
        budget: agent.budget.into(),
        command: &agent.command,
        available: missing.is_none(),
        warnings: missing.into_iter().chain(caveat(agent)).collect(),
    }
}

pub fn agents(project: &Project, json: Json) -> Result<()> {
    let settings = project.settings()?;
    let views: Vec<AgentView> =
        settings.agents.iter().map(|(name, agent)| view(name, agent, &project.paths.root)).collect();
    if json.json {
        output::json(&views);
        return Ok(());
    }
    let row = |view: &AgentView| {
        let tools = view.tools.into_iter().flatten().map(|tool| tool.name()).chain(view.can_spawn.then_some("spawn"));
        let text = |text: Option<&str>| text.unwrap_or("").to_owned();
        [
            view.name.to_owned(),
            view.kind.name().to_owned(),
            text(view.model),
            tools.collect::<Vec<_>>().join(","),
            text(view.description),
        ]
    };
    output::table(["AGENT", "KIND", "MODEL", "TOOLS", "DESCRIPTION"], views.iter().map(row));
    let notes: String = views
        .iter()
        .flat_map(|view| view.warnings.iter().map(|warning| format!("\n{}: {warning}", view.name)))
        .collect();
    if !notes.is_empty() {
        output::say(notes);
    }
    Ok(())
}
