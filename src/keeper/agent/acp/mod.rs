//! Any program that speaks the Agent Client Protocol, version 1.

mod args;
mod calls;
mod ending;
mod messages;
mod meter;

use super::lines::append_bounded;
use super::rpc::{self, Incoming, Rpc, RpcError};
use super::transcript::{Deed, Transcript, Turn};
use super::turn_end::TurnEnd;
use super::{Dialect, SERVER, Setting, server_environment};
use crate::base::text::listed;
use crate::board::steering::Decision;
use crate::protocol::job::TOOLS_LISTED;
use crate::settings::{Agent, Program, Tool};
use messages::StopReason;
use messages::{
    CallStatus, Capabilities, ConfigOption, Initialized, Message, Opened, OptionKind, PermissionOption, PlanEntry,
    Prompted, ToolCall, ToolKind, Update,
};
use meter::Meter;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

const VERSION: u64 = 1;

pub fn caveat(agent: &Agent) -> Option<String> {
    match agent.program() {
        Program::Opencode => None,
        Program::Gemini | Program::Qwen => (!agent.has(Tool::Read))
            .then(|| "`tools` cannot be enforced in full: it reads files without asking".to_owned()),
        _ => agent
            .tools
            .as_ref()
            .map(|_| "`tools` cannot be enforced in full: it holds only for what the program asks about".to_owned()),
    }
}

enum Call {
    Initialize,
    OpenSession,
    /// With the models that it offers.
    SetModel(Vec<String>),
    Prompt,
}

pub struct Acp<'a> {
    setting: Setting<'a>,
    rpc: Rpc<Call>,
    /// The board's server makes a file here once its tools are listed. The protocol tells nothing of that.
    scratch: tempfile::TempDir,
    /// What to say in the next prompt, which takes all waiting messages at once.
    unsaid: Vec<String>,
    /// The agent's present message, which comes in pieces.
    message: String,
    /// All that is known of the calls under way, each with whether the log has it.
    calls: BTreeMap<String, (ToolCall, bool)>,
    /// The choices of each open request.
    options: Vec<(Value, Vec<PermissionOption>)>,
    meter: Meter,
    /// The model withheld its latest answer. Gemini CLI tries again, and in the end lets the turn pass for finished.
    was_withheld: bool,
}

impl Dialect for Acp<'_> {
    fn prepare(&self, command: &mut Command) {
        args::prepare(self.setting, command);
    }

    fn open(&mut self, transcript: &mut Transcript) {
        let params = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": {"name": "dagboard", "version": env!("CARGO_PKG_VERSION")}});
        self.rpc.call(Call::Initialize, "initialize", params, transcript);
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match self.rpc.read(line) {
            Some(Incoming::Answer(call, Ok(result))) => self.take_answer(call, result, transcript),
            Some(Incoming::Answer(call, Err(error))) => self.fail(call, &error, transcript),
            // A session that is loaded is first replayed.
            Some(Incoming::Notice(_) | Incoming::Unknown(None, _)) if transcript.turn == Turn::Opening => return false,
            Some(Incoming::Notice(Message::Update { update })) => self.take_update(update, transcript),
            Some(Incoming::Request(id, Message::Permission { tool_call, options })) => {
                self.options.push((id.clone(), options));
                self.take_request(id, tool_call, transcript);
            }
            Some(Incoming::Request(id, Message::Update { .. })) => {
                rpc::refuse_unknown(&id, "session/update", transcript)
            }
            Some(Incoming::Unknown(Some(id), method)) => rpc::refuse_unknown(&id, &method, transcript),
            Some(Incoming::Notice(_) | Incoming::Unknown(None, _)) | None => {}
        }
        true
    }

    /// Nothing acknowledges a prompt, so one that is sent between turns counts as heard.
    fn say(&mut self, text: &str, message: Option<u64>, transcript: &mut Transcript) {
        self.unsaid.push(text.to_owned());
        transcript.heard.extend(message);
        transcript.turn = Turn::Running;
    }

    fn flush(&mut self, transcript: &mut Transcript) {
        if !self.unsaid.is_empty() {
            let prompt = json!([{"type": "text", "text": std::mem::take(&mut self.unsaid).join("\n\n")}]);
            self.rpc.call(
                Call::Prompt,
                "session/prompt",
                json!({"sessionId": transcript.session, "prompt": prompt}),
                transcript,
            );
        }
    }

    fn interrupt(&mut self, transcript: &mut Transcript) {
        rpc::notify("session/cancel", json!({"sessionId": transcript.session}), transcript);
        for pending in std::mem::take(&mut transcript.requests) {
            rpc::answer(&pending.id, json!({"outcome": {"outcome": "cancelled"}}), transcript);
        }
    }

    fn reply(&mut self, id: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        // The program's own "always" is never chosen, as it is wider than a grant.
        let kind = if decisions == [Decision::Granted] { OptionKind::AllowOnce } else { OptionKind::RejectOnce };
        let options = self.options.extract_if(.., |(own, _)| own == id).last().map(|(_, options)| options);
        let outcome = match options.into_iter().flatten().find(|option| option.kind == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option.option_id}),
            None => json!({"outcome": "cancelled"}),
        };
        rpc::answer(id, json!({"outcome": outcome}), transcript);
    }

    fn patience(&self) -> Option<Duration> {
        Some(Duration::from_millis(500))
    }

    fn conclude(&mut self, _: &str, transcript: &mut Transcript) {
        self.end_message(transcript);
    }
}

