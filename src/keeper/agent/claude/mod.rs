//! Claude Code, with a JSON stream in both directions.

mod args;
mod ending;
mod meter;
mod stream;

pub use args::caveat;

use super::requests::DecisionWords;
use super::transcript::{Deed, ToolOutput, Transcript, Turn, WindowReport, diff};
use super::turn_end::TurnEnd;
use super::{Dialect, SERVER, Setting};
use crate::board::steering::{Act, Decision};
use crate::settings::Tool;
use args::{PLAN_TOOLS, QUESTION_TOOL, names};
use ending::Signs;
use meter::Meter;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use stream::{
    CommandState, Content, Control, Denial, Event, LimitStatus, LimitWindow, Outcome, Partial, RateLimit, System,
    ToolDetails, ToolInput,
};
use uuid::Uuid;

pub struct Claude<'a> {
    setting: Setting<'a>,
    meter: Meter,
    calls: Vec<Call>,
    /// The inputs of its open questions, which go back with the answers.
    questions: Vec<(Value, Map<String, Value>)>,
    /// Its own plan: each step's id, words and status.
    steps: Vec<[String; 3]>,
    /// The messages that it has yet to take up.
    unheard: BTreeMap<Uuid, u64>,
    is_interrupted: bool,
    signs: Signs,
}

