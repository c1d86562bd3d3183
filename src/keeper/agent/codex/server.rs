//! Codex as `codex app-server`, which speaks JSON-RPC.

use super::{LOGIN, Totals, config_args, home, profile, script_in};
use crate::base::text;
use crate::base::units::Time;
use crate::board::steering::{Act, Decision};
use crate::engine::attempts::keepers::Exit;
use crate::keeper::agent::requests::DecisionWords;
use crate::keeper::agent::rpc::{self, Incoming, Rpc};
use crate::keeper::agent::transcript::{Deed, Transcript, Turn, diff, items, string, text_of};
use crate::keeper::agent::{Dialect, SERVER, Setting, denied, tools_missing};
use crate::keeper::job::JobSteps;
use crate::settings::Tool;
use crate::settings::codex_args::CodexArgs;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::process::Command;

enum Call {
    Initialize,
    ReadConfig,
    OpenThread,
    StartTurn(Option<u64>),
    Interrupt,
    StopCommands,
}

pub struct AppServer<'a> {
    setting: Setting<'a>,
    args: CodexArgs,
    rpc: Rpc<Call>,
    /// The running turn, once Codex has named it.
    turn: Option<String>,
    wants_interrupt: bool,
    /// The messages that a turn has taken, and that its model has yet to read.
    unheard: BTreeMap<u64, String>,
    /// The edits under way, by their items' ids. A request for one names only that.
    edits: BTreeMap<String, Act>,
    /// Why the last call to one of the board's tools did not reach the board.
    unreached: Option<String>,
    has_edited: bool,
    limit_resets: Option<Time>,
}

impl Dialect for AppServer<'_> {
    fn prepare(&self, command: &mut Command) {
        let inherited = |name: &str| self.setting.job.inherited(name);
        let keys = home::locate(inherited).map(|folder| home::provider_keys(&folder)).unwrap_or_default();
        command.envs(keys.iter().filter_map(|name| Some((name, inherited(name)?))));
        command
            .arg("app-server")
            .args(config_args(self.setting, self.setting.agent.settings.asks()))
            .args(&self.args.passed);
    }

    fn open(&mut self, transcript: &mut Transcript) {
        let params = json!({"clientInfo": {"name": "dagboard", "version": env!("CARGO_PKG_VERSION")}, "capabilities": {"experimentalApi": true}});
        self.rpc.call(Call::Initialize, "initialize", params, transcript);
    }

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match self.rpc.read(line) {
            Some(Incoming::Answer(call, Ok(result))) => {
                // The user's configuration may hold secrets.
                let is_private = matches!(call, Call::ReadConfig);
                self.take_answer(call, &result, transcript);
                return !is_private;
            }
            Some(Incoming::Answer(Call::Interrupt | Call::StopCommands, Err(_))) | None => {}
            Some(Incoming::Answer(_, Err(error))) => transcript.fails(None, &error.message, LOGIN),
            Some(Incoming::Notice { method, .. }) if method.to_lowercase().ends_with("delta") => return false,
            Some(Incoming::Notice { method, params }) => self.take_notice(&method, &params, transcript),
            Some(Incoming::Request { id, method, params }) => self.take_request(id, &method, &params, transcript),
        }
        true
    }

    fn say(&mut self, text: &str, message: Option<u64>, transcript: &mut Transcript) {
        let params = json!({"threadId": transcript.session, "clientUserMessageId": message.map(|seq| seq.to_string()), "input": [{"type": "text", "text": text}]});
        self.rpc.call(Call::StartTurn(message), "turn/start", params, transcript);
    }

    fn interrupt(&mut self, transcript: &mut Transcript) {
        self.wants_interrupt = self.turn.is_none();
        if let Some(turn) = &self.turn {
            self.rpc.call(
                Call::Interrupt,
                "turn/interrupt",
                json!({"threadId": transcript.session, "turnId": turn}),
                transcript,
            );
        }
    }

    fn reply(&mut self, key: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        let result = match decisions {
            _ if key["questions"].is_array() => {
                let answer = |(id, decision): (&Value, &Decision)| {
                    (string(id).to_owned(), json!({"answers": [decision.words()]}))
                };
                json!({"answers": items(&key["questions"]).zip(decisions).map(answer).collect::<Map<_, _>>()})
            }
            [Decision::Granted] => json!({"decision": "accept"}),
            [refusal @ Decision::Refused(Some(_))] => {
                // A refusal has no room for words, so they go first, as a message.
                self.say(&refusal.words(), None, transcript);
                json!({"decision": "decline"})
            }
            _ => json!({"decision": "decline"}),
        };
        rpc::answer(&key["id"], result, transcript);
    }

    fn conclude(&mut self, stderr: &str, transcript: &mut Transcript) {
        // An edit that Codex refuses without asking shows only on standard error.
        let agent = &self.setting.agent.settings;
        let refusal = stderr.lines().rev().find_map(|line| Some(line.split_once("patch rejected: ")?.1));
        if transcript.turn == Turn::Ended && transcript.fault.is_none() && agent.has(Tool::Edit) && !self.has_edited {
            transcript.fault = refusal.map(denied);
        }
    }
}

