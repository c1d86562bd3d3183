//! Any program that speaks the Agent Client Protocol, version 1.

mod programs;

pub use programs::Program;

use super::rpc::{self, Incoming, Rpc, RpcError};
use super::transcript::{Deed, Tokens, Transcript, Turn, diff, items, string};
use super::{Dialect, SERVER, Setting, server_environment, tools_missing};
use crate::base::units::Cost;
use crate::board::mission::Usage;
use crate::board::steering::{Act, Decision};
use crate::engine::attempts::keepers::Exit;
use crate::protocol::job::TOOLS_LISTED;
use crate::settings::{Agent, Tool};
use programs::CONFIGURATION;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const AUTHENTICATION_REQUIRED: i64 = -32000;

pub fn caveat(agent: &Agent) -> Option<String> {
    match Program::of(agent) {
        Program::Opencode => None,
        Program::Gemini | Program::Qwen => (!agent.has(Tool::Read))
            .then(|| "`tools` cannot be enforced in full: it reads files without asking".to_owned()),
        Program::Other => agent
            .tools
            .as_ref()
            .map(|_| "`tools` cannot be enforced in full: it holds only for what the program asks about".to_owned()),
    }
}

enum Call {
    Initialize,
    OpenSession,
    SetModel,
    Prompt,
}

pub struct Acp<'a> {
    setting: Setting<'a>,
    program: Program,
    rpc: Rpc<Call>,
    /// The board's server makes a file here once its tools are listed. The protocol tells nothing of that.
    scratch: tempfile::TempDir,
    /// What to say in the next prompt, which takes all waiting messages at once.
    unsaid: Vec<String>,
    /// The agent's present message, which comes in pieces.
    message: String,
    /// All that is known of the calls under way. An update has only the fields that changed.
    calls: BTreeMap<String, ToolCall>,
    tokens: Tokens,
    reported_cost: Option<Cost>,
}

#[derive(Default)]
struct ToolCall {
    fields: Map<String, Value>,
    is_logged: bool,
}

