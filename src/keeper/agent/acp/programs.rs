//! What the board knows of particular ACP programs, beyond the protocol.

use crate::keeper::agent::{SERVER, Setting};
use crate::keeper::job::JobSteps;
use crate::settings::{Agent, Tool};
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
/// Whoever can write to one of these can have a program run a command, so `edit` does not cover them.
pub const CONFIGURATION: [&str; 6] = [".git", ".gemini", ".qwen", ".opencode", "opencode.json", "opencode.jsonc"];

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Gemini,
    Opencode,
    Qwen,
    Other,
}

impl Program {
    /// By the first word of its command that names one, so that `npx @google/gemini-cli` is known too.
    pub fn of(agent: &Agent) -> Program {
        let named = |word: &String| {
            let name = Path::new(word).file_name()?.to_str()?;
            match name.split(['-', '.', '@']).next()? {
                "gemini" => Some(Program::Gemini),
                "opencode" => Some(Program::Opencode),
                "qwen" => Some(Program::Qwen),
                _ => None,
            }
        };
        agent
            .command
            .iter()
            .take_while(|word| !matches!(word.as_str(), "-m" | "--model"))
            .find_map(named)
            .unwrap_or(Program::Other)
    }

    pub fn tested_version(self) -> Option<[u32; 3]> {
        match self {
            Program::Gemini => Some([0, 72, 0]),
            Program::Opencode => Some([1, 19, 5]),
            Program::Qwen | Program::Other => None,
        }
    }

    pub fn login(self) -> &'static str {
        match self {
            Program::Gemini => "run `gemini` and log in, or set GEMINI_API_KEY",
            Program::Opencode => "run `opencode auth login`",
            Program::Qwen | Program::Other => "run its program and log in",
        }
    }

    /// `program` is its command for ACP. Returns the one for its own interface, and the arguments.
    pub fn takeover(
        self,
        agent: &Agent,
        mut program: Vec<String>,
        session: &str,
    ) -> Option<(Vec<String>, Vec<String>)> {
        let flag = match self {
            Program::Gemini | Program::Qwen => "--resume",
            Program::Opencode => "--session",
            Program::Other => return None,
        };
        program.retain(|word| !matches!(word.as_str(), "acp" | "--acp" | "--experimental-acp"));
        let model = agent.model.iter().flat_map(|model| ["--model", model]);
        Some((program, model.chain([flag, session]).map(str::to_owned).collect()))
    }

    pub(super) fn prepare(self, setting: Setting, command: &mut Command) {
        let agent = &setting.agent.settings;
        match self {
            Program::Gemini => {
                // In a folder that it does not trust, it loads no MCP server.
                command.args(["--skip-trust", "--allowed-mcp-server-names", SERVER]);
                command.args(agent.model.iter().flat_map(|model| ["--model", model]));
            }
            Program::Qwen => drop(command.args(agent.model.iter().flat_map(|model| ["--model", model]))),
            Program::Opencode => drop(command.env(OPENCODE_SETTINGS, opencode_settings(setting).to_string())),
            Program::Other => {}
        }
        command.args(&agent.args);
    }

    /// The name of the board's tool that a call has this `title` for.
    pub fn board_tool(self, title: &str) -> Option<&str> {
        match self {
            Program::Opencode => title.strip_prefix("board_"),
            Program::Gemini | Program::Qwen => {
                title.split_once(" (board MCP Server)").map(|(tool, _)| tool).filter(|tool| !tool.contains(' '))
            }
            Program::Other => title.strip_prefix("mcp__board__"),
        }
    }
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
    if let Some(model) = &agent.model {
        settings["model"] = model.as_str().into();
    }
    settings
}