impl<'a> Acp<'a> {
    pub(super) fn new(setting: Setting<'a>) -> io::Result<Acp<'a>> {
        Ok(Acp {
            setting,
            rpc: Rpc::new(),
            scratch: tempfile::tempdir_in(
                setting.job.variables.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from),
            )?,
            unsaid: Vec::new(),
            message: String::new(),
            calls: BTreeMap::new(),
            options: Vec::new(),
            meter: Meter::default(),
            was_withheld: false,
        })
    }

    fn tools_listed(&self) -> PathBuf {
        self.scratch.path().join("listed")
    }

    fn take_answer(&mut self, call: Call, result: Value, transcript: &mut Transcript) {
        match call {
            Call::Initialize => match Initialized::deserialize(result).unwrap_or_default() {
                Initialized { protocol_version: Some(version), .. } if version != VERSION => {
                    transcript.ends(TurnEnd::Unusable(format!(
                        "its program speaks version {version} of ACP, and the board version {VERSION}; use a release of it that has that"
                    )))
                }
                Initialized { agent_capabilities, .. } => self.open_session(&agent_capabilities, transcript),
            },
            Call::OpenSession => {
                let Opened { session_id, config_options } = Opened::deserialize(result).unwrap_or_default();
                transcript.begins(&self.setting.resume.map(|it| it.id.clone()).or(session_id).unwrap_or_default());
                self.choose_model(&config_options, transcript);
            }
            Call::SetModel(_) => self.say(self.setting.brief, None, transcript),
            Call::Prompt => self.end_turn(Prompted::deserialize(result).unwrap_or_default(), transcript),
        }
    }

    fn choose_model(&mut self, options: &[ConfigOption], transcript: &mut Transcript) {
        let agent = &self.setting.agent.settings;
        let Some(model) = agent.model.as_ref().filter(|_| !args::takes_model_flag(agent.program())) else {
            return self.say(self.setting.brief, None, transcript);
        };
        let Some(option) = options.iter().find(|option| option.category.as_deref() == Some("model")) else {
            let words = "its program offers no choice of model; name that in `args`, if it has a flag for it";
            return transcript.ends(TurnEnd::UnknownModel(words.to_owned()));
        };
        let choices = || option.options.iter().flat_map(|choice| [choice].into_iter().chain(&choice.options));
        let offered = Vec::from_iter(choices().filter_map(|choice| choice.value.clone()));
        let by_name = choices().find(|choice| choice.name.eq_ignore_ascii_case(model)).and_then(|it| it.value.as_ref());
        let value = by_name.filter(|_| !offered.contains(model)).unwrap_or(model);
        let params = json!({"sessionId": transcript.session, "configId": option.id, "value": value});
        self.rpc.call(Call::SetModel(offered), "session/set_config_option", params, transcript);
    }

    fn open_session(&mut self, capabilities: &Capabilities, transcript: &mut Transcript) {
        let variables = server_environment(self.setting.job)
            .into_iter()
            .chain([(TOOLS_LISTED.to_owned(), self.tools_listed().display().to_string())]);
        let variables: Vec<Value> = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let server = json!({"name": SERVER, "command": self.setting.job.binary, "args": ["mcp"], "env": variables});
        let mut params = json!({"cwd": self.setting.guard.folder(), "mcpServers": [server]});
        let method = match self.setting.resume {
            None => "session/new",
            Some(_) if capabilities.load_session => "session/load",
            Some(_) if capabilities.session_capabilities.resume.is_some() => "session/resume",
            Some(_) => return transcript.ends(TurnEnd::Crashed("it cannot go on with a conversation".to_owned())),
        };
        if let Some(session) = self.setting.resume {
            params["sessionId"] = session.id.as_str().into();
        }
        self.rpc.call(Call::OpenSession, method, params, transcript);
    }