struct Call {
    id: String,
    tool: String,
    input: ToolInput,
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
                    transcript.gives_up(TurnEnd::ToolsMissing(format!("their status is {status}")));
                }
            }
            Event::System(System::ApiRetry(retry)) => {
                let status = retry.error_status.map_or("no answer".to_owned(), |status| status.to_string());
                let delay = Duration::from_millis(retry.retry_delay_ms.unwrap_or(0.0) as u64);
                let cause = ending::of_retry(&retry, self.signs);
                transcript.retries(cause, delay, &format!("retrying the model's server ({status})"));
            }
            Event::System(System::BackgroundTasksChanged { tasks }) => transcript.in_background = tasks.len(),
            Event::Assistant { message, error } => {
                self.signs.error = error;
                // The program words an error as a message of the model's.
                if error.is_none() {
                    transcript.answers();
                    for content in message.content {
                        self.hear(content, &ToolDetails::default(), transcript);
                    }
                }
            }
            Event::User { message, tool_use_result } => {
                for content in message.content.into_iter().filter(|content| !matches!(content, Content::Text { .. })) {
                    self.hear(content, &tool_use_result, transcript);
                }
            }
            Event::Partial { event: Partial::MessageStart { message } } => {
                transcript.answers();
                self.meter.begin_request(&message, transcript);
            }
            Event::Partial { event: Partial::MessageDelta { usage } } => self.meter.note_output(usage, transcript),
            Event::Partial { event: Partial::Other } => return false,
            Event::RateLimit { rate_limit_info } => self.take_limit(rate_limit_info, transcript),
            Event::Result(outcome) => self.finish(outcome, transcript),
            Event::ControlRequest { request_id, request } => self.take_request(request_id, request, transcript),
            Event::ControlCancelRequest { request_id } => transcript.withdraws(&request_id),
            Event::CommandLifecycle { command_uuid, state } => match state {
                CommandState::Queued => {}
                CommandState::Started => transcript.heard.extend(self.unheard.remove(&command_uuid)),
                CommandState::Dropped => transcript.dropped.extend(self.unheard.remove(&command_uuid)),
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

    fn reply(&mut self, id: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        let asked = self.questions.extract_if(.., |(own, _)| own == id).next();
        let response = match decisions {
            [Decision::Granted] => json!({"behavior": "allow"}),
            [refusal @ (Decision::Refused(_) | Decision::Unattended)] => {
                json!({"behavior": "deny", "message": refusal.words()})
            }
            answers => {
                let mut input = asked.map(|(_, input)| input).unwrap_or_default();
                let questions = ToolInput::deserialize(&input).unwrap_or_default().questions;
                let answers = questions.into_iter().map(|own| own.question).zip(answers.iter().map(Decision::words));
                input.insert("answers".to_owned(), answers.collect());
                json!({"behavior": "allow", "updatedInput": input})
            }
        };
        transcript.send(&json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": response}}));
    }
}

impl<'a> Claude<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Claude<'a> {
        Claude {
            setting,
            meter: Meter::default(),
            calls: Vec::new(),
            questions: Vec::new(),
            steps: Vec::new(),
            unheard: BTreeMap::new(),
            is_interrupted: false,
            signs: Signs::default(),
        }
    }

    fn take_limit(&mut self, limit: RateLimit, transcript: &mut Transcript) {
        let (is_rejected, is_on_overage) =
            (limit.status == LimitStatus::Rejected, limit.is_using_overage == Some(true));
        let mut windows =
            BTreeMap::from_iter(limit.unified_windows.into_iter().filter_map(|(name, it)| Some((name, it?))));
        let named = windows.entry(limit.rate_limit_type.unwrap_or("usage".to_owned())).or_default();
        named.utilization = is_rejected.then_some(1.0).or(limit.window.utilization).or(named.utilization);
        named.resets_at = limit.window.resets_at.or(named.resets_at);
        let report = |(name, LimitWindow { utilization, resets_at })| WindowReport {
            name,
            percent: utilization.map(|share| share * 100.0),
            resets: resets_at,
        };
        transcript.reports_quota(windows.into_iter().map(report), is_on_overage);
        self.signs.is_out_of_quota = is_rejected && !is_on_overage;
        self.signs.limit_resets = limit.window.resets_at.filter(|_| is_rejected).map(super::transcript::epoch);
    }

    fn take_request(&mut self, id: Value, request: Control, transcript: &mut Transcript) {
        let Control { subtype, tool_name, tool_use_id, input } = request;
        if subtype != "can_use_tool" {
            return transcript.send(&json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": format!("dagboard has no {subtype}")}}));
        }
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.id == tool_use_id) {
            call.was_asked = true;
        }
        // An input that cannot be read is shown as it is, and no grant for a command or a file covers it.
        let known = ToolInput::deserialize(&input).ok();
        let leaves_sandbox = known.as_ref().is_some_and(|known| known.leaves_sandbox);
        match (known, input) {
            (Some(known), Value::Object(input)) if tool_name == QUESTION_TOOL => {
                self.questions.push((id.clone(), input));
                transcript.asks_questions(id, &known.questions);
            }
            (known, input) => {
                let act = known.and_then(|known| self.act(&tool_name, known));
                let act = act.unwrap_or_else(|| Act::Other { tool: tool_name, input: input.to_string() });
                transcript.asks_permission(id, act, leaves_sandbox);
            }
        }
    }

    fn act(&self, tool: &str, input: ToolInput) -> Option<Act> {
        let paths = vec![self.setting.guard.place(&input.file_path)];
        Some(match tool {
            "Bash" => Act::Command(input.command),
            "Edit" | "NotebookEdit" => Act::Edit { paths, change: diff(&input.old_string, &input.new_string) },
            "Write" => {
                let file = self.setting.guard.folder().join(&input.file_path);
                let old = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten();
                Act::Edit { paths, change: diff(&old.unwrap_or_default(), &input.new_string) }
            }
            "WebFetch" => Act::Fetch(input.url),
            "WebSearch" => Act::Fetch(format!("a search for {}", Value::from(input.query))),
            _ => return None,
        })
    }

    fn hear(&mut self, content: Content, details: &ToolDetails, transcript: &mut Transcript) {
        match content {
            Content::Text { text } => transcript.says(&text),
            Content::ToolUse { id, name, input } => {
                let tool = name.trim_start_matches(&format!("mcp__{SERVER}__")).to_owned();
                if !PLAN_TOOLS.contains(&tool.as_str()) {
                    transcript.calls(&tool, &input);
                }
                let input = ToolInput::deserialize(input).unwrap_or_default();
                self.calls.push(Call { id, tool, input, has_worked: false, was_asked: false });
            }
            Content::ToolResult { tool_use_id, content, is_error } => {
                let Some(call) = self.calls.iter_mut().rfind(|call| call.id == tool_use_id) else { return };
                call.has_worked = !is_error;
                let (tool, input) = (call.tool.clone(), std::mem::take(&mut call.input));
                let output = content.map(ToolOutput::text).unwrap_or_default();
                if is_error {
                    return transcript.gets(&output, true);
                }
                transcript.succeeds(deed(&tool));
                match tool.as_str() {
                    "Edit" | "NotebookEdit" => transcript.changes(&diff(&input.old_string, &input.new_string)),
                    "Write" => {
                        transcript.changes(&diff(details.original_file.as_deref().unwrap_or(""), &input.new_string))
                    }
                    tool if PLAN_TOOLS.contains(&tool) => self.plan(input, details, transcript),
                    _ => transcript.gets(&output, false),
                }
            }
            Content::Other => {}
        }
    }

    fn plan(&mut self, input: ToolInput, details: &ToolDetails, transcript: &mut Transcript) {
        if let Some(task) = &details.task {
            self.steps.push([task.id.clone(), input.subject.unwrap_or_default(), "pending".to_owned()]);
        } else if let Some([_, words, status]) = self.steps.iter_mut().find(|[id, ..]| input.task_id == *id) {
            *words = input.subject.unwrap_or(std::mem::take(words));
            *status = input.status.unwrap_or(std::mem::take(status));
        }
        transcript.plans(self.steps.iter().map(|[_, words, status]| (words.as_str(), status.as_str())));
    }

    /// Whether a call that the program's own rules denied was followed by one that made up for it.
    fn got_round(&self, denial: &Denial) -> bool {
        let mut later = self.calls.iter().skip_while(|call| call.id != denial.tool_use_id).peekable();
        later.peek().is_some_and(|call| call.was_asked)
            || later.any(|call| call.has_worked && (call.tool == denial.tool_name || deed(&call.tool) == Deed::Acted))
    }

    fn finish(&mut self, outcome: Outcome, transcript: &mut Transcript) {
        self.meter.end_turn(&outcome, transcript);
        let end = ending::of_result(&outcome, self.signs);
        self.signs.error = None;
        let last_denial = outcome.permission_denials.iter().rfind(|denial| !self.got_round(denial));
        let words = outcome.result.filter(|result| !result.trim().is_empty());
        let end = match (end, last_denial.filter(|_| self.unheard.is_empty())) {
            _ if std::mem::take(&mut self.is_interrupted) => TurnEnd::Finished,
            (TurnEnd::Finished, Some(denial)) => {
                TurnEnd::DeniedUnasked(format!("{} {}", denial.tool_name, denial.tool_input))
            }
            (TurnEnd::Finished, None) => {
                transcript.last_message = words.unwrap_or(std::mem::take(&mut transcript.last_message));
                TurnEnd::Finished
            }
            (TurnEnd::ShareSpent, _) if !args::has_boards_cost_limit(self.setting) => {
                TurnEnd::Crashed("it has reached the --max-budget-usd in its `args`".to_owned())
            }
            (end, _) => {
                words.iter().for_each(|words| transcript.warns(words));
                end
            }
        };
        transcript.ends(end);
    }
}

fn deed(tool: &str) -> Deed {
    match tool {
        _ if names(Tool::Read).contains(&tool) => Deed::Looked,
        _ if PLAN_TOOLS.contains(&tool) => Deed::Reported,
        _ => Deed::of_board_tool(tool),
    }
}