impl<'a> AppServer<'a> {
    pub(super) fn new(setting: Setting<'a>, args: CodexArgs) -> AppServer<'a> {
        AppServer {
            setting,
            args,
            rpc: Rpc::new(),
            turn: None,
            wants_interrupt: false,
            unheard: BTreeMap::new(),
            edits: BTreeMap::new(),
            unreached: None,
            has_edited: false,
            limit_resets: None,
        }
    }

    fn take_answer(&mut self, call: Call, result: &Value, transcript: &mut Transcript) {
        match call {
            Call::Initialize => {
                rpc::notify("initialized", Value::Null, transcript);
                self.rpc.call(Call::ReadConfig, "config/read", json!({"cwd": self.setting.guard.folder()}), transcript);
            }
            Call::ReadConfig => self.open_thread(&result["config"], transcript),
            Call::OpenThread => {
                transcript.begins(string(&result["thread"]["id"]));
                self.say(self.setting.brief, None, transcript);
            }
            Call::StartTurn(message) => {
                self.unheard.extend(message.map(|message| (message, string(&result["turn"]["id"]).to_owned())))
            }
            Call::Interrupt | Call::StopCommands => {}
        }
    }

    /// It names no `cwd`, which would make Codex mark the folder as trusted in the user's configuration.
    fn open_thread(&mut self, config: &Value, transcript: &mut Transcript) {
        let agent = &self.setting.agent.settings;
        let mut params = json!({
        "approvalPolicy": if agent.tools().is_empty() { "never" } else { "on-request" },
        "approvalsReviewer": "user",
        "model": self.args.model.as_ref().or(agent.model.as_ref()),
        "config": profile::thread_config(self.setting, &self.args, config),
        });
        let mut method = "thread/start";
        if let Some(session) = self.setting.resume {
            method = "thread/resume";
            params["threadId"] = session.id.as_str().into();
            params["excludeTurns"] = true.into();
        }
        self.rpc.call(Call::OpenThread, method, params, transcript);
    }

    fn take_notice(&mut self, method: &str, params: &Value, transcript: &mut Transcript) {
        match method {
            "turn/started" => {
                self.turn = params["turn"]["id"].as_str().map(str::to_owned);
                transcript.turn = Turn::Running;
                if self.wants_interrupt {
                    self.interrupt(transcript);
                }
            }
            "turn/completed" => self.end_turn(&params["turn"], transcript),
            "item/started" => self.start_item(&params["item"], transcript),
            "item/completed" => self.complete_item(&params["item"], transcript),
            "turn/plan/updated" => {
                transcript.plans(items(&params["plan"]).map(|step| (string(&step["step"]), string(&step["status"]))))
            }
            "serverRequest/resolved" => transcript.requests.retain(|pending| pending.key["id"] != params["requestId"]),
            "thread/tokenUsage/updated" => Totals::deserialize(&params["tokenUsage"]["total"])
                .unwrap_or_default()
                .count(&self.setting.agent.settings, transcript),
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|name| &params["rateLimits"][name]);
                let spent = windows.into_iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
                self.limit_resets = spent
                    .filter_map(|window| window["resetsAt"].as_u64())
                    .max()
                    .map(|seconds| Time(seconds.saturating_mul(1000)));
            }
            "error" => {
                // It may go on reconnecting until the timeout, so the card must say why nothing happens.
                let message = string(&params["error"]["message"]);
                transcript.warns(message);
                transcript.doing = Some(text::gist(message, 160));
            }
            _ => {}
        }
    }

    fn take_request(&mut self, id: Value, method: &str, params: &Value, transcript: &mut Transcript) {
        let key = json!({"id": id});
        match (method, params["command"].as_str(), self.edits.get(string(&params["itemId"]))) {
            ("item/commandExecution/requestApproval", Some(command), _) => {
                // The folder is part of what a command does, so a grant for the task's own must not cover another.
                let folder = self.setting.guard.place(string(&params["cwd"]));
                let script = script_in(command.to_owned());
                let command =
                    if folder.is_empty() { script } else { format!("cd {} && {script}", text::shell_word(&folder)) };
                transcript.asks_permission(key, Act::Command(command), true);
            }
            ("item/fileChange/requestApproval", _, Some(edit)) => transcript.asks_permission(key, edit.clone(), true),
            ("item/commandExecution/requestApproval" | "item/fileChange/requestApproval", ..) => {
                transcript.asks_permission(key, Act::Other { tool: method.to_owned(), input: params.to_string() }, true)
            }
            ("item/tool/requestUserInput", ..) => {
                let ids: Vec<&Value> = items(&params["questions"]).map(|question| &question["id"]).collect();
                transcript.asks_questions(json!({"id": id, "questions": ids}), &params["questions"]);
            }
            _ => rpc::refuse_unknown(&id, method, transcript),
        }
    }

    fn start_item(&mut self, item: &Value, transcript: &mut Transcript) {
        match string(&item["type"]) {
            "commandExecution" => transcript.calls("shell", &script_in(string(&item["command"]).to_owned()).into()),
            "mcpToolCall" => transcript.calls(string(&item["tool"]), &item["arguments"]),
            "fileChange" => {
                let changes = || items(&item["changes"]);
                let paths = changes()
                    .flat_map(|change| [&change["path"], &change["kind"]["move_path"]])
                    .filter_map(Value::as_str);
                let paths: Vec<String> = paths.map(|path| self.setting.guard.place(path)).collect();
                transcript.calls("edit", &paths.join(", ").into());
                self.edits.insert(
                    string(&item["id"]).to_owned(),
                    Act::Edit { paths, change: changes().map(diff_of).collect() },
                );
            }
            _ => {}
        }
    }

    fn complete_item(&mut self, item: &Value, transcript: &mut Transcript) {
        let has_worked = item["status"] == "completed";
        let deed = match string(&item["type"]) {
            "userMessage" => {
                let message = string(&item["clientId"]).parse().ok();
                self.unheard.retain(|seq, _| Some(*seq) != message);
                return transcript.heard.extend(message);
            }
            "agentMessage" => return transcript.says(string(&item["text"])),
            "webSearch" => return transcript.calls("search", &item["query"]),
            "commandExecution" => {
                transcript.gets(string(&item["aggregatedOutput"]), !has_worked);
                Deed::Looked
            }
            "mcpToolCall" => {
                let error = item["error"]["message"].as_str();
                transcript.gets(error.unwrap_or(&text_of(&item["result"]["content"])), !has_worked);
                if item["server"] == SERVER {
                    self.unreached = error.map(str::to_owned);
                }
                Deed::of_board_tool(string(&item["tool"]))
            }
            "fileChange" => {
                if let Some(Act::Edit { change, .. }) = self.edits.remove(string(&item["id"])).filter(|_| has_worked) {
                    transcript.changes(&change);
                }
                self.has_edited |= has_worked;
                Deed::Acted
            }
            _ => return,
        };
        if has_worked {
            transcript.succeeds(deed);
        }
    }

    fn end_turn(&mut self, turn: &Value, transcript: &mut Transcript) {
        self.turn = None;
        transcript.turn = Turn::Ended;
        transcript
            .dropped
            .extend(self.unheard.extract_if(.., |_, taken_by| turn["id"] == *taken_by).map(|(message, _)| message));
        match string(&turn["status"]) {
            // An interrupt leaves the command running.
            "interrupted" => self.rpc.call(
                Call::StopCommands,
                "thread/backgroundTerminals/clean",
                json!({"threadId": transcript.session}),
                transcript,
            ),
            "failed" => {
                let message = string(&turn["error"]["message"]);
                transcript.fails(status_of(&turn["error"]["codexErrorInfo"]), message, LOGIN);
                if let Some(Exit::RateLimited { until }) = &mut transcript.fault {
                    *until = self.limit_resets;
                }
            }
            _ => transcript.fault = self.unreached.take().map(|cause| Exit::CannotLaunch(tools_missing(&cause))),
        }
    }
}

/// For a file that is added or deleted, Codex gives its text and no diff.
fn diff_of(change: &Value) -> String {
    let text = string(&change["diff"]);
    match string(&change["kind"]["type"]) {
        "add" => diff("", text),
        "delete" => diff(text, ""),
        _ => text.to_owned(),
    }
}

/// The HTTP status that one of Codex's error codes stands for.
fn status_of(code: &Value) -> Option<u16> {
    match code.as_str() {
        Some("unauthorized") => Some(401),
        Some("serverOverloaded" | "flexUnavailable" | "policyCapacityUnavailable") => Some(503),
        Some(
            "usageLimitExceeded"
            | "rateLimitExceeded"
            | "apiKeySpendLimitExceeded"
            | "projectSpendLimitExceeded"
            | "organizationSpendLimitExceeded",
        ) => Some(429),
        _ => code.as_object()?.values().next()?["httpStatusCode"].as_u64()?.try_into().ok(),
    }
}
