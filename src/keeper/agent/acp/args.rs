//! How the ACP programs that the board knows are started.

use crate::keeper::agent::{SERVER, Setting};
use crate::keeper::job::JobSteps;
use crate::settings::{Program, Tool};
use serde_json::{Value, json};
use std::process::Command;

const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) fn prepare(setting: Setting, command: &mut Command) {
    let agent = &setting.agent.settings;
    match agent.program() {
        // In a folder that it does not trust, it loads no MCP server.
        Program::Gemini => drop(command.args(["--skip-trust", "--allowed-mcp-server-names", SERVER])),
        Program::Opencode => drop(command.env(OPENCODE_SETTINGS, opencode_settings(setting).to_string())),
        _ => {}
    }
    let model = agent.model.iter().filter(|_| takes_model_flag(agent.program()));
    command.args(model.flat_map(|model| ["--model", model])).args(&agent.args);
}

pub fn takes_model_flag(program: Program) -> bool {
    matches!(program, Program::Gemini | Program::Qwen)
}

/// Laid over what the user already has in that variable. Left alone, opencode asks for nothing.
fn opencode_settings(setting: Setting) -> Value {
    let agent = &setting.agent.settings;
    let own = setting
        .job
        .inherited(OPENCODE_SETTINGS)
        .and_then(|text| serde_json::from_slice::<Value>(text.as_encoded_bytes()).ok());
    let mut settings = own.filter(Value::is_object).unwrap_or(json!({}));
    let mut set = |table: &str, key: &str, value: Value| {
        if !settings[table].is_object() {
            settings[table] = json!({});
        }
        if settings[table][key] != "deny" {
            settings[table][key] = value;
        }
    };
    for tool in ["bash", "edit", "webfetch", "websearch"] {
        set("permission", tool, if agent.tools().is_empty() { "deny" } else { "ask" }.into());
    }
    for tool in ["read", "glob", "grep", "list"].into_iter().filter(|_| !agent.has(Tool::Read)) {
        set("permission", tool, "deny".into());
    }
    // Its subagents are work that the board cannot see.
    set("permission", "task", "deny".into());
    set("experimental", "continue_loop_on_deny", true.into());
    settings
}
