//! Codex as `codex exec --json`: one turn, with the brief as its whole input.

use super::home::{self, Record};
use super::{LOGIN, Totals, common_args, script_in};
use crate::base::text;
use crate::board::conversation::Decision;
use crate::engine::keepers::Exit;
use crate::keeper::agent::transcript::{Transcript, Turn};
use crate::keeper::agent::{Dialect, SERVER, Setting, denied};
use crate::settings::Tool;
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// A file gives no word when it grows.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

pub struct Exec<'a> {
    setting: Setting<'a>,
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
    TurnCompleted { usage: Totals },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Fault },
    #[serde(rename = "error")]
    Error(Fault),
}

#[derive(Deserialize)]
struct Fault {
    message: String,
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

impl Dialect for Exec<'_> {
    fn prepare(&self, command: &mut Command) {
        let settings = &self.setting.agent.settings;
        let sandbox = if settings.has(Tool::Edit) { "workspace-write" } else { "read-only" };
        command.args([
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--sandbox",
            sandbox,
            "-c",
            "approval_policy=\"never\"",
        ]);
        command.args(common_args(self.setting, false));
        command.args(["-c", "sandbox_workspace_write.network_access=true"].iter().filter(|_| settings.network));
        command.args(settings.model.iter().flat_map(|model| ["--model", model])).args(&settings.args);
        command.args(self.setting.resume.iter().flat_map(|session| ["resume", &session.id])).arg("-");
    }

    fn open(&mut self, transcript: &mut Transcript) {
        transcript.outbox.extend(self.setting.brief.as_bytes());
    }

    // Its input is closed after the brief, and it never asks, so these three are never called.
    fn say(&mut self, _: &str, _: Option<u64>, _: &mut Transcript) {}

    fn interrupt(&mut self, _: &mut Transcript) {}

    fn reply(&mut self, _: &Value, _: &[Decision], _: &mut Transcript) {}

    fn read(&mut self, line: &[u8], transcript: &mut Transcript) -> bool {
        match serde_json::from_slice(line) {
            Ok(Event::ThreadStarted { thread_id }) => {
                transcript.begins(&thread_id);
                transcript.turn = Turn::Running;
            }
            Ok(Event::ItemStarted { item: Item::CommandExecution { command, .. } }) => {
                transcript.calls("shell", &script_in(command).into())
            }
            Ok(Event::ItemStarted { item: Item::McpToolCall { tool, arguments, .. } }) => {
                transcript.calls(&tool, &arguments)
            }
            Ok(Event::ItemCompleted { item }) => self.completed(item, transcript),
            Ok(Event::TurnCompleted { usage }) => {
                usage.count(&self.setting.agent.settings, transcript);
                transcript.turn = Turn::Ended;
                transcript.fault =
                    self.unreached.take().map(|cause| Exit::CannotLaunch(crate::keeper::agent::tools_missing(&cause)));
            }
            Ok(Event::TurnFailed { error }) => transcript.fails(None, &error.message, LOGIN),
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
        if transcript.turn == Turn::Ended && transcript.fault.is_none() {
            return None;
        }
        let (home, thread) = self.home.as_ref().zip(transcript.session.as_ref())?;
        self.record = self.record.take().or_else(|| Record::open(home, thread));
        if let Some(totals) = self.record.as_mut().and_then(Record::totals) {
            totals.count(&self.setting.agent.settings, transcript);
        }
        Some(LOOK_AGAIN)
    }

    fn conclude(&mut self, stderr: &str, transcript: &mut Transcript) {
        self.look_around(transcript);
        // A refused edit shows only on standard error. For an agent without `edit`, the refusal is as intended.
        let refusal = stderr.lines().rev().find_map(|line| Some(line.split_once("patch rejected: ")?.1));
        if transcript.turn == Turn::Ended
            && transcript.fault.is_none()
            && self.setting.agent.settings.has(Tool::Edit)
            && !self.has_edited
        {
            transcript.fault = refusal.map(denied);
        }
    }
}

impl<'a> Exec<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Exec<'a> {
        Exec {
            setting,
            home: home::locate(|name| setting.job.inherited(name)),
            record: None,
            unreached: None,
            has_edited: false,
        }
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