    fn end_turn(&mut self, Prompted { stop_reason, usage }: Prompted, transcript: &mut Transcript) {
        let agent = &self.setting.agent.settings;
        self.end_message(transcript);
        self.meter.end_turn(usage, agent, transcript);
        let lacks_tools = agent.facts().tested_version.is_some() && !self.tools_listed().exists();
        transcript.ends(match lacks_tools {
            true => TurnEnd::ToolsMissing("it never asked for them".to_owned()),
            false if std::mem::take(&mut self.was_withheld) => ending::of_answer(Ok(StopReason::Refusal)),
            false => ending::of_answer(Ok(stop_reason)),
        });
    }

    fn fail(&mut self, call: Call, error: &RpcError, transcript: &mut Transcript) {
        self.end_message(transcript);
        transcript.warns(&ending::words_of(error));
        transcript.ends(match (call, ending::of_answer(Err(error))) {
            (Call::SetModel(offered), TurnEnd::Crashed(_) | TurnEnd::UnknownModel(_)) => {
                TurnEnd::UnknownModel(format!("it offers {}", listed(offered, 12)))
            }
            (_, end) => end,
        });
    }

    fn end_message(&mut self, transcript: &mut Transcript) {
        transcript.says(&std::mem::take(&mut self.message));
    }

    fn take_update(&mut self, update: Update, transcript: &mut Transcript) {
        self.was_withheld &= !matches!(update, Update::AgentMessageChunk { .. } | Update::ToolCall(_));
        match update {
            Update::AgentMessageChunk { content } => {
                append_bounded(&mut self.message, &content.text.unwrap_or_default())
            }
            // Gemini CLI tells of a failed request as a thought.
            Update::AgentThoughtChunk { content } => {
                let is_gemini = self.setting.agent.settings.program() == Program::Gemini;
                if let Some(notice) = content.text.filter(|text| is_gemini && text.starts_with("[Retry ")) {
                    self.was_withheld = notice.contains("_BLOCKED");
                    return transcript.retries(TurnEnd::Outage(notice.clone()), std::time::Duration::ZERO, &notice);
                }
            }
            Update::ToolCall(call) => drop(self.follow_call(call, false, transcript)),
            Update::Plan { entries } => plan(&entries, transcript),
            Update::Usage { used, cost } => {
                return self.meter.note_context(used, cost, &self.setting.agent.settings, transcript);
            }
        }
        transcript.answers();
    }

    /// Returns all that is now known of the call.
    fn follow_call(&mut self, mut update: ToolCall, is_asked: bool, transcript: &mut Transcript) -> ToolCall {
        self.end_message(transcript);
        let (earlier, was_logged) = self.calls.remove(&update.tool_call_id).unwrap_or_default();
        // A finished call may get a new title, and the first is the one that names its tool.
        update.title.take_if(|_| was_logged && !is_asked);
        let call = update.after(earlier);
        let board_tool = call.board_tool(self.setting.agent.settings.program());
        if let Some(todos) = call.input().and_then(|input| input.todos) {
            plan(&todos, transcript);
            return call;
        }
        let is_logged = was_logged || is_asked || call.status != Some(CallStatus::Pending);
        if is_logged && !was_logged {
            transcript.calls(board_tool.unwrap_or(call.title()), call.raw_input.as_ref().unwrap_or(&"".into()));
        }
        match call.status {
            Some(CallStatus::Failed) => transcript.gets(&call.output(), true),
            Some(CallStatus::Completed) => {
                transcript.gets(&call.output(), false);
                transcript.changes(&call.change());
                transcript.has_edited |= matches!(call.kind, Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move));
                let deed = if call.kind == Some(ToolKind::Read) { Deed::Looked } else { Deed::Acted };
                transcript.succeeds(board_tool.map_or(deed, Deed::of_board_tool));
            }
            _ => drop(self.calls.insert(call.tool_call_id.clone(), (call.clone(), is_logged))),
        }
        transcript.is_in_call = !self.calls.is_empty();
        call
    }

    fn take_request(&mut self, id: Value, call: ToolCall, transcript: &mut Transcript) {
        transcript.answers();
        let call = self.follow_call(call, true, transcript);
        let act = call.act(self.setting);
        let is_boards = call.board_tool(self.setting.agent.settings.program()).is_some();
        if is_boards || calls::is_within_tools(&act, self.setting) {
            self.reply(&id, &[Decision::Granted], transcript);
        } else {
            transcript.asks_permission(id, act, false);
        }
    }
}

fn plan(entries: &[PlanEntry], transcript: &mut Transcript) {
    transcript.plans(entries.iter().map(|entry| (entry.content.as_str(), entry.status.as_str())));
}
