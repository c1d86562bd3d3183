//! Codex, as `codex exec --json`.

mod home;

use super::{Adapter, SERVER, STARTUP, Transcript, denied, server_environment};
use crate::base::text;
use crate::board::attempt::Session;
use crate::board::budget::Usage;
use crate::engine::keepers::Exit;
use crate::protocol::job::{AgentJob, Job};
use crate::settings::{Agent, Tool};
use home::{Record, Transport};
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use std::time::Duration;

const LOGIN: &str = "run `codex login`, or set its API key";
/// These start work that the board cannot see, or have no place in `tools`.
const ALWAYS_OFF: [&str; 5] = ["multi_agent", "goals", "image_generation", "apps", "plugins"];
const FIXED_CONFIG: [&str; 3] = [
    "approval_policy=\"never\"",
    "agents.enabled=false",
    // Nobody would hear such a question: `task_block` is the way to ask.
    "tools.experimental_request_user_input.enabled=false",
];
/// A file gives no word when it grows.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub fn caveat(agent: &Agent) -> Option<String> {
    let sandbox = if agent.has(Tool::Edit) { "that can write in the task's folder" } else { "that is read-only" };
    (agent.has(Tool::Read) != agent.has(Tool::Shell))
        .then(|| format!("`tools` cannot be enforced in full: Codex reads files by running commands, so it gets both, in a sandbox {sandbox}"))
}

pub struct Codex {
    home: Option<PathBuf>,
    record: Option<Record>,
    /// Why the last call to one of the board's tools did not reach the board.
    unreached: Option<String>,
    has_edited: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: String },
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Tokens },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Fault },
    #[serde(rename = "error")]
    Error(Fault),
}

