//! The roster: `init` starts one, and `agents` lists it.

use super::args::Json;
use super::{Project, output};
use crate::base::error::{Error, Result};
use crate::base::paths::SETTINGS_FILE;
use crate::base::sys;
use crate::board::Board;
use crate::keeper::agent::caveats;
use crate::present::logins::{LoginWords, QuotaView};
use crate::present::view::BudgetView;
use crate::settings::{Agent, AgentKind, Settings, Tool};
use serde::Serialize;
use std::io::Write;
use std::path::{Path, PathBuf};

const PRESETS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];
const STARTER: &str = include_str!("starter.toml");

/// The lines that make an agent of this preset's program.
fn settings_for(preset: &str) -> String {
    match Settings::default().agents.remove(preset) {
        Some(Agent { kind: AgentKind::Acp, command, .. }) => format!("kind = \"acp\"\ncommand = {command:?}"),
        _ => format!("kind = \"{preset}\""),
    }
}

/// Where the program is, found without running it.
pub fn locate(program: &str, root: &Path) -> Result<PathBuf, String> {
    crate::base::sys::find_program(program, std::env::var_os("PATH").as_deref(), root)
}

pub fn init(project: &Project) -> Result<()> {
    let root = &project.paths.root;
    let is_there = |name: &&str| locate(name, root).is_ok();
    let found: Vec<&str> = PRESETS.into_iter().filter(is_there).collect();
    // With more than one, the reviewer is another program: a second opinion.
    let first = found.first().unwrap_or(&"claude");
    let text = STARTER
        .replace(
            "FALLBACK",
            &format!("{:?}", found.iter().chain(&PRESETS).find(|other| *other != first).unwrap_or(first)),
        )
        .replace("kind = FIRST", &settings_for(first))
        .replace("kind = SECOND", &settings_for(found.get(1).unwrap_or(first)));
    let disabled = |text: &str| -> String {
        text.lines()
            .map(
                |line| {
                    if line.is_empty() || line.starts_with('#') { format!("{line}\n") } else { format!("# {line}\n") }
                },
            )
            .collect()
    };
    let is_repository = crate::git::Repository::open(&project.paths).is_ok();
    let program = |command: &'static str| command.split(' ').next().unwrap_or(command);
    let tests = test_commands(root);
    let test = tests.iter().copied().find(|command| is_there(&program(command)));
    let setting = |line: &str, applies: bool| if applies { line.to_owned() } else { format!("# {line}") };
    let text = text
        .replace("WORKSPACE", &setting("workspace = \"worktree\"", is_repository))
        .replace("CHECKS", &setting("checks = [\"test\"]", test.is_some()))
        .replace(
            "TEST",
            &setting(&format!("test = {:?}", test.or(tests.first().copied()).unwrap_or("make test")), test.is_some()),
        );
    let text = if found.is_empty() { disabled(&text) } else { text };
    let path = root.join(SETTINGS_FILE);
    let written = std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::refused(format!("{} already exists", path.display())).hint("edit it, or move it away first")
        }
        _ => Error::storage(format!("cannot write {}: {error}", path.display())),
    })?;
    output::say(match found.is_empty() {
        true => {
            format!(
                "wrote {}; none of claude, codex, gemini and opencode is on PATH, so its agents are commented out",
                path.display()
            )
        }
        false => {
            format!(
                "wrote {} with a planner, an engineer and a reviewer, for {}",
                path.display(),
                found[..found.len().min(2)].join(" and ")
            )
        }
    });
    if !found.is_empty() {
        let place = if is_repository { "in a worktree" } else { "in this folder, as it is no git repository" };
        let checked = match (test, tests.first()) {
            (Some(test), _) => format!("`{test}` checks the work"),
            (None, Some(test)) => format!("nothing checks the work, as `{}` is not on PATH", program(test)),
            (None, None) => "no test command was found, so add one under [checks]".to_owned(),
        };
        output::say(format!("a new task goes to the engineer {place}, and then to your review; {checked}"));
        output::say("now run `dagboard`, press n, type an idea and press Enter");
    }
    Ok(())
}