impl Dialect for Acp<'_> {
    fn prepare(&self, command: &mut Command) {
        self.program.prepare(self.setting, command);
    }

    fn open(&mut self, transcript: &mut Transcript) {
        let params = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "dagboard", "version": env!("CARGO_PKG_VERSION")}});
        self.rpc.call(Call::Initialize, "initialize", params, transcript);
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match self.rpc.read(line) {
            Some(Incoming::Answer(call, Ok(result))) => self.take_answer(call, &result, transcript),
            Some(Incoming::Answer(_, Err(error))) => self.fail(&error, transcript),
            // A session that is loaded is first replayed.
            Some(Incoming::Notice { .. }) if transcript.turn == Turn::Opening => return false,
            Some(Incoming::Notice { params, .. }) => self.take_update(&params["update"], transcript),
            Some(Incoming::Request { id, method, params }) if method == "session/request_permission" => {
                self.take_request(id, &params, transcript)
            }
            Some(Incoming::Request { id, method, .. }) => rpc::refuse_unknown(&id, &method, transcript),
            None => {}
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
            rpc::answer(&pending.key["id"], json!({"outcome": {"outcome": "cancelled"}}), transcript);
        }
    }

    fn reply(&mut self, key: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        // The program's own "always" is never chosen, as it is wider than a grant.
        let kind = if decisions == [Decision::Granted] { "allow_once" } else { "reject_once" };
        let outcome = match items(&key["options"]).find(|option| option["kind"] == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        rpc::answer(&key["id"], json!({"outcome": outcome}), transcript);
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
            program: Program::of(&setting.agent.settings),
            rpc: Rpc::new(),
            scratch: tempfile::tempdir_in(
                setting.job.variables.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from),
            )?,
            unsaid: Vec::new(),
            message: String::new(),
            calls: BTreeMap::new(),
            tokens: Tokens::default(),
            reported_cost: None,
        })
    }

    fn tools_listed(&self) -> PathBuf {
        self.scratch.path().join("listed")
    }

    fn take_answer(&mut self, call: Call, result: &Value, transcript: &mut Transcript) {
        let model = self.setting.agent.settings.model.as_ref().filter(|_| self.program == Program::Other);
        match (call, model) {
            (Call::Initialize, _) => self.open_session(transcript),
            (Call::OpenSession, model) => {
                transcript.begins(self.setting.resume.map_or(string(&result["sessionId"]), |session| &session.id));
                match model {
                    Some(model) => self.rpc.call(
                        Call::SetModel,
                        "session/set_model",
                        json!({"sessionId": transcript.session, "modelId": model}),
                        transcript,
                    ),
                    None => self.say(self.setting.brief, None, transcript),
                }
            }
            (Call::SetModel, _) => self.say(self.setting.brief, None, transcript),
            (Call::Prompt, _) => self.end_turn(result, transcript),
        }
    }

    fn open_session(&mut self, transcript: &mut Transcript) {
        let variables = server_environment(self.setting.job)
            .into_iter()
            .chain([(TOOLS_LISTED.to_owned(), self.tools_listed().display().to_string())]);
        let variables: Vec<Value> = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let server = json!({"name": SERVER, "command": self.setting.job.binary, "args": ["mcp"], "env": variables});
        let mut params = json!({"cwd": self.setting.guard.folder(), "mcpServers": [server]});
        let mut method = "session/new";
        if let Some(session) = self.setting.resume {
            method = "session/load";
            params["sessionId"] = session.id.as_str().into();
        }
        self.rpc.call(Call::OpenSession, method, params, transcript);
    }

    fn end_turn(&mut self, result: &Value, transcript: &mut Transcript) {
        self.end_message(transcript);
        transcript.turn = Turn::Ended;
        let [input, cached, output] =
            ["inputTokens", "cachedReadTokens", "outputTokens"].map(|key| result["usage"][key].as_u64().unwrap_or(0));
        self.tokens.fresh += if self.program == Program::Opencode { input } else { input.saturating_sub(cached) };
        self.tokens.cached += cached;
        self.tokens.output += output;
        self.count(transcript);
        let reason = string(&result["stopReason"]);
        if self.program.tested_version().is_some() && !self.tools_listed().exists() {
            transcript.fault = Some(Exit::CannotLaunch(tools_missing("it never asked for them")));
        } else if !matches!(reason, "end_turn" | "cancelled") {
            transcript.fault = Some(Exit::Crashed(format!("the agent's turn ended with `{reason}`")));
        }
    }

    /// A cost that the program gives is the whole conversation's, and wins over `prices`.
    fn count(&self, transcript: &mut Transcript) {
        let own = self.tokens.usage(self.setting.agent.settings.prices);
        transcript.usage = own;
        if let Some(cost) = self.reported_cost {
            transcript.totals = Usage { cost: Some(cost), ..Usage::default() };
            transcript.usage = Usage { tokens: own.tokens, ..transcript.totals.beyond(transcript.totals_before) };
        }
    }

    fn fail(&mut self, error: &RpcError, transcript: &mut Transcript) {
        self.end_message(transcript);
        let details = if error.data.is_null() { String::new() } else { format!(" {}", error.data) };
        let named = error.data.pointer("/statusCode").and_then(Value::as_i64).unwrap_or(error.code);
        let status = if named == AUTHENTICATION_REQUIRED { Some(401) } else { u16::try_from(named).ok() };
        transcript.fails(status, &format!("{}{details}", error.message), self.program.login());
    }

    fn end_message(&mut self, transcript: &mut Transcript) {
        transcript.says(&std::mem::take(&mut self.message));
    }

    fn take_update(&mut self, update: &Value, transcript: &mut Transcript) {
        match string(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.message += string(&update["content"]["text"]),
            "tool_call" | "tool_call_update" => drop(self.follow_call(update, false, transcript)),
            "plan" => plan(&update["entries"], transcript),
            "usage_update" => {
                // A model whose prices the program does not know costs 0.
                let dollars = update["cost"]["amount"]
                    .as_f64()
                    .filter(|amount| *amount > 0.0 && update["cost"]["currency"] == "USD");
                self.reported_cost = dollars.map(Cost::from_dollars).or(self.reported_cost);
                self.count(transcript);
            }
            _ => {}
        }
    }

    /// Returns all that is now known of the call.
    fn follow_call(&mut self, update: &Value, is_asked: bool, transcript: &mut Transcript) -> Value {
        self.end_message(transcript);
        let id = string(&update["toolCallId"]);
        let mut known = self.calls.remove(id).unwrap_or_default();
        // A finished call may get a new title, and the first is the one that names its tool.
        let keeps_title = known.is_logged && !is_asked;
        let news = update
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| !(value.is_null() || keeps_title && *key == "title"));
        known.fields.extend(news.map(|(key, value)| (key.clone(), value.clone())));
        let call = Value::Object(known.fields.clone());
        let status = string(&call["status"]);
        let board_tool = self.board_tool(&call);
        if call["rawInput"]["todos"].is_array() {
            plan(&call["rawInput"]["todos"], transcript);
            return call;
        }
        if !known.is_logged && (is_asked || status != "pending") {
            known.is_logged = true;
            let input = Some(&call["rawInput"]).filter(|input| !input.is_null());
            transcript.calls(board_tool.unwrap_or(string(&call["title"])), input.unwrap_or(&"".into()));
        }
        if !matches!(status, "completed" | "failed") {
            self.calls.insert(id.to_owned(), known);
            return call;
        }
        let output: Vec<&str> = items(&call["content"]).filter_map(|part| part["content"]["text"].as_str()).collect();
        transcript.gets(&output.join("\n"), status == "failed");
        if status == "completed" {
            transcript.changes(&change_in(&call));
            let is_look = matches!(string(&call["kind"]), "read" | "search" | "think");
            transcript
                .succeeds(board_tool.map_or(if is_look { Deed::Looked } else { Deed::Acted }, Deed::of_board_tool));
        }
        call
    }

    /// A command's title is its text, which the model chooses, so the kind must fit too.
    fn board_tool<'c>(&self, call: &'c Value) -> Option<&'c str> {
        self.program.board_tool(string(&call["title"])).filter(|_| matches!(string(&call["kind"]), "" | "other"))
    }

    fn take_request(&mut self, id: Value, params: &Value, transcript: &mut Transcript) {
        let call = self.follow_call(&params["toolCall"], true, transcript);
        let key = json!({"id": id, "options": params["options"]});
        let act = self.act(&call);
        if self.board_tool(&call).is_some() || self.is_within_tools(&act) {
            self.reply(&key, &[Decision::Granted], transcript);
        } else {
            transcript.asks_permission(key, act, false);
        }
    }

    fn act(&self, call: &Value) -> Act {
        let input = &call["rawInput"];
        let title = string(&call["title"]);
        let named = items(&call["content"])
            .chain(items(&call["locations"]))
            .map(|part| &part["path"])
            .chain([&input["filepath"], &input["filePath"]]);
        let mut paths: Vec<String> =
            named.filter_map(Value::as_str).map(|path| self.setting.guard.place(path)).collect();
        paths.sort();
        paths.dedup();
        match string(&call["kind"]) {
            "execute" => {
                let command = input["command"].as_str().unwrap_or(title);
                // Run elsewhere it is another command, which no grant covers.
                let folder = ["cwd", "workdir", "dir_path"]
                    .into_iter()
                    .find_map(|key| input[key].as_str())
                    .map(|folder| self.setting.guard.place(folder));
                Act::Command(match folder.filter(|folder| !folder.is_empty()) {
                    Some(folder) => format!("cd {} && {command}", crate::base::text::shell_word(&folder)),
                    None => command.to_owned(),
                })
            }
            "edit" if !paths.is_empty() => Act::Edit { paths, change: change_in(call) },
            // A grant to edit a file outside the folder is none to remove it, and a move has to name both its ends.
            kind @ ("delete" | "move")
                if paths.len() > usize::from(kind == "move")
                    && paths.iter().all(|path| Path::new(path).is_relative()) =>
            {
                Act::Edit { paths, change: change_in(call) }
            }
            "fetch" => Act::Fetch(input["url"].as_str().unwrap_or(title).to_owned()),
            _ => Act::Other {
                tool: title.to_owned(),
                input: if input.is_null() { String::new() } else { input.to_string() },
            },
        }
    }

    /// These programs ask about everything, so `tools` is enforced here.
    fn is_within_tools(&self, act: &Act) -> bool {
        let agent = &self.setting.agent.settings;
        let is_plain = |path: &String| {
            Path::new(path).is_relative()
                && !self.setting.guard.forbids(path)
                && (agent.has(Tool::Shell) || !path.split('/').any(|part| CONFIGURATION.contains(&part)))
        };
        match act {
            Act::Command(_) => agent.has(Tool::Shell),
            Act::Edit { paths, .. } => agent.has(Tool::Edit) && paths.iter().all(is_plain),
            Act::Fetch(_) => agent.has(Tool::Web),
            Act::Other { .. } => false,
        }
    }
}

fn plan(entries: &Value, transcript: &mut Transcript) {
    transcript.plans(items(entries).map(|entry| (string(&entry["content"]), string(&entry["status"]))));
}

fn change_in(call: &Value) -> String {
    let diffs: String = items(&call["content"])
        .filter(|part| part["type"] == "diff")
        .map(|part| diff(string(&part["oldText"]), string(&part["newText"])))
        .collect();
    if diffs.is_empty() { string(&call["rawInput"]["diff"]).to_owned() } else { diffs }
}
