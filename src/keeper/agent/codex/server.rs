//! Codex as `codex app-server`, which speaks JSON-RPC.

use super::messages::{
    Answer, ChangeKind, Config, Elicitation, FileChange, Item, ItemKind, LimitWindow, Message, RateLimits, Status,
    Totals, TurnError,
};
use super::{config_args, ending, home, messages, profile, script_in};
use crate::base::text;
use crate::board::steering::{Act, Decision};
use crate::keeper::agent::requests::DecisionWords;
use crate::keeper::agent::rpc::{self, Incoming, Rpc};
use crate::keeper::agent::transcript::{Deed, Tokens, Transcript, Turn, WindowReport, diff};
use crate::keeper::agent::turn_end::TurnEnd;
use crate::keeper::agent::{Dialect, SERVER, Setting};
use crate::keeper::job::JobSteps;
use crate::settings::Tool;
use crate::settings::codex_args::CodexArgs;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

/// The form that the answer to an open request takes.
enum ReplyForm {
    Decision,
    /// With the ids of the questions.
    Answers(Vec<String>),
    /// With those that it asks for.
    Permissions(Value),
    Elicitation,
}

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
    /// The commands that have started and not ended, by their items' ids.
    commands: BTreeSet<String>,
    reply_forms: Vec<(Value, ReplyForm)>,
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
                self.take_answer(call, Answer::deserialize(result).unwrap_or_default(), transcript);
                return !is_private;
            }
            Some(Incoming::Answer(Call::Interrupt | Call::StopCommands, Err(_))) | None => {}
            Some(Incoming::Answer(_, Err(error))) => {
                fail(&TurnError { message: error.message, ..TurnError::default() }, transcript)
            }
            Some(Incoming::Notice(message)) => self.take_notice(message, transcript),
            Some(Incoming::Request(id, message)) => self.take_request(id, message, transcript),
            Some(Incoming::Unknown(Some(id), method)) => rpc::refuse_unknown(&id, &method, transcript),
            Some(Incoming::Unknown(None, method)) => return !method.to_lowercase().ends_with("delta"),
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

    fn reply(&mut self, id: &Value, decisions: &[Decision], transcript: &mut Transcript) {
        let Some((_, form)) = self.reply_forms.extract_if(.., |(own, _)| own == id).last() else { return };
        let is_granted = decisions == [Decision::Granted];
        if let ([refusal @ Decision::Refused(Some(_))], false) = (decisions, matches!(form, ReplyForm::Answers(_))) {
            // A refusal has no room for words, so they go first, as a message.
            self.say(&refusal.words(), None, transcript);
        }
        let result = match form {
            ReplyForm::Answers(ids) => {
                let answers = decisions.iter().map(|decision| json!({"answers": [decision.words()]}));
                json!({"answers": ids.into_iter().zip(answers).collect::<Map<_, _>>()})
            }
            ReplyForm::Decision => json!({"decision": if is_granted { "accept" } else { "decline" }}),
            ReplyForm::Permissions(asked) => {
                json!({"permissions": if is_granted { asked } else { json!({}) }, "scope": "turn"})
            }
            ReplyForm::Elicitation if is_granted => json!({"action": "accept", "content": {}}),
            ReplyForm::Elicitation => json!({"action": "decline"}),
        };
        rpc::answer(id, result, transcript);
    }

    fn conclude(&mut self, stderr: &str, transcript: &mut Transcript) {
        // An edit that Codex refuses without asking shows only on standard error.
        let agent = &self.setting.agent.settings;
        let refusal = stderr.lines().rev().find_map(|line| Some(line.split_once("patch rejected: ")?.1));
        let has_finished = transcript.turn == Turn::Ended && transcript.end == TurnEnd::Finished;
        if let Some(refusal) = refusal.filter(|_| has_finished && agent.has(Tool::Edit) && !transcript.has_edited) {
            transcript.end = TurnEnd::DeniedUnasked(refusal.to_owned());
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
            commands: BTreeSet::new(),
            reply_forms: Vec::new(),
        }
    }

    fn take_answer(&mut self, call: Call, answer: Answer, transcript: &mut Transcript) {
        match call {
            Call::Initialize => {
                rpc::notify("initialized", Value::Null, transcript);
                self.rpc.call(Call::ReadConfig, "config/read", json!({"cwd": self.setting.guard.folder()}), transcript);
            }
            Call::ReadConfig => self.open_thread(&answer.config, transcript),
            Call::OpenThread => {
                transcript.begins(&answer.thread.id);
                self.say(self.setting.brief, None, transcript);
            }
            Call::StartTurn(message) => self.unheard.extend(message.map(|message| (message, answer.turn.id))),
            Call::Interrupt | Call::StopCommands => {}
        }
    }

    /// It names no `cwd`, which would make Codex mark the folder as trusted in the user's configuration.
    fn open_thread(&mut self, config: &Config, transcript: &mut Transcript) {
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

    fn take_notice(&mut self, message: Message, transcript: &mut Transcript) {
        match message {
            Message::TurnStarted { turn } => {
                self.turn = Some(turn.id);
                transcript.turn = Turn::Running;
                if self.wants_interrupt {
                    self.interrupt(transcript);
                }
            }
            Message::TurnCompleted { turn } => self.end_turn(turn, transcript),
            Message::ItemStarted { item } => self.start_item(item, transcript),
            Message::ItemCompleted { item } => self.complete_item(item, transcript),
            Message::Plan { plan } => transcript.plans(plan.iter().map(|it| (it.step.as_str(), it.status.as_str()))),
            Message::Resolved { request_id } => transcript.withdraws(&request_id),
            Message::Usage { token_usage } => {
                let Totals { input_tokens, cached_input_tokens: cached, output_tokens: output } = token_usage.total;
                let tokens = Tokens { fresh: input_tokens.saturating_sub(cached), cached, output };
                transcript.has_used(tokens.usage(self.setting.agent.settings.prices));
            }
            Message::Limits { rate_limits } => take_limits(rate_limits, transcript),
            Message::Error { error, will_retry: true } => {
                let cause = Some(ending::of_error(&error, transcript.limit_resets())).filter(TurnEnd::is_of_login);
                transcript.retries(
                    cause.unwrap_or(TurnEnd::Outage(error.message.clone())),
                    Duration::ZERO,
                    &error.message,
                );
            }
            Message::Error { error, .. } => transcript.warns(&error.message),
            _ => {}
        }
    }

    fn take_request(&mut self, id: Value, message: Message, transcript: &mut Transcript) {
        let other = |tool: &str, input: String| Act::Other { tool: tool.to_owned(), input };
        let (act, form) = match message {
            Message::MayRun { command: Some(command), cwd, .. } => {
                // The folder is part of what a command does, so a grant for the task's own must not cover another.
                let (folder, script) = (self.setting.guard.place(&cwd.unwrap_or_default()), script_in(command));
                let command =
                    if folder.is_empty() { script } else { format!("cd {} && {script}", text::shell_word(&folder)) };
                (Act::Command(command), ReplyForm::Decision)
            }
            Message::MayRun { rest, .. } => (other("a command", Value::Object(rest).to_string()), ReplyForm::Decision),
            Message::MayEdit { item_id, reason } => {
                let unknown = || other("an edit", format!("{item_id} {}", reason.unwrap_or_default()));
                (self.edits.get(&item_id).cloned().unwrap_or_else(unknown), ReplyForm::Decision)
            }
            Message::MayWiden { permissions } => {
                (other("wider permissions", permissions.to_string()), ReplyForm::Permissions(permissions))
            }
            Message::Elicitation(Elicitation { server_name, call: Some(call), .. }) => {
                let tool = format!("mcp__{server_name}__{}", call.tool_name);
                (other(&tool, call.tool_params.to_string()), ReplyForm::Elicitation)
            }
            Message::Elicitation(asked) if asked.requested_schema.required.is_empty() => {
                let words = [Some(asked.message), asked.url].into_iter().flatten().collect::<Vec<_>>().join(" ");
                (other(&format!("mcp__{}", asked.server_name), words), ReplyForm::Elicitation)
            }
            Message::Elicitation(asked) => {
                transcript.warns(&format!(
                    "a form of {} is declined, as the board fills in none: {}",
                    asked.server_name, asked.message
                ));
                return rpc::answer(&id, json!({"action": "decline"}), transcript);
            }
            Message::Questions { questions } => {
                self.reply_forms
                    .push((id.clone(), ReplyForm::Answers(questions.iter().map(|it| it.id.clone()).collect())));
                return transcript.asks_questions(id, &questions);
            }
            _ => return rpc::refuse_unknown(&id, "of this kind", transcript),
        };
        self.reply_forms.push((id.clone(), form));
        transcript.asks_permission(id, act, true);
    }

    fn start_item(&mut self, item: Item, transcript: &mut Transcript) {
        match item.kind {
            ItemKind::UserMessage { .. } => return,
            ItemKind::CommandExecution { command, .. } => {
                self.commands.insert(item.id);
                transcript.calls("shell", &script_in(command).into());
            }
            ItemKind::McpToolCall { tool, arguments, .. } => transcript.calls(&tool, &arguments),
            ItemKind::FileChange { changes } => {
                let paths = changes.iter().flat_map(|change| match &change.kind {
                    ChangeKind::Update { move_path } => [Some(&change.path), move_path.as_ref()],
                    ChangeKind::Add | ChangeKind::Delete => [Some(&change.path), None],
                });
                let paths: Vec<String> = paths.flatten().map(|path| self.setting.guard.place(path)).collect();
                transcript.calls("edit", &paths.join(", ").into());
                self.edits.insert(item.id, Act::Edit { paths, change: changes.iter().map(diff_of).collect() });
            }
            ItemKind::AgentMessage { .. } | ItemKind::Reasoning | ItemKind::WebSearch { .. } => {}
        }
        transcript.answers();
    }

    fn complete_item(&mut self, item: Item, transcript: &mut Transcript) {
        let has_worked = item.status == Status::Completed;
        let deed = match item.kind {
            ItemKind::UserMessage { client_id } => {
                let message = client_id.and_then(|id| id.parse().ok());
                self.unheard.retain(|seq, _| Some(*seq) != message);
                return transcript.heard.extend(message);
            }
            ItemKind::AgentMessage { text } => {
                transcript.answers();
                return transcript.says(&text);
            }
            ItemKind::Reasoning => return,
            ItemKind::WebSearch { query } => return transcript.calls("search", &query.into()),
            ItemKind::CommandExecution { aggregated_output, .. } => {
                self.commands.remove(&item.id);
                transcript.in_background = transcript.in_background.min(self.commands.len());
                transcript.gets(&aggregated_output.unwrap_or_default(), !has_worked);
                Deed::Looked
            }
            ItemKind::McpToolCall { server, tool, result, error, .. } => {
                let error = error.map(|error| error.message);
                let output = error.clone().or(result.map(|result| result.content.text()));
                transcript.gets(&output.unwrap_or_default(), !has_worked);
                if server == SERVER {
                    self.unreached = error;
                }
                Deed::of_board_tool(&tool)
            }
            ItemKind::FileChange { .. } => {
                if let Some(Act::Edit { change, .. }) = self.edits.remove(&item.id).filter(|_| has_worked) {
                    transcript.changes(&change);
                }
                transcript.has_edited |= has_worked;
                Deed::Acted
            }
        };
        if has_worked {
            transcript.succeeds(deed);
        }
    }

    fn end_turn(&mut self, turn: messages::Turn, transcript: &mut Transcript) {
        self.turn = None;
        let unheard = self.unheard.extract_if(.., |_, taken_by| turn.id == *taken_by);
        transcript.dropped.extend(unheard.map(|(message, _)| message));
        match turn.status {
            // An interrupt leaves the command running.
            Status::Interrupted => {
                let params = json!({"threadId": transcript.session});
                self.rpc.call(Call::StopCommands, "thread/backgroundTerminals/clean", params, transcript);
                self.commands.clear();
                transcript.ends(TurnEnd::Finished);
            }
            Status::Failed => fail(&turn.error.unwrap_or_default(), transcript),
            Status::Completed | Status::Other => {
                transcript.ends(self.unreached.take().map_or(TurnEnd::Finished, TurnEnd::ToolsMissing))
            }
        }
        transcript.in_background = self.commands.len();
    }
}