/// The ways to run the project's tests, told by its files, with the likeliest first.
fn test_commands(root: &Path) -> Vec<&'static str> {
    let has = |name: &str| root.join(name).exists();
    let package: Option<serde_json::Value> =
        std::fs::read(root.join("package.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    // `npm init` writes a test script that only fails.
    let has_script = package
        .as_ref()
        .and_then(|package| package["scripts"]["test"].as_str())
        .is_some_and(|script| !script.contains("no test specified"));
    let is_python =
        ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"].into_iter().any(has);
    let makefile = std::fs::read_to_string(root.join("Makefile")).unwrap_or_default();
    let has_target = |target: &str| makefile.lines().any(|line| line.starts_with(target));
    let candidates = [
        (has("Cargo.toml"), "cargo test"),
        (has("go.mod"), "go test ./..."),
        (has_script && has("pnpm-lock.yaml"), "pnpm test"),
        (has_script && has("yarn.lock"), "yarn test"),
        (has_script, "npm test"),
        (is_python && has("uv.lock"), "uv run pytest"),
        (is_python && has("poetry.lock"), "poetry run pytest"),
        (is_python, "python3 -m pytest"),
        (has("pom.xml"), "mvn test"),
        (has_target("test:"), "make test"),
        (has_target("check:"), "make check"),
    ];
    candidates.into_iter().filter(|(applies, _)| *applies).map(|(_, command)| command).collect()
}

#[derive(Serialize)]
struct AgentView<'a> {
    name: &'a str,
    kind: AgentKind,
    description: Option<&'a str>,
    model: Option<&'a str>,
    tools: Option<&'a [Tool]>,
    can_spawn: bool,
    may_ask: bool,
    concurrency: Option<usize>,
    budget: BudgetView,
    command: &'a [String],
    reserve: Option<String>,
    overage: bool,
    fallback: &'a [String],
    escalate: Option<&'a str>,
    quota: Option<QuotaView>,
    available: bool,
    warnings: Vec<String>,
}

fn view<'a>(name: &'a str, agent: &'a Agent, root: &Path, board: &Board) -> AgentView<'a> {
    let missing = locate(&agent.command[0], root).err();
    AgentView {
        name,
        kind: agent.kind,
        description: agent.description.as_deref(),
        model: agent.model.as_deref(),
        tools: if agent.kind == AgentKind::Command { agent.tools.as_deref() } else { Some(agent.tools()) },
        can_spawn: agent.can_spawn,
        may_ask: agent.asks() && agent.hearing().can_be_interrupted(),
        concurrency: agent.concurrency,
        budget: agent.budget.into(),
        command: &agent.command,
        reserve: agent.reserve.map(|reserve| reserve.to_string()),
        overage: agent.overage,
        fallback: &agent.fallback,
        escalate: agent.escalate.as_deref(),
        quota: QuotaView::new(board, name, sys::now()),
        available: missing.is_none(),
        warnings: missing
            .into_iter()
            .chain(caveats(agent))
            .chain(agent.budget_caveats(agent.budget).into_iter().map(str::to_owned))
            .collect(),
    }
}

pub fn agents(project: &mut Project, json: Json) -> Result<()> {
    let settings = project.settings()?;
    let mut board = if project.paths.journal().exists() { project.open_work()? } else { Board::default() };
    board.setup.rules = settings.rules();
    let views: Vec<AgentView> =
        settings.agents.iter().map(|(name, agent)| view(name, agent, &project.paths.root, &board)).collect();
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
    let of_logins = board.login_lines(&super::calendar()).into_iter().map(|(login, line)| {
        let sharers = Vec::from_iter(views.iter().map(|view| view.name).filter(|name| board.login_of(name) == login));
        format!("\n{}: {line}", if sharers.is_empty() { login } else { sharers.join(", ") })
    });
    let warnings =
        views.iter().flat_map(|view| view.warnings.iter().map(|warning| format!("\n{}: {warning}", view.name)));
    let notes: String = of_logins.chain(warnings).collect();
    if !notes.is_empty() {
        output::say(notes);
    }
    Ok(())
}

/// The version of an installed program, read from where it lies, as the board never runs one unasked.
pub fn installed_version(program: &Path) -> Option<[u32; 3]> {
    let parse = |text: &str| {
        <[u32; 3]>::try_from(text.split(['.', '-']).take(3).map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()?)
            .ok()
    };
    // npm keeps it in package.json; Homebrew and Claude Code's installer name a folder or the file after it.
    let at = |path: &Path| {
        let package =
            || serde_json::from_slice::<serde_json::Value>(&std::fs::read(path.join("package.json")).ok()?).ok();
        let is_installed = path.components().any(|part| part.as_os_str() == "node_modules");
        parse(path.file_name()?.to_str()?).or_else(|| parse(package().filter(|_| is_installed)?["version"].as_str()?))
    };
    program.canonicalize().ok()?.ancestors().take(3).find_map(at)
}