#[derive(Deserialize)]
struct Fault {
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

impl Tokens {
    /// These are the whole conversation's, so the earlier runs' are taken off.
    fn count(self, transcript: &mut Transcript) {
        let tokens = self.input_tokens.saturating_sub(self.cached_input_tokens).saturating_add(self.output_tokens);
        let totals = Usage { tokens: tokens.max(transcript.totals.unwrap_or_default().tokens), cost: None };
        transcript.usage = totals.beyond(transcript.totals_before);
        transcript.totals = Some(totals);
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution {
        command: String,
        aggregated_output: Option<String>,
        exit_code: Option<i32>,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Value,
        result: Option<ToolResult>,
        error: Option<Fault>,
        status: String,
    },
    FileChange {
        changes: Vec<Change>,
        status: String,
    },
    WebSearch {
        query: Value,
    },
    Error(Fault),
}

#[derive(Deserialize)]
struct ToolResult {
    content: Vec<Value>,
}

#[derive(Deserialize)]
struct Change {
    path: String,
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Adapter for Codex {
    fn args(&self, job: &Job, agent: &AgentJob, resume: Option<&Session>) -> Vec<String> {
        let settings = &agent.settings;
        let environment: Vec<String> =
            server_environment(job).iter().map(|(name, value)| format!("{name}={}", quoted(value))).collect();
        let server = format!(
            "mcp_servers.{SERVER}={{command={},args=[\"mcp\"],env={{{}}},required=true,startup_timeout_sec={},default_tools_approval_mode=\"approve\"}}",
            quoted(&job.binary.to_string_lossy()),
            environment.join(","),
            STARTUP.as_secs()
        );
        let web = format!("web_search=\"{}\"", if settings.has(Tool::Web) { "live" } else { "disabled" });
        let instructions =
            settings.instructions.as_ref().map(|text| format!("developer_instructions={}", quoted(text)));
        let config = [server, web].into_iter().chain(FIXED_CONFIG.map(str::to_owned));
        let config = config.chain(self.other_servers_off(job, settings)).chain(instructions);
        let is_blind = !settings.has(Tool::Read) && !settings.has(Tool::Shell);
        let mut off = ALWAYS_OFF.to_vec();
        if is_blind {
            off.extend(["shell_tool", "view_image"]);
        }

        let sandbox = if settings.has(Tool::Edit) { "workspace-write" } else { "read-only" };
        let mut args = ["exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox].map(str::to_owned).to_vec();
        args.extend(config.flat_map(|setting| ["-c".to_owned(), setting]));
        args.extend(off.into_iter().flat_map(|feature| ["--disable", feature]).map(str::to_owned));
        args.extend(settings.model.iter().flat_map(|model| ["--model".to_owned(), model.clone()]));
        args.extend(settings.args.clone());
        args.extend(resume.into_iter().flat_map(|session| ["resume".to_owned(), session.id.clone()]));
        args.push("-".to_owned());
        args
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match serde_json::from_slice(line) {
            Ok(Event::ThreadStarted { thread_id }) => {
                transcript.session = Some(thread_id);
                transcript.has_begun = true;
            }
            Ok(Event::ItemStarted { item: Item::CommandExecution { command, .. } }) => {
                transcript.calls("shell", &script_in(command).into())
            }
            Ok(Event::ItemStarted { item: Item::McpToolCall { tool, arguments, .. } }) => {
                transcript.calls(&tool, &arguments)
            }
            Ok(Event::ItemCompleted { item }) => self.completed(item, transcript),
            Ok(Event::TurnCompleted { usage }) => {
                usage.count(transcript);
                transcript.is_finished = true;
                transcript.fault =
                    self.unreached.take().map(|cause| Exit::CannotLaunch(crate::keeper::agent::tools_missing(&cause)));
            }
            Ok(Event::TurnFailed { error }) => transcript.fails(status_in(&error.message), &error.message, LOGIN),
            Ok(Event::Error(error)) => {
                // It may go on reconnecting until the timeout, so the card must say why nothing happens.
                transcript.warns(&error.message);
                transcript.doing = Some(text::gist(&error.message, 160));
            }
            Ok(Event::ItemStarted { .. }) | Err(_) => {}
        }
        true
    }

    fn look_around(&mut self, transcript: &mut Transcript) -> Option<Duration> {
        if transcript.is_finished {
            return None;
        }
        let (home, thread) = self.home.as_ref().zip(transcript.session.as_ref())?;
        self.record = self.record.take().or_else(|| Record::open(home, thread));
        if let Some(totals) = self.record.as_mut().and_then(Record::totals) {
            totals.count(transcript);
        }
        Some(LOOK_AGAIN)
    }

    fn conclude(&mut self, agent: &Agent, stderr: &str, transcript: &mut Transcript) {
        self.look_around(transcript);
        // A refused edit shows only on standard error. For an agent without `edit`, the refusal is as intended.
        let refusal = stderr.lines().rev().find_map(|line| Some(line.split_once("patch rejected: ")?.1));
        if transcript.is_finished && transcript.fault.is_none() && agent.has(Tool::Edit) && !self.has_edited {
            transcript.fault = refusal.map(denied);
        }
    }
}

impl Codex {
    pub fn new(job: &Job) -> Codex {
        Codex { home: home::locate(job), record: None, unreached: None, has_edited: false }
    }

    /// The user's own MCP servers would be tools beyond `tools`. One that the agent's `args` name stays.
    fn other_servers_off(&self, job: &Job, agent: &Agent) -> Vec<String> {
        let folders = self.home.iter().cloned().chain([job.paths.root.join(".codex")]);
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

    fn completed(&mut self, item: Item, transcript: &mut Transcript) {
        match item {
            Item::AgentMessage { text } => transcript.says(&text),
            Item::CommandExecution { aggregated_output, exit_code, .. } => {
                transcript.gets(&aggregated_output.unwrap_or_default(), exit_code != Some(0))
            }
            Item::McpToolCall { server, result, error, status, .. } => {
                let parts = result.iter().flat_map(|result| &result.content).filter_map(|part| part["text"].as_str());
                let error = error.map(|error| error.message);
                transcript.gets(&parts.chain(error.as_deref()).collect::<Vec<_>>().join("\n"), status == "failed");
                if server == SERVER {
                    self.unreached = error;
                }
            }
            Item::FileChange { changes, status } => {
                self.has_edited |= status == "completed";
                for change in changes {
                    transcript.calls("edit", &change.path.into());
                }
            }
            Item::WebSearch { query } => transcript.calls("search", &query),
            Item::Error(error) => transcript.warns(&error.message),
        }
    }
}

/// What the model wrote, without the `bash -c` that Codex puts round it.
fn script_in(command: String) -> String {
    match shlex::split(&command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command,
    }
}

/// Codex gives the HTTP status only in the words of its message.
fn status_in(message: &str) -> Option<u16> {
    let lower = message.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if has(&["status 429", "status: 429", "too many requests", "rate limit", "usage limit"]) {
        Some(429)
    } else if has(&[
        "status 401",
        "status: 401",
        "status 403",
        "unauthorized",
        "not logged in",
        "missing environment variable",
        "sign in again",
    ]) {
        Some(401)
    } else {
        None
    }
}