fn fail(error: &TurnError, transcript: &mut Transcript) {
    transcript.warns(&error.message);
    transcript.ends(ending::of_error(error, transcript.limit_resets()));
}

/// Either window can be the weekly one, so each goes by its length.
fn take_limits(limits: RateLimits, transcript: &mut Transcript) {
    let of_model = limits.limit_id.filter(|id| id != "codex").map(|id| format!("_{id}")).unwrap_or_default();
    let windows = Vec::from_iter([limits.primary, limits.secondary].into_iter().flatten());
    let has_credits = limits.credits.is_some_and(|credits| credits.has_credits);
    let is_on_overage = has_credits && windows.iter().any(|window| window.used_percent >= 100.0);
    let report = |window: LimitWindow| {
        let length = match window.window_duration_mins {
            Some(300) => "five_hour".to_owned(),
            Some(10_080) => "seven_day".to_owned(),
            Some(minutes) => format!("{minutes}_minute"),
            None => "usage".to_owned(),
        };
        WindowReport { name: length + &of_model, percent: Some(window.used_percent), resets: window.resets_at }
    };
    if !windows.is_empty() {
        transcript.reports_quota(windows.into_iter().map(report), is_on_overage);
    }
}

fn diff_of(change: &FileChange) -> String {
    match change.kind {
        ChangeKind::Add => diff("", &change.diff),
        ChangeKind::Delete => diff(&change.diff, ""),
        ChangeKind::Update { .. } => change.diff.clone(),
    }
}
