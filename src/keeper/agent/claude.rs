//! Claude Code, in print mode with a JSON stream.

use super::{Adapter, SERVER, Transcript, denied, server_environment, tools_missing};
use crate::base::units::{Cost, Time};
use crate::board::attempt::Session;
use crate::board::budget::Usage;
use crate::engine::keepers::Exit;
use crate::protocol::job::{AgentJob, Job};
use crate::settings::{Agent, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

const LOGIN: &str = "run `claude` and log in, or set ANTHROPIC_API_KEY";

/// Its Agent, Workflow and Cron tools start work that the board cannot see, so none is listed.
fn names(tool: Tool) -> &'static [&'static str] {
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

#[derive(Default)]
pub struct Claude {
    /// The tokens of the requests that have ended, and of the one under way.
    settled: u64,
    current: Tokens,
    calls: Vec<Call>,
    limit_resets: Option<Time>,
}

struct Call {
    id: String,
    tool: String,
    has_worked: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    System(System),
    Assistant {
        message: Message,
    },
    User {
        message: Message,
    },
    #[serde(rename = "stream_event")]
    Partial {
        event: Partial,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(Outcome),
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
enum System {
    Init { session_id: String, mcp_servers: Vec<Server> },
    ApiRetry { error_status: Option<u16> },
}

#[derive(Deserialize)]
struct Server {
    name: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    status: String,
    resets_at: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    content: Vec<Content>,
    usage: Tokens,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Value,
        #[serde(default)]
        is_error: bool,
    },
    #[serde(other)]
    Other,
}

/// Only these give a request's output tokens before the run ends.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Partial {
    MessageStart {
        message: Message,
    },
    MessageDelta {
        usage: Tokens,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Tokens {
    /// Input that is written to the cache was not read from it, so it counts.
    fn total(self) -> u64 {
        [self.input_tokens, self.cache_creation_input_tokens, self.output_tokens]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    subtype: String,
    is_error: bool,
    api_error_status: Option<u16>,
    result: Option<String>,
    errors: Vec<String>,
    usage: Tokens,
    total_cost_usd: Option<f64>,
    permission_denials: Vec<Denial>,
}

#[derive(Deserialize)]
struct Denial {
    tool_name: String,
    tool_use_id: String,
    #[serde(default)]
    tool_input: Value,
}

impl Adapter for Claude {
    fn args(&self, job: &Job, agent: &AgentJob, resume: Option<&Session>) -> Vec<String> {
        let settings = &agent.settings;
        let server =
            json!({"command": job.binary, "args": ["mcp"], "env": server_environment(job), "alwaysLoad": true});
        let tools = |wanted: &[Tool]| -> Vec<&str> {
            wanted.iter().filter(|tool| settings.has(**tool)).flat_map(|tool| names(*tool)).copied().collect()
        };
        // Reading and editing are left to the permission mode, which keeps them inside the task's folder.
        let allowed = [vec![format!("mcp__{SERVER}").as_str()], tools(&[Tool::Shell, Tool::Web])].concat().join(",");
        let options = [
            ("--output-format", Some("stream-json".to_owned())),
            ("--mcp-config", Some(json!({"mcpServers": {SERVER: server}}).to_string())),
            ("--tools", Some(tools(settings.tools()).join(","))),
            ("--allowedTools", Some(allowed)),
            ("--permission-mode", Some(if settings.has(Tool::Edit) { "acceptEdits" } else { "dontAsk" }.to_owned())),
            ("--model", settings.model.clone()),
            ("--append-system-prompt", settings.instructions.clone()),
            ("--max-budget-usd", agent.allowance.cost.map(|cap| format!("{cap:#}"))),
            ("--resume", resume.map(|session| session.id.clone())),
        ];
        let options = options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        let flags = ["-p", "--verbose", "--include-partial-messages", "--strict-mcp-config"].map(str::to_owned);
        options.chain(flags).chain(settings.args.clone()).collect()
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match serde_json::from_slice(line) {
            Ok(Event::System(System::Init { session_id, mcp_servers })) => {
                transcript.session = Some(session_id);
                transcript.has_begun = true;
                let status =
                    mcp_servers.iter().find(|server| server.name == SERVER).map_or("missing", |server| &server.status);
                if status != "connected" {
                    transcript.fault = Some(Exit::CannotLaunch(tools_missing(&format!("their status is {status}"))));
                    transcript.is_hopeless = true;
                }
            }
            Ok(Event::System(System::ApiRetry { error_status })) => {
                let notice = format!(
                    "retrying the model's server ({})",
                    error_status.map_or("no answer".to_owned(), |status| status.to_string())
                );
                transcript.warns(&notice);
                transcript.doing = Some(notice);
            }
            Ok(Event::Assistant { message }) => {
                for content in message.content {
                    self.hear(content, transcript);
                }
            }
            Ok(Event::User { message }) => {
                for content in message.content.into_iter().filter(|content| !matches!(content, Content::Text { .. })) {
                    self.hear(content, transcript);
                }
            }
            Ok(Event::Partial { event }) => return self.count(event, transcript),
            Ok(Event::RateLimit { rate_limit_info: limit }) => {
                self.limit_resets = match limit.resets_at {
                    Some(seconds) if limit.status == "rejected" => Some(Time(seconds.saturating_mul(1000))),
                    _ => None,
                };
            }
            Ok(Event::Result(outcome)) => self.finish(outcome, transcript),
            Err(_) => {}
        }
        true
    }
}

impl Claude {
    fn hear(&mut self, content: Content, transcript: &mut Transcript) {
        match content {
            Content::Text { text } => transcript.says(&text),
            Content::ToolUse { id, name, input } => {
                let tool = name.trim_start_matches(&format!("mcp__{SERVER}__")).to_owned();
                transcript.calls(&tool, &input);
                self.calls.push(Call { id, tool, has_worked: false });
            }
            Content::ToolResult { tool_use_id, content, is_error } => {
                let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
                transcript.gets(&content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n"), is_error);
                if let Some(call) = self.calls.iter_mut().rfind(|call| call.id == tool_use_id) {
                    call.has_worked = !is_error;
                }
            }
            Content::Other => {}
        }
    }

    fn count(&mut self, event: Partial, transcript: &mut Transcript) -> bool {
        match event {
            Partial::MessageStart { message } => {
                self.settled += std::mem::replace(&mut self.current, message.usage).total()
            }
            Partial::MessageDelta { usage } => {
                self.current.output_tokens = usage.output_tokens.or(self.current.output_tokens)
            }
            Partial::Other => return false,
        }
        transcript.usage.tokens = self.settled + self.current.total();
        true
    }

    /// Whether the same tool, or one that gets work done, was used with success afterwards.
    /// Looking about and reporting progress are what an agent that is stuck does too.
    fn got_round(&self, denial: &Denial) -> bool {
        let only_looks =
            |tool: &str| names(Tool::Read).contains(&tool) || tool.starts_with("task_") || tool.starts_with("list_");
        let later = self.calls.iter().skip_while(|call| call.id != denial.tool_use_id);
        later.filter(|call| call.has_worked).any(|call| call.tool == denial.tool_name || !only_looks(&call.tool))
    }

    fn finish(&mut self, outcome: Outcome, transcript: &mut Transcript) {
        let totals = Usage { tokens: 0, cost: outcome.total_cost_usd.map(Cost::from_dollars) };
        // A total that has shrunk was not carried over from the earlier run.
        let before =
            if totals.cost < transcript.totals_before.cost { Usage::default() } else { transcript.totals_before };
        transcript.usage =
            Usage { tokens: outcome.usage.total().max(transcript.usage.tokens), cost: totals.beyond(before).cost };
        transcript.totals = Some(totals);
        transcript.is_finished = true;
        if transcript.is_hopeless {
            return;
        }
        let last_denial = outcome.permission_denials.iter().rfind(|denial| !self.got_round(denial));
        if outcome.subtype == "error_max_budget_usd" {
            transcript.fault = Some(Exit::Interrupted("its budget is spent".to_owned()));
        } else if outcome.is_error || outcome.subtype != "success" {
            let message =
                outcome.result.unwrap_or_else(|| format!("{} {}", outcome.subtype, outcome.errors.join("; ")));
            let lacks_login = message.contains("/login") || message.contains("Not logged in");
            transcript.fails(outcome.api_error_status.or(lacks_login.then_some(401)), &message, LOGIN);
            if let Some(Exit::RateLimited { until }) = &mut transcript.fault {
                *until = self.limit_resets;
            }
        } else if let Some(denial) = last_denial {
            transcript.fault = Some(denied(&format!("{} {}", denial.tool_name, denial.tool_input)));
        } else if let Some(result) = outcome.result.filter(|result| !result.trim().is_empty()) {
            transcript.last_message = result;
        }
    }
}
