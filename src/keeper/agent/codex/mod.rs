//! Codex, which runs as `app-server`.

mod ending;
mod home;
mod messages;
mod profile;
mod server;

use super::{Dialect, SERVER, STARTUP, Setting, server_environment};
use crate::keeper::job::JobSteps;
use crate::protocol::job::Job;
use crate::settings::codex_args::CodexArgs;
use crate::settings::{Agent, Tool};
use home::Transport;

/// These start work that the board cannot see, or have no place in `tools`.
const ALWAYS_OFF: [&str; 5] = ["multi_agent", "goals", "image_generation", "apps", "plugins"];

pub(super) fn dialect(setting: Setting<'_>) -> Box<dyn Dialect + '_> {
    // The settings have refused any that cannot be translated.
    let args = CodexArgs::translate(&setting.agent.settings.args).unwrap_or_default();
    Box::new(server::AppServer::new(setting, args))
}

/// What its own interface needs before `--model`, and the model that its `args` choose.
pub fn takeover_args(agent: &Agent) -> (Vec<String>, Option<String>) {
    let CodexArgs { passed, model, .. } = CodexArgs::translate(&agent.args).unwrap_or_default();
    // The conversation remembers the name of the board's profile, and does not open unless that is defined.
    let own = home::locate(|name| std::env::var_os(name)).and_then(|home| home::own_profile(&home));
    let base = own.filter(|own| own != profile::UNCONFINED).unwrap_or(profile::WORKSPACE.to_owned());
    let profile = [
        format!("permissions.{}={{extends={}}}", profile::NAME, quoted(&base)),
        format!("default_permissions={}", quoted(&base)),
    ];
    (passed.into_iter().chain(profile.into_iter().flat_map(|setting| ["-c".to_owned(), setting])).collect(), model)
}

/// `may_ask` offers its own tool for questions.
fn config_args(Setting { job, agent, .. }: Setting, may_ask: bool) -> Vec<String> {
    let settings = &agent.settings;
    let environment: Vec<String> =
        server_environment(job).iter().map(|(name, value)| format!("{name}={}", quoted(value))).collect();
    let server = format!(
        "mcp_servers.{SERVER}={{command={},args=[\"mcp\"],env={{{}}},required=true,startup_timeout_sec={},default_tools_approval_mode=\"approve\"}}",
        quoted(&job.binary.to_string_lossy()),
        environment.join(","),
        STARTUP.as_secs()
    );
    let mut config = vec![
        server,
        format!("web_search=\"{}\"", if settings.has(Tool::Web) { "live" } else { "disabled" }),
        "agents.enabled=false".to_owned(),
        format!("tools.experimental_request_user_input.enabled={may_ask}"),
        format!("tools.update_plan.enabled={}", !settings.tools().is_empty()),
    ];
    config.extend((!settings.skills).then(|| "skills.include_instructions=false".to_owned()));
    config.extend(other_servers_off(job, settings).into_iter().filter(|_| !settings.mcp_servers));
    config.extend(settings.instructions.as_ref().map(|text| format!("developer_instructions={}", quoted(text))));
    let is_blind = !settings.has(Tool::Read) && !settings.has(Tool::Shell);
    let off = ALWAYS_OFF.into_iter().chain(["shell_tool", "view_image"].into_iter().filter(|_| is_blind));
    let features = off
        .map(|feature| ["--disable", feature])
        .chain(may_ask.then_some(["--enable", "default_mode_request_user_input"]));
    config
        .into_iter()
        .flat_map(|setting| ["-c".to_owned(), setting])
        .chain(features.flatten().map(str::to_owned))
        .collect()
}

/// The user's own MCP servers would be tools beyond `tools`. One that the agent's `args` name stays.
fn other_servers_off(job: &Job, agent: &Agent) -> Vec<String> {
    let folders = home::locate(|name| job.inherited(name)).into_iter().chain([job.paths.root.join(".codex")]);
    let off = |(name, transport): (String, Transport)| {
        let key = format!("mcp_servers.{name}");
        let is_named = |arg: &String| arg.split_once(&key).is_some_and(|(_, rest)| rest.starts_with(['.', '=']));
        // Codex may not load the file that has this server, and refuses one with no transport.
        let transport = match transport {
            Transport::Command => "command=\"false\"",
            Transport::Url => "url=\"http://disabled.invalid\"",
        };
        let is_kept = name == SERVER || name.contains('.') || agent.args.iter().any(is_named);
        (!is_kept).then(|| format!("{key}={{enabled=false,{transport}}}"))
    };
    folders.flat_map(|folder| home::servers(&folder)).filter_map(off).collect()
}

pub fn caveat(agent: &Agent) -> Option<String> {
    let sandbox = if agent.has(Tool::Edit) { "that can write in the task's folder" } else { "that is read-only" };
    (agent.has(Tool::Read) != agent.has(Tool::Shell))
        .then(|| format!("`tools` cannot be enforced in full: Codex reads files by running commands, so it gets both, in a sandbox {sandbox}"))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// What the model wrote, without the `bash -c` that Codex puts round it.
fn script_in(command: String) -> String {
    match shlex::split(&command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command,
    }
}
