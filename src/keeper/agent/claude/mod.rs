//! Claude Code, with a JSON stream in both directions.

mod args;
mod stream;

pub use args::{caveat, takeover_args};

use super::requests::DecisionWords;
use super::transcript::{Deed, Transcript, Turn, diff, items, string, text_of};
use super::{Dialect, SERVER, Setting, denied, tools_missing};
use crate::base::units::{Cost, Time};
use crate::board::mission::Usage;
use crate::board::steering::{Act, Decision};
use crate::engine::attempts::keepers::Exit;
use crate::settings::Tool;
use args::{PLAN_TOOLS, QUESTION_TOOL, names};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::process::Command;
use stream::{Content, Control, Denial, Event, Outcome, Partial, System, Tokens};
use uuid::Uuid;

const LOGIN: &str = "run `claude` and log in, or set ANTHROPIC_API_KEY";

pub struct Claude<'a> {
    setting: Setting<'a>,
    /// The tokens of the requests that have ended, of the one under way, and of the turns that have ended.
    settled: u64,
    current: Tokens,
    of_turns: u64,
    calls: Vec<Call>,
    /// Its own plan: each step's id, words and status.
    steps: Vec<[String; 3]>,
    /// The messages that it has yet to take up.
    unheard: BTreeMap<Uuid, u64>,
    is_interrupted: bool,
    limit_resets: Option<Time>,
    is_out_of_credit: bool,
}

struct Call {
    id: String,
    tool: String,
    input: Value,
    has_worked: bool,
    /// It came to the keeper as a request.
    was_asked: bool,
}

impl Dialect for Claude<'_> {
    fn prepare(&self, command: &mut Command) {
        command.args(args::args(self.setting));
    }

    fn open(&mut self, transcript: &mut Transcript) {
        self.say(self.setting.brief, None, transcript);
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        let Ok(event) = serde_json::from_slice(line) else { return true };
        match event {
            Event::System(System::Init { session_id, mcp_servers }) => {
                transcript.begins(&session_id);
                transcript.turn = Turn::Running;
                let status =
                    mcp_servers.iter().find(|server| server.name == SERVER).map_or("missing", |server| &server.status);
                if status != "connected" {
                    transcript.fault = Some(Exit::CannotLaunch(tools_missing(&format!("their status is {status}"))));
                    transcript.is_hopeless = true;
                }
            }
            Event::System(System::ApiRetry { error_status }) => {
                let notice = format!(
                    "retrying the model's server ({})",
                    error_status.map_or("no answer".to_owned(), |status| status.to_string())
                );
                transcript.warns(&notice);
                transcript.doing = Some(notice);
            }
            Event::Assistant { message, error } => {
                self.is_out_of_credit = error.as_deref() == Some("billing_error");
                for content in message.content {
                    self.hear(content, &Value::Null, transcript);
                }
            }
            Event::User { message, tool_use_result } => {
                for content in message.content.into_iter().filter(|content| !matches!(content, Content::Text { .. })) {
                    self.hear(content, &tool_use_result, transcript);
                }
            }
            Event::Partial { event } => return self.count(event, transcript),
            Event::RateLimit { rate_limit_info: limit } => {
                self.limit_resets = limit
                    .resets_at
                    .filter(|_| limit.status == "rejected")
                    .map(|seconds| Time(seconds.saturating_mul(1000)));
            }
            Event::Result(outcome) => self.finish(outcome, transcript),
            Event::ControlRequest { request_id, request } => self.take_request(request_id, request, transcript),
            Event::ControlCancelRequest { request_id } => {
                transcript.requests.retain(|pending| pending.key["id"] != request_id)
            }
            Event::CommandLifecycle { command_uuid, state } => match state.as_str() {
                "queued" => {}
                "started" | "completed" => transcript.heard.extend(self.unheard.remove(&command_uuid)),
                _ => transcript.dropped.extend(self.unheard.remove(&command_uuid)),
            },
        }
        true
    }

    fn say(&mut self, text: &str, message: Option<u64>, transcript: &mut Transcript) {
        let uuid = Uuid::new_v4();
        self.unheard.extend(message.map(|message| (uuid, message)));
        // Without `client_composed`, `@path` anywhere in the text would send that file to the model.
        transcript.send(&json!({"type": "user", "uuid": uuid, "client_composed": true, "message": {"role": "user", "content": text}}));
    }

    fn interrupt(&mut self, transcript: &mut Transcript) {
        self.is_interrupted = true;
        transcript.send(
            &json!({"type": "control_request", "request_id": Uuid::new_v4(), "request": {"subtype": "interrupt"}}),
        );
    }

    fn reply(&mut self, key: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        let response = match decisions {
            [Decision::Granted] => json!({"behavior": "allow"}),
            [refusal @ (Decision::Refused(_) | Decision::Unattended)] => {
                json!({"behavior": "deny", "message": refusal.words()})
            }
            answers => {
                let mut input = key["input"].clone();
                let questions = items(&key["input"]["questions"]).map(|question| string(&question["question"]));
                input["answers"] = questions.zip(answers.iter().map(Decision::words)).collect();
                json!({"behavior": "allow", "updatedInput": input})
            }
        };
        transcript.send(&json!({"type": "control_response", "response": {"subtype": "success", "request_id": key["id"], "response": response}}));
    }
}

