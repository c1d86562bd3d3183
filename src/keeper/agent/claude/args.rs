//! How Claude Code is started: its tools, and which of them ask first.

use crate::keeper::agent::{SERVER, Setting, server_environment};
use crate::settings::{Agent, Tool};
use serde_json::json;

pub const QUESTION_TOOL: &str = "AskUserQuestion";
pub const PLAN_TOOLS: [&str; 2] = ["TaskCreate", "TaskUpdate"];
const COST_LIMIT: &str = "--max-budget-usd";
/// With one of these in `args`, the rule that makes further tools ask might not hold, so none is offered.
const OWN_PERMISSIONS: [&str; 4] = ["--tools", "--settings", "--permission-mode", "--dangerously-skip-permissions"];

/// Its Agent, Workflow and Cron tools start work that the board cannot see, so none is listed.
pub fn names(tool: Tool) -> &'static [&'static str] {
    match tool {
        Tool::Read => &["Read", "Glob", "Grep"],
        Tool::Edit => &["Edit", "Write", "NotebookEdit"],
        Tool::Shell => &["Bash"],
        Tool::Web => &["WebFetch", "WebSearch"],
    }
}

pub fn caveat(agent: &Agent) -> Option<String> {
    (agent.has(Tool::Shell) && !(agent.has(Tool::Read) && agent.has(Tool::Edit)))
        .then(|| "`tools` cannot be enforced in full: a shell can read and edit files".to_owned())
}

pub fn args(Setting { job, agent, guard, resume, .. }: Setting) -> Vec<String> {
    let settings = &agent.settings;
    let server = json!({"command": job.binary, "args": ["mcp"], "env": server_environment(job), "alwaysLoad": true});
    let named = |tools: &[Tool], is_had: bool| -> Vec<&str> {
        tools.iter().filter(|tool| settings.has(**tool) == is_had).flat_map(|tool| names(*tool)).copied().collect()
    };
    let sets_permissions =
        settings.args.iter().any(|arg| OWN_PERMISSIONS.contains(&arg.split('=').next().unwrap_or(arg)));
    let on_request = if settings.asks() && !sets_permissions {
        named(&[Tool::Edit, Tool::Shell, Tool::Web], false)
    } else {
        Vec::new()
    };
    let skill = Vec::from_iter(settings.skills.then_some("Skill"));
    let mut offered = [named(settings.tools(), true), on_request.clone(), skill.clone()].concat();
    offered.extend(PLAN_TOOLS.iter().filter(|_| !settings.tools().is_empty()));
    offered.extend(settings.asks().then_some(QUESTION_TOOL));
    // Reading and editing are left to the permission mode, which keeps them inside the task's folder.
    let allowed =
        [vec![format!("mcp__{SERVER}").as_str()], named(&[Tool::Shell, Tool::Web], true), skill].concat().join(",");
    let options = [
        ("--input-format", Some("stream-json".to_owned())),
        ("--output-format", Some("stream-json".to_owned())),
        ("--permission-prompt-tool", Some("stdio".to_owned())),
        ("--mcp-config", Some(json!({"mcpServers": {SERVER: server}}).to_string())),
        ("--tools", Some(offered.join(","))),
        ("--allowedTools", Some(allowed)),
        // Without this rule, commands that look harmless would run unasked.
        ("--settings", (!on_request.is_empty()).then(|| json!({"permissions": {"ask": on_request}}).to_string())),
        ("--permission-mode", Some(if settings.has(Tool::Edit) { "acceptEdits" } else { "default" }.to_owned())),
        ("--model", settings.model.clone()),
        ("--append-system-prompt", settings.instructions.clone()),
        (COST_LIMIT, agent.allowance.cost.map(|cap| format!("{cap:#}"))),
        ("--resume", resume.map(|session| session.id.clone())),
    ];
    let options = options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    let guarded = guard
        .forbidden
        .iter()
        .map(|path| path.display())
        .flat_map(|path| [format!("Edit(/{path})"), format!("Edit(/{path}/**)")]);
    let guarded = guarded.flat_map(|rule| ["--disallowedTools".to_owned(), rule]);
    let flags = ["-p", "--verbose", "--include-partial-messages"]
        .into_iter()
        .chain((!settings.mcp_servers).then_some("--strict-mcp-config"));
    options.chain(guarded).chain(flags.map(str::to_owned)).chain(settings.args.clone()).collect()
}

pub fn has_boards_cost_limit(Setting { agent, .. }: Setting) -> bool {
    agent.allowance.cost.is_some() && !agent.settings.args.iter().any(|arg| arg.starts_with(COST_LIMIT))
}