impl<'a> Claude<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Claude<'a> {
        Claude {
            setting,
            settled: 0,
            current: Tokens::default(),
            of_turns: 0,
            calls: Vec::new(),
            steps: Vec::new(),
            unheard: BTreeMap::new(),
            is_interrupted: false,
            limit_resets: None,
            is_out_of_credit: false,
        }
    }

    fn take_request(&mut self, id: Value, request: Control, transcript: &mut Transcript) {
        let Control { subtype, tool_name, tool_use_id, input } = request;
        if subtype != "can_use_tool" {
            return transcript.send(&json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": format!("dagboard has no {subtype}")}}));
        }
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.id == tool_use_id) {
            call.was_asked = true;
        }
        if tool_name == QUESTION_TOOL && input.is_object() {
            return transcript.asks_questions(json!({"id": id, "input": input}), &input["questions"]);
        }
        transcript.asks_permission(
            json!({"id": id}),
            self.act(&tool_name, &input),
            input["dangerouslyDisableSandbox"] == true,
        );
    }

    fn act(&self, tool: &str, input: &Value) -> Act {
        let edit = |path: &Value, change| Act::Edit { paths: vec![self.setting.guard.place(string(path))], change };
        let path = &input["file_path"];
        match tool {
            "Bash" => Act::Command(string(&input["command"]).to_owned()),
            "Edit" => edit(path, diff(string(&input["old_string"]), string(&input["new_string"]))),
            "Write" => {
                let file = self.setting.guard.folder().join(string(path));
                let old = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten();
                edit(path, diff(&old.unwrap_or_default(), string(&input["content"])))
            }
            "NotebookEdit" => edit(&input["notebook_path"], diff("", string(&input["new_source"]))),
            "WebFetch" => Act::Fetch(string(&input["url"]).to_owned()),
            "WebSearch" => Act::Fetch(format!("a search for {}", input["query"])),
            _ => Act::Other { tool: tool.to_owned(), input: input.to_string() },
        }
    }

    /// `details` is what the program adds to a tool's result.
    fn hear(&mut self, content: Content, details: &Value, transcript: &mut Transcript) {
        match content {
            Content::Text { text } => transcript.says(&text),
            Content::ToolUse { id, name, input } => {
                let tool = name.trim_start_matches(&format!("mcp__{SERVER}__")).to_owned();
                if !PLAN_TOOLS.contains(&tool.as_str()) {
                    transcript.calls(&tool, &input);
                }
                self.calls.push(Call { id, tool, input, has_worked: false, was_asked: false });
            }
            Content::ToolResult { tool_use_id, content, is_error } => {
                let Some(call) = self.calls.iter_mut().rfind(|call| call.id == tool_use_id) else { return };
                call.has_worked = !is_error;
                let input = std::mem::take(&mut call.input);
                let tool = call.tool.clone();
                if is_error {
                    return transcript.gets(&text_of(&content), true);
                }
                transcript.succeeds(deed(&tool));
                match tool.as_str() {
                    "Edit" => transcript.changes(&diff(string(&input["old_string"]), string(&input["new_string"]))),
                    "Write" => transcript.changes(&diff(string(&details["originalFile"]), string(&input["content"]))),
                    tool if PLAN_TOOLS.contains(&tool) => self.plan(&input, details, transcript),
                    _ => transcript.gets(&text_of(&content), false),
                }
            }
            Content::Other => {}
        }
    }

    fn plan(&mut self, input: &Value, details: &Value, transcript: &mut Transcript) {
        if let Some(id) = details["task"]["id"].as_str() {
            self.steps.push([id, string(&input["subject"]), "pending"].map(str::to_owned));
        }
        if let Some([_, words, status]) = self.steps.iter_mut().find(|[id, ..]| input["taskId"] == *id) {
            for (field, key) in [(words, "subject"), (status, "status")] {
                if let Some(new) = input[key].as_str() {
                    *field = new.to_owned();
                }
            }
        }
        transcript.plans(self.steps.iter().map(|[_, words, status]| (words.as_str(), status.as_str())));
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

    /// Whether a call that the program's own rules denied was followed by one that made up for it.
    fn got_round(&self, denial: &Denial) -> bool {
        let mut later = self.calls.iter().skip_while(|call| call.id != denial.tool_use_id).peekable();
        later.peek().is_some_and(|call| call.was_asked)
            || later.any(|call| call.has_worked && (call.tool == denial.tool_name || deed(&call.tool) == Deed::Acted))
    }

    fn finish(&mut self, outcome: Outcome, transcript: &mut Transcript) {
        transcript.totals = Usage { cost: outcome.total_cost_usd.map(Cost::from_dollars), ..Usage::default() };
        // A total that has shrunk was not carried over from the earlier run.
        if transcript.totals.cost < transcript.totals_before.cost {
            transcript.totals_before = Usage::default();
        }
        self.of_turns += outcome.usage.total();
        transcript.usage = Usage {
            tokens: self.of_turns.max(transcript.usage.tokens),
            ..transcript.totals.beyond(transcript.totals_before)
        };
        transcript.turn = Turn::Ended;
        if transcript.is_hopeless || std::mem::take(&mut self.is_interrupted) {
            return;
        }
        let last_denial = outcome.permission_denials.iter().rfind(|denial| !self.got_round(denial));
        if outcome.subtype == "error_max_budget_usd" {
            transcript.fault = Some(Exit::Interrupted("its budget is spent".to_owned()));
        } else if outcome.is_error || outcome.subtype != "success" {
            let message =
                outcome.result.unwrap_or_else(|| format!("{} {}", outcome.subtype, outcome.errors.join("; ")));
            let lacks_login = message.contains("/login");
            let status =
                self.is_out_of_credit.then_some(402).or(outcome.api_error_status).or(lacks_login.then_some(401));
            transcript.fails(status, &message, LOGIN);
            if let Some(Exit::RateLimited { until }) = &mut transcript.fault {
                *until = self.limit_resets;
            }
        } else if let Some(denial) = last_denial.filter(|_| self.unheard.is_empty()) {
            transcript.fault = Some(denied(&format!("{} {}", denial.tool_name, denial.tool_input)));
        } else if let Some(result) = outcome.result.filter(|result| !result.trim().is_empty()) {
            transcript.last_message = result;
        }
    }
}

fn deed(tool: &str) -> Deed {
    match tool {
        _ if names(Tool::Read).contains(&tool) => Deed::Looked,
        _ if PLAN_TOOLS.contains(&tool) => Deed::Reported,
        _ => Deed::of_board_tool(tool),
    }
}
